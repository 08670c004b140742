//! The status of an AccessPolicy or a TrafficPolicy.

use std::sync::Arc;

use super::{
    claim::{WantedCondition, fails, holds},
    facts::{Facts, not_yet},
    route::programmed,
    wanted::{Entry, Status},
};
use crate::{
    api::{
        Reference,
        finding::{Condition, ConditionType, Problem, Reason},
    },
    reconcile::access::Presence,
    translate::{GuardPolicyReport, ParentState, RouteReport, Use},
};

const PROGRAMMED: ConditionType = ConditionType::Programmed;

/// `all_routes` are the translation's.
pub fn status(
    policy: &GuardPolicyReport,
    all_routes: &[RouteReport],
    facts: &[Facts<'_>],
) -> Status {
    let of_use = |usage: &Use| {
        let own = usage.routes.iter();
        let routes = own.filter_map(|key| all_routes.get(*policy.routes.get(key)?));
        conditions(usage, &Vec::from_iter(routes), facts)
    };
    let entries = policy.ancestors.iter().map(|(key, usage)| Entry {
        gateway: Arc::new(Reference::to(key.kind, &key.name)),
        conditions: usage.as_ref().map(of_use),
    });
    Status::Entries(entries.collect())
}

fn conditions(usage: &Use, routes: &[&RouteReport], facts: &[Facts<'_>]) -> Box<[WantedCondition]> {
    if let Some(refusal) = &usage.refusal {
        let cause = Problem::new(Reason::Invalid, "The policy is not accepted");
        return [
            fails(ConditionType::Accepted, refusal),
            fails(PROGRAMMED, &cause),
        ]
        .into();
    }
    let mut conditions = vec![holds(ConditionType::Accepted, "The policy is valid")];
    if let Some(cause) = &usage.unserved {
        conditions.push(fails(PROGRAMMED, cause));
    } else if let Some(facts) = usage.tunnel.and_then(|index| facts.get(index)) {
        conditions.push(in_force(usage, routes, facts));
    }
    conditions.into()
}

/// True once each application follows the policy, and Cloudflare has the rules that check its audience.
fn in_force(usage: &Use, routes: &[&RouteReport], facts: &Facts<'_>) -> WantedCondition {
    if let Some(waiting) = awaits_applications(usage, facts) {
        return waiting;
    }
    for parent in routes.iter().flat_map(|route| &route.parents) {
        if let ParentState::Judged {
            publication: Ok(own),
            ..
        } = &parent.state
            && Some(own.tunnel) == usage.tunnel
        {
            let claim = programmed(own, facts);
            if !claim.is_healthy() {
                return claim;
            }
        }
    }
    let message = match usage.domains.is_empty() {
        true => "Its targets are served with it",
        false => "Cloudflare has the applications, and the rules that check their tokens",
    };
    holds(PROGRAMMED, message)
}

fn awaits_applications(usage: &Use, facts: &Facts<'_>) -> Option<WantedCondition> {
    let (mut problems, mut is_lacking, mut is_unsettled) = (Vec::new(), false, false);
    for (domain, is_guarding) in &usage.domains {
        let state = facts.observed.application(domain);
        problems.extend(state.and_then(|state| state.problem.clone()));
        match state.map(|state| &state.presence) {
            Some(Presence::InForce(_))
                if *is_guarding && state.is_some_and(|it| it.problem.is_none()) => {}
            None | Some(Presence::Unsettled) if *is_guarding => is_unsettled = true,
            _ => is_lacking = true,
        }
    }
    let waiting = || match Problem::merge(&problems) {
        Some(problem) => Condition::reports(PROGRAMMED, &problem),
        None => not_yet(PROGRAMMED, facts),
    };
    if is_lacking {
        return Some(WantedCondition::Is(waiting()));
    }
    // After a restart, what was in force is taken to be so until Cloudflare says otherwise.
    is_unsettled.then(|| WantedCondition::Presumed(waiting()))
}
