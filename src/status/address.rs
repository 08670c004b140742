//! The address in an Ingress's `status.loadBalancer`, which external-dns points its hosts at.

use serde_json::{Value, json};

use crate::api::identity::TunnelId;

#[derive(Clone, Debug, PartialEq)]
pub enum Address {
    /// The tunnel serves the Ingress.
    Serving(TunnelId),
    /// The tunnel has the rules and no connector yet, so it does not replace another address.
    Starting(TunnelId),
    Kept,
    /// A tunnel's address goes, and any other stays.
    Withdrawn,
}

impl Address {
    /// The new `loadBalancer`, unless the stored one is right.
    pub fn merge(&self, stored: &Value) -> Option<Value> {
        let old = stored["ingress"].as_array().map_or(&[][..], Vec::as_slice);
        let is_other = |entry: &&Value| {
            let hostname = entry["hostname"].as_str();
            hostname.and_then(TunnelId::from_address).is_none()
        };
        let new = match self {
            Self::Starting(_) if !old.is_empty() => return None,
            Self::Kept => return None,
            Self::Serving(tunnel) | Self::Starting(tunnel) => {
                vec![json!({"hostname": tunnel.address()})]
            }
            Self::Withdrawn => old.iter().filter(is_other).cloned().collect(),
        };
        (new != old).then(|| json!({"ingress": (!new.is_empty()).then_some(new)}))
    }
}
