//! Applications as we write them. A write replaces the whole, so it sends back what we do not set.

use std::{collections::BTreeSet, time::Duration};

use serde_json::{Map, Value, json};

use super::{
    label::{self, Label, TAG},
    policy::{as_set, go_duration, is_set, lasts},
};
use crate::{cloudflare::access::Application, translate::logins::Domain};

/// The note of an application whose sessions must still be revoked. It outlasts a crash.
pub const REVOKING: &str = "revoking";
pub const PROVIDERS: &str = "allowed_idps";
const PREFLIGHTS: &str = "options_preflight_bypass";
/// What someone may have set by hand to make a login stricter.
const RESTRICTIONS: [&str; 4] = [
    PROVIDERS,
    "mfa_config",
    "enable_binding_cookie",
    "same_site_cookie_attribute",
];
const READ_ONLY: [&str; 3] = ["created_at", "uid", "updated_at"];
/// A name may have 350 characters.
const LONGEST_TITLE: usize = 160;

/// What is asked of one application.
#[derive(Clone, Debug, PartialEq)]
pub struct Shape {
    /// Sorted, and never empty.
    pub destinations: Vec<Domain>,
    /// In the order that they are tried.
    pub policies: Vec<String>,
    pub session: Duration,
    /// Ids. Empty for no choice of ours.
    pub providers: Vec<String>,
    /// Fields of the applications that merge into it. Its own outrank them.
    pub inherited: Map<String, Value>,
    pub answers_preflights: bool,
    pub is_revoking: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ApplicationDraft {
    pub name: String,
    shape: Shape,
    tags: BTreeSet<String>,
    others: Map<String, Value>,
}

pub fn restrictions_of(applications: &[&Application]) -> Map<String, Value> {
    let mut fields = Map::new();
    for application in applications {
        let set_by_hand = application.others.iter().filter(|(field, value)| {
            RESTRICTIONS.contains(&field.as_str())
                && is_set(value)
                && !Label::has_note(application.name.as_deref(), field)
        });
        fields.extend(set_by_hand.map(|(field, value)| (field.clone(), value.clone())));
    }
    fields
}

impl ApplicationDraft {
    /// The namespace is in the name so that none inherits another's application, and with it the tokens issued so far.
    pub fn new(shape: Shape, namespace: &str, word: &str, stored: Option<&Application>) -> Self {
        let mut others = stored.map(|it| it.others.clone()).unwrap_or_default();
        let was_ours =
            |field: &str| Label::has_note(stored.and_then(|it| it.name.as_deref()), field);
        others.retain(|field, value| {
            !value.is_null() && !READ_ONLY.contains(&field.as_str()) && !was_ours(field)
        });
        for (field, value) in &shape.inherited {
            if !others.get(field).is_some_and(is_set) {
                others.insert(field.clone(), value.clone());
            }
        }
        let mut notes = Vec::new();
        if !shape.providers.is_empty() {
            others.insert(PROVIDERS.to_owned(), json!(shape.providers));
            others.retain(|field, _| {
                field != "auto_redirect_to_identity" || shape.providers.len() == 1
            });
            notes.push(PROVIDERS);
        }
        // Cloudflare takes only one of the two, and with headers of its own it answers preflights itself.
        if shape.answers_preflights && !others.get("cors_headers").is_some_and(is_set) {
            others.insert(PREFLIGHTS.to_owned(), true.into());
            notes.push(PREFLIGHTS);
        }
        notes.extend(shape.is_revoking.then_some(REVOKING));
        let first = shape.destinations.first().map_or("", Domain::as_str);
        let title: String = first.chars().take(LONGEST_TITLE).collect();
        let tags = stored.and_then(|it| it.tags.clone()).into_iter().flatten();
        Self {
            name: label::name(&title, &notes, namespace, word),
            shape,
            tags: tags.chain([TAG.to_owned()]).collect(),
            others,
        }
    }

    pub fn body(&self) -> Value {
        let (shape, mut body) = (&self.shape, json!(self.others));
        let links = shape.policies.iter().zip(1..);
        body["type"] = "self_hosted".into();
        body["name"] = json!(self.name);
        let domains = shape.destinations.iter();
        if let Some(first) = domains.clone().find(|it| it.private_target().is_none()) {
            body["domain"] = json!(first);
        }
        let destinations = domains.map(|domain| match domain.private_target() {
            Some(target) => target.destination(),
            None => json!({"type": "public", "uri": domain}),
        });
        body["destinations"] = destinations.collect();
        body["policies"] = links
            .map(|(id, precedence)| json!({"id": id, "precedence": precedence}))
            .collect();
        body["tags"] = json!(self.tags);
        body["session_duration"] = go_duration(shape.session).into();
        body
    }

    pub fn is_met_by(&self, stored: &Application) -> bool {
        let shape = &self.shape;
        let has_ours = |field: &str| match (self.others.get(field), stored.others.get(field)) {
            _ if !Label::has_note(Some(&self.name), field) => true,
            (Some(Value::Array(ours)), Some(Value::Array(theirs))) => {
                as_set(ours) == as_set(theirs)
            }
            (ours, theirs) => ours == theirs,
        };
        let destinations = shape.destinations.iter().map(Domain::as_str);
        let is_inherited = |field: &String| stored.others.get(field).is_some_and(is_set);
        stored.name.as_ref() == Some(&self.name)
            && stored.r#type.as_deref() == Some("self_hosted")
            && stored.uris().into_iter().eq(destinations)
            && stored.policy_ids() == shape.policies
            && stored.has_tag(TAG)
            && lasts(stored.session_duration.as_deref(), shape.session)
            && shape.inherited.keys().all(is_inherited)
            && [PROVIDERS, PREFLIGHTS].into_iter().all(has_ours)
    }
}
