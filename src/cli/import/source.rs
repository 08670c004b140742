//! The rules to import, from a file or from Cloudflare, each with the tunnel's defaults worked in.

use std::sync::Arc;

use anyhow::{Context, anyhow, bail, ensure};
use serde_json::{Map, Value};

use super::locate;
use crate::{
    api::{files, identity::Credentials},
    cli::{args::ImportArgs, live, view::View},
    cloudflare::{
        Config,
        cloudflared::{self, Rule, Rules},
    },
    daemon::settings::Settings,
};

pub struct Source {
    pub rules: Rules,
    pub notes: Vec<String>,
    /// Where the config was kept, if that is known.
    pub namespace: Option<String>,
}

pub async fn read(args: &ImportArgs, settings: &Settings) -> anyhow::Result<Source> {
    let (config, namespace) = match &args.file {
        Some(path) => {
            let found = locate::config(&files::read_documents(path)?)
                .with_context(|| path.display().to_string())?;
            (from_fields(found.config)?, found.namespace)
        }
        None => (from_tunnel(args, settings).await?, None),
    };
    ensure!(
        !config.rules.is_empty(),
        "the config has no ingress rules; give the config.yaml that cloudflared runs with"
    );
    cloudflared::validate(&config.rules, |_| true)
        .map_err(|why| anyhow!("cloudflared would refuse this config: {why}"))?;

    let mut defaults = match config.others.get("originRequest") {
        Some(Value::Object(defaults)) => defaults.clone(),
        Some(Value::Null) | None => Map::new(),
        Some(_) => bail!("originRequest must be a mapping"),
    };
    let mut notes = Vec::new();
    if defaults
        .remove("access")
        .is_some_and(|access| access["required"] == true)
    {
        notes.push("the top-level originRequest.access is left out, as cloudflared checks access only on a rule".to_owned());
    }
    if config.has_private_routes() {
        let note = "warp-routing is on. Private routes belong to the tunnel and stay with it; on another tunnel, write a PrivateRoute for each";
        notes.push(note.to_owned());
    }
    let rules = config
        .rules
        .iter()
        .map(|rule| with_defaults(rule, &defaults));
    Ok(Source {
        rules: rules.collect(),
        notes,
        namespace,
    })
}

fn with_defaults(rule: &Rule, defaults: &Map<String, Value>) -> Arc<Rule> {
    let mut fields = defaults.clone();
    for (key, value) in rule.origin_request.fields().into_iter().flatten() {
        if !value.is_null() {
            fields.insert(key.clone(), value.clone());
        }
    }
    Arc::new(Rule {
        origin_request: fields.into(),
        ..rule.clone()
    })
}

fn from_fields(mut others: Map<String, Value>) -> anyhow::Result<Config> {
    let rules = match others.remove("ingress") {
        Some(Value::Array(rules)) => rules,
        Some(_) => bail!("ingress must be a list of rules"),
        None => Vec::new(),
    };
    let read = |(index, rule): (usize, &Value)| {
        serde_json::from_str(&rule.to_string()).map_err(|_| anyhow!("ingress[{index}] must have text for hostname, path and service, and a mapping for originRequest"))
    };
    let rules = rules.iter().enumerate().map(read);
    Ok(Config {
        rules: rules.collect::<anyhow::Result<_>>()?,
        others,
        ..Config::default()
    })
}

async fn from_tunnel(args: &ImportArgs, settings: &Settings) -> anyhow::Result<Config> {
    let given = settings.for_preview("default").env_class;
    let id = given
        .tunnel
        .context("give a file with -f, or a tunnel with --tunnel-id")?;
    let credentials = match given.token {
        Some(token) => Credentials {
            token,
            account: given.account,
        },
        None => of_gateway(args, settings)
            .await
            .context("CF_API_TOKEN is not set")?,
    };
    let session = live::cloudflare(settings)?.session(credentials, None);
    session
        .config(&id)
        .await
        .with_context(|| format!("tunnel {id}"))
}

async fn of_gateway(args: &ImportArgs, settings: &Settings) -> anyhow::Result<Credentials> {
    let client = live::connect(&args.cluster.kube).await?;
    let view = View::with_secrets(&client, live::snapshot(&client).await?, settings, false).await;
    let mut tunnels = view.translation.tunnels.into_iter();
    let tunnel = tunnels.find(|tunnel| tunnel.gateways().any(|member| member.name == args.gateway));
    tunnel
        .and_then(|tunnel| tunnel.credentials)
        .with_context(|| format!("Gateway {} has no class of ours with a token", args.gateway))
}
