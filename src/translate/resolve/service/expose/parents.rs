//! The listeners that a Service's route may name.
//!
//! The route lives in the Gateway's namespace, where `allowedRoutes` cannot see who asked for it. So a Service that
//! picks its own Gateway or listener gets only the listeners that admit the Service's namespace.

use std::collections::BTreeSet;

use super::annotations::{Service, annotation};
use crate::{
    api::{
        Key, Kind, Name, Reference,
        finding::{Problem, Reason},
    },
    translate::{
        options::DefaultGateway,
        resolve::{
            context::Context,
            gateway::listener::{self, Admission},
        },
    },
};

/// The Gateway that the annotations ask for, and the route's parentRefs.
pub fn choose(
    cx: &Context<'_>,
    default: &DefaultGateway,
    service: &Service,
) -> Result<(Name, Vec<Reference>), Problem> {
    let name = Name::new(
        annotation(service, "gateway-namespace").unwrap_or(default.name.namespace()),
        annotation(service, "gateway").unwrap_or(default.name.local()),
    );
    let section = annotation(service, "section-name").or(default.section.as_deref());
    admitting(cx, default, service, &name, section).map(|parents| (name, parents))
}

/// Whether the Service could ask today for every parent that a generated object has. A grant has none.
pub fn still_admit(
    cx: &Context<'_>,
    default: &DefaultGateway,
    service: &Service,
    generated: &Key,
) -> bool {
    let Some(route) = cx.snapshot.route(generated) else {
        return true;
    };
    route.spec.parent_refs.iter().all(|parent| {
        let gateway = parent.target(generated.name.namespace());
        let section = parent.section_name.as_deref();
        let allowed = admitting(cx, default, service, &gateway, section).unwrap_or_default();
        allowed
            .iter()
            .any(|it| it.section_name.as_deref() == section)
    })
}

fn admitting(
    cx: &Context<'_>,
    default: &DefaultGateway,
    service: &Service,
    name: &Name,
    section: Option<&str>,
) -> Result<Vec<Reference>, Problem> {
    let parent = |section: Option<&str>| Reference {
        section_name: section.map(Box::from),
        ..Reference::to(Kind::Gateway, name)
    };
    let whole = parent(section);
    if *name == default.name && section == default.section.as_deref() {
        return Ok(vec![whole]);
    }
    let Some(gateway) = cx.snapshot.gateways.get(name) else {
        let cause = format!("Gateway {name} does not exist");
        return Err(Problem::new(Reason::GatewayNotFound, cause).cure("check the annotations"));
    };
    let listeners = &gateway.spec.listeners;
    let namespace = service.meta.name.namespace();
    let (admitting, closed): (Vec<_>, Vec<_>) = listeners
        .iter()
        .filter(|it| listener::is_selected(&it.name, it.port, &whole))
        .partition(|it| {
            Admission::new(&it.allowed_routes.namespaces, name).admits(cx.snapshot, namespace)
        });
    if admitting.is_empty() {
        let listener = section.map_or_else(
            || "listener".to_owned(),
            |section| format!("listener {section:?}"),
        );
        let cause = format!("Gateway {name} has no {listener} that admits namespace {namespace}");
        return Err(
            Problem::new(Reason::NotAllowedByListeners, cause).cure("see its allowedRoutes")
        );
    }
    let sections: BTreeSet<&str> = admitting.iter().map(|it| it.name.as_str()).collect();
    Ok(if closed.is_empty() {
        vec![whole]
    } else {
        sections.into_iter().map(Some).map(parent).collect()
    })
}
