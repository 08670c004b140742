//! `check`: tries each thing that the daemon depends on, and says how to mend what fails.

mod account;
mod permissions;

use serde_json::json;

use super::{
    args::{CheckArgs, Format},
    live,
    output::{Finding, Report, Verdict},
};
use crate::{
    api::Kind,
    cluster::watch,
    settings::Settings,
    snapshot::Snapshot,
    translate::{BundleVersion, ClassReport, Options, Translation, Tunnel},
};

pub async fn run(args: &CheckArgs, settings: &Settings) -> anyhow::Result<Report> {
    let client = live::connect(&args.cluster).await?;
    let options = settings.for_cluster(client.default_namespace());
    let (mut snapshot, failures) = live::list(&client, &[&live::ROUTING_KINDS[..], &[Kind::Crd]].concat()).await;
    let unlisted =
        failures.iter().map(|(kind, error)| Finding::new(kind.name(), Verdict::Failed, watch::explain(*kind, error)));
    let mut findings: Vec<Finding> = unlisted.collect();
    if findings.is_empty() {
        findings.push(match BundleVersion::of(&snapshot).unsupported {
            Some(problem) => Finding::new("CRDs", Verdict::Warning, problem.message),
            None => Finding::new("CRDs", Verdict::Ok, "the Gateway API's and ours are installed"),
        });
    }

    let mut translation = live::translate_with_secrets(&client, &mut snapshot, &options).await;
    let lease = settings.lease(&options.namespace);
    findings.push(permissions::check(&client, args.service_account.as_deref(), &options, lease, &translation).await);
    if translation.classes.is_empty() {
        let message = format!("none has controllerName {}; create one, or pass --controller-name", options.controller);
        findings.push(Finding::new("GatewayClass", Verdict::Failed, message));
    }
    let cloudflare = live::cloudflare(settings)?;
    // A failure here comes up again, under its class.
    live::locate(&cloudflare, &snapshot, &options, &mut translation).await.ok();
    for class in &translation.classes {
        findings.push(class_finding(class, &options));
        if let Some((settings, credentials)) =
            class.settings.as_ref().and_then(|it| Some((it, it.credentials.clone()?)))
        {
            let session = cloudflare.session(credentials, None);
            findings.extend(account::check(&session, settings, &tunnels_of(class, &snapshot, &translation)).await);
        }
    }

    let ok = findings.iter().all(|finding| finding.result != Verdict::Failed);
    let mut report = Report::default();
    match args.cluster.output {
        Format::Json => report = Report::json(&json!({"ok": ok, "checks": findings}))?,
        Format::Text => report.table(0, findings.iter().map(Finding::row)),
    }
    report.is_negative = !ok;
    Ok(report)
}

fn class_finding(class: &ClassReport, options: &Options) -> Finding {
    let title = format!("GatewayClass {}", class.name);
    match (&class.problem, &class.settings) {
        (Some(problem), None) => Finding::new(title, Verdict::Failed, &problem.message),
        (Some(problem), Some(_)) => {
            let message = format!(
                "{} (the daemon's namespace is taken to be {}; see --namespace)",
                problem.message, options.namespace
            );
            Finding::new(title, Verdict::Failed, message)
        }
        (None, Some(settings)) if settings.spec.paused => {
            Finding::new(title, Verdict::Warning, "it is paused, so nothing is written")
        }
        (None, _) if !class.in_use => Finding::new(title, Verdict::Warning, "no Gateway uses it yet"),
        (None, _) => Finding::new(title, Verdict::Ok, "its settings and Secrets are in place"),
    }
}

fn tunnels_of<'a>(class: &ClassReport, snapshot: &Snapshot, translation: &'a Translation) -> Vec<&'a Tunnel> {
    let is_of_class =
        |name| snapshot.gateways.get(name).is_some_and(|it| it.spec.gateway_class_name == class.name.as_str());
    translation.tunnels.iter().filter(|tunnel| tunnel.gateways.iter().any(is_of_class)).collect()
}
