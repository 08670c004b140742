//! Makes a class ours, to show what would become of its routes.

use serde_json::{Value, json};

use crate::api::{GATEWAY_GROUP, Kind, Name, OUR_GROUP, snapshot::Snapshot};

/// Whether the input has a class of this name, or a Gateway or Ingress that asks for one.
pub fn is_named(snapshot: &Snapshot, class: &str) -> bool {
    is_gateway_class(snapshot, class) || is_ingress_class(snapshot, class)
}

pub fn is_gateway_class(snapshot: &Snapshot, class: &str) -> bool {
    snapshot.classes.contains_key(&Name::of(class))
        || snapshot
            .gateways
            .values()
            .any(|it| it.spec.gateway_class_name == class)
}

pub fn is_ingress_class(snapshot: &Snapshot, class: &str) -> bool {
    snapshot.ingress_classes.contains_key(&Name::of(class))
        || snapshot
            .ingresses
            .values()
            .any(|it| it.class_name() == Some(class))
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
    if snapshot
        .classes
        .get(&name)
        .is_none_or(|it| it.spec.controller_name != controller)
    {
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
    let mut ours = Kind::IngressClass.manifest(
        &name,
        json!({"controller": controller, "parameters": parameters}),
    );
    ours["metadata"]["annotations"] = json!(
        stored
            .map(|it| it.meta.annotations.clone())
            .unwrap_or_default()
    );
    [ours, open_gateway(&Name::new("default", &gateway), class)]
}

/// A class that gives each Gateway a tunnel, with further `settings`.
pub fn gateway_class(class: &str, controller: &str, mut settings: Value) -> [Value; 2] {
    let config = format!("{class}-trial");
    settings["cloudflareCredentialsSecretRef"] = json!({"name": config});
    settings["provision"] = json!({"namePrefix": "trial"});
    let parameters = json!({"group": OUR_GROUP, "kind": "GatewayClassConfig", "name": config});
    [
        Kind::GatewayClassConfig.manifest(&Name::of(&config), settings),
        Kind::GatewayClass.manifest(
            &Name::of(class),
            json!({"controllerName": controller, "parametersRef": parameters}),
        ),
    ]
}

/// A Gateway that admits every namespace and hostname.
pub fn open_gateway(name: &Name, class: &str) -> Value {
    let listener = json!({"name": "https", "protocol": "HTTPS", "port": 443, "allowedRoutes": {"namespaces": {"from": "All"}}});
    Kind::Gateway.manifest(
        name,
        json!({"gatewayClassName": class, "listeners": [listener]}),
    )
}
