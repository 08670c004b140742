//! HTTPRoute and GRPCRoute, as one type. They differ only in what a match's `method` holds.
//!
//! Lists are boxed slices, which have no spare capacity: routes are most of what the caches hold.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Reference, Spec};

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

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RouteRule {
    pub matches: Box<[Match]>,
    pub filters: Box<[Filter]>,
    pub backend_refs: Box<[BackendRef]>,
    pub timeouts: Option<Box<Map<String, Value>>>,
    pub retry: Option<Box<Value>>,
    pub session_persistence: Option<Box<Value>>,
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

impl BackendRef {
    pub fn weight(&self) -> u32 {
        self.weight.unwrap_or(1)
    }
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Filter {
    pub r#type: String,
    pub request_header_modifier: Option<HeaderChanges>,
    pub request_redirect: Option<Redirect>,
    pub url_rewrite: Option<Rewrite>,
    pub request_mirror: Option<Mirror>,
    pub extension_ref: Option<Reference>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct HeaderChanges {
    pub set: Box<[Header]>,
    pub add: Box<[Header]>,
    pub remove: Box<[String]>,
}

#[derive(Debug, PartialEq, Deserialize)]
pub struct Header {
    pub name: String,
    pub value: String,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Redirect {
    pub scheme: Option<String>,
    pub hostname: Option<String>,
    pub path: Option<Value>,
    pub port: Option<i32>,
    pub status_code: Option<u16>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Rewrite {
    pub hostname: Option<String>,
    pub path: Option<Value>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Mirror {
    pub backend_ref: Reference,
}
