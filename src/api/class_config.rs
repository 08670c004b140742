//! GatewayClassConfig: the settings that a GatewayClass names in its `parametersRef`.

use std::collections::BTreeMap;

use k8s_openapi::{
    api::core::v1::{Affinity, EnvVar, LocalObjectReference, ResourceRequirements, Toleration},
    apimachinery::pkg::apis::meta::v1::Condition,
};
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Name, Spec, origin::OriginRequestSpec};

const DNS_LABEL: &str = "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$";
const DNS_NAME: &str = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$";
const HOSTNAME_OR_STAR: &str = r"^(\*|(\*\.)?[a-z0-9_]([-a-z0-9_.]*[a-z0-9])?)$";
const UUID: &str = "^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$";

/// The tunnel, credentials and policy of a GatewayClass. Edits reach existing Gateways.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Deserialize, Serialize, KubeSchema)]
#[kube(
    group = "tunnelgate.dev",
    version = "v1alpha1",
    kind = "GatewayClassConfig",
    status = "GatewayClassConfigStatus",
    category = "gateway-api",
    doc = "GatewayClassConfig connects a GatewayClass to Cloudflare Tunnel.",
    printcolumn = r#"{"name":"Tunnel","type":"string","jsonPath":".spec.tunnelID"}"#,
    printcolumn = r#"{"name":"Prefix","type":"string","jsonPath":".spec.provision.namePrefix"}"#,
    printcolumn = r#"{"name":"Valid","type":"string","jsonPath":".status.conditions[?(@.type==\"Valid\")].status"}"#,
    printcolumn = r#"{"name":"Paused","type":"boolean","jsonPath":".spec.paused"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[x_kube(validation = Rule::new("has(self.tunnelID) != has(self.provision)")
    .message("set exactly one of tunnelID and provision"))]
#[serde(rename_all = "camelCase")]
pub struct GatewayClassConfigSpec {
    /// The Secret with the Cloudflare API token, under the key `api-token` by default.
    pub cloudflare_credentials_secret_ref: SecretRef,
    /// The Cloudflare account. By default the Secret's `account-id`, else the token's only account.
    #[schemars(regex(pattern = "^[0-9a-fA-F]{32}$"))]
    pub account_id: Option<String>,
    /// An existing tunnel, which the class's Gateways share. Set this or `provision`.
    #[serde(rename = "tunnelID")]
    #[schemars(regex(pattern = UUID))]
    pub tunnel_id: Option<String>,
    /// Create a tunnel for each Gateway. Set this or `tunnelID`.
    pub provision: Option<Provision>,
    /// The Secret with the connector's token, under the key `tunnel-token` by default. Without it the token comes
    /// from the API.
    pub tunnel_token_secret_ref: Option<SecretRef>,
    /// The cloudflared Deployment that is run for each tunnel.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cloudflared: Cloudflared,
    /// The proxy beside cloudflared, which serves what cloudflared cannot.
    #[serde(default, skip_serializing_if = "is_default")]
    pub proxy: Proxy,
    /// DNS records for the routes' hostnames.
    #[serde(default, skip_serializing_if = "is_default")]
    pub dns: Dns,
    /// Cloudflare Access applications, for AccessPolicies.
    #[serde(default, skip_serializing_if = "is_default")]
    pub access: AccessConsent,
    /// What PrivateRoutes may open to the account's devices.
    #[serde(default, skip_serializing_if = "is_default")]
    pub private_network: PrivateNetwork,
    /// Defaults for every rule that has an origin.
    #[serde(default, skip_serializing_if = "is_default")]
    pub origin_request: OriginRequestSpec,
    /// Replace the rules that the tunnel has today, even if hostnames are lost.
    #[serde(default, skip_serializing_if = "is_default")]
    pub adopt: bool,
    /// The tunnel's rules for exactly these hostnames are someone else's, and are kept. `*` stands for the rules that
    /// have no hostname, the last one included.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(inner(regex(pattern = HOSTNAME_OR_STAR)))]
    pub unmanaged_hostnames: Vec<String>,
    /// Write nothing to Cloudflare, leave the connector as it is, and let a deleted Gateway go at once.
    #[serde(default, skip_serializing_if = "is_default")]
    pub paused: bool,
    /// The namespaces where the class's Gateways may be. Anywhere, if absent or empty.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(inner(regex(pattern = DNS_LABEL)))]
    pub gateway_namespaces: Vec<String>,
    /// A hostname belongs to the first namespace that serves it, and other namespaces' routes lose it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub exclusive_hostnames: bool,
    /// Allow ExternalName Services as backends. They let a route's author reach any address that the connector can.
    #[serde(default, skip_serializing_if = "is_default")]
    pub allow_external_name: bool,
}

impl Spec for GatewayClassConfigSpec {}

/// Keeps defaults out of the schema, so that the API server stores only what the user wrote.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct SecretRef {
    /// The Secret's name.
    #[schemars(length(min = 1))]
    pub name: String,
    /// The Secret's namespace. The controller's own by default.
    pub namespace: Option<String>,
    /// The key within the Secret.
    pub key: Option<String>,
}

impl SecretRef {
    pub fn target(&self, home: &str) -> Name {
        let namespace = self.namespace.as_deref().filter(|it| !it.is_empty());
        Name::new(namespace.unwrap_or(home), &self.name)
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Provision {
    /// Tunnels are named `<prefix>.<namespace>.<name>`, and a tunnel so named counts as ours. Use a prefix that is
    /// unique to this cluster.
    #[schemars(regex(pattern = DNS_LABEL))]
    pub name_prefix: String,
    /// What becomes of a tunnel when its Gateway is deleted. `Delete` by default.
    pub deletion_policy: Option<DeletionPolicy>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum DeletionPolicy {
    Delete,
    Retain,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Cloudflared {
    /// Whether to run the connector. True by default.
    pub enabled: Option<bool>,
    /// The number of pods to enforce. Without it there are 2, which may be scaled. Cloudflare allows a tunnel 25, a rollout's extra pod included.
    #[schemars(range(min = 0, max = 24))]
    pub replicas: Option<i32>,
    /// Where the connector runs. The controller's own namespace by default.
    #[schemars(regex(pattern = DNS_LABEL))]
    pub namespace: Option<String>,
    /// The transport to Cloudflare. By default `http2` while a route carries gRPC, else `auto`.
    pub protocol: Option<Protocol>,
    /// The image. A pinned release of `cloudflare/cloudflared` by default.
    pub image: Option<String>,
    /// More variables for cloudflared, such as `TUNNEL_LOGLEVEL`.
    pub env: Option<Vec<EnvVar>>,
    /// The container's resources.
    pub resources: Option<ResourceRequirements>,
    /// The pods' node selector.
    pub node_selector: Option<BTreeMap<String, String>>,
    /// The pods' tolerations.
    pub tolerations: Option<Vec<Toleration>>,
    /// The pods' affinity.
    pub affinity: Option<Affinity>,
    /// More labels for the pods.
    pub pod_labels: Option<BTreeMap<String, String>>,
    /// More annotations for the pods.
    pub pod_annotations: Option<BTreeMap<String, String>>,
    /// Secrets for pulling the image, in the connector's namespace.
    pub image_pull_secrets: Option<Vec<LocalObjectReference>>,
    /// The pods' priority class.
    pub priority_class_name: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    Auto,
    Quic,
    Http2,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Proxy {
    /// `Auto`, the default, and `Always` send every request through it. `Never` makes each route one of cloudflared's own rules, and refuses what needs more.
    pub mode: Option<ProxyMode>,
    /// The image. `CF_PROXY_IMAGE` by default.
    pub image: Option<String>,
    /// The container's resources.
    pub resources: Option<ResourceRequirements>,
    /// Log each request as JSON, without its query, cookies or credentials.
    #[serde(default, skip_serializing_if = "is_default")]
    pub access_log: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum ProxyMode {
    #[default]
    Auto,
    Always,
    Never,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Dns {
    /// Keep a proxied CNAME for each hostname. Off by default, which leaves DNS to external-dns.
    #[serde(default, skip_serializing_if = "is_default")]
    pub enabled: bool,
    /// Touch only these zones. All of the account's, if absent or empty.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(inner(regex(pattern = DNS_NAME)))]
    pub zones: Vec<String>,
    /// Replace someone else's A, AAAA or CNAME records for these hostnames, which may be wildcards, once a route serves them.
    #[serde(default, rename = "takeOver", skip_serializing_if = "is_default")]
    #[schemars(inner(regex(pattern = HOSTNAME_OR_STAR)))]
    pub take_over: Vec<String>,
    /// Share hostnames with other clusters that have this too, each on a tunnel of its own.
    pub failover: Option<Failover>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Failover {
    /// The cluster with the lower number is preferred.
    #[schemars(range(min = 0, max = 65535))]
    pub priority: i32,
    /// How long a tunnel must be down, or up again, before records move. From `1s` to `24h`, and `30s` by default.
    pub after: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PrivateNetwork {
    /// Serve PrivateRoutes. Off by default.
    #[serde(default, skip_serializing_if = "is_default")]
    pub enabled: bool,
    /// Every address that is routed must lie within one of these ranges.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cidrs: Vec<String>,
    /// A route's `hostname` must match one of these, which may be wildcards.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(inner(regex(pattern = HOSTNAME_OR_STAR)))]
    pub hostnames: Vec<String>,
    /// The name or id of the virtual network for the addresses. The account's default one by default.
    #[schemars(length(min = 1))]
    pub virtual_network: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct AccessConsent {
    /// Let AccessPolicies make applications in the account. Off by default, which makes their targets answer 503.
    #[serde(default, skip_serializing_if = "is_default")]
    pub enabled: bool,
}

/// What the controller makes of this object.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub struct GatewayClassConfigStatus {
    /// `SecretsResolved`, and `Valid`, which is False whenever the first is.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}
