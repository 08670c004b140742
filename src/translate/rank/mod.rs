//! Decides who owns each hostname, and orders each tunnel's matches into one table.
//!
//! Precedence is the hostname, narrowest first, then [`crate::routing::Precedence`], then the order of
//! the candidates and of their rules.

mod by_port;
mod candidate;
mod layout;
mod neighbours;
mod over_http;
mod ownership;
mod streams;
mod table;
mod taken;
mod variant;

pub use by_port::rank_all_ports;
pub use candidate::Candidate;
pub use layout::Scope;
pub use neighbours::note_takers;
pub use ownership::{Owners, claim_hostnames};
pub use streams::yield_to_older_routes;
pub use table::{Placement, Ranking, rank};
