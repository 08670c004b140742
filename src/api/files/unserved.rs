//! Routes of the kinds that a tunnel cannot carry.

use serde::Deserialize;
use serde_json::Value;

use super::place::Place;
use crate::api::{Name, Reference};

pub struct UnservedRoute {
    pub kind: UnservedKind,
    pub name: Name,
    pub place: Place,
    pub parents: Vec<Reference>,
}

#[derive(Clone, Copy, strum::Display, strum::EnumString)]
pub enum UnservedKind {
    #[strum(serialize = "TCPRoute")]
    Tcp,
    #[strum(serialize = "TLSRoute")]
    Tls,
    #[strum(serialize = "UDPRoute")]
    Udp,
}

impl UnservedRoute {
    pub fn new(kind: UnservedKind, object: &Value, place: Place) -> Self {
        let metadata = &object["metadata"];
        let namespace = metadata["namespace"].as_str().unwrap_or("default");
        let parents = object["spec"]["parentRefs"]
            .as_array()
            .into_iter()
            .flatten();
        Self {
            kind,
            name: Name::new(namespace, metadata["name"].as_str().unwrap_or_default()),
            place,
            parents: parents.flat_map(Reference::deserialize).collect(),
        }
    }
}

impl UnservedKind {
    pub fn cure(self) -> &'static str {
        match self {
            Self::Tcp => {
                "use an HTTPRoute with a hostname of its own, and an OriginSettings with scheme tcp"
            }
            Self::Tls => {
                "Cloudflare's edge ends TLS, so use an HTTPRoute, with a BackendTLSPolicy to encrypt again"
            }
            Self::Udp => {
                "use a LoadBalancer Service, or a private network route with Cloudflare's WARP client"
            }
        }
    }
}
