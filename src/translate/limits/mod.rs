//! The limits on one tunnel, and which routes it takes when not all of them fit.

mod admission;
mod budget;
mod packed;

pub use admission::{Applicant, admit};
pub use budget::{Budget, Limit, Load};
pub use packed::{PackedShares, packed_size};
