//! Does to the objects of files what `kubectl apply` and the API server would, and keeps them.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use anyhow::{Context, anyhow};
use k8s_openapi::api::core::v1::Secret;
use serde::Deserialize;
use serde_json::Value;

use super::{
    input::{Input, OnError},
    paths,
    place::Place,
    policy::{self, ForeignPolicy},
    remark::{Remark, Topic},
    scalars,
    sops::{self, Secrecy},
    unserved::UnservedRoute,
};
use crate::api::{
    AnyObject, GATEWAY_GROUP, Key, Kind, Name, OUR_GROUP, RawObject, finding::list,
    snapshot::Snapshot,
};

const NAME_LABEL: &str = "kubernetes.io/metadata.name";

#[derive(Default)]
pub struct Manifests {
    pub snapshot: Snapshot,
    pub places: BTreeMap<Key, Place>,
    /// Objects of other kinds that attach to a Gateway or route.
    pub policies: Vec<(Place, ForeignPolicy)>,
    pub unserved: Vec<UnservedRoute>,
    pub remarks: Vec<Remark>,
    /// The routes that name something which is only assumed.
    pub assumed: BTreeSet<Key>,
    /// The snapshot began as a cluster's.
    pub is_overlay: bool,
    /// The top-level fields of each object, to tell a patch from a whole object.
    fields: BTreeMap<Key, Vec<String>>,
    input: Input,
}

impl Manifests {
    /// A cluster's objects, which are all judged as those of files are.
    pub fn of(snapshot: Snapshot) -> Self {
        Self {
            snapshot,
            ..Self::default()
        }
    }

    /// For files that are to be laid over a cluster's objects.
    pub fn over(snapshot: Snapshot) -> Self {
        Self {
            snapshot,
            is_overlay: true,
            ..Self::default()
        }
    }

    /// Each path is a file, a folder or `-` for standard input.
    pub fn read(mut self, paths: &[PathBuf], on_error: OnError) -> anyhow::Result<Self> {
        for path in paths::expand(paths, &mut self.remarks)? {
            match self.input.read_file(&path) {
                Ok(documents) => self.add_documents(documents, on_error)?,
                Err(error) if self.input.is_over_limit() => return Err(error),
                Err(error) => self.skip("file", error, on_error)?,
            }
        }
        Ok(self)
    }

    pub fn add_text(&mut self, name: &str, text: &str) -> anyhow::Result<()> {
        let documents = self.input.read(name, text.as_bytes())?;
        self.add_documents(documents, OnError::Stop)
    }

    /// Adds objects of our own making, which replace others without a remark.
    pub fn imply(&mut self, objects: impl IntoIterator<Item = Value>) -> anyhow::Result<()> {
        for object in objects {
            let kind = kind_of(&object).context("an implied object has an unknown kind")?;
            let raw = RawObject::deserialize(&object)?;
            self.places
                .remove(&Key::new(kind, &raw.metadata.qualified_name(kind)));
            self.snapshot.insert(kind, raw);
        }
        Ok(())
    }

    fn add_documents(
        &mut self,
        documents: Vec<(Place, String)>,
        on_error: OnError,
    ) -> anyhow::Result<()> {
        for (place, json) in documents {
            if let Err(why) = self.add_object(&json, place.clone()) {
                self.skip("document", anyhow!("{place}: {why}"), on_error)?;
            }
        }
        Ok(())
    }

    fn skip(&mut self, what: &str, error: anyhow::Error, on_error: OnError) -> anyhow::Result<()> {
        if on_error == OnError::Stop {
            return Err(error);
        }
        self.remark(Topic::Skipped, format!("{error:#}; the {what} is skipped"));
        Ok(())
    }

    fn remark(&mut self, topic: Topic, text: String) {
        self.remarks.push(topic.says(text));
    }

    fn add_object(&mut self, json: &str, place: Place) -> Result<(), String> {
        let mut object: Value = serde_json::from_str(json).map_err(|error| error.to_string())?;
        let Some(kind_name) = object["kind"].as_str() else {
            let text = format!("{place}: passed over a document that has no kind");
            self.remark(Topic::NoKind, text);
            return Ok(());
        };
        if !object["apiVersion"].is_string() {
            let is_needed = |kind: &Kind| !kind.is_for_proxy() && kind.name() == kind_name;
            return if Kind::ALL.iter().any(is_needed) {
                Err(format!("the {kind_name} has no apiVersion; add it"))
            } else {
                Ok(())
            };
        }
        let Some(kind) = kind_of(&object) else {
            self.add_foreign(kind_name, &object, place);
            return Ok(());
        };
        match (kind, sops::disguise(&mut object)) {
            _ if kind.is_only_ours() => return Ok(()),
            // A Secret that is left out is taken to be fine.
            (Kind::Secret, Secrecy::StoodIn | Secrecy::Unreadable) => return Ok(()),
            // Most are not meant for us. A policy that names a broken one finds it missing.
            (Kind::ConfigMap, _) => return self.add_known(kind, &object, place).or(Ok(())),
            (_, Secrecy::Plain) => {}
            (_, Secrecy::StoodIn) => {
                let text =
                    format!("{place}: made-up values stand in for the {kind}'s encrypted ones");
                self.remark(Topic::Encrypted, text);
            }
            (_, Secrecy::Unreadable) => {
                let text = format!("{place}: passed over a {kind} that is encrypted");
                self.remark(Topic::Encrypted, text);
                return Ok(());
            }
        }
        scalars::normalise(&mut object, kind);
        self.add_known(kind, &object, place)
    }

    fn add_foreign(&mut self, kind_name: &str, object: &Value, place: Place) {
        let group = group_of(object);
        if let (GATEWAY_GROUP, Ok(kind)) = (group, kind_name.parse()) {
            return self.unserved.push(UnservedRoute::new(kind, object, place));
        }
        if [GATEWAY_GROUP, OUR_GROUP].contains(&group) {
            let text =
                format!("{place}: passed over a {kind_name}, which tunnelgate does not serve");
            self.remark(Topic::UnknownKind, text);
        }
        let policies = policy::attachments(object).into_iter();
        self.policies
            .extend(policies.map(|policy| (place.clone(), policy)));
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
        let key = Key::new(kind, &meta.qualified_name(kind));
        if kind == Kind::Namespace {
            meta.labels.insert(NAME_LABEL.to_owned(), meta.name.clone());
        } else if kind.is_namespaced() {
            self.imply_namespace(key.name.namespace());
        }
        // A Secret that cannot be read is most likely encrypted, and counts as left out.
        if kind == Kind::Secret
            && let Ok(secret) = Secret::deserialize(object)
        {
            self.snapshot
                .secret_contents
                .insert(key.name.clone(), Ok(secret.into()));
        }
        if let Some(stored) = self.snapshot.get(&key).filter(|_| self.is_overlay) {
            inherit(&mut raw, stored);
        }
        self.snapshot.insert(kind, raw);
        self.note_place(key, object, place);
        Ok(())
    }

    fn note_place(&mut self, key: Key, object: &Value, place: Place) {
        let spec = object["spec"].as_object().into_iter().flatten();
        let mut fields: Vec<String> = spec.map(|(field, _)| format!("spec.{field}")).collect();
        if key.kind == Kind::Ingress {
            let annotations = object["metadata"]["annotations"].as_object();
            let names = annotations.into_iter().flat_map(|it| it.keys());
            fields.extend(names.map(|name| format!("annotation {name}")));
        }
        let replaced = self.fields.insert(key.clone(), fields.clone());
        let mut lost = replaced.unwrap_or_default();
        lost.retain(|field| !fields.contains(field));
        let Some(earlier) = self.places.insert(key.clone(), place.clone()) else {
            return;
        };
        let replaces = format!("{place}: {key} replaces the one at {earlier}");
        if lost.is_empty() || key.kind == Kind::Namespace {
            return self.remark(Topic::Replaced, replaces);
        }
        let cure = "if it is a patch, render the output of `kustomize build`";
        let text = format!("{replaces}, and erases its {}; {cure}", list(lost, ", "));
        self.remark(Topic::Erased, text);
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

fn group_of(object: &Value) -> &str {
    let version = object["apiVersion"].as_str().unwrap_or_default();
    version.rsplit_once('/').map_or("", |(group, _)| group)
}

fn kind_of(object: &Value) -> Option<Kind> {
    Kind::find(group_of(object), object["kind"].as_str()?)
}

/// What an apply leaves of a stored object. Its age breaks ties, and its status knows of an adoption.
fn inherit(raw: &mut RawObject, stored: &AnyObject) {
    let meta = &mut raw.metadata;
    meta.creation_timestamp = Some(stored.meta.created);
    meta.uid.clone_from(&stored.meta.uid);
    meta.finalizers.clone_from(&stored.meta.finalizers);
    for (key, value) in &stored.meta.labels {
        meta.labels
            .entry(key.clone())
            .or_insert_with(|| value.clone());
    }
    raw.status = stored.status();
}
