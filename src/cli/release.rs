//! `release`: takes our finalizers off, for when the daemon is not there to do it.

use kube::Client;
use serde::{Serialize, de::IgnoredAny};
use serde_json::json;

use super::{
    args::{Format, ReleaseArgs},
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

pub async fn run(args: &ReleaseArgs, settings: &Settings) -> anyhow::Result<Report> {
    let client = live::connect(&args.cluster.kube).await?;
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
    let mut report = match args.cluster.output {
        Format::Json => Report::json(&json!({"finalizers": removals}))?,
        Format::Text => text(&removals),
    };
    report.is_negative = removals.iter().any(|removal| removal.error.is_some());
    Ok(report)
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

    let gateways = snapshot.gateways.iter().filter(|(_, gateway)| {
        match gateway.meta.annotation(INSTALLATION_LABEL) {
            Some(mark) if mark == installation => true,
            Some(_) => {
                snapshot
                    .classes
                    .contains_key(&Name::of(&gateway.spec.gateway_class_name))
                    && is_our_class(&gateway.spec.gateway_class_name)
            }
            None => is_our_class(&gateway.spec.gateway_class_name),
        }
    });
    let gateways = gateways.map(|(name, _)| (Key::new(Kind::Gateway, name), GATEWAY_FINALIZER));
    let classes = snapshot
        .classes
        .keys()
        .filter(|name| is_our_class(name.as_str()));
    let services = snapshot
        .services
        .keys()
        .filter(|name| generated.owns_finalizer(name));
    let all = gateways
        .chain(classes.map(|name| (Key::new(Kind::GatewayClass, name), CLASS_FINALIZER)))
        .chain(services.map(|name| (Key::new(Kind::Service, name), SERVICE_FINALIZER)));
    all.filter(|(key, finalizer)| {
        snapshot
            .get(key)
            .is_some_and(|object| object.meta.has_finalizer(finalizer))
    })
    .collect()
}

async fn remove(client: &Client, key: &Key, finalizer: &str) -> Result<(), request::Error> {
    let mut result = Ok(());
    for _ in 0..TRIES {
        let Some(RawObject { metadata, .. }) = request::get(client, key.kind, &key.name).await?
        else {
            return Ok(());
        };
        result = request::send(
            client,
            request::remove_finalizer(
                key,
                &metadata.resource_version,
                &metadata.finalizers,
                finalizer,
            ),
        )
        .await
        .map(|IgnoredAny| ());
        if !result
            .as_ref()
            .is_err_and(|error| matches!(error.code, 404 | 409))
        {
            break;
        }
    }
    result
}
