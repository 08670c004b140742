//! Where each guard has been admitted, and beside whose rules. The ledger keeps it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{api::Key, routing::Hostname};

/// By route. A hostname is here only if a listener supplied it, or another namespace had rules for it.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Admissions(pub BTreeMap<String, ByHostname>);

pub type ByHostname = BTreeMap<Hostname, Neighbours>;
/// For each other namespace, the digests of the paths that were guarded beside its rules. A route that is
/// no longer admitted cannot add to them.
type Neighbours = BTreeMap<Box<str>, BTreeSet<String>>;

impl Admissions {
    pub fn of(&self, route: &Key) -> Option<&ByHostname> {
        self.0.get(&route.to_string())
    }

    /// The hostnames of which it knows more than `other` does.
    pub fn news<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Hostname> {
        let changed = self
            .0
            .iter()
            .filter(|(route, own)| other.0.get(*route) != Some(own));
        changed.flat_map(|(_, own)| own.keys())
    }
}
