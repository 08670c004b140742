//! Brings a tunnel within its limits, by leaving whole routes out.

use foldhash::{HashMap, HashSet};

use super::draft::{Draft, Inputs};
use crate::{
    api::finding::Problem,
    routing::Hostname,
    translate::{
        cloudflared,
        guards::Closing,
        limits::{Applicant, Limit, Load, PackedShares, admit},
        plane::Plane,
        resolve::Binding,
    },
};

/// With the reason for each member that is left out.
pub fn fit(inputs: &Inputs<'_>) -> (Draft, Vec<Option<Problem>>) {
    let (draft, refusals) = shed(inputs, vec![None; inputs.members.len()]);
    // A guarded route takes less once the open one above it has gone, so it gets a second try.
    let verdicts = inputs.members.iter().zip(&refusals);
    let of_open: Vec<_> = verdicts
        .map(|(binding, refusal)| refusal.clone().filter(|_| !binding.has_guard()))
        .collect();
    if of_open == refusals || of_open.iter().all(Option::is_none) {
        return (draft, refusals);
    }
    shed(inputs, of_open)
}

/// Adds to `refusals` until the rest fits.
fn shed(inputs: &Inputs<'_>, mut refusals: Vec<Option<Problem>>) -> (Draft, Vec<Option<Problem>>) {
    // One round is enough, but for what no route's estimate has: 404s, 400s, and the 503s of those left out.
    loop {
        let is_admitted: Vec<bool> = refusals.iter().map(Option::is_none).collect();
        let mut draft = Draft::new(inputs, &is_admitted, Closing::EachMatch);
        if is_admitted.contains(&false) && inputs.budget.exceeded_by(draft.load).is_some() {
            draft = Draft::new(inputs, &is_admitted, Closing::WholeHost);
        }
        let Some(limit) = inputs.budget.exceeded_by(draft.load) else {
            return (draft, refusals);
        };
        let losers = losers(inputs, &draft, &refusals, limit);
        // Others' rules leave no room even for the last one.
        if losers.is_empty() {
            return (draft, refusals);
        }
        for member in losers {
            refusals[member] = Some(inputs.budget.refusal(limit));
        }
    }
}

/// The members of the routes that do not get in. It is empty only if none takes anything.
fn losers(
    inputs: &Inputs<'_>,
    draft: &Draft,
    refusals: &[Option<Problem>],
    limit: Limit,
) -> Vec<usize> {
    let members = &inputs.members;
    let left: Vec<usize> = (0..members.len())
        .filter(|at| refusals[*at].is_none() && members[*at].has_matches())
        .collect();
    let mut routes: Vec<&[usize]> = left
        .chunk_by(|one, other| members[*one].route == members[*other].route)
        .collect();
    // A namespace gives up its other routes before one whose 503 could close another's site.
    let shared = shared_hostnames(members);
    let could_close_a_site = |at: &usize| {
        let binding = members[*at];
        binding.has_guard() && binding.served_hostnames().any(|it| shared.contains(it))
    };
    routes.sort_by_key(|route| !route.iter().any(could_close_a_site));
    let mut packed = PackedShares::default();
    let mut cost = |at: &usize| {
        let entries = draft.outcomes[*at].entries;
        cost(inputs, members[*at], entries, limit, &mut packed)
    };
    let applicants: Vec<Applicant<'_>> = routes
        .iter()
        .map(|route| Applicant {
            namespace: members[route[0]].tenant(),
            cost: route.iter().map(&mut cost).sum(),
        })
        .collect();

    // The estimates are held to what was measured, but a config's are never taken for too high: a route that
    // is hidden now may be served once another has gone.
    let estimated: usize = applicants.iter().map(|route| route.cost).sum();
    let room = inputs.budget.room(limit);
    let scaled = (estimated as u128 * room as u128 / limit.of(draft.load) as u128) as usize;
    let room = if matches!(limit, Limit::Packed) {
        scaled
    } else {
        scaled.min(room)
    };
    let verdicts = routes.into_iter().zip(admit(&applicants, room));
    verdicts
        .filter(|(_, is_admitted)| !is_admitted)
        .flat_map(|(route, _)| route)
        .copied()
        .collect()
}

fn shared_hostnames<'a>(members: &[&'a Binding]) -> HashSet<&'a Hostname> {
    let (mut first_tenants, mut shared) = (HashMap::default(), HashSet::default());
    for binding in members {
        for hostname in binding.served_hostnames() {
            if *first_tenants.entry(hostname).or_insert(binding.tenant()) != binding.tenant() {
                shared.insert(hostname);
            }
        }
    }
    shared
}

/// What a binding takes under its own hostnames, or in proportion more if it has more `entries` than that.
fn cost(
    inputs: &Inputs<'_>,
    binding: &Binding,
    entries: usize,
    limit: Limit,
    packed: &mut PackedShares,
) -> usize {
    let hostnames: Vec<_> = binding.served_hostnames().collect();
    let own_entries = hostnames.len() * binding.matches().count();
    let plane = inputs.blank.plane;
    let own = match limit {
        Limit::Packed => return packed.add(&(&hostnames, &binding.rules)),
        Limit::Entries => own_entries,
        Limit::Expressions => {
            let sizes = binding.matches().map(|it| it.path.expression_size());
            hostnames.len() * sizes.sum::<usize>()
        }
        Limit::Rules | Limit::Bytes => {
            let estimate = cloudflared::estimate(binding, plane, &inputs.blank.unmanaged);
            let size = limit.of(Load::from(estimate));
            if plane == Plane::Proxy {
                return size;
            }
            size
        }
    };
    own.max((own * entries).checked_div(own_entries).unwrap_or(0))
}
