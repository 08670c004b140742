//! The ledger's Secret: it holds every hostname, is mended, and says so when it cannot be written.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use testbed::{World, cloudflare::TUNNEL, objects::*, until, way::table};

use crate::{both_planes::Plane, connector::connector, dns::with_dns, world};

const KEY: &str = "ledger.json";

pub fn find(world: &World) -> Option<Value> {
    let mut secrets = world.cluster.list("Secret").into_iter();
    secrets.find(|it| id(it).contains("tunnelgate-ledger-"))
}

/// What it says, unless it is absent or damaged.
pub fn read(world: &World) -> Option<Value> {
    let secret = find(world)?;
    let plain = BASE64_STANDARD.decode(text(&secret["data"][KEY])).ok()?;
    table::unpack(&secret, "ledger.json.gz").or_else(|| serde_json::from_slice(&plain).ok())
}

/// Returns whether there was a ledger to damage.
pub fn damage(world: &World) -> bool {
    let garbage = json!({"data": {KEY: "eA=="}});
    find(world)
        .map(|it| world.cluster.patch("Secret", &id(&it), garbage))
        .is_some()
}

#[track_caller]
fn holds(world: &World, hostname: &str) {
    until(&format!("the ledger holds {hostname}"), || {
        read(world).is_some_and(|it| it["hostnames"].get(hostname).is_some())
    });
}

#[test]
fn a_damaged_ledger_is_written_again() {
    let world = world();
    world.up(with_dns(&["app.example.com"]));
    holds(&world, "app.example.com");
    assert!(damage(&world));
    holds(&world, "app.example.com");
}

#[test]
fn a_route_whose_hostname_cannot_be_written_down_is_not_programmed() {
    let world = world();
    world.up(with_dns(&["app.example.com"]));
    holds(&world, "app.example.com");
    let ledger = id(&find(&world).unwrap());
    world
        .cluster
        .patch("Secret", &ledger, json!({"immutable": true}));

    world.cluster.apply([site("new")]);
    world.has("HTTPRoute", "new", &["Programmed=False/WriteFailed"]);

    world.cluster.delete("Secret", &ledger);
    world.has("HTTPRoute", "new", &["Programmed=True"]);
    holds(&world, "new.example.com");
}

#[test]
fn thousands_of_long_hostnames_stay_with_their_holder_through_a_restart() {
    // Their text alone is more than the 1 MiB that a Secret holds.
    const ROUTES: usize = 270;
    let domain = format!("{}example.com", format!("{}.", "x".repeat(58)).repeat(4));
    let hostname = |number: usize| format!("{number:04}.{domain}");
    let holder = |number: usize| {
        let hostnames = Value::from_iter((0..16).map(|it| hostname(number * 16 + it)));
        site(&format!("site-{number}")).with(json!({"spec": {"hostnames": hostnames}}))
    };
    let rival = |hostname: &str| route("ancient/rival", hostname, [rule("b", "/")]);
    let exclusive = json!({"spec": {"exclusiveHostnames": true, "dns": null}});
    let first = [
        Plane::Proxy.config(CLASS, TUNNEL).with(exclusive),
        namespace("ancient"),
        service("ancient/b"),
        rival("own.example.com"),
    ];
    let last = hostname(ROUTES * 16 - 1);

    let world = world();
    let daemon = world.up(first.into_iter().chain((0..ROUTES).map(holder)));
    world.roll_out(&connector(TUNNEL));
    world.serves(&[(&last, "a"), ("own.example.com", "b")]);
    holds(&world, &last);
    daemon.kill();

    world.cluster.apply([rival(&last)]);
    world.start(&[]);
    world.serves(&[("own.example.com", "404"), (&last, "a")]);
}
