//! `status`: what is public, who can get in, and what is broken. It asks only the cluster.

mod gateways;
mod hostnames;
mod problems;

use serde::Serialize;

use self::{gateways::GatewayRow, hostnames::HostnameRow, problems::ProblemRow};
use super::{
    args::StatusArgs,
    live,
    output::{BAD, CAUTION, GOOD, HEADING, PLAIN, Report},
    view::View,
    visible::Visible,
};
use crate::{
    api::{Key, Kind},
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
    let of_context = client.default_namespace();
    let namespace = args.namespace.as_deref().unwrap_or(of_context);
    let options = settings.for_cluster(of_context);
    let mut visible = Visible::read(&client, namespace, &options.controller).await?;
    let mut unseen = Vec::from_iter(visible.caveat());
    let knows_gateways = !visible.lacks_gateways();
    // Without the right, the Gateway's condition speaks for its connector.
    if let Ok(deployments) = cluster::list(&client, Kind::Deployment, "").await {
        visible.snapshot.extend(Kind::Deployment, deployments);
    }
    let view = View::without_secrets(visible.snapshot, options)?;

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
    let (gateways, no_guard) = if knows_gateways {
        (gateways::find(&view), "none: public")
    } else {
        (Vec::new(), "none that you can see")
    };
    let status = Status {
        problems,
        gateways,
        hostnames,
        unseen,
    };
    let report = Report::of(args.cluster.output, &status, |it| text(it, no_guard))?;
    Ok(report.negative_if(status.problems.iter().any(|it| it.is_fault)))
}

fn text(status: &Status, no_guard: &str) -> Report {
    let mut report = Report::default();
    match status.problems.len() {
        0 => report.line(GOOD, "No problems"),
        _ => report.line(HEADING, "Problems"),
    }
    for problem in &status.problems {
        let style = if problem.is_fault { BAD } else { CAUTION };
        report.line(style, format!("  {}: {}", problem.object, problem.reason));
        report.line(PLAIN, format_args!("    {}", problem.message));
    }
    let gateways = status.gateways.iter().map(GatewayRow::cells);
    table(&mut report, GatewayRow::HEADINGS, gateways.collect());
    let hostnames = status.hostnames.iter().map(|it| it.cells(no_guard));
    table(&mut report, HostnameRow::HEADINGS, hostnames.collect());
    for line in &status.unseen {
        report.line(PLAIN, "");
        report.line(CAUTION, line);
    }
    report
}

fn table<const N: usize>(report: &mut Report, headings: [&str; N], rows: Vec<[String; N]>) {
    if !rows.is_empty() {
        report.line(PLAIN, "");
        let all = [headings.map(String::from)].into_iter().chain(rows);
        report.table(0, all.map(|row| (PLAIN, row)));
    }
}
