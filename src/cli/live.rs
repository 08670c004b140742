//! A command's view of the cluster and of Cloudflare. Nothing here writes to either.

use std::{collections::BTreeSet, sync::Arc};

use anyhow::anyhow;
use futures::future::join_all;
use kube::Client;

use super::args::ClusterArgs;
use crate::{
    api::{Kind, Name},
    cloudflare::{self, Session},
    cluster::{self, request, secrets, watch},
    settings::Settings,
    snapshot::Snapshot,
    translate::{Memory, Options, Translation, Tunnel, TunnelKey, translate},
};

/// The kinds that rules depend on. Secrets are read one by one, which takes fewer rights than listing them.
pub const ROUTING_KINDS: [Kind; 10] = [
    Kind::GatewayClass,
    Kind::GatewayClassConfig,
    Kind::Gateway,
    Kind::HttpRoute,
    Kind::GrpcRoute,
    Kind::ReferenceGrant,
    Kind::BackendTlsPolicy,
    Kind::OriginSettings,
    Kind::Service,
    Kind::Namespace,
];

pub async fn connect(args: &ClusterArgs) -> anyhow::Result<Client> {
    let client = cluster::connect(args.kubeconfig.as_deref(), args.context.as_deref()).await?;
    let version = request::within(request::TIMEOUT, client.apiserver_version()).await;
    version.map_err(|error| anyhow!("cannot use the cluster: {error}; check the kubeconfig and its context"))?;
    Ok(client)
}

pub fn cloudflare(settings: &Settings) -> anyhow::Result<Arc<cloudflare::Client>> {
    cloudflare::Client::new(&settings.api_base_url, settings.api_interval, Default::default())
}

/// What could be listed, and each kind that could not.
pub async fn list(client: &Client, kinds: &[Kind]) -> (Snapshot, Vec<(Kind, request::Error)>) {
    let (mut snapshot, mut failures) = (Snapshot::default(), Vec::new());
    for (kind, listed) in join_all(kinds.iter().map(async |kind| (*kind, watch::list(client, *kind).await))).await {
        match listed {
            Ok(objects) => objects.into_iter().for_each(|object| _ = snapshot.insert(kind, object)),
            Err(error) if kind.is_optional() && error.code == 404 => {}
            Err(error) => failures.push((kind, error)),
        }
    }
    (snapshot, failures)
}

/// Fails unless every kind that rules depend on can be listed.
pub async fn snapshot(client: &Client) -> anyhow::Result<Snapshot> {
    let (snapshot, failures) = list(client, &ROUTING_KINDS).await;
    failures.first().map_or(Ok(snapshot), |(kind, error)| Err(anyhow!(watch::explain(*kind, error))))
}

/// Translates, reading the Secrets that turn out to be needed and that the snapshot lacks.
pub async fn translate_with_secrets(client: &Client, snapshot: &mut Snapshot, options: &Options) -> Translation {
    let mut asked: BTreeSet<Name> = snapshot.secret_contents.keys().cloned().collect();
    loop {
        let translation = translate(snapshot, options, &Memory::default());
        let wanted: Vec<Name> = translation.reads.secrets.difference(&asked).cloned().collect();
        if wanted.is_empty() {
            return translation;
        }
        for name in wanted {
            snapshot
                .secret_contents
                .extend(secrets::read(client, &name).await.transpose().map(|it| (name.clone(), it)));
            asked.insert(name);
        }
    }
}

pub fn session(client: &Arc<cloudflare::Client>, tunnel: &Tunnel) -> Result<Session, String> {
    let credentials = tunnel.credentials.clone().ok_or_else(|| {
        let cause = tunnel.frozen.as_ref().map_or("its Secret is not in the files or the cluster", |it| &it.message);
        format!("there is no API token for tunnel {}: {cause} (is --namespace the daemon's?)", tunnel.key)
    })?;
    Ok(client.session(credentials, None))
}

/// Looks up the provisioned tunnels, and translates again with their ids. One that does not exist keeps its name.
pub async fn locate(
    client: &Arc<cloudflare::Client>,
    snapshot: &Snapshot,
    options: &Options,
    translation: &mut Translation,
) -> Result<(), String> {
    let mut memory = Memory::default();
    for tunnel in &translation.tunnels {
        if let TunnelKey::Name(name) = &tunnel.key {
            let found = session(client, tunnel)?.find_tunnel(name).await.map_err(|error| error.to_string())?;
            memory.provisioned.extend(found.map(|id| (name.clone(), id)));
        }
    }
    if !memory.provisioned.is_empty() {
        *translation = translate(snapshot, options, &memory);
    }
    Ok(())
}
