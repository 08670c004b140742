//! OriginSettings, and the `originRequest` fields that it shares with GatewayClassConfig.

use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Spec;

const WHOLE_SECONDS: &str = "^([0-9]{1,6}[hms]){1,3}$";

/// How cloudflared connects to the backends of the route rules that name this object in an ExtensionRef filter.
/// Each field overrides the class's `originRequest`.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[kube(
    group = "tunnelgate.dev",
    version = "v1alpha1",
    kind = "OriginSettings",
    plural = "originsettings",
    namespaced,
    category = "gateway-api",
    doc = "OriginSettings tunes how cloudflared connects to the backends of a route's rule.",
    printcolumn = r#"{"name":"Scheme","type":"string","jsonPath":".spec.scheme"}"#,
    printcolumn = r#"{"name":"Access","type":"boolean","jsonPath":".spec.access.required"}"#,
    printcolumn = r#"{"name":"Team","type":"string","jsonPath":".spec.access.teamName"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
pub struct OriginSettingsSpec {
    /// What the backend speaks. By default `http` or `https`, going by the Service's port and appProtocol. The others take a
    /// whole hostname, and need cloudflared on the client.
    pub scheme: Option<Scheme>,
    #[serde(flatten)]
    pub request: OriginRequestSpec,
}

impl Spec for OriginSettingsSpec {}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Deserialize,
    Serialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(ascii_case_insensitive, serialize_all = "lowercase")]
pub enum Scheme {
    Http,
    Https,
    Ssh,
    Tcp,
    Rdp,
    Smb,
}

// There is no `caPool`: it names a file in the connector's pod, and a missing file fails the whole tunnel.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OriginRequestSpec {
    /// Time allowed for the TCP connection, in whole seconds, such as `10s` or `1m`. cloudflared's default is 30s.
    #[schemars(regex(pattern = WHOLE_SECONDS))]
    pub connect_timeout: Option<String>,
    /// Time allowed for the TLS handshake. cloudflared's default is 10s.
    #[schemars(regex(pattern = WHOLE_SECONDS))]
    pub tls_timeout: Option<String>,
    /// Interval of TCP keep-alive packets. cloudflared's default is 30s.
    #[schemars(regex(pattern = WHOLE_SECONDS))]
    pub tcp_keep_alive: Option<String>,
    /// How long an idle connection is kept. cloudflared's default is 90s.
    #[schemars(regex(pattern = WHOLE_SECONDS))]
    pub keep_alive_timeout: Option<String>,
    /// How many idle connections are kept. cloudflared's default is 100.
    pub keep_alive_connections: Option<i32>,
    /// Do not fall back between IPv6 and IPv4.
    pub no_happy_eyeballs: Option<bool>,
    /// The Host header to send in place of the visitor's.
    pub http_host_header: Option<String>,
    /// The name to send as SNI and to expect in the backend's certificate.
    pub origin_server_name: Option<String>,
    /// Use the request's Host as SNI.
    #[serde(rename = "matchSNItoHost")]
    pub match_sni_to_host: Option<bool>,
    /// Accept any certificate from the backend.
    #[serde(rename = "noTLSVerify")]
    pub no_tls_verify: Option<bool>,
    /// Do not use chunked transfer encoding.
    pub disable_chunked_encoding: Option<bool>,
    /// Offer HTTP/2 to a backend that speaks TLS.
    pub http2_origin: Option<bool>,
    /// Have the connector check each request's Cloudflare Access token. A rule cannot weaken what its class requires.
    pub access: Option<Access>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = Rule::new("(has(self.required) && !self.required) || (has(self.teamName) && self.teamName != '')")
    .message("teamName is needed unless required is false"))]
pub struct Access {
    /// Refuse requests that carry no valid token. Left out, it means true. With an `audTag` it is always true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub required: Option<bool>,
    /// The team: the first label of `<team>.cloudflareaccess.com`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub team_name: String,
    /// The audience tags of the Access applications to admit. An empty list admits nobody.
    /// At most 64, of at most 128 characters each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aud_tag: Vec<String>,
}
