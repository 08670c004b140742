//! What one tenant cannot do to another: take a live hostname, or freeze a shared tunnel.

use serde_json::{Value, json};
use testbed::{
    cloudflare::{ACCOUNT, OTHER_TUNNEL, TUNNEL},
    objects::*,
};

use crate::{
    dns::{records_are, second_tunnel, with_dns},
    ledger, world,
};

const APP: &str = "app.example.com";
const RIVAL: &str = "ancient/rival";

/// Older than the holder's route, and first by name too, should they be of the same second.
fn rival(hostname: &str) -> Value {
    route(RIVAL, hostname, [rule("b", "/")])
}

fn tenant() -> [Value; 2] {
    [namespace("ancient"), service("ancient/b")]
}

fn holder() -> Value {
    route("web", APP, [rule("a", "/")])
}

#[test]
fn a_record_stays_with_its_holder_until_it_is_given_up() {
    let world = world();
    let rival = |hostname| rival(hostname).with(parent("infra/second"));
    let objects = with_dns(&[])
        .into_iter()
        .chain(second_tunnel(&world))
        .chain(tenant());
    let daemon = world.up(objects.chain([rival("own.example.com"), holder()]));
    records_are(&world, &[(APP, TUNNEL), ("own.example.com", OTHER_TUNNEL)]);

    world.cluster.apply([rival(APP)]);
    world.has(
        "HTTPRoute",
        RIVAL,
        &["tunnelgate.dev/DNSReady=False/RecordConflict"],
    );
    records_are(&world, &[(APP, TUNNEL)]);
    world.retire(&daemon);
    let writes = world.cloudflare.count_writes();
    world.start(&[("CF_RESYNC_INTERVAL", "300ms")]);
    world.drift_reads(4);
    world.barrier();
    assert_eq!(world.cloudflare.count_writes(), writes);

    world.cluster.delete("HTTPRoute", "web");
    records_are(&world, &[(APP, OTHER_TUNNEL)]);
}

#[test]
fn an_exclusive_hostname_stays_with_its_holder_until_it_is_given_up() {
    let world = world();
    let spec = json!({"accountId": ACCOUNT, "tunnelID": TUNNEL, "exclusiveHostnames": true});
    let objects = [
        class_config(CLASS, spec),
        rival("own.example.com"),
        holder(),
    ];
    let daemon = world.up(tenant().into_iter().chain(objects));
    world.has("HTTPRoute", "web", &["Programmed=True"]);

    world.cluster.apply([rival(APP)]);
    world.serves(&[("own.example.com", "404"), (APP, "a")]);
    world.retire(&daemon);
    assert!(ledger::find(&world).is_some());
    world.cluster.apply([site("new")]);
    world.start(&[]);
    world.serves(&[("new.example.com", "a"), (APP, "a")]);

    world.cluster.delete("HTTPRoute", "web");
    world.serves(&[(APP, "b")]);

    world.cluster.delete("HTTPRoute", RIVAL);
    world.cluster.delete("HTTPRoute", "new");
    testbed::until("the empty ledger goes", || ledger::find(&world).is_none());
}

#[test]
fn an_exclusive_hostname_for_ssh_stays_with_its_holder_too() {
    let world = world();
    let spec = json!({"accountId": ACCOUNT, "tunnelID": TUNNEL, "exclusiveHostnames": true});
    let ssh = object("OriginSettings", "ssh", json!({"spec": {"scheme": "ssh"}}));
    let holder = route(
        "web",
        APP,
        [rule("a", "/").with(naming("OriginSettings", "ssh"))],
    );
    let objects = [
        class_config(CLASS, spec),
        ssh,
        rival("own.example.com"),
        holder,
    ];
    world.up(tenant().into_iter().chain(objects));
    world.has("HTTPRoute", "web", &["Programmed=True"]);

    world.cluster.apply([rival(APP)]);
    world.serves(&[
        ("own.example.com", "404"),
        (APP, "ssh://a.default.svc.cluster.local:80"),
    ]);
}

#[test]
fn a_refused_gateway_gets_no_address_and_freezes_nothing() {
    let world = world();
    let spec = json!({"accountId": ACCOUNT, "tunnelID": TUNNEL, "gatewayNamespaces": ["infra"]});
    world.up([
        class_config(CLASS, spec),
        holder(),
        gateway("default/rogue", CLASS),
    ]);
    let refused = world.has("Gateway", "default/rogue", &["Accepted=False/NotAllowed"]);
    assert!(
        items(&refused["status"]["addresses"]).is_empty(),
        "{refused:#}"
    );
    assert_eq!(refused["metadata"]["finalizers"], Value::Null);

    let change = json!({
        "metadata": {"finalizers": ["tunnelgate.dev/cleanup"]},
        "spec": {"gatewayClassName": "cloudflair"},
    });
    world.cluster.patch("Gateway", "default/rogue", change);
    world.barrier();
    world.cluster.apply([site("new")]);
    world.has("HTTPRoute", "new", &["Programmed=True"]);
    world.serves(&[("new.example.com", "a")]);
}
