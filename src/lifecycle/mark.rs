//! What we make at Cloudflare has the word `tunnelgate:<tunnel id>:<seal>`: a record in its comment, and an Access
//! application or policy in its name. The seal is a fingerprint of the tunnel and of the Gateway's uid, so that a
//! Gateway which has moved still knows what is its own after a restart.

use crate::{
    cloudflare::Record,
    identity::{TunnelId, fingerprint},
};

pub struct Mark<'a> {
    pub tunnel: TunnelId,
    seal: &'a str,
}

impl<'a> Mark<'a> {
    pub fn of(record: &'a Record) -> Option<Self> {
        Self::parse(record.comment.as_deref()?.split_whitespace().next()?)
    }

    pub fn parse(word: &'a str) -> Option<Self> {
        let (id, seal) = word.strip_prefix("tunnelgate:")?.split_once(':')?;
        Some(Self {
            tunnel: TunnelId::parse(id).ok()?,
            seal,
        })
    }

    pub fn is_sealed_by(&self, gateway: &str) -> bool {
        seal(&self.tunnel, gateway) == self.seal
    }
}

pub fn comment(tunnel: &TunnelId, gateway: &str) -> String {
    format!("tunnelgate:{tunnel}:{}", seal(tunnel, gateway))
}

fn seal(tunnel: &TunnelId, gateway: &str) -> String {
    fingerprint(&[tunnel.as_str(), gateway])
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
