//! An installation whose tunnel mixed direct rules with the proxy's, and whose table has format 1, is taken over.
//!
//! `mixed-cluster.yaml` and `mixed-cloudflare.yaml` were recorded from commit 963880e, in the mode `Auto`. Never edit
//! them to make a test pass.

use serde_json::{Value, json};
use testbed::{
    Daemon, World,
    cloudflare::TUNNEL,
    objects::*,
    until,
    way::{self, End, table},
};

use super::{restore, uid};
use crate::{connector::connector, ledger};

const NEW_IMAGE: &[(&str, &str)] = &[("CF_PROXY_IMAGE", "example.com/tunnelgate:test")];
const ROUTES: [&str; 6] = ["app", "admin", "shop", "orders", "plain", "wiki"];
/// The first four go through the proxy, and the others by direct rules.
const SERVED: &[(&str, &str)] = &[
    ("app.example.com", "a"),
    ("app.example.com/admin", "b behind a guard"),
    ("shop.example.com", "a"),
    ("shop.example.com/orders", "b behind a guard"),
    ("plain.example.com", "a"),
    ("wiki.example.com", "b behind a guard"),
];

fn installation() -> World {
    let cloudflare = include_str!("mixed-cloudflare.yaml");
    let world = restore(include_str!("mixed-cluster.yaml"), cloudflare).world;
    world.cloudflare.tunnel(TUNNEL, |it| it.connectors = 2);
    world.assert_reaches(SERVED);
    world
}

/// Starts today's daemon, and waits until the upgrade lacks nothing but new pods.
fn begin_upgrade(world: &World) -> Daemon {
    let daemon = world.start(NEW_IMAGE);
    until("the connector has the new proxy", || {
        way::table_key(&world.exists("Deployment", &connector(TUNNEL))) == Some(table::KEY)
    });
    world.barrier();
    daemon
}

#[track_caller]
fn finish_upgrade(world: &World) {
    world.roll_out(&connector(TUNNEL));
    until(
        "one rule leads to the proxy",
        || matches!(&world.cloudflare.rules(TUNNEL)[..], [rule] if way::leads_to_proxy(rule)),
    );
}

fn first_format(world: &World) -> Value {
    world.exists("Secret", &table_secret(TUNNEL))["data"][table::FIRST_KEY].take()
}

/// With the audiences that their guards check.
fn ends(world: &World) -> Vec<End> {
    SERVED.iter().map(|(url, _)| world.visit(url)).collect()
}

#[test]
fn nothing_is_made_twice_and_no_guard_opens() {
    let world = installation();
    let uids = || {
        let kinds = ["Deployment", "Secret", "ServiceAccount"];
        let objects = kinds.into_iter().flat_map(|kind| world.cluster.list(kind));
        Vec::from_iter(objects.map(|it| uid(&it).to_owned()))
    };
    let (objects, before) = (uids(), ends(&world));
    let daemon = begin_upgrade(&world);
    assert_eq!(ends(&world), before);
    assert_eq!(world.cloudflare.count_writes(), 0);

    finish_upgrade(&world);
    for route in ROUTES {
        world.has(
            "HTTPRoute",
            route,
            &["Programmed=True", "tunnelgate.dev/DNSReady=True"],
        );
    }
    let ledger = until("the ledger is in today's form", || ledger::read(&world));
    assert_eq!(ledger["hostnames"]["app.example.com"][0], "default");
    world.retire(&daemon);

    assert_eq!(uids(), objects);
    assert_eq!(
        world.cloudflare.count_writes(),
        1,
        "only the rules are written"
    );
    assert_eq!(ends(&world), before);
    for ((url, _), end) in SERVED.iter().zip(before) {
        let answers = world.answers_so_far(TUNNEL, url);
        assert!(answers.iter().all(|it| *it == end), "{url}: {answers:?}");
    }
}

#[test]
fn the_rules_and_the_old_table_stay_and_nothing_new_is_programmed_until_every_pod_has_the_new_image()
 {
    let world = installation();
    let stored = || (world.cloudflare.rules(TUNNEL), first_format(&world));
    let before = stored();
    let daemon = begin_upgrade(&world);
    world.cluster.apply([site("new")]);
    world.has("HTTPRoute", "new", &["Accepted=True", "Programmed=False"]);
    world.retire(&daemon);

    begin_upgrade(&world);
    world.has("HTTPRoute", "new", &["Programmed=False"]);
    assert_eq!(stored(), before);
    world.assert_reaches(SERVED);

    finish_upgrade(&world);
    world.has("HTTPRoute", "new", &["Programmed=True"]);
    world.reaches(&[("new.example.com", "a")]);
    until("the old table goes", || first_format(&world).is_null());
    world.assert_reaches(SERVED);
}

/// That release gave each prefix an application of its own, so the second one here is a copy of a recorded one.
#[test]
fn applications_of_one_policy_and_hostname_merge_into_one_of_them_with_nothing_open() {
    const API: &str = "app.example.com/api";
    let world = installation();
    let mut route = world.exists("HTTPRoute", "admin");
    let matches = route["spec"]["rules"][0]["matches"].as_array_mut().unwrap();
    matches.push(json!({"path": {"type": "PathPrefix", "value": "/api"}}));
    world
        .cluster
        .patch("HTTPRoute", "admin", json!({"spec": route["spec"]}));
    let first = world.cloudflare.zero_trust().applications[0].clone();
    let name = text(&first["name"]).replace("/admin", "/api");
    let second = json!({"id": "second", "aud": "other", "name": name, "domain": API, "destinations": [{"type": "public", "uri": API}]});
    world.cloudflare.state(|state| {
        state
            .zero_trust
            .applications
            .push(first.clone().with(second))
    });

    begin_upgrade(&world);
    finish_upgrade(&world);
    let merged = until("one application has both", || {
        let all = world.cloudflare.zero_trust().applications;
        let merged = all.iter().find(|it| items(&it["destinations"]).len() == 2);
        merged.filter(|_| all.len() == 3).cloned()
    });
    assert_eq!(
        (&merged["id"], &merged["aud"]),
        (&first["id"], &first["aud"])
    );
    world.reaches(&[(API, "b behind a guard")]);
    let answers = world.answers_so_far(TUNNEL, "app.example.com/admin");
    assert!(
        answers.iter().all(|it| matches!(it, End::Guarded(..))),
        "{answers:?}"
    );
}
