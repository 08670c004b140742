//! Tries a class's token on the calls that the daemon makes. Only the real call shows a permission.

use std::collections::{BTreeMap, BTreeSet};

use super::{access, private, right::with_right};
use crate::{
    api::{finding::list, identity::TunnelId},
    cli::{finding::Finding, view::View},
    cloudflare::{Session, ZoneIndex},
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
        Err(error) => return vec![Finding::failed("account", error)],
    };
    if let Err(error) = session.find_tunnel("tunnelgate-check").await {
        let message = with_right(&error, &format!("{TUNNEL_RIGHT} in account {account}"));
        return vec![Finding::failed("token", message)];
    }
    let message = format!("it can see the tunnels of account {account}");
    let mut findings = vec![Finding::ok("token", message)];
    if let (Target::Existing(id), []) = (&class.target, tunnels) {
        findings.push(Finding::of("tunnel", tunnel(view, session, id, None).await));
    }
    for wanted in tunnels {
        findings.push(match (&wanted.key, unlocated.get(&wanted.key)) {
            (TunnelKey::Id(id), _) => {
                Finding::of("tunnel", tunnel(view, session, id, Some(wanted)).await)
            }
            (TunnelKey::Name(name), Some(why)) => {
                Finding::failed("tunnel", format!("{name}: {why}"))
            }
            (TunnelKey::Name(name), None) if let Some(id) = former_address(view, wanted) => {
                let message = format!("{name} is not in the token's list, though its Gateway has the tunnel {id}. Unless that was deleted or renamed: {TUNNEL_RIGHT}");
                Finding::failed("tunnel", message)
            }
            (TunnelKey::Name(name), None) => {
                let message =
                    format!("{name} is yet to be created, which is not tried here. {TUNNEL_RIGHT}");
                Finding::warning("tunnel", message)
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
    let gateways = view.translation.gateways.iter();
    let own = gateways.filter(|it| tunnel.gateways().any(|member| member.name == it.name));
    own.filter(|it| it.stored.adopted)
        .find_map(|it| it.stored.tunnel.as_ref())
}

/// `None` where the tunnel cannot be read, which has a finding of its own.
async fn connector(session: &Session, tunnel: &TunnelKey) -> Option<Finding> {
    let count = match tunnel.id() {
        Some(id) => session.count_connectors(id).await.ok()?,
        None => 0,
    };
    if count == 0 {
        let message = format!(
            "none is connected to {tunnel}, so it serves nothing; see the Gateway's ConnectorReady, or start your own"
        );
        return Some(Finding::warning("connector", message));
    }
    let message = format!("{tunnel} has {count} connected");
    Some(Finding::ok("connector", message))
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
    let denied = |error| with_right(&error, DNS_RIGHTS);
    let zones = session.zones().await.map_err(denied)?;
    let listed = class.zones().unwrap_or_default().0;
    let goals = tunnels.iter().flat_map(|tunnel| &tunnel.dns);
    let names = || goals.clone().flat_map(|goal| goal.names.keys());
    let index = ZoneIndex::new(&zones);
    let unseen = listed
        .iter()
        .filter(|name| !zones.iter().any(|zone| zone.name == **name))
        .cloned();
    let without_zone: BTreeSet<String> = names()
        .filter(|name| index.home_of(name).is_none())
        .map(ToString::to_string)
        .collect();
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
        let records = session.records(zone).await;
        records.map_err(|error| format!("{}: {}", zone.name, denied(error)))?;
    }
    let seen = list(zones.iter().map(|zone| &zone.name), ", ");
    Ok(format!(
        "the token sees {seen} (editing records is not tried)"
    ))
}
