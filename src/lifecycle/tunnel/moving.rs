//! The rules that a tunnel keeps while their requests are moving to another.

use std::{collections::BTreeSet, sync::Arc};

use foldhash::{HashMap, HashSet};

use super::goal::Goal;
use crate::{
    cloudflared::{Rule, Rules},
    identity::TunnelId,
    routing::Hostname,
    translate::{AwaitedPaths, Desired},
};

#[derive(Default)]
pub struct Moving {
    /// Every hostname that has such a rule, also those that have drained.
    pub hostnames: BTreeSet<Hostname>,
    /// The rules that stay for now, in their remote order.
    pub kept: Rules,
}

/// A remote rule is moving if another tunnel has its hostname and this one no longer does, or if both
/// have the hostname and its path has gone over.
pub fn find(id: &TunnelId, remote: &Rules, goal: &Goal) -> Moving {
    let mut moving = Moving::default();
    if goal
        .neighbours
        .0
        .iter()
        .all(|(key, _)| key.id() == Some(id))
    {
        return moving;
    }
    let desired: HashSet<&Arc<Rule>> = goal.desired.rules.iter().collect();
    for rule in &spelled_out(remote, &goal.proxy.leaving) {
        let hostname = &rule.hostname;
        if rule.is_catch_all()
            || rule.is_against_climbing()
            || desired.contains(rule)
            || goal.desired.unmanaged.contains(hostname)
        {
            continue;
        }
        let has_path = |other: &Arc<Rule>| other.path == rule.path;
        let is_kept_by_proxy = || {
            let mut kept = goal.proxy.leaving.iter();
            rule.is_to_proxy() && kept.any(|kept| kept.hostname == *hostname && has_path(kept))
        };
        let here = goal.desired.claims(hostname);
        let mut elsewhere = goal.neighbours.successors(id, rule);
        let is_moving = match here {
            [] => elsewhere.next().is_some(),
            _ => !here.iter().any(has_path) && (elsewhere.any(has_path) || is_kept_by_proxy()),
        };
        if !is_moving {
            continue;
        }
        moving.hostnames.insert(hostname.clone());
        let is_covered = rule.is_to_proxy() && sends_all_to_proxy(&goal.desired.rules);
        if !goal.drained.contains(hostname) && !is_covered {
            moving.kept.push(rule.clone());
        }
    }
    let guarded = gaining_a_guard(id, remote, &moving.hostnames, goal);
    moving.kept = withdraw(
        &moving.kept,
        &guarded,
        remote.iter().chain(&goal.desired.rules),
    );
    moving
}

/// The remote rules whose successors need the proxy, and have no rule that forwards until it is there. A
/// hostname that gains a guard keeps none.
pub fn awaiting_proxy(remote: &Rules, desired: &Desired) -> Rules {
    let has_its_guards = |hostname: &Hostname, paths: &AwaitedPaths| {
        paths.guarded.iter().all(|(path, check)| {
            remote.iter().any(|old| {
                old.hostname == *hostname && *old.path == **path && old.access() == Some(check)
            })
        })
    };
    let waits = |old: &&Arc<Rule>| {
        let Some(paths) = desired.awaited_paths.get(&old.hostname) else {
            return false;
        };
        let is_served = |claim: &Arc<Rule>| claim.path == old.path && claim.forwards();
        old.forwards()
            && !old.is_catch_all()
            && paths.forwarded.iter().any(|path| **path == *old.path)
            && !desired.claims(&old.hostname).iter().any(is_served)
            && has_its_guards(&old.hostname, paths)
    };
    remote.iter().filter(waits).cloned().collect()
}

pub fn sends_all_to_proxy(rules: &[Arc<Rule>]) -> bool {
    rules.last().is_some_and(|last| last.is_to_proxy())
}

/// `remote`, with those of `implied` that only its last rule stands for.
pub fn spelled_out<'a>(remote: &Rules, implied: impl IntoIterator<Item = &'a Arc<Rule>>) -> Rules {
    let is_implied = |rule: &&Arc<Rule>| {
        sends_all_to_proxy(remote) && remote.iter().all(|other| other.hostname != rule.hostname)
    };
    let mut rules: Rules = implied.into_iter().filter(is_implied).cloned().collect();
    rules.extend_from_slice(remote);
    rules
}

/// Those of `hostnames` that have a guarded rule now, which the remote rules lack.
pub fn gaining_a_guard<'a>(
    id: &TunnelId,
    remote: &Rules,
    hostnames: &'a BTreeSet<Hostname>,
    goal: &Goal,
) -> BTreeSet<&'a Hostname> {
    let is_new_guard = |claim: &Arc<Rule>| {
        let has_it = |old: &Arc<Rule>| {
            (&old.hostname, &old.path, old.access())
                == (&claim.hostname, &claim.path, claim.access())
                && (old.is_closed() || !claim.is_closed())
        };
        (claim.access().is_some() || claim.is_closed()) && !remote.iter().any(has_it)
    };
    let gains = |hostname: &&Hostname| {
        goal.neighbours
            .claims(id, hostname)
            .chain(goal.desired.claims(hostname))
            .any(is_new_guard)
    };
    hostnames
        .iter()
        .filter(|hostname| goal.proxy.gaining_a_guard.contains(hostname) || gains(hostname))
        .collect()
}

/// Takes the rules of some hostnames out. A 404 keeps a rule's place where one of `others` would get its
/// requests.
pub fn withdraw<'a>(
    rules: &Rules,
    hostnames: &BTreeSet<&Hostname>,
    others: impl Iterator<Item = &'a Arc<Rule>> + Clone,
) -> Rules {
    let mut left = Vec::with_capacity(rules.len());
    for rule in rules {
        if rule.is_catch_all() || !hostnames.contains(&rule.hostname) {
            left.push(rule.clone());
            continue;
        }
        let is_staying =
            |other: &Arc<Rule>| other.hostname != rule.hostname || !rules.contains(other);
        if others.clone().any(|other| {
            other.forwards() && other.hostname.covers(&rule.hostname) && is_staying(other)
        }) {
            left.push(rule.answering(404));
        }
    }
    left
}

/// Puts each kept rule among ours: with its hostname, and after the rules that were ahead of it.
pub fn insert(ours: Rules, kept: &Rules, remote: &Rules) -> Rules {
    if kept.is_empty() {
        return ours;
    }
    let mut positions: HashMap<(&Hostname, &str), usize> = HashMap::default();
    for (position, rule) in remote.iter().enumerate() {
        positions
            .entry((&rule.hostname, &rule.path))
            .or_insert(position);
    }
    let position = |rule: &Rule| positions.get(&(&rule.hostname, &*rule.path)).copied();
    let order = |rule: &Rule| (rule.hostname.breadth(), rule.hostname.clone());
    let goes_before = |kept: &Rule, ours: &Rule| match (position(kept), position(ours)) {
        _ if ours.is_against_climbing() => false,
        _ if kept.hostname != ours.hostname => order(kept) < order(ours),
        (Some(kept), Some(ours)) => kept <= ours,
        // Of a new rule, the length of its path is all that says how specific it is.
        _ => kept.path.len() >= ours.path.len(),
    };

    let mut kept = kept.clone();
    kept.sort_by_key(|rule| order(rule));
    let mut kept = kept.into_iter().peekable();
    let mut merged = Vec::new();
    for rule in ours {
        while let Some(earlier) =
            kept.next_if(|kept| rule.is_catch_all() || goes_before(kept, &rule))
        {
            merged.push(earlier);
        }
        merged.push(rule);
    }
    merged
}
