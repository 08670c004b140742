//! A random cluster as Kubernetes objects.

use serde_json::{Value, json};

use super::cluster::{
    Admits, Backend, Cluster, Filter, Kind, Listener, Match, NAMESPACES, Path, RED, Route, TUNNELS,
    WEIGHT, common_service,
};
use crate::objects::{With, class, class_config, namespace, object, service};

/// One YAML stream.
pub fn documents(objects: &[Value]) -> String {
    objects
        .iter()
        .map(|object| format!("---\n{object}\n"))
        .collect()
}

pub fn objects(cluster: &Cluster) -> Vec<Value> {
    let mut all = Vec::new();
    for name in NAMESPACES {
        let labels = json!({"team": RED.contains(name).then_some("red")});
        all.push(namespace(name).with(json!({"metadata": {"labels": labels}})));
        all.push(service(&format!("{name}/{}", common_service(name))));
    }
    for (index, tunnel) in TUNNELS.iter().enumerate() {
        let name = format!("class{index}");
        let spec = json!({"tunnelID": tunnel, "exclusiveHostnames": cluster.exclusive_hostnames});
        all.extend([class(&name), class_config(&name, spec)]);
    }
    for (index, gateway) in cluster.gateways.iter().enumerate() {
        let listeners: Value = gateway.listeners.iter().enumerate().map(listener).collect();
        let spec =
            json!({"gatewayClassName": format!("class{}", gateway.class), "listeners": listeners});
        all.push(object(
            "Gateway",
            &format!("{}/gateway{index}", gateway.namespace),
            json!({"spec": spec}),
        ));
    }
    for (index, grant) in cluster.grants.iter().enumerate() {
        let from = json!({"group": "gateway.networking.k8s.io", "kind": kind(grant.kind), "namespace": grant.from});
        let spec = json!({"from": [from], "to": [{"group": "", "kind": "Service"}]});
        all.push(object(
            "ReferenceGrant",
            &format!("backends/grant{index}"),
            json!({"spec": spec}),
        ));
    }
    for it in &cluster.routes {
        all.push(route(cluster, it));
        all.extend((0..it.rules.len()).flat_map(|index| referents(it, index)));
    }
    all
}

/// The Services and the OriginSettings that a rule names.
fn referents(route: &Route, index: usize) -> impl Iterator<Item = Value> {
    let rule = &route.rules[index];
    let local = format!("{}/{}", route.namespace, route.service(index));
    let backend = match rule.backend {
        Backend::Missing | Backend::Common => None,
        Backend::Remote => Some(service(&format!("backends/{}", route.service(index)))),
        _ => Some(service(&local)),
    };
    let canary = rule
        .canary
        .map(|_| service(&format!("{}/{}", route.namespace, route.canary(index))));
    let settings = rule.guard.map(|audience| {
        let access = json!({"teamName": "acme", "audTag": [audience]});
        object(
            "OriginSettings",
            &local,
            json!({"spec": {"access": access}}),
        )
    });
    [backend, canary, settings].into_iter().flatten()
}

fn kind(kind: Kind) -> &'static str {
    match kind {
        Kind::Http => "HTTPRoute",
        Kind::Grpc => "GRPCRoute",
    }
}

fn listener((index, listener): (usize, &Listener)) -> Value {
    let not_red = json!({"key": "team", "operator": "NotIn", "values": ["red"]});
    let namespaces = match listener.admits {
        Admits::Same => Value::Null,
        Admits::All => json!({"from": "All"}),
        Admits::Red => json!({"from": "Selector", "selector": {"matchLabels": {"team": "red"}}}),
        Admits::NotRed => json!({"from": "Selector", "selector": {"matchExpressions": [not_red]}}),
    };
    json!({
        "name": format!("listener{index}"),
        "port": listener.port,
        "protocol": listener.protocol,
        "hostname": listener.hostname,
        "allowedRoutes": {"namespaces": namespaces, "kinds": listener.only.map(|only| [json!({"kind": kind(only)})])},
    })
}

fn route(cluster: &Cluster, route: &Route) -> Value {
    let parents = route.parents.iter().map(|parent| {
        json!({
            "namespace": cluster.gateways.get(parent.gateway).map(|gateway| gateway.namespace),
            "name": format!("gateway{}", parent.gateway),
            "sectionName": parent.listener.map(|index| format!("listener{index}")),
            "port": parent.port,
        })
    });
    let rules: Value = (0..route.rules.len())
        .map(|index| rule(route, index))
        .collect();
    let fields = json!({
        "metadata": {"creationTimestamp": format!("2025-01-01T00:00:0{}Z", route.created)},
        "spec": {"parentRefs": Value::from_iter(parents), "hostnames": route.hostnames, "rules": rules},
    });
    object(
        kind(route.kind),
        &format!("{}/{}", route.namespace, route.name),
        fields,
    )
}

fn rule(route: &Route, index: usize) -> Value {
    let (rule, service) = (&route.rules[index], route.service(index));
    let guard = rule.guard.map(|_| {
        let settings =
            json!({"group": "tunnelgate.dev", "kind": "OriginSettings", "name": service});
        json!({"type": "ExtensionRef", "extensionRef": settings})
    });
    let redirect = |to: Value| json!({"type": "RequestRedirect", "requestRedirect": to});
    let filter = rule.filter.map(|filter| match filter {
        Filter::Header => json!({"type": "RequestHeaderModifier", "requestHeaderModifier": {"remove": ["X-User"]}}),
        Filter::Redirect => redirect(json!({"hostname": format!("{service}.org")})),
        Filter::Upgrade => redirect(json!({"scheme": "https"})),
    });
    let backends = match rule.filter {
        Some(Filter::Redirect | Filter::Upgrade) => Vec::new(),
        Some(Filter::Header) | None => backends(route, index),
    };
    json!({
        "matches": Value::from_iter(rule.matches.iter().map(one_match)),
        "filters": Vec::from_iter(guard.into_iter().chain(filter)),
        "backendRefs": backends,
    })
}

fn backends(route: &Route, index: usize) -> Vec<Value> {
    let (rule, canary) = (&route.rules[index], route.canary(index));
    let usual = json!({"name": route.service(index), "port": 80, "weight": WEIGHT});
    let backend = match rule.backend {
        Backend::Local | Backend::Missing => Some(usual),
        Backend::Common => Some(usual.with(json!({"name": route.common_service()}))),
        Backend::Remote => Some(usual.with(json!({"namespace": "backends"}))),
        Backend::WrongPort => Some(usual.with(json!({"port": 81}))),
        Backend::Weightless => Some(usual.with(json!({"weight": 0}))),
        Backend::Omitted => None,
    };
    let canary = rule
        .canary
        .map(|weight| json!({"name": canary, "port": 80, "weight": weight}));
    backend.into_iter().chain(canary).collect()
}

fn one_match(it: &Match) -> Value {
    let path = match it.path {
        Path::Exact(value) => json!({"path": {"type": "Exact", "value": value}}),
        Path::Prefix(value) => json!({"path": {"type": "PathPrefix", "value": value}}),
        Path::Expression(value) => json!({"path": {"type": "RegularExpression", "value": value}}),
        Path::Call {
            service: None,
            method: None,
        } => json!({}),
        Path::Call { service, method } => json!({"method": {"service": service, "method": method}}),
        Path::ServiceExpression(service) => {
            json!({"method": {"type": "RegularExpression", "service": service}})
        }
    };
    let needs = json!({
        "headers": it.needs.header.then(|| [json!({"name": "X-Admin", "value": "1"})]),
        "queryParams": it.needs.query.then(|| [json!({"name": "v", "value": "2"})]),
    });
    // A gRPC match has a `method` of its own, which a null would remove.
    if it.needs.method {
        path.with(needs).with(json!({"method": "PUT"}))
    } else {
        path.with(needs)
    }
}
