//! `status`, and what it and `explain` show to someone who has one namespace.

use serde_json::json;
use testbed::{
    World,
    cloudflare::{ACCOUNT, TUNNEL, ZONE},
    objects::*,
    until,
};

use crate::{
    commands::{run, run_as_limited},
    world,
};

const SOUND: &[&str] = &["Programmed=True", "tunnelgate.dev/DNSReady=True"];

fn serving() -> (World, testbed::Daemon) {
    let world = world();
    let spec = json!({"accountId": ACCOUNT, "tunnelID": TUNNEL, "dns": {"enabled": true}, "access": {"enabled": true}});
    let theirs = route("infra/theirs", "theirs.example.com", [rule("c", "/")]);
    let daemon = world.up([
        class_config(CLASS, spec),
        site("web"),
        site("admin"),
        access_policy("admin"),
        service("infra/c"),
        theirs,
    ]);
    world.has("AccessPolicy", "admin", &["Programmed=True"]);
    for route in ["web", "admin", "infra/theirs"] {
        world.has("HTTPRoute", route, SOUND);
    }
    world.has("Gateway", GATEWAY, &["Programmed=True"]);
    until("status is content", || run(&world, "status -A").code == 0);
    (world, daemon)
}

#[test]
fn status_shows_what_is_public_and_who_can_get_in() {
    let (world, _) = serving();
    let admin = "admin.example.com / HTTPRoute default/admin ready a login for ops@example.com (AccessPolicy default/admin)";
    let gateway = format!("infra/edge {TUNNEL} direct your own");
    run(&world, "status -n default").says(
        0,
        &[
            "No problems",
            &gateway,
            admin,
            "web.example.com / HTTPRoute default/web ready none: public",
            "1 served, 0 with a problem. Pass -A",
        ],
    );
    assert_eq!(
        items(&run(&world, "status -A -o json").json(0)["hostnames"]).len(),
        3
    );
}

#[test]
fn status_alone_names_the_cause_of_each_planted_fault() {
    let (world, daemon) = serving();
    world
        .cloudflare
        .add_record(ZONE, "A", "taken.example.com", "192.0.2.7");
    let slice = json!({"metadata": {"labels": {"kubernetes.io/service-name": "a"}}, "addressType": "IPv4", "endpoints": []});
    world.cluster.apply([
        site("taken"),
        route("typo", "typo.example.com", [rule("absent", "/")]),
        object("EndpointSlice", "a-1", slice),
    ]);
    world.has(
        "HTTPRoute",
        "taken",
        &["tunnelgate.dev/DNSReady=False/RecordConflict"],
    );
    world.has("HTTPRoute", "typo", SOUND);
    let causes = [
        "HTTPRoute default/taken: RecordConflict",
        "192.0.2.7",
        "HTTPRoute default/typo: BackendNotFound",
        "Service default/a: NoReadyPods",
    ];
    run(&world, "status -n default").says(1, &causes);
    run(&world, "status -n infra").says(0, &["3 with a problem"]);

    // What is on the class says the same, so it is said once.
    world.cluster.delete("Secret", CREDENTIALS);
    world.has("GatewayClassConfig", CLASS, &["SecretsResolved=False"]);
    world.retire(&daemon);
    let problems = run(&world, "status -n infra -o json").json(1)["problems"].clone();
    assert!(
        items(&problems).len() <= 2 && text(&problems[0]["message"]).contains(CREDENTIALS),
        "{problems:#}"
    );
    world.cluster.apply([site("late")]);
    run(&world, "status -n default").says(1, &["HTTPRoute default/late: NotJudged"]);
    run(&world, "status -n infra").says(1, &["NotJudged"]);
    world
        .cluster
        .apply([site("lost").with(parent("infra/egde"))]);
    run(&world, "status -n default").says(
        1,
        &["HTTPRoute default/lost: NoMatchingParent Gateway infra/egde does not exist"],
    );
}

#[test]
fn a_tenant_sees_their_own_namespace_and_is_told_what_they_do_not() {
    let (world, _) = serving();
    let group = "rbac.authorization.k8s.io";
    let rules = json!([{"apiGroups": ["gateway.networking.k8s.io", "tunnelgate.dev"], "resources": ["*"], "verbs": ["list"]}, {"apiGroups": [""], "resources": ["services"], "verbs": ["list"]}]);
    let binding = json!({"roleRef": {"apiGroup": group, "kind": "Role", "name": "view"}, "subjects": [{"apiGroup": group, "kind": "User", "name": "limited"}]});
    world.cluster.apply([
        object("Role", "view", json!({"rules": rules})),
        object("RoleBinding", "view", binding),
    ]);
    until("the binding is in force", || {
        run_as_limited(&world, "status -n default").code == 0
    });
    let unseen = "Your rights do not show Gateways";
    run_as_limited(&world, "status -n default").says(
        0,
        &["admin.example.com", "a login for ops@example.com", unseen],
    );
    run_as_limited(&world, "explain --strict -n default admin.example.com")
        .says(0, &["HTTPRoute default/admin", "1. a login", unseen]);
    world.cluster.apply([site("refused").with(json!({"spec": {"parentRefs": [{"namespace": "infra", "name": "edge", "sectionName": "typo"}]}}))]);
    world.has("HTTPRoute", "refused", &["Accepted=False"]);
    run_as_limited(&world, "status -n default").says(
        1,
        &["default/refused: NoMatchingParent", "none that you can see"],
    );
    run_as_limited(&world, "explain --strict -n default refused.example.com").says(1, &[]);
    run_as_limited(&world, "status -n infra").says(2, &["pass -n with a namespace where you may"]);
}

#[test]
fn another_class_is_tried_on_the_cluster_itself() {
    let world = world();
    let theirs = class("envoy").with(json!({"spec": {"controllerName": "example.com/envoy"}}));
    world.cluster.apply([
        namespace("infra"),
        theirs,
        gateway(GATEWAY, "envoy"),
        service("a"),
        site("web"),
        route("typo", "typo.example.com", [rule("absent", "/")]),
    ]);
    let outcome = run(&world, "render --strict --class envoy");
    outcome.says(1, &["hostname: web.example.com"]);
    assert!(
        outcome.stderr.contains("1 served, 0 degraded, 1 refused"),
        "{outcome:#?}"
    );
}
