//! Compares a spec of ours with the cluster's copy.

use serde_json::{Map, Value, json};

use super::quantity;

/// Whether `live` has everything that `ours` sets. The API server and others may have added to it.
pub fn contains(live: &Value, ours: &Value, may_grow: bool) -> bool {
    match (live, ours) {
        (_, Value::Null) => true,
        (_, Value::Object(fields)) => fields.iter().all(|(key, value)| match value {
            Value::Object(amounts) if key == "limits" || key == "requests" => {
                has_amounts(&live[key], amounts)
            }
            _ => contains(&live[key], value, may_grow),
        }),
        (Value::Array(live), Value::Array(ours)) => {
            let is_there = |item| live.iter().any(|its| contains(its, item, may_grow));
            (may_grow || live.len() == ours.len()) && ours.iter().all(is_there)
        }
        (Value::Null, empty) => *empty == json!([]) || *empty == "",
        _ => live == ours,
    }
}

fn has_amounts(live: &Value, ours: &Map<String, Value>) -> bool {
    ours.iter()
        .all(|(resource, amount)| match (&live[resource], amount) {
            (Value::String(live), Value::String(ours)) => quantity::is_same(live, ours),
            (live, ours) => live == ours,
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn additions_are_no_difference_but_changes_are() {
        let ours = json!({"replicas": 2, "containers": [{"name": "a"}], "tolerations": []});
        for (live, may_grow, expected) in [
            (
                json!({"replicas": 2, "containers": [{"name": "a", "added": 1}], "added": 1}),
                false,
                true,
            ),
            (
                json!({"replicas": 2, "containers": [{"name": "sidecar"}, {"name": "a"}]}),
                true,
                true,
            ),
            (
                json!({"replicas": 2, "containers": [{"name": "sidecar"}, {"name": "a"}]}),
                false,
                false,
            ),
            (
                json!({"replicas": 0, "containers": [{"name": "a"}]}),
                true,
                false,
            ),
            (json!({"replicas": 2}), true, false),
        ] {
            assert_eq!(contains(&live, &ours, may_grow), expected, "{live}");
        }
    }
}
