//! `sequences` checks runs of decisions against a model of Cloudflare, and the others check single ones.

mod first_write;
mod planes;
mod sequences;
mod table;

use std::{collections::BTreeSet, sync::Arc};

use serde_json::json;

use super::{Call, Goal, State, Wanted, decide};
use crate::{
    api::identity::TunnelId,
    cloudflare::cloudflared::{Rule, Rules},
    routing::{Hostname, Match, OriginOptions, Table},
    translate::{Desired, NoProxy, Plane},
};

const UNMANAGED: &str = "ssh.com";

fn id(number: u32) -> TunnelId {
    TunnelId::parse(&format!("11111111-1111-1111-1111-{number:012}")).unwrap()
}

fn rule(hostname: &str, service: &str) -> Arc<Rule> {
    Arc::new(Rule {
        hostname: Hostname::lenient(hostname),
        service: service.into(),
        ..Rule::default()
    })
}

fn ending_in_404(rules: impl IntoIterator<Item = Arc<Rule>>) -> Rules {
    let last = Rule::not_found(Hostname::default());
    rules.into_iter().chain([last]).collect()
}

/// A direct tunnel with these rules.
fn desired(rules: Rules, has_unmanaged: bool, adopt: bool) -> Desired {
    let unmanaged = has_unmanaged.then(|| Hostname::lenient(UNMANAGED));
    let forwarding = rules.iter().filter(|rule| rule.forwards());
    let hostnames = Vec::from_iter(forwarding.map(|rule| rule.hostname.clone()));
    Desired {
        plane: Plane::Direct(NoProxy::Never),
        table: table(&hostnames),
        hostnames: hostnames.into_iter().collect(),
        rules: ending_in_404(rules),
        unmanaged: unmanaged.into_iter().collect(),
        adopt,
        ..Desired::default()
    }
}

/// One that forwards these hostnames.
fn table(hostnames: &[Hostname]) -> Arc<Table> {
    let origin = json!({"service": "a/web", "host": "web", "port": {"number": 80}, "scheme": "http",
        "needsHttp2": false, "isHeadless": false, "options": OriginOptions::default()});
    let rule = json!({
        "id": {"kind": "Http", "route": "a/web", "index": 0},
        "matches": [Match::whole_host()],
        "filters": [],
        "action": {"forward": [{"name": "a/web", "weight": 1, "filters": [], "origin": origin}]},
        "timeouts": {},
    });
    let host = |name| json!({"hostname": name, "entries": [{"rule": 0, "matched": 0}], "unmatched": "notFound"});
    let mut hostnames = hostnames.to_vec();
    hostnames.sort_by_key(|hostname| (hostname.breadth(), hostname.clone()));
    let table = json!({"hosts": Vec::from_iter(hostnames.iter().map(host)), "rules": [rule]});
    serde_json::from_value(table).unwrap()
}

fn goal(wanted: Wanted, is_provisioned: bool, desired: Desired) -> Goal {
    Goal {
        wanted,
        name: is_provisioned.then(|| "edge".to_owned()),
        desired: Arc::new(desired),
        is_adopted: false,
        footprint: Arc::default(),
        needs_token: false,
        staying: BTreeSet::new(),
        leaving: BTreeSet::new(),
        pods_with_proxy: None,
        has_table: false,
        was_edited: false,
        own_connectors: None,
    }
}

/// Decides as the daemon does, which translates anew when the room for our rules has changed.
fn next_call(state: &mut State, goal: &mut Goal) -> Option<Call> {
    let steps = decide(state, &Arc::new(goal.clone()));
    for conclusion in steps.conclusions {
        state.observe(conclusion);
    }
    match state.foreign {
        Some(foreign) if steps.calls.is_empty() && foreign != goal.desired.foreign => {
            Arc::make_mut(&mut goal.desired).foreign = foreign;
            next_call(state, goal)
        }
        _ => steps.calls.into_iter().next(),
    }
}
