//! A visitor's whole way: the DNS record, the tunnel's connectors, its rules, and the proxy's table.
//!
//! The visitor sends a `GET` over HTTPS, with no token and no header that a route could match.

mod connectors;
pub mod table;

use std::fmt;

pub use connectors::{Connectors, POD_TABLE, table_key};
use serde_json::Value;

use crate::{
    cloudflare::{State, Tunnel},
    cloudflared,
    objects::{items, text},
};

/// Where a request ends. It displays as `a`, `a behind a guard`, `503`, or what is missing.
#[derive(Clone, Debug, PartialEq)]
pub enum End {
    /// The Service of this name.
    Backend(String),
    /// A token check stops it, or one of the proxy's own with no team, in front of the Service of this name.
    Guarded(String, Guard),
    Status(u16),
    NoRecord,
    /// Its record leads to no tunnel that exists.
    NoTunnel,
    NoReadyConnector,
    /// Its rule leads to a proxy that some pod lacks.
    NoProxy,
    /// Its rule leads to a proxy that has no table which it can read.
    NoTable,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Guard {
    pub team: String,
    pub audiences: Vec<Value>,
}

impl End {
    /// Whether a backend gets the request.
    pub fn is_open(&self) -> bool {
        matches!(self, Self::Backend(_))
    }

    /// The Service that a visitor with the right token reaches.
    pub fn backend(&self) -> Option<&str> {
        match self {
            Self::Backend(name) | Self::Guarded(name, _) => Some(name),
            _ => None,
        }
    }

    fn behind(self, guard: Option<Guard>) -> Self {
        match (self, guard) {
            (Self::Backend(name), Some(guard)) => Self::Guarded(name, guard),
            (end, _) => end,
        }
    }
}

impl fmt::Display for End {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Backend(name) => write!(out, "{name}"),
            Self::Guarded(name, _) => write!(out, "{name} behind a guard"),
            Self::Status(status) => write!(out, "{status}"),
            Self::NoRecord => write!(out, "no record"),
            Self::NoTunnel => write!(out, "no tunnel"),
            Self::NoReadyConnector => write!(out, "no ready connector"),
            Self::NoProxy => write!(out, "no proxy"),
            Self::NoTable => write!(out, "no table"),
        }
    }
}

/// Cloudflare and the cluster at one moment.
#[derive(Clone, Copy)]
pub struct Ways<'a> {
    pub cloudflare: &'a State,
    pub connectors: &'a Connectors,
}

impl<'a> Ways<'a> {
    /// The whole way to a URL such as `app.example.com/admin`.
    pub fn follow(self, url: &str) -> End {
        match self.tunnel_of(url) {
            Ok(tunnel) => self.follow_from(tunnel, url),
            Err(end) => end,
        }
    }

    /// The tunnel that the URL's record leads to, or else that of the nearest wildcard.
    pub fn tunnel_of(self, url: &str) -> Result<&'a Tunnel, End> {
        let State {
            records, tunnels, ..
        } = self.cloudflare;
        let record = patterns(split(url).0)
            .find_map(|name| records.iter().find(|record| record.name == name))
            .ok_or(End::NoRecord)?;
        let tunnel = tunnels.iter().find(|it| it.address() == record.content);
        tunnel.filter(|it| !it.deleted).ok_or(End::NoTunnel)
    }

    pub fn tunnel(self, id: &str) -> Result<&'a Tunnel, End> {
        let mut tunnels = self.cloudflare.tunnels.iter();
        tunnels
            .find(|it| it.id == id && !it.deleted)
            .ok_or(End::NoTunnel)
    }

    /// The way of a visitor who has come to this tunnel.
    pub fn follow_from(self, tunnel: &Tunnel, url: &str) -> End {
        if !self.connectors.is_ready(&tunnel.id) {
            return End::NoReadyConnector;
        }
        by_rules(items(&tunnel.config["ingress"]), url, || {
            match self.connectors.table_in_use(&tunnel.id) {
                Ok(table) => table::follow(table, url),
                Err(end) => end,
            }
        })
    }

    /// What the tunnel's rules and its newest table say, whether or not a pod runs them.
    pub fn as_written(self, tunnel: &Tunnel, url: &str) -> End {
        by_rules(items(&tunnel.config["ingress"]), url, || {
            let table = self.connectors.newest_table(&tunnel.id);
            table.map_or(End::NoTable, |table| table::follow(table, url))
        })
    }
}

pub fn leads_to_proxy(rule: &Value) -> bool {
    text(&rule["service"]).contains("://127.0.0.1:")
}

/// Where cloudflared's rules send a request. `proxy` says what becomes of one that they hand over.
pub fn by_rules(rules: &[Value], url: &str, proxy: impl FnOnce() -> End) -> End {
    let rule = cloudflared::first_match(rules, url).unwrap_or(&Value::Null);
    let end = if leads_to_proxy(rule) {
        proxy()
    } else {
        let name = cloudflared::backend(rules, url);
        name.parse()
            .map_or_else(|_| End::Backend(name.into()), End::Status)
    };
    let access = &rule["originRequest"]["access"];
    end.behind((access["required"] == true).then(|| Guard {
        team: text(&access["teamName"]).into(),
        audiences: items(&access["audTag"]).to_vec(),
    }))
}

/// A URL's host and path.
fn split(url: &str) -> (&str, &str) {
    url.find('/').map_or((url, "/"), |at| url.split_at(at))
}

/// A host, and then the wildcards that cover it, narrowest first.
fn patterns(host: &str) -> impl Iterator<Item = String> {
    let wildcards = host
        .match_indices('.')
        .map(|(at, _)| format!("*{}", &host[at..]));
    [host.to_owned()].into_iter().chain(wildcards)
}
