//! A binding, and what became of it in its tunnel.

use super::{assemble::Assembly, resolve::Binding};
use crate::routing::{Hostname, RuleId};

pub struct Served {
    pub binding: Binding,
    /// Those of its own under which it has an entry.
    pub hostnames: Vec<Hostname>,
    /// The rules of other routes that take all the requests of one of its matches.
    pub shadowed_by: Vec<RuleId>,
}

/// Takes each binding's placement out of its tunnel's assembly.
pub fn join(bindings: Vec<Binding>, assemblies: &mut [Assembly]) -> Vec<Served> {
    let mut by_tunnel: Vec<_> = assemblies
        .iter_mut()
        .map(|it| it.placements.drain(..))
        .collect();
    let mut served = Vec::with_capacity(bindings.len());
    for mut binding in bindings {
        let placed = binding.tunnel.and_then(|index| by_tunnel[index].next());
        let (placement, lack_of_room) = placed.unwrap_or_default();
        binding.refusal = binding.refusal.or(lack_of_room);
        binding.degraded.append(placement.losses);
        served.push(Served {
            binding,
            hostnames: placement.hostnames,
            shadowed_by: placement.shadowed_by,
        });
    }
    served
}
