//! All that the installation's decision rests on.

use std::{collections::BTreeMap, sync::LazyLock};

use tokio::time::Instant;

use super::lag::Lag;
use crate::{
    api::{class_config::DeletionPolicy, finding::Problem, identity::TunnelId},
    cloudflare::networks::Target,
    reconcile::{
        access,
        connector::{
            Deployed, SidecarState,
            tables::{TableState, Tables},
        },
        dns::{self, Readiness, RecordState},
        private, tunnel,
    },
    routing::Hostname,
    translate::{GatewayReport, Hold, Plane, Translation, Tunnel, TunnelKey, logins::Domain},
};

static NOTHING_KNOWN: LazyLock<tunnel::Report> = LazyLock::new(tunnel::Report::default);

/// What the tasks know.
#[derive(Default)]
pub struct Reports {
    pub tunnels: BTreeMap<TunnelKey, tunnel::Report>,
    /// By the fingerprint of their credentials.
    pub accounts: BTreeMap<String, dns::Report>,
    pub access: BTreeMap<String, access::Report>,
    pub private: BTreeMap<String, private::Report>,
}

pub struct Observed<'a> {
    pub translation: &'a Translation,
    /// They line up with the translation's.
    pub tunnels: Vec<TunnelView<'a>>,
    pub connectors: &'a [Deployed],
    pub now: Instant,
    tables: &'a Tables,
    reports: &'a Reports,
}

/// A tunnel that has a Gateway, with what is known of it.
pub struct TunnelView<'a> {
    pub tunnel: &'a Tunnel,
    pub report: &'a tunnel::Report,
    pub account: Option<&'a dns::Report>,
    access: Option<&'a access::Report>,
    pub(super) private: Option<&'a private::Report>,
    /// Of the connectors that we run for it. `None` without a Deployment.
    pub ready_pods: Option<u32>,
    pub(super) connectors: Vec<&'a Deployed>,
    pub(super) table: Option<&'a TableState>,
    /// Absent where it is not known.
    pub lag: Option<Lag>,
}

impl<'a> Observed<'a> {
    pub fn new(
        translation: &'a Translation,
        reports: &'a Reports,
        connectors: &'a [Deployed],
        tables: &'a Tables,
        now: Instant,
    ) -> Self {
        let view = |tunnel: &'a Tunnel| {
            let id = tunnel.key.id();
            let own = Vec::from_iter(connectors.iter().filter(|it| id == Some(&it.tunnel)));
            let report = reports.tunnels.get(&tunnel.key).unwrap_or(&NOTHING_KNOWN);
            let published = report.published.as_ref();
            let table = id.and_then(|id| tables.get(id));
            let account = tunnel.credentials.as_ref().map(|it| it.fingerprint());
            let account = account.as_ref();
            let access = account.and_then(|it| reports.access.get(it));
            TunnelView {
                tunnel,
                report,
                table,
                account: account.and_then(|it| reports.accounts.get(it)),
                access: access.filter(|_| tunnel.has_access),
                private: account.and_then(|it| reports.private.get(it)),
                ready_pods: own.iter().filter_map(|it| it.ready_pods).max(),
                connectors: own,
                lag: published.and_then(|it| Lag::of(&tunnel.desired, it, table)),
            }
        };
        Self {
            translation,
            tunnels: translation.tunnels.iter().map(view).collect(),
            connectors,
            now,
            tables,
            reports,
        }
    }

    pub(super) fn tunnel(&self, id: &TunnelId) -> Option<&TunnelView<'a>> {
        let key = TunnelKey::Id(id.clone());
        let index = self
            .tunnels
            .binary_search_by_key(&&key, |view| &view.tunnel.key);
        self.tunnels.get(index.ok()?)
    }

    pub fn tunnel_of(&self, gateway: &GatewayReport) -> Option<&TunnelView<'a>> {
        self.tunnels.get(gateway.tunnel?)
    }

    /// Also of a tunnel that has no Gateway any more.
    pub(super) fn report(&self, id: &TunnelId) -> &'a tunnel::Report {
        let key = TunnelKey::Id(id.clone());
        self.reports.tunnels.get(&key).unwrap_or(&NOTHING_KNOWN)
    }

    pub(super) fn table(&self, id: &TunnelId) -> Option<&'a TableState> {
        self.tables.get(id)
    }

    pub(super) fn accounts(&self) -> impl Iterator<Item = &'a dns::Report> {
        self.reports.accounts.values()
    }

    /// Where a domain's application stands, if that is known for its policy as it is now.
    pub fn application(&self, domain: &Domain) -> Option<&'a access::ApplicationState> {
        let wanted = self.translation.applications.get(domain)?;
        let reports = self.reports.access.values();
        let mut states = reports.filter_map(|report| report.applications.get(domain));
        states.find(|state| state.terms == wanted.terms)
    }

    pub(super) fn has_connector(&self, id: &TunnelId) -> bool {
        self.connectors.iter().any(|it| it.tunnel == *id)
    }
}

impl<'a> TunnelView<'a> {
    pub fn is_adopted(&self) -> bool {
        self.tunnel.is_adopted || self.report.is_adopted()
    }

    /// Why changes do not reach the tunnel, if they do not.
    pub fn obstacle(&self) -> Option<Problem> {
        let hold = self.tunnel.hold.as_ref().map(Hold::problem);
        hold.or_else(|| self.report.obstacle().cloned())
    }

    /// How many of our pods Cloudflare should list, unless one lacks the proxy. One that is not ready may not
    /// be listed, and must not excuse someone else's.
    pub(super) fn pods_with_proxy(&self) -> Option<u32> {
        let deployments = self.connectors.iter().filter(|it| it.ready_pods.is_some());
        deployments
            .map(|it| {
                it.ready_pods
                    .filter(|_| it.sidecar == SidecarState::Running)
            })
            .sum()
    }

    /// Whether its proxy serves by a table that is behind.
    pub fn awaits_table(&self) -> bool {
        let is_behind = |table: &TableState| table.live.is_some() && !table.is_delivered();
        self.tunnel.desired.plane == Plane::Proxy && self.table.is_some_and(is_behind)
    }

    /// Whether a change waits for pods that know the table's format.
    pub fn awaits_new_image(&self) -> bool {
        self.table
            .is_some_and(|it| it.encoded.first_format.is_some())
    }

    /// Why the clean-up after a deleted Gateway does not go on.
    pub fn cleanup_obstacle(&self) -> Option<Problem> {
        let mut leaving = self.tunnel.leaving();
        let awaits_access = leaving.any(|it| self.may_have_applications(&it.uid));
        let access = self.access.filter(|_| awaits_access);
        let private = self.private.filter(|_| self.tunnel.private.is_some());
        self.obstacle()
            .or_else(|| self.account?.failure.clone())
            .or_else(|| access?.failure.clone())
            .or_else(|| private?.failure.clone())
    }

    /// Where a name that should lead to this tunnel stands, if that is known.
    pub fn record(&self, name: &Hostname) -> Option<&'a RecordState> {
        let state = self.account?.records.get(name)?;
        (self.tunnel.key.id() == Some(&state.wanted)).then_some(state)
    }

    /// Whether a deleted Gateway's records are known to be gone.
    pub(super) fn has_lost_its_records(&self, gateway: &str) -> bool {
        self.account
            .is_some_and(|it| it.cleaned_up.contains(gateway))
    }

    /// Whether a deleted Gateway must wait for its Access applications to go.
    pub(super) fn may_have_applications(&self, gateway: &str) -> bool {
        let is_done = |report: &access::Report| report.cleaned_up.contains(gateway);
        self.tunnel.has_access && self.is_adopted() && !self.access.is_some_and(is_done)
    }

    /// The same, of its private routes.
    pub(super) fn may_have_private_routes(&self, gateway: &str) -> bool {
        let is_done = |report: &private::Report| report.cleaned_up.contains(gateway);
        self.tunnel.private.is_some() && self.is_adopted() && !self.private.is_some_and(is_done)
    }

    /// Where a target that should lead to this tunnel stands, if that is known.
    pub fn private_route(&self, target: &Target) -> Option<&'a Result<(), Problem>> {
        let state = self.private?.routes.get(target)?;
        (self.tunnel.key.id() == Some(&state.wanted)).then_some(&state.verdict)
    }

    /// Whether a route to a target may still be there, though nobody wants it.
    pub(super) fn may_still_route(&self, target: &Target) -> bool {
        let present = self.private.and_then(|it| it.present.as_ref());
        let goal = self.tunnel.private.as_ref();
        let is_unwanted = goal.is_some_and(|it| !it.targets.contains_key(target));
        is_unwanted && self.is_adopted() && present.is_none_or(|it| it.contains(target))
    }

    pub(super) fn has_failover(&self) -> bool {
        self.tunnel.dns.iter().any(|it| it.failover.is_some())
    }

    /// All its Gateways are being deleted.
    pub(super) fn is_ending(&self) -> bool {
        self.tunnel.gateways().next().is_none()
    }

    /// It is provisioned, and goes with its Gateway.
    pub(super) fn is_due_for_deletion(&self) -> bool {
        let policy = self.tunnel.provisioned.as_ref().map(|it| it.policy);
        self.is_ending() && policy == Some(DeletionPolicy::Delete)
    }

    /// It no longer serves the routes of its deleted Gateways, but for those that are moving.
    pub(super) fn is_withdrawn(&self) -> bool {
        self.tunnel
            .leaving()
            .all(|member| self.report.withdrawn.contains(&member.uid) && !self.awaits_table())
    }

    pub(super) fn is_connected(&self) -> bool {
        self.tunnel.connector.is_none() || self.ready_pods.is_some_and(|ready| ready > 0)
    }

    pub(super) fn serves(&self, gateway: &GatewayReport) -> bool {
        self.report.served.contains(&gateway.uid)
            && self.is_connected()
            && self.tunnel.desired.awaiting_proxy.is_empty()
    }

    pub(super) fn readiness(&self, name: &Hostname) -> Readiness {
        let published = self.report.published.as_ref();
        let Some(published) = published.filter(|_| self.report.is_adopted()) else {
            return Readiness::NoRule;
        };
        let desired = &self.tunnel.desired;
        let has_all = desired.hostnames.contains(name)
            && !desired.awaiting_proxy.contains(name)
            && self.lag.iter().any(|lag| !lag.hostnames.contains(name));
        match (has_all, self.is_connected()) {
            (false, _) if published.names(name) => Readiness::SomeRules,
            (false, _) => Readiness::NoRule,
            (true, false) => Readiness::AllRules,
            (true, true) => Readiness::Serving,
        }
    }
}
