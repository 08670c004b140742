//! Adds what only the tunnels can tell (`Programmed`, adoption, connector, DNS) to a translation's reports.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde_json::{Value, json};
use strum::IntoEnumIterator;

use super::{Claim, Entry, ListenerStatus, Status, Whole, ingress::Address};
use crate::{
    api::{Key, Kind, Name, Reference},
    finding::{Condition, ConditionType, Problem, Reason, Truth, list},
    identity::TunnelId,
    lifecycle::{Observed, TunnelView, access::Presence, tunnel::Adoption},
    translate::{
        AccessReport, DnsGoal, GatewayReport, GatewayState, ParentState, Publication, RouteReport,
        Translation, Use,
    },
};

/// What is known of one tunnel.
pub struct Facts<'a> {
    pub view: &'a TunnelView<'a>,
    /// Whether its connector is up, where it has one and that is known.
    pub connector: Option<Result<(), Problem>>,
    /// The Gateways whose address stays on their old tunnel for now.
    pub moving: &'a BTreeSet<&'a Name>,
    pub observed: &'a Observed<'a>,
}

/// `facts` line up with the translation's tunnels. Offline there are none, and their conditions are left out.
pub fn compose<'a>(
    translation: &'a Translation,
    facts: &'a [Facts<'_>],
) -> impl Iterator<Item = (Key, Status)> + 'a {
    let classes = translation.classes.iter().map(|class| {
        let features = class.features.as_ref().map(|all| {
            (
                "supportedFeatures",
                all.iter().map(|name| json!({"name": name})).collect(),
            )
        });
        let whole = Whole {
            conditions: claims(&class.conditions),
            fields: Vec::from_iter(features),
            listeners: None,
        };
        (
            Key::new(Kind::GatewayClass, &class.name),
            Status::Whole(whole.into()),
        )
    });
    let configs = translation.configs.iter().map(|config| {
        let whole = Whole {
            conditions: claims(&config.conditions),
            ..Whole::default()
        };
        (
            Key::new(Kind::GatewayClassConfig, &config.name),
            Status::Whole(whole.into()),
        )
    });
    let gateways = translation.gateways.iter().filter_map(|report| {
        let whole = gateway(report, report.tunnel.and_then(|index| facts.get(index)))?;
        Some((
            Key::new(Kind::Gateway, &report.name),
            Status::Whole(whole.into()),
        ))
    });
    let sets = translation.gateways.iter().flat_map(|report| {
        let facts = report.tunnel.and_then(|index| facts.get(index));
        report.sets.iter().flatten().map(move |set| (set, facts))
    });
    let sets = sets.chain(translation.orphaned_sets.iter().map(|set| (set, None)));
    let sets = sets.map(|(set, facts)| {
        (
            set.key.clone(),
            Status::Whole(with_listeners(&set.state, facts).into()),
        )
    });
    let routes = translation
        .routes
        .iter()
        .map(|report| (report.key.clone(), route(report, translation, facts)));
    let policies = translation.policies.iter().map(|policy| {
        let entries = policy.ancestors.iter().map(|(gateway, conditions)| Entry {
            gateway: Arc::new(Reference::to(Kind::Gateway, gateway)),
            conditions: conditions
                .as_ref()
                .map(|conditions| claims(conditions).into()),
        });
        (
            Key::new(Kind::BackendTlsPolicy, &policy.name),
            Status::Entries(entries.collect()),
        )
    });
    classes
        .chain(configs)
        .chain(gateways)
        .chain(sets)
        .chain(routes)
        .chain(policies)
        .chain(access_policies(translation, facts))
}

fn access_policies(translation: &Translation, facts: &[Facts<'_>]) -> Vec<(Key, Status)> {
    if translation.access_policies.is_empty() {
        return Vec::new();
    }
    let routes: BTreeMap<&Key, &RouteReport> = translation
        .routes
        .iter()
        .map(|route| (&route.key, route))
        .collect();
    let conditions = |usage: &Use| -> Box<[Claim]> {
        let accepted = Condition::unless(
            ConditionType::Accepted,
            usage.refusal.as_ref(),
            "The policy is valid",
        );
        let facts = usage.tunnel.and_then(|index| facts.get(index));
        let programmed = match &usage.refusal {
            Some(_) => Some(fails(
                ConditionType::Programmed,
                &Problem::new(Reason::Invalid, "The policy is not accepted"),
            )),
            None => facts.map(|facts| login_programmed(usage, facts, &routes)),
        };
        [Claim::Is(accepted)]
            .into_iter()
            .chain(programmed)
            .collect()
    };
    let statuses = translation
        .access_policies
        .iter()
        .map(|policy: &AccessReport| {
            let entries = policy.ancestors.iter().map(|(key, usage)| Entry {
                gateway: Arc::new(Reference::to(key.kind, &key.name)),
                conditions: usage.as_ref().map(conditions),
            });
            (
                Key::new(Kind::AccessPolicy, &policy.name),
                Status::Entries(entries.collect()),
            )
        });
    statuses.collect()
}

/// True once each application follows the policy, and Cloudflare has the rules that check its audience.
fn login_programmed(
    usage: &Use,
    facts: &Facts<'_>,
    routes: &BTreeMap<&Key, &RouteReport>,
) -> Claim {
    const KIND: ConditionType = ConditionType::Programmed;
    let states = usage
        .domains
        .iter()
        .map(|(domain, is_guarding)| (facts.observed.application(domain), *is_guarding));
    let problems: Vec<Problem> = states
        .clone()
        .filter_map(|(state, _)| state?.problem.clone())
        .collect();
    for (state, is_guarding) in states {
        let waiting = match Problem::merge(&problems) {
            Some(problem) => Condition::reports(KIND, &problem),
            None => not_yet(KIND, facts.view),
        };
        match state.map(|state| &state.presence) {
            Some(Presence::InForce(_)) if is_guarding => {}
            // After a restart, what was in force is taken to be so until Cloudflare says otherwise.
            None | Some(Presence::Unsettled) if is_guarding => return Claim::Presumed(waiting),
            _ => return Claim::Is(waiting),
        }
    }
    let parents = usage
        .routes
        .iter()
        .filter_map(|route| routes.get(route))
        .flat_map(|route| &route.parents);
    for parent in parents {
        if let ParentState::Judged {
            publication: Ok(own),
            ..
        } = &parent.state
            && Some(own.tunnel) == usage.tunnel
        {
            match programmed(own, facts.view) {
                Claim::Is(condition) if !condition.is_problem() => {}
                other => return other,
            }
        }
    }
    Claim::Is(Condition::holds(
        KIND,
        "Cloudflare has the applications, and the rules that check their tokens",
    ))
}

fn claims(conditions: &[Condition]) -> Vec<Claim> {
    conditions.iter().cloned().map(Claim::Is).collect()
}

fn fails(kind: ConditionType, problem: &Problem) -> Claim {
    Claim::Is(Condition::reports(kind, problem))
}

fn pending(kind: ConditionType) -> Condition {
    Condition {
        kind,
        status: Truth::False,
        reason: Reason::Pending,
        message: "Waiting for Cloudflare".into(),
    }
}

/// Keeps every condition but `Accepted` and `Programmed`, which the caller speaks for.
fn keep_the_rest() -> impl Iterator<Item = Claim> {
    ConditionType::iter()
        .filter(|kind| ![ConditionType::Accepted, ConditionType::Programmed].contains(kind))
        .map(Claim::Kept)
}

fn pending_acceptance(cause: &Problem) -> Claim {
    Claim::KeptOr(Condition {
        kind: ConditionType::Accepted,
        status: Truth::Unknown,
        reason: Reason::Pending,
        message: cause.to_string().into(),
    })
}

fn gateway(report: &GatewayReport, facts: Option<&Facts<'_>>) -> Option<Whole> {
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
                None if view.report.moving.is_empty() || !report.stored.accepted => return None,
                None => {
                    whole.conditions = draining()
                        .into_iter()
                        .chain(adopted(report, facts))
                        .collect()
                }
            }
        }
        GatewayState::Frozen(_) => {
            whole
                .conditions
                .retain(|claim| *claim != Claim::Kept(ConditionType::Adopted));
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
fn draining() -> [Claim; 2] {
    let serves = "The tunnel serves the hostnames that are moving, until they have drained";
    [
        Claim::Is(Condition::holds(
            ConditionType::Accepted,
            "The Gateway is being deleted",
        )),
        Claim::Is(Condition::holds(ConditionType::Programmed, serves)),
    ]
}

/// The field is left out where no set names the Gateway, since older CRDs would drop it at every write.
fn attached_sets(report: &GatewayReport) -> Option<(&'static str, Value)> {
    let sets = report.sets.as_ref()?;
    let accepted = sets.iter().filter(|set| set.is_accepted).count();
    Some((
        "attachedListenerSets",
        (!sets.is_empty()).then_some(accepted).into(),
    ))
}

/// What a Gateway and a ListenerSet have in common.
fn with_listeners(state: &GatewayState, facts: Option<&Facts<'_>>) -> Whole {
    let unjudged = |own: Vec<Claim>| Whole {
        conditions: own.into_iter().chain(keep_the_rest()).collect(),
        ..Whole::default()
    };
    let (conditions, obstacle, listeners) = match state {
        GatewayState::Leaving => return unjudged(vec![Claim::Kept(ConditionType::Accepted)]),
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

fn synced(view: &TunnelView<'_>) -> Claim {
    const KIND: ConditionType = ConditionType::Programmed;
    match view.obstacle() {
        Some(cause) => fails(KIND, &cause),
        None if view.report.has_synced() => {
            Claim::Is(Condition::holds(KIND, "Cloudflare has the tunnel's rules"))
        }
        None => Claim::Presumed(pending(KIND)),
    }
}

fn address<'a>(report: &'a GatewayReport, facts: Option<&Facts<'_>>) -> Option<&'a TunnelId> {
    match facts {
        Some(facts) if facts.moving.contains(&report.name) => report.stored.tunnel.as_ref(),
        _ => report.address.as_ref(),
    }
}

/// The condition is about the tunnel that the address names, and goes when the address does.
fn adopted(report: &GatewayReport, facts: Option<&Facts<'_>>) -> Option<Claim> {
    let address = address(report, facts);
    let is_same_address = address.is_some() && address == report.stored.tunnel.as_ref();
    let view = facts
        .map(|facts| facts.view)
        .filter(|view| view.tunnel.key.id() == address);
    let is_ours = view.is_some_and(TunnelView::is_adopted);
    if is_ours || (is_same_address && report.stored.adopted) {
        return Some(Claim::Is(Condition::holds(
            ConditionType::Adopted,
            "The tunnel's rules are managed by tunnelgate",
        )));
    }
    match view.map(|view| &view.report.adoption) {
        Some(Adoption::Refused(obstacle)) => Some(fails(ConditionType::Adopted, obstacle)),
        _ => is_same_address.then_some(Claim::Kept(ConditionType::Adopted)),
    }
}

fn connector(facts: &Facts<'_>) -> Option<Claim> {
    match &facts.connector {
        Some(state) => Some(Claim::Is(Condition::unless(
            ConditionType::ConnectorReady,
            state.as_ref().err(),
            "cloudflared is connected",
        ))),
        None if facts.view.tunnel.connector.is_some() => {
            Some(Claim::Presumed(pending(ConditionType::ConnectorReady)))
        }
        None => facts
            .view
            .tunnel
            .key
            .id()
            .is_none()
            .then_some(Claim::Kept(ConditionType::ConnectorReady)),
    }
}

fn route(report: &RouteReport, translation: &Translation, facts: &[Facts<'_>]) -> Status {
    let entries = report.parents.iter().map(|it| Entry {
        gateway: it.reference.clone(),
        conditions: parent(&it.state, facts),
    });
    match report.key.kind {
        Kind::Ingress => Status::Ingress(
            ingress_address(report, translation, facts),
            entries.collect(),
        ),
        _ => Status::Entries(entries.collect()),
    }
}

/// It is that of the Ingress's Gateway, once Cloudflare has the rules of one of its hosts.
fn ingress_address(
    report: &RouteReport,
    translation: &Translation,
    facts: &[Facts<'_>],
) -> Address {
    let mut decided = Address::Withdrawn;
    for parent in &report.parents {
        let own = match &parent.state {
            ParentState::Judged {
                publication: Ok(own),
                ..
            } => own,
            ParentState::Judged { .. } => continue,
            ParentState::Frozen(_) | ParentState::Sibling => return Address::Kept,
        };
        decided = Address::Kept;
        let name = parent.reference.target("");
        let gateway = translation
            .gateways
            .iter()
            .find(|gateway| gateway.name == name);
        if let Some((gateway, facts)) = gateway.zip(facts.get(own.tunnel))
            && matches!(programmed(own, facts.view), Claim::Is(condition) if !condition.is_problem())
            && let Some(tunnel) = address(gateway, Some(facts)).cloned()
        {
            let has_no_pod =
                facts.view.tunnel.connector.is_some() && facts.view.ready_pods.unwrap_or(0) == 0;
            return if has_no_pod {
                Address::Starting(tunnel)
            } else {
                Address::Serving(tunnel)
            };
        }
    }
    decided
}

/// What is wrong with each Ingress itself. The troubles of a whole tunnel are on its Gateway.
pub fn ingress_warnings<'a>(
    translation: &'a Translation,
    facts: &[Facts<'_>],
) -> Vec<(&'a Name, Condition)> {
    let mut warnings = Vec::new();
    for report in translation
        .routes
        .iter()
        .filter(|it| it.key.kind == Kind::Ingress)
    {
        for claims in report
            .parents
            .iter()
            .filter_map(|it| parent(&it.state, facts))
        {
            let mut is_accepted = true;
            for claim in claims {
                let Claim::Is(condition) = claim else {
                    continue;
                };
                let is_own = match condition.kind {
                    ConditionType::Programmed => {
                        is_accepted
                            && matches!(condition.reason, Reason::Invalid | Reason::ConfigRefused)
                    }
                    _ => condition.reason != Reason::Pending,
                };
                if is_own && condition.is_problem() {
                    is_accepted &= condition.kind != ConditionType::Accepted;
                    warnings.push((&report.key.name, condition));
                }
            }
        }
    }
    warnings
}

fn parent(state: &ParentState, facts: &[Facts<'_>]) -> Option<Box<[Claim]>> {
    let (conditions, added) = match state {
        ParentState::Sibling => return None,
        ParentState::Frozen(cause) => {
            let own = [
                pending_acceptance(cause),
                Claim::Presumed(Condition::reports(ConditionType::Programmed, cause)),
            ];
            return Some(own.into_iter().chain(keep_the_rest()).collect());
        }
        ParentState::Judged {
            conditions,
            publication: Err(why),
        } => (
            conditions,
            [Some(fails(ConditionType::Programmed, why)), None],
        ),
        ParentState::Judged {
            conditions,
            publication: Ok(own),
        } => {
            let view = facts.get(own.tunnel).map(|facts| facts.view);
            let dns = view.and_then(|view| Some(dns_ready(own, view, view.tunnel.dns.as_ref()?)));
            (conditions, [view.map(|view| programmed(own, view)), dns])
        }
    };
    Some(
        conditions
            .iter()
            .cloned()
            .map(Claim::Is)
            .chain(added.into_iter().flatten())
            .collect(),
    )
}

/// Goes by the route's own rules, so that a route which is published stays True through an outage.
fn programmed(publication: &Publication, view: &TunnelView<'_>) -> Claim {
    const KIND: ConditionType = ConditionType::Programmed;
    let report = view.report;
    if report.published.is_none() {
        return Claim::Presumed(not_yet(KIND, view));
    }
    let mut missing = publication
        .rules
        .iter()
        .filter(|rule| !view.has(rule))
        .peekable();
    if report.is_adopted() && missing.peek().is_none() {
        return Claim::Is(Condition::holds(KIND, "Cloudflare has the route's rules"));
    }
    match missing.find_map(|rule| report.refused.get(rule)) {
        Some(refusal) => fails(KIND, refusal),
        None => Claim::Is(not_yet(KIND, view)),
    }
}

fn dns_ready(publication: &Publication, view: &TunnelView<'_>, goal: &DnsGoal) -> Claim {
    const KIND: ConditionType = ConditionType::DnsReady;
    let hostnames = publication.rules.iter().map(|rule| &rule.hostname);
    let names: BTreeSet<_> = hostnames.filter(|name| goal.zones.concern(name)).collect();
    let (mut problems, mut notes) = (Vec::new(), Vec::new());
    for name in names {
        match view.record(name).map(|state| &state.verdict) {
            _ if !goal.names.contains_key(name) => {
                let cause = format!(
                    "{name} points at the tunnel of an older route, or of one that served it first"
                );
                problems
                    .push(Problem::new(Reason::RecordConflict, cause).cure("use another hostname"));
            }
            Some(Ok(note)) => notes.extend(note),
            Some(Err(problem)) => problems.push(problem.clone()),
            None => return Claim::Presumed(not_yet(KIND, view)),
        }
    }
    let mut ready = Condition::unless(
        KIND,
        Problem::merge(&problems).as_ref(),
        "The hostnames point at the tunnel",
    );
    if problems.is_empty() && !notes.is_empty() {
        ready.message = format!("{}, but {}", ready.message, list(notes, ", and ")).into();
    }
    Claim::Is(ready)
}

fn not_yet(kind: ConditionType, view: &TunnelView<'_>) -> Condition {
    view.obstacle()
        .or_else(|| view.proxy_obstacle())
        .map_or_else(|| pending(kind), |cause| Condition::reports(kind, &cause))
}
