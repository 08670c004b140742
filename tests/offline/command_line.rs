//! What every command line tool owes its users.

use std::io;

use serde_json::json;
use testbed::{
    cloudflare::{ACCOUNT, TUNNEL},
    manifests,
    objects::{CLASS, class, class_config, items, object, text},
};

use crate::{
    program::{Sandbox, pipe},
    shop,
};

fn commands() -> Vec<String> {
    let help = pipe("--help", "").stdout;
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let names = listed
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next());
    let names: Vec<_> = names
        .filter(|name| *name != "help")
        .map(str::to_owned)
        .collect();
    assert!(names.contains(&"render".to_owned()), "{help}");
    names
}

#[test]
fn the_crd_file_is_what_the_crds_command_prints() {
    let stored = include_str!("../../config/crd/tunnelgate.yaml");
    assert!(
        pipe("crds", "").stdout == stored,
        "run `cargo run -- crds > config/crd/tunnelgate.yaml`"
    );
    assert_eq!(
        items(&pipe("crds -o json", "").json()["items"]),
        manifests::parse(stored)
    );
}

#[test]
fn the_samples_render_with_no_problem() {
    let sandbox = Sandbox::new();
    let samples = manifests::repository().join("config/samples");
    let outcome = sandbox.finish(
        sandbox.command("render --strict -o json -f").arg(samples),
        b"",
    );
    assert!(
        text(&outcome.json()["tunnels"][0]["table"][0]["backends"][0]["origin"])
            .starts_with("http://"),
        "{outcome:?}"
    );
    assert_eq!(outcome.stderr, "summary: 2 served, 0 degraded, 0 refused\n");
}

#[test]
fn applying_the_samples_can_replace_nothing_but_themselves() {
    for object in manifests::read(manifests::repository().join("config/samples")) {
        let metadata = &object["metadata"];
        assert_ne!(object["kind"], "Secret");
        assert_eq!(
            metadata.get("namespace").unwrap_or(&metadata["name"]),
            "sample"
        );
    }
}

#[test]
fn the_version_is_the_crates() {
    assert_eq!(
        pipe("--version", "").stdout,
        format!("tunnelgate {}\n", env!("CARGO_PKG_VERSION"))
    );
}

#[test]
fn each_help_has_an_example() {
    for command in commands().into_iter().chain([String::new()]) {
        let help = pipe(&format!("{command} --help"), "");
        assert_eq!(help.code, Some(0));
        let example = help
            .stdout
            .split_once("\nExample:\n")
            .map(|(_, example)| example);
        assert!(
            example.is_some_and(|it| it.contains(&format!("tunnelgate {command}"))),
            "{help:?}"
        );
    }
}

#[test]
fn completions_know_every_command() {
    for shell in ["bash", "zsh", "fish"] {
        let script = pipe(&format!("completions {shell}"), "").stdout;
        assert!(
            commands().iter().all(|command| script.contains(command)),
            "{script}"
        );
    }
}

#[test]
fn a_mistake_on_the_command_line_exits_2_and_is_named() {
    pipe("rendre", "").assert_error("render");
    pipe("render", "").assert_error("--filename");
    pipe("render -f - --max-rules many", "").assert_error("--max-rules");
}

#[test]
fn there_is_no_colour_in_a_pipe_unless_forced_and_none_under_no_color() {
    let sandbox = Sandbox::new().with("shop.yaml", shop::yaml().replace("[{port: 80}]", "[]"));
    let (force, forbid) = (("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1"));
    for args in [
        "explain -f shop.yaml shop.example.com",
        "render -f shop.yaml",
        "--help",
    ] {
        for (variables, coloured) in [
            (vec![], false),
            (vec![force], true),
            (vec![force, forbid], false),
        ] {
            let outcome = sandbox.finish(sandbox.command(args).envs(variables), b"");
            assert_eq!(
                (outcome.stdout + &outcome.stderr).contains('\x1b'),
                coloured,
                "{args}"
            );
        }
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let sandbox = Sandbox::new().with("shop.yaml", shop::yaml());
    for args in [
        "render -f shop.yaml",
        "explain -f shop.yaml shop.example.com",
        "crds",
        "completions bash",
        "--help",
    ] {
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);
        let outcome = sandbox.finish(sandbox.command(args).stdout(writer), b"");
        assert_eq!(outcome.code, Some(0), "{args}");
        assert_eq!(outcome.stderr, sandbox.run(args).stderr, "{args}");
    }
}

#[test]
fn the_features_that_are_claimed_follow_the_mode_and_the_channel() {
    let features = |mode: &str, channel: &str| {
        let config = class_config(
            CLASS,
            json!({"provision": {"namePrefix": "a"}, "cloudflared": null, "proxy": {"mode": mode}}),
        );
        let annotations = json!({"gateway.networking.k8s.io/channel": channel});
        let crd = object(
            "CustomResourceDefinition",
            "httproutes.gateway.networking.k8s.io",
            json!({"metadata": {"annotations": annotations}}),
        );
        let rendering = pipe(
            "render -o json -f -",
            json!([config, class(CLASS), crd]).to_string(),
        )
        .json();
        let all = items(&rendering["statuses"][0]["status"]["supportedFeatures"]).iter();
        let names: Vec<String> = all
            .map(|feature| text(&feature["name"]).to_owned())
            .collect();
        assert!(names.is_sorted());
        [
            "ListenerSet",
            "HTTPRouteHostRewrite",
            "HTTPRouteRetry",
            "HTTPRouteParentRefPort",
        ]
        .map(|name| names.iter().any(|it| it == name))
    };
    assert_eq!(
        features("Never", "experimental"),
        [true, false, false, false]
    );
    assert_eq!(features("Auto", "standard"), [true, true, false, false]);
    assert_eq!(features("Auto", "experimental"), [true, true, true, false]);
}

#[test]
fn static_addresses_are_claimed_only_where_the_tunnel_is_known_in_advance() {
    let named = json!({"accountId": ACCOUNT, "tunnelID": TUNNEL});
    for (spec, is_claimed) in [
        (named, true),
        (json!({"provision": {"namePrefix": "a"}}), false),
    ] {
        let objects = json!([class_config(CLASS, spec), class(CLASS)]).to_string();
        let rendering = pipe("render -o json -f -", objects).json();
        let all = items(&rendering["statuses"][0]["status"]["supportedFeatures"]);
        assert_eq!(
            all.contains(&json!({"name": "GatewayStaticAddresses"})),
            is_claimed
        );
    }
}
