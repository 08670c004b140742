//! Lays our part of a status over the stored one.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{
    conditions::{self, Stamp, Transition},
    wanted::{Entry, ListenerStatus, Status},
};
use crate::api::{Key, Kind, Reference};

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
    let (mut fields, mut transitions) = (Map::new(), Vec::new());
    let field = |name: &str| stored.get(name).unwrap_or(&Value::Null);
    let is_empty = |value: &Value| value.is_null() || value.as_array().is_some_and(Vec::is_empty);
    let mut set = |name: &str, new: Value| {
        if new != *field(name) && !(is_empty(&new) && is_empty(field(name))) {
            fields.insert(name.to_owned(), new);
        }
    };
    match status {
        Status::Whole(whole) => {
            let old = field("conditions");
            let new = conditions::merge(&whole.conditions, old, stamp, &mut transitions);
            set("conditions", new);
            if let Some(ours) = &whole.listeners {
                set("listeners", listeners(ours, field("listeners"), stamp));
            }
            for (name, value) in &whole.fields {
                set(name, value.clone());
            }
        }
        Status::Ingress(address, _) => {
            if let Some(new) = address.merge(field("loadBalancer")) {
                set("loadBalancer", new);
            }
        }
        Status::Entries(ours) => {
            let list = if key.kind.is_route() {
                PARENTS
            } else {
                ANCESTORS
            };
            let entries = list.merge(ours, field(list.field), controller, stamp, &mut transitions);
            set(list.field, entries.into());
        }
    }
    Merged {
        fields,
        transitions,
    }
}

fn listeners(ours: &[ListenerStatus], stored: &Value, stamp: Stamp) -> Value {
    let mut entries = Vec::new();
    for listener in ours {
        let mut all = stored.as_array().into_iter().flatten();
        let old = all.find(|old| old["name"] == listener.name);
        let old = old.map_or(&Value::Null, |old| &old["conditions"]);
        let kind = |kind: &Kind| json!({"group": kind.group(), "kind": kind.name()});
        entries.push(json!({
            "name": listener.name,
            "supportedKinds": Vec::from_iter(listener.kinds.iter().map(kind)),
            "attachedRoutes": listener.attached_routes,
            // The Gateway's own conditions tell of a listener's transitions.
            "conditions": conditions::merge(&listener.conditions, old, stamp, &mut Vec::new()),
        }));
    }
    entries.into()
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
        let new = unplaced
            .iter()
            .filter_map(|(gateway, entry)| write(gateway, entry, &Value::Null));
        list.extend(new.take(room));
        list
    }
}
