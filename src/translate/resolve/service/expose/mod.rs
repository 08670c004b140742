//! Services that are exposed by annotation. Each gets an HTTPRoute beside its Gateway, and a ReferenceGrant.

mod annotations;
mod generated;
mod parents;

use std::{cell::LazyCell, collections::BTreeMap};

use serde_json::Value;

pub use self::generated::Generated;
use self::{
    annotations::{Service, annotation, asks_for_route, switch},
    generated::{SERVICE_ANNOTATION, local_name},
};
use crate::{
    api::{
        Key, Kind, Name, SERVICE_FINALIZER,
        finding::{Finding, Part, Problem, Reason},
        owned::{self, Action, Owned},
    },
    translate::{options::DefaultGateway, resolve::context::Context},
};

/// What must change so that exactly the annotated Services are exposed.
#[derive(Default)]
pub struct Exposure {
    /// Each generated object to write, with its Service.
    pub actions: Vec<(Name, Key, Action)>,
    /// Services, and whether each should have our finalizer.
    pub finalizers: Vec<(Name, bool)>,
    pub warnings: Vec<Finding>,
    /// The generated objects that should exist, with their Services.
    wanted: BTreeMap<Key, Name>,
}

impl Exposure {
    /// The Service that a route was generated for.
    pub fn service_of(&self, route: &Key) -> Option<&Name> {
        self.wanted.get(route)
    }

    /// The object that a route speaks for.
    pub fn owner_of<'a>(&'a self, route: &'a Key) -> &'a Name {
        self.service_of(route).unwrap_or(&route.name)
    }

    pub fn warn(&mut self, service: &Name, problem: Problem) {
        let service = Key::new(Kind::Service, service);
        self.warnings
            .push(Finding::new(&service, Part::Whole, problem));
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
    let Some(default) = &cx.options.default_gateway else {
        return let_go(cx);
    };
    let existing = Generated::find(cx.snapshot, &cx.installation);
    let involved = |it: &&Service| {
        annotation(it, "expose").is_some() || it.meta.has_finalizer(SERVICE_FINALIZER)
    };
    let all = cx.snapshot.services.values().map(AsRef::as_ref);
    let mut services: Vec<&Service> = all.filter(involved).collect();
    services.sort_by_key(|service| service.meta.seniority());

    for service in services {
        let name = &service.meta.name;
        let has = existing.of(name);
        let exposed = match plan.expose(cx, default, service) {
            Ok(exposed) => exposed,
            Err(Failure::Refused(problem)) => {
                plan.warn(name, problem);
                false
            }
            Err(Failure::Mistake(problem)) => {
                plan.warn(name, problem);
                let kept = has
                    .iter()
                    .filter(|key| parents::still_admit(cx, default, service, key));
                plan.wanted
                    .extend(kept.map(|key| (key.clone(), name.clone())));
                false
            }
        };
        // Whoever else exposes the Service would put its finalizer back.
        let is_theirs =
            !exposed && asks_for_route(service) == Ok(true) && !existing.owns_finalizer(name);
        plan.finalizers
            .extend((!is_theirs).then(|| (name.clone(), exposed || !has.is_empty())));
    }
    for (service, keys) in existing.by_service {
        let unwanted = keys
            .into_iter()
            .filter(|key| !plan.wanted.contains_key(key));
        plan.actions
            .extend(unwanted.map(|key| (service.clone(), key, Action::Delete)));
    }
    plan
}

/// With exposure turned off, what was generated keeps serving, but a Service that is deleted must not hang.
fn let_go(cx: &Context<'_>) -> Exposure {
    let mut plan = Exposure::default();
    let existing = LazyCell::new(|| Generated::find(cx.snapshot, &cx.installation));
    for (name, service) in &cx.snapshot.services {
        let is_held = service.meta.deleting && service.meta.has_finalizer(SERVICE_FINALIZER);
        if is_held && existing.owns_finalizer(name) {
            let has = existing.of(name);
            plan.finalizers.push((name.clone(), !has.is_empty()));
            for key in has {
                plan.actions
                    .push((name.clone(), key.clone(), Action::Delete));
            }
        }
    }
    plan
}

impl Exposure {
    /// Whether the Service is to have a route.
    fn expose(
        &mut self,
        cx: &Context<'_>,
        default: &DefaultGateway,
        service: &Service,
    ) -> Result<bool, Failure> {
        if !asks_for_route(service).map_err(Failure::Refused)? {
            return Ok(false);
        }
        let name = &service.meta.name;
        for problem in annotations::unknown(service) {
            self.warn(name, problem);
        }
        let (gateway, parents) = parents::choose(cx, default, service).map_err(Failure::Refused)?;
        let route = annotations::route(service, &parents).map_err(Failure::Mistake)?;
        let skips_grant = switch(service, "skip-reference-grant").map_err(Failure::Mistake)?;
        self.want(cx, service, Kind::HttpRoute, gateway.namespace(), route)
            .map_err(Failure::Mistake)?;
        if !skips_grant {
            let grant = annotations::grant(service, &gateway);
            if let Err(clash) =
                self.want(cx, service, Kind::ReferenceGrant, name.namespace(), grant)
            {
                self.warn(name, clash);
            }
        }
        if !cx.snapshot.gateways.contains_key(&gateway) {
            let cause = format!("The default Gateway {gateway} does not exist");
            let problem = Problem::new(Reason::GatewayNotFound, cause);
            self.warn(name, problem.cure("create it"));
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
            let cause = format!("{key} would be over 253 characters");
            return Err(Problem::new(Reason::NameTooLong, cause).cure("shorten the Service's name"));
        }
        let foreign = cx.occupant(&key).is_some_and(|it| {
            !owned::is_ours(it, &cx.installation)
                || it.meta.annotation(SERVICE_ANNOTATION) != Some(service.as_str())
        });
        if foreign || self.wanted.contains_key(&key) {
            let cause = format!("{key} is not this Service's, and is left alone");
            return Err(
                Problem::new(Reason::NameConflict, cause).cure("remove it or rename the Service")
            );
        }
        self.wanted.insert(key.clone(), service.clone());
        body["metadata"]["annotations"][SERVICE_ANNOTATION] = service.as_str().into();
        let owned = Owned::new(key, &cx.installation, body);
        if (of.meta.has_finalizer(SERVICE_FINALIZER) || cx.options.offline)
            && !owned.is_in_step(cx.snapshot)
        {
            let (key, action) = owned.apply();
            self.actions.push((service.clone(), key, action));
        }
        Ok(())
    }
}
