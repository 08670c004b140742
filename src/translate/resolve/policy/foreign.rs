//! Another implementation's login. We cannot enforce it, so a route that counts on it is not served openly.

use crate::{
    api::{
        Key, Kind, Meta, Name, Object,
        finding::{Problem, Reason},
        ingress::annotations::PUBLIC,
        route::{RouteRule, RouteSpec},
        snapshot::Snapshot,
    },
    translate::resolve::Binding,
};

/// What a policy can target, with the section that counts if only one does.
type Subject<'a> = (Kind, &'a Meta, Option<&'a str>);

/// Why a rule that has no guard of ours must be closed.
pub fn login(snapshot: &Snapshot, binding: &Binding, rule: &RouteRule) -> Option<Problem> {
    let policies = &snapshot.security_policies;
    if policies.is_empty() || snapshot.get(&binding.route)?.meta.annotation(PUBLIC) == Some("true")
    {
        return None;
    }
    let subjects = match snapshot.route(&binding.route) {
        Some(route) => subjects_of(snapshot, &binding.route, route, rule),
        // An Ingress has only the Gateway of its class.
        None => vec![(
            Kind::Gateway,
            &snapshot.gateways.get(&binding.gateway)?.meta,
            None,
        )],
    };
    let guard_of = |(kind, meta, section): Subject<'_>| {
        let namespace = meta.name.namespace();
        let later = policies.range(Name::new(namespace, "")..);
        let near = later.take_while(|(name, _)| name.namespace() == namespace);
        let mut guards = near.filter(|(_, it)| it.spec.is_guard() || it.unreadable.is_some());
        let (name, _) = guards.find(|(_, it)| it.spec.targets(kind, meta, section))?;
        Some(name)
    };
    let name = subjects.into_iter().filter_map(guard_of).min()?;
    let cause = format!(
        "SecurityPolicy {name} guards it, and tunnelgate does not enforce that, so it answers 503"
    );
    Some(
        Problem::new(Reason::ForeignLogin, cause)
            .cure("give it an AccessPolicy")
            .or_cure("annotate it with tunnelgate.dev/public: \"true\""),
    )
}

/// The rule, and all its route's parents, whoever serves them.
fn subjects_of<'a>(
    snapshot: &'a Snapshot,
    key: &Key,
    route: &'a Object<RouteSpec>,
    rule: &'a RouteRule,
) -> Vec<Subject<'a>> {
    let namespace = key.name.namespace();
    let rule_name = rule.name.as_deref().unwrap_or_default();
    let mut subjects = vec![(key.kind, &route.meta, Some(rule_name))];
    for parent in &route.spec.parent_refs {
        let section = parent.section_name.as_deref();
        let set = snapshot
            .listener_sets
            .get(&parent.target(namespace))
            .filter(|_| parent.names(Kind::ListenerSet));
        subjects.extend(set.map(|set| (Kind::ListenerSet, &set.meta, section)));
        let gateway = snapshot
            .gateway_of(parent, namespace)
            .and_then(|name| snapshot.gateways.get(&name));
        subjects.extend(gateway.map(|gateway| (Kind::Gateway, &gateway.meta, section)));
    }
    subjects
}
