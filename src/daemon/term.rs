//! What a leader carries from one decision to the next. The ledger keeps part of it for the next leader.

use std::collections::BTreeMap;

use k8s_openapi::jiff::Timestamp;
use tokio::time::Instant;

use super::{ledger_state::LedgerState, notices::Notices, settings::CLUSTER_DOMAIN};
use crate::{
    api::{Key, Kind, Name, snapshot::Snapshot},
    cluster::Writer,
    reconcile::{
        connector::{Deployed, SidecarState, Tables},
        gateway::History,
        ledger::{Ledger, TunnelEntry},
    },
    status::stored,
    translate::{Memory, NoProxy, Past, Plane, Translation, Tunnel, connector::table_name},
};

pub struct Term {
    pub history: History,
    pub tables: Tables,
    pub ledger: LedgerState,
    /// When time alone will change the last decision.
    pub wake_at: Option<Instant>,
    pub notices: Notices,
    /// The uid of `kube-system`.
    cluster: Option<String>,
}

impl Term {
    /// The Secrets that a term begins with.
    pub fn secrets(ledger: &Name, connectors: &[Deployed]) -> Vec<Name> {
        let with_table = connectors.iter().filter(|it| it.table_revision.is_some());
        let tables = with_table.map(|connector| table_name(&connector.name));
        tables.chain([ledger.clone()]).collect()
    }

    /// `None` until [`Self::secrets`] have been read. A table that cannot be is written anew, and holds up no other
    /// tunnel. A ledger that is absent or makes no sense is empty.
    pub fn begin(
        snapshot: &Snapshot,
        name: &Name,
        connectors: &[Deployed],
        memory: &mut Memory,
        writer: &mut Writer,
    ) -> Option<Self> {
        let stored = match snapshot.secret_contents.get(name) {
            Some(content) => Ledger::decode(content.as_ref().ok()?),
            None if snapshot.secrets.contains_key(name) => return None,
            None => None,
        };
        let mut tables = Tables::new(Timestamp::now().as_millisecond().unsigned_abs());
        memory.tunnels.clear();
        for connector in connectors {
            let known = memory.tunnels.entry(connector.tunnel.clone()).or_default();
            if connector.ready_pods.is_some() && connector.sidecar == SidecarState::Absent {
                known.plane = Plane::Direct(NoProxy::RollOut);
            }
            let secret = table_name(&connector.name);
            if connector.table_revision.is_some()
                && let Ok(content) = snapshot.secret_contents.get(&secret)?
                && let Some(table) = tables.restore(&connector.tunnel, content)
            {
                known.past = Some(Past::Table(table));
                writer.trust(Key::new(Kind::Secret, &secret), snapshot);
            }
        }
        if stored.is_some() {
            writer.trust(Key::new(Kind::Secret, name), snapshot);
        }
        let stored = stored.unwrap_or_default();
        stored.recall(memory);
        let kube_system = snapshot.namespaces.get(&Name::of("kube-system"));
        let cluster = kube_system.map(|it| it.meta.uid.clone());
        memory.is_restored = stored.cluster.is_some() && stored.cluster != cluster;
        if memory.is_restored {
            // They would lead us to the other cluster's, whatever tunnel we end up on.
            memory.applications = Default::default();
        }
        Some(Self {
            cluster,
            history: History::new(&stored),
            tables,
            wake_at: None,
            notices: Notices::new(stored.warnings.clone()),
            ledger: LedgerState::new(name.clone(), stored),
        })
    }

    /// Someone waits for what changed while nobody led, too.
    pub fn note_missed_edits(&mut self, snapshot: &Snapshot, controller: &str) {
        for kind in Kind::ALL.into_iter().filter(|kind| kind.is_route()) {
            for route in snapshot
                .all(kind)
                .filter(|it| stored::is_unserved(kind, it, controller))
            {
                self.history
                    .note_edit(Key::new(kind, &route.meta.name), Instant::now());
            }
        }
    }

    /// A provisioned tunnel has no id until it has been searched for, and its entry must outlast that.
    fn tunnel_entries(&self, translation: &Translation) -> BTreeMap<String, TunnelEntry> {
        let mut entries = BTreeMap::new();
        if translation.tunnels.iter().any(|it| it.key.id().is_none()) {
            entries.clone_from(&self.ledger.wanted().tunnels);
        }
        for tunnel in &translation.tunnels {
            let Some(id) = tunnel.key.id() else {
                continue;
            };
            let entry = TunnelEntry {
                plane: tunnel.desired.plane,
                origin_defaults: tunnel.desired.origin_defaults.clone(),
            };
            let is_notable = match entry.plane {
                Plane::Proxy => entry != TunnelEntry::default(),
                Plane::Direct(why) => entry.plane.awaits_proxy() || why == NoProxy::NoImage,
            };
            if is_notable {
                entries.insert(id.to_string(), entry);
            } else {
                entries.remove(&id.to_string());
            }
        }
        entries
    }

    /// A restored ledger names the other cluster until the tunnels are this one's.
    fn cluster_of_tunnels(&self, translation: &Translation) -> Option<String> {
        let mut tunnels = translation.tunnels.iter();
        let has_some = tunnels.any(Tunnel::has_only_our_connectors);
        let may_have_some = translation.memory.is_restored || !translation.held.is_empty();
        match &self.ledger.wanted().cluster {
            Some(named) if may_have_some => Some(named.clone()),
            _ => self.cluster.clone().filter(|_| has_some),
        }
    }

    pub fn wanted_ledger(&self, translation: &Translation, cluster_domain: &str) -> Ledger {
        let memory = &translation.memory;
        Ledger {
            holders: memory.holders.clone(),
            admissions: memory.admissions.clone(),
            applications: memory.applications.clone(),
            tunnels: self.tunnel_entries(translation),
            footprints: self.history.footprints.clone(),
            taken_over: self.history.taken_over.clone(),
            warnings: self.notices.standing.clone(),
            with_ingresses: memory.with_ingresses.clone(),
            with_private_routes: memory.with_private_routes.clone(),
            cluster: self.cluster_of_tunnels(translation),
            cluster_domain: (cluster_domain != CLUSTER_DOMAIN).then(|| cluster_domain.to_owned()),
        }
    }
}
