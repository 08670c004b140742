//! What the daemon must know after a restart, and no other object says. It is kept in one Secret.
//!
//! The daemon runs without it. CONTRIBUTING.md lists what each part costs if it is lost.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::{self, BufReader, Write},
    sync::Arc,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    api::{Key, Kind, Name, identity::TunnelId, owned::Owned, secret::SecretContent},
    routing::{Hostname, OriginOptions},
    translate::{Admissions, Holders, Memory, Plane, logins::Applications},
};

/// Format 2 names each hostname once. Format 1 has `holders` in place of `hostnames`, and is never packed.
const VERSION: u32 = 2;
/// A small ledger stays readable to people. A large one is packed, so that it holds as many hostnames as a table does.
const PLAIN_KEY: &str = "ledger.json";
const PACKED_KEY: &str = "ledger.json.gz";
const LARGEST_PLAIN: usize = 64 << 10;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    #[serde(skip_serializing)]
    pub holders: Arc<Holders>,
    /// By tunnel id.
    pub footprints: BTreeMap<String, WrittenRules>,
    /// By id, those that wait for the proxy, lack its image, or have an `originRequest` of their own.
    pub tunnels: BTreeMap<String, TunnelEntry>,
    pub admissions: Arc<Admissions>,
    /// Digests of the standing Warning Events that have been recorded.
    pub warnings: BTreeSet<String>,
    /// Without them, protected rules answer 503 until Cloudflare has been asked.
    pub applications: Arc<Applications>,
    /// The Gateways that Ingresses lead to.
    pub with_ingresses: BTreeSet<String>,
    /// The Gateways that have had private routes.
    pub with_private_routes: BTreeSet<String>,
    /// The uid of `kube-system`, which a restored copy does not share. Absent where no tunnel could be fought over.
    pub cluster: Option<String>,
    pub taken_over: TakenOver,
    /// For the commands, where it is not the usual one.
    pub cluster_domain: Option<String>,
}

/// The type and content of the records that each name had before it was last taken over.
pub type TakenOver = BTreeMap<Hostname, String>;

/// What we have on a tunnel that no Gateway's status names as adopted.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WrittenRules {
    /// The uids of the Gateways that have left it, or are moving to it.
    pub gateways: BTreeSet<Arc<str>>,
    /// Digests of the rules that we wrote.
    pub rules: Arc<BTreeSet<String>>,
}

/// What a translation must know of a tunnel before Cloudflare has been asked.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TunnelEntry {
    pub plane: Plane,
    pub origin_defaults: Arc<OriginOptions>,
}

/// The namespace that holds a hostname's record, and the one that holds the hostname in each class.
type StoredHolders = (Option<Box<str>>, BTreeMap<String, Box<str>>);

#[derive(Serialize, Deserialize)]
struct Stored<L> {
    version: u32,
    #[serde(default)]
    hostnames: BTreeMap<Hostname, StoredHolders>,
    #[serde(flatten)]
    ledger: L,
}

impl Ledger {
    pub fn name(namespace: &str, installation: &str) -> Name {
        Name::new(namespace, &format!("tunnelgate-ledger-{installation}"))
    }

    /// `None` for one that makes no sense.
    pub fn decode(secret: &SecretContent) -> Option<Self> {
        let stored: Stored<Self> = match secret.bytes(PACKED_KEY) {
            Some(packed) => serde_json::from_reader(BufReader::new(GzDecoder::new(packed))).ok()?,
            None => serde_json::from_str(secret.get(PLAIN_KEY)?).ok()?,
        };
        let mut ledger = stored.ledger;
        let holders = Arc::make_mut(&mut ledger.holders);
        for (hostname, (of_record, by_class)) in stored.hostnames {
            if let Some(holder) = of_record {
                holders.records.insert(hostname.clone(), holder);
            }
            for (class, holder) in by_class {
                let held = holders.exclusive.entry(class).or_default();
                held.insert(hostname.clone(), holder);
            }
        }
        Some(ledger)
    }

    /// The Secret that says this.
    pub fn secret(&self, name: &Name, installation: &str) -> Owned {
        // Writing to memory does not fail.
        let (key, bytes) = self.encode().unwrap_or_default();
        let body = json!({"data": {key: BASE64_STANDARD.encode(bytes)}});
        Owned::new(Key::new(Kind::Secret, name), installation, body)
    }

    /// With its key.
    fn encode(&self) -> io::Result<(&'static str, Vec<u8>)> {
        let of_records = self.holders.records.clone().into_iter();
        let entry = |(hostname, holder)| (hostname, (Some(holder), BTreeMap::new()));
        let mut stored = Stored {
            version: VERSION,
            hostnames: of_records.map(entry).collect(),
            ledger: self,
        };
        for (class, held) in &self.holders.exclusive {
            for (hostname, holder) in held {
                let (_, by_class) = stored.hostnames.entry(hostname.clone()).or_default();
                by_class.insert(class.clone(), holder.clone());
            }
        }
        let plain = serde_json::to_vec(&stored)?;
        if plain.len() <= LARGEST_PLAIN {
            return Ok((PLAIN_KEY, plain));
        }
        let mut packer = GzEncoder::new(Vec::new(), Compression::default());
        packer.write_all(&plain)?;
        Ok((PACKED_KEY, packer.finish()?))
    }

    /// Gives a translation what an earlier leader knew.
    pub fn recall(&self, memory: &mut Memory) {
        memory.holders = self.holders.clone();
        memory.admissions = self.admissions.clone();
        memory.applications = self.applications.clone();
        memory.with_ingresses = self.with_ingresses.clone();
        memory.with_private_routes = self.with_private_routes.clone();
        for (id, entry) in &self.tunnels {
            if let Ok(id) = TunnelId::parse(id) {
                let known = memory.tunnels.entry(id).or_default();
                (known.plane, known.origin_defaults) = (entry.plane, entry.origin_defaults.clone());
            }
        }
    }

    /// The hostnames whose holders or guards `stored` does not know.
    pub fn unsaved(&self, stored: &Self) -> BTreeSet<Hostname> {
        let holders = self.holders.news(&stored.holders);
        let admissions = self.admissions.news(&stored.admissions);
        holders.chain(admissions).cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::Secret;

    use super::*;

    fn decode(secret: serde_json::Value) -> Option<Ledger> {
        Ledger::decode(&serde_json::from_value::<Secret>(secret).unwrap().into())
    }

    fn through_its_secret(ledger: &Ledger) -> Option<Ledger> {
        decode(
            ledger
                .secret(&Name::of("a/ledger"), "installation")
                .manifest,
        )
    }

    #[test]
    fn the_first_format_is_read_whole() {
        let text = r#"{"version":1,"holders":{"records":{"a.com":"shop"},"exclusive":{"cf":{"*.b.com":"blog"}}},"footprints":{"id":{"gateways":["uid"],"rules":["digest"]}},"warnings":["digest"]}"#;
        let ledger = decode(json!({"stringData": {PLAIN_KEY: text}})).unwrap();
        assert_eq!(
            &*ledger.holders.records[&Hostname::lenient("a.com")],
            "shop"
        );
        assert_eq!(
            &*ledger.holders.exclusive["cf"][&Hostname::lenient("*.b.com")],
            "blog"
        );
        assert!(
            ledger.footprints["id"].rules.contains("digest") && ledger.warnings.contains("digest")
        );
        assert!(through_its_secret(&ledger) == Some(ledger));
        assert!(decode(json!({"stringData": {PACKED_KEY: "damaged"}})).is_none());
    }

    #[test]
    fn thousands_of_long_hostnames_fit_in_a_secret() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut label = || String::from_iter((0..60).map(|_| random.lowercase()));
        let names = (0..6000).map(|_| Hostname::lenient(&[label(), label(), label()].join(".")));
        let held: BTreeMap<_, _> = names.map(|name| (name, "shop".into())).collect();
        let holders = Holders {
            records: held.clone(),
            exclusive: [("cf".to_owned(), held)].into(),
        };
        let ledger = Ledger {
            holders: Arc::new(holders),
            ..Ledger::default()
        };
        assert!(ledger.encode().unwrap().1.len() < 1 << 20);
        assert!(through_its_secret(&ledger) == Some(ledger));
    }
}
