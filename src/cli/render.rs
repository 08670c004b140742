//! `render`: the rules and statuses that a set of files would give.

use std::{collections::BTreeMap, sync::Arc};

use serde::Serialize;
use serde_json::{Map, Value};

use super::{
    args::{DataFormat, RenderArgs},
    live,
    output::Report,
    preview::Preview,
    problems, remarks, summary, table,
};
use crate::{
    api::{
        files::{Manifests, Topic},
        identity::TunnelId,
    },
    cloudflare::{cloudflared::Rules, networks::Target},
    daemon::settings::Settings,
    status::{self, Stamp},
    translate::{Review, Tunnel, reviews},
};

#[derive(Serialize)]
struct Rendering<'a> {
    tunnels: Vec<RenderedTunnel<'a>>,
    statuses: Vec<RenderedStatus>,
    /// By `namespace/name`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    ingresses: BTreeMap<&'a str, &'a Review>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    generated: &'a [Arc<Value>],
}

#[derive(Serialize)]
struct RenderedTunnel<'a> {
    gateways: Vec<String>,
    /// Null for a provisioned tunnel, which has a `name` instead.
    #[serde(rename = "tunnelID")]
    id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
    config: Config<'a>,
    /// Absent where no request passes the proxy.
    #[serde(skip_serializing_if = "Option::is_none")]
    table: Option<Vec<table::Entry>>,
    #[serde(rename = "privateRoutes", skip_serializing_if = "Vec::is_empty")]
    private_routes: Vec<&'a Target>,
}

impl<'a> RenderedTunnel<'a> {
    fn of(tunnel: &'a Tunnel) -> Self {
        let (ingress, table) = (&tunnel.desired.rules, &tunnel.desired.table);
        Self {
            gateways: tunnel.gateway_names(),
            id: tunnel.key.id().map(TunnelId::to_string),
            name: tunnel.provisioned.as_ref().map(|it| it.name.as_str()),
            config: Config { ingress },
            table: tunnel.has_proxy().then(|| table::entries(table)),
            private_routes: tunnel.private_targets().collect(),
        }
    }
}

#[derive(Serialize)]
struct Config<'a> {
    ingress: &'a Rules,
}

#[derive(Serialize)]
struct RenderedStatus {
    kind: &'static str,
    namespace: Option<String>,
    name: String,
    status: Map<String, Value>,
}

pub async fn run(args: &RenderArgs, settings: &Settings) -> anyhow::Result<Report> {
    let preview = preview(args, settings).await?;
    let has_problem = problems::report(&preview);
    let reviews = reviews(&preview.manifests.snapshot, &preview.options);
    let mut notes = Vec::new();
    for (name, review) in &reviews {
        for note in &review.notes {
            notes.push(Topic::PathReading.says(format!("Ingress {name}: {note}")));
        }
    }
    remarks::report(&notes);
    summary::report_exposure(&preview, &args.classes);
    summary::report(&preview);
    let tunnels = preview.translation.tunnels.iter();
    let ingresses = reviews.iter().map(|(name, it)| (name.as_str(), it));
    let rendering = Rendering {
        tunnels: tunnels.map(RenderedTunnel::of).collect(),
        statuses: statuses(&preview),
        ingresses: ingresses.collect(),
        generated: &preview.generated,
    };
    let report = match args.output {
        DataFormat::Yaml => {
            let options = serde_saphyr::ser_options! { prefer_block_scalars: false };
            Report::data(serde_saphyr::to_string_with_options(&rendering, options)?)
        }
        DataFormat::Json => Report::json(&rendering)?,
    };
    Ok(report.negative_if(args.strict && has_problem))
}

async fn preview(args: &RenderArgs, settings: &Settings) -> anyhow::Result<Preview> {
    let options = settings.for_preview("default");
    if !args.files.paths.is_empty() {
        return Preview::read(&args.files, &args.classes, options);
    }
    let mut manifests = Manifests::of(live::snapshot(&live::connect(&args.kube).await?).await?);
    manifests.try_classes(&args.classes, &options.controller)?;
    Preview::new(manifests, options)
}

/// Sorted by kind and name.
fn statuses(preview: &Preview) -> Vec<RenderedStatus> {
    let mut composed: Vec<_> = status::compose(&preview.translation, &[]).collect();
    composed.sort_by(|(one, _), (other, _)| one.cmp(other));
    let controller = &preview.options.controller;
    let mut rendered = Vec::new();
    for (key, status) in composed {
        let status = status::merge(&key, &status, &Map::new(), controller, Stamp::NONE).fields;
        if !status.is_empty() {
            let namespace = key.name.namespace();
            rendered.push(RenderedStatus {
                kind: key.kind.name(),
                namespace: key.kind.is_namespaced().then(|| namespace.to_owned()),
                name: key.name.local().to_owned(),
                status,
            });
        }
    }
    rendered
}
