//! Adds what only the tunnels can tell (`Programmed`, adoption, connector, DNS) to a translation's reports.

use std::sync::Arc;

use serde_json::json;

use super::{
    claim::claims,
    facts::Facts,
    gateway::{gateway, with_listeners},
    guard_policy,
    ingress::ingress_address,
    private_route,
    route::parent,
    wanted::{Entry, Status, Whole},
};
use crate::{
    api::{Key, Kind, Reference},
    translate::{PolicyReport, RouteReport, Translation},
};

/// `facts` line up with the translation's tunnels. Offline there are none, and their conditions are left out.
pub fn compose<'a>(
    translation: &'a Translation,
    facts: &'a [Facts<'_>],
) -> impl Iterator<Item = (Key, Status)> + 'a {
    let routes = translation
        .routes
        .iter()
        .map(|report| (report.key.clone(), route(report, translation, facts)));
    let private_routes = translation
        .private_routes
        .iter()
        .map(|it| (it.key.clone(), private_route::status(&it.state, facts)));
    let guard_policies = translation.guard_policies.iter();
    let guard_policies = guard_policies.map(|it| {
        (
            it.key.clone(),
            guard_policy::status(it, &translation.routes, facts),
        )
    });
    classes(translation)
        .into_iter()
        .chain(gateways(translation, facts))
        .chain(routes)
        .chain(private_routes)
        .chain(translation.policies.iter().map(tls_policy))
        .chain(guard_policies)
}

/// GatewayClasses, and their configs.
fn classes(translation: &Translation) -> Vec<(Key, Status)> {
    let mut statuses = Vec::new();
    for class in &translation.classes {
        let mut whole = Whole::of(&class.conditions);
        if let Some(features) = &class.features {
            let listed = features.iter().map(|name| json!({"name": name}));
            whole.fields.push(("supportedFeatures", listed.collect()));
        }
        statuses.push((Key::new(Kind::GatewayClass, &class.name), whole.into()));
    }
    for config in &translation.configs {
        let key = Key::new(Kind::GatewayClassConfig, &config.name);
        statuses.push((key, Whole::of(&config.conditions).into()));
    }
    statuses
}

/// Gateways, and ListenerSets.
fn gateways(translation: &Translation, facts: &[Facts<'_>]) -> Vec<(Key, Status)> {
    let mut statuses = Vec::new();
    for report in &translation.gateways {
        let facts = report.tunnel.and_then(|index| facts.get(index));
        if let Some(whole) = gateway(report, facts) {
            statuses.push((Key::new(Kind::Gateway, &report.name), whole.into()));
        }
        for set in report.sets.iter().flatten() {
            statuses.push((set.key.clone(), with_listeners(&set.state, facts).into()));
        }
    }
    for set in &translation.orphaned_sets {
        statuses.push((set.key.clone(), with_listeners(&set.state, None).into()));
    }
    statuses
}

fn tls_policy(policy: &PolicyReport) -> (Key, Status) {
    let entries = policy.ancestors.iter().map(|(gateway, conditions)| Entry {
        gateway: Arc::new(Reference::to(Kind::Gateway, gateway)),
        conditions: conditions.as_ref().map(|it| claims(it).into()),
    });
    let key = Key::new(Kind::BackendTlsPolicy, &policy.name);
    (key, Status::Entries(entries.collect()))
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
