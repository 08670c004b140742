//! What happens to Gateways, their tunnels, connectors and records. Nothing here calls, waits or logs.
//!
//! There are four state machines, each with a pure `decide`:
//!
//! | Machine | Decides |
//! |---|---|
//! | [`decide`], for the installation | The goals of the others, and connectors, finalizers and addresses |
//! | [`tunnel`], for each tunnel | The next calls about its existence, rules and token |
//! | [`account`], for each set of credentials | The next calls about DNS records |
//! | [`access`], for each set of credentials | The next calls about Access applications |
//!
//! One rule binds them: make before break. Nothing that serves a hostname goes before what replaces it
//! serves.

pub mod access;
pub mod account;
mod connectors;
mod finalizers;
mod footprints;
mod goals;
mod history;
mod lag;
mod learn;
mod logins;
mod mark;
mod moves;
mod observed;
mod tables;
#[cfg(test)]
mod tests;
pub mod tunnel;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

pub use history::History;
pub use learn::learn;
pub use observed::{Observed, Reports, TunnelView};
pub use tables::Tables;
use tokio::time::Instant;

use self::moves::Moves;
use crate::{
    api::{Key, Name},
    finding::Problem,
    identity::{Credentials, Token},
    translate::TunnelKey,
    workloads::{Connector, TableSecret},
};

#[derive(Clone, Copy)]
pub struct Policy {
    pub drain_time: Duration,
    pub cleanup_timeout: Duration,
    /// Nothing is made for a Gateway before it has our finalizer. A dry run adds none, so it cannot wait.
    pub awaits_finalizers: bool,
}

/// A goal, and the credentials to pursue it with.
pub struct Assignment<G> {
    pub credentials: Credentials,
    pub goal: Arc<G>,
}

/// A connector that is to run, with what it needs.
pub struct Run<'a> {
    pub connector: &'a Connector,
    pub token: &'a Token,
    pub table: Option<TableSecret<'a>>,
}

#[derive(Default)]
pub struct Steps<'a> {
    /// `None` for a tunnel that nothing may be done for.
    pub tunnels: BTreeMap<TunnelKey, Option<Assignment<tunnel::Goal>>>,
    /// By the fingerprint of their credentials.
    pub accounts: BTreeMap<String, Option<Assignment<account::Goal>>>,
    pub access: BTreeMap<String, Option<Assignment<access::Goal>>>,
    pub run: Vec<Run<'a>>,
    /// Those of the connectors that are on their way out.
    pub tables: Vec<TableSecret<'a>>,
    /// The objects of connectors that are to go.
    pub remove: Vec<&'a Key>,
    /// The Gateways that should have our finalizer, and those that should lose it.
    pub hold: Vec<&'a Name>,
    pub release: Vec<&'a Name>,
    /// The Gateways whose address stays on their old tunnel for now.
    pub moving: BTreeSet<&'a Name>,
    /// About Gateways.
    pub warnings: Vec<(&'a Name, Problem)>,
    /// When time alone will change the decision.
    pub wake_at: Option<Instant>,
    /// A hostname has drained, which the next translation must [`learn`].
    pub has_news: bool,
}

/// Brings `history` up to date, and says what should be now.
pub fn decide<'a>(observed: &'a Observed<'a>, history: &mut History, policy: Policy) -> Steps<'a> {
    history.learn(observed);
    let moves = Moves::assess(observed, history, policy);
    footprints::update(observed, history);
    let drained = moves.drained(observed);

    let mut steps = Steps {
        moving: moves::gateways_on_their_way(observed, history),
        has_news: std::mem::replace(&mut history.drained, drained.clone()) != drained,
        ..Steps::default()
    };
    goals::assign(observed, history, policy, &mut steps);
    steps.access = logins::assign(observed, history, policy);
    connectors::decide(observed, history, &moves, policy, &mut steps);
    finalizers::decide(observed, history, &moves, policy, &mut steps);
    steps.wake_at = history.timers.next_after(observed.now);
    steps
}
