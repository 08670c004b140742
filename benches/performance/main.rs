//! `cargo bench` runs all benchmarks. `cargo bench -- NAME` runs one: `translator`, `daemon`, `crowd`, `restart`,
//! `proxy`, `guards` or `way`.
//!
//! `BENCH_BINARY` names the program to measure, such as another release. `translator` always measures this source.

mod bursts;
mod crowd;
mod daemon;
mod figures;
mod guards;
mod managed;
mod proxy;
mod restart;
mod rig;
mod shapes;
mod translator;
mod way;

use std::{env, ffi::OsString};

use mimalloc::MiMalloc;

/// The binary's allocator, so that the translator costs here what it does there.
#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

fn main() {
    let named: Vec<String> = env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    let benchmarks: [(&str, fn()); 7] = [
        ("translator", translator::run),
        ("daemon", daemon::run),
        ("crowd", crowd::run),
        ("restart", restart::run),
        ("proxy", proxy::run),
        ("guards", guards::run),
        ("way", way::run),
    ];
    for name in &named {
        assert!(
            benchmarks.iter().any(|(known, _)| known == name),
            "there is no benchmark named {name}"
        );
    }
    for (name, run) in benchmarks {
        match way::cloudflared() {
            Err(lack) if name == "way" && named.is_empty() => println!("\nNot run: {lack}"),
            _ if named.is_empty() || named.iter().any(|it| it == name) => run(),
            _ => {}
        }
    }
}

fn program() -> OsString {
    env::var_os("BENCH_BINARY").unwrap_or_else(|| env!("CARGO_BIN_EXE_tunnelgate").into())
}
