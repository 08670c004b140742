//! PrivateRoute: an address or a name that enrolled devices reach through a tunnel, and the internet does not.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Name, Spec};

/// A route opens every port of its addresses, and does not pass the proxy.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Deserialize, Serialize, KubeSchema)]
#[kube(
    group = "tunnelgate.dev",
    version = "v1alpha1",
    kind = "PrivateRoute",
    namespaced,
    status = "PrivateRouteStatus",
    category = "gateway-api",
    doc = "PrivateRoute lets the account's WARP devices reach a Service, a network or a hostname.",
    printcolumn = r#"{"name":"Gateway","type":"string","jsonPath":".spec.parentRef.name"}"#,
    printcolumn = r#"{"name":"Accepted","type":"string","jsonPath":".status.conditions[?(@.type==\"Accepted\")].status"}"#,
    printcolumn = r#"{"name":"Programmed","type":"string","jsonPath":".status.conditions[?(@.type==\"Programmed\")].status"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[x_kube(validation = Rule::new("[has(self.service), has(self.cidr), has(self.hostname)].exists_one(it, it)")
    .message("set exactly one of service, cidr and hostname"))]
#[serde(rename_all = "camelCase")]
pub struct PrivateRouteSpec {
    /// The Gateway whose tunnel carries it. One of its listeners must admit this namespace.
    pub parent_ref: GatewayRef,
    /// A Service of this namespace that has a selector, by its cluster name and its ClusterIPs.
    pub service: Option<ServiceRef>,
    /// A network. Only in the Gateway's namespace.
    #[schemars(length(min = 1, max = 64))]
    pub cidr: Option<String>,
    /// A name that the connector resolves. Only in the Gateway's namespace.
    #[schemars(length(min = 1, max = 253))]
    pub hostname: Option<String>,
}

impl Spec for PrivateRouteSpec {}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct GatewayRef {
    /// The Gateway's name.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// The Gateway's namespace. The route's own by default.
    #[schemars(length(min = 1, max = 63))]
    pub namespace: Option<String>,
}

impl GatewayRef {
    pub fn target(&self, from: &str) -> Name {
        Name::new(self.namespace.as_deref().unwrap_or(from), &self.name)
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct ServiceRef {
    /// The Service's name.
    #[schemars(length(min = 1, max = 63))]
    pub name: String,
}

/// What the controller makes of this object.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub struct PrivateRouteStatus {
    /// `Accepted` and `Programmed`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}
