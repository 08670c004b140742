//! Tells the changes that could alter the last translation from those that cannot. The others must not put a resync
//! off either, or churn in objects that are not ours would delay our changes.

use crate::{
    api::{
        EXPOSE_PREFIX, GATEWAY_GROUP, Key, Kind, Name, SERVICE_FINALIZER,
        endpoints::SERVICE_LABEL,
        owned,
        snapshot::{Change, Snapshot},
    },
    translate::{Options, Translation, concerns_us, connector::connector_of_table, missing_parent},
};

pub struct Relevance<'a> {
    pub snapshot: &'a Snapshot,
    pub translation: &'a Translation,
    pub options: &'a Options,
    pub installation: &'a str,
    pub ledger: &'a Name,
}

impl Relevance<'_> {
    /// `was_involved`: the last plan had something to say about the object.
    pub fn calls_for_resync(&self, key: &Key, change: Change, was_involved: bool) -> bool {
        let (reads, is_material) = (&self.translation.reads, change == Change::Material);
        match key.kind {
            Kind::Secret if self.is_output(key) => reads.secrets.contains(&key.name),
            // Only its version shows that a Secret's content has changed.
            Kind::Secret => was_involved || self.is_owned(key) || reads.secrets.contains(&key.name),
            Kind::ConfigMap => {
                is_material
                    && (reads.config_maps.contains(&key.name) || self.is_ca_bundle(&key.name))
            }
            Kind::EndpointSlice => {
                is_material && (reads.slices.contains(&key.name) || self.is_of_sticky_service(key))
            }
            // These have no generation to show an edit by, and only ours are watched.
            kind if kind.grants_access() => change != Change::None,
            Kind::Crd => {
                let is_guards =
                    |kind: &Kind| kind.guards_any_class() && kind.crd_name() == key.name.as_str();
                is_material
                    && (key.name.as_str().ends_with(GATEWAY_GROUP)
                        || Kind::ALL.iter().any(is_guards))
            }
            Kind::Service => {
                is_material
                    && (was_involved
                        || reads.services.contains(&key.name)
                        || self.asks_exposure(key))
            }
            Kind::HttpRoute | Kind::GrpcRoute if !was_involved => {
                self.involves_us(key)
                    || self.translation.unparented.contains(key)
                    || (is_material && (self.is_owned(key) || reads.generated.contains(key)))
            }
            Kind::Ingress if !was_involved => {
                let ingress = self.snapshot.ingresses.get(&key.name);
                ingress.is_some_and(|ingress| concerns_us(self.snapshot, self.options, ingress))
            }
            _ => is_material,
        }
    }

    /// Whether it alters the decision and not the translation, as a connector's pods and the ledger do.
    pub fn calls_for_decision(&self, key: &Key) -> bool {
        (key.kind == Kind::Deployment && self.is_owned(key)) || self.is_output(key)
    }

    /// The ledger and the proxies' tables are read only when a term begins.
    fn is_output(&self, key: &Key) -> bool {
        let connector = connector_of_table(&key.name);
        let is_table = || {
            connector.is_some_and(|connector| self.is_owned(&Key::new(Kind::Secret, &connector)))
        };
        key.kind == Kind::Secret && (key.name == *self.ledger || is_table())
    }

    fn is_owned(&self, key: &Key) -> bool {
        self.snapshot
            .get(key)
            .is_some_and(|object| owned::is_ours(object, self.installation))
    }

    fn is_ca_bundle(&self, config_map: &Name) -> bool {
        self.snapshot.tls_policies.iter().any(|(name, policy)| {
            let references = &policy.spec.validation.ca_certificate_refs;
            name.namespace() == config_map.namespace()
                && references.iter().any(|it| &*it.name == config_map.local())
        })
    }

    fn is_of_sticky_service(&self, slice: &Key) -> bool {
        let object = self.snapshot.get(slice);
        let service = object.and_then(|it| it.meta.label(SERVICE_LABEL));
        let sticky = &self.translation.reads.sticky_services;
        service.is_some_and(|it| sticky.contains(&Name::new(slice.name.namespace(), it)))
    }

    fn asks_exposure(&self, service: &Key) -> bool {
        self.snapshot.get(service).is_some_and(|service| {
            let mut annotations = service.meta.annotations.keys();
            let is_annotated = annotations.any(|key| key.starts_with(EXPOSE_PREFIX));
            (is_annotated && self.options.default_gateway.is_some())
                || service.meta.has_finalizer(SERVICE_FINALIZER)
        })
    }

    fn involves_us(&self, key: &Key) -> bool {
        let gateways = &self.translation.gateways;
        let is_ours = |name| gateways.binary_search_by(|it| it.name.cmp(&name)).is_ok();
        self.snapshot.route(key).is_some_and(|route| {
            let parents = route.spec.parent_refs.iter();
            let mut named =
                parents.filter_map(|it| self.snapshot.gateway_of(it, key.name.namespace()));
            named.any(is_ours)
                || missing_parent(self.snapshot, route).is_some()
                || route.status_mentions(&self.options.quoted_controller())
        })
    }
}
