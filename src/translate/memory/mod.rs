//! What the daemon has learned, beside the objects.

mod admissions;
mod holders;
mod past;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

pub use self::{
    admissions::{Admissions, ByHostname},
    holders::Holders,
    past::{Past, pattern},
};
use super::{
    desired::{Desired, Leaving, TunnelKey},
    logins::Applications,
    plane::Plane,
    settings::ClassSettings,
};
use crate::{
    api::{Name, identity::TunnelId},
    cloudflare::cloudflared::Size,
    routing::{OriginOptions, Table, versioned::PackedTable},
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
    /// Those that are in use, and those that have lost their Gateways and not drained yet.
    pub tunnels: BTreeMap<TunnelId, TunnelMemory>,
    pub holders: Arc<Holders>,
    pub admissions: Arc<Admissions>,
    pub applications: Arc<Applications>,
    /// The Gateways that Ingresses lead to, for when we may no longer list those.
    pub with_ingresses: BTreeSet<String>,
    /// The Gateways that have had private routes, which must go also when their class's consent does.
    pub with_private_routes: BTreeSet<String>,
    /// The ledger is another cluster's, and some tunnel may still be.
    pub is_restored: bool,
    /// What a table will be stored under, if it has changed.
    pub next_revision: u64,
}

#[derive(Clone, Default)]
pub struct TunnelMemory {
    pub plane: Plane,
    pub foreign: Size,
    pub origin_defaults: Arc<OriginOptions>,
    /// Absent until its table or its rules have been read.
    pub past: Option<Past>,
    /// The table of `past`, as the last translation packed it.
    pub packed: Option<PackedTable>,
    /// What has left it, and needs it no more.
    pub drained: Leaving,
}

impl Memory {
    pub(super) fn of_tunnel(&self, key: &TunnelKey) -> Option<&TunnelMemory> {
        self.tunnels.get(key.id()?)
    }
}

impl TunnelMemory {
    /// What a tunnel starts from, before it has routes.
    pub(super) fn blank(&self, allowed: Plane) -> Desired {
        Desired {
            plane: allowed.after(self.plane),
            foreign: self.foreign,
            origin_defaults: self.origin_defaults.clone(),
            ..Desired::default()
        }
    }

    pub(super) fn packed_table(&self) -> Option<(&Arc<Table>, &PackedTable)> {
        match &self.past {
            Some(Past::Table(table)) => Some((table, self.packed.as_ref()?)),
            Some(Past::Paths(_)) | None => None,
        }
    }

    pub(super) fn note(&mut self, desired: &Desired) {
        self.plane = desired.plane;
        if !desired.awaits_reading {
            self.past = Some(Past::Table(desired.table.clone()));
            self.packed.clone_from(&desired.packed);
        }
    }
}
