//! Log output, on stderr.

use std::io::{self, IsTerminal};

use tracing::Level;
use tracing_subscriber::{filter::Targets, fmt, prelude::*};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Json,
    Text,
}

pub fn init(level: Level, format: Format) {
    // Libraries stay silent at every level: they log whole bodies, which can hold a token.
    let registry = tracing_subscriber::registry()
        .with(Targets::new().with_target(env!("CARGO_CRATE_NAME"), level));
    let layer = fmt::layer()
        .with_writer(io::stderr)
        .with_target(false)
        .log_internal_errors(false);
    let is_coloured = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    match format {
        Format::Json => registry
            .with(layer.json().flatten_event(true).with_span_list(false))
            .try_init()
            .ok(),
        Format::Text => registry.with(layer.with_ansi(is_coloured)).try_init().ok(),
    };
}
