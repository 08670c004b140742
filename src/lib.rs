//! Publishes Kubernetes Gateway API routes and Ingresses through Cloudflare Tunnel, on stock cloudflared.
//!
//! The product is the `tunnelgate` binary. The library offers its entry point, [`run`].

mod access;
mod api;
mod cli;
mod cloudflare;
mod cloudflared;
mod cluster;
mod daemon;
mod files;
mod finding;
mod identity;
mod leadership;
mod ledger;
mod lifecycle;
mod proxy;
mod retry;
mod routing;
mod settings;
mod signals;
mod snapshot;
mod status;
mod sync;
mod telemetry;
mod translate;
mod workloads;

#[doc(hidden)]
pub use cli::benchmark_translator;
pub use cli::run;
