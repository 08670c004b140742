//! Decides, for each hostname, whether cloudflared tells its entries apart or leaves that to the proxy.

use std::{collections::BTreeSet, sync::Arc};

use foldhash::{HashMap, HashSet};

use super::{
    ambiguity,
    template::{Hop, Target},
};
use crate::routing::{
    Action, Breadth, Entry, Host, Hostname, Matcher, PathMatch, RouteKind, Rule, Table,
};

/// What becomes of one hostname.
pub struct Plan<'a> {
    pub hostname: &'a Hostname,
    /// Absent where it is only redirected.
    pub host: Option<&'a Host>,
    pub form: Form,
    pub hop: Hop,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// A rule for each entry.
    ByEntry,
    /// The same, after a rule against ambiguous paths, as its guards differ.
    Screened,
    /// One rule, to the proxy.
    Whole,
    /// No rule: the last one sends it to the proxy.
    Implied,
}

/// For a tunnel where only what needs the proxy goes to it. `targets` has those of each of the table's
/// rules.
pub fn where_needed<'a>(
    table: &'a Table,
    targets: &[Vec<Target>],
    has_proxy: bool,
) -> Vec<Plan<'a>> {
    let redirected: HashSet<&str> = redirected(table).map(Hostname::key).collect();
    let guarded_by_proxy = keys_with(table, |entry, rule| {
        let target = targets[entry.rule].get(entry.matched);
        rule.action == Action::Closed
            || (rule.is_guarded() && matches!(target, Some(Target::Proxy(_))))
    });
    let has_several_guards = has_several_guards(table);
    let matcher = has_several_guards.then(|| Matcher::new(Arc::new(table.clone())));
    let has_a_way_round = ambiguity::hosts_with_a_way_round(table);
    let with_shared_backend = if has_proxy && has_several_guards {
        keys_with_shared_backend(table)
    } else {
        HashSet::default()
    };
    let needs_proxy = |index: usize| {
        let key = table.hosts[index].hostname.key();
        guarded_by_proxy.contains(key) || with_shared_backend.contains(key)
    };
    let form = |index: usize, hostname: &Hostname| {
        if is_stream(table, &table.hosts[index]) {
            return Form::ByEntry;
        }
        if is_under(hostname, &redirected) {
            return Form::Whole;
        }
        if is_closed(table, &table.hosts[index]) {
            return Form::ByEntry;
        }
        // cloudflared compares hostnames by case, so a wildcard gets other spellings of a narrower one.
        if hostname.breadth() != Breadth::Exact && with_shared_backend.contains(hostname.key()) {
            return Form::Whole;
        }
        let Some(matcher) = matcher.as_ref().filter(|_| has_a_way_round[index]) else {
            return Form::ByEntry;
        };
        if has_proxy && matcher.hosts_behind(hostname).any(needs_proxy) {
            Form::Whole
        } else {
            Form::Screened
        }
    };
    plans(table, |index, hostname, _| {
        index.map_or(Form::Whole, |index| form(index, hostname))
    })
}

/// For a tunnel whose last rule sends everything to the proxy.
pub fn everything<'a>(table: &'a Table, unmanaged: &BTreeSet<Hostname>) -> Vec<Plan<'a>> {
    let unmanaged: HashSet<&str> = unmanaged.iter().map(Hostname::key).collect();
    plans(table, |index, hostname, hop| {
        if index.is_some_and(|index| is_stream(table, &table.hosts[index])) {
            Form::ByEntry
        } else if !hostname.is_any() && (hop == Hop::Http2 || is_under(hostname, &unmanaged)) {
            Form::Whole
        } else {
            Form::Implied
        }
    })
}

/// Narrowest first. `form` is given the index among the table's hosts.
fn plans<'a>(
    table: &'a Table,
    form: impl Fn(Option<usize>, &Hostname, Hop) -> Form,
) -> Vec<Plan<'a>> {
    // A rule to the proxy may take the requests of any later entry too, so one hop serves them all.
    let with_http2 = keys_with(table, |_, rule| needs_http2(rule));
    let plan = |index: Option<usize>, hostname: &'a Hostname| {
        let hop = if is_under(hostname, &with_http2) {
            Hop::Http2
        } else {
            Hop::Http1
        };
        Plan {
            hostname,
            host: index.map(|index| &table.hosts[index]),
            form: form(index, hostname, hop),
            hop,
        }
    };
    let hosts = table.hosts.iter().enumerate();
    let mut plans: Vec<_> = hosts
        .map(|(index, host)| plan(Some(index), &host.hostname))
        .collect();
    if table.over_http.is_some() {
        plans.extend(redirected(table).map(|hostname| plan(None, hostname)));
        plans.sort_by_key(|plan| (plan.hostname.breadth(), plan.hostname.as_str()));
        plans.dedup_by_key(|plan| plan.hostname);
    }
    plans
}

fn redirected(table: &Table) -> impl Iterator<Item = &Hostname> {
    table.over_http.iter().flat_map(|it| &it.hostnames)
}

fn is_under(hostname: &Hostname, keys: &HashSet<&str>) -> bool {
    !keys.is_empty() && hostname.covering_keys().any(|key| keys.contains(key))
}

/// The keys of the hostnames that have such an entry.
fn keys_with(table: &Table, wanted: impl Fn(Entry, &Rule) -> bool) -> HashSet<&str> {
    let has_one = |host: &&Host| {
        let mut entries = host.entries.iter();
        entries.any(|entry| wanted(*entry, &table.rules[entry.rule]))
    };
    let hosts = table.hosts.iter().filter(has_one);
    hosts.map(|host| host.hostname.key()).collect()
}

/// The keys of the hostnames that forward to a Service which is behind more than one guard, or behind
/// one and none. cloudflared cleans a path before it matches, and sends it on as it came, so its screen
/// would let `/admin/../x` reach that Service by the rule for `/x`.
fn keys_with_shared_backend(table: &Table) -> HashSet<&str> {
    let mut first_rules: HashMap<&str, &Rule> = HashMap::default();
    let mut shared = HashSet::default();
    for rule in table.rules.iter().filter(|rule| rule.stream().is_none()) {
        for origin in rule.origins() {
            if !first_rules
                .entry(&origin.host)
                .or_insert(rule)
                .has_same_guards(rule)
            {
                shared.insert(&*origin.host);
            }
        }
    }
    keys_with(table, |_, rule| {
        rule.origins().any(|origin| shared.contains(&*origin.host))
    })
}

/// A rule that is not HTTP has its hostname to itself, and never passes the proxy.
fn is_stream(table: &Table, host: &Host) -> bool {
    table
        .entries(host)
        .next()
        .is_some_and(|(rule, _)| rule.stream().is_some())
}

/// Whether all of it answers 503, however a path is spelled.
fn is_closed(table: &Table, host: &Host) -> bool {
    let first = host.entries.first().and_then(|entry| table.get(*entry));
    first.is_some_and(|(rule, matched)| {
        rule.action == Action::Closed && matched.path == PathMatch::WholeHost
    })
}

fn has_several_guards(table: &Table) -> bool {
    let mut pairs = table.rules.iter().zip(table.rules.iter().skip(1));
    pairs.any(|(one, next)| !one.has_same_guards(next))
}

fn needs_http2(rule: &Rule) -> bool {
    rule.id.kind == RouteKind::Grpc || rule.origins().any(|origin| origin.needs_http2)
}
