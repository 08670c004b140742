//! The goal of each tunnel's machine, and of each account's.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, LazyLock},
};

use super::{
    Policy, Steps,
    edited::Edited,
    history::{History, Known},
    moves,
    observed::{Observed, TunnelView},
    record_notices,
};
use crate::{
    api::{
        class_config::DeletionPolicy,
        identity::{Credentials, TunnelId},
    },
    reconcile::{
        connector::tables::TableState,
        dns::{self, Candidacy, CleanupScope, Neighbours, Peers, Readiness, Takeover, Want},
        task::Assignment,
        tunnel::{self, Existence, Wanted, adoption},
    },
    routing::{Action, Hostname},
    translate::{Desired, Failover, GatewayPhase, Member, TunnelKey, logins::Domain},
};

pub fn assign<'a>(
    observed: &Observed<'a>,
    history: &History,
    policy: Policy,
    steps: &mut Steps<'a>,
) {
    let goals = Goals {
        observed,
        history,
        policy,
        edited: Edited::find(observed, history),
    };
    let mut accounts = Accounts::default();
    for view in &observed.tunnels {
        steps.tunnels.insert(
            view.tunnel.key.clone(),
            goals.assign_in_use(view, &mut accounts),
        );
    }
    for (id, known) in history.vacated(observed) {
        steps.tunnels.insert(
            TunnelKey::Id(id.clone()),
            goals.assign_vacated(id, known, &mut accounts),
        );
    }

    steps.warnings.extend(record_notices::takeovers(observed));
    steps.warnings.extend(record_notices::failovers(observed));

    let peers = Arc::new(goals.peers());
    for (key, (credentials, goal)) in accounts.0 {
        let goal = Arc::new(dns::Goal {
            peers: peers.clone(),
            ..goal
        });
        steps
            .accounts
            .insert(key, Some(Assignment { credentials, goal }));
    }
}

/// Whether records may exist that a deleted Gateway of this tunnel must wait for.
pub fn may_have_records(observed: &Observed<'_>, view: &TunnelView<'_>) -> bool {
    let is_leaving_here = |uid: &Arc<str>| view.tunnel.leaving().any(|member| member.uid == *uid);
    let mut gateways = observed.translation.gateways.iter();
    let had_another =
        gateways.any(|gateway| gateway.stored.adopted && is_leaving_here(&gateway.uid));
    let is_located = view.tunnel.key.id().is_some() || view.report.existence == Existence::Absent;
    view.tunnel.dns.is_some() && (view.is_adopted() || (had_another && is_located))
}

/// Whether it is a provisioned tunnel that goes with its Gateway.
pub fn is_due_for_deletion(view: &TunnelView<'_>) -> bool {
    let policy = view
        .tunnel
        .provisioned
        .as_ref()
        .map(|provisioned| provisioned.policy);
    view.is_ending() && policy == Some(DeletionPolicy::Delete)
}

#[derive(Default)]
struct Accounts(BTreeMap<String, (Credentials, dns::Goal)>);

impl Accounts {
    fn goal(&mut self, credentials: &Credentials) -> &mut dns::Goal {
        let entry = self.0.entry(credentials.fingerprint());
        &mut entry
            .or_insert_with(|| (credentials.clone(), dns::Goal::default()))
            .1
    }
}

struct Goals<'a> {
    observed: &'a Observed<'a>,
    history: &'a History,
    policy: Policy,
    edited: Edited<'a>,
}

impl Goals<'_> {
    /// `None` leaves the tunnel as it is.
    fn assign_in_use(
        &self,
        view: &TunnelView<'_>,
        accounts: &mut Accounts,
    ) -> Option<Assignment<tunnel::Goal>> {
        if view.tunnel.hold.is_some() {
            return None;
        }
        let credentials = view.tunnel.credentials.as_ref()?;
        let goal = self.in_use(view);
        if goal.wanted != Wanted::Untouched
            && let Some(scope) = self.scope(view)
        {
            let account = accounts.goal(credentials);
            account.scopes.push(scope);
            self.add_names(view, account);
        }
        Some(Assignment {
            credentials: credentials.clone(),
            goal: Arc::new(goal),
        })
    }

    fn assign_vacated(
        &self,
        id: &TunnelId,
        known: &Known,
        accounts: &mut Accounts,
    ) -> Option<Assignment<tunnel::Goal>> {
        let translation = self.observed.translation;
        if translation.held.contains(id) {
            return None;
        }
        let credentials = known.credentials.as_ref()?;
        // The records of a Gateway that has gone to another controller stay.
        let has_moved = translation
            .gateways
            .iter()
            .any(|gateway| known.uids.contains(&gateway.uid));
        if has_moved && let Some(zones) = &known.zones {
            accounts.goal(credentials).scopes.push(CleanupScope {
                tunnel: Some(id.clone()),
                gateways: Vec::new(),
                leaving: Vec::new(),
                zones: zones.clone(),
                unmanaged: known.unmanaged.clone(),
            });
        }
        Some(Assignment {
            credentials: credentials.clone(),
            goal: Arc::new(self.vacated(id)),
        })
    }

    fn in_use(&self, view: &TunnelView<'_>) -> tunnel::Goal {
        let tunnel = view.tunnel;
        tunnel::Goal {
            wanted: self.wanted(view),
            name: tunnel
                .provisioned
                .as_ref()
                .map(|provisioned| provisioned.name.clone()),
            desired: tunnel.desired.clone(),
            is_adopted: tunnel.is_adopted,
            footprint: adoption::footprint(&self.history.footprints, tunnel),
            needs_token: tunnel
                .connector
                .as_ref()
                .is_some_and(|connector| connector.token.is_none()),
            staying: uids(tunnel.gateways()),
            leaving: uids(tunnel.leaving()),
            was_edited: self.edited.tunnels.contains(&tunnel.key),
            pods_with_proxy: view.pods_with_proxy(),
            own_connectors: tunnel
                .has_only_our_connectors()
                .then(|| view.ready_pods.unwrap_or(0)),
            has_table: view.table.is_some_and(TableState::is_delivered),
        }
    }

    fn wanted(&self, view: &TunnelView<'_>) -> Wanted {
        let has = |standing| {
            view.tunnel
                .members
                .iter()
                .any(|member| self.policy.standing(member) == standing)
        };
        if has(GatewayPhase::Accepted) {
            Wanted::Serving
        } else if has(GatewayPhase::New) {
            Wanted::Untouched
        } else if has(GatewayPhase::Refused) {
            Wanted::Idle
        } else if is_due_for_deletion(view) && self.has_nothing_left(view) {
            Wanted::Deleted
        } else {
            Wanted::Emptied
        }
    }

    fn has_nothing_left(&self, view: &TunnelView<'_>) -> bool {
        let is_cleaned_up = |member: &Member| {
            view.account
                .is_some_and(|account| account.cleaned_up.contains(&member.uid))
        };
        let has_connector = view
            .tunnel
            .key
            .id()
            .is_some_and(|id| self.observed.has_connector(id));
        view.is_adopted()
            && has_lost_its_rules(view)
            && !has_connector
            && !view.tunnel.leaving().any(|member| {
                view.may_have_applications(&member.uid) || view.may_have_private_routes(&member.uid)
            })
            && (view.tunnel.dns.is_none() || view.tunnel.leaving().all(is_cleaned_up))
    }

    fn vacated(&self, id: &TunnelId) -> tunnel::Goal {
        static UNKNOWN: LazyLock<Arc<Desired>> = LazyLock::new(|| {
            Arc::new(Desired {
                awaits_reading: true,
                ..Desired::default()
            })
        });
        tunnel::Goal {
            wanted: Wanted::Vacated,
            name: None,
            desired: self
                .observed
                .translation
                .desired_of(id)
                .unwrap_or(&UNKNOWN)
                .clone(),
            is_adopted: false,
            footprint: Arc::default(),
            needs_token: false,
            staying: BTreeSet::new(),
            leaving: BTreeSet::new(),
            was_edited: false,
            pods_with_proxy: None,
            own_connectors: None,
            has_table: self
                .observed
                .table(id)
                .is_some_and(TableState::is_delivered),
        }
    }

    fn scope(&self, view: &TunnelView<'_>) -> Option<CleanupScope> {
        let tunnel = view.tunnel;
        let dns = tunnel
            .dns
            .as_ref()
            .filter(|_| may_have_records(self.observed, view))?;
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

    fn add_names(&self, view: &TunnelView<'_>, account: &mut dns::Goal) {
        let tunnel = view.tunnel;
        let Some((id, dns)) = tunnel
            .key
            .id()
            .zip(tunnel.dns.as_ref())
            .filter(|_| view.is_adopted())
        else {
            return;
        };
        let without_finalizer: BTreeSet<_> = uids(
            tunnel
                .members
                .iter()
                .filter(|member| self.policy.standing(member) == GatewayPhase::New),
        );
        let protected: BTreeSet<Hostname> = self
            .observed
            .translation
            .applications
            .keys()
            .map(Domain::hostname)
            .collect();
        for (name, gateway) in &dns.names {
            let readiness = if without_finalizer.contains(gateway) {
                Readiness::NoRule
            } else if protected.contains(name) && awaits_guard(view, name) {
                Readiness::AwaitsGuard
            } else {
                view.readiness(name)
            };
            let is_listed = dns.take_over.iter().any(|listed| listed.covers(name));
            let takeover = match self.history.saved_takeovers.get(name) {
                _ if !is_listed => Takeover::Forbidden,
                _ if !is_served_whole(view, name) => Takeover::AwaitsRoutes,
                // A dry run writes no ledger.
                _ if !self.policy.awaits_finalizers => {
                    Takeover::Allowed(self.history.taken_over.get(name).cloned())
                }
                saved => Takeover::Allowed(saved.cloned()),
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
            account.wanted.insert(name.clone(), want);
        }
    }

    fn peers(&self) -> Peers {
        let (observed, history) = (self.observed, self.history);
        let gateways = &observed.translation.gateways;
        let former = gateways
            .iter()
            .filter_map(|gateway| moves::former_tunnel(observed, gateway));
        let ours = history
            .known
            .keys()
            .chain(former)
            .map(|id| (id.clone(), observed.report(id).published.clone()));
        let deleted = history
            .deleted
            .iter()
            .map(|id| (id.clone(), Some(Arc::default())));
        let classes = observed.translation.memory.settings.values();
        Peers {
            neighbours: Neighbours::of(observed.translation),
            gateways: gateways.iter().map(|gateway| gateway.uid.clone()).collect(),
            adopted: history.adopted.clone(),
            held: observed.translation.held.clone(),
            unmanaged: classes
                .flat_map(|class| &class.safeguards.unmanaged)
                .map(|name| Hostname::lenient(name))
                .collect(),
            live: ours.chain(deleted).collect(),
        }
    }
}

/// The guard goes up before a new hostname's record. One that also has other paths does not wait for ever.
fn awaits_guard(view: &TunnelView<'_>, name: &Hostname) -> bool {
    let table = &view.tunnel.desired.table;
    let is_closed = table.host(name).is_some_and(|host| {
        table
            .entries(host)
            .all(|(rule, _)| rule.action == Action::Closed)
    });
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

fn is_served_whole(view: &TunnelView<'_>, name: &Hostname) -> bool {
    let table = &view.tunnel.desired.table;
    let mut entries = table.entries_of(name);
    entries.all(|(rule, _)| rule.can_answer())
}

/// A tunnel that ends has lost its deleted Gateways' rules only when the moving ones have gone too.
pub fn has_lost_its_rules(view: &TunnelView<'_>) -> bool {
    let desired = &view.tunnel.desired;
    let has_moving = view.report.serves_moving || !desired.leaving.is_empty();
    let is_moving = view.is_ending() && view.is_adopted() && has_moving;
    view.is_withdrawn() && !is_moving
}

fn uids<'a, C: FromIterator<Arc<str>>>(members: impl Iterator<Item = &'a Member>) -> C {
    members.map(|member| member.uid.clone()).collect()
}
