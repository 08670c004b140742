//! Reads numbers and booleans as kubectl does.

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::api::{self, Kind, OUR_GROUP};

static CRDS: LazyLock<Vec<Value>> =
    LazyLock::new(|| api::crds().iter().map(|crd| json!(crd.spec)).collect());

pub fn normalise(object: &mut Value, kind: Kind) {
    read_whole_numbers(object);
    // The schemas take megabytes to make, and few files need them.
    if kind.group() == OUR_GROUP
        && may_have_boolean(object)
        && let Some(crd) = CRDS.iter().find(|crd| crd["names"]["kind"] == kind.name())
    {
        read_booleans(object, &crd["versions"][0]["schema"]["openAPIV3Schema"]);
    }
}

/// kubectl sends `80.0` and `8e1` as `80`.
fn read_whole_numbers(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(read_whole_numbers),
        Value::Object(fields) => fields.values_mut().for_each(read_whole_numbers),
        Value::Number(number) if number.is_f64() => {
            if let Some(float) = number.as_f64()
                && float.fract() == 0.0
                && float.abs() < i64::MAX as f64
            {
                *number = (float as i64).into();
            }
        }
        _ => {}
    }
}

/// kubectl takes these words for booleans. We do so where the schema wants one.
fn as_boolean(word: &str) -> Option<bool> {
    match word.to_lowercase().as_str() {
        "yes" | "y" | "on" => Some(true),
        "no" | "n" | "off" => Some(false),
        _ => None,
    }
}

fn may_have_boolean(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.values().any(may_have_boolean),
        Value::String(word) => as_boolean(word).is_some(),
        _ => false,
    }
}

fn read_booleans(value: &mut Value, schema: &Value) {
    match value {
        Value::Object(fields) => {
            for (key, field) in fields {
                read_booleans(field, &schema["properties"][key]);
            }
        }
        Value::String(word) if schema["type"] == "boolean" => {
            if let Some(boolean) = as_boolean(word) {
                *value = boolean.into();
            }
        }
        _ => {}
    }
}
