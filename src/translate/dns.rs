//! Which tunnel gets the DNS record of each hostname: that of the oldest route that is served under it, among
//! those of the namespace that holds the name, if that still has one.

use std::collections::BTreeMap;

use crate::{
    routing::Hostname,
    translate::{
        desired::DnsGoal,
        resolve::{Binding, Gateways, TunnelGroup},
        served::Served,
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

/// `served` comes oldest first.
pub fn dns_names(
    tunnels: &[TunnelGroup],
    gateways: &Gateways,
    served: &[Served],
    holders: &BTreeMap<Hostname, Box<str>>,
) -> DnsNames {
    let mut goals: Vec<Option<DnsGoal>> = tunnels.iter().map(empty_goal).collect();
    let mut winners: BTreeMap<&Hostname, &Binding> = BTreeMap::new();
    for Served {
        binding, hostnames, ..
    } in served
    {
        let Some(Some(goal)) = binding.tunnel.and_then(|index| goals.get(index)) else {
            continue;
        };
        // Its record stays while it waits, as its old rules do.
        let waiting = binding.served_hostnames().filter(|_| binding.awaits_proxy);
        let kept = waiting.filter(|name| {
            holders
                .get(*name)
                .is_some_and(|it| **it == *binding.tenant())
        });
        for name in hostnames
            .iter()
            .chain(kept)
            .filter(|name| goal.zones.concern(name))
        {
            let holds = |binding: &Binding| {
                holders
                    .get(name)
                    .is_some_and(|holder| **holder == *binding.tenant())
            };
            let winner = winners.entry(name).or_insert(binding);
            if holds(binding) && !holds(winner) {
                *winner = binding;
            }
        }
    }
    let mut holders = BTreeMap::new();
    for (name, binding) in winners {
        let goal = binding
            .tunnel
            .and_then(|index| goals.get_mut(index)?.as_mut());
        if let Some((goal, gateway)) = goal.zip(gateways.get(&binding.gateway)) {
            goal.names.insert(name.clone(), gateway.uid.clone());
            holders.insert(name.clone(), binding.tenant().into());
        }
    }
    DnsNames { goals, holders }
}

fn empty_goal(tunnel: &TunnelGroup) -> Option<DnsGoal> {
    Some(DnsGoal {
        names: BTreeMap::new(),
        failover: tunnel.settings.failover,
        zones: tunnel.settings.zones()?,
        take_over: tunnel
            .settings
            .spec
            .dns
            .take_over
            .iter()
            .map(|name| Hostname::lenient(name))
            .collect(),
    })
}
