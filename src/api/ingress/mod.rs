//! Ingress and IngressClass. An Ingress names its class, and a class of ours names a Gateway.
//!
//! Those of other controllers are cached too, so nothing here has spare capacity.

pub mod annotations;

use serde::Deserialize;

use super::{Kind, Name, Object, Spec};

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct IngressClassSpec {
    pub controller: String,
    pub parameters: Option<TypedReference>,
}

impl Spec for IngressClassSpec {
    const ANCHOR: &'static str = "controller";
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TypedReference {
    pub api_group: Box<str>,
    pub kind: Box<str>,
    pub name: Box<str>,
    namespace: Option<Box<str>>,
}

impl IngressClassSpec {
    /// `None` unless its parameters are a Gateway, with its namespace.
    pub fn gateway(&self) -> Option<Name> {
        let parameters = self.parameters.as_ref()?;
        let is_gateway = Kind::find(&parameters.api_group, &parameters.kind) == Some(Kind::Gateway);
        let namespace = parameters.namespace.as_deref().filter(|_| is_gateway)?;
        Some(Name::new(namespace, &parameters.name))
    }
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct IngressSpec {
    pub ingress_class_name: Option<Box<str>>,
    pub default_backend: Option<Box<IngressBackend>>,
    pub rules: Box<[IngressRule]>,
    tls: Box<[IngressTls]>,
}

impl IngressSpec {
    /// An entry that names no host is for all of them.
    pub fn has_tls_for(&self, host: &str) -> bool {
        let wildcard = host.split_once('.').map(|(_, domain)| domain);
        let covers = |name: &str| {
            name == host || (wildcard.is_some() && name.strip_prefix("*.") == wildcard)
        };
        self.tls
            .iter()
            .any(|tls| tls.hosts.is_empty() || tls.hosts.iter().any(|name| covers(name)))
    }
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct IngressTls {
    hosts: Box<[Box<str>]>,
}

impl Spec for IngressSpec {
    const ANCHOR: &'static str = "ingressClassName";
}

impl Object<IngressSpec> {
    pub fn class_name(&self) -> Option<&str> {
        let named = self.spec.ingress_class_name.as_deref();
        named.or_else(|| self.meta.annotation(annotations::CLASS))
    }
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct IngressRule {
    /// Empty for every host.
    pub host: Box<str>,
    pub http: HttpPaths,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct HttpPaths {
    pub paths: Box<[HttpPath]>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HttpPath {
    pub path: Box<str>,
    pub path_type: Box<str>,
    pub backend: IngressBackend,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct IngressBackend {
    pub service: ServiceBackend,
    pub resource: Option<Box<TypedReference>>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct ServiceBackend {
    pub name: Box<str>,
    pub port: BackendPort,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct BackendPort {
    pub name: Option<Box<str>>,
    pub number: Option<i32>,
}
