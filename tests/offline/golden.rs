//! Each `scenarios/NAME.yaml` is rendered, and compared with `scenarios/NAME.snap`.
//!
//! A scenario's first line says what it shows, and a `# flags:` line gives settings. To add or change one, run with
//! `INSTA_UPDATE=always` and read the difference.

use std::fs;

use serde_json::Value;
use testbed::{
    cloudflared,
    objects::{id, items, text},
};

use crate::program::pipe;

/// The tunnel of a class that has no `parametersRef`.
const TUNNEL: &str = "11111111-1111-4111-8111-111111111111";

#[test]
fn each_scenario_gives_its_rules_statuses_and_problems() {
    insta::glob!("scenarios/*.yaml", |path| {
        let scenario = fs::read_to_string(path).unwrap();
        let behaviour = scenario
            .lines()
            .next()
            .and_then(|line| line.strip_prefix("# "))
            .expect("no opening comment");
        let flags = scenario
            .lines()
            .find_map(|line| line.strip_prefix("# flags: "))
            .unwrap_or_default();
        let outcome = pipe(
            &format!("render -o json -f - --tunnel-id {TUNNEL} {flags}"),
            &scenario,
        );
        let rendering = outcome.json();
        let sections = [
            items(&rendering["tunnels"]).iter().map(tunnel).collect(),
            items(&rendering["generated"])
                .iter()
                .map(generated)
                .collect(),
            items(&rendering["statuses"]).iter().map(status).collect(),
            outcome.stderr,
        ];
        let sections: Vec<String> = sections
            .into_iter()
            .filter(|section| !section.is_empty())
            .collect();

        let mut settings = insta::Settings::new();
        settings.set_snapshot_path("scenarios");
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        settings.set_description(behaviour);
        settings.bind(|| {
            insta::assert_snapshot!(path.file_stem().unwrap().to_str(), sections.join("\n"))
        });
    });
}

fn tunnel(tunnel: &Value) -> String {
    assert_eq!(cloudflared::validate(&tunnel["config"]), Ok(()));
    let name = tunnel["name"].as_str().unwrap_or(text(&tunnel["tunnelID"]));
    let rules = items(&tunnel["config"]["ingress"]).iter().map(|rule| {
        let hostname = rule["hostname"].as_str().unwrap_or("*");
        let settings = rule
            .get("originRequest")
            .map(Value::to_string)
            .unwrap_or_default();
        format!(
            "  {}\n",
            words([
                hostname,
                text(&rule["path"]),
                "->",
                text(&rule["service"]),
                &settings
            ])
        )
    });
    format!(
        "tunnel {name} of {}\n{}",
        words(items(&tunnel["gateways"]).iter().map(text)),
        String::from_iter(rules)
    )
}

fn generated(object: &Value) -> String {
    let spec = &object["spec"];
    let summary = match spec.get("parentRefs") {
        Some(parents) => format!("on {}", words(items(parents).iter().map(reference))),
        None => format!(
            "from {} to {}",
            text(&spec["from"][0]["namespace"]),
            text(&spec["to"][0]["name"])
        ),
    };
    format!(
        "generated {} {} {summary}\n",
        text(&object["kind"]),
        id(object)
    )
}

fn status(object: &Value) -> String {
    let (title, status) = (
        format!("{} {}", text(&object["kind"]), reference(object)),
        &object["status"],
    );
    let mut lines = Vec::new();
    if status.get("conditions").is_some() {
        let features = status
            .get("supportedFeatures")
            .map(|all| format!("({} features)", items(all).len()));
        let addresses = items(&status["addresses"])
            .iter()
            .map(|it| format!("at {}", text(&it["value"])));
        let sets = status
            .get("attachedListenerSets")
            .map(|count| format!("({count} sets)"));
        lines.push(format!(
            "{title}: {}",
            words(
                [conditions(status)]
                    .into_iter()
                    .chain(features)
                    .chain(sets)
                    .chain(addresses)
            )
        ));
    }
    for listener in items(&status["listeners"]) {
        let kinds = words(
            items(&listener["supportedKinds"])
                .iter()
                .map(|it| text(&it["kind"])),
        );
        let (name, routes) = (text(&listener["name"]), &listener["attachedRoutes"]);
        lines.push(format!(
            "  listener {name} [{kinds}] {routes} attached: {}",
            conditions(listener)
        ));
    }
    for (list, key) in [("parents", "parentRef"), ("ancestors", "ancestorRef")] {
        let line = |entry: &Value| {
            format!(
                "{title} on {}: {}",
                reference(&entry[key]),
                conditions(entry)
            )
        };
        lines.extend(items(&status[list]).iter().map(line));
    }
    lines.join("\n") + "\n"
}

/// `namespace/name#section:port`, as far as they are given.
fn reference(to: &Value) -> String {
    let namespace = to["namespace"]
        .as_str()
        .map(|namespace| format!("{namespace}/"));
    let section = to["sectionName"]
        .as_str()
        .map(|section| format!("#{section}"));
    let port = to.get("port").map(|port| format!(":{port}"));
    [namespace, Some(text(&to["name"]).to_owned()), section, port]
        .into_iter()
        .flatten()
        .collect()
}

/// A condition that simply holds is shown by its type alone. The messages of the others are among the problems.
fn conditions(holder: &Value) -> String {
    words(items(&holder["conditions"]).iter().map(|condition| {
        match ["type", "status", "reason"].map(|field| text(&condition[field])) {
            [kind, "True", reason] if kind == reason => kind.to_owned(),
            [kind, status, reason] => format!("{kind}={status}/{reason}"),
        }
    }))
}

fn words(all: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let all: Vec<_> = all.into_iter().collect();
    all.iter()
        .map(AsRef::as_ref)
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}
