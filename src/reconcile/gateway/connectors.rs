//! Which connectors run, and which go. One stays for as long as it may be all that carries some traffic.

use super::{
    Policy, Steps,
    history::History,
    moves::Moves,
    observed::{Observed, TunnelView},
    steps::Run,
};
use crate::{
    reconcile::connector::{Deployed, SidecarState, TableSecret},
    translate::GatewayPhase,
};

pub fn decide<'a>(
    observed: &'a Observed<'a>,
    history: &History,
    moves: &Moves,
    policy: Policy,
    steps: &mut Steps<'a>,
) {
    for view in &observed.tunnels {
        steps.run.extend(to_run(view, policy));
    }
    for connector in observed.connectors {
        let view = observed.tunnel(&connector.tunnel);
        let mut runs = steps.run.iter();
        let is_run = runs.any(|run| run.connector.name == connector.name && run.table.is_some());
        if is_obsolete(connector, observed, moves) {
            steps.remove.extend(&connector.keys);
        } else if view.is_some_and(has_given_up_its_proxy)
            && connector.sidecar == SidecarState::Absent
        {
            steps.remove.extend(&connector.sidecar_keys);
        } else if !is_run
            && connector.table_revision.is_some()
            && is_ours_to_write(connector, observed, history)
        {
            let state = observed.table(&connector.tunnel);
            steps.tables.extend(state.map(|it| TableSecret {
                marks: connector.marks(),
                table: it.encoded.clone(),
            }));
        }
    }
}

fn to_run<'a>(view: &TunnelView<'a>, policy: Policy) -> Option<Run<'a>> {
    let tunnel = view.tunnel;
    let mut gateways = tunnel.gateways();
    let has_finalizer = gateways.any(|member| policy.standing(member) != GatewayPhase::New);
    if !has_finalizer || !view.is_adopted() || tunnel.hold.is_some() || needs_former_proxy(view) {
        return None;
    }
    let connector = tunnel.connector.as_ref()?;
    let fetched = view.report.token.as_ref().and_then(|it| it.as_ref().ok());
    let table = view.table.filter(|_| connector.sidecar.is_some());
    Some(Run {
        connector,
        token: connector.token.as_ref().or(fetched)?,
        table: table.map(|it| TableSecret {
            marks: connector.marks(),
            table: it.encoded.clone(),
        }),
    })
}

fn allows_proxy(view: &TunnelView<'_>) -> bool {
    view.tunnel.connector.iter().any(|it| it.sidecar.is_some())
}

/// The sidecar goes only after the rules that lead to it.
fn needs_former_proxy(view: &TunnelView<'_>) -> bool {
    let published = view.report.published.as_ref();
    let may_be_in_use = published.is_none_or(|it| it.uses_proxy);
    !allows_proxy(view) && may_be_in_use && view.connectors.iter().any(|it| it.wants_sidecar)
}

fn has_given_up_its_proxy(view: &TunnelView<'_>) -> bool {
    view.tunnel.hold.is_none() && !allows_proxy(view) && !needs_former_proxy(view)
}

/// A connector that is on its way out has the current table for as long as it serves.
fn is_ours_to_write(connector: &Deployed, observed: &Observed<'_>, history: &History) -> bool {
    let id = &connector.tunnel;
    let known = history.known.get(id);
    let is_paused = known.is_some_and(|known| known.credentials.is_none());
    !is_paused && !observed.translation.held.contains(id)
}

fn is_obsolete(old: &Deployed, observed: &Observed<'_>, moves: &Moves) -> bool {
    if observed.translation.held.contains(&old.tunnel) {
        return false;
    }
    let view = observed.tunnel(&old.tunnel);
    match view.and_then(|view| view.tunnel.connector.as_ref()) {
        None => {
            let carries_proxy =
                |view: &TunnelView<'_>| !view.is_ending() && needs_former_proxy(view);
            moves.is_over(&old.tunnel) && !view.is_some_and(carries_proxy)
        }
        Some(new) if new.name == old.name => false,
        Some(new) => {
            let successor = observed.connectors.iter().find(|it| it.name == new.name);
            can_take_over(successor.and_then(|it| it.ready_pods), old.ready_pods)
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
