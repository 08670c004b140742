//! The reports of listeners, which Gateways and ListenerSets share.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use crate::{
    api::{
        Kind,
        finding::{Condition, ConditionType, Problem, Reason, list},
    },
    translate::resolve::{Binding, Listener, ListenerId},
};

pub struct ListenerReport {
    pub name: String,
    pub kinds: Vec<Kind>,
    pub attached_routes: usize,
    pub conditions: Vec<Condition>,
    pub obstacle: Option<Problem>,
}

/// How many routes each listener has.
pub struct Attached(HashMap<ListenerId, usize>);

impl Attached {
    /// An accepted route counts once for each listener that it reaches.
    pub fn count(bindings: &[Binding]) -> Self {
        let mut counts = HashMap::default();
        let mut reached = HashSet::default();
        for of_route in bindings.chunk_by(|one, other| one.route == other.route) {
            for binding in of_route.iter().filter(|it| it.is_accepted()) {
                reached.extend(binding.attachments.iter().map(|it| it.listener.id));
            }
            for listener in reached.drain() {
                *counts.entry(listener).or_default() += 1;
            }
        }
        Self(counts)
    }
}

/// `refusal` is that of its Gateway.
pub fn report(
    listener: &Listener,
    attached: &Attached,
    refusal: Option<&Problem>,
) -> ListenerReport {
    let mut conditions = vec![
        Condition::unless(
            ConditionType::Accepted,
            listener.rejection.as_ref(),
            "The listener is valid",
        ),
        resolved_refs(listener.unresolved()),
    ];
    if let Some(conflict) = &listener.conflict {
        conditions.push(Condition::reports(ConditionType::Conflicted, conflict));
    }
    if let Some(overlap) = &listener.overlap {
        conditions.push(Condition::reports(ConditionType::OverlappingTls, overlap));
    }
    let obstacle = listener
        .rejection
        .as_ref()
        .or(listener.bad_certificate.as_ref())
        .or(refusal);
    // The Gateway API has a set's listener give its conflict as the reason for all three conditions.
    let reason = match &listener.conflict {
        Some(conflict) if listener.owner.kind == Kind::ListenerSet => conflict.reason,
        _ => Reason::Invalid,
    };
    ListenerReport {
        name: listener.name.clone(),
        kinds: listener.kinds.clone(),
        attached_routes: attached.0.get(&listener.id).copied().unwrap_or_default(),
        conditions,
        obstacle: obstacle.map(|problem| problem.clone().with_reason(reason)),
    }
}

pub fn resolved_refs(problem: Option<&Problem>) -> Condition {
    Condition::unless(
        ConditionType::ResolvedRefs,
        problem,
        "All references are resolved",
    )
}

/// What is wrong with any of an object's listeners.
pub fn invalid(listeners: &[&Rc<Listener>]) -> Option<Problem> {
    let mut faults = Vec::new();
    let mut valid = Vec::new();
    for listener in listeners {
        match &listener.rejection {
            Some(rejection) => faults.push(rejection.clone().within(&listener.name)),
            None => valid.push(&listener.name),
        }
    }
    let faults = Problem::merge(&faults)?;
    let cause = if valid.is_empty() {
        format!("No listener is valid. {faults}")
    } else {
        format!("Serving only {}. {faults}", list(valid, ", "))
    };
    Some(Problem::new(Reason::ListenersNotValid, cause))
}

/// Why a set has no listener that is valid, with a certificate that is valid or yet to come.
pub fn unusable(listeners: &[&Rc<Listener>]) -> Option<Problem> {
    let mut faults = Vec::new();
    for listener in listeners {
        let fault = match (&listener.rejection, &listener.bad_certificate) {
            (Some(rejection), _) => rejection.clone(),
            (None, Some(problem)) if !listener.awaits_certificate => problem
                .clone()
                .within("its routes are served, but its certificate is not valid"),
            (None, _) => return None,
        };
        faults.push(fault.within(&listener.name));
    }
    let cause = format!("No listener is valid. {}", Problem::merge(&faults)?);
    Some(Problem::new(Reason::ListenersNotValid, cause))
}
