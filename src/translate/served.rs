//! A binding, and what became of it in its tunnel.

use super::{rank::Placement, resolve::Binding};
use crate::{
    finding::Problem,
    routing::{Hostname, RuleId},
};

pub struct Served {
    pub binding: Binding,
    /// Those of its own under which it has an entry.
    pub hostnames: Vec<Hostname>,
    /// The rules of other routes that take all the requests of one of its matches.
    pub shadowed_by: Vec<RuleId>,
}

impl Served {
    /// `refusal` says why the tunnel has no room for it.
    pub fn new(mut binding: Binding, (placement, refusal): (Placement, Option<Problem>)) -> Self {
        binding.refusal = binding.refusal.or(refusal);
        binding.degraded.append(placement.losses);
        Self {
            binding,
            hostnames: placement.hostnames,
            shadowed_by: placement.shadowed_by,
        }
    }
}
