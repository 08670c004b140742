//! What a rule does to a request and its response, besides forwarding it.

use serde::{Deserialize, Serialize};

use super::{
    header::{FieldName, FieldValue},
    hostname::Hostname,
    origin::{Origin, Scheme},
};

/// Filters run in the order of their list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Filter {
    RequestHeaders(HeaderChanges),
    ResponseHeaders(HeaderChanges),
    Redirect(Redirect),
    Rewrite(Rewrite),
    Mirror(Box<Mirror>),
    Cors(Box<Cors>),
    ExternalAuth(Box<ExternalAuth>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HeaderChanges {
    pub set: Vec<(FieldName, FieldValue)>,
    pub add: Vec<(FieldName, FieldValue)>,
    pub remove: Vec<FieldName>,
}

/// What is absent comes from the request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Redirect {
    pub status: u16,
    pub scheme: Option<Scheme>,
    pub hostname: Option<Hostname>,
    pub port: Option<u16>,
    pub path: Option<PathChange>,
}

impl Redirect {
    /// Whether it sends the visitor to the same URL over HTTPS.
    pub fn is_to_https(&self) -> bool {
        self.scheme == Some(Scheme::Https)
            && self.hostname.is_none()
            && self.path.is_none()
            && matches!(self.port, None | Some(443))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rewrite {
    pub hostname: Option<Hostname>,
    pub path: Option<PathChange>,
}

/// The text is as the route has it, not decoded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum PathChange {
    Full(String),
    /// Replaces the prefix that matched.
    Prefix(String),
}

/// Copies `numerator` of each `denominator` requests, and ignores the answers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mirror {
    /// Absent where the reference does not resolve.
    pub origin: Option<Origin>,
    pub numerator: u32,
    pub denominator: u32,
}

/// In each list, `*` stands for any.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Cors {
    /// `scheme://host[:port]`, where the host may start with `*.`.
    pub origins: Vec<String>,
    pub methods: Vec<FieldValue>,
    pub headers: Vec<FieldValue>,
    pub exposed_headers: Vec<FieldValue>,
    pub credentials: bool,
    pub max_age: u32,
}

/// Asks an HTTP service whether to admit each request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ExternalAuth {
    /// Absent where the service cannot be asked, which admits nobody.
    pub origin: Option<Origin>,
    /// Put before the request's path.
    pub path_prefix: String,
    /// Sent to the service, beside `Host` and `Authorization`.
    pub request_headers: Vec<FieldName>,
    /// Copied from the service's answer onto the request. Empty for all.
    pub response_headers: Vec<FieldName>,
    /// The longest body to send to the service. With 0, none is sent.
    pub body_limit: u16,
}

impl Filter {
    pub fn cors(&self) -> Option<&Cors> {
        match self {
            Self::Cors(cors) => Some(cors),
            _ => None,
        }
    }
}
