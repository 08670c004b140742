//! Clusters that would make a careless translator quadratic. Each takes its size, and is added to `World::base`.

use serde_json::{Value, json};
use testbed::{World, objects::*};

pub struct Shape {
    pub title: &'static str,
    pub size: usize,
    pub build: fn(usize) -> Vec<Value>,
}

pub const SHAPES: [Shape; 8] = [
    Shape {
        title: "routes, each with a hostname and a Service",
        size: 9000,
        build: apps,
    },
    Shape {
        title: "paths on one hostname",
        size: 5000,
        build: paths,
    },
    Shape {
        title: "hostnames under a wildcard that has a tenth as many paths",
        size: 5000,
        build: under_wildcard,
    },
    Shape {
        title: "the same, with exclusiveHostnames",
        size: 5000,
        build: exclusive,
    },
    Shape {
        title: "Gateways of 64 listeners",
        size: 200,
        build: gateways,
    },
    Shape {
        title: "namespaces with selectors and grants",
        size: 1000,
        build: tenants,
    },
    Shape {
        title: "routes of another controller",
        size: 20_000,
        build: foreign,
    },
    Shape {
        title: "routes, over the rule limit",
        size: 24_000,
        build: apps,
    },
];

/// The objects as one file, after those of `World::base`.
pub fn manifests(objects: impl IntoIterator<Item = Value>) -> String {
    let all = World::base().into_iter().chain(objects);
    all.map(|object| format!("---\n{object}\n")).collect()
}

/// A Service and its route.
pub fn app(name: &str) -> [Value; 2] {
    [
        service(name),
        route(name, &format!("{name}.example.com"), [rule(name, "/")]),
    ]
}

pub fn apps(count: usize) -> Vec<Value> {
    (0..count).flat_map(|n| app(&format!("app{n}"))).collect()
}

/// A TrafficPolicy for the HTTPRoute of the same name.
pub fn traffic_policy(name: &str, spec: Value) -> Value {
    let target = json!({"group": "gateway.networking.k8s.io", "kind": "HTTPRoute", "name": name});
    let spec = spec.with(json!({"targetRefs": [target]}));
    object("TrafficPolicy", name, json!({"spec": spec}))
}

fn paths_on(hostname: &str, count: usize) -> impl Iterator<Item = Value> {
    (0..count).map(move |n| {
        route(
            &format!("path{n}"),
            hostname,
            [rule("a", &format!("/section/{n}"))],
        )
    })
}

fn paths(count: usize) -> Vec<Value> {
    paths_on("app.example.com", count).collect()
}

fn under_wildcard(count: usize) -> Vec<Value> {
    let hosts = (0..count).map(|n| {
        route(
            &format!("other/host{n}"),
            &format!("h{n}.example.com"),
            [rule("a", "/api")],
        )
    });
    hosts
        .chain(paths_on("*.example.com", count / 10))
        .chain([service("other/a")])
        .collect()
}

fn exclusive(count: usize) -> Vec<Value> {
    let config = class_config(
        CLASS,
        json!({"tunnelID": testbed::cloudflare::TUNNEL, "exclusiveHostnames": true}),
    );
    under_wildcard(count).into_iter().chain([config]).collect()
}

fn gateways(count: usize) -> Vec<Value> {
    let one = |n: usize| {
        let id = format!("default/gateway{n}");
        let listener = |at: usize| {
            let hostname = (at > 0).then(|| format!("l{at}.g{n}.example.com"));
            json!({"name": format!("l{at}"), "protocol": "HTTP", "port": 80, "hostname": hostname})
        };
        let listeners: Value = (0..64).map(listener).collect();
        let everywhere = route(&format!("route{n}"), "", [rule("a", &format!("/{n}"))]);
        [
            gateway(&id, CLASS).with(json!({"spec": {"listeners": listeners}})),
            everywhere
                .with(parent(&id))
                .with(json!({"spec": {"hostnames": null}})),
        ]
    };
    (0..count).flat_map(one).collect()
}

fn tenants(count: usize) -> Vec<Value> {
    let selected = json!({"namespaces": {"from": "Selector", "selector": {"matchLabels": {"public": "true"}}}});
    let listener =
        json!({"name": "http", "protocol": "HTTP", "port": 80, "allowedRoutes": selected});
    let tenant = |n: usize| {
        let name = format!("tenant{n}");
        let from =
            json!({"group": "gateway.networking.k8s.io", "kind": "HTTPRoute", "namespace": name});
        let grant = json!({"spec": {"from": [from], "to": [{"group": "", "kind": "Service"}]}});
        let shared = json!({"backendRefs": [{"namespace": "default", "name": "a", "port": 80}]});
        [
            namespace(&name).with(json!({"metadata": {"labels": {"public": "true"}}})),
            object("ReferenceGrant", &format!("default/{name}"), grant),
            route(
                &format!("{name}/web"),
                &format!("{name}.example.com"),
                [shared],
            ),
        ]
    };
    let selective = gateway(GATEWAY, CLASS).with(json!({"spec": {"listeners": [listener]}}));
    (0..count).flat_map(tenant).chain([selective]).collect()
}

pub fn foreign_route(name: &str, path: &str) -> Value {
    route(name, &format!("{name}.example.net"), [rule("a", path)]).with(parent("infra/theirs"))
}

fn foreign(count: usize) -> Vec<Value> {
    let conditions = ["Accepted", "ResolvedRefs"].map(|kind| {
        json!({
            "type": kind, "status": "True", "reason": kind, "message": "All is well with the route",
            "observedGeneration": 1, "lastTransitionTime": "2026-01-01T00:00:00Z",
        })
    });
    let gateway = json!({"namespace": "infra", "name": "theirs"});
    let entry = json!({"parentRef": gateway, "controllerName": "example.net/controller", "conditions": conditions});
    (0..count)
        .map(|n| {
            foreign_route(&format!("theirs{n}"), "/").with(json!({"status": {"parents": [entry]}}))
        })
        .collect()
}
