//! Two clusters that name the same tunnel.

use serde_json::{Value, json};
use testbed::{
    cloudflare::{ACCOUNT, TUNNEL},
    objects::*,
    until,
};

use crate::{
    access::OFTEN,
    connector::connector,
    provision::{NAME, is_live, named, provisioning},
    two_clusters::TwoClusters,
};

const WAITS: &[&str] = &[
    "tunnelgate.dev/Adopted=False/TunnelInUse",
    "Programmed=False",
];

fn objects(backend: &str) -> [Value; 2] {
    [
        provisioning(),
        route("app", "app.example.com", [rule(backend, "/")]),
    ]
}

/// The first serves, with two connectors. Gives its tunnel.
fn serving() -> (TwoClusters, String) {
    let clusters = TwoClusters::new();
    let daemon = clusters.first.up(objects("a"));
    let tunnel = is_live(&clusters.first, NAME);
    clusters.first.retire(&daemon);
    clusters
        .first
        .cloudflare
        .tunnel(&tunnel, |it| it.connectors = 2);
    (clusters, tunnel)
}

#[track_caller]
fn waits_and_harms_nothing(clusters: &TwoClusters) {
    let writes = clusters.first.cloudflare.count_writes();
    clusters.start_second(objects("b"), &[]);
    let gateway = clusters.second.has("Gateway", GATEWAY, WAITS);
    assert!(
        gateway["status"].to_string().contains("namePrefix"),
        "{gateway:#}"
    );
    clusters.second.barrier();
    assert!(clusters.second.cluster.list("Deployment").is_empty());
    clusters.second.cluster.delete("Gateway", GATEWAY);
    clusters.second.gone("Gateway", GATEWAY);
    assert_eq!(clusters.first.cloudflare.count_writes(), writes);
}

#[test]
fn a_copy_of_the_values_waits_and_its_deletion_harms_nothing() {
    waits_and_harms_nothing(&serving().0);
}

/// With new uids, as a backup tool makes them.
fn restore(clusters: &TwoClusters) {
    let (first, second) = (&clusters.first.cluster, &clusters.second.cluster);
    let ledger = first
        .list("Secret")
        .into_iter()
        .find(|it| id(it).contains("ledger"))
        .unwrap();
    let original = first.get("Gateway", GATEWAY).unwrap();
    let marks = json!({"finalizers": original["metadata"]["finalizers"], "annotations": original["metadata"]["annotations"]});
    second.apply(testbed::World::base());
    second.apply([object(
        "Secret",
        &id(&ledger),
        json!({"data": ledger["data"]}),
    )]);
    second.patch("Gateway", GATEWAY, json!({"metadata": marks}));
    second.patch_status("Gateway", GATEWAY, original["status"].clone());
}

#[test]
fn so_does_a_restored_backup_that_says_adopted() {
    let (clusters, _) = serving();
    restore(&clusters);
    waits_and_harms_nothing(&clusters);
}

#[test]
fn a_restored_connector_gives_a_copy_with_a_new_prefix_no_claim_on_the_records() {
    let (clusters, tunnel) = serving();
    restore(&clusters);
    let old = clusters.first.exists("Deployment", &connector(&tunnel));
    let marks =
        json!({"labels": old["metadata"]["labels"], "annotations": old["metadata"]["annotations"]});
    clusters.second.cluster.apply([object(
        "Deployment",
        &id(&old),
        json!({"metadata": marks, "spec": old["spec"]}),
    )]);
    let cloudflare = &clusters.first.cloudflare;
    let before = (cloudflare.records(), cloudflare.rules(&tunnel));
    let staging = provisioning().with(json!({"spec": {"provision": {"namePrefix": "staging"}}}));
    clusters.start_second(objects("b").into_iter().chain([staging]), &[]);
    let own = until("it has a tunnel", || {
        named(&clusters.first, "staging.infra.edge").pop()
    });
    clusters.second.roll_out(&connector(&own.id));
    clusters.second.gone("Deployment", &connector(&tunnel));
    clusters.second.has(
        "HTTPRoute",
        "app",
        &["tunnelgate.dev/DNSReady=False/RecordConflict"],
    );
    assert_eq!((cloudflare.records(), cloudflare.rules(&tunnel)), before);
}

#[test]
fn a_rebuilt_cluster_takes_its_tunnel_once_the_old_connectors_are_gone() {
    let (clusters, tunnel) = serving();
    clusters.start_second(objects("b"), &[]);
    clusters.second.has("Gateway", GATEWAY, WAITS);
    clusters
        .first
        .cloudflare
        .tunnel(&tunnel, |it| it.connectors = 0);
    clusters
        .first
        .tunnel_serves(&tunnel, &[("app.example.com/", "b")]);
    clusters
        .second
        .has("Gateway", GATEWAY, &["tunnelgate.dev/Adopted=True"]);
}

#[test]
fn rules_that_keep_being_replaced_are_not_programmed() {
    let world = crate::world();
    world.up_with(
        [
            class_config(CLASS, json!({"accountId": ACCOUNT, "tunnelID": TUNNEL})),
            site("app"),
        ],
        OFTEN,
    );
    for _ in 0..3 {
        world.tunnel_serves(TUNNEL, &[("app.example.com/", "a")]);
        world
            .cloudflare
            .set_config(TUNNEL, json!({"ingress": [{"service": "http_status:418"}]}));
    }
    world.has("HTTPRoute", "app", &["Programmed=False/RulesReplaced"]);
    world.event("Gateway", "edge", "RulesReplaced");
    world.has("Gateway", GATEWAY, &["Programmed=True"]);
}
