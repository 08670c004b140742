//! The logins of rules that their own tunnel does not serve for now. They go by the applications that exist.

use std::{collections::BTreeSet, sync::Arc};

use super::{demand::governed_rule, domain};
use crate::{
    routing::{Access, Breadth, Hostname, PathMatch, Rule},
    translate::{
        logins::{Admits, Applications, Domain, InForce},
        resolve::{Binding, Claim},
    },
};

/// Those that a claim had while its rule was served, each with the policy's namespace.
pub fn applications(
    binding: &Binding,
    claim: &Claim,
    known: &Applications,
) -> Vec<(Domain, String)> {
    let Some(rule) = governed_rule(binding, claim) else {
        return Vec::new();
    };
    let mut hostnames = BTreeSet::new();
    for own in &binding.hostnames {
        if own.breadth() == Breadth::Exact {
            hostnames.insert(own.clone());
        } else {
            let its = known
                .iter()
                .filter(|it| it.1.policy == claim.policy.as_str());
            hostnames.extend(its.map(|it| it.0.hostname()).filter(|it| own.covers(it)));
        }
    }
    let found = hostnames
        .iter()
        .flat_map(|it| in_force(claim, rule, it, known));
    found
        .flatten()
        .map(|(domain, _)| (domain.clone(), claim.policy.namespace().to_owned()))
        .collect()
}

/// For a binding that only a former tunnel may serve. A rule that lacks an application answers 503.
pub fn protect_as_last_known(binding: &mut Binding, known: &Applications) {
    for claim in std::mem::take(&mut binding.claims) {
        let Some((position, rule)) = claim.rule.zip(governed_rule(binding, &claim)) else {
            continue;
        };
        let guarded = guard(binding, &claim, rule, known).map(|guard| Rule {
            guard,
            ..Rule::clone(rule)
        });
        binding.rules[position] =
            Arc::new(guarded.unwrap_or_else(|| rule.closed(rule.matches.clone())));
    }
}

/// `Some(None)` for a public path.
fn guard(
    binding: &Binding,
    claim: &Claim,
    rule: &Rule,
    known: &Applications,
) -> Option<Option<Arc<Access>>> {
    let spec = claim.terms.as_ref().ok().filter(|_| rule.guard.is_none())?;
    let own = binding
        .served_hostnames()
        .flat_map(|hostname| in_force(claim, rule, hostname, known));
    let in_force: Vec<&InForce> = own.map(|found| Some(found?.1)).collect::<Option<_>>()?;
    let mut access = Access {
        team: in_force.first()?.team.clone(),
        audiences: in_force.iter().map(|it| it.audience.clone()).collect(),
    };
    access.audiences.sort_unstable();
    access.audiences.dedup();
    Some((spec.admits != Admits::Everyone).then(|| Arc::new(access)))
}

/// The application of each match.
fn in_force<'k>(
    claim: &Claim,
    rule: &Rule,
    hostname: &Hostname,
    known: &'k Applications,
) -> impl Iterator<Item = Option<(&'k Domain, &'k InForce)>> {
    let find = |path: &PathMatch| {
        let found = known.get_key_value(&domain::of(hostname, path).ok()?);
        found.filter(|(_, it)| it.policy == claim.policy.as_str())
    };
    let whole_host = find(&PathMatch::WholeHost).filter(|_| claim.is_inherited);
    rule.matches
        .iter()
        .map(move |matched| find(&matched.path).or(whole_host))
}
