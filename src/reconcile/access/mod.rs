//! The Access applications of one account, as a state machine.
//!
//! Each domain has one application. Its reusable policies are named after what they hold, so applications that admit the
//! same people share one, and an edit is a new policy that takes the old one's place. Both are listed again before each
//! round of changes.

mod apply;
mod cleanup;
mod draft;
mod goal;
mod plan;
mod state;
mod step;

pub use goal::{Goal, Peers, Want};
pub use plan::{ApplicationState, Call, Presence, Report, RetryKey, decide};
pub use state::{Event, Listing, State};
pub use step::Write;
