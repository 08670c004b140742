//! Everything that the simulated Cloudflare remembers.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Instant,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::ACCOUNT;
use crate::objects::items;

/// Every timestamp in an answer. No client has a reason to depend on them.
pub(super) const TIMESTAMP: &str = "2026-01-02T03:04:05.678901Z";

#[derive(Default)]
pub struct State {
    /// By their secret.
    pub tokens: BTreeMap<String, Token>,
    pub zones: Vec<Zone>,
    /// Their list is empty, though they can be used.
    pub hides_zones: bool,
    pub tunnels: Vec<Tunnel>,
    pub records: Vec<Record>,
    /// DNS names that fail validation, and so fail any batch that they are in.
    pub refused_names: BTreeSet<String>,
    /// A config is refused with 1056 if one of its rules holds one of these texts, such as a
    /// hostname or an origin.
    pub refused_in_rules: BTreeSet<String>,
    pub history: Vec<Revision>,
    pub zero_trust: ZeroTrust,
    /// As the API shows them, the deleted ones too.
    pub private_routes: Vec<Value>,
    /// Beside the default one. The id of each is `id-<name>`.
    pub virtual_networks: Vec<String>,
    ids: u64,
}

impl State {
    /// 32 hexadecimal digits, which also make a version 4 UUID.
    pub(super) fn next_id(&mut self) -> String {
        self.ids += 1;
        format!("c0ffee00000040008000{:012x}", self.ids)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    None,
    Read,
    Edit,
}

/// An API token. The default is a user's, and may do anything in [`ACCOUNT`].
#[derive(Clone, Debug)]
pub struct Token {
    pub accounts: Vec<String>,
    /// An account's own token is refused by `/user/tokens/verify`.
    pub account_owned: bool,
    /// A narrowly scoped token gets an empty list from `/accounts`.
    pub lists_accounts: bool,
    pub tunnels: Access,
    /// Covers listing zones too.
    pub dns: Access,
    /// Cloudflare Access, and all that it refers to.
    pub access: Access,
}

impl Default for Token {
    fn default() -> Self {
        let accounts = vec![ACCOUNT.into()];
        Self {
            accounts,
            account_owned: false,
            lists_accounts: true,
            tunnels: Access::Edit,
            dns: Access::Edit,
            access: Access::Edit,
        }
    }
}

impl Token {
    pub(super) fn covers(&self, account: &str) -> bool {
        self.accounts.iter().any(|own| own == account)
    }
}

#[derive(Clone, Debug)]
pub struct Zone {
    pub id: String,
    /// As Cloudflare shows it, which for an international name is in Unicode.
    pub name: String,
    pub account: String,
    /// Such as `active` or `pending`.
    pub status: &'static str,
    pub paused: bool,
    /// Whether it is listed, and yet every call about its records gets 403.
    pub forbidden: bool,
    /// The most records that it may hold.
    pub quota: usize,
}

impl Zone {
    /// The form of its name that its records' names end in.
    pub(super) fn ascii_name(&self) -> String {
        let url = reqwest::Url::parse(&format!("http://{}", self.name)).expect("a bad zone name");
        url.host_str().unwrap_or_default().into()
    }
}

#[derive(Clone, Debug)]
pub struct Tunnel {
    pub id: String,
    pub name: String,
    pub account: String,
    /// In base64. Changing it rotates the token.
    pub secret: String,
    /// Whether its rules come from a connector's own file.
    pub local: bool,
    pub deleted: bool,
    /// How many connectors are attached.
    pub connectors: usize,
    /// In place of the one that follows from its connectors.
    pub status: Option<&'static str>,
    /// Null until one is written.
    pub config: Value,
    pub version: u64,
    /// Which of the two known answers a missing config gets: 404 with code 1055, or 200 with null.
    pub missing_config_is_404: bool,
}

impl Tunnel {
    /// A remotely managed tunnel in [`ACCOUNT`], with no config.
    pub fn new(id: &str, name: &str) -> Self {
        Self {
            id: id.into(),
            name: name.into(),
            account: ACCOUNT.into(),
            secret: BASE64_STANDARD.encode(format!("secret of {id}")),
            local: false,
            deleted: false,
            connectors: 0,
            status: None,
            config: Value::Null,
            version: 0,
            missing_config_is_404: false,
        }
    }

    /// What a connector runs with.
    pub fn token(&self) -> String {
        BASE64_STANDARD
            .encode(json!({"a": self.account, "t": self.id, "s": self.secret}).to_string())
    }

    /// The target of its DNS records.
    pub fn address(&self) -> String {
        format!("{}.cfargotunnel.com", self.id)
    }

    pub(super) fn store(&mut self, config: Value) {
        self.config = config;
        self.version += 1;
    }
}

pub const TEAM: &str = "acme";

/// The Access objects of all accounts, as the API shows them.
#[derive(Clone, Debug, PartialEq)]
pub struct ZeroTrust {
    /// Absent where Zero Trust was never set up.
    pub team: Option<String>,
    pub applications: Vec<Value>,
    pub policies: Vec<Value>,
    pub tags: BTreeSet<String>,
    pub groups: Vec<Value>,
    pub service_tokens: Vec<Value>,
    pub identity_providers: Vec<Value>,
    /// Their list is empty, as for a token that lacks the right.
    pub hides_applications: bool,
    /// The most applications, and the most policies.
    pub quota: usize,
}

impl Default for ZeroTrust {
    fn default() -> Self {
        Self {
            team: Some(TEAM.into()),
            applications: Vec::new(),
            policies: Vec::new(),
            tags: BTreeSet::new(),
            groups: Vec::new(),
            service_tokens: Vec::new(),
            identity_providers: Vec::new(),
            hides_applications: false,
            quota: 500,
        }
    }
}

impl ZeroTrust {
    pub fn application(&self, domain: &str) -> Option<&Value> {
        let has_it = |it: &&Value| {
            it["domain"] == domain
                || items(&it["destinations"])
                    .iter()
                    .any(|own| own["uri"] == domain)
        };
        self.applications.iter().find(has_it)
    }
}

/// A config as a client sent it.
#[derive(Clone, Debug)]
pub struct Revision {
    pub at: Instant,
    pub tunnel: String,
    pub config: Value,
}

impl Revision {
    pub fn rules(&self) -> &[Value] {
        crate::objects::items(&self.config["ingress"])
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub id: String,
    /// The zone's id.
    pub zone: String,
    /// Such as `CNAME`.
    pub kind: String,
    pub name: String,
    pub content: String,
    pub proxied: bool,
    pub ttl: u64,
    pub comment: Option<String>,
}
