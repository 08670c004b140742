//! Which listeners a parentRef reaches, and under which hostnames.

use std::rc::Rc;

use crate::{
    api::{
        Key, Kind, Reference,
        finding::{Problem, Reason, list},
    },
    routing::Hostname,
    translate::resolve::{
        context::Context,
        gateway::{
            Gateway,
            listener::{self, Listener},
        },
    },
};

/// One of a route's hostnames, intersected with that of a listener.
#[derive(Clone)]
pub struct Attachment {
    pub hostname: Hostname,
    /// One that is not accepted counts the route, and serves nothing.
    pub listener: Rc<Listener>,
}

impl Attachment {
    pub fn is_served(&self) -> bool {
        self.listener.serves(&self.hostname)
    }

    /// Splits sorted attachments into those of each hostname.
    pub fn by_hostname(all: &[Self]) -> impl Iterator<Item = (&Hostname, &[Self])> {
        let groups = all.chunk_by(|one, other| one.hostname == other.hostname);
        groups.filter_map(|group| Some((&group.first()?.hostname, group)))
    }
}

/// Narrows the listeners in three steps, and reports the step that leaves none. Sorted by hostname.
pub fn attach(
    cx: &Context<'_>,
    route: &Key,
    hostnames: &[Hostname],
    parent: &Reference,
    gateway: &Gateway,
) -> Result<Vec<Attachment>, Problem> {
    let owner = accepted_parent(route, parent, gateway)?;
    let mut listeners = gateway.listeners_of(&owner);
    listeners.retain(|listener| listener::is_selected(&listener.name, listener.port, parent));
    if listeners.is_empty() {
        let describe =
            |listener: &Rc<Listener>| format!("{} on port {}", listener.name, listener.port);
        let has = list(gateway.listeners_of(&owner).into_iter().map(describe), ", ");
        let cause =
            format!("{owner} has no listener with that sectionName and port (it has {has})");
        return Err(Problem::new(Reason::NoMatchingParent, cause));
    }

    let (kind, namespace) = (route.kind, route.name.namespace());
    let attaches_as = if kind == Kind::Ingress {
        Kind::HttpRoute
    } else {
        kind
    };
    listeners.retain(|listener| {
        listener.kinds.contains(&attaches_as) && listener.admission.admits(cx.snapshot, namespace)
    });
    if listeners.is_empty() {
        let cause = format!("{owner} admits no {kind} from namespace {namespace} here");
        return Err(
            Problem::new(Reason::NotAllowedByListeners, cause).cure("see its allowedRoutes")
        );
    }

    let mut attachments = Vec::new();
    for listener in &listeners {
        let Some(allowed) = &listener.hostname else {
            continue;
        };
        for hostname in hostnames.iter().filter_map(|own| own.intersect(allowed)) {
            attachments.push(Attachment {
                hostname: hostname.clone(),
                listener: Rc::clone(listener),
            });
        }
    }
    if attachments.is_empty() {
        let has = list(listeners.iter().flat_map(|it| &it.hostname), ", ");
        let cause = format!("None of the route's hostnames is within those of {owner} ({has})");
        return Err(Problem::new(Reason::NoMatchingListenerHostname, cause));
    }
    attachments.sort_by(|one, other| one.hostname.cmp(&other.hostname));
    Ok(attachments)
}

/// The Gateway, or the one of its sets that a parentRef names.
fn accepted_parent(route: &Key, parent: &Reference, gateway: &Gateway) -> Result<Key, Problem> {
    let name = parent.target(route.name.namespace());
    let mut sets = gateway.sets.iter().flatten();
    let (key, rejection) =
        match sets.find(|set| parent.names(Kind::ListenerSet) && set.key.name == name) {
            Some(set) => (set.key.clone(), &set.rejection),
            None => (gateway.key(), &gateway.rejection),
        };
    match rejection {
        Some(rejection) => {
            let problem = rejection.clone().with_reason(Reason::NoMatchingParent);
            Err(problem.within(format_args!("{key} is not accepted")))
        }
        None => Ok(key),
    }
}
