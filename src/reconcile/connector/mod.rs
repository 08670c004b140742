//! A tunnel's connector: its objects, its roll-out, and its proxy's table.

mod container;
mod delivery;
mod deployed;
mod marks;
mod objects;
mod pod;
mod progress;
mod rollout;
mod sidecar;
pub mod tables;
#[cfg(test)]
mod tests;

pub use delivery::{EncodedTable, TableSecret};
pub use deployed::{Deployed, SidecarState, deployed};
pub use tables::Tables;
