//! A Service's annotations, and the route and grant that they describe.

use serde_json::{Value, json};

use crate::{
    api::{
        EXPOSE_PREFIX, GATEWAY_GROUP, Kind, Name, Object, Reference,
        backend::ServiceSpec,
        finding::{Problem, Reason},
    },
    routing::Hostname,
};

pub type Service = Object<ServiceSpec>;

const KNOWN: [&str; 7] = [
    "expose",
    "hostname",
    "gateway",
    "gateway-namespace",
    "section-name",
    "port",
    "skip-reference-grant",
];

fn mistake(cause: String) -> Problem {
    Problem::new(Reason::InvalidAnnotation, cause)
}

pub fn annotation<'a>(service: &'a Service, key: &str) -> Option<&'a str> {
    let mut all = service.meta.annotations.iter();
    all.find(|(full, _)| full.strip_prefix(EXPOSE_PREFIX) == Some(key))
        .map(|(_, it)| it.trim())
        .filter(|it| !it.is_empty())
}

pub fn switch(service: &Service, key: &str) -> Result<bool, Problem> {
    let text = annotation(service, key).unwrap_or("false");
    text.parse().map_err(|_| {
        mistake(format!("{EXPOSE_PREFIX}{key} is {text:?}")).cure("use \"true\" or \"false\"")
    })
}

pub fn asks_for_route(service: &Service) -> Result<bool, Problem> {
    Ok(!service.meta.deleting && switch(service, "expose")?)
}

pub fn unknown(service: &Service) -> impl Iterator<Item = Problem> {
    let keys = service
        .meta
        .annotations
        .keys()
        .filter_map(|key| key.strip_prefix(EXPOSE_PREFIX));
    keys.filter(|key| !KNOWN.contains(key)).map(|key| {
        mistake(format!("{EXPOSE_PREFIX}{key} is unknown"))
            .cure(format!("use {}", KNOWN.join(", ")))
    })
}

pub fn route(service: &Service, parents: &[Reference]) -> Result<Value, Problem> {
    let hostname = annotation(service, "hostname")
        .ok_or_else(|| mistake(format!("{EXPOSE_PREFIX}hostname is missing")).cure("add it"))?;
    Hostname::parse(hostname).map_err(|why| mistake(format!("{EXPOSE_PREFIX}{why}")))?;
    let asked = annotation(service, "port");
    let mut ports = service.spec.ports.iter();
    let port = ports.find(|port| {
        asked.is_none_or(|asked| *asked == *port.name || asked == port.port.to_string())
    });
    let port = port.ok_or_else(|| {
        let (asked, has) = (asked.unwrap_or("to expose"), service.spec.describe_ports());
        mistake(format!("The Service has no port {asked} (it has {has})"))
            .cure(format!("see {EXPOSE_PREFIX}port"))
    })?;
    let backend = Reference {
        port: Some(port.port),
        ..Reference::to(Kind::Service, &service.meta.name)
    };
    let rule = json!({"matches": [{"path": {"type": "PathPrefix", "value": "/"}}], "backendRefs": [backend]});
    Ok(json!({"spec": {"parentRefs": parents, "hostnames": [hostname], "rules": [rule]}}))
}

pub fn grant(service: &Service, gateway: &Name) -> Value {
    let name = service.meta.name.local();
    let owner = json!({"apiVersion": "v1", "kind": "Service", "name": name, "uid": service.meta.uid, "controller": true});
    json!({
        "metadata": {"ownerReferences": [owner]},
        "spec": {
            "from": [{"group": GATEWAY_GROUP, "kind": "HTTPRoute", "namespace": gateway.namespace()}],
            "to": [{"group": "", "kind": "Service", "name": name}],
        },
    })
}
