//! `check`: tries each thing that the daemon depends on, and says how to mend what fails.

mod access;
mod account;
mod daemon;
mod permissions;
mod policies;
mod private;
mod right;

use serde::Serialize;
use serde_json::json;

use super::{args::CheckArgs, finding::Finding, live, output::Report, view::View};
use crate::{
    api::{Kind, OUR_GROUP, finding::list},
    cluster::{request, watch},
    daemon::settings::Settings,
    translate::{BundleVersion, ClassReport},
};

#[derive(Serialize)]
struct Row {
    /// The GatewayClass whose settings were tried.
    #[serde(skip_serializing_if = "Option::is_none")]
    class: Option<String>,
    #[serde(flatten)]
    finding: Finding,
}

impl Row {
    fn new(class: Option<&ClassReport>, finding: Finding) -> Self {
        let class = class.map(|it| it.name.to_string());
        Self { class, finding }
    }
}

const CLASS: &str = "GatewayClass";

pub async fn run(args: &CheckArgs, settings: &Settings) -> anyhow::Result<Report> {
    let client = live::connect(&args.cluster.kube).await?;
    let (snapshot, failures) =
        live::list(&client, &[&live::ROUTING_KINDS[..], &[Kind::Crd]].concat()).await;
    let mut findings = unlisted(&failures);
    if findings.is_empty() {
        findings.push(match BundleVersion::of(&snapshot).unsupported {
            Some(problem) => Finding::warning("CRDs", problem),
            None => Finding::ok("CRDs", "the Gateway API's and ours are installed"),
        });
    }

    let mut view = View::with_secrets(&client, snapshot, settings, false).await;
    let home = &view.options.namespace;
    let account = args.service_account.as_deref();
    findings.push(permissions::check(&client, account, settings.lease(home), &view).await);
    if !view.translation.classes.is_empty() {
        findings.push(daemon::check(&client, &settings.lease_name(home), &view).await);
        findings.extend(policies::check(&client, &view).await);
    }
    let mut rows = Vec::from_iter(findings.into_iter().map(|it| Row::new(None, it)));
    // An object that could not be listed would be reported as missing.
    if failures.iter().all(|(kind, _)| *kind == Kind::Crd) {
        rows.extend(classes(&mut view, settings).await?);
    }

    let ok = !rows.iter().any(|row| row.finding.has_failed());
    let value = json!({"ok": ok, "checks": rows});
    Ok(Report::of(args.cluster.output, &value, |_| text(&rows))?.negative_if(!ok))
}

/// One finding for each cure, however many kinds need it.
fn unlisted(failures: &[(Kind, request::Error)]) -> Vec<Finding> {
    let (mut theirs, mut ours, mut forbidden, mut others) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (kind, error) in failures {
        match error.code {
            404 if kind.group() == OUR_GROUP => ours.push(kind.name()),
            404 => theirs.push(kind.name()),
            403 => forbidden.push(kind.plural()),
            _ => others.push(Finding::failed(kind.name(), watch::explain(*kind, error))),
        }
    }
    let mut findings = Vec::new();
    let mut fail = |check, cause, kinds: Vec<&str>, cure| {
        if !kinds.is_empty() {
            let message = format!("{cause} {}; {cure}", list(kinds, ", "));
            findings.push(Finding::failed(check, message));
        }
    };
    let cure = "install the Gateway API's standard channel";
    fail("CRDs", "the cluster lacks", theirs, cure);
    let cure = "run `tunnelgate crds | kubectl apply --server-side -f -`";
    fail("CRDs", "the cluster lacks", ours, cure);
    let cure = "run this as a user who may, in all namespaces";
    fail("access", "you may not list", forbidden, cure);
    findings.extend(others);
    findings
}

async fn classes(view: &mut View, settings: &Settings) -> anyhow::Result<Vec<Row>> {
    if view.translation.classes.is_empty() {
        let controller = &view.options.controller;
        let message = match &view.options.only_class {
            Some(only) => format!(
                "none is named {only} and has controllerName {controller}; see --gateway-class-name"
            ),
            None => format!(
                "none has controllerName {controller}; create one, or pass --controller-name"
            ),
        };
        return Ok(vec![Row::new(None, Finding::failed(CLASS, message))]);
    }
    let cloudflare = live::cloudflare(settings)?;
    let (unlocated, mut rows) = (view.locate(&cloudflare).await, Vec::new());
    for class in &view.translation.classes {
        let mut findings = vec![class_finding(class, view)];
        if let Some(settings) = &class.settings
            && let Some(credentials) = settings.credentials.clone()
        {
            let all = view.translation.tunnels.iter();
            let tunnels = Vec::from_iter(all.filter(|tunnel| view.uses(class, tunnel)));
            let session = cloudflare.session(credentials, None);
            findings.extend(account::check(view, &session, settings, &tunnels, &unlocated).await);
        }
        rows.extend(findings.into_iter().map(|it| Row::new(Some(class), it)));
    }
    Ok(rows)
}

fn class_finding(class: &ClassReport, view: &View) -> Finding {
    match (view.problem_of(class), &class.settings) {
        (Some(problem), _) => Finding::failed(CLASS, problem),
        (None, Some(settings)) if settings.spec.paused => {
            Finding::warning(CLASS, "it is paused, so nothing is written")
        }
        (None, _) if !class.in_use => Finding::warning(CLASS, "no Gateway uses it yet"),
        (None, _) => Finding::ok(CLASS, "its settings and Secrets are in place"),
    }
}

fn text(rows: &[Row]) -> Report {
    let titled = rows.iter().map(|Row { class, finding }| {
        let (style, [verdict, check, message]) = finding.row();
        let title = match class {
            Some(class) if check == CLASS => format!("{check} {class}"),
            Some(_) => format!("  {check}"),
            None => check,
        };
        (style, [verdict, title, message])
    });
    let mut report = Report::default();
    report.table(0, titled);
    report
}
