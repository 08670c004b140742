//! Where each guard has been admitted, and beside whose rules. The ledger keeps it.

use std::{
    cell::LazyCell,
    collections::{BTreeMap, BTreeSet},
};

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::Guard;
use crate::{
    api::Key,
    identity::fingerprint,
    routing::{Hostname, Match},
    translate::{cloudflared::path_pattern, resolve::Binding, served::Served},
};

/// By route. A hostname is here only if a listener supplied it, or another namespace had rules for it.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Admissions(BTreeMap<String, ByHostname>);

pub(super) type ByHostname = BTreeMap<Hostname, Neighbours>;
/// For each other namespace, the digests of the paths that were guarded beside its rules. A route that is
/// no longer admitted cannot add to them.
type Neighbours = BTreeMap<Box<str>, BTreeSet<String>>;

impl Admissions {
    pub(super) fn of(&self, route: &Key) -> Option<&ByHostname> {
        self.0.get(&route.to_string())
    }

    /// The hostnames of which it knows more than `other` does.
    pub fn news<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Hostname> {
        let changed = self
            .0
            .iter()
            .filter(|(route, own)| other.0.get(*route) != Some(own));
        changed.flat_map(|(_, own)| own.keys())
    }
}

impl Guard<'_> {
    /// Whether one of its matches binds a namespace's rules, where it is not admitted now.
    pub(super) fn binds(&self, namespace: &str, hostname: &Hostname, matched: &Match) -> bool {
        let paths = || self.admitted?.get(hostname)?.get(namespace);
        namespace == self.binding.tenant()
            || paths().is_some_and(|paths| paths.contains(&digest(matched)))
    }
}

/// What to know of the guards from now on. `serves` says whether visitors of a hostname come to a tunnel.
pub fn remember(
    served: &[Served],
    waiting: &[Binding],
    earlier: &Admissions,
    serves: impl Fn(usize, &Hostname) -> bool,
) -> Admissions {
    let bindings = || served.iter().map(|it| &it.binding);
    let tenants = LazyCell::new(|| tenants_by_hostname(bindings()));
    let guards = bindings()
        .chain(waiting)
        .filter_map(|binding| Guard::of(binding, earlier));
    let mut next = Admissions::default();
    for guard in guards {
        let binding = guard.binding;
        let mut own = next
            .0
            .remove(&binding.route.to_string())
            .unwrap_or_default();
        for (hostname, earlier) in guard.admitted.into_iter().flatten() {
            if guard.hostnames.contains(hostname) {
                own.entry(hostname.clone())
                    .or_insert_with(|| earlier.clone());
            }
        }
        let admitted = binding.tunnel.filter(|_| binding.is_accepted());
        for (hostname, tunnel) in binding
            .served_hostnames()
            .filter_map(|name| Some((name, admitted?)))
        {
            let beside = hostname
                .covering_keys()
                .filter_map(|key| tenants.get(&(tunnel, key)))
                .flatten();
            let mut others = beside
                .filter(|it| **it != binding.tenant() && serves(tunnel, hostname))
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
            next.0.insert(binding.route.to_string(), own);
        }
    }
    next
}

/// By tunnel and [`Hostname::key`].
fn tenants_by_hostname<'a>(
    bindings: impl Iterator<Item = &'a Binding>,
) -> HashMap<(usize, &'a str), HashSet<&'a str>> {
    let mut tenants: HashMap<_, HashSet<_>> = HashMap::default();
    for binding in bindings.filter(|binding| binding.has_matches()) {
        let Some(tunnel) = binding.tunnel else {
            continue;
        };
        for hostname in binding.served_hostnames() {
            tenants
                .entry((tunnel, hostname.key()))
                .or_default()
                .insert(binding.tenant());
        }
    }
    tenants
}

/// The ledger stores it, so it must never change.
fn digest(matched: &Match) -> String {
    let pattern = path_pattern(&matched.path);
    fingerprint(&[&pattern.unwrap_or_else(|_| format!("{:?}", matched.path))])
}
