//! What is wanted of one account's private routes.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use crate::{
    api::identity::{TunnelId, fingerprint},
    cloudflare::networks::{Route, Target},
    reconcile::owner_tag::{self, OwnerTag},
};

const NETWORK_WORD: &str = "network=";

#[derive(Default, PartialEq)]
pub struct Goal {
    pub wanted: BTreeMap<Target, Want>,
    /// The tunnels, and the uids of the Gateways, whose routes go once nobody wants them.
    pub tunnels: BTreeSet<TunnelId>,
    pub gateways: Vec<Arc<str>>,
    /// Those of the Gateways that wait for their routes to go.
    pub leaving: Vec<Arc<str>>,
    pub held: BTreeSet<TunnelId>,
}

#[derive(Clone, PartialEq)]
pub struct Want {
    pub tunnel: TunnelId,
    pub gateway: Arc<str>,
    /// A name or an id. Absent for the default one, and for a hostname.
    pub virtual_network: Option<String>,
    /// The tunnel has a ready connector, if we run it.
    pub is_connected: bool,
}

/// Whether we made it for the tunnel that it leads to.
pub fn is_marked(route: &Route) -> bool {
    OwnerTag::of_comment(&route.comment).is_some_and(|it| it.tunnel.to_string() == route.tunnel)
}

impl Goal {
    pub(super) fn owns(&self, route: &Route) -> bool {
        OwnerTag::of_comment(&route.comment).is_some_and(|mark| {
            mark.is_of_any(&self.tunnels, &self.gateways) && !self.held.contains(&mark.tunnel)
        })
    }
}

impl Want {
    pub(super) fn comment(&self) -> String {
        let owner = owner_tag::comment(&self.tunnel, &self.gateway);
        match self.network_word() {
            Some(word) => format!("{owner} {word}"),
            None => owner,
        }
    }

    /// Whether a route of ours was made for this virtual network. Its own id does not say whether that is the default.
    pub(super) fn has_network_of(&self, route: &Route) -> bool {
        let mut words = route.comment.split_whitespace();
        words.find(|it| it.starts_with(NETWORK_WORD)) == self.network_word().as_deref()
    }

    fn network_word(&self) -> Option<String> {
        let name = self.virtual_network.as_deref()?;
        Some(format!("{NETWORK_WORD}{}", fingerprint(&[name])))
    }
}
