//! A tunnel's connector: stock cloudflared, as a Deployment with a token Secret and a
//! PodDisruptionBudget, and the proxy beside it.

use k8s_openapi::api::core::v1::ResourceRequirements;

use crate::api::{
    Key, Kind, Name,
    class_config::Cloudflared,
    identity::{Token, TunnelId},
};

pub const KINDS: [Kind; 6] = [
    Kind::Secret,
    Kind::Deployment,
    Kind::DisruptionBudget,
    Kind::ServiceAccount,
    Kind::Role,
    Kind::RoleBinding,
];
const TABLE_SUFFIX: &str = "-table";
/// Where the connector's Secret holds the token.
pub const TOKEN_KEY: &str = "tunnel-token";
pub const TOKEN_VARIABLE: &str = "TUNNEL_TOKEN";
pub const RAW_PATHS_VARIABLE: &str = "TUNNEL_DISABLE_PATH_NORMALIZATION";

#[derive(Clone, Debug)]
pub struct Connector {
    /// Of each of its objects but the table's Secret.
    pub name: Name,
    pub tunnel: TunnelId,
    pub class: Name,
    pub gateways: Vec<Name>,
    pub installation: String,
    pub spec: Cloudflared,
    pub carries_grpc: bool,
    /// From the user's Secret. Without it the token comes from the API.
    pub token: Option<Token>,
    /// What the proxy would run as. Absent where it must not run.
    pub sidecar: Option<Sidecar>,
}

impl Connector {
    /// Every object that it can have.
    pub fn keys(&self) -> impl Iterator<Item = Key> {
        let named_alike = KINDS.map(|kind| Key::new(kind, &self.name));
        named_alike.into_iter().chain([self.table_key()])
    }

    pub fn table_key(&self) -> Key {
        Key::new(Kind::Secret, &table_name(&self.name))
    }
}

#[derive(Clone, Debug)]
pub struct Sidecar {
    pub image: String,
    pub resources: Option<ResourceRequirements>,
    pub access_log: bool,
    pub pull_secrets: Vec<String>,
    pub access_certs_url: Option<String>,
}

pub fn connector_name(tunnel: &TunnelId, spec: &Cloudflared, home_namespace: &str) -> Name {
    let namespace = spec.namespace.as_deref().unwrap_or(home_namespace);
    Name::new(namespace, &format!("cloudflared-{tunnel}"))
}

/// The Secret that holds the proxy's table.
pub fn table_name(connector: &Name) -> Name {
    Name::of(&format!("{connector}{TABLE_SUFFIX}"))
}

/// The reverse of [`table_name`].
pub fn connector_of_table(secret: &Name) -> Option<Name> {
    secret.as_str().strip_suffix(TABLE_SUFFIX).map(Name::of)
}
