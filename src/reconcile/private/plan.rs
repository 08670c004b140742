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
    reconcile::{owner_tag::OwnerTag, tunnel::Freshness},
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
    Route(Target),
}

/// What an account's task tells the rest of the daemon.
#[derive(Clone, Default, PartialEq)]
pub struct Report {
    /// A wanted target is absent while nothing is known of it.
    pub routes: Arc<BTreeMap<Target, RouteState>>,
    /// The targets that have a route of ours, wanted or not. Absent while that is not known.
    pub present: Option<Arc<BTreeSet<Target>>>,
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
    let ours = Vec::from_iter(state.routes.iter().flatten().filter(|it| goal.owns(it)));
    let is_unwanted = |route: &&&Route| {
        !goal
            .wanted
            .get(&route.target)
            .is_some_and(|it| it.has_network_of(route))
    };
    let failure_of = |target: &Target| {
        failures
            .get(&RetryKey::Route(target.clone()))
            .or(failures.get(&RetryKey::Reading))
    };
    let mut calls = Vec::from_iter(
        (state.freshness == Freshness::Stale).then_some((RetryKey::Reading, Call::List)),
    );
    // A listing that is not fresh is read first, and backs off with the write.
    let mut call = |target: &Target, call| match state.freshness {
        Freshness::JustRead => calls.push((RetryKey::Route(target.clone()), call)),
        Freshness::Aging | Freshness::Stale => {
            calls.push((RetryKey::Route(target.clone()), Call::List))
        }
    };

    let mut failure = failures.get(&RetryKey::Reading);
    for route in ours.iter().filter(is_unwanted) {
        call(&route.target, Call::Delete((*route).clone()));
        failure = failure.or(failure_of(&route.target));
    }
    let mut routes = BTreeMap::new();
    for (target, want) in &goal.wanted {
        let listed = by_target.get(target).map_or(&[][..], Vec::as_slice);
        let verdict = match state
            .routes
            .as_ref()
            .map_or(Outcome::Waits, |_| judge(state, goal, target, want, listed))
        {
            Outcome::Stands(verdict) => Some(verdict),
            Outcome::Needs(next) => {
                call(target, next);
                failure_of(target).cloned().map(Err)
            }
            Outcome::Waits => failure_of(target).cloned().map(Err),
        };
        routes.extend(verdict.map(|verdict| {
            (
                target.clone(),
                RouteState {
                    wanted: want.tunnel.clone(),
                    verdict,
                },
            )
        }));
    }

    let is_known = state.freshness != Freshness::Stale;
    let has_routes = |uid: &str| {
        ours.iter()
            .filter_map(|it| OwnerTag::of_comment(&it.comment))
            .any(|it| it.is_of_gateway(uid))
    };
    let report = Report {
        routes: Arc::new(routes),
        present: is_known.then(|| Arc::new(ours.iter().map(|it| it.target.clone()).collect())),
        cleaned_up: goal
            .leaving
            .iter()
            .filter(|uid| is_known && !has_routes(uid))
            .cloned()
            .collect(),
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
    Outcome::Stands(Err(
        Problem::new(Reason::RouteConflict, cause).cure("delete it in Cloudflare")
    ))
}
