//! What each object's status should say. `compose` joins a translation's reports with the tunnels' outcomes, and
//! `merge` lays the result over the stored status. Both are pure.

mod address;
mod claim;
mod compose;
mod conditions;
mod facts;
mod gateway;
mod guard_policy;
mod ingress;
mod merge;
mod private_route;
mod route;
pub mod stored;
mod wanted;

pub use compose::compose;
pub use conditions::{Stamp, Transition};
pub use facts::Facts;
pub use ingress::ingress_warnings;
pub use merge::merge;
pub use wanted::Status;
