//! `import`: from a cloudflared config to the objects that do the same.
//!
//! `source` reads the rules, `path` and `origin` restate each one, `order` turns first-match order into precedence,
//! `objects` writes the result, and `verify` translates it back.

mod locate;
mod objects;
mod order;
mod origin;
mod path;
mod source;
mod verify;

use std::collections::BTreeMap;

use self::{
    order::Carried,
    origin::{Destination, Place},
    path::Path,
};
use super::{
    args::{DataFormat, Format, ImportArgs},
    output::{BAD, HEADING, Report, aside},
};
use crate::{
    api::finding::list,
    cloudflare::cloudflared::Rule,
    daemon::settings::Settings,
    routing::{Hostname, ascii_domain},
    translate::Options,
};

pub async fn run(args: &ImportArgs, settings: &Settings) -> anyhow::Result<Report> {
    let source = source::read(args, settings).await?;
    let (rules, gateway) = (&source.rules, &args.gateway);
    let home = source.namespace.as_deref().unwrap_or(gateway.namespace());
    let options = settings.for_preview(home);

    let mut losses = BTreeMap::new();
    let mut carried = Vec::new();
    for (index, rule) in source.rules.iter().enumerate() {
        let (restated, loss) = restate(index, rule, &options);
        carried.extend(restated);
        losses.extend(loss.map(|why| (index, why)));
    }
    let plan = order::arrange(&carried);
    let entries = plan.sites.iter().flat_map(|site| &site.entries);
    for rule in entries.map(|entry| entry.rule) {
        if let Destination::Status(code) = rule.destination
            && code != 500
        {
            losses.entry(rule.index).or_insert_with(|| {
                "a route cannot answer with a status, so it answers 500".to_owned()
            });
        }
    }
    let objects = objects::build(&plan.sites, gateway);

    let describe = |index: usize| format!("ingress[{index}] ({})", source.rules[index]);
    let mut notes = source.notes.clone();
    for index in plan.unreached {
        losses.remove(&index);
        notes.push(format!(
            "{} is left out, as earlier rules take all its requests",
            describe(index)
        ));
    }
    notes.extend(assumptions(&carried));
    let mut problems: Vec<String> = losses
        .iter()
        .map(|(index, why)| format!("{} is not carried over: {why}", describe(*index)))
        .collect();
    problems.extend(verify::check(&objects, &carried, rules, gateway, options)?);

    for note in notes {
        aside(HEADING, "note", note);
    }
    for problem in &problems {
        aside(BAD, "problem", problem);
    }
    let format = match args.cluster.output {
        Format::Json => DataFormat::Json,
        Format::Text => DataFormat::Yaml,
    };
    Ok(Report::manifests(format, &objects)?.negative_if(!problems.is_empty()))
}

/// A rule that cannot be carried over keeps its place and answers 500, so that no later rule takes its requests.
/// That takes a hostname that a route can have.
fn restate(index: usize, rule: &Rule, options: &Options) -> (Option<Carried>, Option<String>) {
    let written = rule.hostname.as_str();
    let hostname = match written {
        "" => Ok(Hostname::default()),
        _ if written.is_ascii() => Hostname::parse(written),
        _ => Hostname::parse(&ascii_domain(written)),
    };
    let hostname = match hostname {
        Ok(hostname) => hostname,
        Err(why) => {
            let warning = "A later wildcard or catch-all gets its requests, without its login or other options";
            return (None, Some(format!("{why}. {warning}")));
        }
    };
    let (path, destination) = match Path::read(&rule.path) {
        Ok(path) => (path, Destination::read(rule, options)),
        Err(why) => (
            Path::everything(),
            Err(format!("{why}; it stands for every path")),
        ),
    };
    let (destination, loss) = match destination {
        Ok(destination) => (destination, None),
        Err(why) => (Destination::Status(500), Some(why + ". It answers 500")),
    };
    let carried = Carried {
        index,
        hostname,
        path,
        destination,
    };
    (Some(carried), loss)
}

/// What the reader must check, or do, for the origins to be the same.
fn assumptions(carried: &[Carried]) -> Vec<String> {
    let (mut short, mut external, mut addresses) = (Vec::new(), Vec::new(), Vec::new());
    for origin in carried.iter().filter_map(|rule| rule.destination.origin()) {
        match &origin.place {
            Place::Service(name) if !origin.host.contains(".svc") => {
                short.push(format!("{} for {name}", origin.host))
            }
            Place::Name => external.push(&origin.host),
            Place::Address(address) => addresses.push(address),
            Place::Service(_) => {}
        }
    }
    let mut notes = Vec::new();
    if !short.is_empty() {
        notes.push(format!(
"short names are taken for Services: {}; --namespace says where cloudflared ran, and a final dot marks a name outside the cluster",
list(short, ", ")
));
    }
    if !external.is_empty() {
        let names = list(external, ", ");
        notes.push(format!("set allowExternalName on the class, for {names}"));
    }
    if !addresses.is_empty() {
        notes.push(format!(
            "addresses are taken for hosts outside the cluster: {}; for a ClusterIP, name its Service instead",
            list(addresses, ", ")
        ));
    }
    notes
}
