//! The one loop on which every resource at Cloudflare is reconciled.

mod backoffs;
mod conflicts;
mod freshness;
mod machine;
mod run;
mod set;

pub use backoffs::{Backoffs, Failure};
pub use conflicts::Conflicts;
pub use freshness::Freshness;
pub use machine::{Assignment, Effect, Job, Machine, Mode, Notice};
pub use run::Shared;
pub use set::TaskSet;
