//! What the daemon must know after a restart, and no other object says. It is kept in one Secret.
//!
//! Losing it is safe: age decides again who holds a hostname, and a move back may need an adoption.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    access::Applications,
    api::{Key, Kind, Name, secret::SecretContent},
    routing::Hostname,
    snapshot::Snapshot,
    workloads::owned::{Action, Owned},
};

const KEY: &str = "ledger.json";
const VERSION: u32 = 1;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    pub holders: Arc<Holders>,
    /// By tunnel id.
    pub footprints: BTreeMap<String, Footprint>,
    /// Digests of the standing Warning Events that have been recorded.
    pub warnings: BTreeSet<String>,
    /// Without them, protected rules answer 503 until Cloudflare has been asked.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub applications: Arc<Applications>,
    /// The Gateways that Ingresses lead to.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub with_ingresses: BTreeSet<String>,
    /// For the commands, where it is not the usual one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster_domain: Option<String>,
}

/// The namespace that serves each hostname which can have only one owner.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Holders {
    /// Of its DNS record.
    pub records: BTreeMap<Hostname, Box<str>>,
    /// Under `exclusiveHostnames`, by GatewayClass.
    pub exclusive: BTreeMap<String, BTreeMap<Hostname, Box<str>>>,
}

impl Holders {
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

/// What we have on a tunnel that no Gateway's status names as adopted.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Footprint {
    /// The uids of the Gateways that have left it, or are moving to it.
    pub gateways: BTreeSet<Arc<str>>,
    /// Digests of the rules that we wrote.
    pub rules: Arc<BTreeSet<String>>,
}

#[derive(Serialize, Deserialize)]
struct Stored<L> {
    version: u32,
    #[serde(flatten)]
    ledger: L,
}

impl From<&SecretContent> for Ledger {
    fn from(secret: &SecretContent) -> Self {
        let stored = serde_json::from_str::<Stored<Self>>(secret.get(KEY).unwrap_or_default());
        stored.map(|stored| stored.ledger).unwrap_or_default()
    }
}

impl Ledger {
    pub fn name(namespace: &str, installation: &str) -> Name {
        Name::new(namespace, &format!("tunnelgate-ledger-{installation}"))
    }

    /// `None` until its Secret has been read. One that is absent or makes no sense is empty.
    pub fn read(snapshot: &Snapshot, name: &Name) -> Option<Self> {
        let Some(content) = snapshot.secret_contents.get(name) else {
            return (!snapshot.secrets.contains_key(name)).then(Self::default);
        };
        content.as_ref().ok().map(Self::from)
    }

    /// What makes the Secret say this, unless it does already.
    pub fn write(
        &self,
        snapshot: &Snapshot,
        name: &Name,
        installation: &str,
    ) -> Option<(Key, Action)> {
        let key = Key::new(Kind::Secret, name);
        if *self == Self::default() {
            return snapshot.get(&key).map(|_| (key, Action::Delete));
        }
        let text = serde_json::to_string(&Stored {
            version: VERSION,
            ledger: self,
        })
        .ok()?;
        let body = json!({"data": {KEY: BASE64_STANDARD.encode(text)}});
        let secret = Owned::new(key, installation, body);
        (!secret.is_in_step(snapshot)).then(|| secret.apply())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_keeps_its_format() {
        let text = r#"{"version":1,"holders":{"records":{"a.com":"shop"},"exclusive":{"cf":{"*.b.com":"blog"}}},"footprints":{"id":{"gateways":["uid"],"rules":["digest"]}},"warnings":["digest"]}"#;
        let stored: Stored<Ledger> = serde_json::from_str(text).unwrap();
        assert_eq!(
            &*stored.ledger.holders.records[&Hostname::lenient("a.com")],
            "shop"
        );
        assert_eq!(serde_json::to_string(&stored).unwrap(), text);
    }
}
