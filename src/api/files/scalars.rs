//! Reads numbers and booleans as kubectl does.

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::api::{self, Kind, OUR_GROUP};

static CRDS: LazyLock<Vec<Value>> =
    LazyLock::new(|| api::crds().iter().map(|crd| json!(crd.spec)).collect());

pub fn normalise(object: &mut Value, kind: Kind) {
    read_whole_numbers(object);
    if kind.group() == OUR_GROUP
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

/// kubectl takes `yes`, `no`, `on` and `off` for booleans. We do so where the schema wants one.
fn read_booleans(value: &mut Value, schema: &Value) {
    match value {
        Value::Object(fields) => {
            for (key, field) in fields {
                read_booleans(field, &schema["properties"][key]);
            }
        }
        Value::String(word) if schema["type"] == "boolean" => match word.to_lowercase().as_str() {
            "yes" | "y" | "on" => *value = true.into(),
            "no" | "n" | "off" => *value = false.into(),
            _ => {}
        },
        _ => {}
    }
}
