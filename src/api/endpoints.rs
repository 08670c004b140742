//! EndpointSlices, cut down to what sticky sessions need.

use serde::{Deserialize, Serialize};

use super::Spec;

pub const SERVICE_LABEL: &str = "kubernetes.io/service-name";

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct EndpointSlice {
    pub endpoints: Option<Box<[Endpoint]>>,
    pub ports: Option<Box<[EndpointPort]>>,
}

impl Spec for EndpointSlice {}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Endpoint {
    /// Only the first counts.
    pub addresses: Box<[Box<str>]>,
    conditions: Conditions,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
struct Conditions {
    ready: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct EndpointPort {
    pub name: Option<Box<str>>,
    pub port: Option<u16>,
}

impl Endpoint {
    pub fn is_ready(&self) -> bool {
        self.conditions.ready != Some(false)
    }
}
