//! What a route's backend depends on: its Service, a ReferenceGrant across namespaces, and a BackendTLSPolicy.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::IpAddr,
};

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde::{Deserialize, Deserializer, de::IgnoredAny};

use super::{Reference, Spec};

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ServiceSpec {
    r#type: Box<str>,
    #[serde(rename = "clusterIP")]
    cluster_ip: Box<str>,
    #[serde(rename = "clusterIPs")]
    cluster_ips: Box<[Box<str>]>,
    external_name: Box<str>,
    #[serde(rename = "selector", deserialize_with = "has_entries")]
    pub has_selector: bool,
    pub ports: Box<[ServicePort]>,
}

impl Spec for ServiceSpec {}

fn has_entries<'de, D: Deserializer<'de>>(map: D) -> Result<bool, D::Error> {
    Ok(!BTreeMap::<String, IgnoredAny>::deserialize(map)?.is_empty())
}

impl ServiceSpec {
    pub fn is_headless(&self) -> bool {
        &*self.cluster_ip == "None"
    }

    /// None in a file, unless its author chose them.
    pub fn addresses(&self) -> BTreeSet<IpAddr> {
        let all = self.cluster_ips.iter().chain([&self.cluster_ip]);
        all.filter_map(|it| it.parse().ok()).collect()
    }

    pub fn external_name(&self) -> Option<&str> {
        (&*self.r#type == "ExternalName").then_some(&self.external_name)
    }

    /// The ports, for a message.
    pub fn describe_ports(&self) -> String {
        if self.ports.is_empty() {
            return "none".to_owned();
        }
        Vec::from_iter(self.ports.iter().map(|it| it.port.to_string())).join(", ")
    }
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ServicePort {
    pub name: Box<str>,
    pub port: i32,
    protocol: Option<Box<str>>,
    pub app_protocol: Option<Box<str>>,
    pub target_port: Option<IntOrString>,
}

impl ServicePort {
    pub fn is_tcp(&self) -> bool {
        self.protocol
            .as_deref()
            .is_none_or(|protocol| protocol == "TCP")
    }
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct GrantSpec {
    pub from: Box<[GrantParty]>,
    pub to: Box<[GrantParty]>,
}

impl Spec for GrantSpec {}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct GrantParty {
    pub group: String,
    pub kind: String,
    pub namespace: String,
    pub name: Option<String>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TlsPolicySpec {
    pub target_refs: Vec<Reference>,
    pub validation: TlsValidation,
}

impl Spec for TlsPolicySpec {
    const ANCHOR: &'static str = "targetRefs";
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TlsValidation {
    pub hostname: String,
    pub ca_certificate_refs: Vec<Reference>,
    #[serde(rename = "wellKnownCACertificates")]
    pub well_known_ca_certificates: String,
    pub subject_alt_names: Vec<SubjectAltName>,
}

/// All that we read of a ConfigMap's `data`.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct ConfigMapData {
    #[serde(rename = "ca.crt")]
    pub pem: Box<str>,
    /// The other keys, where they are few and short enough to be headers.
    #[serde(flatten)]
    pub headers: BTreeMap<Box<str>, Box<str>>,
}

impl Spec for ConfigMapData {}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SubjectAltName {
    pub r#type: String,
    pub hostname: String,
    pub uri: String,
}
