//! A hostname that goes to another tunnel is served all the way there, and all the way back.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use testbed::{
    Daemon, World,
    cloudflare::{OTHER_TUNNEL, TUNNEL, Tunnel, ZONE},
    objects::*,
    until,
};

use crate::{
    both_planes::{Plane, on_both_planes},
    connector::{self, connector},
    dns::records_are,
    provision::is_live,
    world,
};

const APP: &str = "app.example.com";
const ADMIN: &str = "app.example.com/admin";
const API: &str = "app.example.com/api";
const NEXT: &str = "infra/next";
const LONG_DRAIN: &[(&str, &str)] = &[("CF_DRAIN_TIME", "1h")];
const SERVED: &[(&str, &str)] = &[(APP, "a"), (ADMIN, "b behind a guard")];

/// The route that moves. All of [`APP`] is open, but for [`ADMIN`].
fn app() -> Value {
    let admin = rule("b", "/admin").with(naming("OriginSettings", "login"));
    route(APP, APP, [rule("a", "/"), admin])
}

fn api() -> Value {
    route("the-api", APP, [rule("b", "/api")])
}

/// [`APP`] is live on [`TUNNEL`], and the class `second` on [`OTHER_TUNNEL`] has no Gateway yet.
fn live(plane: Plane, settings: &[(&str, &str)]) -> (World, Daemon) {
    let world = world();
    world
        .cloudflare
        .add_tunnel(Tunnel::new(OTHER_TUNNEL, "other"));
    let login = json!({"spec": {"access": {"teamName": "acme", "audTag": ["admins"]}}});
    let objects = [
        plane.config(CLASS, TUNNEL),
        plane.config("second", OTHER_TUNNEL),
        class("second"),
        object("OriginSettings", "login", login),
        app(),
    ];
    let daemon = world.up_with(objects, settings);
    is_live(&world, "existing");
    world.assert_reaches(SERVED);
    (world, daemon)
}

fn route_moved() -> [Value; 2] {
    [gateway(NEXT, "second"), app().with(parent(NEXT))]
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
    world.assert_reaches(SERVED);
    world.has("HTTPRoute", APP, &["tunnelgate.dev/DNSReady=True"]);
}

/// [`TUNNEL`] has its first connector, and has served both paths ever since it got them.
#[track_caller]
fn assert_old_tunnel_never_stopped(world: &World) {
    world.barrier();
    for (url, served) in SERVED {
        let answers = world.answers_so_far(TUNNEL, url);
        let mut since = answers.iter().skip_while(|it| it.backend().is_none());
        assert!(since.clone().count() > 0, "{url} was never served");
        assert!(
            since.all(|it| it.to_string() == *served),
            "{url}: {answers:?}"
        );
    }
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
    world.assert_reaches(SERVED);
}

fn address(world: &World) -> Value {
    world.exists("Gateway", GATEWAY)["status"]["addresses"][0]["value"].clone()
}

fn a_route_moves_once_the_new_connector_is_ready_and_can_come_back(plane: Plane) {
    let (world, _) = live(plane, &[]);
    begin_move(&world, route_moved());
    assert_not_moved(&world);
    finish_move(&world);
    world.serves(&[(APP, "404")]);

    world.cluster.apply([app()]);
    is_live(&world, "existing");
    world.tunnel_serves(OTHER_TUNNEL, &[(APP, "404")]);
}

fn a_gateway_moves_once_the_new_connector_is_ready_and_comes_back_without_adoption(plane: Plane) {
    let (world, daemon) = live(plane, &[]);
    begin_move(&world, [gateway(GATEWAY, "second")]);
    assert_not_moved(&world);
    assert_eq!(address(&world), format!("{TUNNEL}.cfargotunnel.com"));
    is_live(&world, "other");
    connector::is_gone(&world, &connector(TUNNEL));
    world.event("Gateway", "edge", "TunnelLeft");
    world.retire(&daemon);

    // The old tunnel still has the rule of a hostname that no route has any more.
    world.cluster.delete("HTTPRoute", APP);
    world.cluster.apply([site("new"), gateway(GATEWAY, CLASS)]);
    world.start(&[]);
    world.roll_out(&connector(TUNNEL));
    world.serves(&[("new.example.com", "a"), (APP, "404")]);
    records_are(&world, &[("new.example.com", TUNNEL)]);
}

fn a_move_that_is_taken_back_before_it_is_done_changes_nothing(plane: Plane) {
    for edit in [route_moved().to_vec(), vec![gateway(GATEWAY, "second")]] {
        let (world, _) = live(plane, &[]);
        begin_move(&world, edit);
        world.cluster.apply([app(), gateway(GATEWAY, CLASS)]);
        world.has("HTTPRoute", APP, &["tunnelgate.dev/DNSReady=True"]);
        assert_not_moved(&world);
    }
}

fn the_old_tunnel_serves_through_the_drain_and_takes_a_rollback(plane: Plane) {
    for edit in [route_moved().to_vec(), vec![gateway(GATEWAY, "second")]] {
        let (world, _) = live(plane, LONG_DRAIN);
        begin_move(&world, edit);
        finish_move(&world);
        assert_old_tunnel_never_stopped(&world);

        world.cluster.apply([app(), gateway(GATEWAY, CLASS)]);
        is_live(&world, "existing");
        assert_old_tunnel_never_stopped(&world);
    }
}

fn a_restart_in_the_middle_of_a_move_breaks_nothing(plane: Plane) {
    for moves_gateway in [false, true] {
        let (world, daemon) = live(plane, &[]);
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

fn a_deleted_gateway_waits_for_its_moving_route(plane: Plane) {
    let (world, _) = live(plane, &[]);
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

fn a_route_that_is_deleted_during_a_move_loses_its_record(plane: Plane) {
    for edit in [route_moved().to_vec(), vec![gateway(GATEWAY, "second")]] {
        let (world, _) = live(plane, &[]);
        begin_move(&world, edit);
        world.cluster.delete("HTTPRoute", APP);
        records_are(&world, &[]);
    }
}

fn a_hostname_that_gains_a_guard_is_guarded_on_the_old_tunnel_too(plane: Plane) {
    for edit in [route_moved().to_vec(), vec![gateway(GATEWAY, "second")]] {
        let (world, _) = live(plane, LONG_DRAIN);
        let access = json!({"required": true, "teamName": "acme", "audTag": ["staff"]});
        let guard = json!({"spec": {"originRequest": {"access": access}}});
        world
            .cluster
            .apply([plane.config("second", OTHER_TUNNEL).with(guard)]);
        world.cluster.apply(edit);
        world.reaches(&[(APP, "a behind a guard")]);
        records_are(&world, &[(APP, TUNNEL)]);

        world.roll_out(&connector(OTHER_TUNNEL));
        records_are(&world, &[(APP, OTHER_TUNNEL)]);
        world.assert_reaches(&[(APP, "a behind a guard")]);
    }
}

fn a_path_that_moves_is_kept_like_a_hostname_and_one_that_is_deleted_is_not(plane: Plane) {
    let (world, _) = live(plane, &[]);
    let old = "app.example.com/old";
    let both = json!({"spec": {"rules": [rule("b", "/api"), rule("b", "/old")]}});
    world.cluster.apply([api().with(both)]);
    world.reaches(&[(API, "b"), (old, "b")]);

    world
        .cluster
        .apply([gateway(NEXT, "second"), api().with(parent(NEXT))]);
    world.tunnel_serves(OTHER_TUNNEL, &[(API, "b")]);
    world.reaches(&[(old, "a")]);
    world.barrier();
    world.assert_reaches(&[(API, "b")]);
}

fn a_path_that_follows_its_hostname_later_gets_the_whole_drain(plane: Plane) {
    let (world, _) = live(plane, &[("CF_DRAIN_TIME", "2s")]);
    world.cluster.apply([api()]);
    world.reaches(&[(API, "b")]);
    begin_move(&world, route_moved());
    finish_move(&world);
    world.serves(&[(APP, "404"), (API, "b")]);

    let moved = Instant::now();
    world.cluster.apply([api().with(parent(NEXT))]);
    until("the old tunnel drops the path", || {
        !world.answer(TUNNEL, API).is_open()
    });
    assert!(moved.elapsed() >= Duration::from_secs(2));
    world.assert_reaches(&[(API, "b")]);
}

fn someone_elses_record_keeps_the_old_tunnel_serving(plane: Plane) {
    let (world, daemon) = live(plane, &[]);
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

fn a_route_that_moves_to_a_frozen_gateway_is_served_where_it_was(plane: Plane) {
    let (world, _) = live(plane, &[]);
    world.cluster.apply([gateway(NEXT, "second")]);
    world.has("Gateway", NEXT, &["Programmed=True"]);
    world.cluster.delete("GatewayClassConfig", "second");
    world.has("Gateway", NEXT, &["Programmed=False/Frozen"]);

    world.cluster.apply(route_moved());
    world.has("HTTPRoute", APP, &["Programmed=False/Frozen"]);
    assert_not_moved(&world);

    world.cluster.apply([plane.config("second", OTHER_TUNNEL)]);
    world.tunnel_serves(OTHER_TUNNEL, &[(APP, "a")]);
    connector::is_there(&world, &connector(OTHER_TUNNEL));
    finish_move(&world);
}

on_both_planes!(
    a_route_moves_once_the_new_connector_is_ready_and_can_come_back,
    a_gateway_moves_once_the_new_connector_is_ready_and_comes_back_without_adoption,
    a_move_that_is_taken_back_before_it_is_done_changes_nothing,
    the_old_tunnel_serves_through_the_drain_and_takes_a_rollback,
    a_restart_in_the_middle_of_a_move_breaks_nothing,
    a_deleted_gateway_waits_for_its_moving_route,
    a_route_that_is_deleted_during_a_move_loses_its_record,
    a_hostname_that_gains_a_guard_is_guarded_on_the_old_tunnel_too,
    a_path_that_moves_is_kept_like_a_hostname_and_one_that_is_deleted_is_not,
    a_path_that_follows_its_hostname_later_gets_the_whole_drain,
    someone_elses_record_keeps_the_old_tunnel_serving,
    a_route_that_moves_to_a_frozen_gateway_is_served_where_it_was,
);
