//! Logs, metrics and health.

mod health;
pub mod logs;
mod metrics;
mod process;
pub mod server;

pub use health::Health;
pub use metrics::{Counters, Metrics, TunnelMetrics};
