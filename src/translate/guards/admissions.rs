//! Notes beside whose rules each guard is admitted, and so whom it binds later.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::Guard;
use crate::{
    api::identity::fingerprint,
    routing::{Hostname, Match},
    translate::{dns::DnsNames, memory::Admissions, pattern::path_pattern, resolve::Binding},
};

impl Guard<'_> {
    /// Whether one of its matches binds a namespace's rules, where it is not admitted now.
    pub(super) fn binds(&self, namespace: &str, hostname: &Hostname, matched: &Match) -> bool {
        let paths = || self.admitted?.get(hostname)?.get(namespace);
        namespace == self.binding.tenant()
            || paths().is_some_and(|paths| paths.contains(&digest(matched)))
    }
}

/// What to know of the guards from now on.
pub fn remember(
    bindings: &[Binding],
    waiting: &[Binding],
    earlier: &Admissions,
    dns: &DnsNames,
) -> Admissions {
    let all = bindings.iter().chain(waiting);
    let guards = Vec::from_iter(all.filter_map(|binding| Guard::of(binding, earlier)));
    let tenants = tenants_beside(&guards, bindings);
    let mut next = Admissions::default();
    for guard in &guards {
        let binding = guard.binding;
        let route = binding.route.to_string();
        let mut own = next.0.remove(&route).unwrap_or_default();
        for (hostname, earlier) in guard.admitted.into_iter().flatten() {
            if guard.hostnames.contains(hostname) {
                own.entry(hostname.clone())
                    .or_insert_with(|| earlier.clone());
            }
        }
        let admitted = binding.tunnel.filter(|_| binding.is_accepted());
        for hostname in binding.served_hostnames() {
            let Some(tunnel) = admitted else { break };
            let beside = hostname
                .covering_keys()
                .filter_map(|key| tenants.get(&(tunnel, key)))
                .flatten();
            let mut others = beside
                .filter(|it| **it != binding.tenant() && dns.leads_to(tunnel, hostname))
                .peekable();
            if others.peek().is_none() && binding.hostnames.contains(hostname) {
                continue;
            }
            let matches = guard.matches().chain(guard.lost_matches());
            let paths: BTreeSet<String> = matches.map(|(_, matched)| digest(matched)).collect();
            let neighbours = own.entry(hostname.clone()).or_default();
            neighbours.extend(others.map(|tenant| ((*tenant).into(), paths.clone())));
        }
        if !own.is_empty() {
            next.0.insert(route, own);
        }
    }
    next
}

/// The namespaces under each pattern that covers a guard's hostname, by tunnel and [`Hostname::key`].
fn tenants_beside<'a>(
    guards: &[Guard<'a>],
    bindings: &'a [Binding],
) -> HashMap<(usize, &'a str), HashSet<&'a str>> {
    let served = |binding: &'a Binding| {
        let hostnames = binding.served_hostnames();
        hostnames.filter_map(|hostname| Some((binding.tunnel?, hostname)))
    };
    let mut tenants = HashMap::default();
    for (tunnel, hostname) in guards.iter().flat_map(|guard| served(guard.binding)) {
        let keys = hostname.covering_keys();
        tenants.extend(keys.map(|key| ((tunnel, key), HashSet::default())));
    }
    for binding in bindings {
        for (tunnel, hostname) in served(binding) {
            if let Some(beside) = tenants.get_mut(&(tunnel, hostname.key()))
                && binding.has_matches()
            {
                beside.insert(binding.tenant());
            }
        }
    }
    tenants
}

/// The ledger stores it, so it must never change.
fn digest(matched: &Match) -> String {
    let pattern = path_pattern(&matched.path);
    fingerprint(&[&pattern.unwrap_or_else(|_| format!("{:?}", matched.path))])
}
