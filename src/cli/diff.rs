//! `diff`: what a sync would change in each tunnel's rules, and in its proxy's table.

use std::{
    collections::{BTreeSet, HashMap},
    hash::Hash,
    sync::Arc,
};

use anstyle::Style;
use anyhow::{Context, bail};
use serde::Serialize;
use serde_json::json;
use similar::{Algorithm, ChangeTag, capture_diff_slices};

use super::{
    args::{DiffArgs, Format},
    live,
    output::{BAD, CAUTION, GOOD, HEADING, Report, fact},
    preview::Preview,
    problems,
    table::{self, Entry},
    view::View,
};
use crate::{
    api::files::Manifests,
    cloudflare::{
        Config, Session,
        cloudflared::{Rule, Rules},
        networks::Target,
    },
    daemon::settings::Settings,
    reconcile::{private, tunnel::unmanaged},
    translate::Tunnel,
};

/// It is written with no `Value` in between, which cannot hold every number that a remote rule may have.
#[derive(Serialize)]
struct Diff {
    equal: bool,
    tunnels: Vec<Comparison>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Comparison {
    gateways: Vec<String>,
    /// Null for a tunnel that is yet to be created.
    #[serde(rename = "tunnelID")]
    id: Option<String>,
    #[serde(skip)]
    title: String,
    equal: bool,
    /// Why the daemon would not write this now.
    #[serde(skip_serializing_if = "Option::is_none")]
    waiting: Option<String>,
    changes: Vec<Change>,
    table_changes: Vec<TableChange>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    private_changes: Vec<PrivateChange>,
    /// Why the proxy's table, which the tunnel needs, could not be compared.
    #[serde(skip_serializing_if = "Option::is_none")]
    table_unknown: Option<String>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    Add,
    Remove,
}

impl Action {
    fn mark(self) -> (Style, char) {
        match self {
            Self::Add => (GOOD, '+'),
            Self::Remove => (BAD, '-'),
        }
    }
}

#[derive(Serialize)]
struct TableChange {
    action: Action,
    index: usize,
    entry: Entry,
}

#[derive(Serialize)]
struct PrivateChange {
    action: Action,
    target: Target,
}

#[derive(Serialize)]
struct Change {
    action: Action,
    /// In the desired list for an addition, and in the remote one for a removal.
    index: usize,
    rule: Arc<Rule>,
    route: Option<String>,
}

pub async fn run(args: &DiffArgs, settings: &Settings) -> anyhow::Result<Report> {
    let mut view = desired(args, settings).await?;
    for class in view.translation.classes.iter().filter(|it| it.in_use) {
        if let Some(problem) = view.problem_of(class) {
            bail!("GatewayClass {} is not usable: {problem}", class.name);
        }
    }
    if view.translation.tunnels.is_empty() {
        let cure = if args.files.paths.is_empty() || args.overlay {
            "try `tunnelgate check`"
        } else {
            "add the Gateway and its class with -f, or pass --overlay"
        };
        bail!(
            "nothing to compare, as no accepted Gateway has a class of {}; {cure}",
            view.options.controller
        );
    }
    let client = live::cloudflare(settings)?;
    if let Some((name, why)) = view.locate(&client).await.pop_first() {
        bail!("tunnel {name}: {why}");
    }
    let mut tunnels = Vec::new();
    for tunnel in &view.translation.tunnels {
        let session = view.session(&client, tunnel).map_err(anyhow::Error::msg)?;
        let comparison = compare(&view, &session, tunnel, table_changes(args, tunnel).await).await;
        tunnels.push(comparison.with_context(|| format!("tunnel {}", tunnel.key))?);
    }
    report(args.cluster.output, tunnels)
}

fn report(format: Format, tunnels: Vec<Comparison>) -> anyhow::Result<Report> {
    let equal = tunnels.iter().all(|tunnel| tunnel.equal);
    let report = Report::of(format, &Diff { equal, tunnels }, |diff| text(&diff.tunnels))?;
    Ok(report.negative_if(!equal))
}

async fn desired(args: &DiffArgs, settings: &Settings) -> anyhow::Result<View> {
    if !args.files.paths.is_empty() && !args.overlay {
        return of_files_alone(args, settings).await;
    }
    let client = live::connect(&args.cluster.kube).await?;
    let mut snapshot = live::snapshot(&client).await?;
    if args.overlay {
        let manifests = Manifests::over(snapshot).read(&args.files.paths, args.files.on_error())?;
        let preview = Preview::new(manifests, settings.for_cluster(client.default_namespace()))?;
        problems::report(&preview);
        snapshot = preview.manifests.snapshot;
    }
    Ok(View::with_secrets(&client, snapshot, settings, false).await)
}

async fn of_files_alone(args: &DiffArgs, settings: &Settings) -> anyhow::Result<View> {
    let preview = Preview::read(&args.files, &[], settings.for_cluster("default"))?;
    problems::report(&preview);
    let tunnels = &preview.translation.tunnels;
    if tunnels.iter().all(|tunnel| tunnel.credentials.is_some()) {
        return Ok(preview.into());
    }
    let client = live::connect(&args.cluster.kube)
        .await
        .context("the files hold no API token, and CF_API_TOKEN is not set")?;
    Ok(View::with_secrets(&client, preview.manifests.snapshot, settings, true).await)
}

/// None for a tunnel whose requests do not pass the proxy.
async fn table_changes(args: &DiffArgs, tunnel: &Tunnel) -> Result<Vec<TableChange>, String> {
    if !tunnel.has_proxy() {
        return Ok(Vec::new());
    }
    let client = live::connect(&args.cluster.kube).await;
    let client = client.map_err(|error| error.to_string())?;
    let stored = live::stored_table(&client, tunnel).await?;
    let old = table::entries(&stored.unwrap_or_default());
    let new = table::entries(&tunnel.desired.table);
    let change = |(action, index, entry)| TableChange {
        action,
        index,
        entry,
    };
    Ok(edits(&old, &new).into_iter().map(change).collect())
}

async fn compare(
    view: &View,
    session: &Session,
    tunnel: &Tunnel,
    table: Result<Vec<TableChange>, String>,
) -> anyhow::Result<Comparison> {
    let table_unknown = table.as_ref().err().cloned();
    let table_changes = table.unwrap_or_default();
    let remote = match tunnel.key.id() {
        Some(id) => session.config(id).await?,
        None => Config::default(),
    };
    let desired = &tunnel.desired;
    let rules = unmanaged::merge(&remote.rules, &desired.rules, &desired.unmanaged);
    let is_same = unmanaged::is_same(&remote, &rules);
    let obstacle = view.adoption_obstacle(session, tunnel, &remote).await?;
    // Equal rules can still serve something else: those of a local file, or another proxy's table.
    let has_same_rules = is_same && obstacle.is_none();
    let private_changes = private_changes(view, session, tunnel).await?;
    let equal = has_same_rules && table_changes.is_empty() && private_changes.is_empty();
    // Only a Gateway's status knows of an adoption, and files have none.
    let caveat = if view.options.offline {
        ". If tunnelgate has adopted the tunnel already, it does not wait"
    } else {
        ""
    };
    let unadopted = obstacle.map(|obstacle| format!("{obstacle}{caveat}"));
    let held = tunnel.hold.as_ref().map(|hold| hold.problem().to_string());
    let gateways = tunnel.gateway_names();
    let is_new = if tunnel.key.id().is_none() {
        ", yet to be created"
    } else {
        ""
    };
    Ok(Comparison {
        title: format!("Tunnel {} ({}){is_new}", tunnel.key, gateways.join(", ")),
        id: tunnel.key.id().map(ToString::to_string),
        waiting: held.or(unadopted).filter(|_| !equal),
        changes: if has_same_rules {
            Vec::new()
        } else {
            changes(&remote.rules, &rules)
        },
        table_changes,
        private_changes,
        table_unknown,
        gateways,
        equal,
    })
}

async fn private_changes(
    view: &View,
    session: &Session,
    tunnel: &Tunnel,
) -> anyhow::Result<Vec<PrivateChange>> {
    let routes = match tunnel.key.id().filter(|_| tunnel.private.is_some()) {
        Some(id) => session.private_routes(Some(id)).await?,
        None => Vec::new(),
    };
    let ours = routes.iter().filter(|it| private::is_marked(it));
    let present = BTreeSet::from_iter(ours.map(|it| it.target.clone()));
    let wanted = BTreeSet::from_iter(tunnel.private_targets().cloned());
    // Files do not have a Service's address.
    let may_be_a_services = |target: &Target| {
        view.options.offline
            && matches!(target, Target::Network(it) if it.prefix_len() == it.max_prefix_len())
    };
    let change = |action, target: &Target| PrivateChange {
        action,
        target: target.clone(),
    };
    let (gone, new) = (present.difference(&wanted), wanted.difference(&present));
    let gone = gone.filter(|it| !may_be_a_services(it));
    let removals = gone.map(|it| change(Action::Remove, it));
    let additions = new.map(|it| change(Action::Add, it));
    Ok(removals.chain(additions).collect())
}

fn changes(remote: &Rules, desired: &Rules) -> Vec<Change> {
    let change = |(action, index, rule): (_, _, Arc<Rule>)| Change {
        action,
        index,
        route: rule.author.as_ref().map(ToString::to_string),
        rule,
    };
    edits(remote, desired).into_iter().map(change).collect()
}

/// What turns one list into the other. Each index is in the list that has the item.
fn edits<T: Clone + Eq + Hash>(remote: &[T], desired: &[T]) -> Vec<(Action, usize, T)> {
    // Equal items share a number, since the diff wants items that can be sorted.
    let mut numbers = HashMap::new();
    let [old, new] = [remote, desired].map(|items| {
        let numbered = items.iter().map(|item| {
            let next = numbers.len();
            *numbers.entry(item).or_insert(next)
        });
        numbered.collect::<Vec<usize>>()
    });
    let operations = capture_diff_slices(Algorithm::Patience, &old, &new);
    let changes = operations
        .iter()
        .flat_map(|operation| operation.iter_changes(&old, &new))
        .filter_map(|change| {
            let (action, index, items) = match change.tag() {
                ChangeTag::Equal => return None,
                ChangeTag::Delete => (Action::Remove, change.old_index()?, remote),
                ChangeTag::Insert => (Action::Add, change.new_index()?, desired),
            };
            Some((action, index, items.get(index)?.clone()))
        });
    changes.collect()
}

fn show_table_change(report: &mut Report, TableChange { action, entry, .. }: &TableChange) {
    let (style, sign) = action.mark();
    let head = [
        format!("{sign} {}", entry.site()),
        entry.path.clone(),
        entry.conditions.join(" and "),
        entry.route.clone().unwrap_or_default(),
    ];
    report.table(2, [(style, head)]);
    let mut facts = entry.handling.facts();
    facts.extend(entry.handling.status.map(|it| ("answers", it.to_string())));
    report.table(6, facts.into_iter().map(fact));
}

fn row(change: &Change) -> (Style, [String; 4]) {
    let ((style, sign), rule) = (change.action.mark(), &change.rule);
    let origin = match rule.origin_request.fields() {
        Some(fields) => format!("{} {}", rule.service, json!(fields)),
        None => rule.service.to_string(),
    };
    let hostname = format!("{sign} {}", rule.hostname);
    let route = change.route.clone().unwrap_or_default();
    (style, [hostname, rule.path.to_string(), origin, route])
}

fn text(tunnels: &[Comparison]) -> Report {
    let mut report = Report::default();
    for tunnel in tunnels {
        let verdict = match (tunnel.equal, &tunnel.table_unknown) {
            (true, None) => ": no change",
            (true, Some(_)) => ": no change in its rules",
            (false, _) => "",
        };
        report.line(HEADING, format_args!("{}{verdict}", tunnel.title));
        report.table(2, tunnel.changes.iter().map(row));
        if !tunnel.table_changes.is_empty() {
            report.line(HEADING, "  The proxy's table");
        }
        for change in &tunnel.table_changes {
            show_table_change(&mut report, change);
        }
        for PrivateChange { action, target } in &tunnel.private_changes {
            let (style, sign) = action.mark();
            report.line(style, format_args!("  {sign} private route to {target}"));
        }
        if let Some(why) = &tunnel.table_unknown {
            let line = format!("  The proxy's table is not compared: {why}");
            report.line(CAUTION, line);
        }
        if let Some(why) = &tunnel.waiting {
            report.line(CAUTION, format_args!("  {why}"));
        }
    }
    report
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remote_rule_is_shown_as_it_came_whatever_numbers_it_has() {
        let sent = r#"{"service":"http://a","weight":1e999}"#;
        let remote = vec![Arc::new(serde_json::from_str::<Rule>(sent).unwrap())];
        let tunnel = Comparison {
            changes: changes(&remote, &Vec::new()),
            ..Comparison::default()
        };
        assert!(serde_json::to_string(&tunnel).unwrap().contains(sent));
        assert!(report(Format::Json, vec![tunnel]).is_ok());
    }
}
