//! A tunnel has one data plane at a time. The proxy comes before the rules that use it, and goes after them.

use serde_json::{Value, json};
use testbed::{
    Daemon, World,
    cloudflare::{Fault, OTHER_TUNNEL, TUNNEL},
    objects::*,
    until,
    way::{self, table},
};

use crate::{both_planes::Plane, connector::connector, world};

const APP: &str = "app.example.com";
const API: &str = "app.example.com/api";
const ADMIN: &str = "app.example.com/admin";
const IMAGE: &[(&str, &str)] = &[("CF_PROXY_IMAGE", "example.com/tunnelgate:test")];
const PUBLISHED: &[&str] = &["Programmed=True", "tunnelgate.dev/DNSReady=True"];

/// It says nothing of the proxy, so the daemon's image decides the plane.
fn config() -> Value {
    let config = Plane::Proxy.config(CLASS, TUNNEL);
    config.with(json!({"spec": {"proxy": null}}))
}

fn web() -> Value {
    route("web", APP, [rule("a", "/")])
}

/// A rule that only the proxy can serve.
pub fn stamped(mut rule: Value) -> Value {
    let stamp = json!({
        "type": "ResponseHeaderModifier",
        "responseHeaderModifier": {"set": [{"name": "x-stamp", "value": "1"}]},
    });
    rule["filters"] = items(&rule["filters"])
        .iter()
        .cloned()
        .chain([stamp])
        .collect();
    rule
}

fn admin() -> Value {
    rule("b", "/admin").with(naming("AccessPolicy", "admin"))
}

fn deployment(world: &World) -> Value {
    world.exists("Deployment", &connector(TUNNEL))
}

fn has_sidecar(world: &World) -> bool {
    way::table_key(&deployment(world)).is_some()
}

fn uses_proxy(world: &World) -> bool {
    world
        .cloudflare
        .rules(TUNNEL)
        .iter()
        .any(way::leads_to_proxy)
}

fn stored_table(world: &World) -> Option<Value> {
    table::read(
        &world.cluster.get("Secret", &table_secret(TUNNEL))?,
        table::KEY,
    )
}

fn set_connectors(world: &World, count: usize) {
    world.cloudflare.tunnel(TUNNEL, |it| it.connectors = count);
}

fn forbid_writes_to_the_table(world: &World) {
    let change = json!({"immutable": true});
    world.cluster.patch("Secret", &table_secret(TUNNEL), change);
}

fn serving(settings: &[(&str, &str)]) -> (World, Daemon) {
    let world = world();
    let daemon = world.up_with([config(), web()], settings);
    world.roll_out(&connector(TUNNEL));
    set_connectors(&world, 2);
    world.has("HTTPRoute", "web", PUBLISHED);
    world.assert_reaches(&[(APP, "a")]);
    (world, daemon)
}

/// A daemon with an image has started over a direct tunnel, whose pods have yet to roll.
fn switching() -> World {
    let (world, daemon) = serving(&[]);
    assert!(!has_sidecar(&world));
    world.retire(&daemon);
    world.start(IMAGE);
    until("the connector has the sidecar", || has_sidecar(&world));
    world
}

#[track_caller]
fn finish_switch(world: &World) {
    until("the connector has the sidecar", || has_sidecar(world));
    world.roll_out(&connector(TUNNEL));
    until("the rules lead to the proxy", || uses_proxy(world));
}

#[test]
fn a_new_tunnel_starts_on_the_proxy_with_one_rule() {
    let (world, _) = serving(IMAGE);
    let configs = world.cloudflare.history();
    assert_eq!(configs.len(), 1, "{configs:?}");
    let [rule] = configs[0].rules() else {
        panic!("{configs:?}");
    };
    assert_eq!(rule["service"], "http://127.0.0.1:2001");
    assert!(rule["originRequest"]["keepAliveConnections"].as_u64() >= Some(1000));
    assert_eq!(deployment(&world)["metadata"]["generation"], 1);
}

#[test]
fn a_routes_first_filter_rolls_no_pod_and_writes_nothing_to_cloudflare() {
    let (world, _) = serving(IMAGE);
    let state = || {
        (
            deployment(&world)["spec"].take(),
            world.cloudflare.count_writes(),
        )
    };
    let before = state();
    world
        .cluster
        .apply([route("web", APP, [stamped(rule("b", "/"))])]);
    world.has("HTTPRoute", "web", PUBLISHED);
    world.assert_reaches(&[(APP, "b")]);
    world.barrier();
    assert_eq!(state(), before);
}

#[test]
fn a_serving_tunnel_goes_by_its_direct_rules_until_every_connector_has_the_proxy() {
    let world = switching();
    world.cluster.apply([site("new")]);
    world.has("HTTPRoute", "new", PUBLISHED);
    world.has("HTTPRoute", "web", PUBLISHED);
    let served = [(APP, "a"), ("new.example.com", "a")];
    world.assert_reaches(&served);

    set_connectors(&world, 3);
    let counts = world.cloudflare.count("GET", "/connections");
    world.roll_out(&connector(TUNNEL));
    until("the connectors have been counted twice", || {
        world.cloudflare.count("GET", "/connections") > counts + 1
    });
    assert!(!uses_proxy(&world));
    world.has("HTTPRoute", "web", PUBLISHED);

    set_connectors(&world, 2);
    until("the rules lead to the proxy", || uses_proxy(&world));
    world.assert_reaches(&served);
}

#[test]
fn a_route_that_comes_to_need_the_proxy_is_served_as_before_until_the_pods_have_rolled() {
    let world = switching();
    world
        .cluster
        .apply([route("web", APP, [stamped(rule("b", "/"))])]);
    world.has("HTTPRoute", "web", &["Programmed=False"]);
    world.barrier();
    world.assert_reaches(&[(APP, "a")]);

    finish_switch(&world);
    world.assert_reaches(&[(APP, "b")]);
    world.has("HTTPRoute", "web", PUBLISHED);
}

#[test]
fn a_guard_does_not_wait_for_the_pods_to_roll() {
    let world = switching();
    world.cluster.apply([
        route("web", APP, [stamped(rule("a", "/"))]),
        access_policy("admin"),
        route("admin", APP, [stamped(admin())]),
    ]);
    until("the path is shut", || !world.visit(ADMIN).is_open());

    finish_switch(&world);
    world.reaches(&[(ADMIN, "b behind a guard")]);
}

#[test]
fn an_adopted_hostname_that_needs_the_proxy_keeps_its_rules_until_the_pods_have_rolled() {
    let world = world();
    let theirs = json!({"hostname": APP, "path": "^/api", "service": "http://a.default:80"});
    let rules = json!({"ingress": [theirs, {"service": "http_status:404"}]});
    world.cloudflare.set_config(TUNNEL, rules);
    let needy = route("web", APP, [stamped(rule("b", "/api"))]);
    world.up_with([config(), needy, site("plain")], IMAGE);
    world.serves(&[("plain.example.com", "a")]);
    world.barrier();
    assert_eq!(world.rule(API), theirs);

    finish_switch(&world);
    world.reaches(&[(API, "b")]);
}

#[test]
fn the_tunnels_own_host_header_does_not_reach_the_proxy() {
    let world = world();
    let own = json!({"httpHostHeader": "internal"});
    let remote = json!({"originRequest": own, "ingress": [{"service": "http_status:404"}]});
    world.cloudflare.set_config(TUNNEL, remote);
    world.up_with([config(), web()], IMAGE);
    finish_switch(&world);

    let kept = world
        .cloudflare
        .tunnel(TUNNEL, |it| it.config["originRequest"].clone());
    assert_eq!(kept, own);
    assert_eq!(world.rule(APP)["originRequest"]["httpHostHeader"], "");
}

#[test]
fn the_sidecar_goes_after_the_rules_that_use_it() {
    let (world, _) = serving(IMAGE);
    let writes = world.cloudflare.count("PUT", "");
    world
        .cloudflare
        .fail("PUT", "/configurations", usize::MAX, Fault::html(500));
    world.cluster.apply([Plane::Direct.config(CLASS, TUNNEL)]);
    until("two writes have failed", || {
        world.cloudflare.count("PUT", "") > writes + 1
    });
    world.assert_reaches(&[(APP, "a")]);

    world.cloudflare.heal();
    until("the sidecar goes", || !has_sidecar(&world));
    world.assert_reaches(&[(APP, "a")]);
}

#[test]
fn a_restart_withdraws_and_writes_nothing() {
    let (world, daemon) = serving(IMAGE);
    world.retire(&daemon);
    let writes = || (world.writes(), world.cloudflare.count_writes());
    let before = writes();
    world.start(IMAGE);
    world.barrier();
    assert_eq!(writes(), before);
}

#[test]
fn a_damaged_table_is_written_again() {
    let (world, _) = serving(IMAGE);
    let before = stored_table(&world).unwrap();
    for damage in [json!("eA=="), Value::Null] {
        let change = json!({"data": {table::KEY: damage}});
        world.cluster.patch("Secret", &table_secret(TUNNEL), change);
        assert_eq!(until("the table is back", || stored_table(&world)), before);
    }
}

#[test]
fn what_waits_for_a_table_that_cannot_be_written_is_not_programmed() {
    let (world, _) = serving(IMAGE);
    forbid_writes_to_the_table(&world);
    world
        .cluster
        .apply([access_policy("admin"), route("admin", APP, [admin()])]);
    world.has("HTTPRoute", "admin", &["Programmed=False/WriteFailed"]);
    until("the application is made", || {
        world.cloudflare.zero_trust().application(ADMIN).is_some()
    });
    world.barrier();
    world.has("AccessPolicy", "admin", &["Programmed=False"]);
    world.assert_reaches(&[(APP, "a")]);

    world.cluster.delete("Secret", &table_secret(TUNNEL));
    world.has("AccessPolicy", "admin", &["Programmed=True"]);
    world.has("HTTPRoute", "admin", PUBLISHED);
    world.assert_reaches(&[(APP, "a"), (ADMIN, "b behind a guard")]);
}

#[test]
fn rules_do_not_hand_a_guarded_path_to_a_proxy_whose_table_cannot_be_written() {
    let world = switching();
    forbid_writes_to_the_table(&world);
    world
        .cluster
        .apply([access_policy("admin"), route("admin", APP, [admin()])]);
    world.reaches(&[(ADMIN, "b behind a guard")]);

    world
        .cluster
        .apply([route("admin", APP, [stamped(admin())])]);
    world.roll_out(&connector(TUNNEL));
    world.has("HTTPRoute", "admin", &["Programmed=False"]);
    // The count of the connectors comes first, and a switch only after it.
    world.barrier();
    world.barrier();
    assert!(!uses_proxy(&world));
    assert!(!world.visit(ADMIN).is_open());

    world.cluster.delete("Secret", &table_secret(TUNNEL));
    until("the rules lead to the proxy", || uses_proxy(&world));
    world.assert_reaches(&[(APP, "a"), (ADMIN, "b behind a guard")]);
}

#[test]
fn a_match_that_is_edited_on_two_tunnels_is_kept_by_neither() {
    let (world, _) = serving(IMAGE);
    world
        .cluster
        .apply(Plane::Proxy.another_tunnel(&world, "next", OTHER_TUNNEL));
    let keyed = |key: &str| {
        let by_header = json!({"matches": [{"headers": [{"name": "x-key", "value": key}]}]});
        let parents = ["edge", "next"].map(|name| json!({"namespace": "infra", "name": name}));
        route("api", APP, [rule("b", "/").with(by_header)])
            .with(json!({"spec": {"parentRefs": parents}}))
    };
    let has = |key| stored_table(&world).unwrap().to_string().contains(key);
    world.cluster.apply([keyed("revoked")]);
    until("the table has the key", || has("revoked"));

    world.cluster.apply([keyed("current")]);
    until("the table has the next", || has("current"));
    assert!(!has("revoked"));
}
