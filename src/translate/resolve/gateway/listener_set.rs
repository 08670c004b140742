//! ListenerSets: which of them a Gateway takes listeners from.

use super::listener::{Admission, Merged, check_listeners};
use crate::{
    api::{
        Key, Kind, Name, Object,
        finding::{Problem, Reason},
        gateway::{GatewaySpec, ListenerSetSpec, ListenerSpec},
    },
    translate::resolve::context::Context,
};

pub struct ListenerSet {
    pub key: Key,
    /// Why none of its listeners is among the Gateway's.
    pub rejection: Option<Problem>,
    pub has_tls_options: bool,
}

/// Judges the sets that name a Gateway, oldest first, and adds the listeners of those that it takes.
pub fn merge(
    cx: &Context<'_>,
    gateway: &Object<GatewaySpec>,
    is_accepted: bool,
    merged: &mut Merged<'_>,
) -> Vec<ListenerSet> {
    let name = &gateway.meta.name;
    let names_it = |set: &&Object<ListenerSetSpec>| {
        let parent = &set.spec.parent_ref;
        parent.is(Kind::Gateway) && parent.target(set.meta.name.namespace()) == *name
    };
    let all = cx.snapshot.listener_sets.values().map(AsRef::as_ref);
    let mut objects: Vec<_> = all.filter(names_it).collect();
    objects.sort_by_key(|set| set.meta.seniority());

    let allowed = &gateway.spec.allowed_listeners.namespaces;
    let admission = match allowed.from.as_deref() {
        None | Some("None") => None,
        Some(_) => Some(Admission::new(allowed, name)),
    };
    let mut sets = Vec::new();
    for object in objects {
        let key = Key::new(Kind::ListenerSet, &object.meta.name);
        let rejection = check_allowed(cx, name, admission.as_ref(), key.name.namespace())
            .and_then(|()| check_parent(gateway, is_accepted))
            .and_then(|()| check_listeners(object.unreadable.as_deref(), &object.spec.listeners))
            .err();
        if rejection.is_none() {
            merged.add(cx, &key, &object.spec.listeners);
        }
        let mut listeners = object.spec.listeners.iter();
        sets.push(ListenerSet {
            key,
            rejection,
            has_tls_options: listeners.any(ListenerSpec::has_tls_options),
        });
    }
    sets
}

/// The sets that have a status of ours, and name a Gateway that does not exist. Nobody else would mend it.
pub fn orphans(cx: &Context<'_>) -> Vec<(Key, Problem)> {
    let mut orphans = Vec::new();
    for (name, set) in &cx.snapshot.listener_sets {
        let gateway = set.spec.parent_ref.target(name.namespace());
        if set.is_written_by_us && !cx.snapshot.gateways.contains_key(&gateway) {
            let cause = format!("Gateway {gateway} does not exist");
            let problem =
                Problem::new(Reason::ParentNotAccepted, cause).cure("mend spec.parentRef");
            orphans.push((Key::new(Kind::ListenerSet, name), problem));
        }
    }
    orphans
}

fn check_allowed(
    cx: &Context<'_>,
    gateway: &Name,
    admission: Option<&Admission>,
    namespace: &str,
) -> Result<(), Problem> {
    match admission {
        Some(admission) if admission.admits(cx.snapshot, namespace) => Ok(()),
        Some(Admission::Nobody(fault)) => {
            let problem = fault.clone().with_reason(Reason::NotAllowed);
            Err(problem.within(format_args!(
                "Gateway {gateway}, allowedListeners.namespaces"
            )))
        }
        _ => {
            let cause =
                format!("Gateway {gateway} allows no ListenerSet from namespace {namespace}");
            Err(Problem::new(Reason::NotAllowed, cause).cure("see its allowedListeners"))
        }
    }
}

fn check_parent(gateway: &Object<GatewaySpec>, is_accepted: bool) -> Result<(), Problem> {
    if is_accepted && !gateway.meta.deleting {
        return Ok(());
    }
    let cause = format!(
        "Gateway {} is not accepted, or is being deleted",
        gateway.meta.name
    );
    Err(Problem::new(Reason::ParentNotAccepted, cause).cure("see its status"))
}
