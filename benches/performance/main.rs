//! `cargo bench` runs all benchmarks. `cargo bench -- NAME` runs one: `translator`, `daemon`, `proxy` or `guards`.

mod daemon;
mod guards;
mod proxy;
mod shapes;
mod translator;

use std::{env, time::Duration};

use mimalloc::MiMalloc;

/// The binary's allocator, so that the translator costs here what it does there.
#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

fn main() {
    let named: Vec<String> = env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    let benchmarks: [(&str, fn()); 4] = [
        ("translator", translator::run),
        ("daemon", daemon::run),
        ("proxy", proxy::run),
        ("guards", guards::run),
    ];
    for name in &named {
        assert!(
            benchmarks.iter().any(|(known, _)| known == name),
            "there is no benchmark named {name}"
        );
    }
    for (_, run) in benchmarks
        .iter()
        .filter(|(name, _)| named.is_empty() || named.iter().any(|it| it == name))
    {
        run();
    }
}

fn median(mut samples: Vec<Duration>) -> Duration {
    samples.sort();
    samples[samples.len() / 2]
}

fn mebibytes(bytes: u64) -> String {
    format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20))
}
