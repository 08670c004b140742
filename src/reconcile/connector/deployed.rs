//! The connectors that the cluster has.

use std::collections::BTreeMap;

use super::{
    marks::{
        CLASS_ANNOTATION, GATEWAYS_ANNOTATION, Marks, TABLE_REVISION_ANNOTATION, TUNNEL_LABEL,
    },
    progress::Progress,
    sidecar,
};
use crate::{
    api::{
        AnyObject, Key, Kind, Meta, Name, identity::TunnelId, owned::is_ours, snapshot::Snapshot,
    },
    translate::connector::{KINDS, connector_of_table},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Deployed {
    /// Those of its objects that exist.
    pub keys: Vec<Key>,
    pub name: Name,
    pub tunnel: TunnelId,
    pub class: Name,
    pub gateways: Vec<Name>,
    /// `None` without a Deployment.
    pub ready_pods: Option<u32>,
    /// Whether the pod template has the proxy.
    pub wants_sidecar: bool,
    pub sidecar: SidecarState,
    /// Of the table that its Secret holds, if it has one. Zero where that does not say.
    pub table_revision: Option<u64>,
    /// Those of `keys` that only the proxy needs.
    pub sidecar_keys: Vec<Key>,
}

/// Which of a connector's pods have the proxy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SidecarState {
    /// None.
    Absent,
    /// Perhaps some, or one that is too old for our tables. A Deployment does not say what its older pods have, so any roll counts.
    Rolling,
    /// All, and so will the next.
    Running,
}

/// This installation's connectors that are not being deleted, one for each name.
pub fn deployed(snapshot: &Snapshot, installation: &str) -> Vec<Deployed> {
    let mut connectors = BTreeMap::new();
    // Deployments come last, since their state depends on what else there is.
    let others = KINDS.into_iter().filter(|kind| *kind != Kind::Deployment);
    for kind in others.chain([Kind::Deployment]) {
        let ours = snapshot
            .all(kind)
            .filter(|object| is_ours(object, installation) && !object.meta.deleting);
        for object in ours {
            if let Some(marked) = Deployed::from_marks(&object.meta) {
                let connector = connectors.entry(marked.name.clone()).or_insert(marked);
                connector.add(kind, object);
            }
        }
    }
    connectors.into_values().collect()
}

impl Deployed {
    pub fn marks(&self) -> Marks<'_> {
        Marks {
            name: &self.name,
            tunnel: &self.tunnel,
            class: &self.class,
            gateways: &self.gateways,
        }
    }

    fn from_marks(meta: &Meta) -> Option<Self> {
        let gateways = meta.annotation(GATEWAYS_ANNOTATION).unwrap_or_default();
        Some(Self {
            keys: Vec::new(),
            name: connector_of_table(&meta.name).unwrap_or_else(|| meta.name.clone()),
            tunnel: TunnelId::parse(meta.label(TUNNEL_LABEL)?).ok()?,
            class: Name::of(meta.annotation(CLASS_ANNOTATION).unwrap_or_default()),
            gateways: gateways.split_terminator(',').map(Name::of).collect(),
            ready_pods: None,
            wants_sidecar: false,
            sidecar: SidecarState::Absent,
            table_revision: None,
            sidecar_keys: Vec::new(),
        })
    }

    fn add(&mut self, kind: Kind, object: &AnyObject) {
        let key = Key::new(kind, &object.meta.name);
        let is_table = kind == Kind::Secret && key.name != self.name;
        if is_table {
            let revision = object.meta.annotation(TABLE_REVISION_ANNOTATION);
            self.table_revision = Some(revision.and_then(|it| it.parse().ok()).unwrap_or(0));
        }
        if is_table || kind.grants_access() {
            self.sidecar_keys.push(key.clone());
        }
        if kind == Kind::Deployment {
            self.add_pods(object);
        }
        self.keys.push(key);
    }

    fn add_pods(&mut self, deployment: &AnyObject) {
        let progress: Progress = deployment.status();
        self.ready_pods = Some(progress.ready_replicas);
        let pod = &deployment.whole_spec()["template"]["spec"];
        self.wants_sidecar = sidecar::is_in(pod);
        let is_rolled_out = progress.is_rolled_out(deployment.meta.generation);
        self.sidecar = match (self.wants_sidecar, is_rolled_out) {
            (true, true) if sidecar::reads_our_tables(pod) => SidecarState::Running,
            (false, true) => SidecarState::Absent,
            // The proxy's objects outlast its last pod.
            (false, false) if self.sidecar_keys.is_empty() => SidecarState::Absent,
            (true, true) | (_, false) => SidecarState::Rolling,
        };
    }
}
