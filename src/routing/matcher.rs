//! Finds a request's entry in a table. The cost of finding its hostname does not grow with the table.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{
    hostname::{self, Hostname},
    matches::Match,
    origin::Scheme,
    request::Request,
    rule::Rule,
    table::{Host, Table, Unmatched},
};

pub struct Matcher {
    table: Arc<Table>,
    /// Indices in the table's hosts, by [`Hostname::key`].
    hosts: HashMap<Box<str>, usize>,
    /// For each of the table's hosts, whether the entries that it can reach differ in their guards.
    guards_differ: Vec<bool>,
    /// With the keys of the hostnames that it is for.
    over_http: Option<(HashSet<Box<str>>, Box<Matcher>)>,
}

pub struct Found<'a> {
    pub hostname: &'a Hostname,
    pub rule: &'a Rule,
    pub matched: &'a Match,
}

/// The guards of some entries.
#[derive(Clone, Copy)]
enum Guards<'a> {
    NoEntry,
    AllLike(&'a Rule),
    Different,
}

impl Guards<'_> {
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::NoEntry, guards) | (guards, Self::NoEntry) => guards,
            (Self::AllLike(one), Self::AllLike(other)) if one.has_same_guards(other) => self,
            _ => Self::Different,
        }
    }
}

impl Matcher {
    pub fn new(table: Arc<Table>) -> Self {
        let hosts = table.hosts.iter().enumerate();
        let hosts = hosts
            .map(|(index, host)| (host.hostname.key().into(), index))
            .collect();
        let over_http = table.over_http.as_ref().map(|over_http| {
            let keys = over_http
                .hostnames
                .iter()
                .map(|hostname| hostname.key().into());
            (keys.collect(), Box::new(Self::new(over_http.table.clone())))
        });
        let mut matcher = Self {
            table,
            hosts,
            guards_differ: Vec::new(),
            over_http,
        };
        matcher.guards_differ = matcher.compare_guards();
        matcher
    }

    pub fn table(&self) -> &Arc<Table> {
        &self.table
    }

    /// `None` is a 404.
    pub fn find(&self, request: &Request<'_>) -> Option<Found<'_>> {
        let matcher = self.serving(request.scheme, request.host);
        matcher
            .hosts_reached(hostname::covering_keys(request.host))
            .find_map(|(_, host)| {
                let mut entries = matcher.table.entries(host);
                let (rule, matched) = entries.find(|(_, matched)| matched.matches(request))?;
                Some(Found {
                    hostname: &host.hostname,
                    rule,
                    matched,
                })
            })
    }

    /// Whether the entries for a hostname differ in their guards, so that the reading of a path matters.
    pub fn guards_differ(&self, scheme: Scheme, host: &str) -> bool {
        let matcher = self.serving(scheme, host);
        let narrowest = matcher.hosts_reached(hostname::covering_keys(host)).next();
        narrowest.is_some_and(|(index, _)| matcher.guards_differ[index])
    }

    /// The same for each of the table's hosts, in their order.
    pub fn hosts_whose_guards_differ(&self) -> &[bool] {
        &self.guards_differ
    }

    /// The hosts whose entries a request for one of the table's hostnames can reach.
    pub fn hosts_behind(&self, hostname: &Hostname) -> impl Iterator<Item = &Host> {
        self.hosts_reached(hostname.covering_keys())
            .map(|(_, host)| host)
    }

    fn serving(&self, scheme: Scheme, host: &str) -> &Self {
        match &self.over_http {
            Some((keys, matcher))
                if scheme == Scheme::Http
                    && hostname::covering_keys(host).any(|key| keys.contains(key)) =>
            {
                matcher
            }
            _ => self,
        }
    }

    /// Narrowest first, up to the first that lets nothing fall through.
    fn hosts_reached<'k>(
        &self,
        keys: impl Iterator<Item = &'k str>,
    ) -> impl Iterator<Item = (usize, &Host)> {
        let indices = keys.filter_map(|key| self.hosts.get(key).copied());
        let mut falls_through = true;
        let hosts = indices.filter_map(|index| Some((index, self.table.hosts.get(index)?)));
        hosts.take_while(move |(_, host)| {
            std::mem::replace(&mut falls_through, host.unmatched == Unmatched::FallThrough)
        })
    }

    fn compare_guards(&self) -> Vec<bool> {
        let of_host = |host: &Host| {
            let rules = self.table.entries(host);
            rules.fold(Guards::NoEntry, |guards, (rule, _)| {
                guards.and(Guards::AllLike(rule))
            })
        };
        let own: Vec<Guards<'_>> = self.table.hosts.iter().map(of_host).collect();
        let differ = |host: &Host| {
            let reached = self.hosts_reached(host.hostname.covering_keys());
            matches!(
                reached.fold(Guards::NoEntry, |guards, (index, _)| guards.and(own[index])),
                Guards::Different
            )
        };
        self.table.hosts.iter().map(differ).collect()
    }
}
