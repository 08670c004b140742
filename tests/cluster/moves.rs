//! A hostname that goes to another tunnel is served all the way there, and all the way back.

use serde_json::{Value, json};
use testbed::{
    Daemon, World,
    cloudflare::{OTHER_TUNNEL, TUNNEL, Tunnel, ZONE},
    cloudflared,
    objects::*,
};

use crate::{
    connector::{self, connector},
    deletion::on_tunnel,
    dns::{records_are, site},
    provision::is_live,
    world,
};

const APP: &str = "app.example.com";
const NEXT: &str = "infra/next";
const LONG_DRAIN: &[(&str, &str)] = &[("CF_DRAIN_TIME", "1h")];

/// [`APP`] is live on [`TUNNEL`], and the class `second` on [`OTHER_TUNNEL`] has no Gateway yet.
fn live(settings: &[(&str, &str)]) -> (World, Daemon) {
    let world = world();
    world
        .cloudflare
        .add_tunnel(Tunnel::new(OTHER_TUNNEL, "other"));
    let objects = [
        on_tunnel(CLASS, TUNNEL),
        on_tunnel("second", OTHER_TUNNEL),
        class("second"),
        site(APP),
    ];
    let daemon = world.up_with(objects, settings);
    is_live(&world, "existing");
    (world, daemon)
}

fn route_moved() -> [Value; 2] {
    [gateway(NEXT, "second"), site(APP).with(parent(NEXT))]
}

/// Makes an edit, and waits until the move lacks nothing but a ready connector.
#[track_caller]
fn begin_move(world: &World, edit: impl IntoIterator<Item = Value>) {
    world.cluster.apply(edit);
    world.tunnel_serves(OTHER_TUNNEL, &[(APP, "a")]);
    connector::is_there(world, &connector(OTHER_TUNNEL));
    world.has("HTTPRoute", APP, &["tunnelgate.dev/DNSReady=False/Pending"]);
}

#[track_caller]
fn finish_move(world: &World) {
    world.roll_out(&connector(OTHER_TUNNEL));
    records_are(world, &[(APP, OTHER_TUNNEL)]);
    world.has("HTTPRoute", APP, &["tunnelgate.dev/DNSReady=True"]);
}

/// [`TUNNEL`] has its first connector, and has had the rule ever since it got it.
#[track_caller]
fn assert_old_tunnel_never_stopped(world: &World) {
    world.barrier();
    let history = world.cloudflare.history();
    let backends = history
        .iter()
        .filter(|it| it.tunnel == TUNNEL)
        .map(|it| cloudflared::backend(it.rules(), APP));
    assert_eq!(
        backends.skip_while(|it| *it != "a").find(|it| *it != "a"),
        None
    );
    let writes = world.writes();
    assert_eq!(
        writes
            .iter()
            .find(|it| it.verb == "delete" && it.id == connector(TUNNEL)),
        None
    );
}

#[track_caller]
fn assert_not_moved(world: &World) {
    assert_old_tunnel_never_stopped(world);
    assert_eq!(world.cloudflare.count("POST", "/batch"), 1);
    records_are(world, &[(APP, TUNNEL)]);
}

fn address(world: &World) -> Value {
    world.exists("Gateway", GATEWAY)["status"]["addresses"][0]["value"].clone()
}

#[test]
fn a_route_moves_once_the_new_connector_is_ready_and_can_come_back() {
    let (world, _) = live(&[]);
    begin_move(&world, route_moved());
    assert_not_moved(&world);
    finish_move(&world);
    world.serves(&[(APP, "404")]);

    world.cluster.apply([site(APP)]);
    is_live(&world, "existing");
    world.tunnel_serves(OTHER_TUNNEL, &[(APP, "404")]);
}

#[test]
fn a_gateway_moves_once_the_new_connector_is_ready_and_comes_back_without_adoption() {
    let (world, daemon) = live(&[]);
    begin_move(&world, [gateway(GATEWAY, "second")]);
    assert_not_moved(&world);
    assert_eq!(address(&world), format!("{TUNNEL}.cfargotunnel.com"));
    is_live(&world, "other");
    connector::is_gone(&world, &connector(TUNNEL));
    world.event("Gateway", "edge", "TunnelLeft");
    world.retire(&daemon);

    // The old tunnel still has the rule of a hostname that no route has any more.
    world.cluster.delete("HTTPRoute", APP);
    world
        .cluster
        .apply([site("new.example.com"), gateway(GATEWAY, CLASS)]);
    world.start(&[]);
    world.roll_out(&connector(TUNNEL));
    world.serves(&[("new.example.com", "a"), (APP, "404")]);
    records_are(&world, &[("new.example.com", TUNNEL)]);
}

#[test]
fn a_move_that_is_taken_back_before_it_is_done_changes_nothing() {
    for edit in [route_moved().to_vec(), vec![gateway(GATEWAY, "second")]] {
        let (world, _) = live(&[]);
        begin_move(&world, edit);
        world.cluster.apply([site(APP), gateway(GATEWAY, CLASS)]);
        world.has("HTTPRoute", APP, &["tunnelgate.dev/DNSReady=True"]);
        assert_not_moved(&world);
    }
}

#[test]
fn the_old_tunnel_serves_through_the_drain_and_takes_a_rollback() {
    for edit in [route_moved().to_vec(), vec![gateway(GATEWAY, "second")]] {
        let (world, _) = live(LONG_DRAIN);
        begin_move(&world, edit);
        finish_move(&world);
        assert_old_tunnel_never_stopped(&world);

        world.cluster.apply([site(APP), gateway(GATEWAY, CLASS)]);
        is_live(&world, "existing");
        assert_old_tunnel_never_stopped(&world);
    }
}

#[test]
fn a_restart_in_the_middle_of_a_move_breaks_nothing() {
    for moves_gateway in [false, true] {
        let (world, daemon) = live(&[]);
        if moves_gateway {
            begin_move(&world, [gateway(GATEWAY, "second")]);
        } else {
            begin_move(&world, route_moved());
        }
        daemon.kill();
        world.start(&[("CF_RESYNC_INTERVAL", "300ms")]);
        world.drift_reads(6);
        assert_not_moved(&world);

        finish_move(&world);
        if moves_gateway {
            connector::is_gone(&world, &connector(TUNNEL));
        } else {
            world.serves(&[(APP, "404")]);
        }
    }
}

#[test]
fn a_deleted_gateway_waits_for_its_moving_route() {
    let (world, _) = live(&[]);
    begin_move(&world, route_moved());
    world.cluster.delete("Gateway", GATEWAY);
    assert_not_moved(&world);
    world.has(
        "Gateway",
        GATEWAY,
        &[
            "Accepted=True",
            "Programmed=True",
            "tunnelgate.dev/Adopted=True",
        ],
    );

    finish_move(&world);
    world.gone("Gateway", GATEWAY);
    world.serves(&[(APP, "404")]);
    connector::is_gone(&world, &connector(TUNNEL));
    records_are(&world, &[(APP, OTHER_TUNNEL)]);
}

#[test]
fn a_route_that_is_deleted_during_a_move_loses_its_record() {
    for edit in [route_moved().to_vec(), vec![gateway(GATEWAY, "second")]] {
        let (world, _) = live(&[]);
        begin_move(&world, edit);
        world.cluster.delete("HTTPRoute", APP);
        records_are(&world, &[]);
    }
}

#[test]
fn a_hostname_that_gains_a_guard_loses_its_open_rules_at_once() {
    for edit in [route_moved().to_vec(), vec![gateway(GATEWAY, "second")]] {
        let (world, _) = live(LONG_DRAIN);
        let access = json!({"required": true, "teamName": "acme", "audTag": ["staff"]});
        let guard = json!({"spec": {"originRequest": {"access": access}}});
        world
            .cluster
            .apply([on_tunnel("second", OTHER_TUNNEL).with(guard)]);
        world.cluster.apply(edit);
        world.serves(&[(APP, "404")]);
        finish_move(&world);
    }
}

#[test]
fn a_path_that_moves_is_kept_like_a_hostname() {
    let (world, _) = live(&[]);
    let api = route("api", APP, [rule("b", "/api")]);
    world.cluster.apply([api.clone()]);
    world.serves(&[("app.example.com/api", "b")]);

    world
        .cluster
        .apply([gateway(NEXT, "second"), api.with(parent(NEXT))]);
    world.tunnel_serves(OTHER_TUNNEL, &[("app.example.com/api", "b")]);
    world.barrier();
    let rules = world.cloudflare.rules(TUNNEL);
    assert_eq!(cloudflared::backend(&rules, "app.example.com/api"), "b");
}

#[test]
fn someone_elses_record_keeps_the_old_tunnel_serving() {
    let (world, daemon) = live(&[]);
    daemon.kill();
    world.cloudflare.state(|state| state.records.clear());
    world
        .cloudflare
        .add_record(ZONE, "CNAME", APP, &format!("{TUNNEL}.cfargotunnel.com"));
    world
        .cloudflare
        .state(|state| state.records[0].proxied = true);
    world.start(&[("CF_RESYNC_INTERVAL", "300ms")]);

    world.cluster.apply(route_moved());
    world.roll_out(&connector(OTHER_TUNNEL));
    world.has("Gateway", NEXT, &["tunnelgate.dev/ConnectorReady=True"]);
    world.drift_reads(8);
    assert_old_tunnel_never_stopped(&world);

    let new_target = format!("{OTHER_TUNNEL}.cfargotunnel.com");
    world
        .cloudflare
        .state(|state| state.records[0].content = new_target);
    world.serves(&[(APP, "404")]);
}

#[test]
fn a_route_that_moves_to_a_frozen_gateway_is_served_where_it_was() {
    let (world, _) = live(&[]);
    world.cluster.apply([gateway(NEXT, "second")]);
    world.has("Gateway", NEXT, &["Programmed=True"]);
    world.cluster.delete("GatewayClassConfig", "second");
    world.has("Gateway", NEXT, &["Programmed=False/Frozen"]);

    world.cluster.apply(route_moved());
    world.has("HTTPRoute", APP, &["Programmed=False/Frozen"]);
    assert_not_moved(&world);

    world.cluster.apply([on_tunnel("second", OTHER_TUNNEL)]);
    world.tunnel_serves(OTHER_TUNNEL, &[(APP, "a")]);
    connector::is_there(&world, &connector(OTHER_TUNNEL));
    finish_move(&world);
}
