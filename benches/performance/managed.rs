//! A class whose connectors and DNS records the daemon manages, and the wait until it has brought them up.

use std::time::Duration;

use serde_json::{Value, json};
use testbed::{
    Daemon, World,
    cloudflare::{ACCOUNT, State, TUNNEL},
    conditions,
    objects::*,
    within,
};

pub const PATIENCE: Duration = Duration::from_secs(900);

/// Takes the place of the config in `World::base`.
pub fn config(proxy_mode: &str) -> Value {
    let on = json!({"enabled": true});
    let proxy = json!({"mode": proxy_mode, "image": "example.com/tunnelgate:bench"});
    let spec = json!({"accountId": ACCOUNT, "tunnelID": TUNNEL, "cloudflared": on, "dns": on, "proxy": proxy});
    class_config(CLASS, spec)
}

/// Waits for a connector on each tunnel, for so many records, and for every HTTPRoute's status.
pub fn bring_up(world: &World, daemon: &Daemon, records: usize) {
    within(PATIENCE, "the connectors and records are there", || {
        let ready = roll_out(world);
        let wanted =
            |state: &mut State| (state.tunnels.len(), state.records.len()) == (ready, records);
        world.cloudflare.state(wanted)
    });
    all_have(world, daemon, "HTTPRoute", |route| {
        conditions::find(route, "Programmed=True").is_some()
    });
}

/// Plays the Deployment controller, and counts the connectors that are ready.
fn roll_out(world: &World) -> usize {
    let mut connectors = world.cluster.list("Deployment");
    connectors.retain(|it| {
        it["status"]["observedGeneration"] == it["metadata"]["generation"]
            || world.cluster.report_rolled_out(it)
    });
    connectors.len()
}

/// Waits until every object of a kind has the status that is `wanted`. It lists them only when the daemon is idle.
pub fn all_have(world: &World, daemon: &Daemon, kind: &str, wanted: impl Fn(&Value) -> bool) {
    within(PATIENCE, &format!("every {kind} has its status"), || {
        settle(daemon);
        let mut objects = world.cluster.list(kind).into_iter();
        objects.find(|it| !wanted(it)).map_or(Ok(()), Err)
    });
}

/// Unlike `World::barrier`, it causes no resync, whose CPU would count.
pub fn settle(daemon: &Daemon) {
    within(PATIENCE, "the daemon has no call or write to make", || {
        ["tunnelgate_status_queue_depth", "tunnelgate_busy_tasks"]
            .iter()
            .all(|gauge| daemon.metric(gauge, &[]) == Some(0.0))
    });
}
