//! Everything that one tunnel serves, in the order that it is tried.

use std::{collections::BTreeMap, iter, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{hostname::Hostname, matches::Match, rule::Rule};

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Table {
    /// By breadth and then by name, so a pattern comes before every pattern that covers it.
    pub hosts: Vec<Host>,
    /// Each is here once, however many hostnames it serves.
    pub rules: Vec<Arc<Rule>>,
    /// For visitors who came over `http`, where a listener redirects them to `https`.
    pub over_http: Option<Box<Variant>>,
    /// For visitors whose `Host` has a port, where listeners differ by that alone.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub by_port: BTreeMap<u16, Variant>,
}

/// What some listeners serve, where that is not what all of them do when merged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Variant {
    /// Every other hostname is served alike.
    pub hostnames: Vec<Hostname>,
    pub table: Arc<Table>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Host {
    pub hostname: Hostname,
    /// The first that matches wins.
    pub entries: Vec<Entry>,
    pub unmatched: Unmatched,
}

/// One match under one hostname.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    /// The index in [`Table::rules`].
    pub rule: usize,
    /// The index in that rule's `matches`.
    pub matched: usize,
    /// Plain HTTP is redirected.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub https_only: bool,
}

/// What becomes of a request that none of a hostname's entries takes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Unmatched {
    /// It goes on to the next wider hostname.
    FallThrough,
    NotFound,
}

impl Table {
    /// Those that have an entry, under either scheme.
    pub fn served_hostnames(&self) -> impl Iterator<Item = &Hostname> {
        let redirected = self.over_http.iter().flat_map(|it| &it.hostnames);
        let served = self.hosts.iter().filter(|host| !host.entries.is_empty());
        served.map(|host| &host.hostname).chain(redirected)
    }

    /// Those of its variants too.
    pub fn all_rules(&self) -> Vec<&Arc<Rule>> {
        let over_http = self.over_http.as_deref();
        let variants = over_http.into_iter().chain(self.by_port.values());
        let theirs = variants.flat_map(|variant| variant.table.all_rules());
        self.rules.iter().chain(theirs).collect()
    }

    pub fn host(&self, hostname: &Hostname) -> Option<&Host> {
        let found = self
            .hosts
            .binary_search_by_key(&hostname.order(), |host| host.hostname.order());
        self.hosts.get(found.ok()?)
    }

    /// Each hostname of either table, with its entries in this one and in the other.
    pub fn beside<'t>(
        &'t self,
        other: &'t Self,
    ) -> impl Iterator<Item = (&'t Hostname, &'t [Entry], &'t [Entry])> {
        let (mut own, mut theirs) = (self.hosts.iter().peekable(), other.hosts.iter().peekable());
        iter::from_fn(move || {
            let next = own.peek().into_iter().chain(theirs.peek());
            let hostname = next
                .map(|host| &host.hostname)
                .min_by_key(|it| it.order())?;
            let [own, theirs] = [&mut own, &mut theirs].map(|hosts| {
                let host = hosts.next_if(|host| host.hostname == *hostname);
                host.map_or(&[][..], |host| &host.entries)
            });
            Some((hostname, own, theirs))
        })
    }

    /// The entries of one of its hosts, in order.
    pub fn entries(&self, host: &Host) -> impl Iterator<Item = (&Arc<Rule>, &Match)> {
        host.entries.iter().filter_map(|entry| self.get(*entry))
    }

    /// The entries under this very hostname, in order.
    pub fn entries_of<'t>(
        &'t self,
        hostname: &Hostname,
    ) -> impl Iterator<Item = (&'t Arc<Rule>, &'t Match)> + use<'t> {
        let host = self.host(hostname);
        host.into_iter().flat_map(|host| self.entries(host))
    }

    pub fn get(&self, entry: Entry) -> Option<(&Arc<Rule>, &Match)> {
        let rule = self.rules.get(entry.rule)?;
        Some((rule, rule.matches.get(entry.matched)?))
    }
}
