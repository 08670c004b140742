//! A route's conditions under one parent.

use std::collections::BTreeSet;

use super::{
    claim::{WantedCondition, claims, fails, keep_the_rest, pending_acceptance},
    facts::{Facts, not_yet},
};
use crate::{
    finding::{Condition, ConditionType, Problem, Reason, list},
    lifecycle::TunnelView,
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
    let mut all = claims(conditions);
    match publication {
        Err(why) => all.push(fails(ConditionType::Programmed, why)),
        Ok(own) => {
            if let Some(Facts { view, .. }) = facts.get(own.tunnel) {
                all.push(programmed(own, view));
                all.extend(
                    view.tunnel
                        .dns
                        .as_ref()
                        .map(|goal| dns_ready(own, view, goal)),
                );
            }
        }
    }
    Some(all.into())
}

/// Goes by the route's own rules, so that a route which is published stays True through an outage.
pub fn programmed(publication: &Publication, view: &TunnelView<'_>) -> WantedCondition {
    const KIND: ConditionType = ConditionType::Programmed;
    let report = view.report;
    if report.published.is_none() {
        return WantedCondition::Presumed(not_yet(KIND, view));
    }
    let mut missing = publication
        .rules
        .iter()
        .filter(|rule| !view.has(rule))
        .peekable();
    if report.is_adopted() && missing.peek().is_none() {
        return WantedCondition::Is(Condition::holds(KIND, "Cloudflare has the route's rules"));
    }
    match missing.find_map(|rule| report.refused.get(rule)) {
        Some(refusal) => fails(KIND, refusal),
        None => WantedCondition::Is(not_yet(KIND, view)),
    }
}

fn dns_ready(publication: &Publication, view: &TunnelView<'_>, goal: &DnsGoal) -> WantedCondition {
    const KIND: ConditionType = ConditionType::DnsReady;
    let hostnames = publication.rules.iter().map(|rule| &rule.hostname);
    let names: BTreeSet<_> = hostnames.filter(|name| goal.zones.concern(name)).collect();
    let (mut problems, mut notes) = (Vec::new(), Vec::new());
    for name in names {
        match view.record(name).map(|state| &state.verdict) {
            _ if !goal.names.contains_key(name) => {
                let cause = format!(
                    "{name} points at the tunnel of an older route, or of one that served it first"
                );
                problems
                    .push(Problem::new(Reason::RecordConflict, cause).cure("use another hostname"));
            }
            Some(Ok(note)) => notes.extend(note),
            Some(Err(problem)) => problems.push(problem.clone()),
            None => return WantedCondition::Presumed(not_yet(KIND, view)),
        }
    }
    let mut ready = Condition::unless(
        KIND,
        Problem::merge(&problems).as_ref(),
        "The hostnames point at the tunnel",
    );
    if problems.is_empty() && !notes.is_empty() {
        ready.message = format!("{}, but {}", ready.message, list(notes, ", and ")).into();
    }
    WantedCondition::Is(ready)
}
