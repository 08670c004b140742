//! Each `scenarios/NAME.yaml` is rendered as it is written and again with the proxy, and compared with
//! `scenarios/NAME.snap`.
//!
//! A scenario's first line says what it shows, and a `# flags:` line gives settings. To add or change one, run with
//! `INSTA_UPDATE=always` and read the difference.

use std::fs;

use regex::Regex;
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
        let [tunnels, reports] = render(&scenario, flags);
        let mut sections = vec![tunnels.clone(), reports.clone()];
        let [with_proxy, its_reports] = render(&with_proxy(&scenario), flags);
        if with_proxy != tunnels {
            sections.extend([
                format!("With the proxy:\n{with_proxy}"),
                difference(&reports, &its_reports),
            ]);
        }
        sections.retain(|section| !section.is_empty());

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

/// Gives the classes without parameters a config, and takes `Never` out of the others'.
fn with_proxy(scenario: &str) -> String {
    let parameters =
        "parametersRef: {group: tunnelgate.dev, kind: GatewayClassConfig, name: golden}";
    let plain = "spec: {controllerName: tunnelgate.dev/controller";
    let changed = scenario.replace(&format!("{plain}}}"), &format!("{plain}, {parameters}}}"));
    let config = format!(
        "--- {{apiVersion: tunnelgate.dev/v1alpha1, kind: GatewayClassConfig, metadata: {{name: golden}}, \
         spec: {{cloudflareCredentialsSecretRef: {{name: token}}, tunnelID: {TUNNEL}}}}}\n"
    );
    let added = if changed == scenario { "" } else { &config };
    changed.replace("mode: Never", "mode: Auto") + added
}

/// The tunnels, and all that is said about them.
fn render(scenario: &str, flags: &str) -> [String; 2] {
    let outcome = pipe(
        &format!("render -o json -f - --tunnel-id {TUNNEL} {flags}"),
        scenario,
    );
    let rendering = outcome.json();
    let mut reports = vec![
        items(&rendering["generated"])
            .iter()
            .map(generated)
            .collect(),
        items(&rendering["statuses"]).iter().map(status).collect(),
        Regex::new(r"stdin:\d+: ")
            .unwrap()
            .replace_all(&outcome.stderr, "")
            .into_owned(),
    ];
    reports.retain(|section: &String| !section.is_empty());
    [
        items(&rendering["tunnels"]).iter().map(tunnel).collect(),
        reports.join("\n"),
    ]
}

fn difference(old: &str, new: &str) -> String {
    let only_in = |sign: char, one: &str, other: &str| -> String {
        let is_news =
            |line: &&str| !other.lines().any(|it| it == *line) && !line.starts_with("GatewayClass");
        one.lines()
            .filter(is_news)
            .map(|line| format!("{sign} {line}\n"))
            .collect()
    };
    only_in('-', old, new) + &only_in('+', new, old)
}

fn entry(entry: &Value) -> String {
    let scheme = [("overHttp", "http://"), ("httpsOnly", "https://")]
        .into_iter()
        .find(|(field, _)| entry[field] == true);
    let port = entry
        .get("port")
        .map(|port| format!(":{port}"))
        .unwrap_or_default();
    let site = format!(
        "{}{}{port}",
        scheme.unwrap_or_default().1,
        text(&entry["hostname"])
    );
    let listed = |list: &Value| words(items(list).iter().map(|it| format!("[{}]", text(it))));
    let backends = items(&entry["backends"]).iter().map(|backend| {
        let weight = match backend["weight"].as_u64() {
            Some(1) => String::new(),
            _ => format!("x{}", backend["weight"]),
        };
        words([
            backend["origin"].as_str().unwrap_or("500"),
            &weight,
            &listed(&backend["filters"]),
        ])
    });
    let status = entry
        .get("status")
        .map(Value::to_string)
        .unwrap_or_default();
    let way = [
        listed(&entry["settings"]),
        listed(&entry["filters"]),
        status,
        Vec::from_iter(backends).join(" | "),
    ];
    format!(
        "    {}\n",
        words([
            &site,
            text(&entry["path"]),
            &listed(&entry["conditions"]),
            "->",
            &words(way)
        ])
    )
}

fn tunnel(tunnel: &Value) -> String {
    assert_eq!(cloudflared::validate(&tunnel["config"]), Ok(()));
    let name = tunnel["name"].as_str().unwrap_or(text(&tunnel["tunnelID"]));
    let rules = items(&tunnel["config"]["ingress"]).iter().map(|rule| {
        let hostname = rule["hostname"].as_str().unwrap_or("*");
        let settings = rule
            .get("originRequest")
            .filter(|_| !text(&rule["service"]).contains("127.0.0.1"))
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
        String::from_iter(rules.chain(items(&tunnel["table"]).iter().map(entry)))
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
