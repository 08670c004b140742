//! What a leader carries from one decision to the next. The ledger keeps part of it for the next leader.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::jiff::Timestamp;
use tokio::time::Instant;

use crate::{
    api::Name,
    cluster::events::Notice,
    ledger::Ledger,
    lifecycle::{History, Tables},
    settings::CLUSTER_DOMAIN,
    snapshot::Snapshot,
    translate::Memory,
    workloads::{Deployed, table_name},
};

pub struct Term {
    pub history: History,
    /// When time alone will change the last decision.
    pub wake_at: Option<Instant>,
    /// The digests of the notices that have been given, and still hold.
    noticed: BTreeSet<String>,
    /// Those about mistakes in objects, which can stand for longer than their Events are kept.
    standing: BTreeSet<String>,
}

impl Term {
    /// The Secrets that a term begins with.
    pub fn secrets(ledger: &Name, connectors: &[Deployed]) -> Vec<Name> {
        let with_table = connectors
            .iter()
            .filter(|connector| connector.table_digest.is_some());
        with_table
            .map(|connector| table_name(&connector.name))
            .chain([ledger.clone()])
            .collect()
    }

    /// `None` until [`Self::secrets`] have been read.
    pub fn begin(
        snapshot: &Snapshot,
        ledger: &Name,
        connectors: &[Deployed],
        memory: &mut Memory,
    ) -> Option<Self> {
        let mut tables = Tables::new(Timestamp::now().as_millisecond().unsigned_abs());
        for connector in connectors
            .iter()
            .filter(|connector| connector.table_digest.is_some())
        {
            // One that cannot be read is written anew, and holds up no other tunnel.
            if let Ok(secret) = snapshot.secret_contents.get(&table_name(&connector.name))? {
                tables.restore(&connector.tunnel, secret);
            }
        }
        let ledger = Ledger::read(snapshot, ledger)?;
        memory.recall(&ledger);
        Some(Self::new(ledger, tables))
    }

    fn new(ledger: Ledger, tables: Tables) -> Self {
        Self {
            history: History::new(ledger.footprints, tables),
            wake_at: None,
            noticed: ledger.warnings.clone(),
            standing: ledger.warnings,
        }
    }

    /// Of all the notices that hold now, those that have not been given yet.
    pub fn news_among(&mut self, standing: Vec<Notice>, passing: Vec<Notice>) -> Vec<Notice> {
        let by_digest = |notice: Notice| (notice.digest(""), notice);
        let mut notices: BTreeMap<String, Notice> = standing.into_iter().map(by_digest).collect();
        self.standing = notices.keys().cloned().collect();
        notices.extend(passing.into_iter().map(by_digest));
        let given = std::mem::replace(&mut self.noticed, notices.keys().cloned().collect());
        notices.retain(|digest, _| !given.contains(digest));
        notices.into_values().collect()
    }

    pub fn ledger(&self, memory: &Memory, cluster_domain: &str) -> Ledger {
        Ledger {
            holders: memory.holders.clone(),
            applications: memory.applications.clone(),
            footprints: self.history.footprints.clone(),
            warnings: self.standing.clone(),
            with_ingresses: memory.with_ingresses.clone(),
            cluster_domain: (cluster_domain != CLUSTER_DOMAIN).then(|| cluster_domain.to_owned()),
        }
    }
}
