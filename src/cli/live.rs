//! Reads the cluster for a command, and makes its clients. Nothing here writes.

use std::sync::Arc;

use anyhow::anyhow;
use futures::future::join_all;
use kube::Client;

use super::args::KubeArgs;
use crate::{
    api::{Kind, snapshot::Snapshot},
    cloudflare,
    cluster::{self, request, secrets, watch},
    daemon::settings::Settings,
    routing::{
        Table,
        versioned::{self, VersionedTable},
    },
    translate::{Tunnel, connector::table_name},
};

/// The kinds that rules depend on. Secrets are read one by one, which takes fewer rights than listing them.
pub const ROUTING_KINDS: [Kind; 19] = [
    Kind::GatewayClass,
    Kind::GatewayClassConfig,
    Kind::Gateway,
    Kind::ListenerSet,
    Kind::HttpRoute,
    Kind::GrpcRoute,
    Kind::IngressClass,
    Kind::Ingress,
    Kind::ReferenceGrant,
    Kind::BackendTlsPolicy,
    Kind::OriginSettings,
    Kind::AccessPolicy,
    Kind::TrafficPolicy,
    Kind::PrivateRoute,
    Kind::SecurityPolicy,
    Kind::Service,
    Kind::EndpointSlice,
    Kind::Namespace,
    Kind::ConfigMap,
];

pub async fn connect(args: &KubeArgs) -> anyhow::Result<Client> {
    let client = cluster::connect(args.kubeconfig.as_deref(), args.context.as_deref())
        .await
        .map_err(|error| {
            anyhow!(
                "cannot use the kubeconfig: {}; check --kubeconfig or KUBECONFIG, and --context",
                error.root_cause()
            )
        })?;
    let version = request::within(request::TIMEOUT, client.apiserver_version()).await;
    version.map_err(|error| {
        anyhow!("cannot use the cluster: {error}; check the kubeconfig and its context")
    })?;
    Ok(client)
}

pub fn cloudflare(settings: &Settings) -> anyhow::Result<Arc<cloudflare::Client>> {
    cloudflare::Client::new(
        &settings.api_base_url,
        settings.api_pace,
        Default::default(),
    )
}

/// What could be listed, and each kind that could not.
pub async fn list(client: &Client, kinds: &[Kind]) -> (Snapshot, Vec<(Kind, request::Error)>) {
    let (mut snapshot, mut failures) = (Snapshot::default(), Vec::new());
    let lists = join_all(kinds.iter().map(|kind| cluster::list(client, *kind, ""))).await;
    for (&kind, listed) in kinds.iter().zip(lists) {
        match listed {
            Ok(objects) => snapshot.extend(kind, objects),
            Err(error) if kind.is_optional() && error.code == 404 => {}
            Err(error) if kind.may_be_withheld() && !kind.is_for_proxy() && error.code == 403 => {
                snapshot.withheld.insert(kind);
            }
            Err(error) => failures.push((kind, error)),
        }
    }
    // ConfigMaps matter only as CA bundles, so most users need no right to them.
    let mut policies = snapshot.tls_policies.values();
    if policies.all(|policy| policy.spec.validation.ca_certificate_refs.is_empty()) {
        failures.retain(|(kind, _)| *kind != Kind::ConfigMap);
    }
    (snapshot, failures)
}

/// Fails unless every kind that rules depend on can be listed.
pub async fn snapshot(client: &Client) -> anyhow::Result<Snapshot> {
    let (snapshot, failures) = list(client, &ROUTING_KINDS).await;
    failures
        .first()
        .map_or(Ok(snapshot), |(kind, error)| Err(unlisted(*kind, error)))
}

/// The daemon's advice, except that a command needs no right to watch.
pub fn unlisted(kind: Kind, error: &request::Error) -> anyhow::Error {
    match error.code {
        403 => anyhow!("{error}; run this as a user who may list {}", kind.plural()),
        _ => anyhow!(watch::explain(kind, error)),
    }
}

/// The table that a tunnel's proxy is given, unless it has none yet.
pub async fn stored_table(client: &Client, tunnel: &Tunnel) -> Result<Option<Arc<Table>>, String> {
    let name = match (&tunnel.connector, tunnel.key.id()) {
        (Some(connector), _) => table_name(&connector.name),
        (None, None) => return Ok(None),
        (None, Some(_)) => return Err("the tunnel's connector is not known".to_owned()),
    };
    let unreadable = |why: String| format!("Secret {name} cannot be read: {why}");
    let Some(content) = secrets::read(client, &name).await.map_err(unreadable)? else {
        return Ok(None);
    };
    match VersionedTable::decode(versioned::newest(|key| content.bytes(key)).unwrap_or_default()) {
        Ok(versioned) => Ok(Some(versioned.table)),
        Err(why) => Err(unreadable(why.to_string())),
    }
}
