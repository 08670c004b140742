//! What a rule does to a request and its response, besides forwarding it.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{
    affinity::Affinity,
    check::Check,
    expression::Expression,
    header::{FieldName, FieldValue},
    hostname::Hostname,
    limit::Limit,
    origin::{Origin, Scheme},
    template::{Template, Test},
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
    Check(Box<Check>),
    Limit(Box<Limit>),
    Answer(Box<Answer>),
    Replace(Box<Replace>),
    RequestEdit(FieldName, Edit),
    ResponseEdit(FieldName, Edit),
    /// It gets the requests for which the backend cannot be reached.
    Fallback(Box<Origin>),
    Affinity(Box<Affinity>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HeaderChanges {
    pub set: Vec<(FieldName, FieldValue)>,
    pub add: Vec<(FieldName, FieldValue)>,
    pub remove: Vec<FieldName>,
}

/// A change to one header. A value that comes out empty is no value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Edit {
    Set(Template),
    Add(Template),
    /// To a response that is no error.
    AddOnSuccess(Template),
    Remove,
}

/// Answers the requests for which all tests hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    pub when: Vec<Test>,
    pub status: u16,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Content {
    Location(Template),
    /// The visitor's query is appended.
    LocationWithQuery(Template),
    Text(Template),
    /// The proxy's own words for an error.
    Reason,
}

/// Makes a whole new path from the groups of an expression.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Replace {
    pub expression: Expression,
    pub path: Template,
}

/// What is absent comes from the request.
#[skip_serializing_none]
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

#[skip_serializing_none]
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
#[skip_serializing_none]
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
    /// The lists are sent as they are, `*` included, with every response to an origin that is allowed, and each of its
    /// OPTIONS is a preflight. A wildcard covers one label. Other origins are left to the backend.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_verbatim: bool,
}

/// Asks an HTTP service whether to admit each request.
#[skip_serializing_none]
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
    pub fn is_guard(&self) -> bool {
        matches!(self, Self::ExternalAuth(_) | Self::Check(_))
    }

    /// For an answer or a check.
    pub fn only_if(mut self, test: &Test) -> Self {
        match &mut self {
            Self::Answer(answer) => answer.when.insert(0, test.clone()),
            Self::Check(check) => **check = Check::When(vec![test.clone()], check.clone()),
            _ => {}
        }
        self
    }

    /// The status with which it answers every request, if it does.
    pub fn final_status(&self) -> Option<u16> {
        match self {
            Self::Redirect(redirect) => Some(redirect.status),
            Self::Answer(answer) if answer.when.is_empty() => Some(answer.status),
            Self::Check(check) if let Check::Refusal(status) = **check => Some(status),
            _ => None,
        }
    }

    pub fn cors(&self) -> Option<&Cors> {
        match self {
            Self::Cors(cors) => Some(cors),
            _ => None,
        }
    }
}

impl Answer {
    pub fn not_found() -> Self {
        Self {
            when: Vec::new(),
            status: 404,
            content: Content::Reason,
        }
    }
}

impl From<Check> for Filter {
    fn from(check: Check) -> Self {
        Self::Check(Box::new(check))
    }
}

impl From<Limit> for Filter {
    fn from(limit: Limit) -> Self {
        Self::Limit(Box::new(limit))
    }
}

impl From<Answer> for Filter {
    fn from(answer: Answer) -> Self {
        Self::Answer(Box::new(answer))
    }
}
