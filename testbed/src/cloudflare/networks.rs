//! Private routes, virtual networks and Split Tunnels.

use serde_json::{Value, json};

use super::{
    Call, State, Token,
    reply::{Paging, Refusal, Reply, success},
    state::TIMESTAMP,
};
use crate::objects::{With, text};

const PAGING: Paging = Paging {
    default: 25,
    allowed: 1..=1000,
    reports_total_pages: false,
};

pub(super) fn route(
    state: &mut State,
    token: &Token,
    account: &str,
    path: &[&str],
    call: &Call,
) -> Reply {
    if !token.covers(account) || token.tunnels < call.needs() {
        return Err(Refusal::forbidden());
    }
    let (field, id) = match path {
        ["teamnet", "routes", id @ ..] => ("network", id),
        ["zerotrust", "routes", "hostname", id @ ..] => ("hostname", id),
        ["teamnet", "virtual_networks"] => {
            let all = state.virtual_networks.iter();
            return Ok(success(Value::from_iter(
                all.map(|name| json!({"id": format!("id-{name}"), "name": name})),
            )));
        }
        ["devices", "policy", "include"] => return Ok(success(Value::Null)),
        ["devices", "policy", "exclude"] => {
            return Ok(success(
                json!([{"address": "10.0.0.0/8"}, {"host": "*.local"}]),
            ));
        }
        _ => return Err(Refusal::no_route(call)),
    };
    match (call.method.as_str(), id) {
        ("GET", []) => {
            let wanted = state.private_routes.iter().filter(|it| {
                it[field].is_string()
                    && call.admits("tunnel_id", text(&it["tunnel_id"]))
                    && call.admits("is_deleted", &it["deleted_at"].is_string().to_string())
            });
            PAGING.page(call, wanted.cloned())
        }
        ("POST", []) => create(state, field, &call.body),
        ("PATCH", [id]) => change(state, id, Value::clone(&call.body)),
        ("DELETE", [id]) => change(state, id, json!({"deleted_at": TIMESTAMP})),
        _ => Err(Refusal::no_route(call)),
    }
}

pub(super) fn create(state: &mut State, field: &str, body: &Value) -> Reply {
    if text(&body["comment"]).len() > 100 {
        return Err(Refusal::new(400, 1001, "The comment is too long"));
    }
    let defaults = json!({"id": state.next_id(), "virtual_network_id": (field == "network").then_some("id-default")});
    let new = defaults.with(body.clone());
    let is_same = |it: &Value| {
        [field, "virtual_network_id", "deleted_at"]
            .iter()
            .all(|key| it[key] == new[key])
    };
    if state.private_routes.iter().any(is_same) {
        return Err(Refusal::new(
            409,
            if field == "network" { 1014 } else { 1108 },
            "You already have this route",
        ));
    }
    state.private_routes.push(new.clone());
    Ok(success(new))
}

fn change(state: &mut State, id: &str, fields: Value) -> Reply {
    let mut live = state
        .private_routes
        .iter_mut()
        .filter(|it| it["deleted_at"].is_null());
    let route = live
        .find(|it| it["id"] == id)
        .ok_or_else(|| Refusal::new(404, 1015, "Route not found"))?;
    *route = route.take().with(fields);
    Ok(success(route.clone()))
}
