//! Stands in for the Gateways and Services that routes name and that are not at hand.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::api::{Key, Kind, Name, snapshot::Snapshot};

const HTTPS_PORT: i32 = 443;
/// For the listeners and ports that are known only by name.
const FIRST_FREE_PORT: i32 = 50_000;

/// An object that is not at hand, with the routes that name it.
#[derive(Default)]
pub struct Absent {
    pub routes: BTreeSet<Key>,
    /// The names and numbers by which they pick a listener or a port.
    sections: BTreeSet<(Option<Box<str>>, Option<i32>)>,
}

pub type Absentees = BTreeMap<Name, Absent>;

impl Absent {
    fn note(&mut self, route: Key, name: Option<Box<str>>, port: Option<i32>) {
        self.routes.insert(route);
        self.sections.insert((name, port));
    }

    /// It admits every namespace and hostname.
    pub fn gateway(&self, name: &Name, class: &str) -> Value {
        let listener = |name: &str, port: i32| {
            let is_plain = port == 80 || ["http", "web"].contains(&name);
            json!({"name": name, "protocol": if is_plain { "HTTP" } else { "HTTPS" }, "port": port, "allowedRoutes": {"namespaces": {"from": "All"}}})
        };
        let mut ports = BTreeMap::from([("https".to_owned(), HTTPS_PORT)]);
        for ((section, port), free) in self.sections.iter().zip(FIRST_FREE_PORT..) {
            match (section, port) {
                (Some(section), Some(port)) => {
                    ports.retain(|_, other| other != port);
                    ports.insert(section.to_string(), *port);
                }
                (Some(section), None) => {
                    ports.entry(section.to_string()).or_insert(free);
                }
                (None, Some(port)) if !ports.values().any(|it| it == port) => {
                    ports.insert(format!("port-{port}"), *port);
                }
                (None, _) => {}
            }
        }
        let listeners = Value::from_iter(ports.iter().map(|(name, port)| listener(name, *port)));
        Kind::Gateway.manifest(
            name,
            json!({"gatewayClassName": class, "listeners": listeners}),
        )
    }

    /// With the grant that goes with it.
    pub fn service(&self, name: &Name) -> [Value; 2] {
        let ports = self.sections.iter().zip(FIRST_FREE_PORT..);
        let ports = ports.map(|((name, port), free)| json!({"name": name.as_deref().unwrap_or_default(), "port": port.unwrap_or(free)}));
        let from = self.routes.iter().map(|it| json!({"group": it.kind.group(), "kind": it.kind.name(), "namespace": it.name.namespace()}));
        let grant = json!({"from": Value::from_iter(from), "to": [{"group": "", "kind": "Service", "name": name.local()}]});
        let grant_name = Name::new(name.namespace(), &format!("{}-assumed", name.local()));
        [
            Kind::Service.manifest(name, json!({"ports": Value::from_iter(ports)})),
            Kind::ReferenceGrant.manifest(&grant_name, grant),
        ]
    }
}

pub fn gateways(snapshot: &Snapshot) -> Absentees {
    let mut all = Absentees::new();
    for (kind, route) in snapshot.routes() {
        let key = Key::new(kind, &route.meta.name);
        let parents = route.spec.parent_refs.iter();
        for parent in parents.filter(|it| it.is(Kind::Gateway)) {
            let gateway = all.entry(parent.target(key.name.namespace())).or_default();
            gateway.note(key.clone(), parent.section_name.clone(), parent.port);
        }
    }
    all.retain(|name, _| !snapshot.gateways.contains_key(name));
    all
}

pub fn services(snapshot: &Snapshot) -> Absentees {
    let mut all = Absentees::new();
    for (kind, route) in snapshot.routes() {
        let key = Key::new(kind, &route.meta.name);
        let backends = route.spec.rules.iter().flat_map(|rule| &rule.backend_refs);
        let references = backends.map(|it| &it.reference);
        for backend in references.filter(|it| it.is(Kind::Service)) {
            let service = all.entry(backend.target(key.name.namespace())).or_default();
            service.note(key.clone(), None, backend.port);
        }
    }
    for (name, ingress) in &snapshot.ingresses {
        let key = Key::new(Kind::Ingress, name);
        let paths = ingress.spec.rules.iter().flat_map(|rule| &rule.http.paths);
        let default = ingress.spec.default_backend.as_deref();
        let backends = paths.map(|it| &it.backend).chain(default);
        for backend in backends.filter(|it| !it.service.name.is_empty()) {
            let port = &backend.service.port;
            let target = Name::new(name.namespace(), &backend.service.name);
            let service = all.entry(target).or_default();
            service.note(key.clone(), port.name.clone(), port.number);
        }
    }
    all.retain(|name, _| !snapshot.services.contains_key(name));
    all
}
