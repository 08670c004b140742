//! The routes and grants that this installation has generated, as the cluster has them.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, HashSet},
};

use crate::api::{Key, Kind, Name, owned, snapshot::Snapshot};

/// On a generated object: the Service that it is for.
pub const SERVICE_ANNOTATION: &str = "tunnelgate.dev/service";

pub struct Generated<'a> {
    pub(super) by_service: BTreeMap<Name, Vec<Key>>,
    snapshot: &'a Snapshot,
    /// Of all HTTPRoutes, without their namespaces. Most resyncs do not need them.
    route_names: OnceCell<HashSet<&'a str>>,
}

impl<'a> Generated<'a> {
    pub fn find(snapshot: &'a Snapshot, installation: &str) -> Self {
        let mut by_service: BTreeMap<Name, Vec<Key>> = BTreeMap::new();
        for kind in [Kind::HttpRoute, Kind::ReferenceGrant] {
            for object in snapshot
                .all(kind)
                .filter(|object| owned::is_ours(object, installation))
            {
                let Some(service) = object.meta.annotation(SERVICE_ANNOTATION).map(Name::of) else {
                    continue;
                };
                // A copy of a generated object, under another name, is its author's.
                if object.meta.name.local() == local_name(kind, &service) {
                    by_service
                        .entry(service)
                        .or_default()
                        .push(Key::new(kind, &object.meta.name));
                }
            }
        }
        Self {
            by_service,
            snapshot,
            route_names: OnceCell::new(),
        }
    }

    pub(super) fn of(&self, service: &Name) -> &[Key] {
        self.by_service.get(service).map_or(&[], Vec::as_slice)
    }

    /// Whether a Service's finalizer is ours to remove. Others use the same name, and then have made its route.
    pub fn owns_finalizer(&self, service: &Name) -> bool {
        let routes = || {
            self.route_names
                .get_or_init(|| self.snapshot.http_routes.keys().map(Name::local).collect())
        };
        self.by_service.contains_key(service)
            || !routes().contains(&*local_name(Kind::HttpRoute, service))
    }
}

/// The name of a Service's route or grant.
pub fn local_name(kind: Kind, service: &Name) -> String {
    let (namespace, name) = (service.namespace(), service.local());
    if kind == Kind::HttpRoute {
        format!("{namespace}-{name}")
    } else {
        format!("{name}-backend")
    }
}
