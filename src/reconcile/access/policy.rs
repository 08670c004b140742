//! Reusable policies as we write them. Only what we set is compared, and the rest is passed on.

use std::{collections::BTreeSet, time::Duration};

use ipnet::IpNet;
use serde_json::{Map, Value, json};

use super::label::{self, Label};
use crate::{
    api::identity::fingerprint, cloudflare::access::Policy, translate::logins::USUAL_SESSION,
};

const REQUIRE: &str = "require";
/// The kinds of entry that an AccessPolicy can require.
const MODELLED: [&str; 4] = ["email", "email_domain", "group", "ip"];
const READ_ONLY: [&str; 6] = [
    "app_count",
    "created_at",
    "precedence",
    "reusable",
    "uid",
    "updated_at",
];

#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr)]
pub enum Decision {
    #[strum(serialize = "allow")]
    People,
    #[strum(serialize = "non_identity")]
    Machines,
    #[strum(serialize = "bypass")]
    Everyone,
}

/// Whom one policy admits: whoever matches one of `include`, and all of `require`.
#[derive(Clone, Debug, PartialEq)]
pub struct Rules {
    pub decision: Decision,
    pub include: Vec<Value>,
    pub require: Vec<Value>,
    pub session: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PolicyDraft {
    pub name: String,
    rules: Rules,
    /// What someone has set by hand.
    kept: Map<String, Value>,
}

impl Rules {
    /// Names store it, so what a policy can leave out adds nothing.
    pub fn digest(&self) -> String {
        let mut parts = vec![
            <&str>::from(self.decision).to_owned(),
            json!(self.include).to_string(),
        ];
        parts.extend((!self.require.is_empty()).then(|| json!(self.require).to_string()));
        parts.extend((self.session != USUAL_SESSION).then(|| go_duration(self.session)));
        fingerprint(&Vec::from_iter(parts.iter().map(String::as_str)))
    }

    pub fn decides_like(&self, stored: &Policy) -> bool {
        stored.decision.as_deref() == Some(self.decision.into())
    }

    /// Whether they still admit whoever one of `old`'s entries did.
    pub fn admit(&self, entry: &Value, old: &Policy) -> bool {
        let is_included = self.include.iter().any(|own| takes_in(own, entry));
        let required_before = old.require.as_deref().unwrap_or_default();
        let was_required = |own| required_before.iter().any(|before| takes_in(own, before));
        self.decision == Decision::Everyone
            || (self.decides_like(old) && is_included && self.require.iter().all(was_required))
    }
}

/// Whether whoever matches the entry `narrow` matches `wide`.
fn takes_in(wide: &Value, narrow: &Value) -> bool {
    let range = |entry: &Value| entry["ip"]["ip"].as_str()?.parse::<IpNet>().ok();
    let email = narrow["email"]["email"]
        .as_str()
        .and_then(|it| it.rsplit_once('@'));
    wide == narrow
        || email.is_some_and(|(_, domain)| wide["email_domain"]["domain"] == domain)
        || range(wide)
            .zip(range(narrow))
            .is_some_and(|(wide, narrow)| wide.contains(&narrow))
}

impl PolicyDraft {
    /// It inherits what was set by hand in the policy that it succeeds, and is then shared only with its like.
    pub fn new(rules: Rules, word: &str, predecessor: Option<&Policy>) -> Self {
        let kept = predecessor
            .map(|it| set_by_hand(it, &rules))
            .unwrap_or_default();
        let of_kept = fingerprint(&[&json!(kept).to_string()]);
        let mut notes = Vec::new();
        if !rules.require.is_empty() {
            notes.push(REQUIRE);
        }
        if !kept.is_empty() {
            notes.push(&of_kept);
        }
        let title = format!("{:?}", rules.decision);
        Self {
            name: label::name(&title, &notes, &rules.digest(), word),
            rules,
            kept,
        }
    }

    /// For a policy that stays, and is mended if it must be.
    pub fn over(rules: Rules, stored: &Policy) -> Self {
        Self {
            name: stored.name.clone().unwrap_or_default(),
            kept: set_by_hand(stored, &rules),
            rules,
        }
    }

    pub fn body(&self) -> Value {
        let (rules, mut body) = (&self.rules, json!(self.kept));
        body["name"] = json!(self.name);
        body["decision"] = <&str>::from(rules.decision).into();
        body["include"] = json!(rules.include);
        if !rules.require.is_empty() {
            let by_hand = self.kept.get(REQUIRE).and_then(Value::as_array);
            let all = rules.require.iter().chain(by_hand.into_iter().flatten());
            body[REQUIRE] = all.cloned().collect();
        }
        // It outranks the application's.
        if rules.decision != Decision::Everyone {
            body["session_duration"] = go_duration(rules.session).into();
        }
        body
    }

    pub fn is_met_by(&self, stored: &Policy) -> bool {
        let rules = &self.rules;
        let mut required = stored.require.clone().unwrap_or_default();
        required.retain(is_modelled);
        rules.decides_like(stored)
            && as_set(&rules.include) == as_set(stored.include.as_deref().unwrap_or_default())
            && (rules.require.is_empty() || as_set(&rules.require) == as_set(&required))
            && (rules.decision == Decision::Everyone
                || lasts(stored.session_duration.as_deref(), rules.session))
    }
}

fn is_modelled(entry: &Value) -> bool {
    MODELLED.iter().any(|kind| entry.get(kind).is_some())
}

fn set_by_hand(stored: &Policy, rules: &Rules) -> Map<String, Value> {
    let is_ours = Label::has_note(stored.name.as_deref(), REQUIRE) || !rules.require.is_empty();
    let mut required = stored.require.clone().unwrap_or_default();
    required.retain(|entry| !(is_ours && is_modelled(entry)));
    let mut fields = stored.others.clone();
    fields.insert(REQUIRE.to_owned(), required.into());
    fields.retain(|field, value| !READ_ONLY.contains(&field.as_str()) && is_set(value));
    fields
}

pub fn is_set(value: &Value) -> bool {
    ![json!(null), json!(false), json!(""), json!([]), json!({})].contains(value)
}

pub fn as_set(values: &[Value]) -> BTreeSet<String> {
    values.iter().map(Value::to_string).collect()
}

pub fn lasts(stored: Option<&str>, session: Duration) -> bool {
    let stored = stored.map_or(Ok(USUAL_SESSION), humantime::parse_duration);
    stored.is_ok_and(|stored| stored.as_secs() == session.as_secs())
}

pub fn go_duration(duration: Duration) -> String {
    match duration.as_secs() {
        seconds if seconds == 0 || seconds % 60 != 0 => format!("{seconds}s"),
        seconds if seconds % 3600 != 0 => format!("{}m", seconds / 60),
        seconds => format!("{}h", seconds / 3600),
    }
}
