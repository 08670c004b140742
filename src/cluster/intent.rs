//! What we want of one object, and the next write that brings it there.

use k8s_openapi::jiff::Timestamp;
use kube::{
    api::{DeleteParams, Patch, Preconditions},
    core::{ApiResource, Request},
};
use serde_json::{Value, json};

use super::request::{self, Call};
use crate::{
    api::{AnyObject, INSTALLATION_LABEL, Key, Kind, Meta, owned::Action},
    status::{self, Stamp, Status, Transition},
};

#[derive(Clone, Debug, PartialEq)]
pub enum Finalizer {
    Present(&'static str),
    /// Present, with an annotation that names the installation which added it.
    Marked(&'static str, Box<str>),
    Absent(&'static str),
}

impl Finalizer {
    pub fn new(name: &'static str, is_present: bool) -> Self {
        if is_present {
            Self::Present(name)
        } else {
            Self::Absent(name)
        }
    }

    fn call(&self, key: &Key, version: &str, meta: &Meta) -> Option<Call> {
        let (ours, mark) = match self {
            Self::Absent(ours) => {
                return meta
                    .has_finalizer(ours)
                    .then(|| request::remove_finalizer(key, version, &meta.finalizers, ours));
            }
            Self::Present(ours) => (*ours, None),
            Self::Marked(ours, installation) => (*ours, Some(&**installation)),
        };
        let is_there = meta.has_finalizer(ours)
            && (mark.is_none() || mark == meta.annotation(INSTALLATION_LABEL));
        (!is_there && !meta.deleting)
            .then(|| request::add_finalizer(key, version, meta, ours, mark))
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Intent {
    pub finalizer: Option<Finalizer>,
    pub status: Option<Status>,
    /// For an object that we own.
    pub action: Option<Action>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    Finalize,
    Status,
    Apply,
    Delete,
}

impl Verb {
    /// Completes "cannot …" and "would …".
    pub fn describe(self) -> &'static str {
        match self {
            Self::Finalize => "change the finalizers",
            Self::Status => "write the status",
            Self::Apply => "apply the object",
            Self::Delete => "delete the object",
        }
    }
}

pub struct Write {
    pub verb: Verb,
    pub call: Call,
    pub transitions: Vec<Transition>,
}

impl Intent {
    /// Each write names the version that it was decided on, so that a stale cache gives a conflict and no harm.
    pub fn next_write(
        &self,
        key: &Key,
        resource: &ApiResource,
        live: Option<&AnyObject>,
        controller: &str,
    ) -> Option<Write> {
        let objects = request::collection(resource, key.name.namespace());
        if let Some(Action::Apply(manifest)) = &self.action {
            return Some(Write::apply(&objects, key, manifest, live));
        }
        let live = live?;
        if self.action == Some(Action::Delete) && !live.meta.deleting {
            return Some(Write::delete(&objects, live));
        }
        if let Some(finalizer) = &self.finalizer
            && let Some(call) = finalizer.call(key, &live.resource_version, &live.meta)
        {
            return Some(Write::new(Verb::Finalize, call));
        }
        Write::status(&objects, key, self.status.as_ref()?, live, controller)
    }
}

impl Write {
    fn new(verb: Verb, call: Call) -> Self {
        Self {
            verb,
            call,
            transitions: Vec::new(),
        }
    }

    fn apply(objects: &Request, key: &Key, manifest: &Value, live: Option<&AnyObject>) -> Self {
        let mut manifest = manifest.clone();
        // Users can have objects under these names. No stored object has version 1, so that can only create.
        if matches!(key.kind, Kind::HttpRoute | Kind::ReferenceGrant) {
            manifest["metadata"]["resourceVersion"] =
                live.map_or("1", |live| &live.resource_version).into();
        }
        let params = request::patch_params().force();
        let call = objects.patch(key.name.local(), &params, &Patch::Apply(manifest));
        Self::new(Verb::Apply, call)
    }

    fn delete(objects: &Request, live: &AnyObject) -> Self {
        let same_object = Preconditions {
            uid: Some(live.meta.uid.clone()),
            resource_version: None,
        };
        let params = DeleteParams::background().preconditions(same_object);
        let call = objects.delete(live.meta.name.local(), &params);
        Self::new(Verb::Delete, call)
    }

    /// `None` if the stored status is true already.
    fn status(
        objects: &Request,
        key: &Key,
        status: &Status,
        live: &AnyObject,
        controller: &str,
    ) -> Option<Self> {
        let stamp = Stamp {
            generation: live.meta.generation,
            now: Some(Timestamp::now()),
        };
        let merged = status::merge(key, status, &live.status(), controller, stamp);
        if merged.fields.is_empty() {
            return None;
        }
        let patch = Patch::Merge(
            json!({"metadata": {"resourceVersion": live.resource_version}, "status": merged.fields}),
        );
        let call =
            objects.patch_subresource("status", key.name.local(), &request::patch_params(), &patch);
        Some(Self {
            verb: Verb::Status,
            call,
            transitions: merged.transitions,
        })
    }
}
