//! `/accounts/{account}/cfd_tunnel`: tunnels, with their tokens, connections and configs.

use std::{collections::BTreeSet, time::Instant};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{
    Access, Call, Revision, State, Token, Tunnel,
    reply::{Paging, Refusal, Reply, success},
    state::TIMESTAMP,
};
use crate::{
    cloudflared,
    objects::{With, items, text},
};

/// Cloudflare documents "1 MB". This is the stricter reading, measured on compact JSON.
const MOST_CONFIG_BYTES: usize = 1_000_000;

const PAGING: Paging = Paging {
    default: 1000,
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
    if !token.covers(account) {
        return Err(Refusal::forbidden());
    }
    let reveals_token = matches!(path, [_, "token"]);
    let needed = if reveals_token {
        Access::Edit
    } else {
        call.needs()
    };
    if token.tunnels < needed {
        return Err(if reveals_token {
            Refusal::new(401, 1001, "Not authorized")
        } else {
            Refusal::forbidden()
        });
    }
    let (id, rest) = match (call.method.as_str(), path) {
        ("GET", []) => return list(state, account, call),
        ("POST", []) => return create(state, account, &call.body),
        (_, []) => return Err(Refusal::no_route(call)),
        (_, [id, rest @ ..]) => (*id, rest),
    };
    let not_found = || Refusal::new(404, 1003, "Tunnel not found");
    let tunnel = state
        .tunnels
        .iter_mut()
        .find(|t| t.id == id && t.account == account)
        .ok_or_else(not_found)?;
    match (call.method.as_str(), rest) {
        ("GET", []) => Ok(success(describe(tunnel))),
        ("GET", ["configurations"]) => read_config(tunnel),
        _ if tunnel.deleted => Err(not_found()),
        ("PUT", ["configurations"]) => {
            check_refusals(&call.body["config"], &state.refused_in_rules)?;
            write_config(tunnel, &call.body["config"], &mut state.history)
        }
        ("GET", ["token"]) => Ok(success(tunnel.token())),
        ("GET", ["connections"]) => Ok(success(
            (0..tunnel.connectors).map(connector).collect::<Value>(),
        )),
        ("DELETE", ["connections"]) => {
            tunnel.connectors = 0;
            Ok(success(Value::Null))
        }
        ("PATCH", []) => {
            set_secret(tunnel, &call.body)?;
            Ok(success(describe(tunnel)))
        }
        ("DELETE", []) => delete(tunnel, call),
        _ => Err(Refusal::no_route(call)),
    }
}

/// Deleted tunnels are listed unless the caller asks otherwise, and names match in any case.
fn list(state: &State, account: &str, call: &Call) -> Reply {
    let wanted = state.tunnels.iter().filter(|tunnel| {
        tunnel.account == account
            && call.admits("name", &tunnel.name)
            && call.admits("uuid", &tunnel.id)
            && call.admits("is_deleted", &tunnel.deleted.to_string())
            && call
                .parameter("include_prefix")
                .is_none_or(|prefix| tunnel.name.starts_with(prefix))
    });
    PAGING.page(call, wanted.map(describe))
}

fn create(state: &mut State, account: &str, body: &Value) -> Reply {
    let name = text(&body["name"]);
    if name.is_empty() {
        return Err(Refusal::new(400, 1001, "A tunnel needs a name"));
    }
    if state
        .tunnels
        .iter()
        .any(|tunnel| tunnel.account == account && tunnel.name == name && !tunnel.deleted)
    {
        return Err(Refusal::new(
            409,
            1013,
            "You already have a tunnel with this name",
        ));
    }
    let hex = state.next_id();
    let id = [
        &hex[..8],
        &hex[8..12],
        &hex[12..16],
        &hex[16..20],
        &hex[20..],
    ]
    .join("-");
    let mut tunnel = Tunnel {
        account: account.into(),
        local: body["config_src"] != "cloudflare",
        ..Tunnel::new(&id, name)
    };
    set_secret(&mut tunnel, body)?;
    let credentials = json!({"AccountTag": account, "TunnelID": id, "TunnelName": name, "TunnelSecret": tunnel.secret});
    let result =
        describe(&tunnel).with(json!({"token": tunnel.token(), "credentials_file": credentials}));
    state.tunnels.push(tunnel);
    Ok(success(result))
}

fn set_secret(tunnel: &mut Tunnel, body: &Value) -> Result<(), Refusal> {
    if let Some(secret) = body["tunnel_secret"].as_str() {
        if !BASE64_STANDARD
            .decode(secret)
            .is_ok_and(|bytes| bytes.len() >= 32)
        {
            return Err(Refusal::new(
                400,
                1001,
                "tunnel_secret must be at least 32 bytes in base64",
            ));
        }
        tunnel.secret = secret.into();
    }
    Ok(())
}

fn delete(tunnel: &mut Tunnel, call: &Call) -> Reply {
    if tunnel.connectors > 0 && call.parameter("cascade") != Some("true") {
        return Err(Refusal::new(
            400,
            1022,
            "Cannot delete a tunnel that has active connections",
        ));
    }
    (tunnel.deleted, tunnel.connectors) = (true, 0);
    Ok(success(describe(tunnel)))
}

fn read_config(tunnel: &Tunnel) -> Reply {
    if tunnel.deleted || (tunnel.config.is_null() && tunnel.missing_config_is_404) {
        return Err(Refusal::new(
            404,
            1055,
            "Configuration for tunnel not found",
        ));
    }
    Ok(success(json!({
        "tunnel_id": tunnel.id,
        "version": tunnel.version,
        "config": tunnel.config,
        "source": source(tunnel),
        "created_at": TIMESTAMP,
    })))
}

/// The message does not say which rule is to blame.
fn check_refusals(config: &Value, refused: &BTreeSet<String>) -> Result<(), Refusal> {
    let mut rules = items(&config["ingress"]).iter().map(Value::to_string);
    if rules.any(|rule| refused.iter().any(|part| rule.contains(part))) {
        return Err(Refusal::new(
            400,
            1056,
            "Bad Configuration: Validation failed\n",
        ));
    }
    Ok(())
}

fn write_config(tunnel: &mut Tunnel, config: &Value, history: &mut Vec<Revision>) -> Reply {
    if config.to_string().len() > MOST_CONFIG_BYTES {
        // Unverified: Cloudflare documents no status, code or message for this refusal. These are
        // the status and code of a config that fails validation.
        return Err(Refusal::new(
            400,
            1056,
            format!("Bad Configuration: larger than {MOST_CONFIG_BYTES} bytes"),
        ));
    }
    cloudflared::validate(config).map_err(|problem| {
        Refusal::new(
            400,
            1056,
            format!("Bad Configuration: Validation failed: {problem}\n"),
        )
    })?;
    history.push(Revision {
        at: Instant::now(),
        tunnel: tunnel.id.clone(),
        config: config.clone(),
    });
    // `enabled` follows the tunnel's private routes, whatever is sent.
    let private_routes = tunnel.config["warp-routing"]["enabled"] == true;
    tunnel.store(
        config
            .clone()
            .with(json!({"warp-routing": {"enabled": private_routes}})),
    );
    tunnel.local = false;
    read_config(tunnel)
}

fn source(tunnel: &Tunnel) -> &'static str {
    if tunnel.local { "local" } else { "cloudflare" }
}

fn describe(tunnel: &Tunnel) -> Value {
    let described = json!({
        "id": tunnel.id,
        "account_tag": tunnel.account,
        "name": tunnel.name,
        "created_at": TIMESTAMP,
        "deleted_at": tunnel.deleted.then_some(TIMESTAMP),
        "tun_type": "cfd_tunnel",
        "metadata": {},
        "status": tunnel.status.unwrap_or(if tunnel.connectors > 0 { "healthy" } else { "inactive" }),
        "remote_config": !tunnel.local && !tunnel.deleted,
    });
    // A deleted tunnel has no such key.
    described.with(json!({"config_src": (!tunnel.deleted).then(|| source(tunnel))}))
}

fn connector(number: usize) -> Value {
    let id = format!("00000000-0000-4000-8000-{number:012x}");
    let connections = ["ams01", "ams02", "fra01", "fra02"]
        .map(|colo| json!({"client_id": id, "colo_name": colo, "origin_ip": "192.0.2.1", "opened_at": TIMESTAMP}));
    json!({"id": id, "version": "2026.11.2", "arch": "linux_amd64", "run_at": TIMESTAMP, "conns": connections})
}
