//! Which connectors run, and which go. One stays for as long as it may be all that carries some traffic.

use super::{
    Policy, Run, Steps,
    history::History,
    moves::Moves,
    observed::{Observed, TunnelView},
    sidecars::{self, Sidecar},
};
use crate::{
    translate::Standing,
    workloads::{Deployed, SidecarState},
};

pub fn decide<'a>(
    observed: &Observed<'a>,
    history: &History,
    moves: &Moves,
    policy: Policy,
    steps: &mut Steps<'a>,
) {
    steps.run.extend(
        observed
            .tunnels
            .iter()
            .filter_map(|view| to_run(view, history, policy)),
    );
    for view in observed
        .tunnels
        .iter()
        .filter(|view| view.tunnel.hold.is_none() && sidecars::decide(view) == Sidecar::Absent)
    {
        let without = view
            .connectors
            .iter()
            .filter(|connector| connector.sidecar == SidecarState::Absent);
        steps
            .remove
            .extend(without.flat_map(|connector| &connector.sidecar_keys));
    }
    let obsolete = observed
        .connectors
        .iter()
        .filter(|connector| is_obsolete(connector, observed, moves));
    steps
        .remove
        .extend(obsolete.flat_map(|connector| &connector.keys));
}

fn to_run<'a>(view: &TunnelView<'a>, history: &History, policy: Policy) -> Option<Run<'a>> {
    let tunnel = view.tunnel;
    let has_finalizer = tunnel
        .gateways()
        .any(|member| policy.standing(member) != Standing::New);
    if !has_finalizer || !view.is_adopted() || tunnel.hold.is_some() {
        return None;
    }
    let connector = tunnel.connector.as_ref()?;
    let fetched = view
        .report
        .token
        .as_ref()
        .and_then(|token| token.as_ref().ok());
    let table = match sidecars::decide(view) {
        Sidecar::Absent => None,
        Sidecar::Present => Some(history.tables.delivery(&connector.tunnel)?.clone()),
        Sidecar::Needed => return None,
    };
    let token = connector.token.as_ref().or(fetched)?;
    Some(Run {
        connector,
        token,
        table,
    })
}

fn is_obsolete(old: &Deployed, observed: &Observed<'_>, moves: &Moves) -> bool {
    if observed.translation.held.contains(&old.tunnel) {
        return false;
    }
    match observed
        .tunnel(&old.tunnel)
        .and_then(|view| view.tunnel.connector.as_ref())
    {
        None => {
            let carries_proxy = |view: &TunnelView<'_>| {
                !view.is_ending() && sidecars::decide(view) == Sidecar::Needed
            };
            moves.is_over(&old.tunnel) && !observed.tunnel(&old.tunnel).is_some_and(carries_proxy)
        }
        Some(new) if new.name == old.name => false,
        Some(new) => {
            let successor = observed
                .connectors
                .iter()
                .find(|connector| connector.name == new.name);
            can_take_over(
                successor.and_then(|successor| successor.ready_pods),
                old.ready_pods,
            )
        }
    }
}

/// Goes by the ready pods of the Deployments in the new and the old namespace, where they exist.
fn can_take_over(new: Option<u32>, old: Option<u32>) -> bool {
    new.is_some_and(|ready| ready > 0 || old.unwrap_or(0) == 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_successor_takes_over_when_no_ready_pod_is_lost_for_nothing() {
        for (new, old, expected) in [
            (None, Some(0), false),
            (Some(0), Some(2), false),
            (Some(1), Some(2), true),
            (Some(0), Some(0), true),
            (Some(0), None, true),
        ] {
            assert_eq!(can_take_over(new, old), expected, "{new:?} after {old:?}");
        }
    }
}
