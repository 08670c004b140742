//! What is wanted of one account's records.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use crate::{
    identity::TunnelId,
    lifecycle::{mark::Mark, tunnel::Published},
    routing::Hostname,
    translate::{Desired, Translation, TunnelKey, Zones},
};

#[derive(Clone, Default, PartialEq)]
pub struct Goal {
    pub wanted: BTreeMap<Hostname, Want>,
    pub sweepers: Vec<Sweeper>,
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
}

/// How far a tunnel is in serving a name. Later sorts higher.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Readiness {
    NoRule,
    SomeRules,
    AllRules,
    /// It also has a ready connector, if we run it.
    Serving,
}

/// A tunnel whose records, and whose Gateways' records, go once nobody wants them.
#[derive(Clone, PartialEq)]
pub struct Sweeper {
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
    pub fn may_touch(&self, zone: &str) -> bool {
        self.sweepers
            .iter()
            .any(|sweeper| sweeper.zones.include(zone))
    }

    /// Whether a record of ours should go, given that its tunnel does not want it.
    pub(super) fn is_obsolete(&self, mark: &Mark<'_>, name: &Hostname, zone: &str) -> bool {
        let peers = &self.peers;
        let has_gateway = peers
            .neighbours
            .tunnels
            .iter()
            .any(|(key, _)| key.id() == Some(&mark.tunnel));
        let is_own = |sweeper: &&Sweeper| sweeper.tunnel.as_ref() == Some(&mark.tunnel);
        let has_left_it = |sweeper: &&Sweeper| {
            !has_gateway
                && !peers.unmanaged.contains(name)
                && sweeper.gateways.iter().any(|uid| mark.is_sealed_by(uid))
        };
        let own = self.sweepers.iter().find(is_own);
        let Some(sweeper) = own.or_else(|| self.sweepers.iter().find(has_left_it)) else {
            return false;
        };
        let is_moving = peers.may_serve(&mark.tunnel, name)
            && peers.neighbours.want_elsewhere(&mark.tunnel, name);
        sweeper.zones.include(zone)
            && !sweeper.unmanaged.contains(name)
            && !peers.held.contains(&mark.tunnel)
            && !is_moving
    }
}

impl Peers {
    /// Whether a record that was made for another tunnel is ours to point elsewhere.
    pub(super) fn may_take(&self, mark: &Mark<'_>) -> bool {
        let is_ours = self.adopted.contains(&mark.tunnel)
            || self.gateways.iter().any(|uid| mark.is_sealed_by(uid));
        is_ours && !self.held.contains(&mark.tunnel)
    }

    /// False only where a tunnel is known not to forward a name.
    pub(super) fn may_serve(&self, tunnel: &TunnelId, name: &Hostname) -> bool {
        let published = self.live.get(tunnel).and_then(Option::as_ref);
        published.is_none_or(|published| published.forwards(name))
    }
}
