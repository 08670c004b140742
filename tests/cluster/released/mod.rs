//! What the first release stored is taken over as it is.
//!
//! `cluster.yaml` and `cloudflare.yaml` were recorded from that release, at commit a6bd609. Never edit them to make a
//! test pass.

mod mixed;

use aws_lc_rs::digest::{SHA256, digest};
use serde_json::{Value, json};
use testbed::{
    World,
    cloudflare::{Tunnel, ZONE},
    kubernetes::Loan,
    manifests,
    objects::*,
    until,
};

use crate::{
    PROGRAM,
    connector::{self, connector},
    dns::records_are,
    expose, provision,
};

/// A cluster and an account as the release left them.
struct Restored {
    world: World,
    tunnel: String,
}

fn restore_first() -> Restored {
    restore(
        include_str!("cluster.yaml"),
        include_str!("cloudflare.yaml"),
    )
}

fn restore(cluster: &str, cloudflare: &str) -> Restored {
    let world = World::on(Loan::pooled(), PROGRAM);
    let objects = manifests::parse(cluster);
    restore_cluster(&world, &objects);

    let tunnel = text(&manifests::parse(cloudflare)[0]["id"]).to_owned();
    let old_gateway = objects.iter().find(|it| it["kind"] == "Gateway").unwrap();
    let old_mark = mark(&tunnel, old_gateway);
    assert!(cloudflare.contains(&old_mark));
    let new_mark = mark(&tunnel, &world.exists("Gateway", GATEWAY));
    let recorded = manifests::parse(&cloudflare.replace(&old_mark, &new_mark)).remove(0);
    restore_account(&world, &recorded);
    Restored { world, tunnel }
}

fn restore_account(world: &World, recorded: &Value) {
    let (cloudflare, tunnel) = (&world.cloudflare, text(&recorded["id"]));
    cloudflare.add_tunnel(Tunnel {
        secret: text(&recorded["secret"]).into(),
        ..Tunnel::new(tunnel, text(&recorded["name"]))
    });
    cloudflare.set_config(tunnel, recorded["config"].clone());
    for record in items(&recorded["records"]) {
        let (name, content) = (text(&record["name"]), text(&record["content"]));
        cloudflare.add_record(ZONE, "CNAME", name, content);
        cloudflare.state(|state| {
            let added = state.records.last_mut().unwrap();
            added.proxied = true;
            added.comment = Some(text(&record["comment"]).into());
        });
    }
    cloudflare.state(|state| {
        let access = &mut state.zero_trust;
        access.applications = items(&recorded["applications"]).to_vec();
        access.policies = items(&recorded["policies"]).to_vec();
        access.tags = items(&recorded["tags"])
            .iter()
            .map(|it| text(it).into())
            .collect();
    });
}

/// Each object gets a new uid, so the later ones that hold the old one are given it too.
fn restore_cluster(world: &World, objects: &[Value]) {
    let mut uids: Vec<(String, String)> = Vec::new();
    for recorded in objects {
        let mut json = recorded.to_string();
        for (old, new) in &uids {
            json = json.replace(old, new);
        }
        let object: Value = serde_json::from_str(&json).unwrap();
        let manager = object["metadata"]["labels"]["app.kubernetes.io/managed-by"].as_str();
        let fresh = object
            .clone()
            .with(json!({"metadata": {"uid": null}, "status": null}));
        let stored = world
            .cluster
            .try_apply_as(manager.unwrap_or("user"), &fresh)
            .unwrap();
        if let Some(status) = object.get("status") {
            world
                .cluster
                .patch_status(text(&object["kind"]), &id(&object), status.clone());
        }
        uids.push((uid(recorded).into(), uid(&stored).into()));
    }
}

fn uid(object: &Value) -> &str {
    text(&object["metadata"]["uid"])
}

/// As the release made it. It depends on the Gateway's uid, so it is made again for the new one.
fn mark(tunnel: &str, gateway: &Value) -> String {
    let hash = digest(&SHA256, format!("{tunnel}\n{}", uid(gateway)).as_bytes());
    let seal = u64::from_be_bytes(*hash.as_ref().first_chunk().unwrap());
    format!("tunnelgate:{tunnel}:{seal:016x}")
}

#[test]
fn nothing_is_made_again_and_cloudflare_gets_only_the_rule_against_climbing() {
    let Restored { world, tunnel } = restore_first();
    let connector = connector(&tunnel);
    let before = world.exists("Deployment", &connector);
    let mut rules = world.cloudflare.rules(&tunnel);
    let daemon = world.start(expose::SETTINGS);
    until("the connector is brought up to date", || {
        world.exists("Deployment", &connector)["spec"] != before["spec"]
    });
    world.roll_out(&connector);
    world.barrier();
    let adopted = ["Programmed=True", "tunnelgate.dev/Adopted=True"];
    world.has("Gateway", GATEWAY, &adopted);
    let published = ["Programmed=True", "tunnelgate.dev/DNSReady=True"];
    for route in ["app", "secure", "infra/shop-web"] {
        world.has("HTTPRoute", route, &published);
    }
    world.retire(&daemon);

    rules.insert(
        0,
        json!({"path": r"[/\\]\.\.([/\\;]|$)", "service": "http_status:400"}),
    );
    assert_eq!(world.cloudflare.rules(&tunnel), rules);
    assert_eq!(world.cloudflare.count_writes(), 1);
    assert_eq!(uid(&world.exists("Deployment", &connector)), uid(&before));
    // The Gateway gains its installation's annotation, and the ledger is new. The grant's digest covers its
    // Service's uid, which could not be restored.
    let updated = [&connector, GATEWAY, "shop/web-backend"];
    let mut writes = world.writes();
    writes.retain(|it| !it.resource.ends_with("/status") && it.resource != "events");
    for write in writes {
        let is_expected =
            updated.contains(&write.id.as_str()) || write.id.contains("tunnelgate-ledger-");
        assert!(is_expected && write.verb == "patch", "{write:?}");
    }
}

#[test]
fn what_it_created_is_known_as_ours_and_removed() {
    let Restored { world, tunnel } = restore_first();
    // With no daemon running, so that only the stored finalizers and marks can lead to the rest.
    world.cluster.delete("Service", "shop/web");
    world.cluster.delete("Gateway", GATEWAY);
    world.start(expose::SETTINGS);

    world.gone("Service", "shop/web");
    world.gone("HTTPRoute", "infra/shop-web");
    world.gone("Gateway", GATEWAY);
    records_are(&world, &[]);
    connector::is_gone(&world, &connector(&tunnel));
    assert!(provision::named(&world, provision::NAME).is_empty());
}
