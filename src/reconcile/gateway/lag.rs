//! How far what a tunnel serves is behind what it should.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::{
    reconcile::{connector::tables::TableState, tunnel::Published},
    routing::{Host, Hostname, Match, Rule, RuleId, Table},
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
                lag.add_what_differs(&live, &desired.table);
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

    /// Each entry of `table` that `other` lacks.
    fn add_what_differs(&mut self, table: &Table, other: &Table) {
        for host in &table.hosts {
            let their_host = other.host(&host.hostname);
            let theirs = || their_host.into_iter().flat_map(|it| entries(other, it));
            if entries(table, host).eq(theirs()) {
                continue;
            }
            let theirs: HashMap<_, _> = theirs().map(|entry| (key(entry), entry)).collect();
            for entry in entries(table, host) {
                if theirs.get(&key(entry)) != Some(&entry) {
                    self.add(&host.hostname, &entry.0.id);
                }
            }
        }
        let nothing = Table::default();
        if let Some(variant) = &table.over_http {
            let theirs = other.over_http.as_ref().map_or(&nothing, |it| &it.table);
            self.add_what_differs(&variant.table, theirs);
        }
        for (port, variant) in &table.by_port {
            let theirs = other.by_port.get(port).map_or(&nothing, |it| &it.table);
            self.add_what_differs(&variant.table, theirs);
        }
    }
}

/// With whether it is for HTTPS only.
type Served<'a> = (&'a Rule, &'a Match, bool);

fn entries<'a>(table: &'a Table, host: &'a Host) -> impl Iterator<Item = Served<'a>> {
    host.entries.iter().filter_map(|entry| {
        let (rule, matched) = table.get(*entry)?;
        Some((&**rule, matched, entry.https_only))
    })
}

fn key<'a>((rule, matched, _): Served<'a>) -> impl Eq + std::hash::Hash + 'a {
    (&rule.id, &matched.path, &matched.conditions)
}
