//! ListenerSets on a live cluster.

use serde_json::{Value, json};
use testbed::{
    World,
    kubernetes::{crds, rbac},
    objects::*,
    until,
};

use crate::{PROGRAM, world};

fn allowing(from: &str) -> Value {
    gateway(GATEWAY, CLASS)
        .with(json!({"spec": {"allowedListeners": {"namespaces": {"from": from}}}}))
}

/// A set, and a route that serves `team.example.com` through it.
fn team() -> [Value; 3] {
    let listener =
        json!({"name": "web", "protocol": "HTTP", "port": 80, "hostname": "team.example.com"});
    let spec =
        json!({"parentRef": {"namespace": "infra", "name": "edge"}, "listeners": [listener]});
    let on_set = json!({"spec": {"parentRefs": [{"kind": "ListenerSet", "name": "team"}]}});
    [
        allowing("All"),
        object("ListenerSet", "team", json!({"spec": spec})),
        site("team").with(on_set),
    ]
}

fn attached(world: &World, wanted: Value) {
    until(&format!("the Gateway counts {wanted} sets"), || {
        world.exists("Gateway", GATEWAY)["status"]["attachedListenerSets"] == wanted
    });
}

#[test]
fn a_set_serves_while_it_exists_and_is_allowed() {
    let world = world();
    let daemon = world.up([]);
    world.has("Gateway", GATEWAY, &["Programmed=True"]);
    world.cluster.apply(team());
    world.serves(&[("team.example.com/", "a")]);
    world.has("ListenerSet", "team", &["Accepted=True", "Programmed=True"]);
    world.has("HTTPRoute", "team", &["Programmed=True"]);
    attached(&world, json!(1));

    world.retire(&daemon);
    let writes = world.writes().len();
    world.retire(&world.start(&[]));
    assert_eq!(world.writes().len(), writes);

    world.start(&[]);
    world.cluster.apply([allowing("Same")]);
    world.has(
        "ListenerSet",
        "team",
        &["Accepted=False/NotAllowed", "Programmed=False/NotAllowed"],
    );
    world.has("HTTPRoute", "team", &["Accepted=False/NoMatchingParent"]);
    world.serves(&[("team.example.com/", "404")]);
    attached(&world, json!(0));

    world.cluster.patch(
        "ListenerSet",
        "team",
        json!({"spec": {"parentRef": {"name": "absent"}}}),
    );
    world.has("ListenerSet", "team", &["Accepted=False/ParentNotAccepted"]);
    attached(&world, Value::Null);
    until("the route has no entry of ours", || {
        items(&world.exists("HTTPRoute", "team")["status"]["parents"]).is_empty()
    });
}

#[test]
fn sets_are_served_once_the_cluster_has_their_kind() {
    let is_set = |crd: &Value| crd["spec"]["names"]["kind"] == "ListenerSet";
    let (later, first) = crds::all().into_iter().partition(is_set);
    let world = World::with_crds(first, PROGRAM);
    world.up([site("web")]);
    world.serves(&[("web.example.com/", "a")]);

    world.cluster.install_crds(later);
    world.cluster.apply(team());
    world.serves(&[("team.example.com/", "a")]);
}

#[test]
fn losing_the_right_to_list_sets_freezes_only_a_gateway_that_has_some() {
    let world = world();
    world.cluster.apply(
        World::base()
            .into_iter()
            .chain([allowing("All"), site("web")]),
    );
    let daemon = world.start_without(&["listenersets"], &[]);
    world.serves(&[("web.example.com/", "a")]);

    world
        .cluster
        .apply(rbac::all_but(&[]).into_iter().chain(team()));
    world.serves(&[("team.example.com/", "a")]);
    attached(&world, json!(1));
    world.retire(&daemon);

    world.start_without(&["listenersets"], &[]);
    world.has("Gateway", GATEWAY, &["Programmed=False/Frozen"]);
    world.barrier();
    world.serves(&[("team.example.com/", "a")]);
    attached(&world, json!(1));
}
