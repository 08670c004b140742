//! How long a new hostname waits behind all that a restarted daemon has to read, at the default rate of calls.
//!
//! Each Gateway has a tunnel and a connector of its own, and direct rules. Cloudflare answers at once.
//! `BENCH_ROUNDS` below 3 makes fewer restarts.

use std::time::Instant;

use serde_json::{Value, json};
use testbed::{
    World,
    cloudflare::{ACCOUNT, Call},
    kubernetes::Loan,
    objects::*,
    setting, within,
};

use crate::{
    figures::heading,
    managed::{self, PATIENCE},
    program,
};

const TUNNELS: usize = 51;
const ZONES: usize = 20;

pub fn run() {
    let world = World::on(Loan::pooled(), program());
    set_scene(&world);
    heading(&[
        "The route's Gateway",
        "Restart to its rule",
        "To its record",
        "Cloudflare calls until both",
    ]);
    // The daemon may take them in order.
    let gateways = [0, TUNNELS - 1, TUNNELS / 2].into_iter();
    for number in gateways.take(setting("BENCH_ROUNDS", 3)) {
        restart(&world, number);
    }
}

fn set_scene(world: &World) {
    world.cloudflare.state(|state| state.zones.clear());
    for number in 0..ZONES {
        world.cloudflare.add_zone(&zone(number), ACCOUNT);
    }
    let provisioning = json!({"spec": {"tunnelID": null, "provision": {"namePrefix": "bench"}}});
    let gateways = (0..TUNNELS).map(|number| gateway(&gateway_id(number), CLASS));
    let routes = (0..TUNNELS).map(|number| route_on(number, "old").0);
    let base = World::base()
        .into_iter()
        .filter(|it| it["kind"] != "Gateway" && it["kind"] != "GatewayClassConfig");
    let config = managed::config("Never").with(provisioning);
    world
        .cluster
        .apply(base.chain([config]).chain(gateways).chain(routes));

    let daemon = world.start(&[]);
    managed::bring_up(world, &daemon, TUNNELS);
    assert_eq!(world.cloudflare.tunnels().len(), TUNNELS);
    world.retire(&daemon);
}

fn restart(world: &World, gateway: usize) {
    let (route, hostname) = route_on(gateway, "new");
    let (earlier, began) = (world.cloudflare.calls().len(), Instant::now());
    let daemon = world.spawn(world.command().env_remove("CF_API_RATE"));
    world.cluster.apply([route]);

    let written = |path: &str| {
        let has_it = |call: &Call| {
            call.is("", path)
                && call.status == Some(200)
                && call.body.to_string().contains(&hostname)
        };
        within(
            PATIENCE,
            &format!("{hostname} is written to {path}"),
            || {
                let calls = world.cloudflare.calls().into_iter().skip(earlier);
                let (count, call) = (1..).zip(calls).find(|(_, call)| has_it(call))?;
                Some((call.at - began, count))
            },
        )
    };
    let (rule, record) = (written("/configurations"), written("/dns_records"));
    world.assert_reaches(&[(&hostname, "a"), (&route_on(gateway, "old").1, "a")]);
    assert!(daemon.terminate().success());
    println!(
        "| {} of {TUNNELS} | {:.2?} | {:.2?} | {} |",
        gateway + 1,
        rule.0,
        record.0,
        rule.1.max(record.1)
    );
}

/// A route, and its hostname.
fn route_on(gateway: usize, prefix: &str) -> (Value, String) {
    let name = format!("{prefix}{gateway}");
    let hostname = format!("{name}.{}", zone(gateway % ZONES));
    let route = route(&name, &hostname, [rule("a", "/")]);
    (route.with(parent(&gateway_id(gateway))), hostname)
}

fn gateway_id(number: usize) -> String {
    format!("{GATEWAY}{number:02}")
}

fn zone(number: usize) -> String {
    format!("example{number}.com")
}
