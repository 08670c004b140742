//! Finds a cloudflared config where people keep it: by itself, in a ConfigMap, or in a chart's values.

use anyhow::bail;
use serde_json::{Map, Value, json};

use crate::api::{files, finding::list};

#[derive(Clone, Default)]
pub struct Found {
    /// The keys that lead to it.
    path: String,
    pub config: Map<String, Value>,
    /// That of the object which holds it, where its short names resolve.
    pub namespace: Option<String>,
}

#[derive(Default)]
struct Search {
    found: Vec<Found>,
    /// About a text that looked like one.
    fault: Option<anyhow::Error>,
}

pub fn config(documents: &[Value]) -> anyhow::Result<Found> {
    let mut search = Search::default();
    for document in documents {
        let (metadata, first) = (&document["metadata"], search.found.len());
        search.within(document, metadata["name"].as_str().unwrap_or_default());
        for found in &mut search.found[first..] {
            found.namespace = metadata["namespace"].as_str().map(str::to_owned);
        }
    }
    match (&search.found[..], search.fault, documents) {
        ([only], ..) => Ok(only.clone()),
        ([], Some(fault), _) => Err(fault),
        // What is wrong with it is said later.
        ([], None, [Value::Object(whole)]) => Ok(Found {
            config: whole.clone(),
            ..Found::default()
        }),
        ([], ..) => bail!(
            "no document has cloudflared's ingress rules; give the config.yaml that it runs with"
        ),
        (several, ..) => bail!(
            "there are several configs ({}); give a file with one",
            list(several.iter().map(|it| &it.path), ", ")
        ),
    }
}

impl Search {
    fn within(&mut self, value: &Value, path: &str) {
        match value {
            Value::Object(config) if has_rules(value) => self.note(path, config.clone()),
            Value::Object(fields) => {
                for (key, field) in fields {
                    let path = format!("{path}.{key}");
                    match field {
                        Value::Object(values) if has_rules(field) => {
                            self.note(&path, as_a_chart_ends_it(values))
                        }
                        _ => self.within(field, &path),
                    }
                }
            }
            Value::Array(items) => items.iter().for_each(|it| self.within(it, path)),
            // An annotation can hold a copy of the whole object.
            Value::String(_) if path.contains(".metadata.") => {}
            Value::String(text) if text.contains("ingress:") || text.contains("\"ingress\"") => {
                match files::parse_documents(path, text) {
                    Ok(documents) => documents.iter().for_each(|it| self.within(it, path)),
                    Err(fault) => self.fault = Some(fault),
                }
            }
            _ => {}
        }
    }

    fn note(&mut self, path: &str, config: Map<String, Value>) {
        self.found.push(Found {
            path: path.to_owned(),
            config,
            namespace: None,
        });
    }
}

fn has_rules(value: &Value) -> bool {
    value["ingress"]
        .as_array()
        .is_some_and(|rules| rules.iter().any(|it| it.get("service").is_some()))
}

/// Cloudflare's chart adds the last rule itself.
fn as_a_chart_ends_it(values: &Map<String, Value>) -> Map<String, Value> {
    let mut config = values.clone();
    let is_narrow = |rule: &Value| {
        rule["hostname"]
            .as_str()
            .is_some_and(|it| !["", "*"].contains(&it))
            || rule.get("path").is_some()
    };
    if let Some(Value::Array(rules)) = config.get_mut("ingress")
        && rules.last().is_some_and(is_narrow)
    {
        rules.push(json!({"service": "http_status:404"}));
    }
    config
}
