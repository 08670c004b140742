//! The installation's decision: the goals of the other resources, and what becomes of Gateways and their
//! connectors. Nothing here calls, waits or logs.

mod accounts;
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
mod records;
mod steps;
#[cfg(test)]
mod tests;
mod written_rules;

pub use history::History;
pub use learn::learn;
pub use logins::learn as learn_logins;
pub use observed::{Observed, Reports, TunnelView};
pub use steps::{Policy, Steps};

use self::{edited::Edited, moves::Moves};

/// Brings `history` up to date, and says what should be now.
pub fn decide<'a>(observed: &'a Observed<'a>, history: &mut History, policy: Policy) -> Steps<'a> {
    history.learn(observed);
    let moves = Moves::assess(observed, history, policy);
    written_rules::update(observed, history);
    let drained = moves.drained(observed);
    let has_news = history.drained != drained;
    history.drained = drained;

    let edited = Edited::find(observed, history);
    let tunnels = goals::assign(observed, history, policy, &edited);
    let mut steps = Steps {
        accounts: records::assign(observed, history, policy, &edited, &tunnels),
        access: logins::assign(observed, history, policy),
        private: private_routes::assign(observed, policy),
        tunnels,
        moving: moves::gateways_on_their_way(observed, history),
        warnings: record_notices::find(observed),
        has_news,
        ..Steps::default()
    };
    connectors::decide(observed, history, &moves, policy, &mut steps);
    finalizers::decide(observed, history, &moves, policy, &mut steps);
    steps.wake_at = history.timers.next_after(observed.now);
    steps
}
