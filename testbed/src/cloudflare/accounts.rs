//! Who is calling, and which accounts and zones they see.

use serde_json::{Value, json};

use super::{
    Access, Call, State, Token,
    reply::{Paging, Refusal, Reply, success},
};

const PAGING: Paging = Paging {
    default: 20,
    allowed: 5..=50,
    reports_total_pages: true,
};

/// A bad token gets 400, 401 or 403, depending on how it is bad and where it is sent.
pub(super) fn authenticate(state: &State, call: &Call) -> Result<Token, Refusal> {
    let well_formed = !call.token.is_empty()
        && call
            .token
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    state.tokens.get(&call.token).cloned().ok_or_else(|| {
        match (call.path.starts_with("/zones"), well_formed) {
            (true, true) => Refusal::new(403, 9109, "Invalid access token"),
            (true, false) => Refusal::new(400, 6003, "Invalid request headers"),
            (false, true) => Refusal::new(401, 10000, "Authentication error"),
            (false, false) => Refusal::new(400, 9106, "Authentication failed"),
        }
    })
}

/// Checks a token as one of `account`, or else as a user's.
pub(super) fn verify(token: &Token, account: Option<&str>) -> Reply {
    if !account.map_or(!token.account_owned, |account| {
        token.account_owned && token.covers(account)
    }) {
        return Err(Refusal::new(401, 1000, "Invalid API Token"));
    }
    let mut envelope = success(json!({"id": "f".repeat(32), "status": "active"}));
    envelope["messages"] =
        json!([{"code": 10000, "message": "This API Token is valid and active"}]);
    Ok(envelope)
}

pub(super) fn list(token: &Token, call: &Call) -> Reply {
    PAGING.page(
        call,
        token
            .accounts
            .iter()
            .filter(|_| token.lists_accounts)
            .map(|id| account(id)),
    )
}

pub(super) fn zones(state: &State, token: &Token, call: &Call) -> Reply {
    let visible = state.zones.iter().filter(|zone| {
        !state.hides_zones && token.dns >= Access::Read && token.covers(&zone.account)
    });
    let wanted = visible.filter(|zone| {
        call.admits("name", &zone.name)
            && call.admits("account.id", &zone.account)
            && call.admits("status", zone.status)
    });
    let zones = wanted.map(|zone| {
        json!({
            "id": zone.id,
            "name": zone.name,
            "status": zone.status,
            "paused": zone.paused,
            "type": "full",
            "account": account(&zone.account),
        })
    });
    PAGING.page(call, zones)
}

fn account(id: &str) -> Value {
    json!({"id": id, "name": format!("Account {id}")})
}
