//! From what is known of an account's private routes and what is wanted of them, to the next calls.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{
    goal::{Goal, Want},
    state::State,
};
use crate::{
    api::{
        finding::{Problem, Reason},
        identity::TunnelId,
    },
    cloudflare::networks::{Route, Target},
    reconcile::{owner_tag::OwnerTag, task::Freshness},
};

#[derive(Debug, PartialEq)]
pub enum Call {
    List,
    FindNetwork(String),
    Save(Route),
    Delete(Route),
}

/// What fails, and backs off, by itself.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RetryKey {
    Reading,
    /// Routes share these, so that an outage costs a few calls and not some for each.
    Deletions,
    Saves,
    /// Cloudflare has objected to this one, so it holds up no other.
    Refused(Target),
}

/// What an account's task tells the rest of the daemon.
#[derive(Clone, Default, PartialEq)]
pub struct Report {
    /// A wanted target is absent while nothing is known of it.
    pub routes: Arc<BTreeMap<Target, RouteState>>,
    /// The targets that have a route of ours, wanted or not. Absent while that is not known.
    pub present: Option<Arc<BTreeSet<Target>>>,
    /// The routes that are not ours, once they have been listed.
    pub others: Option<Arc<[Route]>>,
    /// The uids of the deleted Gateways whose routes are gone.
    pub cleaned_up: BTreeSet<Arc<str>>,
    /// Why a route that should go cannot.
    pub failure: Option<Problem>,
}

#[derive(PartialEq)]
pub struct RouteState {
    /// The tunnel that it should lead to.
    pub wanted: TunnelId,
    pub verdict: Result<(), Problem>,
}

impl RouteState {
    pub(super) fn is_in_conflict(&self) -> bool {
        matches!(&self.verdict, Err(problem) if problem.reason == Reason::RouteConflict)
    }
}

pub struct Steps {
    /// The most urgent first.
    pub calls: Vec<(RetryKey, Call)>,
    pub report: Report,
}

enum Outcome {
    Stands(Result<(), Problem>),
    Needs(Call),
    /// The route that it had in another virtual network goes first.
    Waits,
}

/// `failures` says why the last call of each key failed.
pub fn decide(state: &State, goal: &Goal, failures: &BTreeMap<RetryKey, Problem>) -> Steps {
    let mut by_target: BTreeMap<&Target, Vec<&Route>> = BTreeMap::new();
    for route in state.routes.iter().flatten() {
        by_target.entry(&route.target).or_default().push(route);
    }
    let (ours, others): (Vec<&Route>, Vec<&Route>) =
        state.routes.iter().flatten().partition(|it| goal.owns(it));
    let is_wanted = |route: &Route| {
        let want = goal.wanted.get(&route.target);
        want.is_some_and(|it| it.has_network_of(route))
    };
    let key_of = |target: &Target, shared| match state.refused.contains(target) {
        true => RetryKey::Refused(target.clone()),
        false => shared,
    };
    let failure_of = |key: &RetryKey| failures.get(key).or(failures.get(&RetryKey::Reading));
    let (is_listed, is_known) = (state.routes.is_some(), state.freshness != Freshness::Stale);
    let mut calls = Vec::new();
    if !is_known {
        calls.push((RetryKey::Reading, Call::List));
    }
    // A listing that is not fresh is read first, and backs off with the write.
    let mut call = |key, call| match state.freshness {
        Freshness::JustRead => calls.push((key, call)),
        Freshness::Aging | Freshness::Stale => calls.push((key, Call::List)),
    };

    let mut failure = failures.get(&RetryKey::Reading);
    for route in ours.iter().filter(|route| !is_wanted(route)) {
        let key = key_of(&route.target, RetryKey::Deletions);
        failure = failure.or(failure_of(&key));
        call(key, Call::Delete((*route).clone()));
    }
    let mut routes = BTreeMap::new();
    for (target, want) in &goal.wanted {
        let listed = by_target.get(target).map_or(&[][..], Vec::as_slice);
        let outcome = match is_listed {
            true => judge(state, goal, target, want, listed),
            false => Outcome::Waits,
        };
        let verdict = match outcome {
            Outcome::Stands(verdict) => Some(verdict),
            Outcome::Needs(next) => {
                let key = key_of(target, RetryKey::Saves);
                call(key.clone(), next);
                failure_of(&key).cloned().map(Err)
            }
            Outcome::Waits => failure.cloned().map(Err),
        };
        if let Some(verdict) = verdict {
            let wanted = want.tunnel.clone();
            routes.insert(target.clone(), RouteState { wanted, verdict });
        }
    }

    let has_routes = |uid: &str| {
        ours.iter()
            .filter_map(|it| OwnerTag::of_comment(&it.comment))
            .any(|it| it.is_of_gateway(uid))
    };
    let cleaned_up = goal.leaving.iter().filter(|it| is_known && !has_routes(it));
    let report = Report {
        routes: Arc::new(routes),
        present: is_known.then(|| Arc::new(ours.iter().map(|it| it.target.clone()).collect())),
        others: is_listed.then(|| others.into_iter().cloned().collect()),
        cleaned_up: cleaned_up.cloned().collect(),
        failure: failure.cloned(),
    };
    Steps { calls, report }
}

/// `listed` are the account's routes to this target.
fn judge(state: &State, goal: &Goal, target: &Target, want: &Want, listed: &[&Route]) -> Outcome {
    let new = Route {
        id: String::new(),
        target: target.clone(),
        tunnel: want.tunnel.to_string(),
        virtual_network: None,
        comment: want.comment(),
    };
    match listed.iter().find(|it| goal.owns(it)) {
        Some(own) if !want.has_network_of(own) => Outcome::Waits,
        Some(own) if (&own.tunnel, &own.comment) == (&new.tunnel, &new.comment) => {
            Outcome::Stands(Ok(()))
        }
        Some(own) if want.is_connected || own.tunnel == new.tunnel => {
            Outcome::Needs(Call::Save(Route {
                id: own.id.clone(),
                virtual_network: own.virtual_network.clone(),
                ..new
            }))
        }
        Some(own) => {
            let cause = format!(
                "{target} stays on tunnel {} until this one has a ready connector",
                own.tunnel
            );
            Outcome::Stands(Err(Problem::new(Reason::Pending, cause)))
        }
        None => create(state, want, new, listed),
    }
}

fn create(state: &State, want: &Want, mut new: Route, others: &[&Route]) -> Outcome {
    if let Some(name) = &want.virtual_network {
        match state.networks.get(name) {
            None => return Outcome::Needs(Call::FindNetwork(name.clone())),
            Some(None) => {
                let cause = format!("The token sees no virtual network {name:?}");
                return Outcome::Stands(Err(Problem::new(Reason::NotFound, cause)
                    .cure("create it, or mend privateNetwork.virtualNetwork")));
            }
            Some(id) => new.virtual_network.clone_from(id),
        }
    }
    let is_in_the_way = |other: &&&Route| {
        other.virtual_network == new.virtual_network
            || (new.virtual_network.is_none() && state.taken.contains(&new.target))
    };
    let Some(other) = others.iter().find(is_in_the_way) else {
        return Outcome::Needs(Call::Save(new));
    };
    let cause = format!(
        "{} has a route that is not ours ({}, to tunnel {}, with the comment {:?})",
        new.target, other.id, other.tunnel, other.comment
    );
    let problem = Problem::new(Reason::RouteConflict, cause).cure("delete it in Cloudflare");
    Outcome::Stands(Err(problem))
}

#[cfg(test)]
mod tests {
    use super::{super::state::Event, *};

    fn tunnel(number: u32) -> TunnelId {
        TunnelId::parse(&format!("11111111-1111-1111-1111-{number:012}")).unwrap()
    }

    fn want(number: u32, gateway: &str) -> Want {
        Want {
            tunnel: tunnel(number),
            gateway: gateway.into(),
            virtual_network: None,
            is_connected: true,
        }
    }

    /// Tunnel 1 and the Gateway `uid` are ours. Tunnel 3 is frozen.
    fn outcome(wanted: Option<Want>, listed: Option<Want>) -> String {
        let target = Target::of("nas.lan");
        let goal = Goal {
            wanted: wanted.map(|it| (target.clone(), it)).into_iter().collect(),
            tunnels: [tunnel(1)].into(),
            gateways: vec!["uid".into()],
            held: [tunnel(3)].into(),
            leaving: Vec::new(),
        };
        let route = |made: Want| Route {
            id: "id".into(),
            target: target.clone(),
            tunnel: made.tunnel.to_string(),
            virtual_network: None,
            comment: made.comment(),
        };
        let mut state = State::default();
        state.observe(Event::Listed(listed.map(route).into_iter().collect()));
        let Steps { calls, report } = decide(&state, &goal, &BTreeMap::new());
        match (&calls[..], report.routes.get(&target).map(|it| &it.verdict)) {
            ([(_, Call::Save(route))], None) if route.id.is_empty() => "create".to_owned(),
            ([(_, Call::Save(_))], None) => "move".to_owned(),
            ([(_, Call::Delete(_))], None) => "delete".to_owned(),
            ([], None | Some(Ok(()))) => "nothing".to_owned(),
            ([], Some(Err(problem))) => problem.reason.to_string(),
            (calls, _) => format!("{calls:?}"),
        }
    }

    #[test]
    fn only_our_own_routes_are_changed() {
        let ours = || Some(want(1, "uid"));
        let unconnected = Some(Want {
            is_connected: false,
            ..want(1, "uid")
        });
        let elsewhere = Some(Want {
            virtual_network: Some("other".into()),
            ..want(1, "uid")
        });
        for (row, (wanted, listed, expected)) in [
            (ours(), None, "create"),
            (ours(), ours(), "nothing"),
            (ours(), Some(want(2, "uid")), "move"),
            (unconnected, Some(want(2, "uid")), "Pending"),
            (ours(), elsewhere, "delete"),
            (ours(), Some(want(2, "theirs")), "RouteConflict"),
            (ours(), Some(want(3, "uid")), "RouteConflict"),
            (None, ours(), "delete"),
            (None, Some(want(2, "uid")), "delete"),
            (None, Some(want(2, "theirs")), "nothing"),
            (None, Some(want(3, "uid")), "nothing"),
        ]
        .into_iter()
        .enumerate()
        {
            assert_eq!(outcome(wanted, listed), expected, "row {row}");
        }
    }
}
