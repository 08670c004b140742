//! Private routes, and the health of tunnels. None of this has been run against Cloudflare.
//!
//! | What is assumed | Source |
//! |---|---|
//! | The paths, bodies and filters of routes and virtual networks | cloudflare-go v6.6 |
//! | Deletion is soft, so a list needs `is_deleted=false` | The Terraform provider's documentation |
//! | A comment holds 100 characters | That provider's test of a network's route. Unknown for a hostname's |
//! | A network that is routed in the same virtual network gets code 1014, and a hostname 1108 | That test, and others' reports of the live API |
//! | A route that names no virtual network is in the default one, and a hostname's is in none | Cloudflare One's "Virtual networks" |
//! | `*.a.lan` is stored as `a.lan`, so we route no wildcard | Cloudflare One's "Connect a private hostname" |
//! | Cloudflare Tunnel / Edit is enough to write routes | The Terraform provider's documentation |
//! | A `private` destination of Access has a `cidr` or a `hostname`, and with nothing else covers every port and virtual network | cloudflare-go v6.6 |
//! | Split Tunnels are `/devices/policy/include` or, where that is empty, `exclude` | cloudflare-go v6.6 |
//! | A tunnel's `status` is `healthy` or `degraded` while it serves, `down` with no connection, and `inactive` if it never ran | cloudflare-go v6.6. Its delay is unknown |

use std::{collections::BTreeMap, fmt};

use ipnet::IpNet;
use reqwest::Method;
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::{Value, json};

use super::{Error, ErrorKind, Session};
use crate::{
    api::identity::TunnelId,
    routing::{Hostname, network::parse_range},
};

const NETWORKS: &str = "teamnet/routes";
const HOSTNAMES: &str = "zerotrust/routes/hostname";
const ALREADY_ROUTED: [i64; 2] = [1014, 1108];
const PAGE_SIZE: usize = 1000;
const LIVE: (&str, &str) = ("is_deleted", "false");
/// Sets a private destination apart from a public one's `uri`.
pub const PRIVATE_URI: &str = "private:";

pub const ROUTE_RIGHT: &str = "give the token Account / Cloudflare Tunnel / Edit";

/// What a private route leads to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "String")]
pub enum Target {
    Network(IpNet),
    Hostname(Hostname),
}

impl Target {
    pub fn of(text: &str) -> Self {
        let hostname = |_| Self::Hostname(Hostname::lenient(&text.to_ascii_lowercase()));
        parse_range(text).map_or_else(hostname, Self::Network)
    }

    /// How we write it among the `uri`s of an Access application.
    pub fn uri(&self) -> String {
        format!("{PRIVATE_URI}{self}")
    }

    pub fn of_uri(uri: &str) -> Option<Self> {
        uri.strip_prefix(PRIVATE_URI).map(Self::of)
    }

    /// For an Access application.
    pub fn destination(&self) -> Value {
        match self {
            Self::Network(network) => json!({"type": "private", "cidr": network}),
            Self::Hostname(hostname) => json!({"type": "private", "hostname": hostname}),
        }
    }

    pub fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Network(wide), Self::Network(narrow)) => wide.contains(narrow),
            _ => self == other,
        }
    }

    /// With the field that has it.
    fn collection(&self) -> (&'static str, &'static str) {
        match self {
            Self::Network(_) => (NETWORKS, "network"),
            Self::Hostname(_) => (HOSTNAMES, "hostname"),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Network(network) => network.fmt(f),
            Self::Hostname(hostname) => hostname.fmt(f),
        }
    }
}

impl From<Target> for String {
    fn from(target: Target) -> Self {
        target.to_string()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    /// Empty for one that is yet to be made.
    pub id: String,
    pub target: Target,
    /// Another product's tunnel can have a route too.
    pub tunnel: String,
    pub virtual_network: Option<String>,
    pub comment: String,
}

#[derive(Deserialize)]
struct StoredRoute {
    id: String,
    network: Option<String>,
    hostname: Option<String>,
    tunnel_id: Option<String>,
    virtual_network_id: Option<String>,
    comment: Option<String>,
}

impl From<StoredRoute> for Route {
    fn from(stored: StoredRoute) -> Self {
        Self {
            id: stored.id,
            target: Target::of(&stored.network.or(stored.hostname).unwrap_or_default()),
            tunnel: stored.tunnel_id.unwrap_or_default(),
            virtual_network: stored.virtual_network_id,
            comment: stored.comment.unwrap_or_default(),
        }
    }
}

#[derive(Deserialize)]
struct Identified {
    id: String,
    name: Option<String>,
    status: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Health {
    Up,
    Down,
}

/// The ranges that a device's default profile sends to Cloudflare.
#[derive(Debug, PartialEq)]
pub enum SplitTunnels {
    Only(Vec<IpNet>),
    AllBut(Vec<IpNet>),
}

impl SplitTunnels {
    /// Whether all of a network goes to Cloudflare.
    pub fn carry(&self, network: &IpNet) -> bool {
        match self {
            Self::Only(included) => included.iter().any(|it| it.contains(network)),
            Self::AllBut(excluded) => !excluded
                .iter()
                .any(|it| it.contains(network) || network.contains(it)),
        }
    }
}

impl Error {
    pub fn is_already_routed(&self) -> bool {
        ALREADY_ROUTED.iter().any(|code| self.has_code(*code))
    }
}

impl Session {
    /// Those of one tunnel, or of the whole account.
    pub async fn private_routes(&self, tunnel: Option<&TunnelId>) -> Result<Vec<Route>, Error> {
        let id = tunnel.map(TunnelId::to_string);
        let of_tunnel = id.as_deref().map(|id| ("tunnel_id", id));
        let query = Vec::from_iter(of_tunnel.into_iter().chain([LIVE]));
        let mut routes = Vec::new();
        for collection in [NETWORKS, HOSTNAMES] {
            let path = self.account_path(collection).await?;
            let stored: Vec<StoredRoute> = self
                .list("list private routes", &path, &query, PAGE_SIZE)
                .await?;
            routes.extend(stored.into_iter().map(Route::from));
        }
        Ok(routes)
    }

    /// Returns its id.
    pub async fn save_private_route(&self, route: &Route) -> Result<String, Error> {
        let (collection, field) = route.target.collection();
        let mut body =
            json!({field: route.target, "tunnel_id": route.tunnel, "comment": route.comment});
        if let Some(id) = &route.virtual_network {
            body["virtual_network_id"] = id.as_str().into();
        }
        let path = self.account_path(collection).await?;
        let request = match route.id.as_str() {
            "" => self.request(Method::POST, &path),
            id => self.request(Method::PATCH, &format!("{path}/{id}")),
        };
        let saved: Identified = self
            .call("save a private route", request.json(&body))
            .await?;
        Ok(saved.id)
    }

    pub async fn delete_private_route(&self, route: &Route) -> Result<(), Error> {
        let path = self.account_path(route.target.collection().0).await?;
        let request = self.request(Method::DELETE, &format!("{path}/{}", route.id));
        match self.call("delete a private route", request).await {
            Err(error) if error.failure != ErrorKind::NotFound => Err(error),
            Ok(IgnoredAny) | Err(_) => Ok(()),
        }
    }

    /// The id of the one that has this name or id.
    pub async fn find_virtual_network(&self, wanted: &str) -> Result<Option<String>, Error> {
        let path = self.account_path("teamnet/virtual_networks").await?;
        let request = self.request(Method::GET, &path).query(&[LIVE]);
        let all: Vec<Identified> = self.call("list virtual networks", request).await?;
        let found = all
            .into_iter()
            .find(|it| it.id == wanted || it.name.as_deref() == Some(wanted));
        Ok(found.map(|it| it.id))
    }

    pub async fn split_tunnels(&self) -> Result<SplitTunnels, Error> {
        let read = async |list: &str| {
            let path = self.account_path(&format!("devices/policy/{list}")).await?;
            let entries: Option<Vec<Value>> = self
                .call("read the Split Tunnels", self.request(Method::GET, &path))
                .await?;
            Ok::<_, Error>(entries.unwrap_or_default())
        };
        let ranges = |entries: Vec<Value>| {
            let addresses = entries.iter().filter_map(|it| it["address"].as_str());
            addresses.filter_map(|it| parse_range(it).ok()).collect()
        };
        Ok(match read("include").await? {
            included if included.is_empty() => SplitTunnels::AllBut(ranges(read("exclude").await?)),
            included => SplitTunnels::Only(ranges(included)),
        })
    }

    /// Of all the account's tunnels, in one call. One whose status is not known is left out.
    pub async fn tunnel_health(&self) -> Result<BTreeMap<TunnelId, Health>, Error> {
        let path = self.tunnels_path().await?;
        let all: Vec<Identified> = self.list("list tunnels", &path, &[LIVE], PAGE_SIZE).await?;
        let known = all.iter().filter_map(|tunnel| {
            let health = match tunnel.status.as_deref()? {
                "healthy" | "degraded" => Health::Up,
                "down" | "inactive" => Health::Down,
                _ => return None,
            };
            Some((TunnelId::parse(&tunnel.id).ok()?, health))
        });
        Ok(known.collect())
    }
}
