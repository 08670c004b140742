//! How far what a tunnel serves is behind what it should.

use std::{collections::BTreeSet, sync::Arc};

use foldhash::{HashMap, HashSet};

use crate::{
    reconcile::{connector::tables::TableState, tunnel::Published},
    routing::{Entry, Hostname, Match, Rule, RuleId, Table, Variant},
    translate::{Desired, Plane},
};

/// The routes and the hostnames that are not served as desired yet.
#[derive(Default)]
pub struct Lag {
    pub routes: HashSet<Arc<str>>,
    pub hostnames: HashSet<Hostname>,
}

impl Lag {
    /// `None` while a tunnel that serves is switching to the proxy: its old rules cannot be compared with a table.
    pub(super) fn of(
        desired: &Desired,
        published: &Published,
        table: Option<&TableState>,
    ) -> Option<Self> {
        let mut lag = Self::default();
        if desired.plane == Plane::Proxy {
            let leads_to_proxy = published.is_proxy_plane(&desired.unmanaged);
            if !leads_to_proxy && published.forwards_anything() {
                return None;
            }
            let is_current = table
                .is_some_and(|it| it.is_delivered() && Arc::ptr_eq(&it.wanted, &desired.table));
            if !(is_current && leads_to_proxy) {
                let live = table
                    .and_then(|it| it.live.as_ref())
                    .filter(|_| leads_to_proxy);
                let live = live.map(|it| it.table.clone()).unwrap_or_default();
                lag.add_what_differs(&desired.table, &live);
            }
        }
        published
            .lacks(desired)
            .for_each(|(hostname, rule)| lag.add(hostname, rule));
        Some(lag)
    }

    fn add(&mut self, hostname: &Hostname, rule: &RuleId) {
        self.hostnames.insert(hostname.clone());
        self.routes.insert(rule.route.clone());
    }

    /// Each entry that only one of two tables has.
    fn add_what_differs(&mut self, one: &Table, other: &Table) {
        for (hostname, own, theirs) in one.beside(other) {
            let (own, theirs) = (entries(one, own), entries(other, theirs));
            if !own.clone().eq(theirs.clone()) {
                self.add_lacking(hostname, own.clone(), theirs.clone());
                self.add_lacking(hostname, theirs, own);
            }
        }
        let nothing = Table::default();
        let mut compare = |own: Option<&Variant>, theirs: Option<&Variant>| {
            let [one, other] = [own, theirs].map(|variant| variant.map(|it| &*it.table));
            if one.or(other).is_some() {
                self.add_what_differs(one.unwrap_or(&nothing), other.unwrap_or(&nothing));
            }
        };
        compare(one.over_http.as_deref(), other.over_http.as_deref());
        for port in BTreeSet::from_iter(one.by_port.keys().chain(other.by_port.keys())) {
            compare(one.by_port.get(port), other.by_port.get(port));
        }
    }

    fn add_lacking<'a>(
        &mut self,
        hostname: &Hostname,
        own: impl Iterator<Item = Served<'a>>,
        theirs: impl Iterator<Item = Served<'a>>,
    ) {
        let theirs: HashMap<_, _> = theirs.map(|entry| (key(entry), entry)).collect();
        for entry in own.filter(|entry| theirs.get(&key(*entry)) != Some(entry)) {
            self.add(hostname, &entry.0.id);
        }
    }
}

/// With whether it is for HTTPS only.
type Served<'a> = (&'a Rule, &'a Match, bool);

fn entries<'a>(table: &'a Table, entries: &'a [Entry]) -> impl Iterator<Item = Served<'a>> + Clone {
    entries.iter().filter_map(|entry| {
        let (rule, matched) = table.get(*entry)?;
        Some((&**rule, matched, entry.https_only))
    })
}

fn key<'a>((rule, matched, _): Served<'a>) -> impl Eq + std::hash::Hash + 'a {
    (&rule.id, &matched.path, &matched.conditions)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::routing::{Action, Host, RouteKind, Unmatched};

    /// Each word is a hostname with a route of that name, which a `!` closes. After `http` and `8080` come variants.
    fn table(words: &str) -> Table {
        let mut words = words.split_whitespace();
        let mut table = Table::default();
        while let Some(word) = words.next() {
            if let "http" | "8080" = word {
                let variant = Variant {
                    hostnames: Vec::new(),
                    table: Arc::new(self::table(&Vec::from_iter(words).join(" "))),
                };
                match word.parse() {
                    Ok(port) => table.by_port = [(port, variant)].into(),
                    Err(_) => table.over_http = Some(Box::new(variant)),
                }
                break;
            }
            let name = word.trim_end_matches('!');
            table.hosts.push(Host {
                hostname: Hostname::lenient(name),
                entries: vec![Entry {
                    rule: table.rules.len(),
                    matched: 0,
                    https_only: false,
                }],
                unmatched: Unmatched::FallThrough,
            });
            table.rules.push(Arc::new(Rule {
                id: RuleId {
                    kind: RouteKind::Http,
                    route: name.into(),
                    index: 0,
                },
                matches: vec![Match::whole_host()],
                guard: None,
                filters: Vec::new(),
                action: if word == name {
                    Action::Invalid
                } else {
                    Action::Closed
                },
                timeouts: Default::default(),
                retry: None,
            }));
        }
        table
    }

    #[test]
    fn a_route_lags_where_either_table_has_what_the_other_lacks() {
        for (one, other, expected) in [
            ("a b *.z *", "a b *.z *", ""),
            ("a b c", "a c", "b"),
            ("a c *.z", "b c d *", "* *.z a b d"),
            ("a b", "a b!", "b"),
            ("a http b", "a", "b"),
            ("a http b c", "a http c", "b"),
            ("a 8080 b http c", "a 8080 b", "c"),
            ("a 8080 b", "a http b", "b"),
        ] {
            for (one, other) in [(one, other), (other, one)] {
                let mut lag = Lag::default();
                lag.add_what_differs(&table(one), &table(other));
                let routes = BTreeSet::from_iter(lag.routes.iter().map(|it| &**it));
                assert_eq!(
                    Vec::from_iter(routes).join(" "),
                    expected,
                    "{one} | {other}"
                );
                assert_eq!(lag.hostnames.len(), lag.routes.len());
            }
        }
    }
}
