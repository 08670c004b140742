//! Objects that we create, and whether the cluster's copy is in step with ours.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::{Value, json};

use super::compare::contains;
use crate::{
    api::{AnyObject, INSTALLATION_LABEL, Key, Kind, OUR_GROUP},
    identity::fingerprint,
    snapshot::Snapshot,
};

/// A digest of the manifest that was applied. It shows a field that we no longer set, which a comparison cannot.
const DIGEST: &str = "tunnelgate.dev/digest";

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Apply(Arc<Value>),
    Delete,
}

#[derive(Clone)]
pub struct Owned {
    pub key: Key,
    pub manifest: Value,
}

impl Owned {
    /// Completes `body` with its identity and our marks.
    pub fn new(key: Key, installation: &str, mut body: Value) -> Self {
        body["apiVersion"] = key.kind.resource().api_version.into();
        body["kind"] = key.kind.name().into();
        let metadata = &mut body["metadata"];
        metadata["name"] = key.name.local().into();
        metadata["namespace"] = key.name.namespace().into();
        metadata["labels"]["app.kubernetes.io/managed-by"] = json!("tunnelgate");
        metadata["labels"][INSTALLATION_LABEL] = installation.into();
        body["metadata"]["annotations"][DIGEST] = fingerprint(&[&body.to_string()]).into();
        Self {
            key,
            manifest: body,
        }
    }

    pub fn is_in_step(&self, snapshot: &Snapshot) -> bool {
        // A webhook may add containers or variables to a pod. An entry added to a route or grant would widen it.
        let may_grow = self.key.kind == Kind::Deployment;
        let body = match self.key.kind {
            Kind::Role => "rules",
            Kind::RoleBinding => "subjects",
            _ => "spec",
        };
        // Without its marks an object would never be cleaned up. The cache has only those with our prefix.
        let has_marks = |field: &str, live: &BTreeMap<String, String>| {
            let ours = self.manifest["metadata"][field]
                .as_object()
                .into_iter()
                .flatten();
            ours.filter(|(key, _)| key.starts_with(OUR_GROUP))
                .all(|(key, value)| live.get(key).map(String::as_str) == value.as_str())
        };
        snapshot.get(&self.key).is_some_and(|live| {
            has_marks("labels", &live.meta.labels)
                && has_marks("annotations", &live.meta.annotations)
                && contains(&live.whole_spec(), &self.manifest[body], may_grow)
        })
    }

    pub fn apply(self) -> (Key, Action) {
        (self.key, Action::Apply(Arc::new(self.manifest)))
    }
}

pub fn is_ours(object: &AnyObject, installation: &str) -> bool {
    object.meta.label(INSTALLATION_LABEL) == Some(installation)
}
