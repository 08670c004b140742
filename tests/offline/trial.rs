//! `render --class` on repositories as they lie, which lack what Kustomize and charts add.

use serde_json::json;
use testbed::{objects::*, random::documents};

use crate::program::{Sandbox, pipe};

#[test]
fn what_is_absent_is_assumed_and_counted_apart() {
    let on = |name: &str, parent| site(name).with(json!({"spec": {"parentRefs": [parent]}}));
    let addresses = json!({"spec": {"addresses": [{"type": "IPAddress", "value": "192.168.1.2"}]}});
    let by_name = json!({"service": {"name": "chart", "port": {"name": "web"}}});
    let ingress = json!({"ingressClassName": "envoy", "defaultBackend": by_name, "rules": [{"host": "old.example.com"}]});
    let input = documents(&[
        gateway("internal", "envoy").with(addresses),
        gateway("mesh", "istio"),
        service("a"),
        on("whole", json!({"name": "internal"})),
        on(
            "kustomized",
            json!({"name": "internal", "namespace": "network", "sectionName": "websecure"}),
        ),
        on("elsewhere", json!({"name": "external", "port": 8443})),
        on("charted", json!({"name": "internal"}))
            .with(json!({"spec": {"rules": [rule("chart", "/")]}})),
        on("theirs", json!({"name": "mesh"})),
        object("Ingress", "old", json!({"spec": ingress})),
    ]);
    let said = pipe("render --class envoy -f -", &input).stderr;
    for expected in [
        "1 served, 0 degraded, 0 refused, 4 served if what is assumed is there, 1 not ours",
        "Gateway network/internal is not in the input, and is assumed",
        "Gateway default/internal: spec.addresses is the old controller's",
        "Gateway default/internal would publish to anyone: charted.example.com, whole.example.com",
    ] {
        assert!(said.contains(expected), "{expected:?} is not in {said}");
    }
}

#[test]
fn templates_are_passed_over_and_a_kustomization_gets_its_command() {
    let outcome = Sandbox::new()
        .with("repo/chart/Chart.yaml", "name: shop")
        .with(
            "repo/chart/templates/route.yaml",
            "{{- if .Values.on }}\nkind: [\n{{- end }}",
        )
        .with("repo/app/kustomization.yaml", "resources: [all.yaml]")
        .with(
            "repo/app/all.yaml",
            documents(&[gateway(GATEWAY, "envoy"), site("web")]),
        )
        .run("render --strict --class envoy -f repo");
    assert_eq!(outcome.code, Some(0), "{outcome:?}");
    for expected in [
        "repo/chart/templates: passed over Helm templates",
        "`kustomize build repo/app | tunnelgate render -f -`",
    ] {
        assert!(outcome.stderr.contains(expected), "{outcome:?}");
    }
}

#[test]
fn a_strict_explanation_fails_unless_the_url_is_served_and_lists_guards_in_order() {
    let spec = json!({"targetRefs": access_policy("web")["spec"]["targetRefs"], "countries": {"allow": ["DE"]}, "addresses": {"deny": ["203.0.113.9"]}});
    let config = class_config(
        CLASS,
        json!({"provision": {"namePrefix": "prod"}, "cloudflared": null, "access": {"enabled": true}}),
    );
    let input = documents(&[
        config,
        class(CLASS),
        gateway(GATEWAY, CLASS),
        service("a"),
        site("web"),
        access_policy("web"),
        object("TrafficPolicy", "web", json!({"spec": spec})),
    ]);
    assert_eq!(
        pipe("explain --strict other.example.com -f -", &input).code,
        Some(1)
    );
    let explained = pipe("explain --strict web.example.com -o json -f -", &input).json();
    let guards = items(&explained["answers"][0]["guards"]);
    assert_eq!(guards.len(), 3, "{guards:?}");
    for (guard, part) in guards.iter().zip(["ops@example.com", "203.0.113.9", "DE"]) {
        assert!(text(guard).contains(part), "{guards:?}");
    }
}
