//! All that the installation's decision rests on.

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock},
};

use tokio::time::Instant;

use super::{
    Policy, access,
    account::{self, Readiness, RecordState},
    lag::Lag,
    tunnel::{self, Existence, Neighbours},
};
use crate::{
    access::Domain,
    cloudflared::Rule,
    finding::{Problem, Reason},
    identity::TunnelId,
    routing::Hostname,
    translate::{GatewayReport, Hold, Member, Memory, Standing, Translation, Tunnel, TunnelKey},
    workloads::Deployed,
};

static NOTHING_KNOWN: LazyLock<tunnel::Report> = LazyLock::new(tunnel::Report::default);

/// What the tasks know.
#[derive(Default)]
pub struct Reports {
    pub tunnels: BTreeMap<TunnelKey, tunnel::Report>,
    /// By the fingerprint of their credentials.
    pub accounts: BTreeMap<String, account::Report>,
    pub access: BTreeMap<String, access::Report>,
    /// What each proxy's Secret does not have yet.
    pub lags: BTreeMap<TunnelId, Lag>,
}

impl Reports {
    /// Notes what the next translation needs to know. Returns whether it would differ from the last.
    pub fn update_memory(&self, tunnels: &[Tunnel], memory: &mut Memory) -> bool {
        let mut is_news = false;
        for tunnel in tunnels {
            let Some(report) = self.tunnels.get(&tunnel.key) else {
                continue;
            };
            if let Some((id, foreign)) = tunnel.key.id().zip(report.foreign) {
                memory.foreign.insert(id.clone(), foreign);
                is_news |= foreign != tunnel.desired.foreign;
            }
            match (&report.existence, &tunnel.provisioned) {
                (Existence::Found(id), Some(provisioned)) => {
                    is_news |= memory
                        .provisioned
                        .insert(provisioned.name.clone(), id.clone())
                        .as_ref()
                        != Some(id);
                }
                (Existence::Absent, _) if tunnel.gateways().next().is_none() => {
                    memory.deleted.extend(tunnel.key.id().cloned())
                }
                _ => {}
            }
        }
        is_news
    }
}

pub struct Observed<'a> {
    pub translation: &'a Translation,
    /// They line up with the translation's.
    pub tunnels: Vec<TunnelView<'a>>,
    pub connectors: &'a [Deployed],
    pub now: Instant,
    pub(super) neighbours: Neighbours,
    reports: &'a Reports,
}

/// A tunnel that has a Gateway, with what is known of it.
pub struct TunnelView<'a> {
    pub tunnel: &'a Tunnel,
    pub report: &'a tunnel::Report,
    pub account: Option<&'a account::Report>,
    access: Option<&'a access::Report>,
    /// Of the connectors that we run for it. `None` without a Deployment.
    pub ready_pods: Option<u32>,
    pub(super) connectors: Vec<&'a Deployed>,
    lag: Option<&'a Lag>,
}

impl<'a> Observed<'a> {
    pub fn new(
        translation: &'a Translation,
        reports: &'a Reports,
        connectors: &'a [Deployed],
        now: Instant,
    ) -> Self {
        let view = |tunnel: &'a Tunnel| {
            let own = connectors
                .iter()
                .filter(|connector| tunnel.key.id() == Some(&connector.tunnel));
            let credentials = tunnel.credentials.as_ref();
            TunnelView {
                tunnel,
                report: reports.tunnels.get(&tunnel.key).unwrap_or(&NOTHING_KNOWN),
                account: credentials
                    .and_then(|credentials| reports.accounts.get(&credentials.fingerprint())),
                access: credentials
                    .filter(|_| tunnel.has_access)
                    .and_then(|credentials| reports.access.get(&credentials.fingerprint())),
                ready_pods: own
                    .clone()
                    .filter_map(|connector| connector.ready_pods)
                    .max(),
                connectors: own.collect(),
                lag: tunnel.key.id().and_then(|id| reports.lags.get(id)),
            }
        };
        let desired = translation
            .tunnels
            .iter()
            .map(|tunnel| (tunnel.key.clone(), tunnel.desired.clone()));
        let frozen = Some(translation.frozen.clone()).filter(|frozen| !frozen.claimed.is_empty());
        let frozen = frozen.map(|frozen| (TunnelKey::Name(String::new()), frozen));
        Self {
            translation,
            tunnels: translation.tunnels.iter().map(view).collect(),
            connectors,
            now,
            neighbours: Neighbours(desired.chain(frozen).collect::<Arc<_>>()),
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
        self.reports
            .tunnels
            .get(&TunnelKey::Id(id.clone()))
            .unwrap_or(&NOTHING_KNOWN)
    }

    pub(super) fn accounts(&self) -> impl Iterator<Item = &'a account::Report> {
        self.reports.accounts.values()
    }

    /// Where a domain's application stands, if that is known for its policy as it is now.
    pub fn application(&self, domain: &Domain) -> Option<&'a access::ApplicationState> {
        let wanted = self.translation.applications.get(domain)?;
        let mut states = self
            .reports
            .access
            .values()
            .filter_map(|report| report.applications.get(domain));
        states.find(|state| state.terms == wanted.terms)
    }

    pub(super) fn has_connector(&self, id: &TunnelId) -> bool {
        self.connectors
            .iter()
            .any(|connector| connector.tunnel == *id)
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

    /// Whether Cloudflare has a rule, and the proxy has what it needs for it.
    pub fn has(&self, rule: &Rule) -> bool {
        let Some(published) = &self.report.published else {
            return false;
        };
        if !rule.is_to_proxy() {
            return published.rules.contains(rule);
        }
        (published.rules.contains(rule) || published.sends_all_to_proxy)
            && !self.lag.is_some_and(|lag| lag.concerns(rule))
    }

    /// Why rules do not point at the proxy yet, though they should.
    pub fn proxy_obstacle(&self) -> Option<Problem> {
        let rolling = || {
            Problem::new(
                Reason::Pending,
                "Waiting until every connector pod has the proxy",
            )
            .cure("see the Gateway's ConnectorReady")
        };
        self.tunnel
            .desired
            .awaits_proxy
            .then(|| self.report.proxy_obstacle.clone().unwrap_or_else(rolling))
    }

    /// Why the clean-up after a deleted Gateway does not go on.
    pub fn cleanup_obstacle(&self) -> Option<Problem> {
        let of_access = || {
            self.access
                .filter(|_| {
                    self.tunnel
                        .leaving()
                        .any(|it| self.may_have_applications(&it.uid))
                })?
                .failure
                .clone()
        };
        self.obstacle()
            .or_else(|| self.account?.failure.clone())
            .or_else(of_access)
    }

    /// Where a name that should lead to this tunnel stands, if that is known.
    pub fn record(&self, name: &Hostname) -> Option<&'a RecordState> {
        let state = self.account?.records.get(name)?;
        (self.tunnel.key.id() == Some(&state.wanted)).then_some(state)
    }

    /// Whether a deleted Gateway must wait for its Access applications to go.
    pub(super) fn may_have_applications(&self, gateway: &str) -> bool {
        self.tunnel.has_access
            && self.is_adopted()
            && !self
                .access
                .is_some_and(|report| report.swept.contains(gateway))
    }

    /// All its Gateways are being deleted.
    pub(super) fn is_ending(&self) -> bool {
        self.tunnel.gateways().next().is_none()
    }

    /// Cloudflare no longer has the rules of its deleted Gateways, but for those that are moving.
    pub(super) fn is_withdrawn(&self) -> bool {
        self.tunnel
            .leaving()
            .all(|member| self.report.withdrawn.contains(&member.uid))
    }

    pub(super) fn is_connected(&self) -> bool {
        self.tunnel.connector.is_none() || self.ready_pods.is_some_and(|ready| ready > 0)
    }

    pub(super) fn serves(&self, gateway: &GatewayReport) -> bool {
        self.report.served.contains(&gateway.uid)
            && self.is_connected()
            && !self.tunnel.desired.awaits_proxy
    }

    pub(super) fn readiness(&self, name: &Hostname) -> Readiness {
        let published = self
            .report
            .published
            .as_ref()
            .filter(|_| self.report.is_adopted());
        let claims = self.tunnel.desired.claims(name);
        if !published.is_some_and(|published| published.names(name))
            && !claims
                .iter()
                .any(|rule| self.report.is_adopted() && self.has(rule))
        {
            return Readiness::NoRule;
        }
        let has_all = claims.iter().all(|rule| self.has(rule)) && !self.tunnel.desired.awaits_proxy;
        match (has_all, self.is_connected()) {
            (false, _) => Readiness::SomeRules,
            (true, false) => Readiness::AllRules,
            (true, true) => Readiness::Serving,
        }
    }
}

impl Policy {
    pub(super) fn standing(self, member: &Member) -> Standing {
        match member.standing {
            Standing::New if !self.awaits_finalizers => Standing::Accepted,
            standing => standing,
        }
    }
}
