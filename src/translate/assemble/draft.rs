//! A tunnel's table and rules with some of its routes, and what they take.

use std::sync::Arc;

use crate::{
    cloudflare::cloudflared::{Rules, Size},
    routing::{Action, OriginOptions, Table, versioned::PackedTable},
    translate::{
        cloudflared,
        desired::Desired,
        guards::{Closing, Exposure, Guard, StandIn},
        limits::{Budget, Limit, Load, packed_size},
        plane::Plane,
        rank::{self, Candidate, Placement, Ranking, Scope},
        resolve::Binding,
    },
};

/// A table is ranked this far past the limit, to see who takes the most of it.
const MOST_EXTRA_ENTRIES: usize = 100_000;

/// All that a tunnel's table depends on.
pub struct Inputs<'a> {
    pub scope: Scope<'a>,
    /// It has no routes yet.
    pub blank: &'a Desired,
    pub budget: Budget,
    /// A new table is packed under it.
    pub revision: u64,
    /// The last translation's table, which is not packed again if it comes out the same.
    pub last: Option<(&'a Arc<Table>, &'a PackedTable)>,
    /// Its own bindings and those that are moving off it, oldest first.
    pub members: Vec<&'a Binding>,
    /// Each with whether it is that of a member.
    pub guards: Vec<(&'a Guard<'a>, bool)>,
}

pub struct Draft {
    pub table: Arc<Table>,
    pub packed: Option<PackedTable>,
    /// Empty where the table is far too large.
    pub rules: Rules,
    pub load: Load,
    /// One for each member.
    pub outcomes: Vec<Outcome>,
}

#[derive(Clone, Default)]
pub struct Outcome {
    pub placement: Placement,
    /// Its entries, with those that narrower hostnames repeat and the 503s that it makes necessary.
    pub entries: usize,
}

impl Draft {
    /// `is_admitted` has a flag for each member.
    pub fn new(inputs: &Inputs<'_>, is_admitted: &[bool], closing: Closing) -> Self {
        let members = inputs.members.iter().enumerate();
        let served: Vec<_> = members
            .filter(|(index, it)| is_admitted[*index] && it.has_matches())
            .collect();
        let awaiting_login: Vec<Vec<StandIn<'_>>> = served
            .iter()
            .map(|(index, it)| awaiting_login(*index, it))
            .collect();
        let (mut sources, mut candidates) = (Vec::new(), Vec::new());
        for ((index, binding), stand_ins) in served.iter().zip(&awaiting_login) {
            candidates.extend(stand_ins.iter().map(StandIn::candidate));
            candidates.push(Candidate::from(**binding));
            sources.resize(candidates.len(), *index);
        }
        let mut ranking = inputs.rank(&candidates);
        let stand_ins = inputs.stand_ins(&candidates, &ranking, closing);
        if !stand_ins.is_empty() {
            candidates.splice(..0, stand_ins.iter().map(StandIn::candidate));
            ranking = inputs.rank(&candidates);
            let causes: Vec<usize> = stand_ins.iter().map(|it| sources[it.cause]).collect();
            sources.splice(..0, causes);
        }
        rank::note_takers(&mut ranking, &candidates);

        let mut outcomes = vec![Outcome::default(); inputs.members.len()];
        for rule in ranking.rules_of_entries() {
            outcomes[sources[ranking.authors[rule]]].entries += 1;
        }
        let placements = ranking.placements.into_iter().zip(sources);
        for (placement, source) in placements.skip(stand_ins.len()) {
            outcomes[source].placement.append(placement);
        }
        Self::lower(inputs, ranking.table, outcomes)
    }

    fn lower(inputs: &Inputs<'_>, mut table: Table, outcomes: Vec<Outcome>) -> Self {
        let Inputs { blank, budget, .. } = inputs;
        if blank.plane == Plane::Proxy && *blank.origin_defaults != OriginOptions::default() {
            apply_defaults(&mut table, &blank.origin_defaults);
        }
        let unchanged = inputs.last.filter(|(last, _)| ***last == table);
        let table = unchanged.map_or_else(|| Arc::new(table), |(last, _)| last.clone());
        let mut load = Load {
            entries: outcomes.iter().map(|it| it.entries).sum(),
            ..Load::default()
        };
        let entries = table.hosts.iter().flat_map(|host| table.entries(host));
        load.size.expressions = entries
            .map(|(_, matched)| matched.path.expression_size())
            .sum();
        let mut rules = Vec::new();
        if blank.plane != Plane::Proxy && load.entries > budget.room(Limit::Rules) {
            load.size.rules = load.entries;
        } else if load.entries <= budget.room(Limit::Entries) {
            rules = cloudflared::lower(&table, blank.plane, &blank.unmanaged);
            load.size += rules.iter().map(|rule| Size::of(rule)).sum();
        }
        let mut packed = None;
        if blank.plane == Plane::Proxy && budget.is_limited() && budget.exceeded_by(load).is_none()
        {
            let measured = match unchanged {
                Some((_, last)) => last.clone(),
                None => PackedTable::of(&table, inputs.revision),
            };
            load.packed = packed_size(&measured);
            packed = Some(measured);
        }
        Self {
            table,
            packed,
            rules,
            load,
            outcomes,
        }
    }
}

impl<'a> Inputs<'a> {
    fn rank(&self, candidates: &[Candidate<'_>]) -> Ranking {
        let room = self.budget.room(Limit::Entries);
        let most_entries = room.saturating_add(MOST_EXTRA_ENTRIES);
        match self.blank.plane {
            Plane::Proxy => rank::rank_all_ports(self.scope, candidates, most_entries),
            Plane::Direct(_) => rank::rank(self.scope, candidates, most_entries),
        }
    }

    fn stand_ins<'c>(
        &self,
        candidates: &[Candidate<'c>],
        ranking: &Ranking,
        closing: Closing,
    ) -> Vec<StandIn<'c>>
    where
        'a: 'c,
    {
        if self.guards.is_empty() {
            return Vec::new();
        }
        let mut exposure = Exposure::new(candidates, ranking, self.blank.plane);
        for (guard, is_here) in &self.guards {
            exposure.close(guard, *is_here);
        }
        exposure.into_stand_ins(closing)
    }
}

/// The 503s of the matches whose login is in force only under other hostnames.
fn awaiting_login(index: usize, binding: &Binding) -> Vec<StandIn<'_>> {
    let closed = binding.closed.iter();
    let own = closed.filter(|(hostname, _)| binding.served_hostnames().any(|it| it == hostname));
    own.map(|(hostname, rule)| StandIn::new(index, binding.into(), hostname, rule.clone()))
        .collect()
}

/// cloudflared would apply the tunnel's own `originRequest` to each backend, so the proxy does.
fn apply_defaults(table: &mut Table, defaults: &OriginOptions) {
    for rule in &mut table.rules {
        if rule.stream().is_none()
            && let Action::Forward(backends) = &mut Arc::make_mut(rule).action
        {
            for origin in backends.iter_mut().flat_map(|backend| &mut backend.origin) {
                Arc::make_mut(origin).options = Arc::new(origin.options.or(defaults));
            }
        }
    }
    let over_http = table.over_http.as_deref_mut();
    for variant in table.by_port.values_mut().chain(over_http) {
        apply_defaults(Arc::make_mut(&mut variant.table), defaults);
    }
}
