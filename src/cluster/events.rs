//! Kubernetes Events. One is named after what it says, so that a restart finds it and does not say it again.

use std::time::Duration;

use k8s_openapi::{api::core::v1::Event, jiff::Timestamp};
use kube::{
    Client,
    api::{GetParams, PostParams},
    core::ApiResource,
};
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::sync::mpsc;

use super::request::{self, Error};
use crate::{
    api::{FIELD_MANAGER, Key, finding::Reason, identity::fingerprint},
    process::leadership::Leadership,
};

/// Events beyond this many in the queue are dropped. Their facts are in the log and in status.
const QUEUE: usize = 1024;
const LONGEST_MESSAGE: usize = 1000;
const TRIES: usize = 3;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Notice {
    pub key: Key,
    pub uid: String,
    pub is_warning: bool,
    pub reason: Reason,
    pub message: String,
}

impl Notice {
    pub fn digest(&self, occasion: &str) -> String {
        fingerprint(&[&self.uid, self.reason.as_str(), &self.message, occasion])
    }
}

#[derive(Clone)]
pub struct Recorder(mpsc::Sender<(Notice, String)>);

impl Recorder {
    /// The future sends Events until every clone of the recorder is dropped.
    pub fn new(client: Client, leadership: Leadership) -> (Self, impl Future<Output = ()>) {
        let (sender, mut queue) = mpsc::channel::<(Notice, String)>(QUEUE);
        let run = async move {
            while let Some((notice, name)) = queue.recv().await {
                deliver(&client, &leadership, &notice, &name).await;
            }
        };
        (Self(sender), run)
    }

    /// Notices that differ in `occasion` are separate Events, though they say the same.
    pub fn record(&self, notice: Notice, occasion: &str) {
        let object: String = notice.key.name.local().chars().take(200).collect();
        let digest = notice.digest(occasion);
        let name = format!("{}.{digest}", object.trim_end_matches(['.', '-']));
        self.0.try_send((notice, name)).ok();
    }
}

async fn deliver(client: &Client, leadership: &Leadership, notice: &Notice, name: &str) {
    for attempt in 1..=TRIES {
        if !leadership.borrow().holds() {
            return;
        }
        let Err(error) = send(client, notice, name).await else {
            return;
        };
        let may_pass = matches!(error.code, 0 | 429 | 500..);
        if attempt == TRIES || !may_pass {
            return tracing::warn!(object = %notice.key, "cannot record an Event: {error}");
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

async fn send(client: &Client, notice: &Notice, name: &str) -> Result<(), Error> {
    let key = &notice.key;
    // Events about cluster-scoped objects belong in `default`.
    let namespace = if key.kind.is_namespaced() {
        key.name.namespace()
    } else {
        "default"
    };
    let events = request::collection(&ApiResource::erase::<Event>(&()), namespace);
    let get = events.get(name, &GetParams::default());
    if request::send::<IgnoredAny>(client, get).await.is_ok() {
        return Ok(());
    }
    let now = format!("{:.0}", Timestamp::now());
    let event = json!({
        "metadata": {"name": name},
        "involvedObject": {
            "apiVersion": key.kind.resource().api_version, "kind": key.kind.name(),
            "namespace": key.name.namespace(), "name": key.name.local(), "uid": notice.uid,
        },
        "type": if notice.is_warning { "Warning" } else { "Normal" },
        "reason": notice.reason.as_str(),
        "message": notice.message.get(..notice.message.floor_char_boundary(LONGEST_MESSAGE)),
        "source": {"component": FIELD_MANAGER},
        "firstTimestamp": now, "lastTimestamp": now, "count": 1,
    });
    let create = events.create(&PostParams::default(), event.to_string().into_bytes());
    match request::send(client, create).await {
        Ok(IgnoredAny) | Err(Error { code: 409, .. }) => Ok(()),
        Err(error) => Err(error),
    }
}
