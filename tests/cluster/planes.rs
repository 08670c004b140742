//! The proxy comes before the rules that use it, and goes after them.

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::read::GzDecoder;
use serde_json::{Value, json};
use testbed::{
    Daemon, World,
    cloudflare::{ACCOUNT, Fault, OTHER_TUNNEL, TUNNEL, Tunnel},
    objects::*,
    until,
};

use crate::{connector::connector, dns::records_are, world};

const APP: &str = "app.example.com";
const SETTINGS: &[(&str, &str)] = &[
    ("CF_PROXY_IMAGE", "example.com/tunnelgate:test"),
    ("CF_DRAIN_TIME", "1h"),
];

fn config(class: &str, tunnel: &str, mode: &str) -> Value {
    let spec = json!({
        "accountId": ACCOUNT, "tunnelID": tunnel, "proxy": {"mode": mode},
        "cloudflared": {"enabled": true}, "dns": {"enabled": true},
    });
    class_config(class, spec)
}

fn plain() -> Value {
    route("web", APP, [rule("a", "/")])
}

fn canary() -> Value {
    let by_header = json!({"matches": [{"headers": [{"name": "x-canary", "value": "1"}]}]});
    route("web", APP, [rule("b", "/").with(by_header), rule("a", "/")])
}

fn has_sidecar(world: &World, tunnel: &str) -> bool {
    let deployment = world
        .cluster
        .get("Deployment", &connector(tunnel))
        .unwrap_or_default();
    !items(&deployment["spec"]["template"]["spec"]["initContainers"]).is_empty()
}

fn uses_proxy(rules: &[Value]) -> bool {
    rules
        .iter()
        .any(|rule| text(&rule["service"]).contains("127.0.0.1"))
}

fn roll_out_sidecar(world: &World, tunnel: &str) {
    until("the connector has the sidecar", || {
        has_sidecar(world, tunnel)
    });
    world.roll_out(&connector(tunnel));
}

/// The JSON that the first tunnel's proxy holds.
fn table(world: &World) -> String {
    let secrets = world.cluster.list("Secret").into_iter();
    let mut own = secrets.filter(|secret| text(&secret["metadata"]["name"]).contains(TUNNEL));
    let stored = own.find_map(|secret| secret["data"].get("table.json.gz").cloned());
    let packed = BASE64_STANDARD.decode(text(&stored.unwrap())).unwrap();
    std::io::read_to_string(GzDecoder::new(&*packed)).unwrap()
}

fn add_second_gateway(world: &World) {
    world
        .cloudflare
        .add_tunnel(Tunnel::new(OTHER_TUNNEL, "other"));
    world.cluster.apply([
        config("second", OTHER_TUNNEL, "Auto"),
        class("second"),
        gateway("infra/next", "second"),
    ]);
    world.has("Gateway", "infra/next", &["Programmed=True"]);
}

fn proxied(mode: &str) -> (World, Daemon) {
    let world = world();
    let daemon = world.up_with([config(CLASS, TUNNEL, mode), canary()], SETTINGS);
    roll_out_sidecar(&world, TUNNEL);
    world.has(
        "HTTPRoute",
        "web",
        &["Programmed=True", "tunnelgate.dev/DNSReady=True"],
    );
    assert!(uses_proxy(&world.cloudflare.rules(TUNNEL)));
    (world, daemon)
}

#[test]
fn rules_wait_until_every_connector_has_the_proxy() {
    let world = world();
    world.up_with([config(CLASS, TUNNEL, "Auto"), plain()], SETTINGS);
    world.roll_out(&connector(TUNNEL));
    assert!(!has_sidecar(&world, TUNNEL));

    world
        .cloudflare
        .tunnel(TUNNEL, |tunnel| tunnel.connectors = 3);
    world.cluster.apply([canary()]);
    world.has(
        "HTTPRoute",
        "web",
        &["Accepted=True", "Programmed=False/Pending"],
    );
    roll_out_sidecar(&world, TUNNEL);
    until("the connectors have been counted twice", || {
        world.cloudflare.count("GET", "/connections") > 1
    });
    world.serves(&[(APP, "a")]);

    world
        .cloudflare
        .tunnel(TUNNEL, |tunnel| tunnel.connectors = 2);
    world.has("HTTPRoute", "web", &["Programmed=True"]);
    assert!(uses_proxy(&world.cloudflare.rules(TUNNEL)));

    world.cluster.apply([plain()]);
    world.serves(&[(APP, "a")]);
    world.barrier();
    assert!(has_sidecar(&world, TUNNEL));
}

#[test]
fn the_sidecar_goes_after_the_rules_that_use_it() {
    let (world, _) = proxied("Auto");
    let writes = world.cloudflare.count("PUT", "");
    world
        .cloudflare
        .fail("PUT", "/configurations", usize::MAX, Fault::html(500));
    world.cluster.apply([config(CLASS, TUNNEL, "Never")]);
    until("two writes have failed", || {
        world.cloudflare.count("PUT", "") > writes + 1
    });
    assert!(has_sidecar(&world, TUNNEL));

    world.cloudflare.heal();
    until("the sidecar goes", || !has_sidecar(&world, TUNNEL));
    world.serves(&[(APP, "a")]);
}

#[test]
fn a_restart_withdraws_and_writes_nothing() {
    let (world, daemon) = proxied("Always");
    world.barrier();
    daemon.kill();
    let (calls, writes) = (world.cloudflare.count("PUT", ""), world.writes().len());
    world.start(SETTINGS);
    world.barrier();
    assert_eq!(world.cloudflare.count("PUT", ""), calls);
    let owned = world.writes().split_off(writes);
    assert!(
        owned.iter().all(|write| !write.id.contains(TUNNEL)),
        "{owned:?}"
    );
}

#[test]
fn a_hostname_that_leaves_a_proxy_is_served_until_it_has_arrived() {
    let (world, _) = proxied("Always");
    let before = table(&world);
    add_second_gateway(&world);
    world.cluster.apply([canary().with(parent("infra/next"))]);
    until("the new connector has the sidecar", || {
        has_sidecar(&world, OTHER_TUNNEL)
    });
    world.barrier();
    records_are(&world, &[(APP, TUNNEL)]);

    roll_out_sidecar(&world, OTHER_TUNNEL);
    records_are(&world, &[(APP, OTHER_TUNNEL)]);
    world.barrier();
    assert_eq!(table(&world), before);
    assert!(uses_proxy(&world.cloudflare.rules(TUNNEL)));
}

#[test]
fn a_path_that_moves_stays_in_the_old_table_and_one_that_is_deleted_does_not() {
    let (world, _) = proxied("Always");
    add_second_gateway(&world);
    let api = |paths: &[&str]| route("api", APP, paths.iter().map(|path| rule("b", path)));
    world.cluster.apply([api(&["/moved", "/deleted"])]);
    until("the table has both", || table(&world).contains("/deleted"));

    world
        .cluster
        .apply([api(&["/moved"]).with(parent("infra/next"))]);
    world.barrier();
    let table: Value = serde_json::from_str(&table(&world)).unwrap();
    let table = &table["parcel"]["table"];
    let host = items(&table["hosts"])
        .iter()
        .find(|host| host["hostname"] == APP);
    let prefixes = items(&host.unwrap()["entries"]).iter().map(|entry| {
        let index = |key: &str| entry[key].as_u64().unwrap() as usize;
        text(&table["rules"][index("rule")]["matches"][index("matched")]["path"]["prefix"])
    });
    assert_eq!(Vec::from_iter(prefixes), ["/moved", "", ""]);
}

#[test]
fn a_match_that_is_edited_on_two_tunnels_is_kept_by_neither() {
    let (world, _) = proxied("Always");
    add_second_gateway(&world);
    let keyed = |key: &str| {
        let by_header = json!({"matches": [{"headers": [{"name": "x-key", "value": key}]}]});
        let parents = ["edge", "next"].map(|name| json!({"namespace": "infra", "name": name}));
        route("api", APP, [rule("b", "/").with(by_header)])
            .with(json!({"spec": {"parentRefs": parents}}))
    };
    world.cluster.apply([keyed("revoked")]);
    until("the table has the key", || {
        table(&world).contains("revoked")
    });

    world.cluster.apply([keyed("current")]);
    until("the table has the next", || {
        table(&world).contains("current")
    });
    assert!(!table(&world).contains("revoked"));
}

#[test]
fn an_open_path_that_gains_a_condition_meets_its_guard_before_the_proxy_is_there() {
    let world = world();
    let access = json!({"spec": {"access": {"teamName": "acme", "audTag": ["a"]}}});
    let login = json!({"filters": [{
        "type": "ExtensionRef",
        "extensionRef": {"group": "tunnelgate.dev", "kind": "OriginSettings", "name": "login"},
    }]});
    let admin = |open: Value| route("web", APP, [rule("a", "/admin").with(login.clone()), open]);
    let objects = [
        config(CLASS, TUNNEL, "Auto"),
        object("OriginSettings", "login", access),
        admin(rule("b", "/admin/public")),
    ];
    world.up_with(objects, SETTINGS);
    world.serves(&[("app.example.com/admin/public", "b")]);

    let only_get = json!({"matches": [{"path": {"value": "/admin/public"}, "method": "GET"}]});
    world.cluster.apply([admin(rule("b", "/").with(only_get))]);
    world.serves(&[("app.example.com/admin/public", "a")]);
}

#[test]
fn a_route_that_comes_to_need_the_proxy_is_served_as_before_until_then() {
    is_served_as_before(json!({}));
}

#[test]
fn so_is_one_whose_guard_stays_the_same() {
    let access = json!({"required": true, "teamName": "acme", "audTag": ["a"]});
    is_served_as_before(json!({"spec": {"originRequest": {"access": access}}}));
}

fn is_served_as_before(settings: Value) {
    let world = world();
    world.up_with(
        [config(CLASS, TUNNEL, "Auto").with(settings), plain()],
        SETTINGS,
    );
    world.serves(&[(APP, "a")]);
    let written = world.cloudflare.count("PUT", "");

    let stamp = json!({"filters": [{
        "type": "ResponseHeaderModifier",
        "responseHeaderModifier": {"set": [{"name": "x-stamp", "value": "1"}]},
    }]});
    world
        .cluster
        .apply([route("web", APP, [rule("a", "/").with(stamp)])]);
    until("the connector has the sidecar", || {
        has_sidecar(&world, TUNNEL)
    });
    world.barrier();
    assert_eq!(world.cloudflare.count("PUT", ""), written);

    world.roll_out(&connector(TUNNEL));
    until("the rules use the proxy", || {
        uses_proxy(&world.cloudflare.rules(TUNNEL))
    });
}
