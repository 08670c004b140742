//! Publishes Kubernetes Gateway API routes and Ingresses through Cloudflare Tunnel, on stock cloudflared.
//!
//! The product is the `tunnelgate` binary. The library offers its entry point, [`run`].

mod api;
mod cli;
mod cloudflare;
mod cluster;
mod daemon;
mod process;
mod proxy;
mod reconcile;
mod routing;
mod status;
mod translate;

#[doc(hidden)]
pub use cli::benchmark_translator;
pub use cli::run;
