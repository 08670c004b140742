//! Services that are exposed by annotation. Each gets an HTTPRoute beside its Gateway, and a ReferenceGrant.

mod annotations;
mod parents;

use std::collections::{BTreeMap, HashSet};

use serde_json::Value;

use self::annotations::{annotation, asks_for_route, switch};
use super::{
    DefaultGateway, Problem, RouteReport,
    context::Context,
    kinds::ACCEPTED,
    owned::{self, Action, Owned},
};
use crate::{
    api::{Key, Kind, Name, Object, SERVICE_FINALIZER, backend::ServiceSpec},
    snapshot::Snapshot,
};

/// On a generated object: the Service that it is for.
const SERVICE_ANNOTATION: &str = "tunnelgate.dev/service";

type Service = Object<ServiceSpec>;

/// What must change so that exactly the annotated Services are exposed.
#[derive(Default)]
pub struct Exposure {
    /// Each generated object to write, with its Service.
    pub actions: Vec<(Name, Key, Action)>,
    /// Services, and whether each should have our finalizer.
    pub finalizers: Vec<(Name, bool)>,
    pub warnings: Vec<(Name, Problem)>,
    /// The generated objects that should exist, with their Services.
    wanted: BTreeMap<Key, Name>,
}

impl Exposure {
    /// The namespace of the Service that a route was generated for.
    pub(super) fn tenant(&self, route: &Key) -> Option<&str> {
        self.wanted.get(route).map(Name::namespace)
    }

    /// A Service's owner may not be able to see its route, so a refusal is repeated on the Service.
    pub(super) fn relay_refusals(&mut self, routes: &[RouteReport]) {
        for (route, service) in routes.iter().filter_map(|route| Some((route, self.wanted.get(&route.key)?))) {
            let conditions = route.parents.iter().flat_map(|parent| parent.state.conditions());
            self.warnings.extend(conditions.filter(|it| it.kind == ACCEPTED && it.is_problem()).map(|refusal| {
                (
                    service.clone(),
                    Problem::new(refusal.reason, format!("{} is not accepted: {}", route.key, refusal.message)),
                )
            }));
        }
    }
}

enum Failure {
    /// The Service may not be exposed like this, so what it has is withdrawn.
    Refused(Problem),
    /// The annotations cannot be followed. What the Service has keeps working, for as long as it is admitted.
    Mistake(Problem),
}

pub fn plan(cx: &Context<'_>) -> Exposure {
    let mut plan = Exposure::default();
    let Some(default) = &cx.options.default_gateway else { return let_go(cx) };
    let (existing, is_ours) =
        (generated(cx.snapshot, &cx.installation), finalized_by_us(cx.snapshot, &cx.installation));
    let involved = |it: &&Service| annotation(it, "expose").is_some() || it.meta.has_finalizer(SERVICE_FINALIZER);
    let mut services: Vec<&Service> = cx.snapshot.services.values().map(AsRef::as_ref).filter(involved).collect();
    services.sort_by_key(|service| service.meta.seniority());

    for service in services {
        let name = &service.meta.name;
        let has = existing.get(name).map_or(&[][..], Vec::as_slice);
        let exposed = match plan.expose(cx, default, service) {
            Ok(exposed) => exposed,
            Err(Failure::Refused(problem)) => {
                plan.warnings.push((name.clone(), problem));
                false
            }
            Err(Failure::Mistake(problem)) => {
                plan.warnings.push((name.clone(), problem));
                let kept = has.iter().filter(|key| parents::still_admit(cx, default, service, key));
                plan.wanted.extend(kept.map(|key| (key.clone(), name.clone())));
                false
            }
        };
        // Whoever else exposes the Service would put its finalizer back.
        let is_theirs = !exposed && !is_ours(name) && asks_for_route(service) == Ok(true);
        plan.finalizers.extend((!is_theirs).then(|| (name.clone(), exposed || !has.is_empty())));
    }
    for (service, keys) in existing {
        let unwanted = keys.into_iter().filter(|key| !plan.wanted.contains_key(key));
        plan.actions.extend(unwanted.map(|key| (service.clone(), key, Action::Delete)));
    }
    plan
}

/// With exposure turned off, what was generated keeps serving, but a Service that is deleted must not hang.
fn let_go(cx: &Context<'_>) -> Exposure {
    let mut plan = Exposure::default();
    let services = cx.snapshot.services.values().map(|service| &service.meta);
    let deleted: Vec<_> = services.filter(|it| it.deleting && it.has_finalizer(SERVICE_FINALIZER)).collect();
    if !deleted.is_empty() {
        let (mut existing, is_ours) =
            (generated(cx.snapshot, &cx.installation), finalized_by_us(cx.snapshot, &cx.installation));
        for name in deleted.into_iter().map(|service| &service.name).filter(|name| is_ours(name)) {
            let has = existing.remove(name).unwrap_or_default();
            plan.finalizers.push((name.clone(), !has.is_empty()));
            plan.actions.extend(has.into_iter().map(|key| (name.clone(), key, Action::Delete)));
        }
    }
    plan
}

/// Tells whether a Service's finalizer is ours to remove. Others use the same name, and then have made its route.
pub fn finalized_by_us<'a>(snapshot: &'a Snapshot, installation: &str) -> impl Fn(&Name) -> bool + use<'a> {
    let ours = generated(snapshot, installation);
    let routes: HashSet<&str> = snapshot.http_routes.keys().map(Name::local).collect();
    move |service| ours.contains_key(service) || !routes.contains(&*local_name(Kind::HttpRoute, service))
}

/// The objects that this installation generated, by Service.
fn generated(snapshot: &Snapshot, installation: &str) -> BTreeMap<Name, Vec<Key>> {
    let mut by_service: BTreeMap<Name, Vec<Key>> = BTreeMap::new();
    for kind in [Kind::HttpRoute, Kind::ReferenceGrant] {
        for object in snapshot.all(kind).filter(|object| owned::is_ours(object, installation)) {
            let Some(service) = object.meta.annotation(SERVICE_ANNOTATION).map(Name::of) else { continue };
            // A copy of a generated object, under another name, is its author's.
            if object.meta.name.local() == local_name(kind, &service) {
                by_service.entry(service).or_default().push(Key::new(kind, &object.meta.name));
            }
        }
    }
    by_service
}

/// The name of a Service's route or grant.
fn local_name(kind: Kind, service: &Name) -> String {
    let (namespace, name) = (service.namespace(), service.local());
    if kind == Kind::HttpRoute { format!("{namespace}-{name}") } else { format!("{name}-backend") }
}

impl Exposure {
    /// Whether the Service is to have a route.
    fn expose(&mut self, cx: &Context<'_>, default: &DefaultGateway, service: &Service) -> Result<bool, Failure> {
        if !asks_for_route(service).map_err(Failure::Refused)? {
            return Ok(false);
        }
        let name = &service.meta.name;
        self.warnings.extend(annotations::unknown(service).map(|problem| (name.clone(), problem)));
        let (gateway, parents) = parents::choose(cx, default, service).map_err(Failure::Refused)?;
        let route = annotations::route(service, &parents).map_err(Failure::Mistake)?;
        let skips_grant = switch(service, "skip-reference-grant").map_err(Failure::Mistake)?;
        self.want(cx, service, Kind::HttpRoute, gateway.namespace(), route).map_err(Failure::Mistake)?;
        if !skips_grant {
            let grant = annotations::grant(service, &gateway);
            let clash = self.want(cx, service, Kind::ReferenceGrant, name.namespace(), grant).err();
            self.warnings.extend(clash.map(|problem| (name.clone(), problem)));
        }
        if !cx.snapshot.gateways.contains_key(&gateway) {
            let message = format!("The default Gateway {gateway} does not exist; create it");
            self.warnings.push((name.clone(), Problem::new("GatewayNotFound", message)));
        }
        Ok(true)
    }

    fn want(
        &mut self,
        cx: &Context<'_>,
        of: &Service,
        kind: Kind,
        namespace: &str,
        mut body: Value,
    ) -> Result<(), Problem> {
        let service = &of.meta.name;
        let key = Key::new(kind, &Name::new(namespace, &local_name(kind, service)));
        if key.name.local().len() > 253 {
            return Err(Problem::new(
                "NameTooLong",
                format!("{key} would be over 253 characters; shorten the Service's name"),
            ));
        }
        let foreign = cx.occupant(&key).is_some_and(|it| {
            !owned::is_ours(it, &cx.installation) || it.meta.annotation(SERVICE_ANNOTATION) != Some(service.as_str())
        });
        if foreign || self.wanted.contains_key(&key) {
            let message = format!("{key} is not this Service's, and is left alone; remove it or rename the Service");
            return Err(Problem::new("NameConflict", message));
        }
        self.wanted.insert(key.clone(), service.clone());
        body["metadata"]["annotations"][SERVICE_ANNOTATION] = service.as_str().into();
        let owned = Owned::new(key, &cx.installation, body);
        if (of.meta.has_finalizer(SERVICE_FINALIZER) || cx.options.offline) && !owned.is_in_step(cx.snapshot) {
            let (key, action) = owned.apply();
            self.actions.push((service.clone(), key, action));
        }
        Ok(())
    }
}
