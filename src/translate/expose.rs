//! Services that are exposed by annotation. Each gets an HTTPRoute beside its Gateway, and a ReferenceGrant.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::{Value, json};

use super::{
    DefaultGateway, Problem, RouteReport,
    context::Context,
    kinds::ACCEPTED,
    listener::{self, Admission},
    owned::{self, Action, Owned},
};
use crate::{
    api::{EXPOSE_PREFIX, GATEWAY_GROUP, Key, Kind, Name, Object, Reference, SERVICE_FINALIZER, backend::ServiceSpec},
    ingress::Hostname,
    snapshot::Snapshot,
};

/// On a generated object: the Service that it is for.
const SERVICE_ANNOTATION: &str = "tunnelgate.dev/service";
const ANNOTATIONS: [&str; 7] =
    ["expose", "hostname", "gateway", "gateway-namespace", "section-name", "port", "skip-reference-grant"];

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
    /// The annotations cannot be followed. What the Service has keeps working.
    Mistake(Problem),
}

fn mistake(message: String) -> Failure {
    Failure::Mistake(Problem::new("InvalidAnnotation", message))
}

pub fn plan(cx: &Context<'_>) -> Exposure {
    let mut plan = Exposure::default();
    let Some(default) = &cx.options.default_gateway else { return let_go(cx) };
    let existing = generated(cx.snapshot, &cx.installation);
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
                plan.wanted.extend(has.iter().map(|key| (key.clone(), name.clone())));
                false
            }
        };
        plan.finalizers.push((name.clone(), exposed || !has.is_empty()));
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
        if service.meta.deleting || !switch(service, "expose").map_err(Failure::Refused)? {
            return Ok(false);
        }
        let name = &service.meta.name;
        let unknown = service.meta.annotations.keys().filter_map(|key| key.strip_prefix(EXPOSE_PREFIX));
        self.warnings.extend(unknown.filter(|key| !ANNOTATIONS.contains(key)).map(|key| {
            let message = format!("{EXPOSE_PREFIX}{key} is unknown; use {}", ANNOTATIONS.join(", "));
            (name.clone(), Problem::new("InvalidAnnotation", message))
        }));
        let (gateway, parents) = parents(cx, default, service).map_err(Failure::Refused)?;
        let route = route(service, &parents)?;
        let skips_grant = switch(service, "skip-reference-grant").map_err(Failure::Mistake)?;
        self.want(cx, service, Kind::HttpRoute, gateway.namespace(), route).map_err(Failure::Mistake)?;
        if !skips_grant {
            let clash = self.want(cx, service, Kind::ReferenceGrant, name.namespace(), grant(service, &gateway)).err();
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

fn annotation<'a>(service: &'a Service, key: &str) -> Option<&'a str> {
    let mut all = service.meta.annotations.iter();
    all.find(|(full, _)| full.strip_prefix(EXPOSE_PREFIX) == Some(key))
        .map(|(_, it)| it.trim())
        .filter(|it| !it.is_empty())
}

fn switch(service: &Service, key: &str) -> Result<bool, Problem> {
    let text = annotation(service, key).unwrap_or("false");
    let message = || format!("{EXPOSE_PREFIX}{key} is {text:?}; use \"true\" or \"false\"");
    text.parse().map_err(|_| Problem::new("InvalidAnnotation", message()))
}

/// The route lives in the Gateway's namespace, where `allowedRoutes` cannot see who asked for it. So a Service that
/// picks its own Gateway or listener gets only the listeners that admit the Service's namespace.
fn parents(cx: &Context<'_>, default: &DefaultGateway, service: &Service) -> Result<(Name, Vec<Reference>), Problem> {
    let name = Name::new(
        annotation(service, "gateway-namespace").unwrap_or(default.name.namespace()),
        annotation(service, "gateway").unwrap_or(default.name.local()),
    );
    let section = annotation(service, "section-name").or(default.section.as_deref());
    let parent = |section: Option<&str>| Reference {
        section_name: section.map(Box::from),
        ..Reference::to(Kind::Gateway, &name)
    };
    let whole = parent(section);
    if name == default.name && section == default.section.as_deref() {
        return Ok((name, vec![whole]));
    }
    let missing = || Problem::new("GatewayNotFound", format!("Gateway {name} does not exist; check the annotations"));
    let listeners = &cx.snapshot.gateways.get(&name).ok_or_else(missing)?.spec.listeners;
    let namespace = service.meta.name.namespace();
    let (admitting, closed): (Vec<_>, Vec<_>) = listeners
        .iter()
        .filter(|it| listener::is_selected(it, &whole))
        .partition(|it| Admission::new(&it.allowed_routes.namespaces, &name).admits(cx.snapshot, namespace));
    if admitting.is_empty() {
        let listener = section.map_or_else(|| "listener".to_owned(), |section| format!("listener {section:?}"));
        let message =
            format!("Gateway {name} has no {listener} that admits namespace {namespace}; see its allowedRoutes");
        return Err(Problem::new("NotAllowedByListeners", message));
    }
    let sections: BTreeSet<&str> = admitting.iter().map(|it| it.name.as_str()).collect();
    let parents = if closed.is_empty() { vec![whole] } else { sections.into_iter().map(Some).map(parent).collect() };
    Ok((name, parents))
}

fn route(service: &Service, parents: &[Reference]) -> Result<Value, Failure> {
    let hostname = annotation(service, "hostname")
        .ok_or_else(|| mistake(format!("{EXPOSE_PREFIX}hostname is missing; add it")))?;
    Hostname::parse(hostname).map_err(|why| mistake(format!("{EXPOSE_PREFIX}{why}")))?;
    let asked = annotation(service, "port");
    let mut ports = service.spec.ports.iter();
    let port = ports.find(|port| asked.is_none_or(|asked| *asked == *port.name || asked == port.port.to_string()));
    let port = port.ok_or_else(|| {
        let (asked, has) = (asked.unwrap_or("to expose"), service.spec.describe_ports());
        mistake(format!("The Service has no port {asked} (it has {has}); see {EXPOSE_PREFIX}port"))
    })?;
    let backend = Reference { port: Some(port.port), ..Reference::to(Kind::Service, &service.meta.name) };
    let rule = json!({"matches": [{"path": {"type": "PathPrefix", "value": "/"}}], "backendRefs": [backend]});
    Ok(json!({"spec": {"parentRefs": parents, "hostnames": [hostname], "rules": [rule]}}))
}

fn grant(service: &Service, gateway: &Name) -> Value {
    let name = service.meta.name.local();
    let owner =
        json!({"apiVersion": "v1", "kind": "Service", "name": name, "uid": service.meta.uid, "controller": true});
    json!({
        "metadata": {"ownerReferences": [owner]},
        "spec": {
            "from": [{"group": GATEWAY_GROUP, "kind": "HTTPRoute", "namespace": gateway.namespace()}],
            "to": [{"group": "", "kind": "Service", "name": name}],
        },
    })
}
