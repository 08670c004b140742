//! Where cloudflared must refuse a path that a backend could read otherwise. It cannot try each reading as
//! the proxy does, so it refuses all such paths on a hostname where any of them could pass a guard.

use std::sync::Arc;

use crate::routing::{Match, Matcher, PathMatch, Rule, Table};

/// One answer for each of the table's hosts.
pub fn hosts_with_a_way_round(table: &Table) -> Vec<bool> {
    if !table.rules.iter().any(|rule| rule.is_guarded()) {
        return vec![false; table.hosts.len()];
    }
    let run_of = |host| {
        let entries = table.entries(host).map(Run::of);
        entries.fold(Run::default(), Run::then)
    };
    let own: Vec<Run<'_>> = table.hosts.iter().map(run_of).collect();
    let matcher = Matcher::new(Arc::new(table.clone()));
    let reached = table.hosts.iter().map(|host| {
        let runs = matcher.hosts_behind(&host.hostname).map(|index| own[index]);
        runs.fold(Run::default(), Run::then)
    });
    reached.map(|run| run.has_a_way_round).collect()
}

/// Entries that are tried in turn. With `..` refused, another reading keeps a literal prefix, and so leads
/// only to an earlier entry. An expression has no such bound.
#[derive(Clone, Copy, Default)]
struct Run<'a> {
    guarded: Guards<'a>,
    forwarding: Guards<'a>,
    forwarding_by_expression: Guards<'a>,
    takes_everything: bool,
    has_a_way_round: bool,
}

impl<'a> Run<'a> {
    fn of((rule, matched): (&'a Arc<Rule>, &Match)) -> Self {
        let only_if = |holds: bool| {
            if holds {
                Guards::AllLike(rule)
            } else {
                Guards::NoEntry
            }
        };
        let forwards = rule.origins().next().is_some();
        let is_expression = matches!(matched.path, PathMatch::Expression(_) | PathMatch::Call(_));
        Self {
            guarded: only_if(rule.is_guarded()),
            forwarding: only_if(forwards),
            forwarding_by_expression: only_if(forwards && is_expression),
            takes_everything: matched.path.is_everything() && matched.conditions.is_none(),
            has_a_way_round: false,
        }
    }

    fn then(self, later: Self) -> Self {
        if self.takes_everything {
            return self;
        }
        Self {
            guarded: self.guarded.and(later.guarded),
            forwarding: self.forwarding.and(later.forwarding),
            forwarding_by_expression: self
                .forwarding_by_expression
                .and(later.forwarding_by_expression),
            takes_everything: later.takes_everything,
            has_a_way_round: self.has_a_way_round
                || later.has_a_way_round
                || self.guarded.differ_from(later.forwarding)
                || later.guarded.differ_from(self.forwarding_by_expression),
        }
    }
}

/// The guards of some entries.
#[derive(Clone, Copy, Default)]
enum Guards<'a> {
    #[default]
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

    fn differ_from(self, other: Self) -> bool {
        match (self, other) {
            (Self::NoEntry, _) | (_, Self::NoEntry) => false,
            _ => matches!(self.and(other), Self::Different),
        }
    }
}
