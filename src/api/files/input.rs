//! Reads files into documents, within one limit on all of them together.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
    sync::Arc,
};

use anyhow::{Context, anyhow, bail};
use encoding_rs::UTF_8;
use serde_json::Value;

use super::{
    documents::{self, Expansion},
    hints, paths,
    place::{Fault, Place},
};

const MOST_BYTES: u64 = 128 << 20;

/// What becomes of a file or a document that cannot be read.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum OnError {
    #[default]
    Stop,
    KeepGoing,
}

#[derive(Default)]
pub struct Input {
    bytes_read: u64,
    expansion: Expansion,
}

impl Input {
    /// Each document as JSON. `-` is standard input.
    pub fn read_file(&mut self, path: &Path) -> anyhow::Result<Vec<(Place, String)>> {
        if path == Path::new(paths::STDIN) {
            return self.read("stdin", io::stdin().lock());
        }
        let name = path.display().to_string();
        let file = File::open(path).with_context(|| format!("cannot read {name}"))?;
        self.read(&name, file)
    }

    pub fn read(&mut self, file: &str, source: impl Read) -> anyhow::Result<Vec<(Place, String)>> {
        let mut bytes = Vec::new();
        let room = MOST_BYTES.saturating_sub(self.bytes_read);
        source
            .take(room + 1)
            .read_to_end(&mut bytes)
            .with_context(|| format!("cannot read {file}"))?;
        self.bytes_read += bytes.len() as u64;
        if self.is_over_limit() {
            bail!(
                "{file}: the input is over the size limit of {} MiB",
                MOST_BYTES >> 20
            );
        }
        let documents = self
            .parse(bytes)
            .map_err(|Fault { line, why }| anyhow!("{file}:{line}: {why}"))?;
        let file = Arc::<str>::from(file);
        let place = |line| Place {
            file: file.clone(),
            line,
        };
        let placed = documents
            .into_iter()
            .map(|(line, json)| (place(line), json));
        Ok(placed.collect())
    }

    pub fn is_over_limit(&self) -> bool {
        self.bytes_read > MOST_BYTES
    }

    fn parse(&mut self, bytes: Vec<u8>) -> Result<Vec<(u64, String)>, Fault> {
        // A byte-order mark overrides the encoding.
        let (text, _, is_malformed) = UTF_8.decode(&bytes);
        if is_malformed {
            let is_sound = |line: &&str| !line.contains(char::REPLACEMENT_CHARACTER);
            return Err(Fault {
                line: text.lines().take_while(is_sound).count() as u64 + 1,
                why: "this is not UTF-8, or UTF-16 with a byte-order mark; save the file as UTF-8"
                    .to_owned(),
            });
        }
        // Files that were joined with `cat` have a mark at the start of each, which YAML refuses.
        let text = text.replace("\n\u{FEFF}", "\n");
        drop(bytes);
        documents::parse(&text, &mut self.expansion).map_err(|fault| hints::add(&text, fault))
    }
}

/// A file that holds mappings of any sort.
pub fn read_documents(path: &Path) -> anyhow::Result<Vec<Value>> {
    as_values(Input::default().read_file(path)?)
}

/// The same, of a text within a document.
pub fn parse_documents(name: &str, text: &str) -> anyhow::Result<Vec<Value>> {
    as_values(Input::default().read(name, text.as_bytes())?)
}

fn as_values(documents: Vec<(Place, String)>) -> anyhow::Result<Vec<Value>> {
    documents
        .iter()
        .map(|(_, json)| Ok(serde_json::from_str(json)?))
        .collect()
}
