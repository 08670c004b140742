//! Where a backend is, and how to talk to it.

use std::{fmt, net::SocketAddr, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Origin {
    /// `namespace/name`, for messages and metrics.
    pub service: Arc<str>,
    pub host: Arc<str>,
    pub port: Port,
    pub scheme: Scheme,
    /// It speaks this in place of HTTP, and only cloudflared can carry it.
    pub stream: Option<Stream>,
    /// It speaks HTTP/2 alone, as a gRPC server does.
    pub needs_http2: bool,
    pub options: Arc<OriginOptions>,
    /// Outranks what `options` say about the certificate.
    pub verification: Option<Arc<Verification>>,
    /// Its host has the addresses of its pods, so nothing else spreads the requests.
    pub is_headless: bool,
    /// Shown to a backend that asks for one.
    pub client_certificate: Option<Arc<KeyPair>>,
    #[serde(default, skip_serializing_if = "Dial::is_by_name")]
    pub dial: Dial,
}

/// Which addresses an origin is dialled at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Dial {
    /// Those of its host.
    #[default]
    ByName,
    /// The public ones among them, since a user has named a host outside the cluster.
    Public,
    Pod(SocketAddr),
}

impl Dial {
    fn is_by_name(&self) -> bool {
        *self == Self::ByName
    }
}

/// Both are PEM.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KeyPair {
    pub chain: String,
    pub key: String,
}

impl fmt::Debug for KeyPair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KeyPair").finish_non_exhaustive()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Port {
    Number(u16),
    /// The name of a headless Service's port, for which each pod has its own number. It may be empty.
    Named(Box<str>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Scheme {
    Http,
    Https,
}

/// Each is bytes in a WebSocket, which cloudflared on the client unwraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Stream {
    Ssh,
    Tcp,
    Rdp,
    Smb,
}

impl Origin {
    pub fn at(&self, pod: SocketAddr) -> Self {
        Self {
            dial: Dial::Pod(pod),
            is_headless: false,
            ..self.clone()
        }
    }

    /// As a URL has it.
    pub fn scheme_name(&self) -> &'static str {
        self.stream.map_or(self.scheme.into(), Into::into)
    }
}

/// An absent option takes the default of whatever dials. Times are in seconds.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct OriginOptions {
    pub connect_timeout: Option<u32>,
    pub tls_timeout: Option<u32>,
    pub tcp_keep_alive: Option<u32>,
    pub idle_timeout: Option<u32>,
    pub idle_connections: Option<i32>,
    pub no_happy_eyeballs: Option<bool>,
    pub host_header: Option<String>,
    pub server_name: Option<String>,
    pub server_name_from_host: Option<bool>,
    pub accept_any_certificate: Option<bool>,
    pub no_chunked_encoding: Option<bool>,
    pub offer_http2: Option<bool>,
}

impl OriginOptions {
    /// Each absent option is taken from `defaults`.
    pub fn or(&self, defaults: &Self) -> Self {
        let (own, defaults) = (self.clone(), defaults.clone());
        Self {
            connect_timeout: own.connect_timeout.or(defaults.connect_timeout),
            tls_timeout: own.tls_timeout.or(defaults.tls_timeout),
            tcp_keep_alive: own.tcp_keep_alive.or(defaults.tcp_keep_alive),
            idle_timeout: own.idle_timeout.or(defaults.idle_timeout),
            idle_connections: own.idle_connections.or(defaults.idle_connections),
            no_happy_eyeballs: own.no_happy_eyeballs.or(defaults.no_happy_eyeballs),
            host_header: own.host_header.or(defaults.host_header),
            server_name: own.server_name.or(defaults.server_name),
            server_name_from_host: own.server_name_from_host.or(defaults.server_name_from_host),
            accept_any_certificate: own
                .accept_any_certificate
                .or(defaults.accept_any_certificate),
            no_chunked_encoding: own.no_chunked_encoding.or(defaults.no_chunked_encoding),
            offer_http2: own.offer_http2.or(defaults.offer_http2),
        }
    }
}

/// How a backend's owner wants its certificate checked.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Verification {
    /// Who asked for it, for messages.
    pub policy: Arc<str>,
    /// Sent as SNI, and expected in the certificate unless there are `alt_names`.
    pub hostname: String,
    pub roots: Roots,
    /// The certificate must have one of these.
    pub alt_names: Vec<AltName>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Roots {
    System,
    /// PEM.
    Own(Arc<str>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum AltName {
    Dns(String),
    Uri(String),
}
