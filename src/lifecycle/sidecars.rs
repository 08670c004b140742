//! When a connector has the proxy, and when rules may point at it. The sidecar comes before those rules,
//! and goes after them.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    history::History,
    moves::Moves,
    observed::{Observed, TunnelView},
};
use crate::{
    cloudflared,
    identity::TunnelId,
    routing::{Hostname, Match, Rule, Table},
    workloads::SidecarState,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sidecar {
    Absent,
    Present,
    /// It is no longer wanted, but Cloudflare may still have rules that use it.
    Needed,
}

pub fn decide(view: &TunnelView<'_>) -> Sidecar {
    let is_allowed = view
        .tunnel
        .connector
        .as_ref()
        .is_some_and(|connector| connector.sidecar.is_some());
    let is_deployed = is_deployed(view);
    let published = view.report.published.as_ref();
    let is_in_use = published.map_or(is_deployed, |published| published.uses_proxy);
    match is_allowed {
        true if view.tunnel.needs_proxy || is_deployed || is_in_use => Sidecar::Present,
        false if is_deployed && is_in_use => Sidecar::Needed,
        _ => Sidecar::Absent,
    }
}

fn is_deployed(view: &TunnelView<'_>) -> bool {
    view.connectors
        .iter()
        .any(|connector| connector.wants_sidecar)
}

/// How many of our pods Cloudflare should list, once each of them has the proxy. One that is not ready
/// may not be listed, and must not excuse someone else's.
pub fn pods_with_proxy(view: &TunnelView<'_>) -> Option<u32> {
    let all_have_it = view
        .connectors
        .iter()
        .all(|connector| connector.sidecar == SidecarState::Running);
    let pods = view
        .connectors
        .iter()
        .filter_map(|connector| connector.ready_pods)
        .sum();
    (all_have_it && pods > 0).then_some(pods)
}

/// The tunnels whose rules may point at the proxy.
pub fn proxied(observed: &Observed<'_>) -> BTreeSet<TunnelId> {
    let may_point_at_it = |view: &&TunnelView<'_>| {
        let id = view.tunnel.key.id();
        let could_before = id.is_some_and(|id| observed.translation.memory.proxied.contains(id));
        let has_it = pods_with_proxy(view).is_some() || (could_before && is_deployed(view));
        let does_already = view
            .report
            .published
            .as_ref()
            .is_some_and(|published| published.uses_proxy);
        decide(view) == Sidecar::Present
            && (does_already || (has_it && (could_before || view.report.has_only_our_connectors)))
    };
    observed
        .tunnels
        .iter()
        .filter(may_point_at_it)
        .filter_map(|view| view.tunnel.key.id().cloned())
        .collect()
}

/// Whether what is moving away makes its table too large to deliver. Rules that went on changing could
/// then hand a guarded request to a proxy that does not know the guard.
pub fn is_stuck(view: &TunnelView<'_>, history: &History) -> bool {
    let delivery = view
        .tunnel
        .key
        .id()
        .and_then(|id| history.tables.delivery(id));
    let is_in_use = view.tunnel.needs_proxy && is_deployed(view);
    is_in_use && delivery.is_some_and(|delivery| delivery.problem().is_some())
}

pub fn ship_tables(observed: &Observed<'_>, history: &mut History, moves: &Moves) {
    for view in observed
        .tunnels
        .iter()
        .filter(|view| view.tunnel.hold.is_none() && !view.is_ending())
    {
        let Some(id) = view.tunnel.key.id() else {
            continue;
        };
        match decide(view) {
            Sidecar::Absent => history.tables.forget(id),
            Sidecar::Needed => {}
            Sidecar::Present => {
                let (drained, guarded) =
                    (moves.drained(id), gaining_a_guard(observed, history, id));
                let is_kept = |rule: &&Arc<cloudflared::Rule>| {
                    !drained.contains(&rule.hostname)
                        && !guarded
                            .iter()
                            .any(|hostname| rule.hostname.covers(hostname))
                        && observed.neighbours.successors(id, rule).next().is_some()
                };
                let kept = history
                    .tables
                    .leaving(id)
                    .iter()
                    .filter(is_kept)
                    .cloned()
                    .collect();
                let is_moving = |hostname: &Hostname, rule: &Rule, matched: &Match| {
                    others(observed, id)
                        .any(|other| has_same_entry(&other.tunnel.table, hostname, rule, matched))
                };
                history
                    .tables
                    .ship(id, &view.tunnel.table, &kept, is_moving);
            }
        }
    }
}

/// Whether the same namespace takes the same requests there, behind the same guards.
fn has_same_entry(table: &Table, hostname: &Hostname, rule: &Rule, matched: &Match) -> bool {
    entries(table, hostname).any(|(other, its_match)| {
        other.id.namespace() == rule.id.namespace()
            && (&its_match.path, &its_match.conditions) == (&matched.path, &matched.conditions)
            && other.has_same_guards(rule)
    })
}

fn others<'a>(
    observed: &'a Observed<'a>,
    id: &TunnelId,
) -> impl Iterator<Item = &'a TunnelView<'a>> {
    observed
        .tunnels
        .iter()
        .filter(move |view| view.tunnel.key.id() != Some(id))
}

/// The hostnames that another tunnel guards in a way that this one's proxy does not, where one of the two
/// has a proxy. cloudflared's rules do not show such a guard.
pub fn gaining_a_guard(
    observed: &Observed<'_>,
    history: &History,
    id: &TunnelId,
) -> BTreeSet<Hostname> {
    let old = history.tables.table(id);
    let mut gaining = BTreeSet::new();
    for view in others(observed, id).filter(|view| view.tunnel.needs_proxy || old.is_some()) {
        let table = &view.tunnel.table;
        for host in &table.hosts {
            for (rule, matched) in table.entries(host).filter(|(rule, _)| rule.is_guarded()) {
                let is_hidden = old.is_some()
                    || view
                        .tunnel
                        .desired
                        .claims(&host.hostname)
                        .iter()
                        .any(|claim| claim.is_to_proxy());
                let is_same = |(other, old_match): (&Arc<Rule>, &Match)| {
                    old_match.path == matched.path && other.has_same_guards(rule)
                };
                if is_hidden && !old.is_some_and(|old| entries(old, &host.hostname).any(is_same)) {
                    gaining.insert(host.hostname.clone());
                }
            }
        }
    }
    gaining
}

fn entries<'a>(
    table: &'a Table,
    hostname: &Hostname,
) -> impl Iterator<Item = (&'a Arc<Rule>, &'a Match)> {
    let host = table.hosts.iter().find(|host| host.hostname == *hostname);
    host.into_iter().flat_map(|host| table.entries(host))
}
