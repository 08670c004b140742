//! Protected routes, their policies, and what must hold of them: no config and no table that is written lets a
//! request reach them unchecked.

use std::collections::BTreeSet;

use base64::prelude::*;
use fastrand::Rng;
use flate2::read::GzDecoder;
use parking_lot::Mutex;
use serde_json::{Value, json};
use testbed::{World, cloudflared, conditions, kubernetes::Client, objects::*};

pub const NAMES: [&str; 4] = ["guarded-0", "guarded-1", "guarded-2", "guarded-3"];
/// Only protected rules lead to this Service.
pub const VAULT: &str = "vault";

fn domain(name: &str) -> String {
    format!("{name}.example.com/admin")
}

/// Its `/admin` names its policy, and all else is open. Some need the proxy.
pub fn random_route(name: &str, gateway: &str, rng: &mut Rng) -> Value {
    let mut admin = rule(VAULT, "/admin")
        .with(naming("AccessPolicy", name))
        .with(json!({"name": "admin"}));
    if rng.bool() {
        admin["timeouts"] = json!({"request": "5s"});
    }
    route(
        name,
        &format!("{name}.example.com"),
        [admin, rule("b", "/")],
    )
    .with(parent(gateway))
}

pub fn policy(name: &str, allow: Value) -> Value {
    let mut policy = access_policy(name);
    policy["spec"]["allow"] = allow;
    policy["spec"]["targetRefs"][0]["sectionName"] = "admin".into();
    policy
}

pub fn random_policy(name: &str, rng: &mut Rng) -> Value {
    match rng.usize(..4) {
        0 => policy(name, json!({"groups": ["no such group"]})),
        number => policy(name, json!({"emails": [format!("{number}@example.com")]})),
    }
}

/// A request for a protected path gets a status, meets a check, or goes to the proxy.
pub fn check_config(rules: &[Value]) -> Result<(), String> {
    let is_checked = |rule: &Value| rule["originRequest"]["access"]["required"] == true;
    let to_vault = rules
        .iter()
        .filter(|rule| text(&rule["service"]).contains(VAULT));
    let for_admin = NAMES
        .iter()
        .filter_map(|name| cloudflared::first_match(rules, &domain(name)));
    let forwarding = for_admin.filter(|rule| text(&rule["service"]).contains(".svc."));
    to_vault
        .chain(forwarding)
        .find(|rule| !is_checked(rule))
        .map_or(Ok(()), |rule| Err(format!("{rule} has no guard")))
}

/// A hostname with a protected route has, first of all, an entry for `/admin` that is guarded or closed.
fn check_table(table: &Value) {
    let is_safe = |rule: &Value| rule["guard"].is_object() || rule["action"] == "closed";
    let rules = items(&table["rules"]);
    assert!(
        rules
            .iter()
            .filter(|rule| rule["action"].to_string().contains(VAULT))
            .all(is_safe),
        "{table}"
    );
    for host in items(&table["hosts"])
        .iter()
        .filter(|host| text(&host["hostname"]).starts_with("guarded-"))
    {
        let first = &rules[host["entries"][0]["rule"].as_u64().unwrap() as usize];
        assert!(
            is_safe(first) && first["matches"][0]["path"]["prefix"] == "/admin",
            "{host} in {table}"
        );
    }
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
            if let Some(packed) = secret["data"]["table.json.gz"].as_str() {
                let packed = BASE64_STANDARD.decode(packed).unwrap();
                let stored: Value = serde_json::from_reader(GzDecoder::new(&packed[..])).unwrap();
                check_table(&stored["parcel"]["table"]);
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
    for name in NAMES {
        let route = world.cluster.get("HTTPRoute", name);
        let gateway = route.and_then(|it| {
            world.cluster.get(
                "Gateway",
                &format!("infra/{}", text(&it["spec"]["parentRefs"][0]["name"])),
            )
        });
        let Some((gateway, policy)) = gateway.zip(world.cluster.get("AccessPolicy", name)) else {
            continue;
        };
        conditions::find(&policy, "Programmed=True")
            .ok_or_else(|| format!("{policy} is not in force"))?;
        let audience = &all
            .application(&domain(name))
            .ok_or_else(|| format!("{name} has no application"))?["aud"];
        let tunnel = text(&gateway["status"]["addresses"][0]["value"])
            .split('.')
            .next()
            .unwrap_or_default();
        let rules = world.cloudflare.rules(tunnel);
        let rule = cloudflared::first_match(&rules, &domain(name)).unwrap_or(&Value::Null);
        if !text(&rule["service"]).contains("127.0.0.1")
            && rule["originRequest"]["access"]["audTag"] != json!([audience])
        {
            return Err(format!("{rule} does not check {audience}"));
        }
        wanted.insert(domain(name));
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
