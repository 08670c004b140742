//! One tunnel's life, as a state machine: whether it exists, whether it is ours, its rules and its token.
//!
//! [`decide`] says what to do, `sync` does it, and [`State::observe`] takes in the result.

pub mod adoption;
mod decide;
mod goal;
mod kept;
mod plane;
mod published;
mod refusals;
mod report;
mod state;
#[cfg(test)]
mod tests;
pub mod unmanaged;

pub use decide::{Call, decide};
pub use goal::{Goal, Wanted};
pub use plane::Connectors;
pub use published::Published;
pub use refusals::Progress;
pub use report::Report;
pub use state::{Adoption, Event, Existence, Freshness, State};
