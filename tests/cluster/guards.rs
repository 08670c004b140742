//! A guard belongs to its hostname and path: no wider open rule gets its requests, and no stranger's closes a site.

use serde_json::Value;
use testbed::{
    Daemon, World,
    cloudflare::{OTHER_TUNNEL, TUNNEL, Tunnel},
    objects::*,
    way::End,
};

use crate::{
    both_planes::{Plane, on_both_planes},
    connector::connector,
    dns::records_are,
    world,
};

const APP: &str = "app.example.com";
const ADMIN: &str = "app.example.com/admin";
const NEXT: &str = "infra/next";
const THIRD_TUNNEL: &str = "33333333-3333-4333-8333-333333333333";
const LONG_DRAIN: &[(&str, &str)] = &[("CF_DRAIN_TIME", "1h")];
const SERVED: &[(&str, &str)] = &[(APP, "a"), (ADMIN, "b behind a guard")];
const CLOSED: &[(&str, &str)] = &[(APP, "a"), (ADMIN, "503")];

/// Older than the guarded route, or else first by name, so the record follows it.
fn open() -> Value {
    route("a-site", APP, [rule("a", "/")])
}

/// A route named `admin` that names its policy, on the listener `http`, with its namespace's other objects.
fn guarded(space: &str, hostname: &str, prefix: &str) -> [Value; 4] {
    let id = format!("{space}/admin");
    let rule = rule("b", prefix).with(naming("AccessPolicy", "admin"));
    [
        namespace(space),
        service(&format!("{space}/b")),
        access_policy(&id),
        route(&id, hostname, [rule]).with(on_listener(GATEWAY, "http")),
    ]
}

fn on_listener(gateway: &str, listener: &str) -> Value {
    let mut change = parent(gateway);
    change["spec"]["parentRefs"][0]["sectionName"] = listener.into();
    change
}

fn with_listener_renamed() -> Value {
    let mut renamed = gateway(GATEWAY, CLASS);
    renamed["spec"]["listeners"][0]["name"] = "renamed".into();
    renamed
}

/// [`APP`] is live on [`TUNNEL`], and its [`ADMIN`] is a route of the namespace `space`.
fn live(plane: Plane, space: &str, settings: &[(&str, &str)]) -> (World, Daemon) {
    let world = world();
    let site = [plane.config(CLASS, TUNNEL), open()];
    let daemon = world.up_with(
        site.into_iter().chain(guarded(space, APP, "/admin")),
        settings,
    );
    world.roll_out(&connector(TUNNEL));
    world.reaches(SERVED);
    (world, daemon)
}

#[track_caller]
fn assert_never_open(world: &World) {
    world.barrier();
    for tunnel in world.cloudflare.tunnels() {
        let answers = world.answers_so_far(&tunnel.id, ADMIN);
        assert!(!answers.iter().any(End::is_open), "{answers:?}");
    }
}

fn a_detached_route_closes_its_path_and_keeps_its_application(plane: Plane) {
    let (world, _) = live(plane, "default", &[]);
    let served = world.visit(ADMIN);
    world.cluster.apply([with_listener_renamed()]);
    world.has("HTTPRoute", "admin", &["Accepted=False"]);
    world.reaches(CLOSED);
    world.barrier();

    world.cluster.apply([gateway(GATEWAY, CLASS)]);
    world.reaches(SERVED);
    assert_eq!(world.visit(ADMIN), served);
    assert_eq!(world.cloudflare.count("DELETE", "/access/"), 0);
    assert_never_open(&world);

    world.cluster.delete("HTTPRoute", "admin");
    world.reaches(&[(ADMIN, "a")]);
}

fn a_guarded_hostname_is_served_while_its_class_changes_tunnel(plane: Plane) {
    let (world, _) = live(plane, "default", LONG_DRAIN);
    world
        .cloudflare
        .add_tunnel(Tunnel::new(OTHER_TUNNEL, "other"));
    world.cluster.apply([plane.config(CLASS, OTHER_TUNNEL)]);
    world.tunnel_serves(OTHER_TUNNEL, &[(APP, "a"), (ADMIN, "b")]);
    world.has(
        "HTTPRoute",
        "admin",
        &["tunnelgate.dev/DNSReady=False/Pending"],
    );
    world.barrier();
    world.assert_reaches(SERVED);

    world.roll_out(&connector(OTHER_TUNNEL));
    records_are(&world, &[(APP, OTHER_TUNNEL)]);
    world.assert_reaches(SERVED);
    assert_never_open(&world);
    world.serves(&[(APP, "a"), (ADMIN, "b")]);
}

fn a_guarded_path_stays_shut_when_the_open_route_moves_first(plane: Plane) {
    let (world, _) = live(plane, "default", LONG_DRAIN);
    world
        .cluster
        .apply(plane.another_tunnel(&world, "next", OTHER_TUNNEL));
    world.cluster.apply([open().with(parent(NEXT))]);
    world.roll_out(&connector(OTHER_TUNNEL));
    records_are(&world, &[(APP, OTHER_TUNNEL)]);
    world.assert_reaches(CLOSED);

    world.cluster.patch("HTTPRoute", "admin", parent(NEXT));
    world.reaches(SERVED);
    assert_never_open(&world);
}

fn a_moving_wildcard_is_served_though_another_tunnel_guards_a_name_below_it(plane: Plane) {
    let world = world();
    let wildcard = route("any", "*.example.com", [rule("a", "/")]);
    let [.., policy, admin] = guarded("default", "admin.example.com", "/");
    let objects = [
        plane.config(CLASS, TUNNEL),
        wildcard.clone(),
        policy,
        admin.with(parent("infra/third")),
    ];
    let tunnels = [("next", OTHER_TUNNEL), ("third", THIRD_TUNNEL)]
        .map(|(name, id)| plane.another_tunnel(&world, name, id));
    world.up_with(tunnels.into_iter().flatten().chain(objects), LONG_DRAIN);
    world.roll_out(&connector(TUNNEL));
    world.roll_out(&connector(THIRD_TUNNEL));
    let served = [(APP, "a"), ("admin.example.com", "b behind a guard")];
    world.reaches(&served);

    world.cluster.apply([wildcard.with(parent(NEXT))]);
    world.tunnel_serves(OTHER_TUNNEL, &[(APP, "a")]);
    world.barrier();
    world.assert_reaches(&served);
    for tunnel in [TUNNEL, OTHER_TUNNEL] {
        assert!(!world.answer(tunnel, "admin.example.com").is_open());
    }
}

fn a_strangers_guard_closes_nobodys_site(plane: Plane) {
    let world = world();
    let theirs = plane.another_tunnel(&world, "next", OTHER_TUNNEL);
    world.up(theirs
        .into_iter()
        .chain([plane.config(CLASS, TUNNEL), open()]));
    world.roll_out(&connector(TUNNEL));
    world.roll_out(&connector(OTHER_TUNNEL));
    world.reaches(&[(ADMIN, "a")]);

    let [space, service, policy, admin] = guarded("stranger", APP, "/admin");
    world.cluster.apply([space, service, policy]);
    for (parent, verdict) in [
        (on_listener(GATEWAY, "none"), "Accepted=False"),
        (on_listener(NEXT, "http"), "Accepted=True"),
        (on_listener(NEXT, "none"), "Accepted=False"),
    ] {
        world.cluster.apply([admin.clone().with(parent)]);
        world.has("HTTPRoute", "stranger/admin", &[verdict]);
        world.barrier();
        world.assert_reaches(&[(APP, "a"), (ADMIN, "a")]);
    }
    let answers = world.answers_so_far(TUNNEL, ADMIN);
    assert!(answers.iter().all(End::is_open), "{answers:?}");
}

fn a_guard_once_admitted_beside_another_namespace_binds_it_after_a_restart(plane: Plane) {
    let (world, daemon) = live(plane, "team", &[]);
    world.has("HTTPRoute", "team/admin", &["Programmed=True"]);
    world.retire(&daemon);
    world.cluster.apply([with_listener_renamed()]);
    let daemon = world.start(&[]);
    world.reaches(CLOSED);

    world.retire(&daemon);
    world.cluster.apply([site("later")]);
    world.start(&[]);
    world.reaches(&[("later.example.com", "a")]);
    world.assert_reaches(CLOSED);
    assert_never_open(&world);
}

on_both_planes!(
    a_detached_route_closes_its_path_and_keeps_its_application,
    a_guarded_hostname_is_served_while_its_class_changes_tunnel,
    a_guarded_path_stays_shut_when_the_open_route_moves_first,
    a_moving_wildcard_is_served_though_another_tunnel_guards_a_name_below_it,
    a_strangers_guard_closes_nobodys_site,
    a_guard_once_admitted_beside_another_namespace_binds_it_after_a_restart,
);
