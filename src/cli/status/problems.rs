//! What is broken: the daemon's own conditions, and what no condition says.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::Value;

use crate::{
    api::{
        AnyObject, Key, Kind, Name,
        endpoints::SERVICE_LABEL,
        files::absent,
        finding::{ConditionType, Reason, Truth},
    },
    cli::view::View,
    status,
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

pub struct StoredCondition {
    pub kind: ConditionType,
    pub truth: Truth,
    pub reason: String,
    message: String,
    generation: Option<i64>,
}

impl StoredCondition {
    fn read(stored: &Value) -> Option<Self> {
        Some(Self {
            kind: stored["type"].as_str()?.parse().ok()?,
            truth: stored["status"].as_str()?.parse().ok()?,
            reason: stored["reason"].as_str()?.to_owned(),
            message: stored["message"].as_str()?.to_owned(),
            generation: stored["observedGeneration"].as_i64(),
        })
    }

    fn is_problem(&self) -> bool {
        self.truth != self.kind.healthy_truth()
            && self.reason != Reason::Standby.as_str()
            && self.kind != ConditionType::OverlappingTls
    }
}

/// Those that the daemon has written, a listener's included.
pub fn stored_conditions(view: &View, key: &Key) -> Vec<StoredCondition> {
    let status: Value = view
        .snapshot
        .get(key)
        .map(|it| it.status())
        .unwrap_or_default();
    let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
    let entries = ["parents", "ancestors"]
        .into_iter()
        .flat_map(|field| items(&status[field]));
    let ours = entries.filter(|it| it["controllerName"] == view.options.controller);
    let holders = [status.clone()]
        .into_iter()
        .chain(items(&status["listeners"]))
        .chain(ours);
    holders
        .flat_map(|it| items(&it["conditions"]))
        .filter_map(|it| StoredCondition::read(&it))
        .collect()
}

/// Causes come before what follows from them. Unless it `knows_gateways`, classes and Gateways are only assumed.
pub fn find(view: &View, knows_gateways: bool) -> Vec<ProblemRow> {
    let mut statuses = Vec::from_iter(status::compose(&view.translation, &[]));
    statuses.sort_by(|(one, _), (other, _)| one.cmp(other));
    let (mut rows, mut unjudged) = (Vec::new(), Vec::new());
    for (key, predicted) in statuses {
        let Some(object) = view
            .snapshot
            .get(&key)
            .filter(|it| knows_gateways || !it.meta.uid.is_empty())
        else {
            continue;
        };
        if key.kind == Kind::Ingress {
            if !has_address(object) && !predicted.conditions().any(|it| it.is_problem()) {
                unjudged.push(key.clone());
            }
            let problems = predicted.conditions().filter(|it| it.is_problem());
            add(
                &mut rows,
                &key,
                problems.map(|it| (it.kind, it.reason.to_string(), it.message.to_string())),
            );
            continue;
        }
        let stored = stored_conditions(view, &key);
        let is_current = stored
            .iter()
            .any(|it| it.generation == Some(object.meta.generation));
        if !is_current && !object.meta.deleting && predicted.conditions().next().is_some() {
            unjudged.push(key.clone());
        }
        add(
            &mut rows,
            &key,
            stored
                .into_iter()
                .filter(StoredCondition::is_problem)
                .map(|it| (it.kind, it.reason, it.message)),
        );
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
        let row = fault(
            &Key::new(Kind::GatewayClass, &Name::default()),
            "NotFound",
            message,
        );
        rows.push(ProblemRow {
            object: Kind::GatewayClass.to_string(),
            ..row
        });
    }
    for (gateway, absent) in absent::gateways(&view.snapshot) {
        let unreported = absent.routes.iter().filter(|it| {
            !stored_conditions(view, it)
                .iter()
                .any(StoredCondition::is_problem)
        });
        let message =
            format!("Gateway {gateway} does not exist; mend parentRefs, and its namespace");
        rows.extend(
            unreported
                .map(|route| fault(route, Reason::NoMatchingParent.as_str(), message.clone())),
        );
    }
    for (name, ingress) in &view.snapshot.ingresses {
        if view.snapshot.class_of(ingress).is_none() && !has_address(&**ingress) {
            let message =
                "It names no IngressClass that exists, and has no address; mend ingressClassName"
                    .to_owned();
            rows.push(fault(
                &Key::new(Kind::Ingress, name),
                Reason::NoMatchingParent.as_str(),
                message,
            ));
        }
    }
    rows
}

fn has_address(ingress: &AnyObject) -> bool {
    let status: Value = ingress.status();
    status.pointer("/loadBalancer/ingress/0").is_some()
}

fn fault(key: &Key, reason: &str, message: String) -> ProblemRow {
    ProblemRow {
        key: key.clone(),
        object: key.to_string(),
        reason: reason.to_owned(),
        message,
        is_fault: true,
    }
}

fn add(
    rows: &mut Vec<ProblemRow>,
    key: &Key,
    conditions: impl Iterator<Item = (ConditionType, String, String)>,
) {
    let mut conditions = Vec::from_iter(conditions);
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
            let is_ready = slice
                .spec
                .endpoints
                .iter()
                .flatten()
                .any(|it| it.is_ready());
            *has_pods
                .entry(Name::new(name.namespace(), service))
                .or_default() |= is_ready;
        }
    }
    let rules = view
        .translation
        .tunnels
        .iter()
        .flat_map(|it| &it.desired.table.rules);
    let backends = BTreeSet::from_iter(
        rules
            .flat_map(|rule| rule.backends())
            .map(|it| Name::of(&it.name)),
    );
    let empty = backends
        .into_iter()
        .filter(|it| has_pods.get(it) == Some(&false));
    let message = "It has no ready pod, so its routes fail; see its selector, and its pods' probes";
    empty
        .map(|name| {
            fault(
                &Key::new(Kind::Service, &name),
                "NoReadyPods",
                message.to_owned(),
            )
        })
        .collect()
}
