//! The status of a PrivateRoute.

use super::{
    claim::{WantedCondition, fails, holds, pending_acceptance},
    facts::{Facts, not_yet},
    wanted::{Status, Whole},
};
use crate::{
    api::finding::{Condition, ConditionType, Problem, list},
    cloudflare::networks::Target,
    translate::PrivateState,
};

const PROGRAMMED: ConditionType = ConditionType::Programmed;

pub fn status(state: &PrivateState, facts: &[Facts<'_>]) -> Status {
    let accepted = || holds(ConditionType::Accepted, "The route is allowed");
    let conditions = match state {
        PrivateState::Frozen(cause) => vec![
            pending_acceptance(cause),
            WantedCondition::Presumed(Condition::reports(PROGRAMMED, cause)),
        ],
        PrivateState::Refused(cause) => vec![
            fails(ConditionType::Accepted, cause),
            fails(PROGRAMMED, cause),
        ],
        PrivateState::Closed(cause) => vec![accepted(), fails(PROGRAMMED, cause)],
        PrivateState::Routed { tunnel, targets } => {
            let programmed = facts.get(*tunnel).map(|facts| programmed(targets, facts));
            [accepted()].into_iter().chain(programmed).collect()
        }
    };
    Status::from(Whole {
        conditions,
        ..Whole::default()
    })
}

fn programmed(targets: &[Target], facts: &Facts<'_>) -> WantedCondition {
    let verdicts = Vec::from_iter(targets.iter().map(|it| facts.view.private_route(it)));
    let known = verdicts.iter().flatten();
    let problems = Vec::from_iter(known.filter_map(|it| it.as_ref().err().cloned()));
    match Problem::merge(&problems) {
        Some(problem) => fails(PROGRAMMED, &problem),
        None if verdicts.contains(&None) => WantedCondition::Presumed(not_yet(PROGRAMMED, facts)),
        None => holds(
            PROGRAMMED,
            format!("Cloudflare routes {}", list(targets, ", ")),
        ),
    }
}
