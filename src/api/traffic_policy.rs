//! TrafficPolicy: who gets in and how much, as the proxy decides by itself.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Spec,
    policy::{PolicyStatus, TargetRef},
};

pub const MOST_ENTRIES: usize = 1000;

/// The checks run in the order of these fields. Whenever this policy is not valid, its targets answer 503.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Deserialize, Serialize, KubeSchema)]
#[kube(
    group = "tunnelgate.dev",
    version = "v1alpha1",
    kind = "TrafficPolicy",
    namespaced,
    status = "PolicyStatus",
    category = "gateway-api",
    doc = "TrafficPolicy puts address lists, limits and logins in front of routes.",
    label("gateway.networking.k8s.io/policy", "Direct"),
    printcolumn = r#"{"name":"Target","type":"string","jsonPath":".spec.targetRefs[0].name"}"#,
    printcolumn = r#"{"name":"Accepted","type":"string","jsonPath":".status.ancestors[0].conditions[?(@.type==\"Accepted\")].status"}"#,
    printcolumn = r#"{"name":"Programmed","type":"string","jsonPath":".status.ancestors[0].conditions[?(@.type==\"Programmed\")].status"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct TrafficPolicySpec {
    /// What it applies to, in this namespace. A route can also name the policy, in a filter or an annotation.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(min = 1, max = 16))]
    pub target_refs: Vec<TargetRef>,
    /// Addresses or CIDR ranges. Others get 403.
    pub addresses: Option<Lists>,
    /// Two-letter codes, as in CF-IPCountry. Others get 403.
    pub countries: Option<Lists>,
    /// For each client and connector pod. Past it, 429.
    pub rate_limit: Option<RateLimit>,
    /// A quantity, such as `10Mi`. Past it, 413.
    pub max_body_size: Option<IntOrString>,
    /// Asks for a user and a password.
    pub basic_auth: Option<BasicAuth>,
    /// Asks a login service about each request.
    pub forward_auth: Option<ForwardAuth>,
}

impl Spec for TrafficPolicySpec {
    const ANCHOR: &'static str = "targetRefs";
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[schemars(extend("minProperties" = 1))]
pub struct Lists {
    /// Only these are admitted. All by default.
    #[schemars(length(min = 1, max = MOST_ENTRIES), inner(length(min = 1, max = 64)))]
    pub allow: Option<Vec<String>>,
    /// These are refused, also where they are allowed.
    #[schemars(length(min = 1, max = MOST_ENTRIES), inner(length(min = 1, max = 64)))]
    pub deny: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct RateLimit {
    /// So many may also come at once.
    #[schemars(range(min = 1))]
    pub requests: i32,
    /// A duration, such as `1s`, `1m` or `1h`.
    #[schemars(regex(pattern = "^([0-9]{1,5}(h|m|s|ms)){1,4}$"))]
    pub per: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BasicAuth {
    /// A Secret in this namespace, with an htpasswd file in the key `auth`.
    pub secret_ref: LocalSecret,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct LocalSecret {
    /// The Secret's name.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ForwardAuth {
    /// A Service, a hostname of this tunnel, `$host`, or a public HTTPS address. Any 2xx from it admits.
    #[schemars(length(min = 1, max = 2048))]
    pub url: String,
    /// Where its 401 sends the visitor, with their own URL added as `rd`.
    #[schemars(length(min = 1, max = 2048))]
    pub sign_in: Option<String>,
    /// The headers of its answer that the backend gets. The visitor cannot supply them.
    #[schemars(length(max = 64), inner(length(min = 1, max = 256)))]
    pub response_headers: Option<Vec<String>>,
}
