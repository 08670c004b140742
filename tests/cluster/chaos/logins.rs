//! Protected routes, their policies, and what must hold of them: no config and no table that is written lets a
//! request reach them unchecked.

use std::collections::BTreeSet;

use fastrand::Rng;
use parking_lot::Mutex;
use serde_json::{Value, json};
use testbed::{
    World, conditions,
    kubernetes::Client,
    objects::*,
    way::{End, Ways, table},
};

use super::cast::{self, FICKLE, MOVING_GUARDED, SPLIT};

/// Routes that come and go, on Gateways that do too.
pub const NAMES: [&str; 2] = ["guarded-0", "guarded-1"];
/// A policy covers all routes of this Gateway, and has its name.
pub const STAFF: &str = "infra/staff";
/// Routes that come and go there, and name no policy.
pub const PREVIEWS: [&str; 2] = ["preview-0", "preview-1"];
/// Only protected rules lead to this Service.
pub const VAULT: &str = "vault";

pub fn admin_url(name: &str) -> String {
    format!("{}/admin", cast::hostname(name))
}

/// Each has its policy for as long as its hostname is served, so it is never open on any tunnel.
fn admin_urls() -> impl Iterator<Item = String> {
    [NAMES, MOVING_GUARDED, SPLIT, PREVIEWS]
        .into_iter()
        .flatten()
        .chain([cast::OFFICE])
        .map(admin_url)
}

pub fn admin_rule(policy: &str) -> Value {
    rule(VAULT, "/admin")
        .with(naming("AccessPolicy", policy))
        .with(json!({"name": "admin"}))
}

/// Its `/admin` names its policy, and all else is open. Some need the proxy.
pub fn random_route(name: &str, gateway: &str, rng: &mut Rng) -> Value {
    let mut admin = admin_rule(name);
    if rng.bool() {
        admin["timeouts"] = json!({"request": "5s"});
    }
    route(name, &cast::hostname(name), [admin, rule("b", "/")]).with(parent(gateway))
}

fn policy(name: &str, allow: Value) -> Value {
    let mut policy = access_policy(name);
    policy["spec"]["allow"] = allow;
    policy["spec"]["targetRefs"][0]["sectionName"] = "admin".into();
    policy
}

pub fn staff_policy(email: &str) -> Value {
    let target = json!({"group": "gateway.networking.k8s.io", "kind": "Gateway", "name": "staff"});
    access_policy(STAFF)
        .with(json!({"spec": {"targetRefs": [target], "allow": {"emails": [email]}}}))
}

pub fn office_policy(range: &str) -> Value {
    object(
        "TrafficPolicy",
        cast::OFFICE,
        json!({"spec": {"addresses": {"allow": [range]}}}),
    )
}

pub fn preview(name: &str) -> Value {
    route(name, &cast::hostname(name), [rule(VAULT, "/")]).with(parent(STAFF))
}

pub fn sound_policy(name: &str) -> Value {
    policy(name, json!({"emails": ["ops@example.com"]}))
}

pub fn random_policy(name: &str, rng: &mut Rng) -> Value {
    match rng.usize(..4) {
        0 => policy(name, json!({"groups": ["no such group"]})),
        number => policy(name, json!({"emails": [format!("{number}@example.com")]})),
    }
}

/// No tunnel lets a protected path through, whether or not a record leads there.
pub fn check_tunnels(ways: Ways<'_>) -> Result<(), String> {
    for tunnel in ways.cloudflare.tunnels.iter().filter(|it| !it.deleted) {
        if let Some(url) = admin_urls().find(|url| ways.as_written(tunnel, url).is_open()) {
            return Err(format!("{url} is open on tunnel {}", tunnel.id));
        }
    }
    Ok(())
}

fn check_table(table: &Value) {
    let open = admin_urls().find(|url| table::follow(table, url).is_open());
    assert_eq!(open, None, "{table}");
}

/// Watches the Secrets, to see each version of each table.
#[derive(Default)]
pub struct Tables {
    /// Where the watch goes on from. It is locked while a request is under way.
    pub version: Mutex<String>,
    seen: Mutex<BTreeSet<String>>,
}

impl Tables {
    /// Takes a second. After a restart of the API server it starts again from what is stored.
    pub fn watch(&self, cluster: &Client) {
        let mut version = self.version.lock();
        let path = format!(
            "/api/v1/namespaces/{SYSTEM}/secrets?watch=true&timeoutSeconds=1&resourceVersion={version}"
        );
        let events: Vec<Value> = match cluster.request("GET", &path, None).1 {
            Value::String(lines) => lines.lines().flat_map(serde_json::from_str).collect(),
            one => vec![one],
        };
        for secret in events.iter().map(|event| &event["object"]) {
            *version = text(&secret["metadata"]["resourceVersion"]).to_owned();
            if let Some(table) = table::read(secret, table::KEY) {
                check_table(&table);
                self.seen.lock().insert(version.clone());
            }
        }
    }

    pub fn count(&self) -> usize {
        self.seen.lock().len()
    }
}

/// In a calm there is an application for just the routes that have a policy and a Gateway, and no policy is left over.
pub fn compare_applications(world: &World) -> Result<(), String> {
    let all = world.cloudflare.zero_trust();
    let mut wanted = BTreeSet::new();
    let paths = NAMES
        .into_iter()
        .chain(MOVING_GUARDED)
        .map(|it| (it.to_owned(), admin_url(it)));
    let split = SPLIT.map(|it| (cast::admin_name(it), admin_url(it)));
    let whole = [FICKLE, PREVIEWS]
        .into_iter()
        .flatten()
        .map(|it| (it.to_owned(), cast::hostname(it)));
    for (name, domain) in paths.chain(split).chain(whole) {
        let route = world.cluster.get("HTTPRoute", &name);
        let gateway = route.and_then(|it| {
            world.cluster.get(
                "Gateway",
                &format!("infra/{}", text(&it["spec"]["parentRefs"][0]["name"])),
            )
        });
        let policy = if PREVIEWS.contains(&&*name) {
            STAFF
        } else {
            &name
        };
        let Some((gateway, policy)) = gateway.zip(world.cluster.get("AccessPolicy", policy)) else {
            continue;
        };
        conditions::find(&policy, "Programmed=True")
            .ok_or_else(|| format!("{policy} is not in force"))?;
        let audience = &all
            .application(&domain)
            .ok_or_else(|| format!("{name} has no application"))?["aud"];
        let tunnel = text(&gateway["status"]["addresses"][0]["value"])
            .split('.')
            .next()
            .unwrap_or_default();
        match world.answer(tunnel, &domain) {
            End::Guarded(_, guard) if guard.audiences == [audience.clone()] => {}
            end => {
                return Err(format!(
                    "{domain} ends in {end:?}, with no check of {audience}"
                ));
            }
        }
        wanted.insert(domain);
    }
    let linked = |policy: &&Value| {
        all.applications
            .iter()
            .flat_map(|it| items(&it["policies"]))
            .any(|link| link["id"] == policy["id"])
    };
    let unwanted = all
        .applications
        .iter()
        .filter(|it| !wanted.contains(text(&it["domain"])));
    unwanted
        .chain(all.policies.iter().filter(|it| !linked(it)))
        .next()
        .map_or(Ok(()), |it| Err(format!("nothing calls for {it}")))
}
