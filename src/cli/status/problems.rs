//! What is broken: the daemon's own conditions, and what no condition says.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::Value;

use crate::{
    api::{
        AnyObject, Key, Kind, Name,
        endpoints::SERVICE_LABEL,
        files::absent,
        finding::{ConditionType, Reason},
    },
    cli::view::View,
    status,
    status::stored::{self, StoredCondition},
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ProblemRow {
    #[serde(skip)]
    pub key: Key,
    pub object: String,
    pub reason: String,
    /// With its cure.
    pub message: String,
    /// False for what is served, though not quite as written.
    pub is_fault: bool,
}

/// Causes come before what follows from them. Unless it `knows_gateways`, classes and Gateways are only assumed.
pub fn find(view: &View, knows_gateways: bool) -> Vec<ProblemRow> {
    let mut statuses = Vec::from_iter(status::compose(&view.translation, &[]));
    statuses.sort_by(|(one, _), (other, _)| one.cmp(other));
    let (mut rows, mut unjudged) = (Vec::new(), Vec::new());
    for (key, predicted) in statuses {
        let Some(object) = view.snapshot.get(&key) else {
            continue;
        };
        let is_assumed = !knows_gateways && object.meta.uid.is_empty();
        if is_assumed {
            continue;
        }
        let mut problems = Vec::new();
        let is_unjudged = if key.kind == Kind::Ingress {
            // It has no conditions, so ours stand in for the daemon's.
            for it in predicted.conditions().filter(|it| it.is_problem()) {
                problems.push((it.kind, it.reason.to_string(), it.message.to_string()));
            }
            problems.is_empty() && !has_address(object)
        } else {
            let stored = view.stored_conditions(&key).into_iter();
            for it in stored.filter(StoredCondition::is_problem) {
                problems.push((it.kind, it.reason, it.message));
            }
            predicted.conditions().next().is_some()
                && stored::is_behind(object, &view.options.controller)
        };
        add(&mut rows, &key, problems);
        if is_unjudged {
            unjudged.push(key);
        }
    }
    rows.splice(..0, unjudged.first().map(|key| behind(key, unjudged.len())));
    if knows_gateways {
        rows.extend(without_a_parent(view));
    }
    rows.extend(backends_without_pods(view));
    rows.sort_by_key(|it| !it.is_fault);
    rows
}

/// It bears on every namespace, so it has the key of no namespaced object.
fn behind(first: &Key, count: usize) -> ProblemRow {
    let message = format!(
        "The daemon has yet to report on {count} in all, so what is shown may not be in force. If this lasts, see the Gateway and the daemon's pods"
    );
    ProblemRow {
        key: Key::new(Kind::GatewayClass, &Name::default()),
        ..fault(first, "NotJudged", message)
    }
}

/// No controller writes a status on these.
fn without_a_parent(view: &View) -> Vec<ProblemRow> {
    let mut rows = Vec::new();
    if view.translation.classes.is_empty() {
        let message = format!(
            "None has the controllerName {}; create one, or pass --controller-name",
            view.options.controller
        );
        let key = Key::new(Kind::GatewayClass, &Name::default());
        rows.push(ProblemRow {
            object: Kind::GatewayClass.to_string(),
            ..fault(&key, "NotFound", message)
        });
    }
    let reason = Reason::NoMatchingParent.as_str();
    for (gateway, absent) in absent::gateways(&view.snapshot) {
        let message =
            format!("Gateway {gateway} does not exist; mend parentRefs, and its namespace");
        for route in &absent.routes {
            let stored = view.stored_conditions(route);
            if !stored.iter().any(StoredCondition::is_problem) {
                rows.push(fault(route, reason, &message));
            }
        }
    }
    let message = "It names no IngressClass that exists, and has no address; mend ingressClassName";
    for (name, ingress) in &view.snapshot.ingresses {
        if view.snapshot.class_of(ingress).is_none() && !has_address(&**ingress) {
            rows.push(fault(&Key::new(Kind::Ingress, name), reason, message));
        }
    }
    rows
}

fn has_address(ingress: &AnyObject) -> bool {
    let status: Value = ingress.status();
    status.pointer("/loadBalancer/ingress/0").is_some()
}

fn fault(key: &Key, reason: &str, message: impl Into<String>) -> ProblemRow {
    ProblemRow {
        key: key.clone(),
        object: key.to_string(),
        reason: reason.to_owned(),
        message: message.into(),
        is_fault: true,
    }
}

fn add(
    rows: &mut Vec<ProblemRow>,
    key: &Key,
    mut conditions: Vec<(ConditionType, String, String)>,
) {
    conditions.sort_by_key(|(kind, ..)| *kind == ConditionType::Programmed);
    let first = rows.len();
    for (kind, reason, message) in conditions {
        let follows = kind == ConditionType::Programmed
            && reason == Reason::Invalid.as_str()
            && rows.len() > first;
        // A class's or a Gateway's trouble is repeated by all that is on it.
        let is_wider = |row: &ProblemRow| {
            row.key == *key || !row.key.kind.is_namespaced() || row.key.kind == Kind::Gateway
        };
        let is_repeated = rows
            .iter()
            .any(|row| is_wider(row) && message.contains(&row.message));
        if !follows && !is_repeated {
            rows.push(ProblemRow {
                is_fault: kind != ConditionType::Degraded,
                ..fault(key, &reason, message)
            });
        }
    }
}

/// A Service that has no EndpointSlice is not known to lack pods.
fn backends_without_pods(view: &View) -> Vec<ProblemRow> {
    let mut has_pods: BTreeMap<Name, bool> = BTreeMap::new();
    for (name, slice) in &view.snapshot.endpoint_slices {
        if let Some(service) = slice.meta.label(SERVICE_LABEL) {
            let mut endpoints = slice.spec.endpoints.iter().flatten();
            let service = Name::new(name.namespace(), service);
            *has_pods.entry(service).or_default() |= endpoints.any(|it| it.is_ready());
        }
    }
    let tunnels = view.translation.tunnels.iter();
    let rules = tunnels.flat_map(|it| &it.desired.table.rules);
    let backends = rules.flat_map(|rule| rule.backends());
    let mut empty = BTreeSet::from_iter(backends.map(|it| Name::of(&it.name)));
    empty.retain(|it| has_pods.get(it) == Some(&false));
    let message = "It has no ready pod, so its routes fail; see its selector, and its pods' probes";
    let row = |name| fault(&Key::new(Kind::Service, name), "NoReadyPods", message);
    empty.iter().map(row).collect()
}
