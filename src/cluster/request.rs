//! Single calls to the API server. kube sets no deadline on them, so these do.

use std::time::Duration;

use kube::{
    Client, Resource,
    api::{GetParams, Patch, PatchParams},
    core::{ApiResource, DynamicObject, Request},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::api::{FIELD_MANAGER, GATEWAY_FINALIZER, INSTALLATION_LABEL, Key, Kind, Meta, Name};

pub const TIMEOUT: Duration = Duration::from_secs(10);

pub type Call = Result<http::Request<Vec<u8>>, kube::core::request::Error>;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// The HTTP status, or 0 where there was no answer.
    pub code: u16,
    message: String,
}

impl Error {
    pub fn timed_out() -> Self {
        Self::unanswered("the API server did not answer in time")
    }

    pub fn unanswered(message: &str) -> Self {
        Self {
            code: 0,
            message: message.to_owned(),
        }
    }
}

impl From<kube::Error> for Error {
    fn from(error: kube::Error) -> Self {
        match &error {
            kube::Error::Api(status) => Self {
                code: status.code,
                message: status.message.trim().to_owned(),
            },
            kube::Error::SerdeError(_) => {
                Self::unanswered("the API server's answer cannot be read")
            }
            _ => {
                let mut root: &dyn std::error::Error = &error;
                while let Some(source) = root.source() {
                    root = source;
                }
                Self::unanswered(&format!("the API server cannot be reached ({root})"))
            }
        }
    }
}

/// The objects of a kind in one namespace, or in all for an empty one.
pub fn collection(resource: &ApiResource, namespace: &str) -> Request {
    let namespace = Some(namespace).filter(|it| !it.is_empty());
    Request::new(DynamicObject::url_path(resource, namespace))
}

pub async fn within<T>(
    limit: Duration,
    call: impl Future<Output = kube::Result<T>>,
) -> Result<T, Error> {
    let answer = tokio::time::timeout(limit, call).await;
    Ok(answer.map_err(|_| Error::timed_out())??)
}

pub async fn send<T: DeserializeOwned>(client: &Client, call: Call) -> Result<T, Error> {
    let call = call.map_err(kube::Error::BuildRequest)?;
    within(TIMEOUT, client.request(call)).await
}

pub async fn get<T: DeserializeOwned>(
    client: &Client,
    kind: Kind,
    name: &Name,
) -> Result<Option<T>, Error> {
    let objects = collection(&kind.resource(), name.namespace());
    match send(client, objects.get(name.local(), &GetParams::default())).await {
        Err(Error { code: 404, .. }) => Ok(None),
        found => found.map(Some),
    }
}

pub fn patch_params() -> PatchParams {
    PatchParams {
        field_manager: Some(FIELD_MANAGER.to_owned()),
        ..PatchParams::default()
    }
}

/// Fails with a conflict if the object has changed since `version`.
fn patch_metadata(key: &Key, version: &str, mut metadata: Value) -> Call {
    metadata["resourceVersion"] = version.into();
    let patch = json!({"metadata": metadata});
    let objects = collection(&key.kind.resource(), key.name.namespace());
    objects.patch(key.name.local(), &patch_params(), &Patch::Merge(patch))
}

/// `mark` is the installation to name beside it.
pub fn add_finalizer(
    key: &Key,
    version: &str,
    meta: &Meta,
    ours: &str,
    mark: Option<&str>,
) -> Call {
    let mut all = meta.finalizers.clone();
    if !meta.has_finalizer(ours) {
        all.push(ours.to_owned());
    }
    let mut metadata = json!({"finalizers": all});
    if let Some(installation) = mark {
        metadata["annotations"] = json!({INSTALLATION_LABEL: installation});
    }
    patch_metadata(key, version, metadata)
}

pub fn remove_finalizer(key: &Key, version: &str, held: &[String], ours: &str) -> Call {
    let others: Vec<&String> = held.iter().filter(|held| *held != ours).collect();
    let mut metadata = json!({"finalizers": others});
    if ours == GATEWAY_FINALIZER {
        metadata["annotations"] = json!({INSTALLATION_LABEL: null});
    }
    patch_metadata(key, version, metadata)
}
