//! The Gateways' finalizer: when it is added, and when a Gateway is let go.

use std::sync::Arc;

use super::{
    Policy, Steps, goals,
    history::{History, Timer},
    moves::{Departure, Moves},
    observed::{Observed, TunnelView},
    records,
};
use crate::{
    api::{
        Name,
        finding::{Problem, Reason},
        identity::TunnelId,
    },
    reconcile::tunnel::Existence,
    translate::{GatewayReport, GatewayState},
};

/// Where the clean-up after a Gateway stands.
enum Cleanup {
    Done,
    /// It only waits for `CF_DRAIN_TIME`, which is not held against it.
    Draining,
    /// What a person would have to remove.
    Waits(String),
}

pub fn decide<'a>(
    observed: &Observed<'a>,
    history: &mut History,
    moves: &Moves,
    policy: Policy,
    steps: &mut Steps<'a>,
) {
    let mut leaving: Vec<(&Name, &Arc<str>, Cleanup)> = Vec::new();
    for gateway in &observed.translation.gateways {
        let (name, old) = (&gateway.name, gateway.stored.tunnel.as_ref());
        match (&gateway.state, observed.tunnel_of(gateway)) {
            (GatewayState::Leaving, Some(view)) => {
                warn(steps, name, why_the_tunnel_stays(view, old));
                leaving.push((name, &gateway.uid, cleanup(observed, view, moves, gateway)));
            }
            (GatewayState::Leaving, None) => {
                leaving.push((name, &gateway.uid, cleanup_without_settings(old)))
            }
            (_, Some(view)) if view.tunnel.credentials.is_some() => {
                // Two installations that cover one class would take the mark from each other for ever.
                let was_taken = gateway.is_finalized
                    && !gateway.is_marked
                    && history.marked.contains(&gateway.uid);
                if !was_taken {
                    steps.hold.push(name);
                }
                if view.tunnel.key.id().is_some() {
                    warn(steps, name, tunnel_left(observed, old));
                }
            }
            _ => {}
        }
    }
    for departed in &observed.translation.departed {
        let (name, uid, address) = (&departed.name, &departed.uid, &departed.address);
        if departed.is_marked {
            warn(steps, name, tunnel_left(observed, address.as_ref()));
            steps.release.push(name);
        } else {
            let left = "whatever was made for it under an earlier class".to_owned();
            leaving.push((name, uid, Cleanup::Waits(left)));
        }
    }
    for (name, uid, cleanup) in leaving {
        let (timer, timeout) = (Timer::Cleanup(uid.clone()), policy.cleanup_timeout);
        match cleanup {
            Cleanup::Done => steps.release.push(name),
            Cleanup::Waits(left) if history.timers.has_run(timer, timeout, observed.now) => {
                let cause = format!(
                    "Clean-up did not finish within CF_CLEANUP_TIMEOUT. Remove by hand: {left}"
                );
                let problem = Problem::new(Reason::CleanupTimedOut, cause);
                steps.warnings.push((name, problem));
                steps.release.push(name);
            }
            Cleanup::Waits(_) | Cleanup::Draining => {}
        }
    }
}

fn warn<'a>(steps: &mut Steps<'a>, gateway: &'a Name, problem: Option<Problem>) {
    if let Some(problem) = problem {
        steps.warnings.push((gateway, problem));
    }
}

fn cleanup(
    observed: &Observed<'_>,
    view: &TunnelView<'_>,
    moves: &Moves,
    gateway: &GatewayReport,
) -> Cleanup {
    let (tunnel, report) = (view.tunnel, view.report);
    let was_never_ours =
        !view.is_adopted() && tunnel.provisioned.is_none() && tunnel.credentials.is_none();
    let has_rules = !was_never_ours && !goals::has_lost_its_rules(view);
    let has_records = (has_rules && tunnel.dns.is_some())
        || (records::may_exist(observed, view) && !view.has_lost_its_records(&gateway.uid));
    let id = tunnel.key.id().filter(|_| view.is_ending());
    let is_settled = matches!(report.existence, Existence::Absent | Existence::Retained(_));

    let mut left = Vec::new();
    match (has_rules, has_records) {
        (true, true) => left.push("the Gateway's rules and DNS records"),
        (true, false) => left.push("the Gateway's rules"),
        (false, true) => left.push("the Gateway's DNS records"),
        (false, false) => {}
    }
    if view.may_have_applications(&gateway.uid) {
        left.push("the Gateway's Access applications");
    }
    if view.may_have_private_routes(&gateway.uid) {
        left.push("the Gateway's private routes");
    }
    if view.is_ending() && !view.connectors.is_empty() {
        left.push("the connector");
    }
    if view.is_due_for_deletion() && (view.is_adopted() || has_rules) && !is_settled {
        left.push("the tunnel itself");
    }
    if left.is_empty() || tunnel.is_paused() {
        return Cleanup::Done;
    }

    let departure = id.map_or(Departure::Done, |id| moves.departure(id));
    let cause = match (view.cleanup_obstacle(), departure) {
        (Some(obstacle), _) => format!(" ({obstacle})"),
        _ if tunnel.credentials.is_none() => " (no credentials are known)".to_owned(),
        (None, Departure::Draining) => return Cleanup::Draining,
        (None, Departure::Underway) => {
            " (some hostnames have not arrived on their new tunnel)".to_owned()
        }
        (None, Departure::Done) => String::new(),
    };
    let (left, key) = (left.join(", "), &tunnel.key);
    Cleanup::Waits(format!("{left}, of tunnel {key}{cause}"))
}

fn cleanup_without_settings(address: Option<&TunnelId>) -> Cleanup {
    let tunnel = address.map_or_else(|| "its tunnel".to_owned(), |id| format!("tunnel {id}"));
    Cleanup::Waits(format!(
        "the rules and DNS records of {tunnel}, and the tunnel if it was provisioned (no credentials are known)"
    ))
}

fn tunnel_left(observed: &Observed<'_>, old: Option<&TunnelId>) -> Option<Problem> {
    let old = old.filter(|old| observed.tunnel(old).is_none())?;
    let cause = format!(
        "Tunnel {old} has no Gateway now, and loses its connector. If it still exists, it keeps its rules"
    );
    Some(Problem::new(Reason::TunnelLeft, cause).cure("delete it if it is unused"))
}

/// Why a provisioned tunnel that was due for deletion outlives its Gateway.
fn why_the_tunnel_stays(view: &TunnelView<'_>, address: Option<&TunnelId>) -> Option<Problem> {
    match &view.report.existence {
        _ if !view.is_due_for_deletion() || !view.is_withdrawn() => None,
        Existence::Retained(problem) => Some(problem.clone()),
        // A token that lacks the right gets an empty list.
        Existence::Absent if view.tunnel.key.id().is_none() => {
            let cause = format!(
                "The token finds no tunnel named {}, so tunnel {} is left if it still exists",
                view.tunnel.key, address?
            );
            let cure = "look for it in Cloudflare's dashboard";
            Some(Problem::new(Reason::TunnelLeft, cause).cure(cure))
        }
        Existence::Presumed if !view.is_adopted() => {
            let cause = format!(
                "Tunnel {} is in use and was never adopted, so it is left as it is",
                view.tunnel.key
            );
            Some(Problem::new(Reason::TunnelLeft, cause))
        }
        _ => None,
    }
}
