//! A real Kubernetes control plane: etcd and kube-apiserver on loopback.
//!
//! There is no controller manager, scheduler or kubelet, so no Pod runs and nothing collects garbage.

mod audit;
mod client;
pub mod crds;
mod kinds;
mod plane;
mod pool;
mod ports;
pub mod rbac;
mod sweep;

pub use audit::Write;
pub use client::Client;
pub use kinds::split;
pub use plane::{ControlPlane, User};
pub use pool::Loan;

#[track_caller]
pub(crate) fn api_version(kind: &str) -> &'static str {
    kinds::Kind::named(kind).api_version
}
