//! The gauges that describe routes and tunnels. They are set anew with each plan, so that no series outlives its subject.

use std::collections::BTreeMap;

use strum::IntoEnumIterator;

use crate::{
    api::{Key, Kind, finding::ConditionType},
    cluster::Intent,
    process::telemetry::Metrics,
    reconcile::gateway::TunnelView,
    status::Facts,
    translate::Hold,
};

/// The worst sorts first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "lowercase")]
enum RouteState {
    Rejected,
    Unpublished,
    Degraded,
    Ok,
}

#[derive(Default)]
pub struct RouteCounts(BTreeMap<(Kind, RouteState), u32>);

impl RouteCounts {
    pub fn count(&mut self, key: &Key, intent: &Intent) {
        let Some(status) = intent.status.as_ref().filter(|_| key.kind.is_route()) else {
            return;
        };
        let states = status.conditions().map(|condition| match condition.kind {
            _ if !condition.is_problem() => RouteState::Ok,
            ConditionType::Accepted => RouteState::Rejected,
            ConditionType::Programmed => RouteState::Unpublished,
            _ => RouteState::Degraded,
        });
        if let Some(worst) = states.min() {
            *self.0.entry((key.kind, worst)).or_default() += 1;
        }
    }
}

/// A standby knows nothing of Cloudflare, and leaves these to the leader.
pub fn clear(metrics: &Metrics) {
    metrics.routes.clear();
    metrics.ingress_rules.clear();
    metrics.tunnel_state.clear();
    metrics.connector_ready.clear();
}

pub fn publish(metrics: &Metrics, routes: &RouteCounts, tunnels: &[Facts<'_>]) {
    clear(metrics);
    for kind in [Kind::HttpRoute, Kind::GrpcRoute, Kind::Ingress] {
        for state in RouteState::iter() {
            let count = routes.0.get(&(kind, state)).copied().unwrap_or_default();
            let labels = [("kind", kind.to_string()), ("state", state.to_string())];
            metrics.routes.get_or_create(&labels).set(count.into());
        }
    }
    for facts in tunnels {
        let (view, tunnel) = (facts.view, facts.view.tunnel);
        let label = || ("tunnel", tunnel.key.to_string());
        let reason = view
            .obstacle()
            .map_or("", |obstacle| obstacle.reason.as_str());
        let labels = [
            label(),
            ("state", tunnel_state(view).to_owned()),
            ("reason", reason.to_owned()),
        ];
        metrics.tunnel_state.get_or_create(&labels).set(1.0);
        let rules = tunnel.desired.rules.len() as f64;
        metrics.ingress_rules.get_or_create(&[label()]).set(rules);
        // While a tunnel is held or not adopted, someone else's connector may be serving it.
        let is_overdue =
            facts.connector.is_some() && view.report.is_adopted() && tunnel.hold.is_none();
        let pods = view.ready_pods.filter(|_| tunnel.connector.is_some());
        if let Some(pods) = pods.or(is_overdue.then_some(0)) {
            let gauge = metrics.connector_ready.get_or_create(&[label()]);
            gauge.set((pods > 0).into());
        }
    }
}

fn tunnel_state(TunnelView { tunnel, report, .. }: &TunnelView<'_>) -> &'static str {
    match tunnel.hold {
        Some(Hold::Paused) => "paused",
        Some(Hold::Frozen(_)) => "frozen",
        None if report.failure.is_some() || report.contest.is_some() => "failing",
        None if report.obstacle().is_some() => "unadopted",
        None if report.has_synced() => "synced",
        None => "starting",
    }
}
