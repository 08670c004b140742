//! What serves a tunnel's HTTP.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Plane {
    /// The proxy serves every route, and cloudflared has a few rules that lead to it.
    #[default]
    Proxy,
    /// Every route is one of cloudflared's own rules.
    Direct(NoProxy),
}

/// Why a tunnel has no proxy.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum NoProxy {
    Never,
    NoConnector,
    NoImage,
    /// Not every pod has it yet.
    RollOut,
    /// Cloudflare lists connectors that we do not run.
    OthersConnectors,
}

impl Plane {
    /// Whether it is direct only until the proxy can take over.
    pub fn awaits_proxy(self) -> bool {
        matches!(
            self,
            Self::Direct(NoProxy::RollOut | NoProxy::OthersConnectors)
        )
    }

    /// That of a tunnel whose class asks for this one, and which had `last`.
    pub fn after(self, last: Self) -> Self {
        match (self, last) {
            (Self::Direct(_), _) | (Self::Proxy, Self::Proxy) => self,
            (Self::Proxy, Self::Direct(NoProxy::OthersConnectors)) => last,
            (Self::Proxy, Self::Direct(_)) => Self::Direct(NoProxy::RollOut),
        }
    }

    pub fn no_proxy(self) -> Option<NoProxy> {
        match self {
            Self::Proxy => None,
            Self::Direct(why) => Some(why),
        }
    }
}

impl NoProxy {
    pub fn cure(self) -> &'static str {
        match self {
            Self::Never => "set the class's proxy.mode to Auto",
            Self::NoConnector => "set cloudflared.enabled on the class, which brings the proxy",
            Self::NoImage => "set CF_PROXY_IMAGE or the class's proxy.image",
            Self::RollOut => "wait until every connector pod has the proxy",
            Self::OthersConnectors => {
                "stop the tunnel's connectors that tunnelgate does not run, which have no proxy"
            }
        }
    }
}
