//! Puts logins on PrivateRoutes. Only the edge can check one, so a route is closed until its applications are in force.

use super::outcome::{Application, Protection};
use crate::{
    api::finding::{Problem, Reason},
    translate::{
        logins::{Admits, Domain},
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
    let login_of = |target| Domain::deciding_privately(target, &protection.applications);
    let (_, application) = targets.iter().find_map(login_of)?;
    if targets.iter().all(|target| login_of(target).is_some()) {
        return None;
    }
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
    let policy = &claim.policy;
    let terms = match resolved.class_without_access(&route.gateway) {
        None => claim.terms.clone(),
        Some(class) => {
            let cause = format!("GatewayClass {class} allows no Access applications");
            Err(Problem::new(Reason::NotAllowed, cause).cure("set access.enabled in its config"))
        }
    };
    let terms = match terms {
        Ok(terms) => terms,
        Err(problem) => {
            usage.refusal.get_or_insert_with(|| problem.clone());
            let outcome = format!("It is closed because of AccessPolicy {policy}");
            return claim.rule.map(|_| problem.within(outcome));
        }
    };
    let PrivateState::Routed { tunnel, targets } = &route.state else {
        let cause = format!("{} is not routed", route.key);
        if !claim.is_inherited && usage.unserved.is_none() {
            usage.unserved = Some(Problem::new(Reason::TargetNotFound, cause));
        }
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
            hosts: [(*tunnel, gateway.uid.clone())].into(),
            is_for_exact_paths: false,
            ..Application::new(&terms)
        };
        protection.applications.insert(domain, application);
    }
    let cause = format!("It waits for the applications of AccessPolicy {policy}");
    (!is_guarded).then(|| Problem::new(Reason::Pending, cause))
}
