//! Lays our part of a status over the stored one.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{
    conditions::{self, Stamp, Transition},
    wanted::{Entry, Status, Whole},
};
use crate::api::{Key, Kind, Reference};

#[derive(Default)]
pub struct Merged {
    /// The fields of `status` that must change, each with its whole new value. Empty if all is true already.
    pub fields: Map<String, Value>,
    pub transitions: Vec<Transition>,
}

pub fn merge(
    key: &Key,
    status: &Status,
    stored: &Map<String, Value>,
    controller: &str,
    stamp: Stamp,
) -> Merged {
    let mut merged = Merged::default();
    let field = |name: &str| stored.get(name).unwrap_or(&Value::Null);
    match status {
        Status::Whole(whole) => {
            let conditions = conditions::merge(
                &whole.conditions,
                field("conditions"),
                stamp,
                &mut merged.transitions,
            );
            merged.fields.insert("conditions".to_owned(), conditions);
            merged.fields.extend(
                listeners(whole, field("listeners"), stamp)
                    .map(|list| ("listeners".to_owned(), list)),
            );
            merged.fields.extend(
                whole
                    .fields
                    .iter()
                    .map(|(name, value)| ((*name).to_owned(), value.clone())),
            );
        }
        Status::Ingress(address, _) => {
            let balancer = address.merge(field("loadBalancer"));
            merged
                .fields
                .extend(balancer.map(|new| ("loadBalancer".to_owned(), new)));
        }
        Status::Entries(ours) => {
            let list = if key.kind.is_route() {
                PARENTS
            } else {
                ANCESTORS
            };
            let entries = list.merge(
                ours,
                field(list.field),
                controller,
                stamp,
                &mut merged.transitions,
            );
            merged.fields.insert(list.field.to_owned(), entries.into());
        }
    }
    let is_empty = |value: &Value| value.is_null() || value.as_array().is_some_and(Vec::is_empty);
    merged
        .fields
        .retain(|name, new| new != field(name) && !(is_empty(new) && is_empty(field(name))));
    merged
}

fn listeners(whole: &Whole, stored: &Value, stamp: Stamp) -> Option<Value> {
    let entries = whole.listeners.as_ref()?.iter().map(|listener| {
        let old =
            stored.as_array().into_iter().flatten().find(|old| old["name"] == listener.name).unwrap_or(&Value::Null);
        let kinds: Vec<Value> =
            listener.kinds.iter().map(|kind| json!({"group": kind.group(), "kind": kind.name()})).collect();
        json!({
            "name": listener.name,
            "supportedKinds": kinds,
            "attachedRoutes": listener.attached_routes,
            // The Gateway's own conditions tell of a listener's transitions.
            "conditions": conditions::merge(&listener.conditions, &old["conditions"], stamp, &mut Vec::new()),
        })
    });
    Some(entries.collect())
}

/// A list of entries that controllers share. It is atomic, so others' entries are copied through.
#[derive(Clone, Copy)]
struct SharedList {
    field: &'static str,
    reference: &'static str,
    capacity: usize,
}

const PARENTS: SharedList = SharedList {
    field: "parents",
    reference: "parentRef",
    capacity: 32,
};
const ANCESTORS: SharedList = SharedList {
    field: "ancestors",
    reference: "ancestorRef",
    capacity: 16,
};

impl SharedList {
    fn merge(
        self,
        ours: &[Entry],
        stored: &Value,
        controller: &str,
        stamp: Stamp,
        news: &mut Vec<Transition>,
    ) -> Vec<Value> {
        let mut unplaced: Vec<(Reference, &Entry)> = ours
            .iter()
            .map(|entry| ((*entry.gateway).clone().or_kind(Kind::Gateway), entry))
            .collect();
        let mut write = |gateway: &Reference, entry: &Entry, old: &Value| {
            let conditions =
                conditions::merge(entry.conditions.as_ref()?, &old["conditions"], stamp, news);
            Some(
                json!({self.reference: gateway, "controllerName": controller, "conditions": conditions}),
            )
        };
        let mut list = Vec::new();
        for old in stored.as_array().into_iter().flatten() {
            if old["controllerName"] != controller {
                list.push(old.clone());
                continue;
            }
            let named = Reference::deserialize(&old[self.reference])
                .ok()
                .map(|it| it.or_kind(Kind::Gateway));
            if let Some(position) = unplaced
                .iter()
                .position(|(gateway, _)| Some(gateway) == named.as_ref())
            {
                let (gateway, entry) = unplaced.remove(position);
                list.push(write(&gateway, entry, old).unwrap_or_else(|| old.clone()));
            }
        }
        let room = self.capacity.saturating_sub(list.len());
        list.extend(
            unplaced
                .iter()
                .filter_map(|(gateway, entry)| write(gateway, entry, &Value::Null))
                .take(room),
        );
        list
    }
}
