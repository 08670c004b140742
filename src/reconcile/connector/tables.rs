//! The table that each proxy should hold, and the one that its pods are known to have.

use std::{collections::BTreeMap, sync::Arc};

use super::{Deployed, EncodedTable, SidecarState};
use crate::{
    api::{identity::TunnelId, secret::SecretContent},
    routing::{
        Table,
        versioned::{self, VersionedTable},
    },
    translate::Translation,
};

#[derive(Default)]
pub struct Tables {
    states: BTreeMap<TunnelId, TableState>,
    last_revision: u64,
}

pub struct TableState {
    pub wanted: Arc<Table>,
    pub encoded: EncodedTable,
    /// The newest that every pod can read from its Secret.
    pub live: Option<VersionedTable>,
}

impl TableState {
    pub fn is_delivered(&self) -> bool {
        self.live
            .as_ref()
            .is_some_and(|live| live.revision == self.encoded.revision)
    }
}

impl Tables {
    /// Revisions start above `clock`, so that they rise even where a Secret was lost.
    pub fn new(clock: u64) -> Self {
        Self {
            states: BTreeMap::new(),
            last_revision: clock,
        }
    }

    pub fn get(&self, id: &TunnelId) -> Option<&TableState> {
        self.states.get(id)
    }

    /// Takes up what an earlier leader has stored, and gives its newest table. What cannot be read is written anew.
    pub fn restore(&mut self, id: &TunnelId, secret: &SecretContent) -> Option<Arc<Table>> {
        let read = |key| {
            let packed = secret.bytes(key)?;
            Some((packed, VersionedTable::decode(packed).ok()?))
        };
        let (current, first) = (read(versioned::KEY), read(versioned::FIRST_KEY));
        let (_, newest) = current.as_ref().or(first.as_ref())?;
        self.last_revision = self.last_revision.max(newest.revision);
        let wanted = newest.table.clone();
        let first_format = first.as_ref().map(|(packed, _)| Arc::from(*packed));
        let encoded = match &current {
            Some((packed, stored)) => EncodedTable {
                packed: Arc::from(*packed),
                revision: stored.revision,
                first_format,
            },
            None => encode(&mut self.last_revision, &wanted, first_format),
        };
        let state = TableState {
            wanted: wanted.clone(),
            encoded,
            live: first.or(current).map(|(_, stored)| stored),
        };
        self.states.insert(id.clone(), state);
        Some(wanted)
    }

    /// Encodes the tables that have changed, and notes which have reached their Secrets.
    pub fn update(&mut self, translation: &Translation, connectors: &[Deployed]) {
        // Each tunnel that may have a proxy, with those of its connectors that have a table.
        let mut proxies: BTreeMap<&TunnelId, Vec<&Deployed>> = BTreeMap::new();
        let wanted = translation.tunnels.iter().flat_map(|it| &it.connector);
        for connector in wanted.filter(|it| it.sidecar.is_some()) {
            proxies.entry(&connector.tunnel).or_default();
        }
        for connector in connectors.iter().filter(|it| it.table_revision.is_some()) {
            proxies
                .entry(&connector.tunnel)
                .or_default()
                .push(connector);
        }
        self.states.retain(|id, _| proxies.contains_key(id));
        for (id, desired) in translation.desired() {
            if let Some(connectors) = proxies.get(id)
                && !translation.held.contains(id)
            {
                self.want(id, &desired.table, connectors);
            }
        }
        for (id, state) in &mut self.states {
            let revision = state.encoded.revision;
            let secrets = proxies.get(id).map_or(&[][..], Vec::as_slice);
            let is_stored =
                !secrets.is_empty() && secrets.iter().all(|it| it.table_revision == Some(revision));
            if is_stored && state.encoded.first_format.is_none() {
                state.live = Some(VersionedTable {
                    revision,
                    table: state.wanted.clone(),
                });
            }
        }
    }

    fn want(&mut self, id: &TunnelId, table: &Arc<Table>, connectors: &[&Deployed]) {
        let state = self.states.entry(id.clone()).or_insert_with(|| TableState {
            wanted: table.clone(),
            encoded: encode(&mut self.last_revision, table, None),
            live: None,
        });
        let is_rolling = |it: &&Deployed| it.sidecar == SidecarState::Rolling;
        let may_have_old_pods = connectors.iter().any(is_rolling);
        let first_format = state.encoded.first_format.clone();
        let first_format = first_format.filter(|_| may_have_old_pods);
        // The pointers only save the comparison.
        let is_same = Arc::ptr_eq(&state.wanted, table) || state.wanted == *table;
        if !is_same || first_format.is_some() != state.encoded.first_format.is_some() {
            state.encoded = encode(&mut self.last_revision, table, first_format);
        }
        state.wanted = table.clone();
    }
}

fn encode(
    last_revision: &mut u64,
    table: &Arc<Table>,
    first_format: Option<Arc<[u8]>>,
) -> EncodedTable {
    *last_revision += 1;
    let versioned = VersionedTable {
        revision: *last_revision,
        table: table.clone(),
    };
    EncodedTable {
        // Writing to memory does not fail, and a proxy would refuse an empty table.
        packed: versioned.encode().unwrap_or_default().into(),
        revision: versioned.revision,
        first_format,
    }
}
