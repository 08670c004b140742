//! What the daemon would make of a cluster or of files, for a command to look at.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use kube::Client;

use super::preview::Preview;
use crate::{
    api::{
        Key, Name,
        files::Manifests,
        finding::{ConditionType, Problem},
        snapshot::Snapshot,
    },
    cloudflare::{self, Config, Session},
    cluster::secrets,
    daemon::settings::Settings,
    reconcile::{ledger::Ledger, tunnel::adoption},
    status::stored::{self, StoredCondition},
    translate::{
        ClassReport, Memory, Options, ProxyUse, Translation, Tunnel, TunnelKey, translate,
    },
};

/// Objects, with what the daemon would make of them.
pub struct View {
    pub snapshot: Snapshot,
    pub options: Options,
    pub translation: Translation,
    /// Empty for files, and where its Secret cannot be read.
    ledger: Ledger,
}

impl From<Preview> for View {
    fn from(preview: Preview) -> Self {
        Self {
            snapshot: preview.manifests.snapshot,
            options: preview.options,
            translation: preview.translation,
            ledger: Ledger::default(),
        }
    }
}

async fn read_ledger(client: &Client, options: &Options) -> Ledger {
    let name = Ledger::name(&options.namespace, &options.installation());
    match secrets::read(client, &name).await {
        Ok(Some(content)) => Ledger::decode(&content).unwrap_or_default(),
        Ok(None) | Err(_) => Ledger::default(),
    }
}

fn memory(ledger: &Ledger) -> Memory {
    let mut memory = Memory::default();
    ledger.recall(&mut memory);
    memory
}

impl View {
    /// Each Secret is taken to be fine, as for files.
    pub fn without_secrets(snapshot: Snapshot, options: Options) -> anyhow::Result<Self> {
        Ok(Preview::new(Manifests::of(snapshot), options)?.into())
    }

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
            let wanted = Vec::from_iter(translation.reads.secrets.difference(&asked).cloned());
            if wanted.is_empty() {
                return Self {
                    ledger,
                    snapshot,
                    options,
                    translation,
                };
            }
            for name in wanted {
                if let Some(content) = secrets::read(client, &name).await.transpose() {
                    snapshot.secret_contents.insert(name.clone(), content);
                }
                asked.insert(name);
            }
        }
    }

    pub fn stored_conditions(&self, key: &Key) -> Vec<StoredCondition> {
        let object = self.snapshot.get(key);
        object.map_or_else(Vec::new, |it| {
            stored::conditions(it, &self.options.controller)
        })
    }

    pub fn stored_condition(&self, key: &Key, kind: ConditionType) -> Option<StoredCondition> {
        let all = self.stored_conditions(key);
        all.into_iter().find(|it| it.kind == kind)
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
        let may_have_rival =
            tunnel.has_only_our_connectors() && remote.version > 0 && !tunnel.desired.adopt;
        if may_have_rival && !self.options.offline && session.count_connectors(id).await? > 0 {
            return Ok(Some(adoption::rival()));
        }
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
        if let Some(credentials) = &tunnel.credentials {
            return Ok(client.session(credentials.clone(), None));
        }
        let classes = self.translation.classes.iter();
        let mut own = classes.filter(|class| self.uses(class, tunnel));
        let problem = own.find_map(|class| self.problem_of(class));
        let absent = "its Secret is not in the files or the cluster; add it, or set CF_API_TOKEN";
        let cause = problem.as_deref().unwrap_or(absent);
        Err(format!("no API token for tunnel {}: {cause}", tunnel.key))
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
                let session = self.session(client, tunnel)?;
                session.find_tunnel(name).await.map_err(|it| it.to_string())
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
