//! What a proxy's table has and its successor lacks, and how that is kept while it moves away.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::{
    cloudflared::{self, Rules},
    routing::{Conditions, Entry, Host, Hostname, Match, PathMatch, Rule, Table},
    translate::path_pattern,
};

type MatchKey<'a> = (&'a Hostname, &'a PathMatch, Option<&'a Conditions>);

/// A rule to the proxy for each hostname that `old` serves and `new` does not, and one with a path for
/// each other match that `new` lacks.
pub fn find(old: &Table, new: &Table) -> Rules {
    if std::ptr::eq(old, new) {
        return Vec::new();
    }
    let hostnames: HashSet<&Hostname> = new.served_hostnames().collect();
    let matches = all_matches(new);
    let mut leaving = Vec::new();
    for host in &old.hosts {
        let hostname = &host.hostname;
        let to_proxy = |rule: &Rule, path: &str| {
            Arc::new(cloudflared::Rule {
                path: path.into(),
                author: Some(rule.id.clone()),
                ..cloudflared::Rule::to_proxy(hostname.clone())
            })
        };
        let mut entries = old.entries(host);
        if hostname.is_any() || hostnames.contains(hostname) {
            let gone = entries.filter(|(_, matched)| !matches.contains(&key(hostname, matched)));
            leaving.extend(gone.map(|(rule, matched)| to_proxy(rule, &pattern(matched))));
        } else if let Some((first, _)) = entries.next() {
            leaving.push(to_proxy(first, ""));
        }
    }
    leaving
}

/// Never empty, as that stands for a whole hostname.
fn pattern(matched: &Match) -> String {
    let pattern = path_pattern(&matched.path).ok();
    pattern
        .filter(|pattern| !pattern.is_empty())
        .unwrap_or_else(|| "^/".to_owned())
}

/// `new`, with the entries of `old` that the `kept` ones of [`find`]'s rules stand for. Of a hostname
/// that stays, only an entry that `is_moving` is kept.
pub fn keep(
    new: &Table,
    old: &Table,
    kept: &Rules,
    is_moving: impl Fn(&Hostname, &Rule, &Match) -> bool,
) -> Table {
    let kept: HashSet<(&Hostname, &str)> =
        kept.iter().map(|it| (&it.hostname, &*it.path)).collect();
    let matches = all_matches(new);
    let mut merged = Merged {
        rules: new.rules.clone(),
        old,
        indices: HashMap::default(),
    };
    let mut hosts: HashMap<&Hostname, Host> = new
        .hosts
        .iter()
        .map(|host| (&host.hostname, host.clone()))
        .collect();
    for host in &old.hosts {
        let hostname = &host.hostname;
        let emptied = || Host {
            entries: Vec::new(),
            ..host.clone()
        };
        let entries = host
            .entries
            .iter()
            .filter_map(|entry| Some((*entry, old.get(*entry)?)));
        if kept.contains(&(hostname, "")) {
            let entries = entries.map(|(entry, _)| merged.take_over(entry)).collect();
            hosts.insert(
                hostname,
                Host {
                    entries,
                    ..emptied()
                },
            );
            continue;
        }
        for (entry, (rule, matched)) in entries {
            if !matches.contains(&key(hostname, matched))
                && kept.contains(&(hostname, &pattern(matched)))
                && is_moving(hostname, rule, matched)
            {
                let entry = merged.take_over(entry);
                merged.insert(hosts.entry(hostname).or_insert_with(emptied), entry);
            }
        }
    }
    let mut hosts: Vec<Host> = hosts.into_values().collect();
    hosts.sort_by_cached_key(|host| (host.hostname.breadth(), host.hostname.clone()));
    Table {
        hosts,
        rules: merged.rules,
        over_http: new.over_http.clone(),
        by_port: new.by_port.clone(),
    }
}

/// The rules of a new table, followed by some of an old one's.
struct Merged<'a> {
    rules: Vec<Arc<Rule>>,
    old: &'a Table,
    /// Where each of the old rules is now.
    indices: HashMap<usize, usize>,
}

impl Merged<'_> {
    fn take_over(&mut self, entry: Entry) -> Entry {
        let rule = *self.indices.entry(entry.rule).or_insert_with(|| {
            self.rules.push(self.old.rules[entry.rule].clone());
            self.rules.len() - 1
        });
        Entry { rule, ..entry }
    }

    /// Puts it after those that outrank or equal it.
    fn insert(&self, host: &mut Host, entry: Entry) {
        let precedence = |entry: &Entry| self.rules[entry.rule].matches[entry.matched].precedence();
        let ahead = host
            .entries
            .iter()
            .take_while(|other| precedence(other) <= precedence(&entry));
        host.entries.insert(ahead.count(), entry);
    }
}

fn key<'a>(hostname: &'a Hostname, matched: &'a Match) -> MatchKey<'a> {
    (hostname, &matched.path, matched.conditions.as_deref())
}

fn all_matches(table: &Table) -> HashSet<MatchKey<'_>> {
    let mut matches = HashSet::default();
    for host in &table.hosts {
        matches.extend(
            table
                .entries(host)
                .map(|(_, matched)| key(&host.hostname, matched)),
        );
    }
    matches
}
