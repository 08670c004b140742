//! The Access applications of one account, as a state machine.
//!
//! Each domain has one application. Its reusable policies are named after what they hold, so applications that admit the
//! same people share one, and an edit is a new policy that takes the old one's place. Both are listed again before each
//! round of changes.

mod cleanup;
mod decide;
mod draft;
mod goal;
mod state;
mod step;

pub use decide::{ApplicationState, Call, Concern, Presence, Report, decide};
pub use goal::{Goal, Peers, Want};
pub use state::{Event, Listing, State};
pub use step::Write;
