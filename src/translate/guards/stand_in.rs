//! The 503s that keep a guard's requests from the wider rules of one tunnel.

use std::{cell::OnceCell, sync::Arc};

use foldhash::{HashMap, HashSet};

use super::Guard;
use crate::{
    api::Key,
    routing::{Action, Conditions, Hostname, Match, Matcher, PathMatch, Rule},
    translate::{
        pattern::covering_path,
        plane::Plane,
        rank::{Candidate, Ranking},
        resolve::Attachment,
    },
};

/// How much of a hostname its 503s take.
#[derive(Clone, Copy, PartialEq)]
pub enum Closing {
    EachMatch,
    /// Where it has several they become one, as the tunnel has no room for more.
    WholeHost,
}

/// A rule that answers 503 under one hostname.
pub struct StandIn<'a> {
    /// The index of the candidate that makes it necessary.
    pub cause: usize,
    /// What it is ranked as, but for its hostname and its rule.
    like: Candidate<'a>,
    attachments: Vec<Attachment>,
    rule: [Arc<Rule>; 1],
    /// Its route is admitted under the hostname, and so could take all of it.
    is_admitted: bool,
}

impl<'a> StandIn<'a> {
    /// It is on the listeners that `like` has for the hostname.
    pub fn new(cause: usize, like: Candidate<'a>, hostname: &Hostname, rule: Arc<Rule>) -> Self {
        let covering = like
            .attachments
            .iter()
            .filter(|it| it.hostname.covers(hostname));
        let attachments = covering.map(|it| Attachment {
            hostname: hostname.clone(),
            listener: it.listener.clone(),
        });
        Self {
            cause,
            like,
            attachments: attachments.collect(),
            rule: [rule],
            is_admitted: false,
        }
    }

    pub fn candidate(&self) -> Candidate<'_> {
        Candidate {
            attachments: &self.attachments,
            rules: &self.rule,
            is_stand_in: true,
            ..self.like
        }
    }

    fn hostname(&self) -> Option<&Hostname> {
        Some(&self.attachments.first()?.hostname)
    }
}

/// One tunnel's table without stand-ins, in which guards look for rules that would get their requests.
pub struct Exposure<'a, 'r> {
    candidates: &'r [Candidate<'a>],
    ranking: &'r Ranking,
    /// It copies the table, and is needed only for a guard that is not served.
    matcher: OnceCell<Matcher>,
    plane: Plane,
    /// Each route, with each hostname that it is served under here.
    served: HashSet<(&'a Key, &'a Hostname)>,
    found: Vec<StandIn<'a>>,
    closed: HashSet<(Hostname, PathMatch, Option<Arc<Conditions>>, &'a str)>,
}

/// One match of a guard, under one hostname.
struct Guarded<'a, 'g> {
    guard: &'g Guard<'a>,
    hostname: &'g Hostname,
    rule: &'g Rule,
    matched: Match,
    /// It stands for a narrower match, which would have won every tie.
    is_widened: bool,
    is_admitted: bool,
}

/// An entry that would get some of those requests.
struct Taker<'t> {
    candidate: usize,
    hostname: &'t Hostname,
    rule: &'t Rule,
    matched: &'t Match,
}

impl<'a, 'r> Exposure<'a, 'r> {
    pub fn new(candidates: &'r [Candidate<'a>], ranking: &'r Ranking, plane: Plane) -> Self {
        let served = candidates.iter().flat_map(|candidate| {
            let serving = candidate.attachments.iter().filter(|it| it.is_served());
            serving.map(|it| (candidate.route, &it.hostname))
        });
        Self {
            candidates,
            ranking,
            matcher: OnceCell::new(),
            plane,
            served: served.collect(),
            found: Vec::new(),
            closed: HashSet::default(),
        }
    }

    /// `is_here`: its binding is one of this tunnel's, served or not.
    pub fn close(&mut self, guard: &Guard<'a>, is_here: bool) {
        let binding = guard.binding;
        for hostname in guard.hostnames.iter().copied() {
            let is_admitted = is_here && binding.served_hostnames().any(|own| own == hostname);
            let is_served = self.served.contains(&(&binding.route, hostname));
            let unserved = guard.matches().filter(|_| !is_served).map(|it| (it, false));
            let lost = guard
                .lost_matches()
                .filter(|_| is_admitted || !is_served)
                .map(|it| (it, true));
            for ((rule, written), is_lost) in unserved.chain(lost) {
                let matched = match self.plane {
                    Plane::Proxy => written.clone(),
                    Plane::Direct(_) => covering_path(written),
                };
                let is_widened = is_lost || matched != *written;
                let guarded = Guarded {
                    guard,
                    hostname,
                    rule,
                    matched,
                    is_widened,
                    is_admitted,
                };
                self.close_match(&guarded, written);
            }
        }
    }

    /// They must be ranked ahead of all candidates.
    pub fn into_stand_ins(mut self, closing: Closing) -> Vec<StandIn<'a>> {
        if closing == Closing::WholeHost {
            self.close_crowded_hostnames();
        }
        self.found
    }

    fn close_match(&mut self, guarded: &Guarded<'a, '_>, written: &Match) {
        let (guard, rule, is_admitted) = (guarded.guard, guarded.rule, guarded.is_admitted);
        let Ranking { table, authors, .. } = self.ranking;
        let matcher = self
            .matcher
            .get_or_init(|| Matcher::new(Arc::new(table.clone())));
        let takers = takers(matcher, self.candidates, authors, guarded);
        let (bound, unbound): (Vec<_>, Vec<_>) = takers.iter().partition(|taker| {
            let tenant = self.candidates[taker.candidate].tenant;
            is_admitted || guard.binds(tenant, guarded.hostname, written)
        });
        let exposing = bound
            .iter()
            .filter(|taker| !taker.rule.backends().is_empty() && !taker.rule.has_same_guards(rule));
        for taker in exposing {
            // A 503 in the guard's own place would also close what is not bound, so it then closes only the taker.
            let (hostname, matched) = if unbound.is_empty() {
                (guarded.hostname, &guarded.matched)
            } else {
                (taker.hostname, taker.matched)
            };
            let mut like = self.candidates[taker.candidate];
            like.route = &guard.binding.route;
            if is_admitted {
                like.tenant = guard.binding.tenant();
            }
            let (path, conditions) = (matched.path.clone(), matched.conditions.clone());
            let requests = (hostname.clone(), path, conditions, like.tenant);
            if self.closed.insert(requests) {
                let closed = Arc::new(rule.closed(vec![matched.clone()]));
                self.found.push(StandIn {
                    is_admitted,
                    ..StandIn::new(taker.candidate, like, hostname, closed)
                });
            }
        }
    }

    fn close_crowded_hostnames(&mut self) {
        let mut counts: HashMap<Option<Hostname>, usize> = HashMap::default();
        self.found.retain_mut(|stand_in| {
            let count = counts.entry(stand_in.hostname().cloned()).or_default();
            *count += usize::from(stand_in.is_admitted);
            if stand_in.is_admitted && *count == 2 {
                stand_in.rule = [Arc::new(stand_in.rule[0].closed(vec![Match::whole_host()]))];
            }
            !stand_in.is_admitted || *count <= 2
        });
    }
}

/// In order, up to the first that takes all that is left. Those that would outrank the guard are not among them.
fn takers<'t>(
    matcher: &'t Matcher,
    candidates: &[Candidate<'_>],
    authors: &[usize],
    guarded: &Guarded<'_, '_>,
) -> Vec<Taker<'t>> {
    let table = matcher.table();
    let (precedence, age) = (guarded.matched.precedence(), guarded.guard.binding.age);
    let mut takers = Vec::new();
    for index in matcher.hosts_behind(guarded.hostname) {
        let host = &table.hosts[index];
        for (entry, (rule, matched)) in host.entries.iter().zip(table.entries(host)) {
            if !matched.path.may_overlap(&guarded.matched.path) {
                continue;
            }
            let candidate = &candidates[authors[entry.rule]];
            let takes_all = matched.covers(&guarded.matched);
            let wins_tie = takes_all && !guarded.is_widened && candidate.age < age;
            let wins = matched.precedence() < precedence
                || (matched.precedence() == precedence && wins_tie);
            let is_ahead = wins && candidate.has_hostname(guarded.hostname);
            if !is_ahead && rule.action != Action::Closed {
                takers.push(Taker {
                    candidate: authors[entry.rule],
                    hostname: &host.hostname,
                    rule,
                    matched,
                });
            }
            if takes_all {
                return takers;
            }
        }
    }
    takers
}
