//! What each tunnel should be.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::{Arc, OnceLock},
};

use foldhash::HashMap;

use crate::{
    api::{Name, class_config::DeletionPolicy},
    cloudflared::{Rule, Rules, Size},
    finding::{Problem, Reason},
    identity::{Credentials, TunnelId},
    routing::{Hostname, Table},
    workloads::Connector,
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
    pub table: Arc<Table>,
    /// Some of its rules point at the proxy, or will once that runs.
    pub needs_proxy: bool,
    /// Its class lets us make Access applications.
    pub has_access: bool,
    /// Absent where its class leaves DNS alone.
    pub dns: Option<DnsGoal>,
}

impl Tunnel {
    /// Its Gateways that are not being deleted.
    pub fn gateways(&self) -> impl Iterator<Item = &Member> {
        self.members
            .iter()
            .filter(|member| member.standing != Standing::Leaving)
    }

    pub fn gateway_names(&self) -> Vec<String> {
        self.gateways()
            .map(|member| member.name.to_string())
            .collect()
    }

    pub fn leaving(&self) -> impl Iterator<Item = &Member> {
        self.members
            .iter()
            .filter(|member| member.standing == Standing::Leaving)
    }

    pub fn is_paused(&self) -> bool {
        matches!(self.hold, Some(Hold::Paused))
    }
}

pub struct Provisioned {
    pub name: String,
    pub policy: DeletionPolicy,
}

/// A Gateway on a tunnel.
pub struct Member {
    pub name: Name,
    pub uid: Arc<str>,
    pub standing: Standing,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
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

/// What a tunnel's config should hold.
#[derive(Clone, Default)]
pub struct Desired {
    /// Ends in a rule for every request: the 404, or one to the proxy.
    pub rules: Rules,
    /// Those of them that routes have under their own hostnames.
    pub claimed: Rules,
    pub unmanaged: BTreeSet<Hostname>,
    /// What rules and keys that come from no route here were taken to need, when `rules` were fitted.
    pub foreign: Size,
    /// Take the tunnel over even if hostnames are lost.
    pub adopt: bool,
    /// The proxy is needed and not there yet, so `rules` are what cloudflared can serve alone.
    pub awaits_proxy: bool,
    /// The hostnames that the proxy's table serves, where it is needed. The rules may not name them.
    pub proxied_hostnames: Vec<Hostname>,
    /// Set while it awaits the proxy.
    pub awaited_paths: HashMap<Hostname, AwaitedPaths>,
    /// `claimed`, by hostname. Only moves and DNS need it.
    pub index: OnceLock<HashMap<Hostname, Rules>>,
}

/// What a hostname will have once the proxy runs, as cloudflared's patterns.
#[derive(Clone, Default)]
pub struct AwaitedPaths {
    pub forwarded: Vec<String>,
    /// Each with its `access` setting.
    pub guarded: Vec<(String, serde_json::Value)>,
}

impl Desired {
    pub fn nothing_but(unmanaged: BTreeSet<Hostname>) -> Arc<Self> {
        Arc::new(Self {
            unmanaged,
            ..Self::default()
        })
    }

    /// The rules that routes have for exactly this hostname.
    pub fn claims(&self, hostname: &Hostname) -> &[Arc<Rule>] {
        let index = self.index.get_or_init(|| {
            let mut index: HashMap<Hostname, Rules> = HashMap::default();
            for rule in &self.claimed {
                index
                    .entry(rule.hostname.clone())
                    .or_default()
                    .push(rule.clone());
            }
            index
        });
        index.get(hostname).map_or(&[], Vec::as_slice)
    }
}

#[derive(Clone, Default)]
pub struct DnsGoal {
    /// Each name whose record is this tunnel's, with the uid of the Gateway that serves it.
    pub names: BTreeMap<Hostname, Arc<str>>,
    pub zones: Zones,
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
