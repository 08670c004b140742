//! The Gateways' finalizer: when it is added, and when a Gateway is let go.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use tokio::time::Instant;

use super::{connectors, plan::Plan};
use crate::{
    api::{GATEWAY_FINALIZER, Kind, Name, gateway::GatewayStatus},
    cluster::Finalizer,
    identity::TunnelId,
    status::Facts,
    translate::{GatewayReport, GatewayState, Problem},
};

pub struct Cleanup {
    timeout: Duration,
    /// By uid. They count from when we began to work on the deletion, so that time spent down is not held against it.
    deadlines: HashMap<String, Instant>,
    planned_at: Instant,
    /// The uids of the Gateways that this process has served.
    served: HashSet<String>,
}

impl Cleanup {
    pub fn new(timeout: Duration) -> Self {
        Self { timeout, deadlines: HashMap::new(), planned_at: Instant::now(), served: HashSet::new() }
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.deadlines.values().copied().filter(|deadline| *deadline > self.planned_at).min()
    }

    pub fn plan(&mut self, plan: &mut Plan<'_>, installation: &str, is_leader: bool) {
        let (translation, snapshot) = (plan.translation, plan.snapshot);
        let uid_of = |name: &Name| snapshot.gateways.get(name).map(|it| it.meta.uid.clone()).unwrap_or_default();
        let (mut leaving, mut served) = (Vec::new(), HashSet::new());
        for gateway in &translation.gateways {
            let (uid, facts) = (uid_of(&gateway.name), gateway.tunnel.and_then(|index| plan.facts.get(index)));
            if matches!(gateway.state, GatewayState::Leaving) {
                leaving.push((&gateway.name, what_is_left(plan, installation, gateway, &uid, facts)));
            } else if let Some(Facts { tunnel, .. }) = facts.filter(|facts| facts.tunnel.credentials.is_some()) {
                plan.finalize(Kind::Gateway, &gateway.name, Finalizer::Present(GATEWAY_FINALIZER));
                let old = gateway.stored.tunnel.as_ref().filter(|_| tunnel.key.id().is_some());
                note_if_deserted(plan, &gateway.name, old);
            }
            served.insert(uid);
        }
        // The finalizer on a Gateway that we never served may be another installation's.
        for (name, gateway) in translation.strays.iter().filter_map(|name| snapshot.gateways.get_key_value(name)) {
            if self.served.contains(&gateway.meta.uid) {
                note_if_deserted(plan, name, gateway.status::<GatewayStatus>().tunnel().as_ref());
                leaving.push((name, None));
                served.insert(gateway.meta.uid.clone());
            } else if gateway.meta.deleting {
                leaving.push((name, Some("whatever was made for it under an earlier class".to_owned())));
            }
        }

        self.planned_at = Instant::now();
        self.served = served;
        let earlier = std::mem::take(&mut self.deadlines);
        for (name, left) in leaving.into_iter().filter(|_| is_leader) {
            if let Some(left) = left {
                let deadline = earlier.get(&uid_of(name)).copied().unwrap_or(self.planned_at + self.timeout);
                self.deadlines.insert(uid_of(name), deadline);
                if deadline > self.planned_at {
                    continue;
                }
                let message = format!("Clean-up did not finish within CF_CLEANUP_TIMEOUT. Remove by hand: {left}");
                plan.warn(Kind::Gateway, name, Problem::new("CleanupTimedOut", message));
            }
            plan.finalize(Kind::Gateway, name, Finalizer::Absent(GATEWAY_FINALIZER));
        }
    }
}

fn note_if_deserted(plan: &mut Plan<'_>, gateway: &Name, old: Option<&TunnelId>) {
    let is_deserted = |old: &&TunnelId| !plan.translation.tunnels.iter().any(|tunnel| tunnel.key.id() == Some(*old));
    if let Some(old) = old.filter(is_deserted) {
        let message = format!(
            "Tunnel {old} has no Gateway now. It loses its connector and keeps its rules; delete it if it is unused"
        );
        plan.warn(Kind::Gateway, gateway, Problem::new("TunnelLeft", message));
    }
}

/// What a deleted Gateway still waits for, if anything.
fn what_is_left(
    plan: &Plan<'_>,
    installation: &str,
    gateway: &GatewayReport,
    uid: &str,
    facts: Option<&Facts<'_>>,
) -> Option<String> {
    let Some(facts @ Facts { tunnel, outcome, .. }) = facts else {
        let tunnel =
            gateway.stored.tunnel.as_ref().map_or_else(|| "its tunnel".to_owned(), |id| format!("tunnel {id}"));
        return Some(format!(
            "the rules and DNS records of {tunnel}, and the tunnel if it was provisioned (no credentials are known)"
        ));
    };
    let desired = &tunnel.desired;
    let mut left = Vec::new();
    let was_never_ours = !desired.adopted && !outcome.is_adopted() && desired.provisioned.is_none();
    let is_withdrawn = outcome.withdrawn.contains(uid) || (was_never_ours && tunnel.credentials.is_none());
    if !is_withdrawn {
        left.push(if desired.dns.is_some() { "the Gateway's rules and DNS records" } else { "the Gateway's rules" });
    }
    if desired.abandoned
        && connectors::existing(plan.snapshot, installation).any(|(_, it)| Some(&it.tunnel) == tunnel.key.id())
    {
        left.push("the connector");
    }
    let is_ours = outcome.is_adopted() || !is_withdrawn;
    if desired.provisioned.as_ref().is_some_and(|it| it.delete) && is_ours && !outcome.deleted {
        left.push("the tunnel itself");
    }
    let cause = facts.obstacle().or_else(|| outcome.cleanup_failure.clone()).map(|it| format!(" ({})", it.message));
    let cause = cause.or_else(|| tunnel.credentials.is_none().then(|| " (no credentials are known)".to_owned()));
    (!left.is_empty() && !tunnel.paused)
        .then(|| format!("{}, of tunnel {}{}", left.join(", "), tunnel.key, cause.unwrap_or_default()))
}
