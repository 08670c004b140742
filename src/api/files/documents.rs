//! Splits YAML or JSON text into objects, within limits on nesting and on aliases.

use std::{cell::Cell, fmt, rc::Rc};

use serde::{
    Deserialize, Deserializer,
    de::{Error as _, IgnoredAny, MapAccess, SeqAccess, Visitor},
};
use serde_json::{Map, Value};
use serde_saphyr::{
    DefaultMessageFormatter, Error, ExternalMessageSource, MessageFormatter, Options, Spanned,
    budget,
    budget::BudgetBreach,
    granit_parser::ErrorKind,
    options,
    options::{DuplicateKeyPolicy, NonFiniteFloatPolicy},
};

use super::place::Fault;
use crate::api::strip_nulls;

/// Enough for the schema of any CRD.
const MOST_DEPTH: usize = 64;
/// What aliases may add to the input, beyond what its size accounts for.
const ALIAS_NODES: usize = 250_000;
const ALIAS_BYTES: usize = 16 << 20;

/// What the parser has made of all input so far. The allowance for aliases is shared, so that it
/// does not grow with the number of files.
#[derive(Clone, Copy, Default)]
pub struct Expansion {
    text_bytes: usize,
    nodes: usize,
    scalar_bytes: usize,
}

/// Each object's line, and the object as JSON.
pub fn parse(text: &str, expansion: &mut Expansion) -> Result<Vec<(u64, String)>, Fault> {
    let mut objects = Vec::new();
    let mut lines_before = 0;
    for stream in yaml_streams(text) {
        let documents = parse_stream(stream, expansion).map_err(|error| Fault {
            line: lines_before + error.location().map_or(1, |at| at.line()),
            why: describe(&error),
        })?;
        for document in documents {
            flatten(document, lines_before, &mut objects)?;
        }
        lines_before += stream.matches('\n').count() as u64;
    }
    Ok(objects)
}

/// JSON is YAML, but for values one after another, as `jq` prints them: each is a stream by itself.
fn yaml_streams(text: &str) -> Vec<&str> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let (mut streams, mut start) = (Vec::new(), 0);
    while let Some(value) = values.next() {
        let end = values.byte_offset();
        let (Ok(_), Some(json)) = (value, text.get(start..end)) else {
            return vec![text];
        };
        streams.push(json);
        start = end;
    }
    streams
}

fn parse_stream(stream: &str, expansion: &mut Expansion) -> Result<Vec<Spanned<Node>>, Error> {
    expansion.text_bytes += stream.len();
    let spent = Rc::new(Cell::new((0, 0)));
    let meter = spent.clone();
    let options = options(expansion)
        .with_budget_report(move |report| meter.set((report.nodes, report.total_scalar_bytes)));
    let documents = serde_saphyr::from_multiple_with_options(stream, options)?;
    let (nodes, scalar_bytes) = spent.get();
    expansion.nodes += nodes;
    expansion.scalar_bytes += scalar_bytes;
    Ok(documents)
}

fn options(so_far: &Expansion) -> Options {
    let most_nodes = so_far.text_bytes + ALIAS_NODES;
    let most_bytes = so_far.text_bytes + ALIAS_BYTES;
    options! {
        budget: budget! {
            max_depth: MOST_DEPTH,
            max_nodes: most_nodes.saturating_sub(so_far.nodes),
            max_total_scalar_bytes: most_bytes.saturating_sub(so_far.scalar_bytes),
            max_events: usize::MAX,
            max_documents: usize::MAX,
            max_aliases: usize::MAX,
            max_anchors: usize::MAX,
            max_merge_keys: usize::MAX,
            max_total_comment_bytes: usize::MAX,
            enforce_alias_anchor_ratio: false,
        },
        // Charts often repeat a label, and kubectl takes the last.
        duplicate_keys: DuplicateKeyPolicy::PassThrough,
        // A commit hash such as 123e456 overflows a float.
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        // A label may be `yes` or `no`.
        strict_booleans: true,
        emit_comments: false,
        // A snippet could show a Secret.
        with_snippet: false,
    }
}

fn describe(error: &Error) -> String {
    let too_deep = || format!("over the limit of {MOST_DEPTH} levels of nesting");
    match error {
        Error::AliasError { error, .. } => describe(error),
        Error::Budget {
            breach: BudgetBreach::Depth { .. },
            ..
        } => too_deep(),
        Error::Budget { .. } | Error::AliasReplayLimitExceeded { .. } => {
            format!(
                "over the limit on what aliases may expand to: {ALIAS_NODES} values or {} MiB",
                ALIAS_BYTES >> 20
            )
        }
        // The scanner looks ahead, and meets a limit of its own first.
        Error::ExternalMessage { source, .. } if is_recursion_limit(source) => too_deep(),
        _ => DefaultMessageFormatter.format_message(error).into_owned(),
    }
}

fn is_recursion_limit(source: &ExternalMessageSource) -> bool {
    match source {
        ExternalMessageSource::Parser(error) => {
            matches!(error.kind(), ErrorKind::RecursionLimitExceeded)
        }
        _ => false,
    }
}

fn flatten(
    node: Spanned<Node>,
    lines_before: u64,
    objects: &mut Vec<(u64, String)>,
) -> Result<(), Fault> {
    let line = lines_before + node.referenced.line();
    match node.value {
        Node::Object(json) => objects.push((line, json)),
        Node::List(items) => {
            for item in items {
                flatten(item, lines_before, objects)?;
            }
        }
        Node::Bad(why) => return Err(Fault { line, why }),
    }
    Ok(())
}

/// A document, or an item of a list. Each becomes JSON text as soon as it is read, which is a
/// tenth of the size.
enum Node {
    Object(String),
    List(Vec<Spanned<Node>>),
    /// Says what is wrong, which `flatten` gives a line.
    Bad(String),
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
        Ok(Node::Bad("this is not a Kubernetes object".to_owned()))
    }

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(Node::List(Vec::new()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Node, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = sequence.next_element()? {
            items.push(item);
        }
        Ok(Node::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        let (mut fields, mut items, mut repeated) = (Map::new(), None, None);
        while let Some(key) = map.next_key::<String>()? {
            if fields.contains_key(&key) || key == "items" && items.is_some() {
                repeated.get_or_insert_with(|| key.clone());
            }
            if key == "items" {
                items = Some(map.next_value::<Node>()?);
            } else {
                fields.insert(key, map.next_value()?);
            }
        }
        if let Some(key) = repeated {
            return Ok(Node::Bad(format!(
                "this object has {key} twice; is a --- missing before the next one?"
            )));
        }
        let mut object = Value::Object(fields);
        strip_nulls(&mut object);
        let item_kind = object["kind"]
            .as_str()
            .and_then(|kind| kind.strip_suffix("List"));
        match (items, item_kind) {
            (Some(items), Some("")) => Ok(items),
            (Some(mut items), Some(kind)) => {
                items
                    .imply_type(&object["apiVersion"], kind)
                    .map_err(A::Error::custom)?;
                Ok(items)
            }
            _ => Ok(Node::Object(object.to_string())),
        }
    }
}

impl Node {
    /// The items of a typed list, as the API server sends it, have no kind of their own.
    fn imply_type(&mut self, api_version: &Value, kind: &str) -> serde_json::Result<()> {
        match self {
            Self::List(items) => {
                for item in items {
                    item.value.imply_type(api_version, kind)?;
                }
            }
            Self::Object(json) => {
                let mut fields: Map<String, Value> = serde_json::from_str(json)?;
                fields.entry("apiVersion").or_insert(api_version.clone());
                fields.entry("kind").or_insert(kind.into());
                *json = Value::Object(fields).to_string();
            }
            Self::Bad(_) => {}
        }
        Ok(())
    }
}
