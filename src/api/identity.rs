//! What names and opens a tunnel. Each value is checked once, so that it is safe in a URL or a header.

use std::{fmt, sync::Arc};

use aws_lc_rs::digest::{SHA256, digest};
use base64::{Engine, prelude::BASE64_STANDARD};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use uuid::{Uuid, fmt::Hyphenated};

const TUNNEL_DOMAIN: &str = ".cfargotunnel.com";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TunnelId(Hyphenated);

impl TunnelId {
    pub fn parse(text: &str) -> Result<Self, String> {
        let uuid = text.parse().map_err(|_| "a tunnel id is a UUID")?;
        Ok(Self(uuid))
    }

    pub fn from_address(address: &str) -> Option<Self> {
        Self::parse(address.strip_suffix(TUNNEL_DOMAIN)?).ok()
    }

    /// The name that DNS records point at.
    pub fn address(&self) -> String {
        format!("{self}{TUNNEL_DOMAIN}")
    }
}

impl fmt::Display for TunnelId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0.encode_lower(&mut Uuid::encode_buffer()))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AccountId(Arc<str>);

impl AccountId {
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if (1..=32).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            Ok(Self(text.into()))
        } else {
            Err("an account id is up to 32 letters and digits".to_owned())
        }
    }
}

impl fmt::Display for AccountId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// An API token or a tunnel token. It has no `Display`, and `Debug` hides it.
#[derive(Clone, Debug)]
pub struct Token(SecretString);

impl Token {
    pub fn parse(text: &str) -> Result<Self, String> {
        match text.trim() {
            "" => Err("the token is empty".to_owned()),
            text if text.bytes().all(|byte| byte.is_ascii_graphic()) => Ok(Self(text.into())),
            _ => {
                Err("the token holds a space, a line break or a character outside ASCII".to_owned())
            }
        }
    }

    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }

    /// The tunnel that a tunnel token opens, if it has the known form: JSON in base64.
    pub fn tunnel(&self) -> Option<TunnelId> {
        #[derive(Deserialize)]
        struct Content {
            #[serde(rename = "t")]
            tunnel: String,
        }
        let json = BASE64_STANDARD.decode(self.expose()).ok()?;
        let content: Content = serde_json::from_slice(&json).ok()?;
        TunnelId::parse(&content.tunnel).ok()
    }
}

impl PartialEq for Token {
    fn eq(&self, other: &Self) -> bool {
        self.expose() == other.expose()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Credentials {
    pub token: Token,
    /// Where absent, the token's only account.
    pub account: Option<AccountId>,
}

impl Credentials {
    pub fn fingerprint(&self) -> String {
        fingerprint(&[
            self.token.expose(),
            self.account.as_ref().map_or("", |account| &account.0),
        ])
    }
}

/// A short digest of some texts. Labels, annotations and DNS comments store it, so it must never change.
pub fn fingerprint(parts: &[&str]) -> String {
    digest(&SHA256, parts.join("\n").as_bytes())
        .as_ref()
        .iter()
        .take(8)
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fingerprints_are_the_start_of_sha_256() {
        assert_eq!(fingerprint(&["abc"]), "ba7816bf8f01cfea");
    }

    #[test]
    fn ids_cannot_change_a_url() {
        assert!(TunnelId::parse("../../..-2222-4333-8444-555555555555").is_err());
        assert!(AccountId::parse("a/b").is_err());
    }

    #[test]
    fn tokens_are_trimmed_and_hidden() {
        let token = Token::parse(" s3cret\r\n").unwrap();
        assert_eq!(token.expose(), "s3cret");
        assert!(!format!("{token:?}").contains("s3cret"));
    }
}
