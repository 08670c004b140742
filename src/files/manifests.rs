//! Does to the objects of files what `kubectl apply` and the API server would, and keeps them.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, anyhow, bail};
use k8s_openapi::api::core::v1::Secret;
use serde::Deserialize;
use serde_json::Value;

use super::{
    documents::{self, Expansion},
    paths,
    place::{Fault, Place},
    policy::{self, ForeignPolicy},
    scalars, text,
    unserved::UnservedRoute,
};
use crate::{
    api::{GATEWAY_GROUP, Key, Kind, Name, OUR_GROUP, RawObject},
    snapshot::Snapshot,
};

/// The limit on all input together.
const MOST_BYTES: u64 = 128 << 20;
const NAME_LABEL: &str = "kubernetes.io/metadata.name";

#[derive(Default)]
pub struct Manifests {
    pub snapshot: Snapshot,
    pub places: BTreeMap<Key, Place>,
    /// Objects of other kinds that attach to a Gateway or route.
    pub policies: Vec<ForeignPolicy>,
    pub unserved: Vec<UnservedRoute>,
    /// What was passed over or replaced.
    pub notes: Vec<String>,
    bytes_read: u64,
    expansion: Expansion,
}

impl Manifests {
    /// Each path is a file, a folder or `-` for standard input.
    pub fn read(paths: &[PathBuf]) -> anyhow::Result<Self> {
        let mut all = Self::default();
        for path in paths::expand(paths, &mut all.notes)? {
            if path == Path::new(paths::STDIN) {
                all.add("stdin", io::stdin().lock())?;
            } else {
                let name = path.display().to_string();
                let file = File::open(&path).with_context(|| format!("cannot read {name}"))?;
                all.add(&name, file)?;
            }
        }
        Ok(all)
    }

    pub fn add(&mut self, file: &str, source: impl Read) -> anyhow::Result<()> {
        let mut bytes = Vec::new();
        let room = MOST_BYTES.saturating_sub(self.bytes_read);
        source
            .take(room + 1)
            .read_to_end(&mut bytes)
            .with_context(|| format!("cannot read {file}"))?;
        self.bytes_read += bytes.len() as u64;
        if self.bytes_read > MOST_BYTES {
            let mebibytes = MOST_BYTES >> 20;
            bail!("{file}: the input is over the size limit of {mebibytes} MiB");
        }
        self.add_documents(file.into(), bytes)
            .map_err(|Fault { line, why }| anyhow!("{file}:{line}: {why}"))
    }

    fn add_documents(&mut self, file: Arc<str>, bytes: Vec<u8>) -> Result<(), Fault> {
        let text = text::decode(&bytes)?;
        drop(bytes);
        let objects = documents::parse(&text, &mut self.expansion)
            .map_err(|fault| text::add_hint(&text, fault))?;
        for (line, json) in objects {
            let file = file.clone();
            self.add_object(&json, Place { file, line })
                .map_err(|why| Fault { line, why })?;
        }
        Ok(())
    }

    fn add_object(&mut self, json: &str, place: Place) -> Result<(), String> {
        let mut object: Value = serde_json::from_str(json).map_err(|error| error.to_string())?;
        let Some(kind_name) = object["kind"].as_str() else {
            self.notes
                .push(format!("{place}: passed over a document that has no kind"));
            return Ok(());
        };
        let Some(version) = object["apiVersion"].as_str() else {
            if Kind::ALL
                .iter()
                .any(|kind| !kind.is_for_proxy() && kind.name() == kind_name)
            {
                return Err(format!("the {kind_name} has no apiVersion; add it"));
            }
            return Ok(());
        };
        let group = version.rsplit_once('/').map_or("", |(group, _)| group);
        match Kind::find(group, kind_name) {
            Some(kind) if kind.is_only_ours() => {}
            // Most are not meant for us. A policy that names a broken one finds it missing.
            Some(kind @ Kind::ConfigMap) => drop(self.add_known(kind, &object, place)),
            Some(kind) => {
                scalars::normalise(&mut object, kind);
                self.add_known(kind, &object, place)?;
            }
            None if group == GATEWAY_GROUP
                && let Ok(kind) = kind_name.parse() =>
            {
                self.unserved.push(UnservedRoute::new(kind, &object, place));
            }
            None => {
                if version.starts_with(GATEWAY_GROUP) || version.starts_with(OUR_GROUP) {
                    self.notes.push(format!(
                        "{place}: passed over a {kind_name}, which tunnelgate does not serve"
                    ));
                }
                self.policies
                    .extend(policy::attachments(kind_name, &object, &place));
            }
        }
        Ok(())
    }

    fn add_known(&mut self, kind: Kind, object: &Value, place: Place) -> Result<(), String> {
        let mut raw: RawObject = serde_path_to_error::deserialize(object)
            .map_err(|error| format!("the {kind} has a bad {}: {}", error.path(), error.inner()))?;
        let meta = &mut raw.metadata;
        if meta.name.is_empty() || meta.name.contains('/') || meta.namespace.contains('/') {
            return Err(format!(
                "the {kind} needs a metadata.name, with no / in it or in the namespace"
            ));
        }
        if meta.namespace.is_empty() {
            "default".clone_into(&mut meta.namespace);
        }
        let key = Key {
            kind,
            name: meta.qualified_name(kind),
        };
        if kind == Kind::Namespace {
            meta.labels.insert(NAME_LABEL.to_owned(), meta.name.clone());
        } else if kind.is_namespaced() {
            self.imply_namespace(key.name.namespace());
        }
        // A Secret that cannot be read is most likely encrypted, and counts as left out.
        if kind == Kind::Secret
            && let Ok(secret) = Secret::deserialize(object)
        {
            let contents = &mut self.snapshot.secret_contents;
            contents.insert(key.name.clone(), Ok(secret.into()));
        }
        self.snapshot.insert(kind, raw);
        if let Some(earlier) = self.places.insert(key.clone(), place.clone()) {
            self.notes
                .push(format!("{place}: {key} replaces the one at {earlier}"));
        }
        Ok(())
    }

    fn imply_namespace(&mut self, name: &str) {
        if !self.snapshot.namespaces.contains_key(&Name::of(name)) {
            let mut namespace = RawObject::default();
            let meta = &mut namespace.metadata;
            meta.name = name.to_owned();
            meta.labels.insert(NAME_LABEL.to_owned(), name.to_owned());
            self.snapshot.insert(Kind::Namespace, namespace);
        }
    }
}
