//! The installation's decision: the goals of the other resources, and what becomes of Gateways and their
//! connectors. Nothing here calls, waits or logs.

mod connectors;
mod edited;
mod finalizers;
mod goals;
mod history;
mod lag;
mod learn;
mod logins;
mod moves;
mod observed;
mod private_routes;
mod record_notices;
mod steps;
#[cfg(test)]
mod tests;
mod written_rules;

pub use history::History;
pub use learn::learn;
pub use observed::{Observed, Reports, TunnelView};
pub use steps::{Policy, Steps};

use self::moves::Moves;

/// Brings `history` up to date, and says what should be now.
pub fn decide<'a>(observed: &'a Observed<'a>, history: &mut History, policy: Policy) -> Steps<'a> {
    history.learn(observed);
    let moves = Moves::assess(observed, history, policy);
    written_rules::update(observed, history);
    let drained = moves.drained(observed);

    let mut steps = Steps {
        moving: moves::gateways_on_their_way(observed, history),
        has_news: std::mem::replace(&mut history.drained, drained.clone()) != drained,
        ..Steps::default()
    };
    goals::assign(observed, history, policy, &mut steps);
    steps.access = logins::assign(observed, history, policy);
    steps.private = private_routes::assign(observed, policy);
    connectors::decide(observed, history, &moves, policy, &mut steps);
    finalizers::decide(observed, history, &moves, policy, &mut steps);
    steps.wake_at = history.timers.next_after(observed.now);
    steps
}
