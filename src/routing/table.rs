//! Everything that one tunnel serves, in the order that it is tried.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{hostname::Hostname, matches::Match, rule::Rule};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    /// A pattern comes before every pattern that covers it.
    pub hosts: Vec<Host>,
    /// Each is here once, however many hostnames it serves.
    pub rules: Vec<Arc<Rule>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub over_http: Option<Box<OverHttp>>,
}

/// What visitors who came over `http` get, where a listener redirects them to `https`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OverHttp {
    /// Those of the redirects. Every other hostname is served alike under both schemes.
    pub hostnames: Vec<Hostname>,
    /// The rules of those listeners.
    pub table: Arc<Table>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Host {
    pub hostname: Hostname,
    /// The first that matches wins.
    pub entries: Vec<Entry>,
    pub unmatched: Unmatched,
}

/// One match under one hostname.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Entry {
    /// The index in [`Table::rules`].
    pub rule: usize,
    /// The index in that rule's `matches`.
    pub matched: usize,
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
        let redirected = self
            .over_http
            .iter()
            .flat_map(|over_http| &over_http.hostnames);
        let served = self.hosts.iter().filter(|host| !host.entries.is_empty());
        served.map(|host| &host.hostname).chain(redirected)
    }

    /// Under either scheme.
    pub fn all_rules(&self) -> impl Iterator<Item = &Arc<Rule>> {
        let over_http = self.over_http.iter().flat_map(|it| &it.table.rules);
        self.rules.iter().chain(over_http)
    }

    /// The entries of one of its hosts, in order.
    pub fn entries(&self, host: &Host) -> impl Iterator<Item = (&Rule, &Match)> {
        host.entries.iter().filter_map(|entry| self.get(*entry))
    }

    pub fn get(&self, entry: Entry) -> Option<(&Rule, &Match)> {
        let rule = self.rules.get(entry.rule)?;
        Some((rule, rule.matches.get(entry.matched)?))
    }
}
