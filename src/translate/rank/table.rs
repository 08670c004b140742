//! Builds one tunnel's table, and says what became of each candidate.
//!
//! A request that no entry of its hostname takes falls through to the wider ones. Where that would reach
//! an entry that is shut out of the hostname, by listener isolation or by `exclusiveHostnames`, the
//! hostname repeats the wider entries that do apply, and ends in a 404.

use super::{
    candidate::Candidate,
    layout::{Block, Layout, Member, Scope},
    taken::Taken,
};
use crate::{
    api::finding::{Finding, Findings, Part, Problem, Reason},
    routing::{
        Entry, Host, Hostname, Match, Place, Precedence, Rule, RuleId, Scheme, Table, Unmatched,
    },
};

pub struct Ranking {
    pub table: Table,
    /// For each of the table's rules, the index of its candidate.
    pub authors: Vec<usize>,
    /// One for each candidate.
    pub placements: Vec<Placement>,
    /// The index of the rule of each entry in the table's variants.
    pub variant_entries: Vec<usize>,
}

impl Ranking {
    /// The index of the rule of each entry, in the table and in its variants.
    pub fn rules_of_entries(&self) -> impl Iterator<Item = usize> {
        let entries = self.table.hosts.iter().flat_map(|host| &host.entries);
        entries
            .map(|entry| entry.rule)
            .chain(self.variant_entries.iter().copied())
    }
}

#[derive(Clone, Default)]
pub struct Placement {
    /// Those of its own under which it has an entry. One can be here twice.
    pub hostnames: Vec<Hostname>,
    pub losses: Findings,
    /// The rules of other routes that take all the requests of one of its matches.
    pub shadowed_by: Vec<RuleId>,
}

impl Placement {
    pub fn append(&mut self, mut other: Self) {
        self.hostnames.append(&mut other.hostnames);
        self.losses.append(other.losses);
        self.shadowed_by.append(&mut other.shadowed_by);
    }

    pub fn add(&mut self, hostname: &Hostname) {
        if self.hostnames.last() != Some(hostname) {
            self.hostnames.push(hostname.clone());
        }
    }
}

/// One match of one candidate.
struct Offer<'a> {
    precedence: Precedence,
    candidate: usize,
    entry: Entry,
    rule: &'a Rule,
    matched: &'a Match,
}

#[derive(Clone, Copy)]
struct Winner<'a> {
    /// Its position under its hostname.
    slot: usize,
    id: &'a RuleId,
}

struct Builder<'a> {
    scheme: Scheme,
    candidates: &'a [Candidate<'a>],
    /// For each candidate, the index of its first rule in the table.
    first_rules: Vec<usize>,
    /// For each candidate, the index of the first that has its route.
    first_twins: Vec<usize>,
    entry_count: usize,
    ranking: Ranking,
}

/// `candidates` come in the order that breaks ties. It gives up after the hostname that takes the table
/// past `most_entries`, so the result is whole only if it is within that.
pub fn rank(scope: Scope<'_>, candidates: &[Candidate<'_>], most_entries: usize) -> Ranking {
    let layout = Layout::new(scope, candidates);
    let mut builder = Builder::new(scope.scheme, candidates);
    for (candidate, hostname) in &layout.unmanaged {
        let cause =
            format!("hostname {hostname} is in the class's unmanagedHostnames, so its rules win");
        builder.lose(*candidate, Part::Whole, || {
            Problem::new(Reason::Shadowed, cause)
        });
    }
    for block in layout.narrowest_first() {
        builder.add_host(&layout, block);
        if builder.entry_count > most_entries {
            break;
        }
    }
    builder.ranking
}

impl<'a> Builder<'a> {
    fn new(scheme: Scheme, candidates: &'a [Candidate<'a>]) -> Self {
        let mut table = Table::default();
        let mut authors = Vec::with_capacity(candidates.len());
        let mut first_rules = Vec::with_capacity(candidates.len());
        for (index, candidate) in candidates.iter().enumerate() {
            first_rules.push(table.rules.len());
            table.rules.extend_from_slice(candidate.rules);
            authors.resize(table.rules.len(), index);
        }
        let mut first_twins = Vec::with_capacity(candidates.len());
        for twins in candidates.chunk_by(|one, other| one.route == other.route) {
            let first = first_twins.len();
            first_twins.resize(first + twins.len(), first);
        }
        let placements = vec![Placement::default(); candidates.len()];
        Self {
            scheme,
            candidates,
            first_rules,
            first_twins,
            entry_count: 0,
            ranking: Ranking {
                table,
                authors,
                placements,
                variant_entries: Vec::new(),
            },
        }
    }

    fn applies(&self, rule: &Rule) -> bool {
        self.scheme == Scheme::Http || !rule.redirects_to_https()
    }

    fn add_host(&mut self, layout: &Layout<'a>, block: &Block<'a>) {
        let mut host = Host {
            hostname: block.hostname.clone(),
            entries: Vec::new(),
            unmatched: Unmatched::FallThrough,
        };
        let mut taken = Taken::new();
        for member in block.members.iter().filter(|it| !it.applies_in(block)) {
            self.lose(member.index, Part::Whole, || isolated(block.hostname));
        }
        for offer in self.offers(&block.members, block) {
            match taken.covering(offer.matched) {
                Some(winner) => {
                    share_schemes(&mut host, winner, &offer);
                    self.yield_to(winner, &offer, block.hostname);
                }
                None => {
                    self.add_entry(&mut host, &mut taken, &offer);
                    self.ranking.placements[offer.candidate].add(block.hostname);
                }
            }
        }

        let has_open_match = |candidate: &Candidate<'_>| {
            let rules = candidate.rules.iter().filter(|rule| self.applies(rule));
            let mut matches = rules.flat_map(|rule| &rule.matches);
            matches.any(|matched| taken.covering(matched).is_none())
        };
        if !taken.is_everything() && !layout.may_fall_through(block, has_open_match) {
            self.repeat_wider_entries(layout, block, &mut host, &mut taken);
        }
        if !host.entries.is_empty() || host.unmatched == Unmatched::NotFound {
            host.entries.shrink_to_fit();
            self.ranking.table.hosts.push(host);
        }
    }

    fn repeat_wider_entries(
        &mut self,
        layout: &Layout<'a>,
        block: &Block<'a>,
        host: &mut Host,
        taken: &mut Taken<'a, Winner<'a>>,
    ) {
        for wider in layout.wider(block).filter(|it| !it.is_rival_of(block)) {
            for offer in self.offers(&wider.members, block) {
                match taken.covering(offer.matched) {
                    Some(winner) => share_schemes(host, winner, &offer),
                    None => self.add_entry(host, taken, &offer),
                }
            }
        }
        if !taken.is_everything() {
            host.unmatched = Unmatched::NotFound;
        }
    }

    /// The matches of the members that apply in a block, in order of precedence.
    fn offers(&self, members: &[Member<'a>], block: &Block<'_>) -> Vec<Offer<'a>> {
        let mut offers = Vec::new();
        for member in members.iter().filter(|member| member.applies_in(block)) {
            let rules = (self.first_rules[member.index]..).zip(member.candidate.rules);
            for (rule_index, rule) in rules.filter(|(_, rule)| self.applies(rule)) {
                for (match_index, matched) in rule.matches.iter().enumerate() {
                    let entry = Entry {
                        rule: rule_index,
                        matched: match_index,
                        https_only: member.is_https_only(block),
                    };
                    offers.push(Offer {
                        precedence: matched.precedence(),
                        candidate: member.index,
                        entry,
                        rule,
                        matched,
                    });
                }
            }
        }
        put_patterns_behind_guards(&mut offers);
        // A rule that is guarded under one of its route's parents is not served openly under another.
        offers.sort_by_key(|offer| {
            let index =
                (!self.candidates[offer.candidate].is_stand_in).then_some(offer.rule.id.index);
            let as_written = (self.first_twins[offer.candidate], index);
            (offer.precedence, as_written, !offer.rule.is_guarded())
        });
        offers
    }

    fn add_entry(&mut self, host: &mut Host, taken: &mut Taken<'a, Winner<'a>>, offer: &Offer<'a>) {
        let winner = Winner {
            slot: host.entries.len(),
            id: &offer.rule.id,
        };
        taken.add(offer.matched, winner);
        host.entries.push(offer.entry);
        self.entry_count += 1;
    }

    /// A route that repeats its own match, under the same parent or another, loses nothing.
    fn yield_to(&mut self, winner: Winner<'_>, offer: &Offer<'_>, hostname: &Hostname) {
        let placement = &mut self.ranking.placements[offer.candidate];
        if winner.id.has_same_route(&offer.rule.id) || offer.matched.place == Some(Place::Last) {
            return placement.add(hostname);
        }
        if !placement.shadowed_by.contains(winner.id) {
            placement.shadowed_by.push(winner.id.clone());
        }
        self.lose(offer.candidate, Part::Rule(offer.rule.id.index), || {
            let cause = format!(
                "{} takes precedence for the same requests to {hostname}",
                winner.id
            );
            Problem::new(Reason::Shadowed, cause)
        });
    }

    fn lose(&mut self, candidate: usize, part: Part, problem: impl FnOnce() -> Problem) {
        let route = self.candidates[candidate].route;
        self.ranking.placements[candidate]
            .losses
            .add_with(|| Finding::new(route, part, problem()));
    }
}

/// The length of a pattern's text says nothing of how much it takes: `/(.*)` must not pass a guard on `/ui`.
fn put_patterns_behind_guards(offers: &mut [Offer<'_>]) {
    if offers.iter().all(|it| it.matched.place.is_none()) {
        return;
    }
    let guarded = offers.iter().filter(|it| it.rule.is_guarded());
    let guarded = Vec::from_iter(guarded.map(|it| (it.rule, it.matched)));
    for offer in offers.iter_mut().filter(|it| it.matched.place.is_some()) {
        let is_passed = |(rule, matched): &(&Rule, &Match)| {
            offer.matched.starts_before(matched) && !rule.has_same_guards(offer.rule)
        };
        if guarded.iter().any(is_passed) {
            offer.precedence = offer.matched.precedence_of_start();
        }
    }
}

/// A route that names an HTTP listener as one parent and an HTTPS listener as another answers both.
fn share_schemes(host: &mut Host, winner: Winner<'_>, offer: &Offer<'_>) {
    if *winner.id == offer.rule.id {
        host.entries[winner.slot].https_only &= offer.entry.https_only;
    }
}

fn isolated(hostname: &Hostname) -> Problem {
    let cause = format!("hostname {hostname} is a narrower listener's");
    Problem::new(Reason::Shadowed, cause).cure("attach the route to that one")
}
