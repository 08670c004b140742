//! What each tunnel should be.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::Arc,
    time::Duration,
};

use foldhash::HashSet;

use super::{connector::Connector, plane::Plane};
use crate::{
    api::{
        Name,
        class_config::DeletionPolicy,
        finding::{Problem, Reason},
        identity::{Credentials, TunnelId},
    },
    cloudflare::{
        cloudflared::{Rules, Size},
        networks::Target,
    },
    routing::{Hostname, HostnameMap, OriginOptions, Table, versioned::PackedTable},
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum TunnelKey {
    Id(TunnelId),
    /// A provisioned tunnel whose id Cloudflare has not told us yet.
    Name(String),
}

impl TunnelKey {
    pub fn id(&self) -> Option<&TunnelId> {
        match self {
            Self::Id(id) => Some(id),
            Self::Name(_) => None,
        }
    }
}

impl fmt::Display for TunnelKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id(id) => id.fmt(f),
            Self::Name(name) => f.pad(name),
        }
    }
}

pub struct Tunnel {
    pub key: TunnelKey,
    /// The class that supplies what belongs to the tunnel as a whole.
    pub class: Name,
    /// Absent for a tunnel that someone else made.
    pub provisioned: Option<Provisioned>,
    pub members: Vec<Member>,
    pub credentials: Option<Credentials>,
    pub hold: Option<Hold>,
    /// A Gateway's status says that the tunnel is ours already.
    pub is_adopted: bool,
    pub connector: Option<Connector>,
    pub desired: Arc<Desired>,
    /// Its class lets us make Access applications.
    pub has_access: bool,
    /// Absent where its class leaves DNS alone.
    pub dns: Option<DnsGoal>,
    /// Absent where it has never had a private route of ours.
    pub private: Option<PrivateGoal>,
}

impl Tunnel {
    /// Its Gateways that are not being deleted.
    pub fn gateways(&self) -> impl Iterator<Item = &Member> {
        self.members
            .iter()
            .filter(|member| member.standing != GatewayPhase::Leaving)
    }

    pub fn gateway_names(&self) -> Vec<String> {
        self.gateways()
            .map(|member| member.name.to_string())
            .collect()
    }

    pub fn leaving(&self) -> impl Iterator<Item = &Member> {
        self.members
            .iter()
            .filter(|member| member.standing == GatewayPhase::Leaving)
    }

    pub fn has_only_our_connectors(&self) -> bool {
        self.provisioned
            .as_ref()
            .is_some_and(|it| it.has_only_our_connectors)
    }

    pub fn private_targets(&self) -> impl Iterator<Item = &Target> {
        self.private.iter().flat_map(|it| it.targets.keys())
    }

    pub fn has_proxy(&self) -> bool {
        self.desired.plane == Plane::Proxy
    }

    pub fn is_paused(&self) -> bool {
        matches!(self.hold, Some(Hold::Paused))
    }
}

pub struct Provisioned {
    pub name: String,
    pub policy: DeletionPolicy,
    /// So a connector that we do not run is a sign of another cluster.
    pub has_only_our_connectors: bool,
}

/// A Gateway on a tunnel.
pub struct Member {
    pub name: Name,
    pub uid: Arc<str>,
    pub standing: GatewayPhase,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GatewayPhase {
    /// It is accepted, and does not have our finalizer yet.
    New,
    Accepted,
    /// It was accepted once, so its rules must be withdrawn.
    Refused,
    /// It is being deleted.
    Leaving,
}

/// Why nothing may be written for a tunnel.
pub enum Hold {
    Paused,
    Frozen(Problem),
}

impl Hold {
    pub fn problem(&self) -> Problem {
        match self {
            Self::Paused => Problem::new(Reason::Paused, "The GatewayClassConfig is paused")
                .cure("unset spec.paused to publish changes"),
            Self::Frozen(cause) => cause.clone(),
        }
    }
}

/// The hostnames that are moving off a tunnel, each with a digest of its paths. A path that follows the others
/// changes that, and so gets a whole drain.
pub type Leaving = BTreeMap<Hostname, String>;

/// What a tunnel should serve, and how.
#[derive(Clone, Default)]
pub struct Desired {
    pub plane: Plane,
    /// Its own routes, those that are moving away, and 503s for the guards of others.
    pub table: Arc<Table>,
    /// On the proxy plane, since only that shows whether the table fits its Secret.
    pub packed: Option<PackedTable>,
    /// cloudflared's, which serve the table or lead to the proxy. The last takes every request.
    pub rules: Rules,
    /// Those under which its own routes have entries.
    pub hostnames: HashSet<Hostname>,
    /// Those that its own routes need the proxy for, while that is on its way.
    pub awaiting_proxy: BTreeSet<Hostname>,
    /// Direct rules cannot serve these as they are now, so they keep the rules that they have.
    pub kept: BTreeSet<Hostname>,
    pub leaving: Leaving,
    /// Its rules must be read before it is known what is `leaving`.
    pub awaits_reading: bool,
    pub unmanaged: BTreeSet<Hostname>,
    /// What rules and keys that come from no route here were taken to need, when `rules` were fitted.
    pub foreign: Size,
    /// What the tunnel's own `originRequest` was taken to say.
    pub origin_defaults: Arc<OriginOptions>,
    /// Take the tunnel over even if hostnames are lost.
    pub adopt: bool,
}

#[derive(Clone, Default)]
pub struct DnsGoal {
    /// Each name whose record is this tunnel's, with the uid of the Gateway that serves it.
    pub names: HostnameMap<Arc<str>>,
    pub zones: Zones,
    /// The hostnames whose foreign records may be replaced.
    pub take_over: Vec<Hostname>,
    pub failover: Option<Failover>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Failover {
    /// The lower is preferred.
    pub priority: u16,
    pub after: Duration,
}

#[derive(Default)]
pub struct PrivateGoal {
    /// Each with the uid of its Gateway.
    pub targets: BTreeMap<Target, Arc<str>>,
    /// A name or an id.
    pub virtual_network: Option<String>,
}

/// The only zones to touch. Empty for all.
#[derive(Clone, Default, PartialEq)]
pub struct Zones(pub Arc<BTreeSet<String>>);

impl Zones {
    pub fn include(&self, zone: &str) -> bool {
        self.0.is_empty() || self.0.contains(zone)
    }

    /// Whether a name may lie in one of them.
    pub fn concern(&self, name: &Hostname) -> bool {
        !name.is_any() && name.domains().any(|domain| self.include(domain))
    }
}
