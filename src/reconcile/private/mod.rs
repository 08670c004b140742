//! The private routes of one account, as a state machine. Ours are known by their comment, and no other is changed.

mod apply;
mod goal;
mod plan;
mod state;

pub use goal::{Goal, Want, is_marked};
pub use plan::Report;
pub use state::State;
