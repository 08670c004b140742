//! What the cluster holds in a case of `crowd`. Each route has a hostname and a Service of its own. One in 20 is an
//! Ingress with ingress-nginx's annotations, and another has a TrafficPolicy.

use std::thread;

use serde_json::{Value, json};
use testbed::{
    World,
    cloudflare::ZONE,
    kubernetes::{Client, split},
    objects::*,
};

use crate::{
    managed,
    shapes::{app, traffic_policy},
};

const SHARE: usize = 20;
const INGRESS: usize = SHARE - 1;
const LIMITED: usize = SHARE - 2;
const WRITERS: usize = 4;

#[derive(Default)]
pub struct Population {
    pub routes: usize,
    pub logins: usize,
}

impl Population {
    /// Grows the cluster, and leaves it as if no daemon had run.
    pub fn arrange(&mut self, cluster: &Client, routes: usize, logins: usize) {
        undo_daemon(cluster);
        let config = managed::config("Always").with(json!({"spec": {"access": {"enabled": true}}}));
        cluster.apply(World::base().into_iter().chain([config, ingress_class()]));
        let newcomers = (self.routes..routes).flat_map(member);
        *self = Self { routes, logins };
        let guarded = self.http_routes().filter(|(_, has_login)| *has_login);
        let objects = newcomers.chain(guarded.map(|(name, _)| login(&name)));
        in_parallel(objects.collect(), |object| cluster.apply([object.clone()]));
    }

    /// The name of each, and whether it has a login.
    pub fn http_routes(&self) -> impl Iterator<Item = (String, bool)> {
        let numbers = (0..self.routes).filter(|number| number % SHARE != INGRESS);
        numbers
            .enumerate()
            .map(|(rank, number)| (name(number), rank < self.logins))
    }
}

/// Removes the daemon's own objects and the few that it may hold by a finalizer, and clears the status of the many.
fn undo_daemon(cluster: &Client) {
    for kind in [
        "Deployment",
        "PodDisruptionBudget",
        "Secret",
        "ServiceAccount",
        "Role",
        "RoleBinding",
        "Gateway",
        "GatewayClass",
        "GatewayClassConfig",
        "AccessPolicy",
    ] {
        let mut objects = cluster.list(kind);
        objects.retain(|it| !id(it).starts_with("kube-"));
        in_parallel(objects, |object| {
            cluster.patch(kind, &id(object), json!({"metadata": {"finalizers": null}}));
            cluster.delete(kind, &id(object));
        });
    }
    for kind in ["HTTPRoute", "Ingress", "TrafficPolicy"] {
        in_parallel(cluster.list(kind), |object| {
            cluster.patch_status(kind, &id(object), Value::Null);
        });
    }
}

fn in_parallel(objects: Vec<Value>, write: impl Fn(&Value) + Sync) {
    thread::scope(|scope| {
        for part in objects.chunks(objects.len() / WRITERS + 1) {
            scope.spawn(|| part.iter().for_each(&write));
        }
    });
}

fn name(number: usize) -> String {
    format!("app{number}")
}

fn member(number: usize) -> Vec<Value> {
    let name = name(number);
    let [service, route] = app(&name);
    match number % SHARE {
        INGRESS => vec![service, ingress(&name)],
        LIMITED => vec![service, route, limits(&name)],
        _ => vec![service, route],
    }
}

fn login(name: &str) -> Value {
    access_policy(name).with(json!({"spec": {"allow": {"emails": [format!("{name}@{ZONE}")]}}}))
}

fn limits(name: &str) -> Value {
    let spec = json!({
        "addresses": {"allow": ["198.51.100.0/24", "203.0.113.0/24"]},
        "rateLimit": {"requests": 100, "per": "1s"},
    });
    traffic_policy(name, spec)
}

fn ingress(name: &str) -> Value {
    let annotations = json!({
        "nginx.ingress.kubernetes.io/rewrite-target": "/$2",
        "nginx.ingress.kubernetes.io/proxy-body-size": "8m",
        "nginx.ingress.kubernetes.io/configuration-snippet": format!("more_set_headers \"X-App: {name}\";"),
    });
    let backend = json!({"service": {"name": name, "port": {"number": 80}}});
    let path =
        json!({"path": "/api(/|$)(.*)", "pathType": "ImplementationSpecific", "backend": backend});
    let rule = json!({"host": format!("{name}.{ZONE}"), "http": {"paths": [path]}});
    let spec = json!({"ingressClassName": CLASS, "rules": [rule]});
    object(
        "Ingress",
        name,
        json!({"metadata": {"annotations": annotations}, "spec": spec}),
    )
}

fn ingress_class() -> Value {
    let (namespace, name) = split(GATEWAY);
    let gateway = json!({
        "apiGroup": "gateway.networking.k8s.io", "kind": "Gateway",
        "scope": "Namespace", "namespace": namespace, "name": name,
    });
    object(
        "IngressClass",
        CLASS,
        json!({"spec": {"controller": CONTROLLER, "parameters": gateway}}),
    )
}
