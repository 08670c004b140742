//! The `tunnelgate` binary.

use std::{env, process::ExitCode};

fn main() -> ExitCode {
    tunnelgate::run(env::args_os())
}
