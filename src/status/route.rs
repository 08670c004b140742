//! A route's conditions under one parent.

use std::collections::BTreeSet;

use super::{
    claim::{WantedCondition, fails, holds, keep_the_rest, pending_acceptance},
    facts::{Facts, not_yet},
};
use crate::{
    api::finding::{Condition, ConditionType, Problem, Reason, list},
    translate::{DnsGoal, ParentState, Publication},
};

pub fn parent(state: &ParentState, facts: &[Facts<'_>]) -> Option<Box<[WantedCondition]>> {
    let (conditions, publication) = match state {
        ParentState::Sibling => return None,
        ParentState::Frozen(cause) => {
            let own = [
                pending_acceptance(cause),
                WantedCondition::Presumed(Condition::reports(ConditionType::Programmed, cause)),
            ];
            return Some(own.into_iter().chain(keep_the_rest()).collect());
        }
        ParentState::Judged {
            conditions,
            publication,
        } => (conditions, publication),
    };
    let mut all = Vec::with_capacity(conditions.len() + 2);
    all.extend(conditions.iter().cloned().map(WantedCondition::Is));
    match publication {
        Err(why) => all.push(fails(ConditionType::Programmed, why)),
        Ok(own) => {
            if let Some(facts) = facts.get(own.tunnel) {
                all.push(programmed(own, facts));
                let goal = facts.view.tunnel.dns.as_ref();
                all.extend(goal.map(|goal| dns_ready(own, facts, goal)));
            }
        }
    }
    Some(all.into())
}

/// Goes by the route's own entries, so that a route which is served stays True through an outage.
pub fn programmed(publication: &Publication, facts: &Facts<'_>) -> WantedCondition {
    const KIND: ConditionType = ConditionType::Programmed;
    let (report, route) = (facts.view.report, publication.route.as_str());
    if let Some((problem, unsaved)) = facts.ledger_failure
        && publication.hostnames.iter().any(|it| unsaved.contains(it))
    {
        return fails(KIND, problem);
    }
    if let Some(problem) = &report.contest {
        return fails(KIND, problem);
    }
    let Some(lag) = &facts.view.lag else {
        return WantedCondition::Presumed(not_yet(KIND, facts));
    };
    if report.is_adopted() && !lag.routes.contains(route) {
        return holds(KIND, "Cloudflare has the route's rules");
    }
    match report.refused.get(route) {
        Some(refusal) => fails(KIND, refusal),
        None => WantedCondition::Is(not_yet(KIND, facts)),
    }
}

fn dns_ready(publication: &Publication, facts: &Facts<'_>, goal: &DnsGoal) -> WantedCondition {
    const KIND: ConditionType = ConditionType::DnsReady;
    let hostnames = publication.hostnames.iter();
    let names: BTreeSet<_> = hostnames.filter(|name| goal.zones.concern(name)).collect();
    let (mut problems, mut notes) = (Vec::new(), Vec::new());
    for name in names {
        match facts.view.record(name).map(|state| &state.verdict) {
            _ if !goal.names.contains_key(name) => {
                let cause = format!(
                    "{name} points at the tunnel of an older route, or of one that served it first"
                );
                problems
                    .push(Problem::new(Reason::RecordConflict, cause).cure("use another hostname"));
            }
            Some(Ok(note)) => notes.extend(note),
            Some(Err(problem)) => problems.push(problem.clone()),
            None => return WantedCondition::Presumed(not_yet(KIND, facts)),
        }
    }
    let ready = "The hostnames point at the tunnel";
    match Problem::merge(&problems) {
        Some(problem) => fails(KIND, &problem),
        None if notes.is_empty() => holds(KIND, ready),
        None => holds(KIND, format!("{ready}, but {}", list(notes, ", and "))),
    }
}
