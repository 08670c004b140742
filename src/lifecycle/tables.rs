//! The table that each proxy should hold, and the one that its pods are known to have.

use std::{collections::BTreeMap, sync::Arc};

use crate::{
    api::secret::SecretContent,
    identity::TunnelId,
    routing::{
        Table,
        parcel::{self, Parcel},
    },
    translate::Translation,
    workloads::{Deployed, EncodedTable, SidecarState},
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
    pub live: Option<Parcel>,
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
            secret
                .bytes(key)
                .and_then(|packed| Some((packed, Parcel::decode(packed).ok()?)))
        };
        let (current, first) = (read(parcel::KEY), read(parcel::FIRST_KEY));
        let (_, newest) = current.as_ref().or(first.as_ref())?;
        self.last_revision = self.last_revision.max(newest.revision);
        let (wanted, first_format) = (
            newest.table.clone(),
            first.as_ref().map(|(packed, _)| Arc::from(*packed)),
        );
        let encoded = match &current {
            Some((packed, stored)) => EncodedTable {
                packed: Arc::from(*packed),
                revision: stored.revision,
                first_format,
            },
            None => encode(&mut self.last_revision, &wanted, first_format),
        };
        let live = first.or(current).map(|(_, stored)| stored);
        self.states.insert(
            id.clone(),
            TableState {
                wanted: wanted.clone(),
                encoded,
                live,
            },
        );
        Some(wanted)
    }

    /// Encodes the tables that have changed, and notes which have reached their Secrets.
    pub fn update(&mut self, translation: &Translation, connectors: &[Deployed]) {
        let with_table = |id: &TunnelId| -> Vec<&Deployed> {
            connectors
                .iter()
                .filter(|it| it.tunnel == *id && it.table_revision.is_some())
                .collect()
        };
        let may_have_proxy = |id: &TunnelId| {
            let mut connectors = translation
                .tunnels
                .iter()
                .filter_map(|it| it.connector.as_ref());
            connectors.any(|it| it.tunnel == *id && it.sidecar.is_some())
                || !with_table(id).is_empty()
        };
        self.states.retain(|id, _| may_have_proxy(id));
        for (id, desired) in translation.desired() {
            if may_have_proxy(id) && !translation.held.contains(id) {
                self.want(id, &desired.table, &with_table(id));
            }
        }
        for (id, state) in &mut self.states {
            let (revision, secrets) = (state.encoded.revision, with_table(id));
            let is_stored =
                !secrets.is_empty() && secrets.iter().all(|it| it.table_revision == Some(revision));
            if is_stored && state.encoded.first_format.is_none() {
                state.live = Some(Parcel {
                    revision,
                    table: state.wanted.clone(),
                });
            }
        }
    }

    fn want(&mut self, id: &TunnelId, table: &Arc<Table>, connectors: &[&Deployed]) {
        let Some(state) = self.states.get_mut(id) else {
            let encoded = encode(&mut self.last_revision, table, None);
            self.states.insert(
                id.clone(),
                TableState {
                    wanted: table.clone(),
                    encoded,
                    live: None,
                },
            );
            return;
        };
        let may_have_old_pods = connectors
            .iter()
            .any(|it| it.sidecar == SidecarState::Rolling);
        let first_format = state
            .encoded
            .first_format
            .clone()
            .filter(|_| may_have_old_pods);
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
    let versioned = Parcel {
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
