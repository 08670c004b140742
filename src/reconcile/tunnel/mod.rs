//! One tunnel's life, as a state machine: whether it exists, whether it is ours, its rules and its token.
//!
//! [`decide`] says what to do, `apply` does it, and [`State::observe`] takes in the result.

pub mod adoption;
pub mod apply;
mod goal;
mod kept;
mod plan;
mod plane;
mod published;
mod refusals;
mod report;
mod state;
#[cfg(test)]
mod tests;
pub mod unmanaged;

pub use goal::{Goal, Wanted};
pub use plan::{Call, decide};
pub use plane::Connectors;
pub use published::Published;
pub use refusals::Progress;
pub use report::Report;
pub use state::{Adoption, Event, Existence, State};
