//! Ingresses on a live cluster: their address, their Events, and those of other classes.

use serde_json::{Value, json};
use testbed::{World, cloudflare::TUNNEL, kubernetes::rbac, objects::*, until};

use crate::world;

pub fn ingress_class() -> Value {
    let parameters = json!({"apiGroup": "gateway.networking.k8s.io", "kind": "Gateway", "scope": "Namespace", "namespace": "infra", "name": "edge"});
    object(
        "IngressClass",
        CLASS,
        json!({"spec": {"controller": CONTROLLER, "parameters": parameters}}),
    )
}

/// Sends `<name>.example.com` to the Service `a`.
pub fn ingress(name: &str, class: &str) -> Value {
    let path = json!({"path": "/", "pathType": "Prefix", "backend": {"service": {"name": "a", "port": {"number": 80}}}});
    let rule = json!({"host": format!("{name}.example.com"), "http": {"paths": [path]}});
    object(
        "Ingress",
        name,
        json!({"spec": {"ingressClassName": class, "rules": [rule]}}),
    )
}

fn our_address() -> Value {
    json!([{"hostname": format!("{TUNNEL}.cfargotunnel.com")}])
}

fn has_address(world: &World, name: &str, wanted: &Value) {
    until(&format!("Ingress {name} has the address {wanted}"), || {
        world.exists("Ingress", name)["status"]["loadBalancer"]["ingress"] == *wanted
    });
}

#[test]
fn an_ingress_has_our_address_for_as_long_as_it_has_our_class() {
    let world = world();
    // Another controller may be using the same tunnel.
    world.cluster.apply([ingress("theirs", "other")]);
    world.cluster.patch_status(
        "Ingress",
        "theirs",
        json!({"loadBalancer": {"ingress": our_address()}}),
    );
    world.up([ingress("web", CLASS)]);
    world.has("Gateway", GATEWAY, &["Programmed=True"]);

    world.cluster.apply([ingress_class()]);
    world.serves(&[("web.example.com/", "a"), ("theirs.example.com/", "404")]);
    has_address(&world, "web", &our_address());

    world.cluster.apply([ingress("web", "other")]);
    world.serves(&[("web.example.com/", "404")]);
    has_address(&world, "web", &Value::Null);
    assert!(
        world
            .writes()
            .iter()
            .all(|write| !write.id.contains("theirs"))
    );
}

#[test]
fn a_login_annotation_closes_an_ingress_and_is_told_once() {
    let world = world();
    let daemon = world.up([ingress_class(), ingress("web", CLASS)]);
    has_address(&world, "web", &our_address());
    let login =
        json!({"metadata": {"annotations": {"nginx.ingress.kubernetes.io/auth-type": "basic"}}});
    world.cluster.patch("Ingress", "web", login);
    world.serves(&[("web.example.com/", "500")]);
    let event = world.event("Ingress", "web", "auth-type");
    world.retire(&daemon);

    world.cluster.delete("Event", &id(&event));
    let writes = world.writes().len();
    world.retire(&world.start(&[]));
    assert_eq!(world.writes().len(), writes);
}

#[test]
fn without_the_right_to_list_ingresses_routes_are_served_and_no_ingress_is_lost() {
    let world = world();
    world.cluster.apply(World::base().into_iter().chain([
        ingress_class(),
        ingress("old", CLASS),
        site("web"),
    ]));
    let daemon = world.start_without(&["ingresses"], &[]);
    world.serves(&[("web.example.com/", "a"), ("old.example.com/", "404")]);

    world.cluster.apply(rbac::all_but(&[]));
    has_address(&world, "old", &our_address());
    world.retire(&daemon);

    world.start_without(&["ingresses", "ingressclasses"], &[]);
    world.has("Gateway", GATEWAY, &["Programmed=False/Frozen"]);
    world.barrier();
    world.serves(&[("old.example.com/", "a")]);
}
