//! Short builders of Kubernetes objects. An id is `namespace/name`, or `name` in the default namespace.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::kubernetes::split;

pub const CONTROLLER: &str = "tunnelgate.dev/controller";
/// The daemon's `CF_NAMESPACE`.
pub const SYSTEM: &str = "tunnelgate-system";
/// The name of both the usual GatewayClass and its GatewayClassConfig.
pub const CLASS: &str = "cloudflare";
/// The Secret that [`class_config`] refers to.
pub const CREDENTIALS: &str = "tunnelgate-system/cloudflare";
/// The Gateway that routes attach to.
pub const GATEWAY: &str = "infra/edge";

/// Adjusts what a builder made.
pub trait With {
    /// Applies a JSON merge patch: `null` removes a field, and a list is replaced whole.
    #[must_use]
    fn with(self, change: Value) -> Value;
}

impl With for Value {
    fn with(self, change: Value) -> Value {
        let Value::Object(changes) = change else {
            return change;
        };
        let mut fields = if let Value::Object(fields) = self {
            fields
        } else {
            Default::default()
        };
        for (key, change) in changes {
            let old = fields.remove(&key).unwrap_or_default();
            if !change.is_null() {
                fields.insert(key, old.with(change));
            }
        }
        fields.into()
    }
}

/// Any object, with `fields` at its top level.
pub fn object(kind: &str, id: &str, fields: Value) -> Value {
    let metadata = match id.split_once('/') {
        Some((namespace, name)) => json!({"namespace": namespace, "name": name}),
        None => json!({"name": id}),
    };
    json!({"apiVersion": crate::kubernetes::api_version(kind), "kind": kind, "metadata": metadata})
        .with(fields)
}

pub fn namespace(name: &str) -> Value {
    object("Namespace", name, json!({}))
}

pub fn secret(id: &str, entries: &[(&str, &str)]) -> Value {
    let data: Value = entries
        .iter()
        .map(|(key, value)| (*key, BASE64_STANDARD.encode(value)))
        .collect();
    object("Secret", id, json!({"data": data}))
}

/// A Service with the port 80.
pub fn service(id: &str) -> Value {
    service_on(id, 80)
}

pub fn service_on(id: &str, port: u16) -> Value {
    object("Service", id, json!({"spec": {"ports": [{"port": port}]}}))
}

/// A GatewayClassConfig with [`CREDENTIALS`] and no connector, unless `spec` says otherwise.
pub fn class_config(name: &str, spec: Value) -> Value {
    let (namespace, secret) = split(CREDENTIALS);
    let usual = json!({
        "cloudflareCredentialsSecretRef": {"namespace": namespace, "name": secret},
        "cloudflared": {"enabled": false},
    });
    object(
        "GatewayClassConfig",
        name,
        json!({"spec": usual.with(spec)}),
    )
}

/// A GatewayClass of ours, configured by the GatewayClassConfig of the same name.
pub fn class(name: &str) -> Value {
    let parameters = json!({"group": "tunnelgate.dev", "kind": "GatewayClassConfig", "name": name});
    object(
        "GatewayClass",
        name,
        json!({"spec": {"controllerName": CONTROLLER, "parametersRef": parameters}}),
    )
}

/// A Gateway with one listener, `http`, open to every hostname and namespace.
pub fn gateway(id: &str, class: &str) -> Value {
    let listener = json!({"name": "http", "protocol": "HTTP", "port": 80, "allowedRoutes": {"namespaces": {"from": "All"}}});
    object(
        "Gateway",
        id,
        json!({"spec": {"gatewayClassName": class, "listeners": [listener]}}),
    )
}

/// An HTTPRoute on [`GATEWAY`].
pub fn route(id: &str, hostname: &str, rules: impl IntoIterator<Item = Value>) -> Value {
    let spec = json!({"hostnames": [hostname], "rules": Value::from_iter(rules)});
    object("HTTPRoute", id, json!({"spec": spec})).with(parent(GATEWAY))
}

/// An HTTPRoute that sends all of `<name>.example.com` to the Service `a`.
pub fn site(name: &str) -> Value {
    route(name, &format!("{name}.example.com"), [rule("a", "/")])
}

/// A GRPCRoute on [`GATEWAY`].
pub fn grpc_route(id: &str, hostname: &str, rules: impl IntoIterator<Item = Value>) -> Value {
    route(id, hostname, rules).with(json!({"kind": "GRPCRoute"}))
}

/// The change that moves a route to another Gateway, for [`With::with`].
pub fn parent(gateway: &str) -> Value {
    let (namespace, name) = split(gateway);
    json!({"spec": {"parentRefs": [{"namespace": namespace, "name": name}]}})
}

/// An HTTPRoute's rule that sends a path prefix to port 80 of a Service.
pub fn rule(service: &str, prefix: &str) -> Value {
    json!({"matches": [{"path": {"type": "PathPrefix", "value": prefix}}], "backendRefs": [{"name": service, "port": 80}]})
}

/// An AccessPolicy for the HTTPRoute of the same name, which admits one person.
pub fn access_policy(name: &str) -> Value {
    let target =
        json!({"group": "gateway.networking.k8s.io", "kind": "HTTPRoute", "name": split(name).1});
    object(
        "AccessPolicy",
        name,
        json!({"spec": {"targetRefs": [target], "allow": {"emails": ["ops@example.com"]}}}),
    )
}

/// The change that has a rule name an object of ours in a filter, for [`With::with`].
pub fn naming(kind: &str, name: &str) -> Value {
    json!({"filters": [{"type": "ExtensionRef", "extensionRef": {"group": "tunnelgate.dev", "kind": kind, "name": name}}]})
}

/// The id of the Secret that holds a tunnel's routing table.
pub fn table_secret(tunnel: &str) -> String {
    format!("{SYSTEM}/cloudflared-{tunnel}-table")
}

/// An object's id.
pub fn id(object: &Value) -> String {
    let name = text(&object["metadata"]["name"]);
    object["metadata"]["namespace"]
        .as_str()
        .map_or_else(|| name.into(), |namespace| format!("{namespace}/{name}"))
}

/// A list's items, and none for anything else.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// A string's text, and an empty one for anything else.
pub fn text(string: &Value) -> &str {
    string.as_str().unwrap_or_default()
}
