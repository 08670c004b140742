//! What a tunnel goes on serving after its route has gone to another.
//!
//! Until a hostname has drained, the old tunnel gets the bindings that its namespace has for it now. They are
//! ranked with the tunnel's own, so they have their current backends and guards on either plane.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use foldhash::HashMap;

use super::{cloudflared::path_pattern, resolve::Binding};
use crate::{
    identity::fingerprint,
    routing::{Action, Hostname, Match, Table},
};

/// The hostnames that are moving off a tunnel, each with a digest of its paths. A path that follows the others
/// changes that, and so gets a whole drain.
pub type Leaving = BTreeMap<Hostname, String>;

/// What a tunnel has served until now.
#[derive(Clone)]
pub enum Past {
    Table(Arc<Table>),
    /// After a restart, direct rules tell only each hostname's paths, as patterns.
    Paths(Arc<BTreeMap<Hostname, Vec<Arc<str>>>>),
}

/// A path that was served, and for which namespace if that is known.
type Served<'a> = (Option<&'a str>, String);

impl Past {
    pub fn has(&self, hostname: &Hostname) -> bool {
        !self.paths(hostname).is_empty()
    }

    fn hostnames(&self) -> BTreeSet<&Hostname> {
        match self {
            Self::Table(table) => table.served_hostnames().collect(),
            Self::Paths(paths) => paths.keys().collect(),
        }
    }

    fn paths(&self, hostname: &Hostname) -> Vec<Served<'_>> {
        match self {
            Self::Table(table) => {
                let over_http = table.over_http.iter().map(|variant| &variant.table);
                let entries = over_http.chain([table]).flat_map(|table| {
                    table
                        .host(hostname)
                        .into_iter()
                        .flat_map(|host| table.entries(host))
                });
                let served = entries.filter(|(rule, _)| rule.action != Action::Closed);
                served
                    .map(|(rule, matched)| (Some(rule.id.namespace()), pattern(matched)))
                    .collect()
            }
            Self::Paths(paths) => {
                let patterns = paths.get(hostname).into_iter().flatten();
                patterns
                    .map(|pattern| (None, pattern.to_string()))
                    .collect()
            }
        }
    }
}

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
            let paths: BTreeSet<String> = successors.iter().flat_map(|it| patterns(it)).collect();
            let digest = || fingerprint(&Vec::from_iter(paths.iter().map(String::as_str)));
            if successors.is_empty() || drained.get(hostname) == Some(&digest()) {
                continue;
            }
            leaving.insert(hostname.clone(), digest());
            for binding in successors {
                joining
                    .entry(binding.age)
                    .or_insert((binding, Vec::new()))
                    .1
                    .push(hostname);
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
        let all = self
            .by_hostname
            .get(hostname)
            .map_or(&[][..], Vec::as_slice);
        let is_here = |binding: &Binding| tunnel.is_some() && binding.tunnel == tunnel;
        if all.iter().all(|binding| is_here(binding)) {
            return Vec::new();
        }
        let (here, mut elsewhere): (Vec<&Binding>, Vec<&Binding>) =
            all.iter().partition(|it| is_here(it));
        let served = past.paths(hostname);
        let holder = self.holders.get(hostname);
        let has_moved = |namespace: &&str| {
            let paths = |bindings: &[&Binding]| -> BTreeSet<String> {
                let own = bindings
                    .iter()
                    .filter(|it| it.route.name.namespace() == *namespace);
                own.flat_map(|it| patterns(it)).collect()
            };
            let (staying, there) = (paths(&here), paths(&elsewhere));
            let may_have_had_it =
                !staying.is_empty() || holder.map_or(here.is_empty(), |it| **it == **namespace);
            let mut own = served
                .iter()
                .filter(|(author, _)| author.map_or(may_have_had_it, |it| it == *namespace));
            own.any(|(_, path)| {
                staying.is_empty() || (there.contains(path) && !staying.contains(path))
            })
        };
        let namespaces: BTreeSet<&str> = elsewhere
            .iter()
            .map(|it| it.route.name.namespace())
            .collect();
        let moved: Vec<&str> = namespaces.into_iter().filter(has_moved).collect();
        elsewhere.retain(|it| {
            moved.contains(&it.route.name.namespace())
                && !here.iter().any(|own| own.route == it.route)
        });
        elsewhere
    }
}

fn patterns(binding: &Binding) -> impl Iterator<Item = String> {
    binding
        .rules
        .iter()
        .flat_map(|rule| &rule.matches)
        .map(pattern)
}

/// The one form of a path that both kinds of [`Past`] have.
fn pattern(matched: &Match) -> String {
    path_pattern(&matched.path).unwrap_or_default()
}
