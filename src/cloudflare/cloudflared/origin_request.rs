//! A rule's `originRequest` object.

use std::sync::Arc;

use serde_json::{Map, Value};

/// Cheap to clone, since most rules of a class share one. Two that differ only in empty fields are equal: other
/// writers, and Cloudflare's echo, leave such fields behind.
#[derive(Clone, Debug, Default)]
pub struct OriginRequest(Option<Arc<Map<String, Value>>>);

impl OriginRequest {
    pub fn fields(&self) -> Option<&Map<String, Value>> {
        self.0.as_deref()
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.fields()?.get(key)
    }

    /// Whether the field takes the place of the tunnel's own, as even an empty one does.
    pub fn overrides(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| !value.is_null())
    }

    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        Arc::make_mut(self.0.get_or_insert_default()).insert(key.to_owned(), value.into());
    }

    /// The fields that have a value other than an empty one.
    pub fn significant(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.fields().into_iter().flat_map(significant)
    }
}

impl From<Map<String, Value>> for OriginRequest {
    fn from(fields: Map<String, Value>) -> Self {
        Self((!fields.is_empty()).then(|| Arc::new(fields)))
    }
}

impl PartialEq for OriginRequest {
    fn eq(&self, other: &Self) -> bool {
        same_fields(self.significant(), other.significant())
    }
}

impl Eq for OriginRequest {}

fn significant(fields: &Map<String, Value>) -> impl Iterator<Item = (&String, &Value)> {
    fields.iter().filter(|(_, value)| match value {
        Value::Null => false,
        Value::Bool(on) => *on,
        Value::Number(number) => number.as_i64() != Some(0),
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(inner) => significant(inner).next().is_some(),
    })
}

/// Both sides come sorted by key.
fn same_fields<'a>(
    mut one: impl Iterator<Item = (&'a String, &'a Value)>,
    mut other: impl Iterator<Item = (&'a String, &'a Value)>,
) -> bool {
    one.all(|(key, value)| {
        other
            .next()
            .is_some_and(|(twin, its)| key == twin && same_value(value, its))
    }) && other.next().is_none()
}

fn same_value(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Object(one), Value::Object(other)) => {
            same_fields(significant(one), significant(other))
        }
        _ => one == other,
    }
}
