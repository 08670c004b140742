//! Which tunnel gets the DNS record of each hostname: that of the oldest route that is served under it, among
//! those of the namespace that holds the name, if that still has one.

use std::collections::BTreeMap;

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use crate::{
    routing::{Hostname, HostnameMap},
    translate::{
        desired::DnsGoal,
        resolve::{Binding, Resolved, TunnelGroup},
    },
};

pub struct DnsNames {
    /// One for each tunnel.
    pub goals: Vec<Option<DnsGoal>>,
    /// The namespace that holds each name now.
    pub holders: BTreeMap<Hostname, Box<str>>,
}

impl DnsNames {
    /// Whether a name's visitors may come to a tunnel. With no record of ours, that can be any.
    pub fn leads_to(&self, tunnel: usize, name: &Hostname) -> bool {
        let goal = self.goals.get(tunnel).and_then(Option::as_ref);
        !self.holders.contains_key(name) || goal.is_some_and(|goal| goal.names.contains_key(name))
    }
}

/// `bindings` come oldest first.
pub fn dns_names(
    resolved: &Resolved,
    bindings: &[Binding],
    holders: &BTreeMap<Hostname, Box<str>>,
) -> DnsNames {
    let mut goals: Vec<Option<DnsGoal>> = resolved.tunnels.iter().map(empty_goal).collect();
    let mut winners: IndexMap<&Hostname, &Binding, RandomState> = IndexMap::default();
    let holds = |binding: &Binding, name: &Hostname| {
        holders
            .get(name)
            .is_some_and(|it| **it == *binding.tenant())
    };
    for binding in bindings {
        let Some(Some(goal)) = binding.tunnel.and_then(|index| goals.get(index)) else {
            continue;
        };
        // Its record stays while it waits, as its old rules do.
        let waiting = binding.served_hostnames().filter(|_| binding.awaits_proxy);
        let kept = waiting.filter(|name| holds(binding, name));
        let names = binding.placed_under.iter().chain(kept);
        for name in names.filter(|name| goal.zones.concern(name)) {
            let winner = winners.entry(name).or_insert(binding);
            if winner.tenant() != binding.tenant() && holds(binding, name) {
                *winner = binding;
            }
        }
    }
    let mut holders = Vec::with_capacity(winners.len());
    for (name, binding) in winners {
        if let Some(Some(goal)) = binding.tunnel.and_then(|index| goals.get_mut(index))
            && let Some(gateway) = resolved.gateways.get(&binding.gateway)
        {
            goal.names.insert(name.clone(), gateway.uid.clone());
            holders.push((name.clone(), binding.tenant().into()));
        }
    }
    DnsNames {
        goals,
        holders: holders.into_iter().collect(),
    }
}

fn empty_goal(tunnel: &TunnelGroup) -> Option<DnsGoal> {
    let take_over = tunnel.settings.spec.dns.take_over.iter();
    Some(DnsGoal {
        names: HostnameMap::default(),
        failover: tunnel.settings.failover,
        zones: tunnel.settings.zones()?,
        take_over: take_over.map(|name| Hostname::lenient(name)).collect(),
    })
}
