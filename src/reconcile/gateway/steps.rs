//! What a decision goes by, and what it gives.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use tokio::time::Instant;

use super::accounts::Assignments;
use crate::{
    api::{Key, Name, finding::Problem, identity::Token},
    reconcile::{access, connector::TableSecret, dns, private, task::Assignment, tunnel},
    translate::{GatewayPhase, Member, Tunnel, TunnelKey, connector::Connector},
};

#[derive(Clone, Copy)]
pub struct Policy {
    pub drain_time: Duration,
    pub cleanup_timeout: Duration,
    /// Nothing is made for a Gateway before it has our finalizer. A dry run adds none, so it cannot wait.
    pub awaits_finalizers: bool,
}

impl Policy {
    pub(super) fn standing(self, member: &Member) -> GatewayPhase {
        match member.standing {
            GatewayPhase::New if !self.awaits_finalizers => GatewayPhase::Accepted,
            standing => standing,
        }
    }

    /// The uids of those of a tunnel's Gateways that have this standing.
    pub(super) fn gateways_in(self, tunnel: &Tunnel, phase: GatewayPhase) -> BTreeSet<&Arc<str>> {
        let members = tunnel
            .members
            .iter()
            .filter(|it| self.standing(it) == phase);
        members.map(|member| &member.uid).collect()
    }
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
    pub accounts: Assignments<dns::Goal>,
    pub access: Assignments<access::Goal>,
    pub private: Assignments<private::Goal>,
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
    /// A hostname has drained, which the next translation must [`learn`](super::learn()).
    pub has_news: bool,
}
