//! The goal of each tunnel's machine, and of each account's.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, LazyLock},
};

use super::{
    Assignment, Policy, Steps,
    account::{self, Neighbours, Peers, Readiness, Sweeper, Want},
    history::{History, Known},
    moves,
    observed::{Observed, TunnelView},
    tables::TableState,
    tunnel::{self, Existence, Wanted, adoption},
};
use crate::{
    access::Domain,
    api::class_config::DeletionPolicy,
    identity::{Credentials, TunnelId},
    routing::{Action, Hostname},
    translate::{Desired, Member, Standing, TunnelKey},
};

pub fn assign(observed: &Observed<'_>, history: &History, policy: Policy, steps: &mut Steps<'_>) {
    let goals = Goals {
        observed,
        history,
        policy,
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

    let peers = Arc::new(goals.peers());
    for (key, (credentials, goal)) in accounts.0 {
        let goal = Arc::new(account::Goal {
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
struct Accounts(BTreeMap<String, (Credentials, account::Goal)>);

impl Accounts {
    fn goal(&mut self, credentials: &Credentials) -> &mut account::Goal {
        let entry = self.0.entry(credentials.fingerprint());
        &mut entry
            .or_insert_with(|| (credentials.clone(), account::Goal::default()))
            .1
    }
}

struct Goals<'a> {
    observed: &'a Observed<'a>,
    history: &'a History,
    policy: Policy,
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
            && let Some(sweeper) = self.sweeper(view)
        {
            let account = accounts.goal(credentials);
            account.sweepers.push(sweeper);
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
            accounts.goal(credentials).sweepers.push(Sweeper {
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
            pods_with_proxy: view.pods_with_proxy(),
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
        if has(Standing::Accepted) {
            Wanted::Serving
        } else if has(Standing::New) {
            Wanted::Untouched
        } else if has(Standing::Refused) {
            Wanted::Idle
        } else if is_due_for_deletion(view) && self.has_nothing_left(view) {
            Wanted::Deleted
        } else {
            Wanted::Emptied
        }
    }

    fn has_nothing_left(&self, view: &TunnelView<'_>) -> bool {
        let is_swept = |member: &Member| {
            view.account
                .is_some_and(|account| account.swept.contains(&member.uid))
        };
        let has_connector = view
            .tunnel
            .key
            .id()
            .is_some_and(|id| self.observed.has_connector(id));
        view.is_adopted()
            && has_lost_its_rules(view)
            && !has_connector
            && !view
                .tunnel
                .leaving()
                .any(|member| view.may_have_applications(&member.uid))
            && (view.tunnel.dns.is_none() || view.tunnel.leaving().all(is_swept))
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
            pods_with_proxy: None,
            has_table: self
                .observed
                .table(id)
                .is_some_and(TableState::is_delivered),
        }
    }

    fn sweeper(&self, view: &TunnelView<'_>) -> Option<Sweeper> {
        let tunnel = view.tunnel;
        let dns = tunnel
            .dns
            .as_ref()
            .filter(|_| may_have_records(self.observed, view))?;
        // Which records go depends on the rules that stay, so an earlier "swept" would say too little.
        let leaving = tunnel.leaving().filter(|_| has_lost_its_rules(view));
        Some(Sweeper {
            tunnel: tunnel.key.id().filter(|_| view.is_adopted()).cloned(),
            gateways: uids(tunnel.members.iter()),
            leaving: uids(leaving),
            zones: dns.zones.clone(),
            unmanaged: tunnel.desired.unmanaged.clone(),
        })
    }

    fn add_names(&self, view: &TunnelView<'_>, account: &mut account::Goal) {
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
                .filter(|member| self.policy.standing(member) == Standing::New),
        );
        let protected: BTreeSet<Hostname> = self
            .observed
            .translation
            .applications
            .keys()
            .map(Domain::hostname)
            .collect();
        for (name, gateway) in &dns.names {
            let readiness = if without_finalizer.contains(gateway)
                || (protected.contains(name) && awaits_guard(view, name))
            {
                Readiness::NoRule
            } else {
                view.readiness(name)
            };
            let want = Want {
                tunnel: id.clone(),
                gateway: gateway.clone(),
                zones: dns.zones.clone(),
                readiness,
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
