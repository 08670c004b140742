//! `/zones/{zone}/dns_records`: listing, single changes and batches.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{
    Call, Record, State, Token, Zone,
    reply::{Paging, Refusal, Reply, success},
    state::TIMESTAMP,
};
use crate::objects::{With, items, text};

const PAGING: Paging = Paging {
    default: 100,
    allowed: 1..=5000,
    reports_total_pages: true,
};
const LARGEST_BATCH: usize = 200;
const LONGEST_COMMENT: usize = 100;

/// The parts of a batch, in the order in which they run.
const STEPS: [(&str, &str); 4] = [
    ("deletes", "DELETE"),
    ("patches", "PATCH"),
    ("puts", "PUT"),
    ("posts", "POST"),
];

pub(super) fn route(
    state: &mut State,
    token: &Token,
    zone: &str,
    path: &[&str],
    call: &Call,
) -> Reply {
    let zone = state
        .zones
        .iter()
        .find(|known| known.id == zone)
        .ok_or_else(|| Refusal::no_route(call))?
        .clone();
    if zone.forbidden || !token.covers(&zone.account) || token.dns < call.needs() {
        return Err(Refusal::forbidden());
    }
    match (call.method.as_str(), path) {
        ("GET", []) => list(state, &zone, call),
        ("GET", [id]) => Ok(success(describe(
            &state.records[position(state, &zone, id)?],
        ))),
        ("POST", ["batch"]) => batch(state, &zone, &call.body),
        ("POST", []) => change(state, &zone, "POST", "", &call.body).map(success),
        (method @ ("PATCH" | "PUT" | "DELETE"), [id]) => {
            change(state, &zone, method, id, &call.body).map(success)
        }
        _ => Err(Refusal::no_route(call)),
    }
}

fn list(state: &State, zone: &Zone, call: &Call) -> Reply {
    let any = call.parameter("match") == Some("any");
    let wanted = state
        .records
        .iter()
        .filter(|record| record.zone == zone.id)
        .filter(|record| {
            let verdicts: Vec<_> = call
                .query
                .iter()
                .filter_map(|(name, value)| passes(record, name, value))
                .collect();
            !verdicts.contains(&false) || (any && verdicts.contains(&true))
        });
    PAGING.page(call, wanted.map(describe))
}

/// `None` for a parameter that is not a filter.
fn passes(record: &Record, parameter: &str, wanted: &str) -> Option<bool> {
    let (field, test) = parameter.split_once('.').unwrap_or((parameter, "exact"));
    let actual = match field {
        "type" => record.kind.to_lowercase(),
        "name" => record.name.to_lowercase(),
        "content" => record.content.to_lowercase(),
        "comment" => record.comment.as_deref().unwrap_or_default().to_lowercase(),
        "proxied" => record.proxied.to_string(),
        _ => return None,
    };
    let wanted = wanted.to_lowercase();
    match test {
        "exact" => Some(actual == wanted),
        "contains" => Some(actual.contains(&wanted)),
        "startswith" => Some(actual.starts_with(&wanted)),
        "endswith" => Some(actual.ends_with(&wanted)),
        "present" => Some(!actual.is_empty()),
        "absent" => Some(actual.is_empty()),
        _ => None,
    }
}

/// One transaction: the first failure undoes the rest, and is the only error reported.
fn batch(state: &mut State, zone: &Zone, body: &Value) -> Reply {
    if STEPS
        .iter()
        .map(|(key, _)| items(&body[key]).len())
        .sum::<usize>()
        > LARGEST_BATCH
    {
        return Err(invalid("a batch holds at most 200 changes"));
    }
    let before = state.records.clone();
    let results = STEPS.iter().map(|(key, method)| {
        let done = items(&body[key])
            .iter()
            .map(|item| change(state, zone, method, text(&item["id"]), item));
        Ok((*key, done.collect::<Result<Value, _>>()?))
    });
    results
        .collect::<Result<Value, _>>()
        .map(success)
        .inspect_err(|_| state.records = before)
}

fn change(
    state: &mut State,
    zone: &Zone,
    method: &str,
    id: &str,
    body: &Value,
) -> Result<Value, Refusal> {
    if method == "POST" {
        let record = parse(state.next_id(), zone, body, &state.refused_names)?;
        check_clashes(state, &record)?;
        if state
            .records
            .iter()
            .filter(|other| other.zone == zone.id)
            .count()
            >= zone.quota
        {
            return Err(Refusal::new(400, 81045, "Record quota exceeded."));
        }
        let result = describe(&record);
        state.records.push(record);
        return Ok(result);
    }
    let index = position(state, zone, id)?;
    if method == "DELETE" {
        return Ok(json!({"id": state.records.remove(index).id}));
    }
    let old = &state.records[index];
    let fields = if method == "PATCH" {
        describe(old).with(body.clone())
    } else {
        body.clone()
    };
    let record = parse(id.into(), zone, &fields, &state.refused_names)?;
    if record.kind != old.kind {
        return Err(invalid("a record's type cannot be changed"));
    }
    check_clashes(state, &record)?;
    state.records[index] = record;
    Ok(describe(&state.records[index]))
}

fn position(state: &State, zone: &Zone, id: &str) -> Result<usize, Refusal> {
    let found = state
        .records
        .iter()
        .position(|record| record.id == id && record.zone == zone.id);
    found.ok_or_else(|| Refusal::new(404, 81044, "Record does not exist."))
}

fn parse(
    id: String,
    zone: &Zone,
    fields: &Value,
    refused_names: &BTreeSet<String>,
) -> Result<Record, Refusal> {
    let [kind, name, content] = ["type", "name", "content"].map(|key| text(&fields[key]));
    if [kind, name, content].contains(&"") {
        return Err(invalid("type, name and content are required"));
    }
    // A name outside the zone is not refused: it is taken as relative.
    let apex = zone.ascii_name();
    let name = match name.to_lowercase() {
        name if name == "@" => apex,
        name if name == apex || name.ends_with(&format!(".{apex}")) => name,
        name => format!("{name}.{apex}"),
    };
    if refused_names.contains(&name)
        || name.len() > 253
        || name.split('.').any(|label| !(1..64).contains(&label.len()))
    {
        return Err(invalid("the DNS name is invalid"));
    }
    let ttl = fields["ttl"]
        .as_u64()
        .filter(|ttl| matches!(ttl, 1 | 60..=86_400));
    let ttl = ttl.ok_or_else(|| invalid("ttl must be 1, or from 60 to 86400"))?;
    let comment = fields["comment"].as_str();
    if comment.is_some_and(|comment| {
        comment.chars().count() > LONGEST_COMMENT || comment.contains(['\r', '\n'])
    }) {
        return Err(Refusal::new(
            400,
            9313,
            "A DNS record's comment is one line of at most 100 characters.",
        ));
    }
    if !items(&fields["tags"]).is_empty() {
        return Err(invalid("this zone's quota of tags is 0"));
    }
    let (proxied, comment) = (fields["proxied"] == true, comment.map(Into::into));
    Ok(Record {
        id,
        zone: zone.id.clone(),
        kind: kind.into(),
        name,
        content: content.into(),
        proxied,
        ttl,
        comment,
    })
}

fn check_clashes(state: &State, new: &Record) -> Result<(), Refusal> {
    let mut namesakes = state
        .records
        .iter()
        .filter(|old| old.name == new.name && old.zone == new.zone && old.id != new.id);
    namesakes.try_for_each(|old| match (new.kind.as_str(), old.kind.as_str()) {
        _ if old.kind == new.kind && old.content == new.content => Err(Refusal::new(
            400,
            81058,
            "An identical record already exists.",
        )),
        ("CNAME", "A" | "AAAA" | "CNAME" | "NS") => Err(Refusal::new(
            400,
            81053,
            "An A, AAAA, or CNAME record with that host already exists.",
        )),
        ("A" | "AAAA" | "NS", "CNAME") => Err(Refusal::new(
            400,
            81054,
            "A CNAME record with that host already exists.",
        )),
        _ => Ok(()),
    })
}

fn invalid(reason: &str) -> Refusal {
    Refusal::new(400, 1004, format!("DNS Validation Error: {reason}"))
}

fn describe(record: &Record) -> Value {
    json!({
        "id": record.id,
        "type": record.kind,
        "name": record.name,
        "content": record.content,
        "proxied": record.proxied,
        "ttl": record.ttl,
        "comment": record.comment,
        "tags": [],
        "created_on": TIMESTAMP,
        "modified_on": TIMESTAMP,
    })
}
