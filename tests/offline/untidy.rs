//! `render` on folders as people really have them: it gets through, and does not reassure falsely.

use serde_json::{Value, json};
use testbed::{cloudflared, objects::*, random::documents};

use crate::program::{Outcome, Sandbox, pipe};

fn sound() -> Vec<Value> {
    let config = class_config(CLASS, json!({"provision": {"namePrefix": "prod"}}));
    vec![
        config,
        class(CLASS),
        gateway(GATEWAY, CLASS),
        service("a"),
        site("web"),
    ]
}

fn strict(more: impl IntoIterator<Item = Value>) -> Outcome {
    let objects: Vec<Value> = sound().into_iter().chain(more).collect();
    pipe("render --strict -o json -f -", documents(&objects))
}

#[test]
fn strict_fails_on_whatever_leaves_an_object_unserved() {
    assert_eq!(strict([]).code, Some(0));
    let patch = object(
        "HTTPRoute",
        "web",
        json!({"spec": {"hostnames": ["new.example.com"]}}),
    );
    let wrong_kind = json!({"spec": {"parentRefs": [{"kind": "Gatway", "name": "edge"}]}});
    for (object, said) in [
        (
            site("new").with(parent("infra/egde")),
            "names Gateway infra/egde, which is not in the input",
        ),
        (site("new").with(wrong_kind), "the unknown kind Gatway"),
        (
            site("new").with(json!({"spec": {"parentRefs": null}})),
            "has no parentRefs",
        ),
        (
            gateway("infra/next", "cloudfare"),
            "names GatewayClass cloudfare",
        ),
        (patch, "erases its spec.parentRefs, spec.rules"),
        (
            site("web").with(json!({"spec": {"rules": null}})),
            "erases its spec.rules",
        ),
        (
            class(CLASS).with(json!({"spec": {"controllerName": "example.com/other"}})),
            "has no GatewayClass with controllerName",
        ),
    ] {
        let outcome = strict([object]);
        assert_eq!(outcome.code, Some(1), "{outcome:?}");
        assert!(outcome.stderr.contains(said), "{outcome:?}");
    }
}

#[test]
fn a_patch_that_erases_an_annotation_of_an_ingress_is_a_problem() {
    let ingress = |key: &str| {
        object(
            "Ingress",
            "web",
            json!({"metadata": {"annotations": {key: "x"}}, "spec": {}}),
        )
    };
    let outcome = strict([
        ingress("nginx.org/basic-auth-secret"),
        ingress("example.com/team"),
    ]);
    assert!(
        outcome
            .stderr
            .contains("erases its annotation nginx.org/basic-auth-secret"),
        "{outcome:?}"
    );
}

#[test]
fn a_whole_replacement_and_a_mesh_route_are_no_problems() {
    let mesh = json!({"spec": {"parentRefs": [{"group": "", "kind": "Service", "name": "a"}]}});
    let outcome = strict([
        site("web").with(json!({"spec": {"hostnames": ["new.example.com"]}})),
        site("mesh").with(mesh),
    ]);
    assert_eq!(outcome.code, Some(0), "{outcome:?}");
}

#[test]
fn another_class_can_be_tried() {
    let theirs = class("envoy").with(json!({"spec": {"controllerName": "example.com/envoy"}}));
    let backend = json!({"service": {"name": "a", "port": {"number": 80}}});
    let spec = json!({"ingressClassName": "nginx", "defaultBackend": backend, "rules": [{"host": "old.example.com"}]});
    let input = documents(&[
        theirs,
        gateway(GATEWAY, "envoy"),
        service("a"),
        site("web"),
        object("Ingress", "old", json!({"spec": spec})),
    ]);

    let outcome = pipe("render --strict --class envoy -o json -f -", &input);
    assert_eq!(
        outcome.json()["tunnels"][0]["table"][0]["hostname"],
        "web.example.com"
    );
    let misspelt = pipe("render --strict --class ngnix -f -", &input);
    assert_eq!(misspelt.code, Some(1), "{misspelt:?}");
    assert!(misspelt.stderr.contains("has the class \"ngnix\""));
    let outcome = pipe("explain old.example.com --class nginx -f -", &input);
    assert!(
        outcome.stdout.contains("Ingress default/old"),
        "{outcome:?}"
    );
}

#[test]
fn keep_going_names_each_file_that_it_skips() {
    let mut sandbox = Sandbox::new()
        .with("repo/app.yaml", documents(&sound()))
        .with("repo/nameless.yaml", "{apiVersion: v1, kind: Service}");
    for number in 0..5 {
        sandbox = sandbox.with(
            &format!("repo/template-{number}.yaml"),
            "{{- if .Values.on }}\nkind: [{{ .Values.kind }}\n",
        );
    }
    sandbox.run("render -f repo").assert_error("nameless.yaml");

    let outcome = sandbox.run("render --keep-going -o json -f repo");
    assert_eq!(
        cloudflared::backend(&outcome.rules(), "web.example.com/"),
        "a"
    );
    assert!((0..5).all(|number| outcome.stderr.contains(&format!("template-{number}.yaml"))));
    assert!(
        outcome
            .stderr
            .ends_with("summary: 1 served, 0 degraded, 0 refused, 6 skipped\n"),
        "{outcome:?}"
    );
    assert_eq!(
        sandbox.run("render --keep-going --strict -f repo").code,
        Some(1)
    );
}

#[test]
fn repeated_notes_are_grouped_and_the_summary_counts_each_route_once() {
    let strays =
        (0..900).map(|number| site(&format!("stray-{number}")).with(parent("infra/other")));
    let half = route(
        "half",
        "half.example.com",
        [rule("a", "/"), rule("absent", "/b")],
    );
    let outcome = strict(strays.chain([
        half,
        route("broken", "broken.example.com", [rule("absent", "/")]),
    ]));
    assert_eq!(outcome.stderr.lines().count(), 7, "{}", outcome.stderr);
    assert!(outcome.stderr.contains("and 897 more like these"));
    assert!(
        outcome
            .stderr
            .ends_with("summary: 1 served, 1 degraded, 1 refused, 900 not ours\n")
    );
}

#[test]
fn an_encrypted_value_is_no_error() {
    let hidden = "ENC[AES256_GCM,data:a/b+c=,iv:x,tag:y,type:str]";
    let outcome = strict([
        object(
            "Secret",
            CREDENTIALS,
            json!({"stringData": {"api-token": hidden, "account-id": hidden}}),
        ),
        class_config(
            CLASS,
            json!({"provision": {"namePrefix": "prod"}, "accountId": hidden}),
        ),
        route("private", hidden, [rule("a", "/")]),
        service("other").with(json!({"metadata": {"name": hidden}})),
    ]);
    assert_eq!(
        cloudflared::backend(&outcome.rules(), "web.example.com/"),
        "a"
    );
    assert!(
        outcome
            .stderr
            .contains("passed over a Service that is encrypted"),
        "{outcome:?}"
    );
}

#[test]
fn a_missing_parent_is_named_with_the_line_of_its_route() {
    let objects = [vec![site("new").with(parent("infra/egde"))], sound()].concat();
    let outcome = pipe("render -f -", documents(&objects));
    let said = "stdin:2: HTTPRoute default/new names Gateway infra/egde";
    assert!(outcome.stderr.contains(said), "{}", outcome.stderr);
}
