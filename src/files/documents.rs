//! Splits YAML or JSON text into objects, within limits on nesting and on what aliases may expand to.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, SeqAccess, Visitor},
};
use serde_json::{Map, Value};
use serde_saphyr::{Spanned, budget, options};

use super::Fault;
use crate::api::strip_nulls;

/// Enough for the schema of any CRD.
const MOST_DEPTH: usize = 64;
/// What aliases may add to a file, beyond what its size accounts for.
const ALIAS_NODES: usize = 250_000;
const ALIAS_BYTES: usize = 16 << 20;

/// Each object's line, and the object as JSON.
pub fn parse(text: &str) -> Result<Vec<(u64, String)>, Fault> {
    let mut objects = Vec::new();
    let mut lines_before = 0;
    for piece in json_values(text).unwrap_or_else(|| vec![text]) {
        let options = options! {
            budget: budget! {
                max_depth: MOST_DEPTH,
                max_nodes: piece.len() + ALIAS_NODES,
                max_total_scalar_bytes: piece.len() + ALIAS_BYTES,
                max_events: usize::MAX,
                max_documents: usize::MAX,
                max_aliases: usize::MAX,
                max_anchors: usize::MAX,
                max_merge_keys: usize::MAX,
                max_total_comment_bytes: usize::MAX,
                enforce_alias_anchor_ratio: false,
            },
            // A label may be `yes` or `no`.
            strict_booleans: true,
            emit_comments: false,
            // A snippet could show a Secret.
            with_snippet: false,
        };
        let documents: Vec<Spanned<Node>> = serde_saphyr::from_multiple_with_options(piece, options)
            .map_err(|error| (lines_before + error.location().map_or(1, |at| at.line()), describe(&error)))?;
        documents.into_iter().try_for_each(|document| flatten(document, lines_before, &mut objects))?;
        lines_before += piece.matches('\n').count() as u64;
    }
    Ok(objects)
}

fn describe(error: &serde_saphyr::Error) -> String {
    let text = error.to_string();
    let text = text.rsplit_once(" at line ").map_or(text.as_str(), |(what, _)| what);
    match error {
        serde_saphyr::Error::Budget { .. } => {
            format!("over the limit of {MOST_DEPTH} levels of nesting, or on what aliases may expand to ({text})")
        }
        _ => text.to_owned(),
    }
}

/// JSON values one after another, as `jq` prints them, are no YAML stream.
fn json_values(text: &str) -> Option<Vec<&str>> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let (mut pieces, mut start) = (Vec::new(), 0);
    while let Some(value) = values.next() {
        value.ok()?;
        pieces.push(text.get(start..values.byte_offset())?);
        start = values.byte_offset();
    }
    Some(pieces)
}

fn flatten(node: Spanned<Node>, lines_before: u64, objects: &mut Vec<(u64, String)>) -> Result<(), Fault> {
    let line = lines_before + node.referenced.line();
    match node.value {
        Node::Object(json) => objects.push((line, json)),
        Node::List(items) => items.into_iter().try_for_each(|item| flatten(item, lines_before, objects))?,
        Node::Scalar => return Err((line, "this is not a Kubernetes object".to_owned())),
    }
    Ok(())
}

/// A document, or an item of a list. Each becomes JSON text as soon as it is read, which is a tenth of the size.
enum Node {
    Object(String),
    List(Vec<Spanned<Node>>),
    Scalar,
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a Kubernetes object")
    }

    fn visit_str<E>(self, _: &str) -> Result<Node, E> {
        Ok(Node::Scalar)
    }

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(Node::List(Vec::new()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Node, A::Error> {
        std::iter::from_fn(|| sequence.next_element().transpose()).collect::<Result<_, _>>().map(Node::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        let (mut fields, mut items) = (Map::new(), None);
        while let Some(key) = map.next_key::<String>()? {
            if key == "items" {
                items = Some(map.next_value::<Node>()?);
            } else {
                fields.insert(key, map.next_value()?);
            }
        }
        let mut object = Value::Object(fields);
        strip_nulls(&mut object);
        Ok(match (items, object["kind"].as_str().and_then(|kind| kind.strip_suffix("List"))) {
            (Some(items), Some("")) => items,
            (Some(items), Some(kind)) => items.typed(&object["apiVersion"], kind),
            _ => Node::Object(object.to_string()),
        })
    }
}

impl Node {
    /// The items of a typed list, as the API server sends it, have no kind of their own.
    fn typed(self, api_version: &Value, kind: &str) -> Self {
        match self {
            Self::List(items) => {
                let typed = |item: Spanned<Self>| {
                    Spanned::new(item.value.typed(api_version, kind), item.referenced, item.defined)
                };
                Self::List(items.into_iter().map(typed).collect())
            }
            Self::Object(json) => {
                let mut fields: Map<String, Value> = serde_json::from_str(&json).unwrap_or_default();
                fields.entry("apiVersion").or_insert_with(|| api_version.clone());
                fields.entry("kind").or_insert_with(|| kind.into());
                Self::Object(Value::Object(fields).to_string())
            }
            Self::Scalar => Self::Scalar,
        }
    }
}
