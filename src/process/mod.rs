//! What any long-running process needs, and the daemon and the proxy share.

pub mod leadership;
pub mod retry;
pub mod signals;
pub mod telemetry;
