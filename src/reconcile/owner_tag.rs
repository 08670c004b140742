//! What we make at Cloudflare has the word `tunnelgate:<tunnel id>:<digest>`: a record or a private route in its comment, and an Access
//! application or policy in its name. The digest is a fingerprint of the tunnel and of the Gateway's uid, so that a
//! Gateway which has moved still knows what is its own after a restart.

use std::{collections::BTreeSet, sync::Arc};

use crate::{
    api::identity::{TunnelId, fingerprint},
    cloudflare::Record,
};

pub const PREFIX: &str = "tunnelgate:";

pub struct OwnerTag<'a> {
    pub tunnel: TunnelId,
    gateway_digest: &'a str,
}

impl<'a> OwnerTag<'a> {
    pub fn of(record: &'a Record) -> Option<Self> {
        Self::of_comment(record.comment.as_deref()?)
    }

    pub fn of_comment(comment: &'a str) -> Option<Self> {
        Self::parse(comment.split_whitespace().next()?)
    }

    pub fn parse(word: &'a str) -> Option<Self> {
        let (id, gateway_digest) = word.strip_prefix(PREFIX)?.split_once(':')?;
        Some(Self {
            tunnel: TunnelId::parse(id).ok()?,
            gateway_digest,
        })
    }

    pub fn is_of_gateway(&self, gateway: &str) -> bool {
        gateway_digest(&self.tunnel, gateway) == self.gateway_digest
    }

    /// Whether it was made for one of these tunnels, or for a Gateway with one of these uids.
    pub fn is_of_any(&self, tunnels: &BTreeSet<TunnelId>, gateways: &[Arc<str>]) -> bool {
        tunnels.contains(&self.tunnel) || gateways.iter().any(|uid| self.is_of_gateway(uid))
    }
}

pub fn comment(tunnel: &TunnelId, gateway: &str) -> String {
    format!("{PREFIX}{tunnel}:{}", gateway_digest(tunnel, gateway))
}

fn gateway_digest(tunnel: &TunnelId, gateway: &str) -> String {
    fingerprint(&[&tunnel.to_string(), gateway])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_comment_keeps_its_format() {
        let tunnel = TunnelId::parse("11111111-1111-1111-1111-111111111111").unwrap();
        assert_eq!(
            comment(&tunnel, "uid"),
            "tunnelgate:11111111-1111-1111-1111-111111111111:da92e01c68e8faf0"
        );
    }
}
