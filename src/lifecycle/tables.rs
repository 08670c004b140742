//! The table that each tunnel's proxy should hold: the translation's, and what is still moving away.

use std::{collections::BTreeMap, sync::Arc};

use super::{lag::Lag, leaving};
use crate::{
    api::secret::SecretContent,
    cloudflared::{self, Rules},
    identity::TunnelId,
    routing::{
        Hostname, Match, Rule, Table,
        parcel::{self, Parcel},
    },
    translate::Translation,
    workloads::{Delivery, Deployed},
};

#[derive(Default)]
pub struct Tables {
    shipments: BTreeMap<TunnelId, Shipment>,
    last_revision: u64,
}

struct Shipment {
    table: Arc<Table>,
    delivery: Delivery,
    /// The translation's table that it was last compared with.
    source: Arc<Table>,
    /// One rule to the proxy for each hostname or path that it has and `source` lacks.
    leaving: Rules,
    /// The `source` of the newest table that its Secret has been seen to hold.
    delivered: Option<Arc<Table>>,
}

impl Tables {
    /// Revisions start above `clock`, so that they rise even where a Secret was lost.
    pub fn new(clock: u64) -> Self {
        Self {
            shipments: BTreeMap::new(),
            last_revision: clock,
        }
    }

    /// Takes up what an earlier leader has stored. What cannot be read is written anew.
    pub fn restore(&mut self, id: &TunnelId, secret: &SecretContent) {
        let read = |packed: Option<&[u8]>| Parcel::decode(packed?).ok();
        let Some(Parcel { revision, table }) = read(parcel::newest(|key| secret.bytes(key))) else {
            return;
        };
        self.last_revision = self.last_revision.max(revision);
        let first_format = secret.bytes(parcel::FIRST_KEY);
        let delivery = Delivery {
            first_format: first_format.map(Arc::from),
            ..match secret.bytes(parcel::KEY) {
                Some(stored) => Delivery {
                    parcel: stored.into(),
                    digest: revision.to_string(),
                    first_format: None,
                },
                None => self.pack(&table),
            }
        };
        let delivered = Some(read(first_format).map_or_else(|| table.clone(), |it| it.table));
        let leaving = leaving::find(&table, &Table::default());
        self.shipments.insert(
            id.clone(),
            Shipment {
                source: table.clone(),
                table,
                delivery,
                leaving,
                delivered,
            },
        );
    }

    pub(super) fn delivery(&self, id: &TunnelId) -> Option<&Delivery> {
        Some(&self.shipments.get(id)?.delivery)
    }

    pub(super) fn table(&self, id: &TunnelId) -> Option<&Table> {
        Some(&self.shipments.get(id)?.table)
    }

    /// The newest table, and the one that its Secret is known to hold.
    pub(super) fn in_use(&self, id: &TunnelId) -> impl Iterator<Item = &Arc<Table>> {
        let shipment = self.shipments.get(id).into_iter();
        shipment.flat_map(|it| [&it.table].into_iter().chain(&it.delivered))
    }

    /// One rule to the proxy for each hostname or path that it has, and the tunnel's routes no longer do.
    pub(super) fn leaving(&self, id: &TunnelId) -> &[Arc<cloudflared::Rule>] {
        self.shipments
            .get(id)
            .map_or(&[], |shipment| &shipment.leaving)
    }

    /// Notes the hostnames that have left since the last shipment, and what has reached the Secrets.
    /// Returns the lag of each tunnel that needs its proxy.
    pub fn survey(
        &mut self,
        translation: &Translation,
        connectors: &[Deployed],
    ) -> BTreeMap<TunnelId, Lag> {
        let in_use = |id: &TunnelId| {
            translation
                .tunnels
                .iter()
                .find(|tunnel| tunnel.key.id() == Some(id))
        };
        let nothing = Table::default();
        let connectors_of = |id: TunnelId| connectors.iter().filter(move |it| it.tunnel == id);
        self.shipments
            .retain(|id, _| in_use(id).is_some() || connectors_of(id.clone()).next().is_some());
        for (id, shipment) in &mut self.shipments {
            let delivery = &mut shipment.delivery;
            if delivery.first_format.is_some()
                && connectors_of(id.clone()).all(|it| it.reads_our_tables)
            {
                delivery.first_format = None;
                delivery.digest.push('+');
            }
            let digest = Some(&delivery.digest);
            if delivery.first_format.is_none()
                && connectors_of(id.clone()).any(|it| it.table_digest.as_ref() == digest)
            {
                shipment.delivered = Some(shipment.source.clone());
            }
            match in_use(id) {
                Some(tunnel) if Arc::ptr_eq(&tunnel.table, &shipment.source) => {}
                Some(tunnel) => shipment.leaving = leaving::find(&shipment.table, &tunnel.table),
                None => shipment.leaving = leaving::find(&shipment.table, &nothing),
            }
        }
        let mut lags = BTreeMap::new();
        for tunnel in translation
            .tunnels
            .iter()
            .filter(|tunnel| tunnel.needs_proxy)
        {
            let Some(id) = tunnel.key.id() else { continue };
            let delivered = self
                .shipments
                .get(id)
                .and_then(|shipment| shipment.delivered.as_deref());
            if !delivered.is_some_and(|delivered| std::ptr::eq(delivered, &*tunnel.table)) {
                lags.insert(
                    id.clone(),
                    Lag::between(delivered.unwrap_or(&nothing), &tunnel.table),
                );
            }
        }
        lags
    }

    /// Packs `source`, with what is `kept` of all that is leaving, unless that is shipped already.
    pub(super) fn ship(
        &mut self,
        id: &TunnelId,
        source: &Arc<Table>,
        kept: &Rules,
        is_moving: impl Fn(&Hostname, &Rule, &Match) -> bool,
    ) {
        let table = match self.shipments.get(id) {
            Some(last) if Arc::ptr_eq(&last.source, source) && last.leaving.len() == kept.len() => {
                return;
            }
            Some(last) if !kept.is_empty() => {
                Arc::new(leaving::keep(source, &last.table, kept, is_moving))
            }
            _ => source.clone(),
        };
        let last = self.shipments.remove(id);
        let mut delivered = last.as_ref().and_then(|last| last.delivered.clone());
        let delivery = match last {
            Some(last) if last.table == table => {
                if delivered
                    .as_ref()
                    .is_some_and(|old| Arc::ptr_eq(old, &last.source))
                {
                    delivered = Some(source.clone());
                }
                last.delivery
            }
            last => Delivery {
                first_format: last.and_then(|it| it.delivery.first_format),
                ..self.pack(&table)
            },
        };
        let leaving = leaving::find(&table, source);
        self.shipments.insert(
            id.clone(),
            Shipment {
                table,
                delivery,
                source: source.clone(),
                leaving,
                delivered,
            },
        );
    }

    pub(super) fn forget(&mut self, id: &TunnelId) {
        self.shipments.remove(id);
    }

    fn pack(&mut self, table: &Arc<Table>) -> Delivery {
        self.last_revision += 1;
        let parcel = Parcel {
            revision: self.last_revision,
            table: table.clone(),
        };
        // Writing to memory does not fail, and a proxy would refuse an empty parcel.
        Delivery {
            parcel: parcel.encode().unwrap_or_default().into(),
            digest: parcel.revision.to_string(),
            first_format: None,
        }
    }
}
