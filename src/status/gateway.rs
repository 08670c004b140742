//! The status of a Gateway or a ListenerSet.

use serde_json::{Value, json};

use super::{
    claim::{WantedCondition, claims, fails, holds, keep_the_rest, pending, pending_acceptance},
    facts::Facts,
    wanted::{ListenerStatus, Whole},
};
use crate::{
    api::{
        finding::{Condition, ConditionType, Problem},
        identity::TunnelId,
    },
    reconcile::{gateway::TunnelView, tunnel::Adoption},
    translate::{GatewayReport, GatewayState},
};

pub fn gateway(report: &GatewayReport, facts: Option<&Facts<'_>>) -> Option<Whole> {
    let mut whole = with_listeners(&report.state, facts);
    let address =
        address(report, facts).map(|id| json!([{"type": "Hostname", "value": id.address()}]));
    let address = ("addresses", address.unwrap_or(Value::Null));
    match &report.state {
        GatewayState::Leaving => {
            let view = facts?.view;
            match view.cleanup_obstacle() {
                Some(cause) => whole
                    .conditions
                    .push(fails(ConditionType::Programmed, &cause)),
                None if view.tunnel.desired.leaving.is_empty() || !report.stored.accepted => {
                    return None;
                }
                None => {
                    whole.conditions = draining();
                    whole.conditions.extend(adopted(report, facts));
                }
            }
        }
        GatewayState::Frozen(_) => {
            let kept = WantedCondition::Kept(ConditionType::Adopted);
            whole.conditions.retain(|claim| *claim != kept);
            whole.conditions.extend(adopted(report, None));
            whole.fields.push(address);
        }
        GatewayState::Judged { .. } => {
            whole.conditions.extend(adopted(report, facts));
            whole.conditions.extend(facts.and_then(connector));
            whole.fields.push(address);
            whole.fields.extend(attached_sets(report));
        }
    }
    Some(whole)
}

/// Of a deleted Gateway that stays for `CF_DRAIN_TIME`, which is too long to leave its status behind.
fn draining() -> Vec<WantedCondition> {
    let serves = "The tunnel serves the hostnames that are moving, until they have drained";
    vec![
        holds(ConditionType::Accepted, "The Gateway is being deleted"),
        holds(ConditionType::Programmed, serves),
    ]
}

/// The field is left out where no set names the Gateway, since older CRDs would drop it at every write.
fn attached_sets(report: &GatewayReport) -> Option<(&'static str, Value)> {
    let sets = report.sets.as_ref()?;
    let accepted = sets.iter().filter(|set| set.is_accepted).count();
    let count = (!sets.is_empty()).then_some(accepted);
    Some(("attachedListenerSets", count.into()))
}

/// What a Gateway and a ListenerSet have in common.
pub fn with_listeners(state: &GatewayState, facts: Option<&Facts<'_>>) -> Whole {
    let unjudged = |own: Vec<WantedCondition>| Whole {
        conditions: own.into_iter().chain(keep_the_rest()).collect(),
        ..Whole::default()
    };
    let (conditions, obstacle, listeners) = match state {
        GatewayState::Leaving => {
            return unjudged(vec![WantedCondition::Kept(ConditionType::Accepted)]);
        }
        GatewayState::Frozen(cause) => {
            return unjudged(vec![
                pending_acceptance(cause),
                fails(ConditionType::Programmed, cause),
            ]);
        }
        GatewayState::Judged {
            conditions,
            obstacle,
            listeners,
        } => (conditions, obstacle, listeners),
    };
    let with_programmed = |conditions: &[Condition], obstacle: &Option<Problem>| {
        let mut claims = claims(conditions);
        claims.extend(match obstacle {
            Some(cause) => Some(fails(ConditionType::Programmed, cause)),
            None => facts.map(|facts| synced(facts.view)),
        });
        claims
    };
    let listeners = listeners.iter().map(|listener| ListenerStatus {
        name: listener.name.clone(),
        kinds: listener.kinds.clone(),
        attached_routes: listener.attached_routes,
        conditions: with_programmed(&listener.conditions, &listener.obstacle),
    });
    Whole {
        conditions: with_programmed(conditions, obstacle),
        fields: Vec::new(),
        listeners: Some(listeners.collect()),
    }
}

fn synced(view: &TunnelView<'_>) -> WantedCondition {
    const KIND: ConditionType = ConditionType::Programmed;
    match view.obstacle() {
        Some(cause) => fails(KIND, &cause),
        None if view.report.has_synced() => holds(KIND, "Cloudflare has the tunnel's rules"),
        None => WantedCondition::Presumed(pending(KIND)),
    }
}

pub fn address<'a>(report: &'a GatewayReport, facts: Option<&Facts<'_>>) -> Option<&'a TunnelId> {
    match facts {
        Some(facts) if facts.moving.contains(&report.name) => report.stored.tunnel.as_ref(),
        _ => report.address.as_ref(),
    }
}

/// The condition is about the tunnel that the address names, and goes when the address does.
fn adopted(report: &GatewayReport, facts: Option<&Facts<'_>>) -> Option<WantedCondition> {
    let address = address(report, facts);
    let is_same_address = address.is_some() && address == report.stored.tunnel.as_ref();
    let view = facts
        .map(|facts| facts.view)
        .filter(|view| view.tunnel.key.id() == address);
    let is_ours = view.is_some_and(TunnelView::is_adopted);
    if is_ours || (is_same_address && report.stored.adopted) {
        let message = "The tunnel's rules are managed by tunnelgate";
        return Some(holds(ConditionType::Adopted, message));
    }
    match view.map(|view| &view.report.adoption) {
        Some(Adoption::Refused(obstacle)) => Some(fails(ConditionType::Adopted, obstacle)),
        _ => is_same_address.then_some(WantedCondition::Kept(ConditionType::Adopted)),
    }
}

fn connector(facts: &Facts<'_>) -> Option<WantedCondition> {
    const KIND: ConditionType = ConditionType::ConnectorReady;
    let tunnel = facts.view.tunnel;
    match &facts.connector {
        Some(Ok(())) => Some(holds(KIND, "cloudflared is connected")),
        Some(Err(problem)) => Some(fails(KIND, problem)),
        None if tunnel.connector.is_some() => Some(WantedCondition::Presumed(pending(KIND))),
        None if tunnel.key.id().is_none() => Some(WantedCondition::Kept(KIND)),
        None => None,
    }
}
