//! The surroundings in which tunnelgate is tested: a real Kubernetes control plane, a simulated
//! Cloudflare, and a [`World`] that runs the daemon between them.
//!
//! Everything blocks, and what a test cannot go on from panics. Nothing here uses tunnelgate's own
//! code, so a mistake there is not repeated in what judges it.

pub mod assets;
pub mod cloudflare;
pub mod cloudflared;
pub mod conditions;
pub mod connector;
mod daemon;
pub mod kubernetes;
mod loopback;
pub mod manifests;
pub mod objects;
mod process;
pub mod random;
mod setting;
pub mod visit;
mod wait;
pub mod way;
pub mod wire;
mod world;

pub use daemon::{Daemon, Usage};
pub use setting::setting;
pub use wait::{Progress, patience, until, within};
pub use world::World;
