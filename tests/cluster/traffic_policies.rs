//! TrafficPolicies and sticky sessions follow the objects that they name.

use serde_json::{Value, json};
use testbed::{World, cloudflare::TUNNEL, objects::*, until, way::table};

use crate::{
    access::{ADMIN, APP, IN_FORCE, assert_never_open},
    both_planes::Plane,
    connector::connector,
    world,
};

fn objects(plane: Plane) -> [Value; 3] {
    let admin = rule("b", "/admin").with(naming("TrafficPolicy", "staff"));
    let spec = json!({"basicAuth": {"secretRef": {"name": "users"}}, "maxBodySize": "1Mi"});
    [
        plane.config(CLASS, TUNNEL),
        object("TrafficPolicy", "staff", json!({"spec": spec})),
        route("app", APP, [admin, rule("a", "/")]),
    ]
}

fn users(name: &str) -> Value {
    secret("users", &[("auth", &format!("{name}:{{PLAIN}}secret"))])
}

#[track_caller]
fn table_says(world: &World, has: &str, lacks: &str) {
    until(&format!("the table has {has}, and not {lacks}"), || {
        let table = table::read(
            &world.cluster.get("Secret", &table_secret(TUNNEL))?,
            table::KEY,
        )?
        .to_string();
        (table.contains(has) && !table.contains(lacks)).then_some(())
    });
}

#[test]
fn a_route_is_closed_until_its_policy_has_its_secret_and_again_when_that_goes() {
    let world = world();
    world.up(objects(Plane::Proxy));
    world.roll_out(&connector(TUNNEL));
    world.has(
        "TrafficPolicy",
        "staff",
        &["Accepted=False/SecretNotResolved"],
    );
    world.reaches(&[(APP, "a"), (ADMIN, "503")]);

    world.cluster.apply([users("ann")]);
    world.has("TrafficPolicy", "staff", IN_FORCE);
    world.reaches(&[(ADMIN, "b behind a guard")]);
    world.cluster.apply([users("bob")]);
    table_says(&world, "\"bob\"", "\"ann\"");

    world.cluster.delete("TrafficPolicy", "staff");
    world.reaches(&[(APP, "a"), (ADMIN, "503")]);
    assert_never_open(&world);
}

#[test]
fn direct_rules_close_what_they_cannot_guard() {
    let world = world();
    world.up(objects(Plane::Direct).into_iter().chain([users("ann")]));
    world.has(
        "TrafficPolicy",
        "staff",
        &["Accepted=True", "Programmed=False"],
    );
    world.serves(&[(APP, "a"), (ADMIN, "503")]);
}

#[test]
fn a_daemon_that_may_not_list_the_policies_writes_no_rule() {
    let world = world();
    world
        .cluster
        .apply(World::base().into_iter().chain(objects(Plane::Direct)));
    world.start_without(&["trafficpolicies"], &[]);
    world.has("Gateway", GATEWAY, &["Programmed=False/Frozen"]);
    assert_eq!(world.cloudflare.count_writes(), 0);
}

#[test]
fn the_table_follows_the_ready_pods_of_a_sticky_service() {
    let world = world();
    let slice = |second_is_ready: bool| {
        let endpoints = json!([{"addresses": ["10.0.0.1"]}, {"addresses": ["10.0.0.2"], "conditions": {"ready": second_is_ready}}]);
        let ports = json!([{"name": service("a")["spec"]["ports"][0]["name"], "port": 8080}]);
        let labels = json!({"kubernetes.io/service-name": "a"});
        object(
            "EndpointSlice",
            "a-1",
            json!({"metadata": {"labels": labels}, "addressType": "IPv4", "endpoints": endpoints, "ports": ports}),
        )
    };
    let sticky =
        json!({"metadata": {"annotations": {"nginx.ingress.kubernetes.io/affinity": "cookie"}}});
    let ingress = crate::ingresses::ingress("web", CLASS).with(sticky);
    world.up([
        Plane::Proxy.config(CLASS, TUNNEL),
        crate::ingresses::ingress_class(),
        ingress,
    ]);
    world.roll_out(&connector(TUNNEL));
    table_says(&world, "INGRESSCOOKIE", "10.0.0.1");
    world.cluster.apply([slice(false)]);
    table_says(&world, "10.0.0.1:8080", "10.0.0.2");
    world.cluster.apply([slice(true)]);
    table_says(&world, "10.0.0.2:8080", "10.0.0.3");
    world.cluster.delete("EndpointSlice", "a-1");
    table_says(&world, "INGRESSCOOKIE", "10.0.0.1");
}
