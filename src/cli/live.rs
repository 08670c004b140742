//! A command's view of the cluster and of Cloudflare. Nothing here writes to either.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use anyhow::anyhow;
use futures::future::join_all;
use kube::Client;

use super::{args::ClusterArgs, preview::Preview};
use crate::{
    api::{Kind, Name},
    cloudflare::{self, Config, Session},
    cluster::{self, request, secrets, watch},
    finding::Problem,
    ledger::Ledger,
    lifecycle::tunnel::adoption,
    routing::{
        Table,
        parcel::{self, Parcel},
    },
    settings::Settings,
    snapshot::Snapshot,
    translate::{
        ClassReport, Memory, Options, ProxyUse, Translation, Tunnel, TunnelKey, translate,
    },
    workloads::table_name,
};

/// The kinds that rules depend on. Secrets are read one by one, which takes fewer rights than listing them.
pub const ROUTING_KINDS: [Kind; 15] = [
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
    Kind::Service,
    Kind::Namespace,
    Kind::ConfigMap,
];

pub async fn connect(args: &ClusterArgs) -> anyhow::Result<Client> {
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
    for (kind, listed) in join_all(
        kinds
            .iter()
            .map(async |kind| (*kind, cluster::list(client, *kind).await)),
    )
    .await
    {
        match listed {
            Ok(objects) => objects
                .into_iter()
                .for_each(|object| _ = snapshot.insert(kind, object)),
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
    match Parcel::decode(content.bytes(parcel::KEY).unwrap_or_default()) {
        Ok(parcel) => Ok(Some(parcel.table)),
        Err(why) => Err(unreadable(why.to_string())),
    }
}

/// Objects, with what the daemon would make of them.
pub struct View {
    pub snapshot: Snapshot,
    pub options: Options,
    pub translation: Translation,
    /// Empty for files, and where its Secret cannot be read.
    ledger: Ledger,
}

impl From<Preview> for View {
    fn from(
        Preview {
            manifests,
            options,
            translation,
            ..
        }: Preview,
    ) -> Self {
        Self {
            snapshot: manifests.snapshot,
            ledger: Ledger::default(),
            options,
            translation,
        }
    }
}

async fn read_ledger(client: &Client, options: &Options) -> Ledger {
    let name = Ledger::name(&options.namespace, &options.installation());
    let content = secrets::read(client, &name).await.ok().flatten();
    content.as_ref().map(Ledger::from).unwrap_or_default()
}

fn memory(ledger: &Ledger) -> Memory {
    let mut memory = Memory::default();
    memory.recall(ledger);
    memory
}

impl View {
    /// Translates, reading the Secrets that turn out to be needed and that the snapshot lacks.
    /// `offline` is for objects that all come from files.
    pub async fn with_secrets(
        client: &Client,
        mut snapshot: Snapshot,
        settings: &Settings,
        offline: bool,
    ) -> Self {
        let home = client.default_namespace();
        let stored = read_ledger(client, &settings.for_preview(home)).await;
        let options = Options {
            proxy: ProxyUse::Assumed,
            offline,
            ..settings.beside_daemon(home, stored.cluster_domain.as_deref())
        };
        let ledger = if offline {
            Ledger {
                applications: stored.applications,
                ..Ledger::default()
            }
        } else {
            stored
        };
        let mut asked: BTreeSet<Name> = snapshot.secret_contents.keys().cloned().collect();
        loop {
            let translation = translate(&snapshot, &options, &memory(&ledger));
            let wanted: Vec<Name> = translation
                .reads
                .secrets
                .difference(&asked)
                .cloned()
                .collect();
            if wanted.is_empty() {
                return Self {
                    ledger,
                    snapshot,
                    options,
                    translation,
                };
            }
            for name in wanted {
                let content = secrets::read(client, &name).await.transpose();
                snapshot
                    .secret_contents
                    .extend(content.map(|content| (name.clone(), content)));
                asked.insert(name);
            }
        }
    }

    /// Why the daemon would not adopt a tunnel, given its config.
    pub async fn adoption_obstacle(
        &self,
        session: &Session,
        tunnel: &Tunnel,
        remote: &Config,
    ) -> Result<Option<Problem>, cloudflare::Error> {
        let Some(id) = tunnel.key.id().filter(|_| !tunnel.is_adopted) else {
            return Ok(None);
        };
        // A config does not always say that its tunnel is locally managed.
        let keeps_rules = !tunnel.desired.unmanaged.is_empty();
        let is_local = remote.is_local || (keeps_rules && session.tunnel(id).await?.is_local());
        let footprint = adoption::footprint(&self.ledger.footprints, tunnel);
        let mut served = Config {
            is_local,
            ..remote.clone()
        };
        if adoption::needs_records(&served, &tunnel.desired, &footprint) {
            served = adoption::by_its_records(&served, &session.names_leading_to(id).await?);
        }
        Ok(adoption::obstacle(&served, &tunnel.desired, &footprint))
    }

    /// Whether a Gateway of this class uses this tunnel.
    pub fn uses(&self, class: &ClassReport, tunnel: &Tunnel) -> bool {
        let mut gateways = tunnel
            .gateways()
            .filter_map(|member| self.snapshot.gateways.get(&member.name));
        gateways.any(|gateway| gateway.spec.gateway_class_name == class.name.as_str())
    }

    /// What is wrong with a class. A Secret that has no namespace may just have been looked for in the wrong one.
    pub fn problem_of(&self, class: &ClassReport) -> Option<String> {
        let (message, home) = (class.problem.as_ref()?, &self.options.namespace);
        let secrets = class.settings.iter().flat_map(|settings| {
            [&settings.spec.cloudflare_credentials_secret_ref]
                .into_iter()
                .chain(&settings.spec.tunnel_token_secret_ref)
        });
        let mut hints = secrets.filter_map(|secret| {
            match self.snapshot.secret_contents.get(&secret.target(home)) {
                None | Some(Err(_)) if secret.namespace.is_none() => Some(format!(
                    " (pass --namespace if the daemon does not run in {home})"
                )),
                Some(Err(_)) => Some("; run this as a user who may get it".to_owned()),
                _ => None,
            }
        });
        Some(format!("{message}{}", hints.next().unwrap_or_default()))
    }

    pub fn session(
        &self,
        client: &Arc<cloudflare::Client>,
        tunnel: &Tunnel,
    ) -> Result<Session, String> {
        let credentials = tunnel.credentials.clone().ok_or_else(|| {
            let mut classes = self
                .translation
                .classes
                .iter()
                .filter(|class| self.uses(class, tunnel));
            let absent = || {
                "its Secret is not in the files or the cluster; add it, or set CF_API_TOKEN"
                    .to_owned()
            };
            let cause = classes
                .find_map(|class| self.problem_of(class))
                .unwrap_or_else(absent);
            format!("no API token for tunnel {}: {cause}", tunnel.key)
        })?;
        Ok(client.session(credentials, None))
    }

    /// Looks up the provisioned tunnels, and translates again with their ids. One that does not exist keeps its name,
    /// as does one that could not be looked up. Returns the latter, each with the cause.
    pub async fn locate(
        &mut self,
        client: &Arc<cloudflare::Client>,
    ) -> BTreeMap<TunnelKey, String> {
        let (mut memory, mut failures) = (memory(&self.ledger), BTreeMap::new());
        for tunnel in &self.translation.tunnels {
            let TunnelKey::Name(name) = &tunnel.key else {
                continue;
            };
            let search = async {
                self.session(client, tunnel)?
                    .find_tunnel(name)
                    .await
                    .map_err(|it| it.to_string())
            };
            match search.await {
                Ok(found) => memory
                    .provisioned
                    .extend(found.map(|id| (name.clone(), id))),
                Err(why) => {
                    failures.insert(tunnel.key.clone(), why);
                }
            }
        }
        if !memory.provisioned.is_empty() {
            self.translation = translate(&self.snapshot, &self.options, &memory);
        }
        failures
    }
}
