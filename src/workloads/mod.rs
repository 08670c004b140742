//! The objects that we create in the cluster: a tunnel's connector, and how ours compare with the
//! cluster's copies.

mod compare;
mod connector;
mod container;
mod delivery;
mod deployed;
mod marks;
mod objects;
pub mod owned;
mod pod;
mod progress;
mod quantity;
mod rollout;
mod sidecar;
#[cfg(test)]
mod tests;

pub use connector::{Connector, KINDS, Sidecar, connector_name, connector_of_table, table_name};
pub use delivery::{EncodedTable, TableSecret};
pub use deployed::{Deployed, SidecarState, deployed};
