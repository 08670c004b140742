//! `release`: takes our finalizers off, for when the daemon is not there to do it.

use kube::Client;
use serde::{Serialize, de::IgnoredAny};
use serde_json::json;

use super::{
    args::ClusterArgs,
    live,
    output::{self, BAD, CAUTION, GOOD, PLAIN, Report},
};
use crate::{
    api::{
        CLASS_FINALIZER, GATEWAY_FINALIZER, INSTALLATION_LABEL, Key, Kind, Name, RawObject,
        SERVICE_FINALIZER, snapshot::Snapshot,
    },
    cluster::request,
    daemon::settings::Settings,
    translate::{Options, expose},
};

const TRIES: usize = 5;

#[derive(Serialize)]
struct Removal {
    kind: &'static str,
    name: String,
    finalizer: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

pub async fn run(args: &ClusterArgs, settings: &Settings) -> anyhow::Result<Report> {
    let client = live::connect(&args.kube).await?;
    let kinds = [
        Kind::GatewayClass,
        Kind::Gateway,
        Kind::Service,
        Kind::HttpRoute,
    ];
    let (snapshot, failures) = live::list(&client, &kinds).await;
    if let Some((kind, error)) = failures.iter().find(|(_, error)| error.code != 404) {
        return Err(live::unlisted(*kind, error));
    }
    let ours = ours(&snapshot, &settings.for_preview(client.default_namespace()));
    note_other_installations(&snapshot, &ours);

    let mut removals = Vec::new();
    for (key, finalizer) in ours {
        let error = match remove(&client, &key, finalizer).await {
            Ok(()) => None,
            Err(error) if error.code == 403 => Some(format!(
                "{error}; run this as a user who may patch {}",
                key.kind.plural()
            )),
            Err(error) => Some(format!("{error}; run this again")),
        };
        removals.push(Removal {
            kind: key.kind.name(),
            name: key.name.to_string(),
            finalizer,
            error,
        });
    }
    let value = json!({"finalizers": removals});
    let report = Report::of(args.output, &value, |_| text(&removals))?;
    Ok(report.negative_if(removals.iter().any(|removal| removal.error.is_some())))
}

fn note_other_installations(snapshot: &Snapshot, ours: &[(Key, &str)]) {
    for (name, gateway) in &snapshot.gateways {
        let is_ours = ours.contains(&(Key::new(Kind::Gateway, name), GATEWAY_FINALIZER));
        if gateway.meta.has_finalizer(GATEWAY_FINALIZER) && !is_ours {
            let class = &gateway.spec.gateway_class_name;
            let note = format!(
                "Gateway {name} keeps {GATEWAY_FINALIZER}, as its class {class} is not this installation's; \
                 see --controller-name and --gateway-class-name"
            );
            output::aside(CAUTION, "note", note);
        }
    }
}

fn text(removals: &[Removal]) -> Report {
    let row = |removal: &Removal| {
        let (style, word, detail) = match &removal.error {
            Some(error) => (BAD, "FAILED", error.as_str()),
            None => (GOOD, "released", removal.finalizer),
        };
        let object = format!("{} {}", removal.kind, removal.name);
        (style, [word.to_owned(), object, detail.to_owned()])
    };
    let mut report = Report::default();
    if removals.is_empty() {
        report.line(PLAIN, "No object has a finalizer of ours.");
    } else {
        report.table(0, removals.iter().map(row));
    }
    report
}

/// Other controllers, and other installations of this one, use the same finalizer names.
fn ours(snapshot: &Snapshot, options: &Options) -> Vec<(Key, &'static str)> {
    let is_our_class = |name: &str| {
        let class = snapshot.classes.get(&Name::of(name));
        options.covers_class(name)
            && class.is_none_or(|class| class.spec.controller_name == options.controller)
    };
    let installation = options.installation();
    let generated = expose::Generated::find(snapshot, &installation);

    let mut ours = Vec::new();
    for (name, gateway) in &snapshot.gateways {
        let class = &gateway.spec.gateway_class_name;
        let is_ours = match gateway.meta.annotation(INSTALLATION_LABEL) {
            Some(mark) if mark == installation => true,
            Some(_) => snapshot.classes.contains_key(&Name::of(class)) && is_our_class(class),
            None => is_our_class(class),
        };
        if is_ours && gateway.meta.has_finalizer(GATEWAY_FINALIZER) {
            ours.push((Key::new(Kind::Gateway, name), GATEWAY_FINALIZER));
        }
    }
    for (name, class) in &snapshot.classes {
        if is_our_class(name.as_str()) && class.meta.has_finalizer(CLASS_FINALIZER) {
            ours.push((Key::new(Kind::GatewayClass, name), CLASS_FINALIZER));
        }
    }
    for (name, service) in &snapshot.services {
        if generated.owns_finalizer(name) && service.meta.has_finalizer(SERVICE_FINALIZER) {
            ours.push((Key::new(Kind::Service, name), SERVICE_FINALIZER));
        }
    }
    ours
}

async fn remove(client: &Client, key: &Key, finalizer: &str) -> Result<(), request::Error> {
    let mut result = Ok(());
    for _ in 0..TRIES {
        let Some(RawObject { metadata, .. }) = request::get(client, key.kind, &key.name).await?
        else {
            return Ok(());
        };
        let (version, held) = (&metadata.resource_version, &metadata.finalizers);
        let call = request::remove_finalizer(key, version, held, finalizer);
        result = request::send(client, call).await.map(|IgnoredAny| ());
        if !matches!(&result, Err(error) if error.code == 404 || error.code == 409) {
            break;
        }
    }
    result
}
