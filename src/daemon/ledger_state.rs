//! The ledger as it should be, and as its Secret has it.

use std::collections::BTreeSet;

use crate::{
    api::{
        Key, Kind, Name,
        owned::{Action, Owned},
        snapshot::Snapshot,
    },
    cluster::Writer,
    reconcile::ledger::Ledger,
    routing::Hostname,
};

pub struct LedgerState {
    name: Name,
    wanted: Ledger,
    /// `wanted`, once it has been encoded.
    secret: Option<Owned>,
    /// What the Secret was last known to say.
    stored: Ledger,
}

impl LedgerState {
    pub fn new(name: Name, stored: Ledger) -> Self {
        Self {
            name,
            wanted: stored.clone(),
            secret: None,
            stored,
        }
    }

    pub fn wanted(&self) -> &Ledger {
        &self.wanted
    }

    pub fn want(&mut self, wanted: Ledger) {
        if wanted != self.wanted {
            self.secret = None;
        }
        self.wanted = wanted;
    }

    pub fn key(&self) -> Key {
        Key::new(Kind::Secret, &self.name)
    }

    pub fn stored(&self) -> &Ledger {
        &self.stored
    }

    pub fn unsaved(&self) -> BTreeSet<Hostname> {
        self.wanted.unsaved(&self.stored)
    }

    /// What makes the Secret say what is wanted, unless it does already.
    pub fn write(
        &mut self,
        snapshot: &Snapshot,
        installation: &str,
        writer: &Writer,
    ) -> Option<(Key, Action)> {
        let key = self.key();
        if self.wanted == Ledger::default() {
            return snapshot.get(&key).map(|_| (key, Action::Delete));
        }
        let secret = self
            .secret
            .get_or_insert_with(|| self.wanted.secret(&self.name, installation));
        if writer.is_untouched(&key, snapshot) && secret.is_in_step(snapshot) {
            self.stored = self.wanted.clone();
            return None;
        }
        Some(secret.clone().apply())
    }
}
