//! Keeps a visitor with one pod.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{header::FieldName, template::Template};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Affinity {
    pub key: AffinityKey,
    /// The ready ones, of all the rule's backends.
    pub pods: Vec<Pod>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub enum AffinityKey {
    /// The visitor is given the pod's token.
    Session {
        carrier: Carrier,
        lifetime: Option<Duration>,
    },
    /// Equal values get the same pod.
    Hash(Template),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub enum Carrier {
    Cookie {
        name: Box<str>,
        /// Each starts with `; `.
        attributes: Box<str>,
    },
    Header(FieldName),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pod {
    /// The name of its backend.
    pub backend: Arc<str>,
    pub address: SocketAddr,
    /// A keyed hash of the address, so every connector has the same and no visitor learns the address.
    pub token: u64,
}
