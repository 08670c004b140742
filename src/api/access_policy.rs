//! AccessPolicy: who may enter the routes that it targets, by way of Cloudflare Access.

use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Spec,
    policy::{PolicyStatus, TargetRef},
};

/// The most entries of each list. An application takes 1,000 rules in all.
pub const MOST_ENTRIES: usize = 200;
pub const LONGEST_ENTRY: usize = 254;

/// Who may enter. Until Cloudflare has an application for a target, and whenever this policy is not valid, the target
/// answers 503.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Deserialize, Serialize, KubeSchema)]
#[kube(
    group = "tunnelgate.dev",
    version = "v1alpha1",
    kind = "AccessPolicy",
    namespaced,
    status = "PolicyStatus",
    category = "gateway-api",
    doc = "AccessPolicy puts Cloudflare Access in front of routes.",
    label("gateway.networking.k8s.io/policy", "Direct"),
    printcolumn = r#"{"name":"Target","type":"string","jsonPath":".spec.targetRefs[0].name"}"#,
    printcolumn = r#"{"name":"Public","type":"boolean","jsonPath":".spec.public"}"#,
    printcolumn = r#"{"name":"Accepted","type":"string","jsonPath":".status.ancestors[0].conditions[?(@.type==\"Accepted\")].status"}"#,
    printcolumn = r#"{"name":"Programmed","type":"string","jsonPath":".status.ancestors[0].conditions[?(@.type==\"Programmed\")].status"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[x_kube(validation = Rule::new("(has(self.public) && self.public) != (has(self.allow) || has(self.policies))")
    .message("set allow or policies, or else public"))]
#[serde(rename_all = "camelCase")]
pub struct AccessPolicySpec {
    /// What to protect, in this namespace. A route can also name the policy, in a filter or an annotation.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(min = 1, max = 16))]
    pub target_refs: Vec<TargetRef>,
    /// Whoever matches any entry may enter.
    pub allow: Option<Allow>,
    /// Whoever enters must also match one entry of each of these lists. Service tokens are held only to `addresses`.
    pub require: Option<Allow>,
    /// The identity providers to log in with, by name. All of the account's by default.
    #[schemars(length(min = 1, max = 16), inner(length(min = 1, max = LONGEST_ENTRY)))]
    pub identity_providers: Option<Vec<String>>,
    /// On a Gateway, listener or ListenerSet: a policy of another namespace may replace this one.
    pub overridable: Option<bool>,
    /// Reusable Access policies that exist already, by name. They are tried after `allow`.
    #[schemars(length(min = 1, max = 16), inner(length(min = 1, max = LONGEST_ENTRY)))]
    pub policies: Option<Vec<String>>,
    /// How long a login lasts, such as `30m` or `12h`. 24h by default, and 730h at most.
    #[schemars(regex(pattern = "^([0-9]{1,5}[hms]){1,3}$"))]
    pub session_duration: Option<String>,
    /// In place of the above: opens a path below a protected one to everyone, such as a webhook.
    pub public: Option<bool>,
}

impl Spec for AccessPolicySpec {
    const ANCHOR: &'static str = "targetRefs";
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[schemars(extend("minProperties" = 1))]
#[serde(rename_all = "camelCase")]
pub struct Allow {
    /// People, by their address.
    #[schemars(length(min = 1, max = MOST_ENTRIES), inner(length(max = LONGEST_ENTRY), regex(pattern = r"^[^@\s]+@[^@\s]+$")))]
    pub emails: Option<Vec<String>>,
    /// Everyone with an address in these domains, such as `example.com`.
    #[schemars(length(min = 1, max = MOST_ENTRIES), inner(length(max = LONGEST_ENTRY), regex(pattern = r"^[^@\s]+$")))]
    pub email_domains: Option<Vec<String>>,
    /// Access groups, by name. These are Cloudflare's, not the identity provider's.
    #[schemars(length(min = 1, max = MOST_ENTRIES), inner(length(min = 1, max = LONGEST_ENTRY)))]
    pub groups: Option<Vec<String>>,
    /// People who log in from these addresses or CIDR ranges.
    #[schemars(length(min = 1, max = MOST_ENTRIES), inner(length(min = 1, max = LONGEST_ENTRY)))]
    pub addresses: Option<Vec<String>>,
    /// Service tokens, by name.
    #[schemars(length(min = 1, max = MOST_ENTRIES), inner(length(min = 1, max = LONGEST_ENTRY)))]
    pub service_tokens: Option<Vec<String>>,
}
