//! The table as it travels to the proxy: gzip of JSON, with a format version.
//!
//! A proxy never serves a rule without a part that it does not know: it refuses the table, and keeps its
//! last one. So anything new is a new format, under a key of its own in the Secret.

use std::{
    borrow::Cow,
    io::{self, BufWriter, Read},
    sync::Arc,
};

use flate2::{Compression, CrcWriter, read::GzDecoder, write::GzEncoder};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{compact::compact, table::Table};

/// The format that is written, and its key in the table's Secret.
pub const VERSION: u32 = 2;
pub const KEY: &str = "table.v2.json.gz";
pub const FIRST_KEY: &str = "table.json.gz";
pub const MOST_UNPACKED: usize = 64 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct VersionedTable {
    /// Rises with each new table of a tunnel.
    pub revision: u64,
    pub table: Arc<Table>,
}

/// A [`VersionedTable`] as its Secret holds it.
#[derive(Clone, Default)]
pub struct PackedTable {
    pub revision: u64,
    pub bytes: Arc<[u8]>,
    pub unpacked_length: usize,
}

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    version: u32,
    #[serde(rename = "parcel")]
    content: T,
}

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("it is not gzip: {0}")]
    NotGzip(#[from] io::Error),
    #[error("it unpacks to more than {MOST_UNPACKED} bytes")]
    TooLarge,
    #[error("it has format version {0}, and this proxy knows none past {VERSION}")]
    Version(u32),
    /// The parser's own message could quote a private key.
    #[error("it is not a table (column {0} of its JSON)")]
    Malformed(usize),
}

impl From<serde_json::Error> for Unreadable {
    fn from(error: serde_json::Error) -> Self {
        Self::Malformed(error.column())
    }
}

/// What a Secret holds in the newest format that it has.
pub fn newest<T>(value_of: impl FnMut(&str) -> Option<T>) -> Option<T> {
    [KEY, FIRST_KEY].into_iter().find_map(value_of)
}

/// Format 1 lacks only what has a default. Its rules have one field more, which had no effect.
fn from_first_format(mut content: Value) -> Value {
    for rules in ["/table/rules", "/table/over_http/table/rules"] {
        let rules = content.pointer_mut(rules).and_then(Value::as_array_mut);
        for rule in rules.into_iter().flatten().filter_map(Value::as_object_mut) {
            rule.remove("is_sticky");
        }
    }
    content
}

impl PackedTable {
    pub fn of(table: &Arc<Table>, revision: u64) -> Self {
        let table = table.clone();
        // Writing to memory does not fail, and a proxy would refuse an empty table.
        VersionedTable { revision, table }
            .pack()
            .unwrap_or_default()
    }
}

impl VersionedTable {
    fn pack(&self) -> io::Result<PackedTable> {
        let packer = GzEncoder::new(Vec::new(), Compression::default());
        let mut writer = BufWriter::new(CrcWriter::new(packer));
        let envelope = Envelope {
            version: VERSION,
            content: self,
        };
        serde_json::to_writer(&mut writer, &envelope)?;
        let counter = writer.into_inner()?;
        Ok(PackedTable {
            revision: self.revision,
            unpacked_length: counter.crc().amount() as usize,
            bytes: counter.into_inner().finish()?.into(),
        })
    }

    pub fn decode(packed: &[u8]) -> Result<Self, Unreadable> {
        let mut json = Vec::new();
        let mut unpacker = GzDecoder::new(packed).take(MOST_UNPACKED as u64 + 1);
        if unpacker.read_to_end(&mut json)? > MOST_UNPACKED {
            return Err(Unreadable::TooLarge);
        }
        let Envelope::<&serde_json::value::RawValue> { version, content } =
            serde_json::from_slice(&json)?;
        if !(1..=VERSION).contains(&version) {
            return Err(Unreadable::Version(version));
        }
        let content: Cow<'_, str> = match version {
            1 => from_first_format(serde_json::from_str(content.get())?)
                .to_string()
                .into(),
            _ => content.get().into(),
        };
        let Self { revision, table } = serde_json::from_str(&content)?;
        drop(json);
        Ok(Self {
            revision,
            table: Arc::new(compact(&table)),
        })
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use proptest::{collection::vec, prelude::*, sample::Index};
    use serde_json::{Value, json};

    use super::*;
    use crate::routing::{Matcher, Request, Scheme};

    /// What released proxies read and released daemons write. Never edit it to make a test pass.
    const FIRST_FORMAT: &str = include_str!("table-v1.json");

    fn gzip(json: &[u8]) -> Vec<u8> {
        let mut packer = GzEncoder::new(Vec::new(), Compression::fast());
        packer.write_all(json).unwrap();
        packer.finish().unwrap()
    }

    fn sample() -> Value {
        serde_json::from_str(FIRST_FORMAT).unwrap()
    }

    /// The JSON pointer of every value.
    fn places(value: &Value, at: String) -> Vec<String> {
        let inner: Vec<_> = match value {
            Value::Object(fields) => fields.iter().map(|(key, it)| (key.clone(), it)).collect(),
            Value::Array(items) => (0..).map(|n: u32| n.to_string()).zip(items).collect(),
            _ => Vec::new(),
        };
        let below = inner
            .iter()
            .flat_map(|(key, it)| places(it, format!("{at}/{key}")));
        below.chain([at.clone()]).collect()
    }

    /// Each number, text, flag and empty list, by its place. A null says no more than its absence.
    fn leaves(value: &Value) -> Vec<(String, &Value)> {
        let all = places(value, String::new()).into_iter().map(|place| {
            let found = value.pointer(&place).unwrap();
            (place, found)
        });
        let is_leaf = |it: &Value| !it.is_null() && !it.is_object() && it.get(0).is_none();
        let mut leaves = Vec::from_iter(all.filter(|(_, it)| is_leaf(it)));
        leaves.sort_by_key(|(place, _)| place.clone());
        leaves
    }

    fn is_refused_or_usable(packed: &[u8]) {
        if let Ok(versioned) = VersionedTable::decode(packed) {
            assert_eq!(
                VersionedTable::decode(&versioned.pack().unwrap().bytes).unwrap(),
                versioned
            );
            let matcher = Matcher::new(versioned.table);
            for scheme in [Scheme::Http, Scheme::Https] {
                let request = Request {
                    scheme,
                    host: "shop.example.com",
                    port: None,
                    path: "/cart//",
                    query: "",
                    method: "GET",
                    headers: &http::HeaderMap::new(),
                };
                matcher.judge(&request, request.path);
            }
        }
    }

    #[test]
    fn the_first_format_is_read_whole() {
        let versioned = VersionedTable::decode(&gzip(FIRST_FORMAT.as_bytes())).unwrap();
        let packed = versioned.pack().unwrap().bytes;
        let written: Value = serde_json::from_reader(GzDecoder::new(&*packed)).unwrap();
        assert_eq!(written["version"], VERSION);
        let stored = regex::Regex::new(r#",\s*"is_sticky": \w+"#)
            .unwrap()
            .replace_all(FIRST_FORMAT, "");
        let stored: Value = serde_json::from_str(&stored).unwrap();
        assert!(!written.to_string().contains("null"));
        assert_eq!(leaves(&written["parcel"]), leaves(&stored["parcel"]));
    }

    #[test]
    fn what_the_json_repeats_is_held_once() {
        let mut twice = sample();
        let rules = &mut twice["parcel"]["table"]["rules"];
        *rules = json!([rules[0], rules[0]]);
        let table = VersionedTable::decode(&gzip(twice.to_string().as_bytes()))
            .unwrap()
            .table;
        let [one, other] = [0, 1].map(|index| table.rules[index].origins().next().unwrap());
        assert!(Arc::ptr_eq(&one.host, &other.host));
        assert!(Arc::ptr_eq(&one.options, &other.options));
    }

    #[test]
    fn a_new_field_anywhere_or_a_new_version_is_refused() {
        for place in places(&sample()["parcel"], "/parcel".to_owned()) {
            let mut later = sample();
            let object = later.pointer_mut(&place).unwrap().as_object_mut();
            if let Some(object) = object {
                object.insert("novelty".to_owned(), json!(true));
                assert!(
                    VersionedTable::decode(&gzip(later.to_string().as_bytes())).is_err(),
                    "{place}"
                );
            }
        }
        let refusal = VersionedTable::decode(&gzip(br#"{"version": 3, "parcel": []}"#));
        assert!(matches!(refusal, Err(Unreadable::Version(3))));
    }

    #[test]
    fn a_cut_parcel_is_refused() {
        let packed = gzip(FIRST_FORMAT.as_bytes());
        assert!((0..packed.len()).all(|length| VersionedTable::decode(&packed[..length]).is_err()));
    }

    proptest! {
        #![proptest_config(testbed::random::config())]

        #[test]
        fn damaged_bytes_cause_no_panic(damage in vec(any::<(Index, u8)>(), 1..4)) {
            let damaged = |mut bytes: Vec<u8>| {
                for (at, byte) in &damage {
                    *at.get_mut(&mut bytes) = *byte;
                }
                bytes
            };
            is_refused_or_usable(&damaged(gzip(FIRST_FORMAT.as_bytes())));
            is_refused_or_usable(&gzip(&damaged(FIRST_FORMAT.into())));
        }

        #[test]
        fn odd_values_cause_no_panic(place: Index, number: u64, text in ".{0,8}") {
            let places = places(&sample(), String::new());
            for odd in [json!(number), json!(number % 4), json!(text), json!([]), json!(null)] {
                let mut versioned = sample();
                *versioned.pointer_mut(place.get::<String>(&places)).unwrap() = odd;
                is_refused_or_usable(&gzip(versioned.to_string().as_bytes()));
            }
        }
    }
}
