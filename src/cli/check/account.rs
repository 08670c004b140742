//! Tries a class's token on the calls that the daemon makes. Only the real call shows a permission.

use std::collections::{BTreeMap, BTreeSet};

use super::{access, private};
use crate::{
    api::{finding::list, identity::TunnelId},
    cli::{
        output::{Finding, Verdict},
        view::View,
    },
    cloudflare::{Error, ErrorKind, Session, ZoneIndex},
    translate::{ClassSettings, Target, Tunnel, TunnelKey},
};

const TUNNEL_RIGHT: &str = "The token needs Account / Cloudflare Tunnel / Edit";
const DNS_RIGHTS: &str = "The token needs Zone / Zone / Read and Zone / DNS / Edit";

/// `tunnels` are those of the class's Gateways. `unlocated` says why a provisioned one could not be looked up.
pub async fn check(
    view: &View,
    session: &Session,
    class: &ClassSettings,
    tunnels: &[&Tunnel],
    unlocated: &BTreeMap<TunnelKey, String>,
) -> Vec<Finding> {
    let account = match session.account().await {
        Ok(account) => account,
        Err(error) => return vec![Finding::new("account", Verdict::Failed, error)],
    };
    if let Err(error) = session.find_tunnel("tunnelgate-check").await {
        let message = with_right(&error, &format!("{TUNNEL_RIGHT} in account {account}"));
        return vec![Finding::new("token", Verdict::Failed, message)];
    }
    let mut findings = vec![Finding::new(
        "token",
        Verdict::Ok,
        format!("it can see the tunnels of account {account}"),
    )];
    if let (Target::Existing(id), []) = (&class.target, tunnels) {
        findings.push(Finding::of("tunnel", tunnel(view, session, id, None).await));
    }
    for wanted in tunnels {
        findings.push(match (&wanted.key, unlocated.get(&wanted.key)) {
            (TunnelKey::Id(id), _) => {
                Finding::of("tunnel", tunnel(view, session, id, Some(wanted)).await)
            }
            (TunnelKey::Name(name), Some(why)) => {
                Finding::new("tunnel", Verdict::Failed, format!("{name}: {why}"))
            }
            (TunnelKey::Name(name), None) if let Some(id) = former_address(view, wanted) => {
                let message = format!("{name} is not in the token's list, though its Gateway has the tunnel {id}. Unless that was deleted or renamed: {TUNNEL_RIGHT}");
                Finding::new("tunnel", Verdict::Failed, message)
            }
            (TunnelKey::Name(name), None) => {
                let message =
                    format!("{name} is yet to be created, which is not tried here. {TUNNEL_RIGHT}");
                Finding::new("tunnel", Verdict::Warning, message)
            }
        });
    }
    for wanted in tunnels {
        findings.extend(connector(session, &wanted.key).await);
    }
    if class.spec.access.enabled {
        findings.push(access::check(view, session).await);
    }
    if class.spec.private_network.enabled {
        findings.extend(private::check(session, class, tunnels).await);
    }
    if class.spec.dns.enabled {
        findings.push(Finding::of("zones", zones(session, class, tunnels).await));
    }
    findings
}

/// A token that lacks the right gets an empty list, which must not pass for a tunnel that is yet to come.
fn former_address<'a>(view: &'a View, tunnel: &Tunnel) -> Option<&'a TunnelId> {
    let mut own = view
        .translation
        .gateways
        .iter()
        .filter(|it| tunnel.gateways().any(|member| member.name == it.name));
    own.find_map(|gateway| {
        gateway
            .stored
            .tunnel
            .as_ref()
            .filter(|_| gateway.stored.adopted)
    })
}

/// `None` where the tunnel cannot be read, which has a finding of its own.
async fn connector(session: &Session, tunnel: &TunnelKey) -> Option<Finding> {
    let count = match tunnel.id() {
        Some(id) => session.count_connectors(id).await.ok()?,
        None => 0,
    };
    let (verdict, message) = match count {
        0 => (
            Verdict::Warning,
            format!(
                "none is connected to {tunnel}, so it serves nothing; see the Gateway's ConnectorReady, or start your own"
            ),
        ),
        _ => (Verdict::Ok, format!("{tunnel} has {count} connected")),
    };
    Some(Finding::new("connector", verdict, message))
}

/// Names the permission only where the lack of it could be the cause.
fn with_right(error: &Error, right: &str) -> String {
    match error.failure {
        ErrorKind::Unauthorized | ErrorKind::Forbidden => format!("{error}. {right}"),
        _ => error.to_string(),
    }
}

async fn tunnel(
    view: &View,
    session: &Session,
    id: &TunnelId,
    wanted: Option<&Tunnel>,
) -> Result<String, String> {
    let about = |why: &dyn ToString| format!("{id}: {}", why.to_string());
    let info = session.tunnel(id).await.map_err(|error| about(&error))?;
    // Reading a tunnel's token takes the right to edit, which no other read shows.
    session
        .tunnel_token(id)
        .await
        .map_err(|error| about(&with_right(&error, TUNNEL_RIGHT)))?;
    if let Some(wanted) = wanted.filter(|wanted| !wanted.is_adopted) {
        let mut remote = session.config(id).await.map_err(|error| about(&error))?;
        remote.is_local |= info.is_local();
        let obstacle = view.adoption_obstacle(session, wanted, &remote).await;
        if let Some(obstacle) = obstacle.map_err(|error| about(&error))? {
            return Err(about(&obstacle));
        }
    }
    Ok(format!("{id} ({}) can be managed", info.name))
}

async fn zones(
    session: &Session,
    class: &ClassSettings,
    tunnels: &[&Tunnel],
) -> Result<String, String> {
    let zones = session
        .zones()
        .await
        .map_err(|error| with_right(&error, DNS_RIGHTS))?;
    let listed = class.zones().unwrap_or_default().0;
    let names = || {
        tunnels
            .iter()
            .flat_map(|tunnel| &tunnel.dns)
            .flat_map(|goal| goal.names.keys())
    };
    let index = ZoneIndex::new(&zones);
    let unseen = listed
        .iter()
        .filter(|name| !zones.iter().any(|zone| zone.name == **name))
        .cloned();
    let without_zone = names()
        .filter(|name| index.home_of(name).is_none())
        .map(ToString::to_string);
    let missing = list(unseen.chain(without_zone), ", ");
    if zones.is_empty() || !missing.is_empty() {
        let which = if missing.is_empty() {
            missing
        } else {
            format!(" for {missing}")
        };
        return Err(format!(
            "the token sees no zone{which}; add the zone to the account and to the token. {DNS_RIGHTS}"
        ));
    }
    let used: BTreeSet<&String> = names()
        .filter_map(|name| index.home_of(name))
        .map(|zone| &zone.name)
        .chain(listed.iter())
        .collect();
    for zone in zones.iter().filter(|zone| used.contains(&zone.name)) {
        session
            .records(zone)
            .await
            .map_err(|error| format!("{}: {}", zone.name, with_right(&error, DNS_RIGHTS)))?;
    }
    let seen = list(zones.iter().map(|zone| &zone.name), ", ");
    Ok(format!(
        "the token sees {seen} (editing records is not tried)"
    ))
}
