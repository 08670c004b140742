//! The reports of Gateways and their ListenerSets.

use std::{rc::Rc, sync::Arc};

use super::listener::{self, Attached, ListenerReport, resolved_refs};
use crate::{
    api::{
        Key, Name,
        finding::{Condition, ConditionType, Problem, Reason, Truth},
        identity::TunnelId,
    },
    translate::{
        cloudflared,
        desired::Desired,
        plane::NoProxy,
        resolve::{Binding, Gateway, Listener, ListenerSet, OptionalField, Resolved, Stored},
    },
};

/// cloudflared's time for a request, and its memory, grow with its rules.
const MANY_RULES: usize = 500;

pub struct GatewayReport {
    pub name: Name,
    pub uid: Arc<str>,
    pub is_finalized: bool,
    /// It names this installation as the one that added the finalizer.
    pub is_marked: bool,
    /// The index among the translation's tunnels.
    pub tunnel: Option<usize>,
    /// The tunnel that its address should name.
    pub address: Option<TunnelId>,
    pub stored: Stored,
    pub state: GatewayState,
    /// Absent where we may not list them.
    pub sets: Option<Vec<SetReport>>,
}

pub struct SetReport {
    pub key: Key,
    pub is_accepted: bool,
    pub state: GatewayState,
}

/// Of a Gateway, or of one of its sets.
pub enum GatewayState {
    Judged {
        conditions: Vec<Condition>,
        /// Why it is not programmed, whatever becomes of its tunnel.
        obstacle: Option<Problem>,
        listeners: Vec<ListenerReport>,
    },
    /// Its class has no valid settings, so nothing can be judged.
    Frozen(Problem),
    /// It is being deleted, and our finalizer holds it.
    Leaving,
}

pub fn gateways(
    resolved: &Resolved,
    bindings: &[Binding],
    desired: &[&Desired],
) -> Vec<GatewayReport> {
    let attached = Attached::count(bindings);
    let reports = resolved.gateways.values().map(|gateway| GatewayReport {
        name: gateway.name.clone(),
        uid: gateway.uid.clone(),
        is_finalized: gateway.is_finalized,
        is_marked: gateway.is_marked,
        tunnel: gateway.group,
        address: gateway.address().cloned(),
        stored: gateway.stored.clone(),
        sets: gateway.sets.as_ref().map(|sets| {
            sets.iter()
                .map(|set| set_report(gateway, set, &attached))
                .collect()
        }),
        state: match (&gateway.settings, &gateway.freeze) {
            _ if gateway.is_leaving => GatewayState::Leaving,
            (None, Some(freeze)) => GatewayState::Frozen(freeze.clone()),
            _ => {
                let tunnel = gateway.group.and_then(|index| desired.get(index).copied());
                let no_proxy = resolved.plane(&gateway.name).no_proxy();
                judge(gateway, &attached, no_proxy, tunnel)
            }
        },
    });
    reports.collect()
}

fn judge(
    gateway: &Gateway,
    attached: &Attached,
    no_proxy: Option<NoProxy>,
    tunnel: Option<&Desired>,
) -> GatewayState {
    let own = gateway.listeners_of(&gateway.key());
    let fault = gateway
        .rejection
        .clone()
        .or_else(|| listener::invalid(&own));
    let mut accepted = Condition::unless(
        ConditionType::Accepted,
        fault.as_ref(),
        "The Gateway is valid",
    );
    let could_have_proxy = no_proxy.filter(|why| *why != NoProxy::NoConnector);
    if let Some(why) = could_have_proxy
        && tunnel.is_some_and(|it| it.rules.len() > MANY_RULES)
    {
        let advice = format!("which slows cloudflared; {}", why.cure());
        let message = &accepted.message;
        accepted.message =
            format!("{message}. Its tunnel has over {MANY_RULES} rules, {advice}").into();
    }
    let mut refusal = None;
    if gateway.is_accepted() {
        accepted.status = Truth::True;
    } else {
        refusal = fault.map(|fault| fault.with_reason(Reason::Invalid));
    }
    let mut conditions = vec![accepted, resolved_refs(unresolved(gateway, &own).as_ref())];
    conditions.extend(degraded(gateway, no_proxy));
    conditions.extend(insecure_frontend(gateway));
    let listeners = own
        .iter()
        .map(|own| listener::report(own, attached, refusal.as_ref()));
    GatewayState::Judged {
        conditions,
        listeners: listeners.collect(),
        obstacle: address_obstacle(gateway).or(refusal),
    }
}

fn set_report(gateway: &Gateway, set: &ListenerSet, attached: &Attached) -> SetReport {
    let own = gateway.listeners_of(&set.key);
    let fault = set.rejection.clone().or_else(|| listener::invalid(&own));
    let refusal = set.rejection.clone().or_else(|| listener::unusable(&own));
    let mut accepted = Condition::unless(
        ConditionType::Accepted,
        refusal.as_ref().or(fault.as_ref()),
        "The ListenerSet is valid",
    );
    if refusal.is_none() {
        accepted.status = Truth::True;
    }
    let is_accepted = refusal.is_none();
    let obstacle = refusal.map(|refusal| match refusal.reason {
        Reason::ParentNotAccepted => refusal.with_reason(Reason::ParentNotProgrammed),
        _ => refusal,
    });
    let ignored =
        cloudflared::ignored_field(OptionalField::TlsOptions, None).filter(|_| set.has_tls_options);
    let degraded = ignored.map(|problem| Condition::reports(ConditionType::Degraded, &problem));
    let state = match (&gateway.settings, &gateway.freeze) {
        (None, Some(freeze)) => GatewayState::Frozen(freeze.clone()),
        _ => GatewayState::Judged {
            conditions: [accepted].into_iter().chain(degraded).collect(),
            obstacle,
            listeners: own
                .iter()
                .map(|own| listener::report(own, attached, None))
                .collect(),
        },
    };
    SetReport {
        key: set.key.clone(),
        is_accepted,
        state,
    }
}

pub fn orphaned_set((key, problem): (Key, Problem)) -> SetReport {
    let state = GatewayState::Judged {
        conditions: vec![Condition::reports(ConditionType::Accepted, &problem)],
        obstacle: Some(problem.with_reason(Reason::ParentNotProgrammed)),
        listeners: Vec::new(),
    };
    SetReport {
        key,
        is_accepted: false,
        state,
    }
}

fn unresolved(gateway: &Gateway, own: &[&Rc<Listener>]) -> Option<Problem> {
    let mut faults = Vec::from_iter(gateway.bad_client_certificate.clone());
    for listener in own {
        if let Some(problem) = listener.unresolved() {
            let problem = problem.clone().with_reason(Reason::ListenersNotResolved);
            faults.push(problem.within(format_args!("Listener {}", listener.name)));
        }
    }
    Problem::merge(&faults)
}

fn address_obstacle(gateway: &Gateway) -> Option<Problem> {
    let own = gateway.address().map(TunnelId::address);
    gateway.addresses.iter().find_map(|asked| {
        match (asked.is_hostname(), asked.value.as_str(), &own) {
            (false, "", _) => Some(Gateway::unsupported_address(Reason::AddressNotAssigned)),
            (true, value, Some(own)) if !value.is_empty() && value != own => {
                let cause = format!("spec.addresses asks for {value:?}, but the tunnel's is {own}");
                Some(Problem::new(Reason::AddressNotUsable, cause).cure("remove the entry"))
            }
            _ => None,
        }
    })
}

fn degraded(gateway: &Gateway, no_proxy: Option<NoProxy>) -> Option<Condition> {
    let fields = gateway.optional_fields.iter();
    let ignored: Vec<Problem> = fields
        .filter_map(|field| cloudflared::ignored_field(*field, no_proxy))
        .collect();
    Problem::merge(&ignored).map(|problem| Condition::reports(ConditionType::Degraded, &problem))
}

fn insecure_frontend(gateway: &Gateway) -> Option<Condition> {
    if !gateway.allows_insecure_fallback {
        return None;
    }
    let cause = "spec.tls.frontend asks for AllowInsecureFallback";
    let problem = Problem::new(Reason::ConfigurationChanged, cause)
        .cure("check client certificates at Cloudflare's edge instead");
    Some(Condition::reports(
        ConditionType::InsecureFrontend,
        &problem,
    ))
}
