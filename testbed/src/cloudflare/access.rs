//! `/accounts/{account}/access`: applications, reusable policies and tags, and the lists that they refer to.

use serde_json::{Value, json};

use super::{
    Call, State, Token,
    reply::{Paging, Refusal, Reply, success},
};
use crate::objects::{With, items, text};

const PAGING: Paging = Paging {
    default: 25,
    allowed: 1..=1000,
    reports_total_pages: true,
};
/// Older accounts have this limit, and newer ones 50.
const MOST_DESTINATIONS: usize = 5;
const LONGEST_NAME: usize = 350;

pub(super) fn route(
    state: &mut State,
    token: &Token,
    account: &str,
    path: &[&str],
    call: &Call,
) -> Reply {
    if !token.covers(account) || token.access < call.needs() {
        return Err(Refusal::forbidden());
    }
    let Some(team) = &state.zero_trust.team else {
        return Err(refuse(403, 9999, "not_enabled"));
    };
    let all = &state.zero_trust;
    match (call.method.as_str(), path) {
        ("GET", ["organizations"]) => Ok(success(
            json!({"name": "A label", "auth_domain": format!("{team}.cloudflareaccess.com")}),
        )),
        ("GET", ["apps"]) if all.hides_applications => PAGING.page(call, [].into_iter()),
        ("GET", ["apps", id]) => Ok(success(expanded(
            state,
            &all.applications[position(&all.applications, id)?],
        ))),
        ("POST", ["apps", id, "revoke_tokens"]) => {
            position(&all.applications, id).map(|_| success(Value::Null))
        }
        ("GET", ["identity_providers"]) => {
            PAGING.page(call, all.identity_providers.iter().cloned())
        }
        ("GET", ["apps"]) => {
            PAGING.page(call, all.applications.iter().map(|it| expanded(state, it)))
        }
        ("GET", ["policies"]) => PAGING.page(call, all.policies.iter().cloned()),
        ("GET", ["tags"]) => PAGING.page(call, all.tags.iter().map(|name| json!({"name": name}))),
        ("GET", ["groups"]) => PAGING.page(call, all.groups.iter().cloned()),
        ("GET", ["service_tokens"]) => PAGING.page(call, all.service_tokens.iter().cloned()),
        ("POST", ["tags"]) => match state
            .zero_trust
            .tags
            .insert(text(&call.body["name"]).into())
        {
            true => Ok(success((*call.body).clone())),
            false => Err(refuse(409, 12130, "conflict")),
        },
        ("POST", ["apps"]) => save_application(state, account, None, &call.body),
        ("PUT", ["apps", id]) => save_application(state, account, Some(id), &call.body),
        ("POST", ["policies"]) => save_policy(state, None, &call.body),
        ("PUT", ["policies", id]) => save_policy(state, Some(id), &call.body),
        ("DELETE", ["apps", id]) => remove(&mut state.zero_trust.applications, id),
        ("DELETE", ["policies", id]) => {
            if all
                .applications
                .iter()
                .flat_map(|it| items(&it["policies"]))
                .any(|link| link["id"] == *id)
            {
                return Err(refuse(409, 12132, "policy_in_use"));
            }
            remove(&mut state.zero_trust.policies, id)
        }
        ("PATCH", ["apps", _]) => Err(Refusal::new(405, 10405, "Method not allowed")),
        _ => Err(Refusal::no_route(call)),
    }
}

fn refuse(status: u16, code: u32, error: &str) -> Refusal {
    Refusal::new(status, code, format!("access.api.error.{error}"))
}

fn require(holds: bool, cause: &str) -> Result<(), Refusal> {
    holds
        .then_some(())
        .ok_or_else(|| refuse(400, 12130, &format!("invalid_request: {cause}")))
}

fn position(all: &[Value], id: &str) -> Result<usize, Refusal> {
    all.iter()
        .position(|it| it["id"] == id)
        .ok_or_else(|| refuse(404, 11021, "unknown_application"))
}

fn remove(all: &mut Vec<Value>, id: &str) -> Reply {
    all.remove(position(all, id)?);
    Ok(success(json!({"id": id})))
}

/// A reply has each policy in full, and not in the order of their precedence.
fn expanded(state: &State, application: &Value) -> Value {
    let policies = items(&application["policies"]).iter().rev().map(|link| {
        let policy = state
            .zero_trust
            .policies
            .iter()
            .find(|it| it["id"] == link["id"]);
        policy.cloned().unwrap_or_default().with(link.clone())
    });
    application
        .clone()
        .with(json!({"policies": Value::from_iter(policies)}))
}

fn save_policy(state: &mut State, id: Option<&str>, body: &Value) -> Reply {
    let include = items(&body["include"]);
    require(
        body["name"].is_string() && !include.is_empty(),
        "name and include are required",
    )?;
    let has = |kind: &str| include.iter().any(|rule| rule.get(kind).is_some());
    match text(&body["decision"]) {
        "allow" | "deny" | "non_identity" => {}
        "bypass" => require(
            !["email", "email_domain", "group"].into_iter().any(has),
            "bypass takes no identity",
        )?,
        _ => require(false, "unknown decision")?,
    }
    let new_id = state.next_id();
    let all = &mut state.zero_trust;
    match id {
        Some(id) => drop(all.policies.remove(position(&all.policies, id)?)),
        None => require(all.policies.len() < all.quota, "too many policies")?,
    }
    let reversed = Value::from_iter(include.iter().rev().cloned());
    let added = json!({"id": id.unwrap_or(&new_id), "include": reversed, "reusable": true});
    let stored = json!({"require": [], "exclude": []})
        .with(body.clone())
        .with(added);
    all.policies.push(stored.clone());
    Ok(success(stored))
}

fn save_application(state: &mut State, account: &str, id: Option<&str>, body: &Value) -> Reply {
    check_application(state, account, id, body)?;
    let new_id = state.next_id();
    let all = &mut state.zero_trust;
    let identity = match id {
        Some(id) => all.applications.remove(position(&all.applications, id)?),
        None => json!({"id": new_id, "aud": new_id.repeat(2)}),
    };
    let defaults = json!({"session_duration": "24h", "app_launcher_visible": true, "allowed_idps": [], "policies": identity["policies"]});
    let stored = defaults
        .with(body.clone())
        .with(json!({"id": identity["id"], "aud": identity["aud"]}));
    all.applications.push(stored.clone());
    Ok(success(expanded(state, &stored)))
}

fn check_application(
    state: &State,
    account: &str,
    id: Option<&str>,
    body: &Value,
) -> Result<(), Refusal> {
    let all = &state.zero_trust;
    let uris = |application: &Value| -> Vec<String> {
        items(&application["destinations"])
            .iter()
            .filter_map(|it| it["uri"].as_str().map(String::from))
            .collect()
    };
    let own = uris(body);
    let is_in_zone = |uri: &String| {
        let host = format!(".{}", uri.split('/').next().unwrap_or_default());
        let mut zones = state
            .zones
            .iter()
            .filter(|zone| zone.account == account && zone.status == "active");
        zones.any(|zone| host.ends_with(&format!(".{}", zone.ascii_name())))
    };
    require(
        text(&body["name"]).len() <= LONGEST_NAME,
        "the name is too long",
    )?;
    require(
        body["cors_headers"].is_null() || body["options_preflight_bypass"] != true,
        "cors_headers excludes options_preflight_bypass",
    )?;
    require(own.len() <= MOST_DESTINATIONS, "too many destinations")?;
    require(
        own.iter().any(|uri| body["domain"] == *uri)
            || (own.is_empty() && body["domain"].is_null()),
        "domain not included in destinations",
    )?;
    require(own.iter().all(is_in_zone), "domain does not belong to zone")?;
    require(
        items(&body["tags"])
            .iter()
            .all(|tag| all.tags.contains(text(tag))),
        "unknown tag",
    )?;
    require(
        items(&body["policies"])
            .iter()
            .all(|link| position(&all.policies, text(&link["id"])).is_ok()),
        "unknown policy",
    )?;
    let others = all.applications.iter().filter(|it| it["id"].as_str() != id);
    if others.flat_map(uris).any(|uri| own.contains(&uri)) {
        return Err(refuse(409, 11010, "application_already_exists"));
    }
    require(
        id.is_some() || all.applications.len() < all.quota,
        "too many applications",
    )
}
