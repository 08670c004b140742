//! The `tunnelgate` binary.

use std::{env, process::ExitCode};

use mimalloc::MiMalloc;

/// A resync makes and frees many small values. The system's allocator scatters them, which doubles its cost.
#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

fn main() -> ExitCode {
    tunnelgate::run(env::args_os())
}
