//! Puts logins on PrivateRoutes. Only the edge can check one, so a route is closed until its applications are in force.

use std::{collections::BTreeSet, sync::Arc};

use super::outcome::{Application, Protection};
use crate::{
    api::finding::{Problem, Reason},
    translate::{
        logins::{Admits, Domain, PolicySpec},
        memory::Memory,
        options::{Options, ProxyUse},
        resolve::{Claim, PrivateRoute, PrivateState, Resolved},
    },
};

pub fn protect_private_routes(
    resolved: &mut Resolved,
    protection: &mut Protection,
    options: &Options,
    memory: &Memory,
) {
    let mut routes = std::mem::take(&mut resolved.private_routes);
    for route in &mut routes {
        let mut obstacle = None;
        for claim in &route.claims {
            let is_assumed = options.proxy != ProxyUse::Deployed;
            let is_in_force = |domain: &Domain| {
                let known = memory.applications.get(domain);
                is_assumed || known.is_some_and(|it| it.policy == claim.policy.as_str())
            };
            obstacle = obstacle.or(apply(route, claim, resolved, protection, is_in_force));
        }
        if let (Some(problem), PrivateState::Routed { .. }) = (obstacle, &route.state) {
            route.state = PrivateState::Closed(problem);
        }
    }
    for route in &mut routes {
        if let Some(problem) = way_round_a_login(route, protection) {
            route.state = PrivateState::Closed(problem);
        }
    }
    resolved.private_routes = routes;
}

/// A range's login covers a Service's address, and not its name.
fn way_round_a_login(route: &PrivateRoute, protection: &Protection) -> Option<Problem> {
    let PrivateState::Routed { targets, .. } = &route.state else {
        return None;
    };
    let logins = Vec::from_iter(
        targets
            .iter()
            .map(|it| Domain::deciding_privately(it, &protection.applications)),
    );
    let (_, application) = logins
        .iter()
        .flatten()
        .next()
        .filter(|_| logins.iter().any(Option::is_none))?;
    let cause = format!(
        "AccessPolicy {} guards its address, and its name would lead round that",
        application.terms.policy
    );
    Some(Problem::new(Reason::NotAllowed, cause).cure("give it an AccessPolicy of its own"))
}

/// Gives why the claim closes the route.
fn apply(
    route: &PrivateRoute,
    claim: &Claim,
    resolved: &Resolved,
    protection: &mut Protection,
    is_in_force: impl Fn(&Domain) -> bool,
) -> Option<Problem> {
    let gateway = resolved.gateways.get(&route.gateway)?;
    let uses = protection.uses.entry(claim.policy.clone()).or_default();
    let usage = uses.entry(route.gateway.clone()).or_default();
    usage.tunnel = gateway.group;
    let terms = match check_consent(claim, route, resolved) {
        Ok(terms) => terms,
        Err(problem) => {
            usage.refusal.get_or_insert_with(|| problem.clone());
            return claim.rule.map(|_| {
                problem.within(format_args!(
                    "It is closed because of AccessPolicy {}",
                    claim.policy
                ))
            });
        }
    };
    let PrivateState::Routed { tunnel, targets } = &route.state else {
        let cause = format!("{} is not routed", route.key);
        usage.unserved = usage
            .unserved
            .take()
            .or((!claim.is_inherited).then(|| Problem::new(Reason::TargetNotFound, cause)));
        return None;
    };
    if claim.rule.is_none() || terms.admits == Admits::Everyone {
        return None;
    }
    let mut is_guarded = true;
    for domain in targets.iter().map(Domain::private) {
        is_guarded &= is_in_force(&domain);
        usage.domains.insert(domain.clone(), is_in_force(&domain));
        let application = Application {
            terms: terms.clone(),
            hosts: [(*tunnel, gateway.uid.clone())].into(),
            is_for_exact_paths: false,
            answers_preflights: false,
            audiences: BTreeSet::new(),
        };
        protection.applications.insert(domain, application);
    }
    let cause = format!(
        "It waits for the applications of AccessPolicy {}",
        claim.policy
    );
    (!is_guarded).then(|| Problem::new(Reason::Pending, cause))
}

fn check_consent(
    claim: &Claim,
    route: &PrivateRoute,
    resolved: &Resolved,
) -> Result<Arc<PolicySpec>, Problem> {
    let gateway = resolved.gateways.get(&route.gateway);
    let own = gateway.and_then(|it| it.settings.as_ref());
    let governing = gateway
        .and_then(|it| resolved.tunnels.get(it.group?))
        .map(|it| &it.settings);
    match own
        .into_iter()
        .chain(governing)
        .find(|it| !it.spec.access.enabled)
    {
        None => claim.terms.clone(),
        Some(class) => {
            let cause = format!("GatewayClass {} allows no Access applications", class.class);
            Err(Problem::new(Reason::NotAllowed, cause).cure("set access.enabled in its config"))
        }
    }
}
