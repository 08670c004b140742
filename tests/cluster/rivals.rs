//! Two clusters that name the same tunnel.

use serde_json::{Value, json};
use testbed::{
    cloudflare::{ACCOUNT, TUNNEL},
    objects::*,
};

use crate::{
    access::OFTEN,
    provision::{NAME, is_live, provisioning},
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

#[test]
fn so_does_a_restored_backup_that_says_adopted() {
    let (clusters, _) = serving();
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
    waits_and_harms_nothing(&clusters);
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
