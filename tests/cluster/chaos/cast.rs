//! The routes that are wanted from start to end, and what is promised of each.

use serde_json::{Value, json};
use testbed::{World, cloudflare::ZONE, objects::*};

use super::{
    continuity::{Due, Promise},
    logins,
};
use crate::planes::stamped;

/// They stay where they are, one on each kind of tunnel.
pub const LASTING: [&str; 2] = ["lasting-0", "lasting-1"];
/// They move.
pub const MOVING: [&str; 2] = ["moving-0", "moving-1"];
/// They move with their `/admin`, whose policy stays as it is.
pub const MOVING_GUARDED: [&str; 2] = ["moving-2", "moving-3"];
/// Each has its `/admin` in a second route, which moves by itself, is detached, and loses its policy.
pub const SPLIT: [&str; 2] = ["split-0", "split-1"];
/// They move, and a policy that they do not name comes and goes.
pub const FICKLE: [&str; 2] = ["fickle-0", "fickle-1"];
/// It moves with its `/admin`, which names a TrafficPolicy that comes and goes.
pub const OFFICE: &str = "office";
/// Its only rule needs the proxy, so it is not served on the direct plane.
pub const STAMPED: &str = "stamped";
/// Someone else has its record, at the start and now and then, and `dns.takeOver` lists it.
pub const HANDED_OVER: &str = "handed-over";

pub fn all() -> impl Iterator<Item = &'static str> {
    LASTING
        .into_iter()
        .chain(movers())
        .chain([STAMPED, HANDED_OVER])
}

pub fn movers() -> impl Iterator<Item = &'static str> {
    [MOVING, MOVING_GUARDED, SPLIT, FICKLE]
        .into_iter()
        .flatten()
        .chain([OFFICE])
}

pub fn hostname(name: &str) -> String {
    format!("{name}.example.com")
}

pub fn route_of(name: &str, gateway: &str) -> Value {
    let open = rule("a", "/");
    let rules = match name {
        STAMPED => vec![stamped(open)],
        OFFICE => vec![
            rule(logins::VAULT, "/admin").with(naming("TrafficPolicy", OFFICE)),
            open,
        ],
        _ if MOVING_GUARDED.contains(&name) => vec![logins::admin_rule(name), open],
        _ => vec![open],
    };
    route(name, &hostname(name), rules).with(parent(gateway))
}

/// Of the second route of one of [`SPLIT`], and of its policy. It sorts later, so the record follows the first.
pub fn admin_name(name: &str) -> String {
    format!("{name}-admin")
}

/// It names a listener, so it is detached when that is renamed.
pub fn admin_route(name: &str, gateway: &str) -> Value {
    let own = admin_name(name);
    let mut route = route(&own, &hostname(name), [logins::admin_rule(&own)]).with(parent(gateway));
    route["spec"]["parentRefs"][0]["sectionName"] = json!("http");
    route
}

pub fn give_record_away(world: &World, address: &str) {
    let name = hostname(HANDED_OVER);
    world.cloudflare.add_record(ZONE, "A", &name, address);
    world.cloudflare.state(|state| {
        state
            .records
            .retain(|it| it.name != name || it.content == address)
    });
}

/// For a calm, in which the daemon has put every policy in force. No move ends any of them.
pub fn promises(world: &World) -> Vec<Promise> {
    let served = |end: &str| Due::Served(end.into());
    let lasting = |url, due| Promise {
        url,
        due,
        rests_on: Vec::new(),
    };
    let mut all = Vec::new();
    for name in [LASTING, MOVING, MOVING_GUARDED, SPLIT]
        .into_iter()
        .flatten()
        .chain([OFFICE])
    {
        all.push(lasting(hostname(name), served("a")));
    }
    for name in MOVING_GUARDED {
        all.push(lasting(
            logins::admin_url(name),
            served("vault behind a guard"),
        ));
    }
    for name in FICKLE {
        let policy = world.cluster.get("AccessPolicy", name);
        all.push(Promise {
            url: hostname(name),
            due: policy.map_or(served("a"), |_| Due::Shut),
            rests_on: vec![("AccessPolicy", name.into())],
        });
    }
    if world.exists("GatewayClassConfig", CLASS)["spec"]["proxy"]["mode"] == "Always" {
        all.push(Promise {
            url: hostname(STAMPED),
            due: served("a"),
            rests_on: vec![("Plane", CLASS.into())],
        });
    }
    all
}
