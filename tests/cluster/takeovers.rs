//! `dns.takeOver`: someone else's records are replaced with no gap, and not forgotten.

use serde_json::json;
use testbed::{
    cloudflare::{TUNNEL, ZONE},
    objects::*,
};

use crate::{both_planes::Plane, connector::connector, dns::records_are, ledger, world};

#[test]
fn listed_names_are_replaced_in_one_batch_once_they_are_served_and_the_old_records_are_kept() {
    let world = world();
    for (kind, name, content) in [
        ("A", "shop.example.com", "192.0.2.7"),
        ("AAAA", "shop.example.com", "2001:db8::7"),
        ("A", "example.com", "192.0.2.8"),
        ("CNAME", "theirs.example.com", "elsewhere.example.net"),
    ] {
        world.cloudflare.add_record(ZONE, kind, name, content);
    }
    world.cloudflare.state(|state| {
        state.records.last_mut().unwrap().comment = Some("was tunnelgate:theirs".into())
    });
    let config = Plane::Proxy
        .config(CLASS, TUNNEL)
        .with(json!({"spec": {"dns": {"takeOver": ["*.example.com"]}}}));
    world.up([
        config,
        site("shop"),
        site("theirs"),
        route("apex", "example.com", [rule("a", "/")]),
    ]);
    world.has(
        "HTTPRoute",
        "shop",
        &["tunnelgate.dev/DNSReady=False/Pending"],
    );
    assert_eq!(world.cloudflare.count("POST", "/dns_records"), 0);

    world.roll_out(&connector(TUNNEL));
    records_are(&world, &[("shop.example.com", TUNNEL)]);
    let old = "A 192.0.2.7; AAAA 2001:db8::7";
    assert_eq!(
        ledger::read(&world).unwrap()["taken_over"]["shop.example.com"],
        old
    );
    world.event("Gateway", "edge", old);
    for name in ["apex", "theirs"] {
        world.has(
            "HTTPRoute",
            name,
            &["tunnelgate.dev/DNSReady=False/RecordConflict"],
        );
    }
    assert_eq!(
        (
            world.cloudflare.count("POST", "/dns_records"),
            world.cloudflare.records().len()
        ),
        (1, 3)
    );
}

#[test]
fn a_working_site_is_not_replaced_by_a_route_that_answers_with_an_error() {
    let world = world();
    world
        .cloudflare
        .add_record(ZONE, "A", "shop.example.com", "192.0.2.7");
    let config = Plane::Proxy.config(CLASS, TUNNEL);
    world.up([
        config.with(json!({"spec": {"dns": {"takeOver": ["shop.example.com"]}}})),
        route(
            "shop",
            "shop.example.com",
            [rule("a", "/"), rule("absent", "/cart")],
        ),
        site("other"),
    ]);
    world.roll_out(&connector(TUNNEL));
    world.reaches(&[("other.example.com", "a")]);
    world.barrier();
    world.has(
        "HTTPRoute",
        "shop",
        &["tunnelgate.dev/DNSReady=False/Pending"],
    );

    world.cluster.apply([site("shop")]);
    world.reaches(&[("shop.example.com", "a")]);
}
