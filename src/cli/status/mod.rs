//! `status`: what is public, who can get in, and what is broken. It asks only the cluster.

mod gateways;
mod hostnames;
mod problems;

use serde::Serialize;

use self::{gateways::GatewayRow, hostnames::HostnameRow, problems::ProblemRow};
use super::{
    args::{Format, StatusArgs},
    live,
    output::{BAD, CAUTION, GOOD, HEADING, PLAIN, Report},
    preview::Preview,
    view::View,
    visible::Visible,
};
use crate::{
    api::{Key, Kind, files::Manifests},
    cluster,
    daemon::settings::Settings,
};

#[derive(Serialize)]
struct Status {
    problems: Vec<ProblemRow>,
    gateways: Vec<GatewayRow>,
    hostnames: Vec<HostnameRow>,
    /// What is not shown, and why.
    unseen: Vec<String>,
}

pub async fn run(args: &StatusArgs, settings: &Settings) -> anyhow::Result<Report> {
    let client = live::connect(&args.cluster.kube).await?;
    let namespace = args
        .namespace
        .as_deref()
        .unwrap_or(client.default_namespace());
    let options = settings.for_cluster(client.default_namespace());
    let mut visible = Visible::read(&client, namespace, &options.controller).await?;
    let (mut unseen, knows_gateways) =
        (Vec::from_iter(visible.caveat()), !visible.lacks_gateways());
    // Without the right, the Gateway's condition speaks for its connector.
    for deployment in cluster::list(&client, Kind::Deployment, "")
        .await
        .unwrap_or_default()
    {
        visible.snapshot.insert(Kind::Deployment, deployment);
    }
    let view: View = Preview::new(Manifests::of(visible.snapshot), options)?.into();

    // What is wrong with a class or a Gateway is wrong for every namespace on it.
    let is_shown = |key: &Key| {
        args.all_namespaces
            || key.name.namespace() == namespace
            || !key.kind.is_namespaced()
            || key.kind == Kind::Gateway
    };
    let (problems, other_problems): (Vec<_>, Vec<_>) = problems::find(&view, knows_gateways)
        .into_iter()
        .partition(|it| is_shown(&it.key));
    let (hostnames, other_hostnames): (Vec<_>, Vec<_>) = hostnames::find(&view)
        .into_iter()
        .partition(|it| is_shown(&it.key));
    if other_problems.len() + other_hostnames.len() > 0 {
        unseen.push(format!(
            "Other namespaces than {namespace} have more: {} served, {} with a problem. Pass -A",
            other_hostnames.len(),
            other_problems.len()
        ));
    }
    let status = Status {
        problems,
        gateways: if knows_gateways {
            gateways::find(&view)
        } else {
            Vec::new()
        },
        hostnames,
        unseen,
    };
    let mut report = match args.cluster.output {
        Format::Json => Report::json(&status)?,
        Format::Text if knows_gateways => text(&status, "none: public"),
        Format::Text => text(&status, "none that you can see"),
    };
    report.is_negative = status.problems.iter().any(|it| it.is_fault);
    Ok(report)
}

fn text(status: &Status, no_guard: &str) -> Report {
    let mut report = Report::default();
    match status.problems.len() {
        0 => report.line(GOOD, "No problems"),
        _ => report.line(HEADING, "Problems"),
    }
    for problem in &status.problems {
        let style = if problem.is_fault { BAD } else { CAUTION };
        report.line(
            style,
            format_args!("  {}: {}", problem.object, problem.reason),
        );
        report.line(PLAIN, format_args!("    {}", problem.message));
    }
    table(
        &mut report,
        GatewayRow::HEADINGS,
        status.gateways.iter().map(GatewayRow::cells).collect(),
    );
    table(
        &mut report,
        HostnameRow::HEADINGS,
        status
            .hostnames
            .iter()
            .map(|it| it.cells(no_guard))
            .collect(),
    );
    for line in &status.unseen {
        report.line(PLAIN, "");
        report.line(CAUTION, line);
    }
    report
}

fn table<const N: usize>(report: &mut Report, headings: [&str; N], rows: Vec<[String; N]>) {
    if !rows.is_empty() {
        report.line(PLAIN, "");
        report.table(
            0,
            [headings.map(String::from)]
                .into_iter()
                .chain(rows)
                .map(|row| (PLAIN, row)),
        );
    }
}
