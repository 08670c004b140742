//! Who holds each hostname that can have only one owner.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use crate::routing::Hostname;

/// Each is a namespace.
#[derive(Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Holders {
    /// Of its DNS record.
    pub records: BTreeMap<Hostname, Box<str>>,
    /// Under `exclusiveHostnames`, by GatewayClass.
    pub exclusive: BTreeMap<String, BTreeMap<Hostname, Box<str>>>,
}

impl Holders {
    /// The hostnames that `other` gives to another namespace, or to none.
    pub fn news<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Hostname> {
        let by_class = self
            .exclusive
            .iter()
            .map(|(class, held)| (held, other.exclusive.get(class)));
        by_class
            .chain([(&self.records, Some(&other.records))])
            .flat_map(|(own, theirs)| {
                let changed = own.iter().filter(move |(name, holder)| {
                    theirs.and_then(|it| it.get(*name)) != Some(holder)
                });
                changed.map(|(name, _)| name)
            })
    }

    /// Leaves these namespaces what they held `earlier`, whatever claims there are now.
    pub fn keep(&mut self, earlier: &Self, namespaces: &BTreeSet<&str>) {
        if namespaces.is_empty() {
            return;
        }
        let theirs = |held: &BTreeMap<Hostname, Box<str>>| {
            let mut held = held.clone();
            held.retain(|_, holder| namespaces.contains(&**holder));
            held
        };
        self.records.extend(theirs(&earlier.records));
        for (class, held) in &earlier.exclusive {
            self.exclusive
                .entry(class.clone())
                .or_default()
                .extend(theirs(held));
        }
    }
}
