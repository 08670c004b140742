//! One sorted view of all objects. The watches and the file reader both fill it, and `translate` reads it.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    AnyObject, Key, Kind, Name, Object, RawObject, Reference, Spec,
    access_policy::AccessPolicySpec,
    backend::{ConfigMapData, GrantSpec, ServiceSpec, TlsPolicySpec},
    class_config::GatewayClassConfigSpec,
    endpoints::EndpointSlice,
    foreign_policy::ForeignPolicySpec,
    gateway::{GatewayClassSpec, GatewaySpec, ListenerSetSpec},
    ingress::{IngressClassSpec, IngressSpec, annotations},
    object::NoSpec,
    origin::OriginSettingsSpec,
    private_route::PrivateRouteSpec,
    route::RouteSpec,
    secret::SecretContent,
    traffic_policy::TrafficPolicySpec,
};

type Objects<S> = BTreeMap<Name, Box<Object<S>>>;

#[derive(Default)]
pub struct Snapshot {
    pub classes: Objects<GatewayClassSpec>,
    pub configs: Objects<GatewayClassConfigSpec>,
    pub gateways: Objects<GatewaySpec>,
    pub listener_sets: Objects<ListenerSetSpec>,
    pub http_routes: Objects<RouteSpec>,
    pub grpc_routes: Objects<RouteSpec>,
    pub ingress_classes: Objects<IngressClassSpec>,
    pub ingresses: Objects<IngressSpec>,
    pub grants: Objects<GrantSpec>,
    pub tls_policies: Objects<TlsPolicySpec>,
    pub origin_settings: Objects<OriginSettingsSpec>,
    pub access_policies: Objects<AccessPolicySpec>,
    pub traffic_policies: Objects<TrafficPolicySpec>,
    pub private_routes: Objects<PrivateRouteSpec>,
    pub security_policies: Objects<ForeignPolicySpec>,
    pub services: Objects<ServiceSpec>,
    pub endpoint_slices: Objects<EndpointSlice>,
    pub namespaces: Objects<NoSpec>,
    pub secrets: Objects<NoSpec>,
    pub config_maps: Objects<ConfigMapData>,
    pub deployments: Objects<NoSpec>,
    pub budgets: Objects<NoSpec>,
    pub service_accounts: Objects<NoSpec>,
    pub roles: Objects<NoSpec>,
    pub role_bindings: Objects<NoSpec>,
    pub crds: Objects<NoSpec>,
    /// What the referenced Secrets hold, or why they could not be read.
    pub secret_contents: BTreeMap<Name, Result<SecretContent, String>>,
    /// The kinds that we may not list. Their objects are unknown, which is not the same as absent.
    pub withheld: BTreeSet<Kind>,
}

/// How an object differs from the copy that it replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    None,
    /// Only in its status, or in fields that we do not read.
    Incidental,
    Material,
}

/// Evaluates `$body` with `$store` bound to the map of `$kind`, whatever its type.
macro_rules! with_store {
    ($kind:expr, $store:ident = [$($borrow:tt)+] $snapshot:ident => $body:expr) => {
        match $kind {
            Kind::GatewayClass => { let $store = $($borrow)+ $snapshot.classes; $body }
            Kind::GatewayClassConfig => { let $store = $($borrow)+ $snapshot.configs; $body }
            Kind::Gateway => { let $store = $($borrow)+ $snapshot.gateways; $body }
            Kind::ListenerSet => { let $store = $($borrow)+ $snapshot.listener_sets; $body }
            Kind::HttpRoute => { let $store = $($borrow)+ $snapshot.http_routes; $body }
            Kind::GrpcRoute => { let $store = $($borrow)+ $snapshot.grpc_routes; $body }
            Kind::IngressClass => { let $store = $($borrow)+ $snapshot.ingress_classes; $body }
            Kind::Ingress => { let $store = $($borrow)+ $snapshot.ingresses; $body }
            Kind::ReferenceGrant => { let $store = $($borrow)+ $snapshot.grants; $body }
            Kind::BackendTlsPolicy => { let $store = $($borrow)+ $snapshot.tls_policies; $body }
            Kind::OriginSettings => { let $store = $($borrow)+ $snapshot.origin_settings; $body }
            Kind::AccessPolicy => { let $store = $($borrow)+ $snapshot.access_policies; $body }
            Kind::TrafficPolicy => { let $store = $($borrow)+ $snapshot.traffic_policies; $body }
            Kind::PrivateRoute => { let $store = $($borrow)+ $snapshot.private_routes; $body }
            Kind::SecurityPolicy => { let $store = $($borrow)+ $snapshot.security_policies; $body }
            Kind::Service => { let $store = $($borrow)+ $snapshot.services; $body }
            Kind::EndpointSlice => { let $store = $($borrow)+ $snapshot.endpoint_slices; $body }
            Kind::Namespace => { let $store = $($borrow)+ $snapshot.namespaces; $body }
            Kind::Secret => { let $store = $($borrow)+ $snapshot.secrets; $body }
            Kind::ConfigMap => { let $store = $($borrow)+ $snapshot.config_maps; $body }
            Kind::Deployment => { let $store = $($borrow)+ $snapshot.deployments; $body }
            Kind::DisruptionBudget => { let $store = $($borrow)+ $snapshot.budgets; $body }
            Kind::ServiceAccount => { let $store = $($borrow)+ $snapshot.service_accounts; $body }
            Kind::Role => { let $store = $($borrow)+ $snapshot.roles; $body }
            Kind::RoleBinding => { let $store = $($borrow)+ $snapshot.role_bindings; $body }
            Kind::Crd => { let $store = $($borrow)+ $snapshot.crds; $body }
        }
    };
}

impl Snapshot {
    pub fn insert(&mut self, kind: Kind, raw: RawObject) -> Change {
        with_store!(kind, store = [&mut] self => replace(store, Object::new(kind, raw)))
    }

    pub fn extend(&mut self, kind: Kind, objects: Vec<RawObject>) {
        for raw in objects {
            self.insert(kind, raw);
        }
    }

    pub fn remove(&mut self, key: &Key) -> Change {
        with_store!(key.kind, store = [&mut] self => store.remove(&key.name).map_or(Change::None, |_| Change::Material))
    }

    pub fn get(&self, key: &Key) -> Option<&AnyObject> {
        with_store!(key.kind, store = [&] self => store.get(&key.name).map(|object| &**object as &AnyObject))
    }

    pub fn all(&self, kind: Kind) -> Box<dyn Iterator<Item = &AnyObject> + '_> {
        with_store!(kind, store = [&] self => Box::new(store.values().map(|object| &**object as &AnyObject)))
    }

    /// HTTPRoutes and GRPCRoutes.
    pub fn routes(&self) -> impl Iterator<Item = (Kind, &Object<RouteSpec>)> {
        let http = self.http_routes.values().map(|it| (Kind::HttpRoute, &**it));
        let grpc = self.grpc_routes.values().map(|it| (Kind::GrpcRoute, &**it));
        http.chain(grpc)
    }

    /// The Gateway that a parentRef in the namespace `from` leads to, directly or through a ListenerSet.
    pub fn gateway_of(&self, parent: &Reference, from: &str) -> Option<Name> {
        let name = parent.target(from);
        if !parent.names(Kind::ListenerSet) {
            return parent.is(Kind::Gateway).then_some(name);
        }
        let parent = &self.listener_sets.get(&name)?.spec.parent_ref;
        parent
            .is(Kind::Gateway)
            .then(|| parent.target(name.namespace()))
    }

    /// The class that an Ingress names, or else the default class, if there is just one.
    pub fn class_of(&self, ingress: &Object<IngressSpec>) -> Option<&Object<IngressClassSpec>> {
        if let Some(name) = ingress.class_name() {
            return self.ingress_classes.get(&Name::of(name)).map(AsRef::as_ref);
        }
        let classes = self.ingress_classes.values();
        let mut defaults =
            classes.filter(|class| class.meta.annotation(annotations::IS_DEFAULT) == Some("true"));
        let first = defaults.next()?;
        defaults.next().is_none().then_some(first)
    }

    /// Whether a Gateway, a ListenerSet or a route has a listener or a rule of this name.
    pub fn has_section(&self, owner: &Key, name: &str) -> bool {
        let listeners = match owner.kind {
            Kind::Gateway => self.gateways.get(&owner.name).map(|it| &it.spec.listeners),
            Kind::ListenerSet => self
                .listener_sets
                .get(&owner.name)
                .map(|it| &it.spec.listeners),
            _ => None,
        };
        let mut rules = self.route(owner).into_iter().flat_map(|it| &it.spec.rules);
        listeners.into_iter().flatten().any(|it| it.name == name)
            || rules.any(|rule| rule.name.as_deref() == Some(name))
    }

    pub fn route(&self, key: &Key) -> Option<&Object<RouteSpec>> {
        let routes = match key.kind {
            Kind::HttpRoute => &self.http_routes,
            Kind::GrpcRoute => &self.grpc_routes,
            _ => return None,
        };
        routes.get(&key.name).map(AsRef::as_ref)
    }
}

fn replace<S: Spec>(store: &mut Objects<S>, new: Object<S>) -> Change {
    let same = store.get_mut(&new.meta.name).filter(|old| {
        old.meta == new.meta && old.spec == new.spec && old.unreadable == new.unreadable
    });
    let Some(old) = same else {
        store.insert(new.meta.name.clone(), Box::new(new));
        return Change::Material;
    };
    let is_same_version = old.resource_version == new.resource_version;
    old.take_incidentals(new);
    match is_same_version {
        true => Change::None,
        false => Change::Incidental,
    }
}
