//! What a tunnel goes on serving after its route has gone to another.
//!
//! Until a hostname has drained, the old tunnel gets the bindings that its namespace has for it now. They are
//! ranked with the tunnel's own, so they have their current backends and guards on either plane.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::{
    desired::Leaving,
    memory::{Past, pattern},
    resolve::Binding,
};
use crate::{api::identity::fingerprint, routing::Hostname};

/// The bindings of all tunnels, by hostname.
pub struct Whereabouts<'a> {
    by_hostname: HashMap<&'a Hostname, Vec<&'a Binding>>,
    /// The namespace that holds each hostname's record.
    holders: &'a BTreeMap<Hostname, Box<str>>,
}

#[derive(Default)]
pub struct Moving {
    /// Each has only the hostnames that are leaving.
    pub bindings: Vec<Binding>,
    pub leaving: Leaving,
}

impl<'a> Whereabouts<'a> {
    pub fn new(
        bindings: impl Iterator<Item = &'a Binding>,
        holders: &'a BTreeMap<Hostname, Box<str>>,
    ) -> Self {
        let mut by_hostname: HashMap<_, Vec<_>> = HashMap::default();
        for binding in bindings.filter(|binding| binding.has_matches()) {
            for hostname in binding.served_hostnames() {
                by_hostname.entry(hostname).or_default().push(binding);
            }
        }
        Self {
            by_hostname,
            holders,
        }
    }

    /// `tunnel` is absent for one that has no Gateway any more.
    pub fn moving_off(&self, tunnel: Option<usize>, past: &Past, drained: &Leaving) -> Moving {
        let mut leaving = Leaving::new();
        let mut joining: BTreeMap<usize, (&Binding, Vec<&Hostname>)> = BTreeMap::new();
        for hostname in past.hostnames() {
            let successors = self.successors(tunnel, hostname, past);
            if successors.is_empty() {
                continue;
            }
            let paths: BTreeSet<String> = successors.iter().flat_map(|it| patterns(it)).collect();
            let digest = fingerprint(&Vec::from_iter(paths.iter().map(String::as_str)));
            if drained.get(hostname) == Some(&digest) {
                continue;
            }
            leaving.insert(hostname.clone(), digest);
            for binding in successors {
                let (_, hostnames) = joining.entry(binding.age).or_insert((binding, Vec::new()));
                hostnames.push(hostname);
            }
        }
        let bindings = joining.into_values().map(|(binding, hostnames)| {
            let mut moving = binding.clone();
            moving
                .attachments
                .retain(|it| hostnames.contains(&&it.hostname));
            moving
        });
        Moving {
            bindings: bindings.collect(),
            leaving,
        }
    }

    /// The bindings elsewhere of each namespace that has taken a hostname there, or one of its paths. Another
    /// namespace's route is no successor, or it could get the visitors of a route that was deleted.
    fn successors(
        &self,
        tunnel: Option<usize>,
        hostname: &Hostname,
        past: &Past,
    ) -> Vec<&'a Binding> {
        let Some(all) = self.by_hostname.get(hostname) else {
            return Vec::new();
        };
        let is_here = |binding: &Binding| tunnel.is_some() && binding.tunnel == tunnel;
        if all.iter().all(|binding| is_here(binding)) {
            return Vec::new();
        }
        let (here, mut elsewhere): (Vec<&Binding>, Vec<&Binding>) =
            all.iter().partition(|it| is_here(it));
        let served = past.paths(hostname);
        let holder = self.holders.get(hostname);
        let (paths_here, paths_elsewhere) = (by_namespace(&here), by_namespace(&elsewhere));
        let mut moved = BTreeSet::new();
        for (namespace, there) in paths_elsewhere {
            let staying = paths_here.get(namespace);
            let may_have_had_it =
                staying.is_some() || holder.map_or(here.is_empty(), |it| **it == *namespace);
            let was_its =
                |author: Option<&str>| author.map_or(may_have_had_it, |it| it == namespace);
            let has_left =
                |path: &String| staying.is_none_or(|it| there.contains(path) && !it.contains(path));
            if served
                .iter()
                .any(|(author, path)| was_its(*author) && has_left(path))
            {
                moved.insert(namespace);
            }
        }
        let routes_here: BTreeSet<_> = here.iter().map(|it| &it.route).collect();
        elsewhere.retain(|it| {
            moved.contains(it.route.name.namespace()) && !routes_here.contains(&it.route)
        });
        elsewhere
    }
}

/// The paths of each namespace's routes.
fn by_namespace<'a>(bindings: &[&'a Binding]) -> HashMap<&'a str, BTreeSet<String>> {
    let mut paths: HashMap<_, BTreeSet<_>> = HashMap::default();
    for binding in bindings {
        let own = paths.entry(binding.route.name.namespace()).or_default();
        own.extend(patterns(binding));
    }
    paths
}

fn patterns(binding: &Binding) -> impl Iterator<Item = String> {
    binding.matches().map(pattern)
}
