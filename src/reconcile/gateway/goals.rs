//! The goal of each tunnel.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, LazyLock},
};

use super::{
    Policy,
    edited::Edited,
    history::History,
    observed::{Observed, TunnelView},
};
use crate::{
    api::identity::{Credentials, TunnelId},
    reconcile::{
        connector::tables::TableState,
        task::Assignment,
        tunnel::{Goal, Wanted, adoption},
    },
    translate::{Desired, GatewayPhase, Member, TunnelKey},
};

/// `None` leaves a tunnel as it is.
pub type TunnelGoals = BTreeMap<TunnelKey, Option<Assignment<Goal>>>;

pub fn assign(
    observed: &Observed<'_>,
    history: &History,
    policy: Policy,
    edited: &Edited<'_>,
) -> TunnelGoals {
    let assignment = |credentials: &Credentials, goal| Assignment {
        credentials: credentials.clone(),
        goal: Arc::new(goal),
    };
    let mut goals = TunnelGoals::new();
    for view in &observed.tunnels {
        let tunnel = view.tunnel;
        let credentials = tunnel
            .credentials
            .as_ref()
            .filter(|_| tunnel.hold.is_none());
        let goal = credentials.map(|it| assignment(it, in_use(view, history, policy, edited)));
        goals.insert(tunnel.key.clone(), goal);
    }
    for (id, known) in history.vacated(observed) {
        let is_held = observed.translation.held.contains(id);
        let credentials = known.credentials.as_ref().filter(|_| !is_held);
        let goal = credentials.map(|it| assignment(it, vacated(observed, id)));
        goals.insert(TunnelKey::Id(id.clone()), goal);
    }
    goals
}

fn in_use(view: &TunnelView<'_>, history: &History, policy: Policy, edited: &Edited<'_>) -> Goal {
    let tunnel = view.tunnel;
    let ready_pods = view.ready_pods.unwrap_or(0);
    Goal {
        wanted: wanted(view, policy),
        name: tunnel.provisioned.as_ref().map(|it| it.name.clone()),
        desired: tunnel.desired.clone(),
        is_adopted: tunnel.is_adopted,
        footprint: adoption::footprint(&history.footprints, tunnel),
        needs_token: tunnel.connector.iter().any(|it| it.token.is_none()),
        staying: uids(tunnel.gateways()),
        leaving: uids(tunnel.leaving()),
        was_edited: edited.tunnels.contains(&tunnel.key),
        pods_with_proxy: view.pods_with_proxy(),
        own_connectors: tunnel.has_only_our_connectors().then_some(ready_pods),
        has_table: view.table.is_some_and(TableState::is_delivered),
    }
}

fn wanted(view: &TunnelView<'_>, policy: Policy) -> Wanted {
    let members = &view.tunnel.members;
    let has = |standing| members.iter().any(|it| policy.standing(it) == standing);
    if has(GatewayPhase::Accepted) {
        Wanted::Serving
    } else if has(GatewayPhase::New) {
        Wanted::Untouched
    } else if has(GatewayPhase::Refused) {
        Wanted::Idle
    } else if view.is_due_for_deletion() && has_nothing_left(view) {
        Wanted::Deleted
    } else {
        Wanted::Emptied
    }
}

fn has_nothing_left(view: &TunnelView<'_>) -> bool {
    let is_cleaned_up = |Member { uid, .. }: &Member| {
        !view.may_have_applications(uid)
            && !view.may_have_private_routes(uid)
            && (view.tunnel.dns.is_none() || view.has_lost_its_records(uid))
    };
    view.is_adopted()
        && has_lost_its_rules(view)
        && view.connectors.is_empty()
        && view.tunnel.leaving().all(is_cleaned_up)
}

fn vacated(observed: &Observed<'_>, id: &TunnelId) -> Goal {
    static UNKNOWN: LazyLock<Arc<Desired>> = LazyLock::new(|| {
        Arc::new(Desired {
            awaits_reading: true,
            ..Desired::default()
        })
    });
    let desired = observed.translation.desired_of(id);
    Goal {
        wanted: Wanted::Vacated,
        name: None,
        desired: desired.unwrap_or(&UNKNOWN).clone(),
        is_adopted: false,
        footprint: Arc::default(),
        needs_token: false,
        staying: BTreeSet::new(),
        leaving: BTreeSet::new(),
        was_edited: false,
        pods_with_proxy: None,
        own_connectors: None,
        has_table: observed.table(id).is_some_and(TableState::is_delivered),
    }
}

/// A tunnel that ends has lost its deleted Gateways' rules only when the moving ones have gone too.
pub fn has_lost_its_rules(view: &TunnelView<'_>) -> bool {
    let desired = &view.tunnel.desired;
    let has_moving = view.report.serves_moving || !desired.leaving.is_empty();
    let is_moving = view.is_ending() && view.is_adopted() && has_moving;
    view.is_withdrawn() && !is_moving
}

pub fn uids<'a, C: FromIterator<Arc<str>>>(members: impl Iterator<Item = &'a Member>) -> C {
    members.map(|member| member.uid.clone()).collect()
}
