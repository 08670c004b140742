//! What is wrong with an object, as typed values. One value reaches traffic, status, Events and the
//! commands' output, so that they cannot disagree. Text is made only where it is shown.

mod condition;
mod findings;
mod list;
mod problem;
mod reason;

pub use condition::{Condition, ConditionType, Truth};
pub use findings::{Finding, Findings, Part};
pub use list::list;
pub use problem::Problem;
pub use reason::Reason;
