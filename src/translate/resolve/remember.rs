//! What one translation leaves for the next.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    gateway::{Gateway, Gateways, class::Classes},
    route::Route,
};
use crate::{
    api::{Kind, Name, snapshot::Snapshot},
    translate::{memory::Memory, settings::ClassSettings},
};

/// `memory`, with the newest that is known of each class which exists or has a Gateway.
pub fn with_settings(memory: &Memory, classes: &Classes, snapshot: &Snapshot) -> Memory {
    let mut memory = memory.clone();
    let has_gateway = |class: &Name| {
        let mut gateways = snapshot.gateways.values();
        gateways.any(|it| it.spec.gateway_class_name == class.as_str())
    };
    memory
        .settings
        .retain(|name, _| classes.contains_key(name) || has_gateway(name));
    for (name, class) in classes {
        let last = memory.settings.get(name);
        let newest = match (&class.settings, last) {
            (Ok(current), Some(last)) if current.credentials.is_none() => Arc::new(ClassSettings {
                credentials: last.credentials.clone(),
                ..ClassSettings::clone(current)
            }),
            (Ok(current), _) => current.clone(),
            (Err(_), Some(last)) => {
                let mut last = ClassSettings::clone(last);
                last.safeguards.is_paused = class.safeguards.is_paused;
                last.safeguards.retains |= class.safeguards.retains;
                Arc::new(last)
            }
            (Err(_), None) => continue,
        };
        memory.settings.insert(name.clone(), newest);
    }
    memory
}

/// `memory`, without the provisioned tunnels that no Gateway uses.
pub fn in_use(memory: &Memory, gateways: &Gateways, routes: &[Route]) -> Memory {
    let mut next = Memory {
        settings: memory.settings.clone(),
        tunnels: memory.tunnels.clone(),
        holders: memory.holders.clone(),
        admissions: memory.admissions.clone(),
        applications: memory.applications.clone(),
        with_ingresses: with_ingresses(memory, gateways, routes),
        with_private_routes: memory.with_private_routes.clone(),
        is_restored: memory.is_restored,
        ..Memory::default()
    };
    next.with_private_routes
        .retain(|name| gateways.contains_key(&Name::of(name)));
    for gateway in gateways.values() {
        let Some(id) = gateway.tunnel_id() else {
            continue;
        };
        if let Some(name) = &gateway.provisioned_name {
            next.provisioned.insert(name.clone(), id.clone());
        }
        next.deleted.extend(memory.deleted.get(id).cloned());
    }
    next
}

/// A frozen Gateway keeps what is remembered of it.
fn with_ingresses(memory: &Memory, gateways: &Gateways, routes: &[Route]) -> BTreeSet<String> {
    let ingresses = routes.iter().filter(|it| it.key.kind == Kind::Ingress);
    let named = ingresses.filter_map(|route| Some(route.parents.first()?.0.target("")));
    let named: BTreeSet<_> = named.collect();
    let has_some = |gateway: &&Gateway| {
        named.contains(&gateway.name)
            || (gateway.freeze.is_some() && memory.with_ingresses.contains(gateway.name.as_str()))
    };
    let serving = gateways.values().filter(has_some);
    serving.map(|gateway| gateway.name.to_string()).collect()
}
