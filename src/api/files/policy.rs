//! Finds the Gateways and routes that an object of another implementation attaches to.

use serde_json::Value;

use crate::api::{GATEWAY_GROUP, Kind};

/// Another implementation's object, with one of its targets.
pub struct ForeignPolicy {
    /// Its kind and name.
    pub title: String,
    pub kind: Kind,
    pub namespace: String,
    /// `None` where it selects its targets by label.
    pub name: Option<String>,
}

pub fn attachments(object: &Value) -> Vec<ForeignPolicy> {
    let kind_name = object["kind"].as_str().unwrap_or_default();
    let (metadata, spec) = (&object["metadata"], &object["spec"]);
    let namespace = metadata["namespace"].as_str().unwrap_or("default");
    let name = metadata["name"].as_str().unwrap_or_default();
    let references = spec["targetRefs"].as_array().into_iter().flatten();
    let selectors = spec["targetSelectors"].as_array().into_iter().flatten();

    let mut policies = Vec::new();
    for target in references.chain(selectors).chain([&spec["targetRef"]]) {
        let group = target["group"].as_str().unwrap_or(GATEWAY_GROUP);
        if let Some(kind) = Kind::find(group, target["kind"].as_str().unwrap_or_default())
            && (kind.is_route() || kind.has_listeners())
        {
            policies.push(ForeignPolicy {
                title: format!("{kind_name} {namespace}/{name}"),
                kind,
                namespace: target["namespace"].as_str().unwrap_or(namespace).to_owned(),
                name: target["name"].as_str().map(str::to_owned),
            });
        }
    }
    policies
}
