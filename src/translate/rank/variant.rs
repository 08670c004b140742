//! Ranks some hostnames again, with the routes of some listeners only.

use std::collections::BTreeSet;

use super::{candidate::Candidate, table::Ranking};
use crate::{
    routing::Hostname,
    translate::resolve::{Attachment, Listener},
};

/// What each candidate has on those listeners that a request for one of the hostnames could reach.
pub struct Selection(Vec<(usize, Vec<Attachment>)>);

impl Selection {
    pub fn new(
        candidates: &[Candidate<'_>],
        hostnames: &BTreeSet<&Hostname>,
        is_chosen: impl Fn(&Listener) -> bool,
    ) -> Self {
        let own: BTreeSet<&str> = hostnames.iter().map(|name| name.key()).collect();
        let wider: BTreeSet<&str> = hostnames
            .iter()
            .flat_map(|name| name.covering_keys())
            .collect();
        let is_reached = |Attachment { hostname, listener }: &&Attachment| {
            is_chosen(listener)
                && (wider.contains(hostname.key())
                    || hostname.covering_keys().any(|key| own.contains(key)))
        };
        let reached = candidates.iter().map(|candidate| {
            let reached = candidate.attachments.iter().filter(is_reached);
            reached.cloned().collect::<Vec<_>>()
        });
        let numbered = reached.enumerate();
        Self(numbered.filter(|(_, all)| !all.is_empty()).collect())
    }

    pub fn candidates<'a>(&'a self, all: &[Candidate<'a>]) -> Vec<Candidate<'a>> {
        let narrowed = self.0.iter().map(|(index, attachments)| Candidate {
            attachments,
            ..all[*index]
        });
        narrowed.collect()
    }

    /// The index of one of its candidates among all.
    pub fn origin(&self, candidate: usize) -> usize {
        self.0[candidate].0
    }

    /// The index in the `whole` table of one of the rules of the selection's `own`.
    fn rule_in(&self, whole: &Ranking, own: &Ranking, rule: usize) -> usize {
        let first_rule = |ranking: &Ranking, candidate: usize| {
            ranking.authors.partition_point(|other| *other < candidate)
        };
        let author = own.authors[rule];
        first_rule(whole, self.origin(author)) + rule - first_rule(own, author)
    }

    /// Counts the entries of the selection's `own` table towards the limits of the `whole`.
    pub fn charge(&self, whole: &mut Ranking, own: &Ranking) {
        let rules = own
            .rules_of_entries()
            .map(|rule| self.rule_in(whole, own, rule));
        let rules: Vec<usize> = rules.collect();
        whole.variant_entries.extend(rules);
    }
}
