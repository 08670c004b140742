//! Makes a class ours, to show what would become of its routes.

use serde_json::{Value, json};

use crate::api::{GATEWAY_GROUP, Kind, Name, OUR_GROUP, snapshot::Snapshot};

/// Whether the input has a class of this name, or a Gateway or Ingress that asks for one.
pub fn is_named(snapshot: &Snapshot, class: &str) -> bool {
    is_gateway_class(snapshot, class) || is_ingress_class(snapshot, class)
}

pub fn is_gateway_class(snapshot: &Snapshot, class: &str) -> bool {
    let mut gateways = snapshot.gateways.values();
    snapshot.classes.contains_key(&Name::of(class))
        || gateways.any(|it| it.spec.gateway_class_name == class)
}

pub fn is_ingress_class(snapshot: &Snapshot, class: &str) -> bool {
    let mut ingresses = snapshot.ingresses.values();
    snapshot.ingress_classes.contains_key(&Name::of(class))
        || ingresses.any(|it| it.class_name() == Some(class))
}

/// The objects that give the GatewayClass and the IngressClass of this name our controller and default settings.
/// One that is ours already stays as it is.
pub fn objects(snapshot: &Snapshot, class: &str, controller: &str) -> Vec<Value> {
    let name = Name::of(class);
    let mut objects = Vec::new();
    let stored = snapshot.ingress_classes.get(&name);
    if is_ingress_class(snapshot, class) && stored.is_none_or(|it| it.spec.controller != controller)
    {
        objects.extend(ingress_class(snapshot, class, controller));
    }
    let stored = snapshot.classes.get(&name);
    if stored.is_none_or(|it| it.spec.controller_name != controller) {
        objects.extend(gateway_class(class, controller, json!({})));
    }
    objects
}

/// One of ours, with a Gateway whose class has the same name.
pub fn ingress_class(snapshot: &Snapshot, class: &str, controller: &str) -> [Value; 2] {
    let name = Name::of(class);
    let stored = snapshot.ingress_classes.get(&name);
    let gateway = format!("{class}-ingresses");
    let parameters = json!({"apiGroup": GATEWAY_GROUP, "kind": "Gateway", "namespace": "default", "name": gateway});
    let spec = json!({"controller": controller, "parameters": parameters});
    let mut ours = Kind::IngressClass.manifest(&name, spec);
    let annotations = stored.map(|it| it.meta.annotations.clone());
    ours["metadata"]["annotations"] = json!(annotations.unwrap_or_default());
    [ours, open_gateway(&Name::new("default", &gateway), class)]
}

/// A class that gives each Gateway a tunnel, with further `settings`.
pub fn gateway_class(class: &str, controller: &str, mut settings: Value) -> [Value; 2] {
    let config = format!("{class}-trial");
    settings["cloudflareCredentialsSecretRef"] = json!({"name": config});
    settings["provision"] = json!({"namePrefix": "trial"});
    let parameters = json!({"group": OUR_GROUP, "kind": "GatewayClassConfig", "name": config});
    let spec = json!({"controllerName": controller, "parametersRef": parameters});
    [
        Kind::GatewayClassConfig.manifest(&Name::of(&config), settings),
        Kind::GatewayClass.manifest(&Name::of(class), spec),
    ]
}

/// A Gateway that admits every namespace and hostname.
pub fn open_gateway(name: &Name, class: &str) -> Value {
    let listener = json!({"name": "https", "protocol": "HTTPS", "port": 443, "allowedRoutes": {"namespaces": {"from": "All"}}});
    let spec = json!({"gatewayClassName": class, "listeners": [listener]});
    Kind::Gateway.manifest(name, spec)
}
