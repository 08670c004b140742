//! Decides what becomes of a request. The cost of finding its hostname does not grow with the table.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{
    hostname::{self, Hostname},
    matches::Match,
    origin::Scheme,
    reading::{climbs, is_ambiguous, readings},
    request::Request,
    rule::Rule,
    table::{Entry, Host, Table, Unmatched, Variant},
};

/// A certificate authority asks for these over plain HTTP.
const ACME_CHALLENGES: &str = "/.well-known/acme-challenge/";

pub struct Matcher {
    table: Arc<Table>,
    /// By [`Hostname::key`].
    hosts: HashMap<Box<str>, IndexedHost>,
    has_guards: bool,
    over_http: Option<Box<VariantMatcher>>,
    by_port: HashMap<u16, VariantMatcher>,
}

/// A host with its entries looked up. In a large table, each step through memory is a cache miss.
struct IndexedHost {
    /// In the table's hosts.
    index: usize,
    unmatched: Unmatched,
    entries: Box<[IndexedEntry]>,
}

struct IndexedEntry {
    entry: Entry,
    rule: Arc<Rule>,
    /// Equal ones are shared, so the usual ones stay in the cache.
    matched: Arc<Match>,
}

struct VariantMatcher {
    /// The keys of the hostnames that it is for.
    keys: HashSet<Box<str>>,
    matcher: Matcher,
}

pub enum Verdict<'a> {
    Serve(Found<'a>),
    /// It came over plain HTTP, for a rule that only HTTPS serves.
    RedirectToHttps,
    /// A backend could read its path as one that is not routed, or that has other guards.
    AmbiguousPath,
    NotFound,
}

pub struct Found<'a> {
    pub hostname: &'a Hostname,
    pub rule: &'a Arc<Rule>,
    pub matched: &'a Match,
    pub entry: Entry,
    /// The same URL could get another rule, with other headers.
    pub varies_by_header: bool,
}

impl Matcher {
    pub fn new(table: Arc<Table>) -> Self {
        let (over_http, by_port) = (table.over_http.as_deref(), table.by_port.iter());
        Self {
            hosts: index_hosts(&table),
            has_guards: table.rules.iter().any(|rule| rule.is_guarded()),
            over_http: over_http.map(|variant| Box::new(VariantMatcher::new(variant))),
            by_port: by_port
                .map(|(port, variant)| (*port, VariantMatcher::new(variant)))
                .collect(),
            table,
        }
    }

    pub fn table(&self) -> &Table {
        &self.table
    }

    /// `sent` is the request's path before it was decoded.
    pub fn judge(&self, request: &Request<'_>, sent: &str) -> Verdict<'_> {
        let is_ambiguous = is_ambiguous(sent);
        if is_ambiguous && climbs(sent) {
            return Verdict::AmbiguousPath;
        }
        let Some(found) = self.find(request) else {
            return Verdict::NotFound;
        };
        if self.has_guards
            && (self.passes_a_guard_by_case(request, &found)
                || (is_ambiguous && self.may_meet_other_guards(request, sent, &found)))
        {
            Verdict::AmbiguousPath
        } else if found.entry.https_only
            && request.scheme == Scheme::Http
            && !request.path.starts_with(ACME_CHALLENGES)
        {
            Verdict::RedirectToHttps
        } else {
            Verdict::Serve(found)
        }
    }

    /// The entry that takes a request. Neither a port nor a scheme leads round a guard.
    pub fn find(&self, request: &Request<'_>) -> Option<Found<'_>> {
        let Some(variant) = self.variant_for(request) else {
            return self.first_entry(request);
        };
        let special = variant.find(request)?;
        let is_passed_by = |general: &Found<'_>| {
            general.rule.is_guarded()
                && !general.rule.has_same_guards(special.rule)
                && !special.rule.is_https_redirect()
        };
        let general = self.first_entry(request);
        Some(general.filter(is_passed_by).unwrap_or(special))
    }

    /// The table that serves a request: this one, or that of its port and scheme.
    pub fn table_for(&self, request: &Request<'_>) -> &Table {
        self.variant_for(request)
            .map_or(&self.table, |variant| variant.table_for(request))
    }

    /// The indices of the hosts whose entries a request for one of the table's hostnames can reach.
    pub fn hosts_behind(&self, hostname: &Hostname) -> impl Iterator<Item = usize> {
        self.hosts_reached(hostname.covering_keys())
            .map(|host| host.index)
    }

    fn variant_for(&self, request: &Request<'_>) -> Option<&Self> {
        let of_port = request.port.and_then(|port| self.by_port.get(&port));
        let of_scheme = self
            .over_http
            .as_deref()
            .filter(|_| request.scheme == Scheme::Http);
        let mut variants = of_port.into_iter().chain(of_scheme);
        let variant = variants
            .find(|it| hostname::covering_keys(request.host).any(|key| it.keys.contains(key)))?;
        Some(&variant.matcher)
    }

    fn first_entry(&self, request: &Request<'_>) -> Option<Found<'_>> {
        let mut varies_by_header = false;
        for host in self.hosts_reached(hostname::covering_keys(request.host)) {
            for IndexedEntry {
                entry,
                rule,
                matched,
            } in &host.entries
            {
                if !matched.path.matches(request.path) {
                    continue;
                }
                let conditions = matched.conditions.as_deref();
                varies_by_header |= conditions.is_some_and(|all| !all.headers.is_empty());
                if conditions.is_none_or(|all| all.hold(request)) {
                    return Some(Found {
                        hostname: &self.table.hosts.get(host.index)?.hostname,
                        rule,
                        matched,
                        entry: *entry,
                        varies_by_header,
                    });
                }
            }
        }
        None
    }

    fn may_meet_other_guards(&self, request: &Request<'_>, sent: &str, own: &Found<'_>) -> bool {
        let has_other_guards = |path: &String| {
            let request = Request { path, ..*request };
            self.find(&request)
                .is_some_and(|other| !other.rule.has_same_guards(own.rule))
                || self.passes_a_guard_by_case(&request, own)
        };
        readings(sent).is_none_or(|all| all.iter().any(has_other_guards))
    }

    /// A pattern takes `/APP/admin` and may rewrite it to what a guard on `/app/admin` is for.
    fn passes_a_guard_by_case(&self, request: &Request<'_>, own: &Found<'_>) -> bool {
        own.matched.other_cases(request.path).iter().any(|path| {
            let other = self.find(&Request { path, ..*request });
            other.is_some_and(|it| it.rule.is_guarded() && !it.rule.has_same_guards(own.rule))
        })
    }

    /// Narrowest first, up to the first that lets nothing fall through.
    fn hosts_reached<'k>(
        &self,
        keys: impl Iterator<Item = &'k str>,
    ) -> impl Iterator<Item = &IndexedHost> {
        let mut falls_through = true;
        let hosts = keys.filter_map(|key| self.hosts.get(key));
        hosts.take_while(move |host| {
            std::mem::replace(&mut falls_through, host.unmatched == Unmatched::FallThrough)
        })
    }
}

fn index_hosts(table: &Table) -> HashMap<Box<str>, IndexedHost> {
    let mut matches: HashMap<&Match, Arc<Match>> = HashMap::default();
    let mut look_up = |entry: &Entry| {
        let (rule, matched) = table.get(*entry)?;
        let shared = matches
            .entry(matched)
            .or_insert_with(|| Arc::new(matched.clone()));
        Some(IndexedEntry {
            entry: *entry,
            rule: rule.clone(),
            matched: shared.clone(),
        })
    };
    let index = |(index, host): (usize, &Host)| {
        // After an entry that leads nowhere, no wider one may take its requests.
        let entries: Box<[_]> = host.entries.iter().map_while(&mut look_up).collect();
        let is_whole = entries.len() == host.entries.len();
        let unmatched = if is_whole {
            host.unmatched
        } else {
            Unmatched::NotFound
        };
        (
            host.hostname.key().into(),
            IndexedHost {
                index,
                unmatched,
                entries,
            },
        )
    };
    table.hosts.iter().enumerate().map(index).collect()
}

impl VariantMatcher {
    fn new(variant: &Variant) -> Self {
        let hostnames = variant.hostnames.iter();
        Self {
            keys: hostnames.map(|hostname| hostname.key().into()).collect(),
            matcher: Matcher::new(variant.table.clone()),
        }
    }
}
