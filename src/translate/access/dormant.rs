//! The logins of rules that their own tunnel does not serve for now. They go by the applications that exist.

use std::sync::Arc;

use super::{demand::governed_rule, domain};
use crate::{
    access::{Admits, Applications, Domain, InForce},
    routing::{Access, Hostname, Rule},
    translate::resolve::{Binding, Claim},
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
    let is_its = |(domain, application): &(&Domain, &InForce)| {
        application.policy == claim.policy.as_str() && {
            let hostname = domain.hostname();
            binding.hostnames.iter().any(|own| own.covers(&hostname))
                && domains(rule, &hostname).any(|own| own.as_ref() == Some(domain))
        }
    };
    let own = known.iter().filter(is_its);
    own.map(|(domain, _)| (domain.clone(), claim.policy.namespace().to_owned()))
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
        .flat_map(|hostname| domains(rule, hostname));
    let in_force = own.map(|domain| {
        known
            .get(&domain?)
            .filter(|it| it.policy == claim.policy.as_str())
    });
    let in_force: Vec<&InForce> = in_force.collect::<Option<_>>()?;
    let mut access = Access {
        team: in_force.first()?.team.clone(),
        audiences: in_force.iter().map(|it| it.audience.clone()).collect(),
    };
    access.audiences.sort_unstable();
    access.audiences.dedup();
    Some((spec.admits != Admits::Everyone).then(|| Arc::new(access)))
}

fn domains(rule: &Rule, hostname: &Hostname) -> impl Iterator<Item = Option<Domain>> {
    rule.matches
        .iter()
        .map(|matched| domain::of(hostname, &matched.path).ok())
}
