//! The second stage: decides who owns each hostname, and orders each tunnel's matches into one table.
//!
//! Precedence is the hostname, narrowest first, then [`crate::routing::Precedence`], then the order of
//! the candidates and of their rules.

mod candidate;
mod layout;
mod over_http;
mod ownership;
mod streams;
mod table;
mod taken;

pub use candidate::{Candidate, only_upgrades};
pub use layout::Scope;
pub use over_http::rank_both_schemes;
pub use ownership::{Owners, claim_hostnames};
pub use streams::yield_to_older_routes;
pub use table::Ranking;
