//! A model of the proxy: how its table is stored, and which entry takes a request.

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::read::GzDecoder;
use serde_json::Value;

use super::{End, Guard, patterns, split};
use crate::objects::{items, text};

/// The keys of the table's Secret: that of today's format, and that of format 1.
pub const KEY: &str = "table.v2.json.gz";
pub const FIRST_KEY: &str = "table.json.gz";

/// The gzip of JSON under one key of a Secret, unless it is absent or damaged.
pub fn unpack(secret: &Value, key: &str) -> Option<Value> {
    let packed = BASE64_STANDARD.decode(secret["data"][key].as_str()?).ok()?;
    let json = std::io::read_to_string(GzDecoder::new(&*packed)).ok()?;
    serde_json::from_str(&json).ok()
}

/// The table under one key of a Secret.
pub fn read(secret: &Value, key: &str) -> Option<Value> {
    unpack(secret, key)?
        .pointer_mut("/parcel/table")
        .map(Value::take)
}

pub fn follow(table: &Value, url: &str) -> End {
    let (host, path) = split(url);
    let hosts = patterns(host).chain(["*".into()]).filter_map(|pattern| {
        let mut all = items(&table["hosts"]).iter();
        all.find(|it| it["hostname"] == pattern)
    });
    for candidate in hosts {
        for entry in items(&candidate["entries"]) {
            let index = |key: &str| entry[key].as_u64().expect("an entry has indices") as usize;
            let rule = &table["rules"][index("rule")];
            if takes(&rule["matches"][index("matched")], host, path) {
                return serve(rule);
            }
        }
        if candidate["unmatched"] == "notFound" {
            break;
        }
    }
    End::Status(404)
}

fn takes(matched: &Value, host: &str, path: &str) -> bool {
    let conditions = &matched["conditions"];
    let (method, labels) = (conditions["method"].as_str(), conditions["labels"].as_u64());
    takes_path(&matched["path"], path)
        && method.is_none_or(|it| it == "GET")
        && labels.is_none_or(|it| it == host.split('.').count() as u64)
        && items(&conditions["headers"]).is_empty()
        && items(&conditions["query"]).is_empty()
}

fn takes_path(test: &Value, path: &str) -> bool {
    if let Some(prefix) = test["prefix"].as_str() {
        let rest = path.strip_prefix(prefix);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    } else if let Some(exact) = test["exact"].as_str() {
        path == exact
    } else {
        let takes_all = test == "wholeHost" || test == "otherwise";
        assert!(takes_all, "the model does not know the path match {test}");
        true
    }
}

/// Of several backends, the first.
fn serve(rule: &Value) -> End {
    let end = match rule["action"]["forward"][0]["origin"]["host"].as_str() {
        Some(host) => End::Backend(host.split('.').next().unwrap_or_default().into()),
        None if rule["action"] == "closed" => End::Status(503),
        None => End::Status(500),
    };
    let guard = &rule["guard"];
    let has_check = items(&rule["filters"])
        .iter()
        .any(|it| it["check"].is_object());
    end.behind((guard.is_object() || has_check).then(|| Guard {
        team: text(&guard["team"]).into(),
        audiences: items(&guard["audiences"]).to_vec(),
    }))
}
