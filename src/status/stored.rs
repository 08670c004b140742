//! What the daemon has written in an object's status.

use serde_json::Value;

use crate::api::{
    AnyObject, Kind,
    finding::{ConditionType, Reason, Truth},
};

pub struct StoredCondition {
    pub kind: ConditionType,
    pub truth: Truth,
    pub reason: String,
    pub message: String,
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

    pub fn is_problem(&self) -> bool {
        self.truth != self.kind.healthy_truth()
            && self.reason != Reason::Standby.as_str()
            && self.kind != ConditionType::OverlappingTls
    }
}

/// The object's own, its listeners', and those under our parents and ancestors.
pub fn conditions(object: &AnyObject, controller: &str) -> Vec<StoredCondition> {
    let status: Value = object.status();
    let entries = items(&status["parents"]).chain(items(&status["ancestors"]));
    let mut holders = vec![&status];
    holders.extend(items(&status["listeners"]));
    holders.extend(entries.filter(|it| it["controllerName"] == controller));
    let conditions = holders.iter().flat_map(|it| items(&it["conditions"]));
    conditions.filter_map(StoredCondition::read).collect()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// For a route, under some parent of ours.
pub fn holds(object: &AnyObject, controller: &str, kind: ConditionType) -> bool {
    let all = conditions(object, controller);
    all.iter()
        .any(|it| it.kind == kind && it.truth == Truth::True)
}

/// Whether it has changed since a daemon last looked at it.
pub fn is_behind(object: &AnyObject, controller: &str) -> bool {
    let (all, current) = (conditions(object, controller), Some(object.meta.generation));
    !object.meta.deleting && all.iter().all(|it| it.generation != current)
}

/// Whether a route's last change has yet to be served. An Ingress shows only whether it ever was.
pub fn is_unserved(kind: Kind, route: &AnyObject, controller: &str) -> bool {
    if kind == Kind::Ingress {
        return !route.is_written_by_us;
    }
    let (all, current) = (conditions(route, controller), Some(route.meta.generation));
    let is_unsettled =
        |it: &StoredCondition| it.generation != current || it.reason == Reason::Pending.as_str();
    all.is_empty() || all.iter().any(is_unsettled)
}
