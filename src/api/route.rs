//! HTTPRoute and GRPCRoute, as one type. They differ only in what a match's `method` holds.
//!
//! Lists are boxed slices, which have no spare capacity: routes are most of what the caches hold.

use std::{
    collections::BTreeSet,
    slice,
    sync::{Arc, LazyLock},
};

use serde::Deserialize;

use super::{Kind, Name, Reference, Spec, filter::Filter};

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RouteSpec {
    pub parent_refs: Box<[Arc<Reference>]>,
    pub hostnames: Box<[String]>,
    pub rules: Box<[RouteRule]>,
}

impl Spec for RouteSpec {
    const ANCHOR: &'static str = "parentRefs";
}

impl RouteSpec {
    /// The rules, with the default that the HTTPRoute CRD gives.
    pub fn rules_or_default(&self, kind: Kind) -> &[RouteRule] {
        static DEFAULT: LazyLock<RouteRule> = LazyLock::new(RouteRule::default);
        if self.rules.is_empty() && kind == Kind::HttpRoute {
            slice::from_ref(&DEFAULT)
        } else {
            &self.rules
        }
    }
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RouteRule {
    pub name: Option<Box<str>>,
    pub matches: Box<[Match]>,
    pub filters: Box<[Filter]>,
    pub backend_refs: Box<[BackendRef]>,
    pub timeouts: Option<Box<Timeouts>>,
    pub retry: Option<Box<Retry>>,
    pub session_persistence: Option<Box<SessionPersistence>>,
}

impl RouteRule {
    /// The policies of one kind that its filters name. One on a backend counts for the whole rule.
    pub fn policies(&self, kind: Kind, namespace: &str) -> BTreeSet<Name> {
        let of_backends = self.backend_refs.iter().flat_map(|it| &it.filters);
        let filters = self.filters.iter().chain(of_backends);
        let references = filters.filter_map(|filter| filter.extension_ref.as_deref());
        let policies = references.filter(|reference| reference.names(kind));
        policies.map(|it| Name::new(namespace, &it.name)).collect()
    }

    /// The matches. With none, the rule matches everything.
    pub fn matches_or_default(&self) -> &[Match] {
        static DEFAULT: LazyLock<Match> = LazyLock::new(Match::default);
        if self.matches.is_empty() {
            slice::from_ref(&DEFAULT)
        } else {
            &self.matches
        }
    }
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Match {
    pub path: Option<ValueMatch>,
    pub method: Option<Method>,
    pub headers: Box<[ValueMatch]>,
    pub query_params: Box<[ValueMatch]>,
}

/// A test of a path, a header or a query parameter.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct ValueMatch {
    pub r#type: Option<Box<str>>,
    pub name: Box<str>,
    pub value: Option<Box<str>>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(untagged)]
pub enum Method {
    Http(Box<str>),
    Grpc(GrpcMethod),
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct GrpcMethod {
    pub r#type: Option<Box<str>>,
    pub service: Box<str>,
    pub method: Box<str>,
}

#[derive(Debug, PartialEq, Deserialize)]
pub struct BackendRef {
    #[serde(flatten)]
    pub reference: Reference,
    weight: Option<u32>,
    #[serde(default)]
    pub filters: Box<[Filter]>,
}

impl From<Reference> for BackendRef {
    fn from(reference: Reference) -> Self {
        Self {
            reference,
            weight: None,
            filters: Box::default(),
        }
    }
}

impl BackendRef {
    pub fn weighted(reference: Reference, weight: u32) -> Self {
        Self {
            weight: Some(weight),
            ..reference.into()
        }
    }

    pub fn weight(&self) -> u32 {
        self.weight.unwrap_or(1)
    }
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Timeouts {
    pub request: Option<String>,
    pub backend_request: Option<String>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Retry {
    pub codes: Vec<u16>,
    pub attempts: Option<u32>,
    pub backoff: Option<String>,
}

/// Gateway API v1.7 moves the name into `cookie` or `header`.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SessionPersistence {
    pub r#type: Option<String>,
    pub session_name: Option<String>,
    pub absolute_timeout: Option<String>,
    #[serde(alias = "cookieConfig")]
    pub cookie: SessionCarrier,
    pub header: SessionCarrier,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SessionCarrier {
    pub name: Option<String>,
    pub path: Option<String>,
    pub lifetime_type: Option<String>,
}
