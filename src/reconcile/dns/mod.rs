//! The DNS records of one account, for all the tunnels that share its credentials, as a state machine.
//!
//! The last listing of a zone tells whether anything needs doing, so a change that touches no hostname
//! costs no call. The zone is listed again before each round of changes, so that none rests on old news.

mod apply;
mod failover;
mod goal;
mod health;
mod plan;
mod records;
mod state;
#[cfg(test)]
mod tests;
mod zone_plan;

pub use goal::{Candidacy, CleanupScope, Goal, Neighbours, Peers, Readiness, Takeover, Want};
pub use plan::{Call, Report, RetryKey, decide};
pub use state::{Event, State};
pub use zone_plan::{Edit, Lead, RecordState};
