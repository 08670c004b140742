//! The goal of each account's DNS records.

use std::{collections::BTreeMap, sync::Arc};

use foldhash::HashSet;

use super::{
    Policy,
    accounts::{Accounts, Assignments},
    edited::Edited,
    goals::{TunnelGoals, has_lost_its_rules, uids},
    history::History,
    moves,
    observed::{Observed, TunnelView},
};
use crate::{
    reconcile::{
        dns::{Candidacy, CleanupScope, Goal, Neighbours, Peers, Readiness, Takeover, Want},
        tunnel::{Existence, Wanted},
    },
    routing::{Action, Hostname},
    translate::{Failover, GatewayPhase, TunnelKey, logins::Domain},
};

/// Only a tunnel that has a goal gets records, or loses them.
pub fn assign(
    observed: &Observed<'_>,
    history: &History,
    policy: Policy,
    edited: &Edited<'_>,
    tunnels: &TunnelGoals,
) -> Assignments<Goal> {
    let translation = observed.translation;
    let protected = translation.applications.keys().map(Domain::hostname);
    let wants = Wants {
        history,
        policy,
        edited,
        protected: protected.collect(),
    };
    let peers = Arc::new(peers(observed, history));
    let mut accounts = Accounts::<Goal>::default();
    for view in &observed.tunnels {
        if let Some(Some(assignment)) = tunnels.get(&view.tunnel.key)
            && assignment.goal.wanted != Wanted::Untouched
            && let Some(scope) = scope(observed, view)
        {
            let goal = accounts.goal(&assignment.credentials);
            goal.peers = peers.clone();
            goal.scopes.push(scope);
            wants.add(view, goal);
        }
    }
    for (id, known) in history.vacated(observed) {
        // The records of a Gateway that has gone to another controller stay.
        let mut gateways = translation.gateways.iter();
        let has_moved = gateways.any(|gateway| known.uids.contains(&gateway.uid));
        if has_moved
            && let Some(Some(assignment)) = tunnels.get(&TunnelKey::Id(id.clone()))
            && let Some(zones) = &known.zones
        {
            let goal = accounts.goal(&assignment.credentials);
            goal.peers = peers.clone();
            goal.scopes.push(CleanupScope {
                tunnel: Some(id.clone()),
                gateways: Vec::new(),
                leaving: Vec::new(),
                zones: zones.clone(),
                unmanaged: known.unmanaged.clone(),
            });
        }
    }
    accounts.into_assignments()
}

/// Whether records may exist that a deleted Gateway of this tunnel must wait for.
pub fn may_exist(observed: &Observed<'_>, view: &TunnelView<'_>) -> bool {
    let gateways = &observed.translation.gateways;
    let mut adopted = gateways.iter().filter(|gateway| gateway.stored.adopted);
    let had_another = adopted.any(|it| view.tunnel.leaving().any(|member| member.uid == it.uid));
    let is_located = view.tunnel.key.id().is_some() || view.report.existence == Existence::Absent;
    view.tunnel.dns.is_some() && (view.is_adopted() || (had_another && is_located))
}

fn scope(observed: &Observed<'_>, view: &TunnelView<'_>) -> Option<CleanupScope> {
    let tunnel = view.tunnel;
    let dns = tunnel.dns.as_ref().filter(|_| may_exist(observed, view))?;
    // Which records go depends on the rules that stay, so it is too early to call them cleaned up.
    let leaving = tunnel.leaving().filter(|_| has_lost_its_rules(view));
    Some(CleanupScope {
        tunnel: tunnel.key.id().filter(|_| view.is_adopted()).cloned(),
        gateways: uids(tunnel.members.iter()),
        leaving: uids(leaving),
        zones: dns.zones.clone(),
        unmanaged: tunnel.desired.unmanaged.clone(),
    })
}

/// What decides how each name is wanted.
struct Wants<'a> {
    history: &'a History,
    policy: Policy,
    edited: &'a Edited<'a>,
    /// The hostnames that have an Access application.
    protected: HashSet<Hostname>,
}

impl Wants<'_> {
    fn add(&self, view: &TunnelView<'_>, goal: &mut Goal) {
        let tunnel = view.tunnel;
        let id = tunnel.key.id().filter(|_| view.is_adopted());
        let (Some(id), Some(dns)) = (id, &tunnel.dns) else {
            return;
        };
        let without_finalizer = self.policy.gateways_in(tunnel, GatewayPhase::New);
        // The list is unchecked, and a leading dot would give an entry the key of a wildcard.
        let listed = dns
            .take_over
            .iter()
            .filter(|it| !it.as_str().starts_with('.'));
        let take_over: HashSet<&str> = listed.map(Hostname::key).collect();
        goal.wanted.reserve(dns.names.len());
        for (name, gateway) in &dns.names {
            let readiness = if without_finalizer.contains(gateway) {
                Readiness::NoRule
            } else if self.protected.contains(name) && awaits_guard(view, name) {
                Readiness::AwaitsGuard
            } else {
                view.readiness(name)
            };
            let takeover = match name.covering_keys().any(|key| take_over.contains(key)) {
                true => self.takeover(view, name),
                false => Takeover::Forbidden,
            };
            let want = Want {
                tunnel: id.clone(),
                gateway: gateway.clone(),
                zones: dns.zones.clone(),
                readiness,
                takeover,
                failover: dns.failover.map(|terms| candidacy(view, name, terms)),
                was_edited: self.edited.hostnames.contains(name),
            };
            goal.wanted.insert(name.clone(), want);
        }
    }

    /// For a name that `dns.takeOver` lists.
    fn takeover(&self, view: &TunnelView<'_>, name: &Hostname) -> Takeover {
        let mut entries = view.tunnel.desired.table.entries_of(name);
        if !entries.all(|(rule, _)| rule.can_answer()) {
            Takeover::AwaitsRoutes
        } else if self.policy.awaits_finalizers {
            Takeover::Allowed(self.history.saved_takeovers.get(name).cloned())
        } else {
            // A dry run writes no ledger.
            Takeover::Allowed(self.history.taken_over.get(name).cloned())
        }
    }
}

/// The guard goes up before a new hostname's record. One that also has other paths does not wait for ever.
fn awaits_guard(view: &TunnelView<'_>, name: &Hostname) -> bool {
    let table = &view.tunnel.desired.table;
    let mut entries = table.entries_of(name);
    let is_closed =
        table.host(name).is_some() && entries.all(|(rule, _)| rule.action == Action::Closed);
    is_closed || view.readiness(name) < Readiness::AllRules
}

fn candidacy(view: &TunnelView<'_>, name: &Hostname, terms: Failover) -> Candidacy {
    let table = &view.tunnel.desired.table;
    let rules = || table.entries_of(name).map(|(rule, _)| rule);
    Candidacy {
        terms,
        is_guarded: rules().any(|rule| rule.has_guard()),
        is_partly_closed: rules().any(|rule| rule.action == Action::Closed),
    }
}

fn peers(observed: &Observed<'_>, history: &History) -> Peers {
    let gateways = &observed.translation.gateways;
    let former = gateways
        .iter()
        .filter_map(|it| moves::former_tunnel(observed, it));
    let mut live = BTreeMap::new();
    for id in history.known.keys().chain(former) {
        live.insert(id.clone(), observed.report(id).published.clone());
    }
    for id in &history.deleted {
        live.insert(id.clone(), Some(Arc::default()));
    }
    let classes = observed.translation.memory.settings.values();
    let unmanaged = classes.flat_map(|class| &class.safeguards.unmanaged);
    Peers {
        neighbours: Neighbours::of(observed.translation),
        gateways: gateways.iter().map(|gateway| gateway.uid.clone()).collect(),
        adopted: history.adopted.clone(),
        held: observed.translation.held.clone(),
        unmanaged: unmanaged.map(|name| Hostname::lenient(name)).collect(),
        live,
    }
}
