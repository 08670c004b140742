//! Translates the output, and puts sample URLs to the result and to the original.

use std::collections::{BTreeMap, BTreeSet};

use regex_syntax::hir::{Class, Hir, HirKind};
use serde_json::{Value, json};

use super::{
    objects::service_name,
    order::Carried,
    origin::{Destination, Origin, Place},
};
use crate::{
    api::{
        Kind, Name,
        files::{Manifests, trial},
    },
    cli::{preview::Preview, problems},
    cloudflare::cloudflared::{Rule, Rules, expression, first_match},
    routing::{Hostname, is_ambiguous},
    translate::Options,
};

const CLASS: &str = "import";

/// What is wrong with the objects, and one URL for each rule whose requests they would send elsewhere.
pub fn check(
    objects: &[Value],
    carried: &[Carried],
    original: &Rules,
    gateway: &Name,
    options: Options,
) -> anyhow::Result<Vec<String>> {
    let preview = translate(objects, carried, gateway, options)?;
    let mut problems = problems::find(&preview, drop);
    let Some(tunnel) = preview.translation.tunnels.first() else {
        return Ok(problems);
    };
    let mut strayed = BTreeMap::new();
    for hostname in BTreeSet::from_iter(carried.iter().map(|rule| &rule.hostname)) {
        let host = sample_host(hostname);
        let tried = Vec::from_iter(carried.iter().filter(|it| it.hostname.covers(&host)));
        let pattern = |rule: &Carried| &*original[rule.index].path;
        for path in tried.iter().flat_map(|rule| sample_paths(pattern(rule))) {
            // A pattern that we cannot run is reported already.
            let takes =
                |rule: &&&Carried| expression::is_match(pattern(rule), &path).unwrap_or(true);
            let (Some(wanted), Ok(Some(got))) = (
                tried.iter().find(takes),
                first_match(&tunnel.desired.rules, &host, &path),
            ) else {
                continue;
            };
            if !agrees(&wanted.destination, got, gateway) {
                strayed
                    .entry(wanted.index)
                    .or_insert_with(|| format!("{host}{path} would go to {}", got.service));
            }
        }
    }
    for (index, how) in strayed {
        let rule = &original[index];
        problems.push(format!(
            "ingress[{index}] ({rule}) is not carried over: {how}"
        ));
    }
    Ok(problems)
}

/// With no proxy, so that each rule names its origin. The Services that the config names are taken to exist.
fn translate(
    objects: &[Value],
    carried: &[Carried],
    gateway: &Name,
    options: Options,
) -> anyhow::Result<Preview> {
    let options = Options {
        only_class: None,
        ..options
    };
    let mut ports: BTreeMap<&Name, Vec<Value>> = BTreeMap::new();
    for origin in carried.iter().filter_map(|rule| rule.destination.origin()) {
        if let Place::Service(name) = &origin.place {
            let ports = ports.entry(name).or_default();
            ports.push(json!({"port": origin.port}));
        }
    }
    let mut manifests = Manifests::default();
    let settings = json!({"allowExternalName": true, "proxy": {"mode": "Never"}});
    manifests.imply(trial::gateway_class(CLASS, &options.controller, settings))?;
    manifests.imply([trial::open_gateway(gateway, CLASS)])?;
    for (name, ports) in ports {
        manifests.imply([Kind::Service.manifest(name, json!({"ports": ports}))])?;
    }
    manifests.add_text("the output", &serde_saphyr::to_string_multiple(objects)?)?;
    Preview::new(manifests, options)
}

fn agrees(wanted: &Destination, got: &Rule, gateway: &Name) -> bool {
    match wanted {
        Destination::Status(_) => !got.forwards(),
        Destination::Origin(origin) => {
            is_same_origin(origin, got, gateway) && has_same_options(origin, got)
        }
    }
}

fn is_same_origin(origin: &Origin, got: &Rule, gateway: &Name) -> bool {
    let name = service_name(origin, gateway);
    let host = match origin.place {
        Place::Name => format!("{}:", origin.host),
        Place::Service(_) | Place::Address(_) => {
            format!("{}.{}.svc.", name.local(), name.namespace())
        }
    };
    got.service
        .starts_with(&format!("{}://{host}", origin.scheme))
        && got.service.ends_with(&format!(":{}", origin.port))
}

fn has_same_options(origin: &Origin, got: &Rule) -> bool {
    let wanted = origin.settings.keys().filter(|key| *key != "scheme");
    let fields = got.origin_request.fields();
    wanted.eq(fields.into_iter().flat_map(|it| it.keys()))
}

fn sample_host(pattern: &Hostname) -> Hostname {
    match pattern.as_str() {
        "" => Hostname::lenient("sample.invalid"),
        name => Hostname::lenient(&name.replace('*', "any-sample")),
    }
}

/// A path that the pattern is likely to match, and its neighbours.
fn sample_paths(pattern: &str) -> Vec<String> {
    let tree = expression::check(pattern)
        .ok()
        .and_then(|()| regex_syntax::parse(pattern).ok());
    let text = tree.as_ref().map(sample).unwrap_or_default();
    let path = format!("/{}", text.trim_start_matches('/'));
    let all = [
        format!("{path}/x"),
        format!("{path}x"),
        format!("/x{path}"),
        path,
    ];
    all.into_iter().filter(|path| !is_ambiguous(path)).collect()
}

fn sample(tree: &Hir) -> String {
    match tree.kind() {
        HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).into_owned(),
        HirKind::Class(Class::Unicode(class)) => {
            let holds = |c: &char| class.iter().any(|it| (it.start()..=it.end()).contains(c));
            String::from_iter(('a'..='z').chain('!'..='`').find(holds))
        }
        HirKind::Repetition(repetition) => {
            sample(&repetition.sub).repeat(repetition.min.min(100) as usize)
        }
        HirKind::Capture(capture) => sample(&capture.sub),
        HirKind::Concat(all) => all.iter().map(sample).collect(),
        HirKind::Alternation(either) => either.first().map(sample).unwrap_or_default(),
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(_) => String::new(),
    }
}
