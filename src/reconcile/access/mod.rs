//! The Access applications of one account.
//!
//! Each policy has one application on each hostname. Its reusable policies are named after what they hold, so applications
//! that admit the same people share one, and an edit is a new policy that takes the old one's place. Both are listed again
//! before each round of changes.

mod application;
mod apply;
mod calls;
mod cleanup;
mod goal;
mod inventory;
mod label;
mod layout;
mod lookup;
mod narrowing;
mod plan;
mod policy;
mod presence;
mod standby;
mod state;
mod step;
#[cfg(test)]
mod tests;

pub use goal::{Goal, Peers, Record, Want};
pub use plan::Report;
pub use presence::{ApplicationState, Presence};
pub use state::State;
