//! A rule that Cloudflare refuses costs only its own route.

use testbed::{World, objects::*};

use crate::world;

const REFUSED: &[&str] = &["Programmed=False/ConfigRefused"];

fn refuse(world: &World, part: &str) {
    world
        .cloudflare
        .state(|state| state.refused_in_rules.insert(part.into()));
}

#[test]
fn one_refused_rule_blocks_no_other_and_is_tried_again() {
    let world = world();
    world.up_with([site("live")], &[("CF_RESYNC_INTERVAL", "2s")]);
    world.has("HTTPRoute", "live", &["Programmed=True"]);
    refuse(&world, "bad.example.com");

    let others = ["apple", "cherry", "date", "elder", "fig"];
    world
        .cluster
        .apply([site("bad")].into_iter().chain(others.map(site)));
    for name in others {
        world.has("HTTPRoute", name, &["Programmed=True"]);
        world.serves(&[(&format!("{name}.example.com"), "a")]);
    }
    world.has("HTTPRoute", "bad", REFUSED);
    world.has("Gateway", GATEWAY, &["Programmed=True"]);
    world.serves(&[("bad.example.com", "404")]);

    world
        .cloudflare
        .state(|state| state.refused_in_rules.clear());
    world.has("HTTPRoute", "bad", &["Programmed=True"]);
    world.assert_always_served("live.example.com");
}

#[test]
fn a_refused_edit_leaves_the_earlier_rule_and_a_refused_newcomer_gets_503() {
    let world = world();
    world.up([site("live")]);
    world.has("HTTPRoute", "live", &["Programmed=True"]);
    refuse(&world, "http://b.default");

    for name in ["live", "new"] {
        world.cluster.apply([route(
            name,
            &format!("{name}.example.com"),
            [rule("b", "/")],
        )]);
        world.has("HTTPRoute", name, REFUSED);
    }
    world.cluster.apply([site("later")]);
    world.serves(&[("later.example.com", "a"), ("new.example.com", "503")]);
    world.has("Gateway", GATEWAY, &["Programmed=True"]);
    world.assert_always_served("live.example.com");
}

#[test]
fn a_refusal_that_no_single_rule_explains_is_the_gateways() {
    let world = world();
    world.up([site("live")]);
    world.has("HTTPRoute", "live", &["Programmed=True"]);
    refuse(&world, "service");

    world.cluster.apply([site("new")]);
    world.has("Gateway", GATEWAY, REFUSED);
    world.assert_always_served("live.example.com");
}
