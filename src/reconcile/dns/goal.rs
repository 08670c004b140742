//! What is wanted of one account's records.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use crate::{
    api::identity::TunnelId,
    reconcile::{owner_tag::OwnerTag, tunnel::Published},
    routing::{Hostname, HostnameMap},
    translate::{Desired, Failover, Translation, TunnelKey, Zones},
};

#[derive(Clone, Default, PartialEq)]
pub struct Goal {
    pub wanted: HostnameMap<Want>,
    pub scopes: Vec<CleanupScope>,
    pub peers: Arc<Peers>,
}

/// A name that should lead to a tunnel.
#[derive(Clone, PartialEq)]
pub struct Want {
    pub tunnel: TunnelId,
    /// The uid of the Gateway that serves it.
    pub gateway: Arc<str>,
    pub zones: Zones,
    pub readiness: Readiness,
    pub takeover: Takeover,
    pub failover: Option<Candidacy>,
    /// Someone has just changed one of its routes.
    pub was_edited: bool,
}

/// What a cluster with failover has to offer for a name.
#[derive(Clone, Copy, PartialEq)]
pub struct Candidacy {
    pub terms: Failover,
    pub is_guarded: bool,
    /// Some of its paths answer 503, so it takes the name only from a tunnel that is down.
    pub is_partly_closed: bool,
}

/// Whether someone else's records may be replaced.
#[derive(Clone, PartialEq)]
pub enum Takeover {
    Forbidden,
    /// Some route of the name answers only with an error.
    AwaitsRoutes,
    /// With the records that the ledger keeps for the name. No others are replaced.
    Allowed(Option<String>),
}

/// How far a tunnel is in serving a name. Later sorts higher.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Readiness {
    NoRule,
    /// Its login comes before its record, and needs to know whose the name is.
    AwaitsGuard,
    SomeRules,
    AllRules,
    /// It also has a ready connector, if we run it.
    Serving,
}

/// A tunnel whose records, and whose Gateways' records, go once nobody wants them.
#[derive(Clone, PartialEq)]
pub struct CleanupScope {
    /// Absent where the tunnel itself is not ours.
    pub tunnel: Option<TunnelId>,
    pub gateways: Vec<Arc<str>>,
    /// Those of its Gateways that wait for their records to go.
    pub leaving: Vec<Arc<str>>,
    pub zones: Zones,
    pub unmanaged: BTreeSet<Hostname>,
}

/// What is known of all the installation's tunnels, so that records can pass between them.
#[derive(Default, PartialEq)]
pub struct Peers {
    pub neighbours: Neighbours,
    /// The uids of all our Gateways.
    pub gateways: Vec<Arc<str>>,
    /// Every tunnel that has been ours in this term.
    pub adopted: BTreeSet<TunnelId>,
    pub held: BTreeSet<TunnelId>,
    /// Those of every class.
    pub unmanaged: BTreeSet<Hostname>,
    /// The tunnels that are in use or are draining, with their rules where those are known.
    pub live: BTreeMap<TunnelId, Option<Arc<Published>>>,
}

/// What every tunnel of one translation should serve.
#[derive(Clone, Default)]
pub struct Neighbours {
    pub tunnels: Vec<(TunnelKey, Arc<Desired>)>,
    /// The hostnames that wait for a tunnel which can serve them.
    pub waiting: Arc<BTreeSet<Hostname>>,
}

impl Neighbours {
    pub fn of(translation: &Translation) -> Self {
        let tunnels = translation.tunnels.iter();
        Self {
            tunnels: tunnels
                .map(|it| (it.key.clone(), it.desired.clone()))
                .collect(),
            waiting: translation.waiting.clone(),
        }
    }

    fn want_elsewhere(&self, but: &TunnelId, name: &Hostname) -> bool {
        let mut others = self.tunnels.iter().filter(|(key, _)| key.id() != Some(but));
        self.waiting.contains(name) || others.any(|(_, desired)| desired.hostnames.contains(name))
    }
}

impl PartialEq for Neighbours {
    /// Whether both come from the same translation.
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.waiting, &other.waiting)
    }
}

impl Goal {
    pub(super) fn with_failover(&self) -> impl Iterator<Item = (&Hostname, &Want)> {
        self.wanted
            .iter()
            .filter(|(_, want)| want.failover.is_some())
    }

    pub fn may_touch(&self, zone: &str) -> bool {
        self.scopes.iter().any(|scope| scope.zones.include(zone))
    }

    /// Whether a record of ours should go, given that its tunnel does not want it.
    pub(super) fn is_obsolete(&self, mark: &OwnerTag<'_>, name: &Hostname, zone: &str) -> bool {
        let peers = &self.peers;
        let mut tunnels = peers.neighbours.tunnels.iter();
        let has_gateway = tunnels.any(|(key, _)| key.id() == Some(&mark.tunnel));
        let is_own = |scope: &&CleanupScope| scope.tunnel.as_ref() == Some(&mark.tunnel);
        let has_left_it = |scope: &&CleanupScope| {
            !has_gateway
                && !peers.unmanaged.contains(name)
                && scope.gateways.iter().any(|uid| mark.is_of_gateway(uid))
        };
        let own = self.scopes.iter().find(is_own);
        let Some(scope) = own.or_else(|| self.scopes.iter().find(has_left_it)) else {
            return false;
        };
        let is_moving = peers.may_serve(&mark.tunnel, name)
            && peers.neighbours.want_elsewhere(&mark.tunnel, name);
        scope.zones.include(zone)
            && !scope.unmanaged.contains(name)
            && !peers.held.contains(&mark.tunnel)
            && !is_moving
    }
}

impl Peers {
    /// Whether a record that was made for another tunnel is ours to point elsewhere.
    pub(super) fn may_take(&self, mark: &OwnerTag<'_>) -> bool {
        mark.is_of_any(&self.adopted, &self.gateways) && !self.held.contains(&mark.tunnel)
    }

    /// False only where a tunnel is known not to forward a name.
    pub(super) fn may_serve(&self, tunnel: &TunnelId, name: &Hostname) -> bool {
        let published = self.live.get(tunnel).and_then(Option::as_ref);
        published.is_none_or(|published| published.forwards(name))
    }
}
