//! `records` checks what becomes of one name, and `calls` checks when zones are listed and changed.

mod calls;
mod records;

use std::{collections::BTreeSet, sync::Arc};

use super::{CleanupScope, Goal, Peers, Readiness, Want};
use crate::{
    api::identity::TunnelId,
    cloudflare::{Record, Zone},
    reconcile::owner_tag,
    routing::Hostname,
    translate::Zones,
};

fn tunnel(number: u32) -> TunnelId {
    TunnelId::parse(&format!("11111111-1111-1111-1111-{number:012}")).unwrap()
}

fn zone(name: &str) -> Zone {
    Zone {
        id: name.to_owned(),
        name: name.to_owned(),
        status: Some("active".to_owned()),
        ..Zone::default()
    }
}

fn cname(name: &str, target: &str) -> Record {
    Record {
        id: format!("id of {name}"),
        r#type: "CNAME".to_owned(),
        name: name.to_owned(),
        content: Some(target.to_owned()),
        proxied: Some(true),
        comment: None,
    }
}

/// A record that was made for this tunnel and Gateway.
fn marked(name: &str, number: u32, gateway: &str) -> Record {
    Record {
        comment: Some(owner_tag::comment(&tunnel(number), gateway)),
        ..cname(name, &tunnel(number).address())
    }
}

/// Tunnel 1 wants the names, for our Gateway `uid`. Tunnel 2 is another of ours, 3 one that is
/// frozen, and 4 one that we know nothing of.
fn goal(names: &[&str], readiness: Readiness) -> Goal {
    let want = Want {
        tunnel: tunnel(1),
        gateway: "uid".into(),
        zones: Zones::default(),
        readiness,
        takeover: super::Takeover::Forbidden,
        failover: None,
        was_edited: false,
    };
    let wanted = names.iter().map(|it| (Hostname::lenient(it), want.clone()));
    Goal {
        wanted: wanted.collect(),
        scopes: vec![CleanupScope {
            tunnel: Some(tunnel(1)),
            gateways: vec!["uid".into()],
            leaving: Vec::new(),
            zones: Zones::default(),
            unmanaged: BTreeSet::new(),
        }],
        peers: Arc::new(Peers {
            gateways: vec!["uid".into()],
            adopted: [1, 2, 3].map(tunnel).into(),
            held: [tunnel(3)].into(),
            ..Peers::default()
        }),
    }
}
