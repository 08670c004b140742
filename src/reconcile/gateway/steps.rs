//! What a decision goes by, and what it gives.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use tokio::time::Instant;

use crate::{
    api::{Key, Name, finding::Problem, identity::Token},
    reconcile::{access, connector::TableSecret, dns, private, task::Assignment, tunnel},
    translate::{TunnelKey, connector::Connector},
};

#[derive(Clone, Copy)]
pub struct Policy {
    pub drain_time: Duration,
    pub cleanup_timeout: Duration,
    /// Nothing is made for a Gateway before it has our finalizer. A dry run adds none, so it cannot wait.
    pub awaits_finalizers: bool,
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
    pub accounts: BTreeMap<String, Option<Assignment<dns::Goal>>>,
    pub access: BTreeMap<String, Option<Assignment<access::Goal>>>,
    pub private: BTreeMap<String, Option<Assignment<private::Goal>>>,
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
