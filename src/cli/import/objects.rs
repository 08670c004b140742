//! Writes the routes, and what their backends need. All but the ReferenceGrants are in the Gateway's namespace.

use std::{collections::BTreeMap, net::IpAddr};

use serde_json::{Value, json};

use super::{
    order::{Entry, Site},
    origin::{Origin, Place},
};
use crate::{
    api::{GATEWAY_GROUP, Key, Kind, Name, OUR_GROUP, identity::fingerprint},
    routing::{Hostname, PathMatch},
};

/// The CRD's limit.
const MOST_RULES: usize = 16;

struct Builder<'a> {
    gateway: &'a Name,
    /// Each with the objects that come with it.
    needed: BTreeMap<Key, Vec<Value>>,
}

/// What routes refer to comes first, so that none is ever applied without it.
pub fn build(sites: &[Site<'_>], gateway: &Name) -> Vec<Value> {
    let mut builder = Builder {
        gateway,
        needed: BTreeMap::new(),
    };
    let routes: Vec<Value> = sites.iter().flat_map(|site| builder.routes(site)).collect();
    let needed = builder.needed.into_values().flatten();
    needed.chain(routes).collect()
}

impl Builder<'_> {
    fn own(&self, name: &str) -> Name {
        Name::new(self.gateway.namespace(), name)
    }

    /// Of two expressions, that of the older route wins, and then that of the first by name.
    fn routes(&mut self, site: &Site<'_>) -> Vec<Value> {
        let mut routes = Vec::new();
        for (part, entries) in site.entries.chunks(MOST_RULES).enumerate() {
            let rules: Vec<Value> = entries.iter().map(|entry| self.rule(entry)).collect();
            let mut spec = json!({"parentRefs": [{"name": self.gateway.local()}], "rules": rules});
            if !site.hostname.is_any() {
                spec["hostnames"] = json!([site.hostname]);
            }
            let mut name = route_name(site.hostname);
            if part > 0 {
                name += &format!(".part-{:04}", part + 1);
            }
            routes.push(Kind::HttpRoute.manifest(&self.own(&name), spec));
        }
        routes
    }

    fn rule(&mut self, entry: &Entry<'_>) -> Value {
        let (r#type, value) = match &entry.path.0 {
            PathMatch::Exact(path) => ("Exact", &**path),
            PathMatch::Expression(expression) => ("RegularExpression", expression.as_str()),
            PathMatch::Prefix(prefix) if !prefix.is_empty() => ("PathPrefix", &**prefix),
            _ => ("PathPrefix", "/"),
        };
        let mut rule = json!({"matches": [{"path": {"type": r#type, "value": value}}]});
        let Some(origin) = entry.rule.destination.origin() else {
            return rule;
        };
        rule["backendRefs"] = json!([self.backend(origin)]);
        if !origin.settings.is_empty() {
            let spec = Value::from(origin.settings.clone());
            let name = self.own(&format!("imported-{}", fingerprint(&[&spec.to_string()])));
            let reference = json!({"group": OUR_GROUP, "kind": Kind::OriginSettings.name(), "name": name.local()});
            rule["filters"] = json!([{"type": "ExtensionRef", "extensionRef": reference}]);
            self.need(Kind::OriginSettings, &name, spec);
        }
        rule
    }

    fn backend(&mut self, origin: &Origin) -> Value {
        let name = service_name(origin, self.gateway);
        let ports = json!([{"port": origin.port}]);
        let mut reference = json!({"name": name.local(), "port": origin.port});
        match &origin.place {
            Place::Service(_) if name.namespace() == self.gateway.namespace() => {}
            Place::Service(_) => {
                reference["namespace"] = name.namespace().into();
                let from = self.gateway.namespace();
                let grant = json!({
                    "from": [{"group": GATEWAY_GROUP, "kind": Kind::HttpRoute.name(), "namespace": from}],
                    "to": [{"group": "", "kind": Kind::Service.name(), "name": name.local()}],
                });
                let own = Name::new(name.namespace(), &format!("{}-from-{from}", name.local()));
                self.need(Kind::ReferenceGrant, &own, grant);
            }
            Place::Name => {
                let spec =
                    json!({"type": "ExternalName", "externalName": origin.host, "ports": ports});
                self.need(Kind::Service, &name, spec);
            }
            Place::Address(address) => {
                let spec = json!({"ipFamilies": [family(*address)], "ports": ports});
                let service = Kind::Service.manifest(&name, spec);
                let both = vec![service, endpoints(&name, *address, ports)];
                self.needed.insert(Key::new(Kind::Service, &name), both);
            }
        }
        reference
    }

    fn need(&mut self, kind: Kind, name: &Name, spec: Value) {
        self.needed
            .insert(Key::new(kind, name), vec![kind.manifest(name, spec)]);
    }
}

/// The Service that an origin is, or that stands for it.
pub fn service_name(origin: &Origin, gateway: &Name) -> Name {
    if let Place::Service(name) = &origin.place {
        return name.clone();
    }
    let readable = origin.host.replace(['.', ':'], "-");
    let unique = fingerprint(&[&origin.host, &origin.port.to_string()]);
    let name = format!("external-{readable:.30}-{unique}");
    Name::new(gateway.namespace(), &name)
}

/// A hostname is a valid name as it is. The others get a word that no public hostname ends in.
fn route_name(hostname: &Hostname) -> String {
    match hostname.as_str() {
        "" => "any-host".to_owned(),
        long if long.len() > 200 => format!("host-{}", fingerprint(&[long])),
        name => name
            .strip_prefix("*.")
            .map_or_else(|| name.to_owned(), |domain| format!("{domain}.wildcard")),
    }
}

fn family(address: IpAddr) -> &'static str {
    if address.is_ipv4() { "IPv4" } else { "IPv6" }
}

fn endpoints(service: &Name, address: IpAddr, ports: Value) -> Value {
    json!({
        "apiVersion": "discovery.k8s.io/v1",
        "kind": "EndpointSlice",
        "metadata": {"namespace": service.namespace(), "name": service.local(), "labels": {"kubernetes.io/service-name": service.local()}},
        "addressType": family(address),
        "endpoints": [{"addresses": [address]}],
        "ports": ports,
    })
}
