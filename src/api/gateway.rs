//! GatewayClass, Gateway and ListenerSet. A class names its controller and settings; a Gateway names its class and has
//! listeners; a set names a Gateway and adds listeners to it.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Reference, Spec, identity::TunnelId};

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct GatewayClassSpec {
    pub controller_name: String,
    pub parameters_ref: Option<Reference>,
}

impl Spec for GatewayClassSpec {
    const ANCHOR: &'static str = "controllerName";
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct GatewaySpec {
    pub gateway_class_name: String,
    pub listeners: Vec<ListenerSpec>,
    pub addresses: Vec<Address>,
    pub infrastructure: Infrastructure,
    pub tls: GatewayTls,
    pub allowed_listeners: AllowedListeners,
}

impl Spec for GatewaySpec {
    const ANCHOR: &'static str = "gatewayClassName";
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ListenerSetSpec {
    pub parent_ref: Reference,
    pub listeners: Vec<ListenerSpec>,
}

impl Spec for ListenerSetSpec {
    const ANCHOR: &'static str = "parentRef";
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListenerSpec {
    pub name: String,
    pub hostname: Option<String>,
    pub port: i32,
    pub protocol: String,
    pub tls: Option<Box<ListenerTls>>,
    #[serde(default)]
    pub allowed_routes: AllowedRoutes,
    /// Each phase with its list.
    #[serde(default)]
    filters: Map<String, Value>,
}

impl ListenerSpec {
    pub fn has_filters(&self) -> bool {
        self.filters
            .values()
            .any(|list| list.as_array().is_none_or(|list| !list.is_empty()))
    }

    pub fn has_tls_options(&self) -> bool {
        self.tls.as_ref().is_some_and(|tls| !tls.options.is_empty())
    }
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ListenerTls {
    pub mode: Option<String>,
    pub certificate_refs: Box<[Reference]>,
    pub options: Map<String, Value>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct AllowedRoutes {
    pub namespaces: Namespaces,
    pub kinds: Box<[RouteKind]>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct AllowedListeners {
    pub namespaces: Namespaces,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Namespaces {
    pub from: Option<String>,
    pub selector: Option<LabelSelector>,
}

#[derive(Debug, PartialEq, Deserialize)]
pub struct RouteKind {
    pub group: Option<String>,
    pub kind: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Address {
    r#type: Option<String>,
    pub value: String,
    routability: Option<String>,
}

impl Address {
    /// The reach that it asks for, if that is not the internet's.
    pub fn narrower_reach(&self) -> Option<&str> {
        self.routability
            .as_deref()
            .filter(|reach| !matches!(*reach, "" | "External"))
    }

    pub fn is_hostname(&self) -> bool {
        self.r#type.as_deref() == Some("Hostname")
    }
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Infrastructure {
    pub labels: Map<String, Value>,
    pub annotations: Map<String, Value>,
    pub parameters_ref: Option<Reference>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct GatewayTls {
    pub backend: BackendTls,
    pub frontend: FrontendTls,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BackendTls {
    pub client_certificate_ref: Option<Reference>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FrontendTls {
    pub default: ClientTls,
    pub per_port: Vec<PortTls>,
}

impl FrontendTls {
    /// The check of client certificates that applies on a port.
    pub fn validation(&self, port: i32) -> Option<&ClientValidation> {
        self.per_port
            .iter()
            .find(|own| own.port == port)
            .map_or(&self.default, |own| &own.tls)
            .validation
            .as_ref()
    }
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct PortTls {
    pub port: i32,
    pub tls: ClientTls,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct ClientTls {
    pub validation: Option<ClientValidation>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClientValidation {
    pub ca_certificate_refs: Vec<Reference>,
    pub mode: Option<String>,
}

/// What a restart learns from a Gateway's status.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct GatewayStatus {
    /// We write it only where some set names the Gateway.
    pub attached_listener_sets: Option<usize>,
    pub addresses: Vec<Address>,
    pub conditions: Vec<StoredCondition>,
}

impl GatewayStatus {
    pub fn tunnel(&self) -> Option<TunnelId> {
        self.addresses
            .iter()
            .find_map(|address| TunnelId::from_address(&address.value))
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct StoredCondition {
    pub r#type: String,
    pub status: String,
}
