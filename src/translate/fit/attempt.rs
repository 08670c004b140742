//! One try at a tunnel's config, and what each contender takes of it.

use foldhash::HashMap;

use super::{contender::Contender, open_hosts::OpenHosts};
use crate::{
    finding::{Finding, Part, Problem},
    translate::{
        lower::{self, Budget, Limit, Load, Lowered},
        rank::{self, Candidate, Ranking, Scope},
        settings::Proxying,
    },
};

/// A table is ranked this far past the limit, to see who takes the most of it.
const MOST_EXTRA_ENTRIES: usize = 100_000;

pub struct Attempt {
    pub ranking: Ranking,
    pub lowered: Lowered,
    /// One for each candidate that was ranked.
    pub sources: Vec<Source>,
}

#[derive(Clone, Copy)]
pub struct Source {
    contender: usize,
    /// The index among all of the tunnel's bindings.
    pub binding: usize,
}

impl Attempt {
    pub fn new(
        scope: Scope<'_>,
        proxying: Option<Proxying>,
        budget: &Budget,
        contenders: &[Contender<'_>],
        open: &OpenHosts<'_>,
    ) -> Self {
        let (mut widened, mut bindings) = (Vec::new(), 0);
        let mut in_order = Vec::with_capacity(contenders.len());
        for (index, contender) in contenders.iter().enumerate() {
            for binding in contender.bindings {
                let source = Source {
                    contender: index,
                    binding: bindings,
                };
                bindings += 1;
                widened.extend(
                    contender
                        .widened(binding, open)
                        .map(|stand_in| (source, *binding, stand_in)),
                );
                let awaiting = contender.awaiting_login(binding).into_iter();
                in_order.extend(awaiting.map(|stand_in| (source, *binding, Some(stand_in))));
                in_order.push((source, *binding, contender.in_place(binding, open)));
            }
        }
        let first = widened
            .iter()
            .map(|(source, binding, stand_in)| (*source, stand_in.candidate(binding)));
        let rest = in_order
            .iter()
            .filter_map(|(source, binding, in_place)| match in_place {
                Some(stand_in) => Some((*source, stand_in.candidate(binding))),
                None if contenders[source.contender].is_served() && binding.has_matches() => {
                    Some((*source, Candidate::from(*binding)))
                }
                None => None,
            });
        let (sources, candidates): (Vec<_>, Vec<_>) = first.chain(rest).unzip();
        let most_entries = budget
            .room(Limit::Entries)
            .saturating_add(MOST_EXTRA_ENTRIES);
        let ranking = match proxying {
            Some(_) => rank::rank_all_ports(scope, &candidates, most_entries),
            None => rank::rank(scope, &candidates, most_entries),
        };
        Self {
            lowered: lower::lower(&ranking, proxying, scope.unmanaged, budget),
            ranking,
            sources,
        }
    }

    /// The index of the contender that one of the table's rules came from.
    fn author(&self, rule: usize) -> usize {
        self.sources[self.ranking.authors[rule]].contender
    }

    /// What each contender takes.
    pub fn shares(&self, contenders: usize) -> Vec<Load> {
        let mut shares = vec![Load::default(); contenders];
        for (rule, load) in self.lowered.shares.iter().enumerate() {
            shares[self.author(rule)] += *load;
        }
        shares
    }

    /// The contenders that have a rule which cloudflared would refuse.
    pub fn invalid(&self, contenders: &[Contender<'_>]) -> HashMap<usize, Problem> {
        let mut invalid = HashMap::default();
        for (rule, problem) in &self.lowered.invalid {
            let author = self.author(*rule);
            let part = Part::Rule(self.ranking.table.rules[*rule].id.index);
            let finding = Finding::new(&contenders[author].first().route, part, problem.clone());
            invalid.entry(author).or_insert(finding.into_problem());
        }
        invalid
    }

    /// The contenders that have no entry now, and would only take the place of one of these. Without
    /// them, each of a pile of copies would cost a try of its own.
    pub fn copies_of(
        &self,
        victims: &[usize],
        contenders: &[Contender<'_>],
        shares: &[Load],
    ) -> Vec<usize> {
        let name = |victim: &usize| contenders[*victim].first().route.name.as_str();
        let entries: HashMap<&str, usize> = victims
            .iter()
            .map(|victim| (name(victim), shares[*victim].entries))
            .collect();
        let mut copies = Vec::new();
        for (placement, Source { contender, .. }) in
            self.ranking.placements.iter().zip(&self.sources)
        {
            let mut winners = placement
                .shadowed_by
                .iter()
                .filter_map(|winner| entries.get(&*winner.route));
            if shares[*contender].entries == 0
                && winners.any(|entries| placement.shadowed >= *entries)
            {
                copies.push(*contender);
            }
        }
        copies
    }
}
