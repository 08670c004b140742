//! What the daemon has learned, beside the objects.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::settings::ClassSettings;
use crate::{
    access::Applications,
    api::Name,
    cloudflared::Size,
    identity::TunnelId,
    ledger::{Holders, Ledger},
};

/// All of it can be lost, as all that the ledger does not keep is in a restart.
#[derive(Clone, Default)]
pub struct Memory {
    /// Each class's last valid settings and last known credentials, for when its config or Secret has gone.
    pub settings: BTreeMap<Name, Arc<ClassSettings>>,
    /// The ids of provisioned tunnels, by name, as Cloudflare gave them.
    pub provisioned: BTreeMap<String, TunnelId>,
    /// Those of them that are gone. A Gateway that is leaving one needs its id, but a successor must
    /// search anew.
    pub deleted: BTreeSet<TunnelId>,
    /// What rules and keys that come from no route take of each tunnel's config.
    pub foreign: BTreeMap<TunnelId, Size>,
    /// The tunnels whose rules may point at the proxy.
    pub proxied: BTreeSet<TunnelId>,
    pub holders: Arc<Holders>,
    pub applications: Arc<Applications>,
    /// The Gateways that Ingresses lead to, for when we may no longer list those.
    pub with_ingresses: BTreeSet<String>,
}

impl Memory {
    /// Takes up what an earlier leader knew.
    pub fn recall(&mut self, ledger: &Ledger) {
        self.holders = ledger.holders.clone();
        self.applications = ledger.applications.clone();
        self.with_ingresses = ledger.with_ingresses.clone();
    }
}
