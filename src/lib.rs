//! Publishes Kubernetes Gateway API routes through Cloudflare Tunnel.

use std::{ffi::OsString, process::ExitCode};

/// Runs the command line in `args`, whose first item is the program's name.
pub fn run(_args: impl IntoIterator<Item = OsString>) -> ExitCode {
    ExitCode::FAILURE
}
