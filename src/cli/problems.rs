//! What is wrong with a set of files, on standard error.

use std::collections::BTreeSet;

use super::{
    output::{BAD, CAUTION, HEADING, aside},
    preview::Preview,
};
use crate::{
    api::{EXPOSE_PREFIX, Key, Kind, Name, Reference},
    finding::ConditionType,
    snapshot::Snapshot,
    status,
};

/// Returns whether there is a problem other than `Degraded`.
pub fn report(preview: &Preview) -> bool {
    let Preview {
        manifests,
        translation,
        ..
    } = preview;
    let about = |key: &Key| {
        manifests
            .places
            .get(key)
            .map_or_else(|| key.to_string(), |place| format!("{place}: {key}"))
    };
    notes(preview)
        .iter()
        .for_each(|note| aside(HEADING, "note", note));

    let (mut problems, mut judged) = (Vec::new(), BTreeSet::new());
    for (key, status) in status::compose(translation, &[]) {
        let mut lines: Vec<String> = Vec::new();
        for condition in status
            .conditions()
            .filter(|condition| condition.is_problem())
        {
            let line = format!(
                "{}: {}/{}: {}",
                about(&key),
                condition.kind,
                condition.reason,
                condition.message
            );
            if condition.kind == ConditionType::Degraded {
                aside(CAUTION, "degraded", line);
            // "Not programmed" only follows from whatever was said before it.
            } else if !lines.contains(&line)
                && (condition.kind != ConditionType::Programmed || lines.is_empty())
            {
                lines.push(line);
            }
        }
        judged.extend((!lines.is_empty()).then_some(key));
        problems.append(&mut lines);
    }
    for key in manifests.places.keys().filter(|key| !judged.contains(key)) {
        let why = manifests
            .snapshot
            .get(key)
            .and_then(|object| object.unreadable.as_ref());
        problems.extend(why.map(|why| format!("{}: cannot be read: {why}", about(key))));
    }
    for warning in &translation.exposure.warnings {
        problems.push(format!(
            "{}: {}: {warning}",
            about(&warning.object),
            warning.problem.reason
        ));
    }
    problems.extend(unserved_routes(preview));
    problems.extend(unenforced_policies(preview));
    problems
        .iter()
        .for_each(|problem| aside(BAD, "problem", problem));
    !problems.is_empty()
}

fn unserved_routes(
    Preview {
        manifests,
        translation,
        ..
    }: &Preview,
) -> Vec<String> {
    let is_ours = |gateway: &Name| translation.gateways.iter().any(|it| it.name == *gateway);
    let mut problems = Vec::new();
    for route in &manifests.unserved {
        let (kind, name) = (route.kind, &route.name);
        let gateway_of = |parent| manifests.snapshot.gateway_of(parent, name.namespace());
        if let Some(gateway) = route.parents.iter().filter_map(gateway_of).find(is_ours) {
            problems.push(format!(
                "{}: {kind} {name} points at Gateway {gateway}, which serves no {kind}; {}",
                route.place,
                kind.cure()
            ));
        }
    }
    problems
}

fn unenforced_policies(
    Preview {
        manifests,
        translation,
        ..
    }: &Preview,
) -> Vec<String> {
    let routes = translation
        .routes
        .iter()
        .filter(|route| !route.parents.is_empty())
        .map(|route| route.key.clone());
    let sets = translation
        .gateways
        .iter()
        .flat_map(|it| it.sets.iter().flatten());
    let ours: BTreeSet<Key> = routes
        .chain(
            translation
                .gateways
                .iter()
                .map(|it| Key::new(Kind::Gateway, &it.name)),
        )
        .chain(sets.map(|set| set.key.clone()))
        .collect();
    let unenforced = manifests.policies.iter().filter_map(|policy| {
        let first = Key {
            kind: policy.kind,
            name: Name::new(
                &policy.namespace,
                policy.name.as_deref().unwrap_or_default(),
            ),
        };
        let nearest = ours
            .range(&first..)
            .next()
            .filter(|it| it.kind == first.kind && it.name.namespace() == policy.namespace)?;
        let target = match policy.name {
            Some(_) => (*nearest == first).then(|| format!("targets {first}"))?,
            None => format!("may select {nearest}"),
        };
        Some(format!(
            "{}: {} {target}, and tunnelgate does not enforce it",
            policy.place, policy.title
        ))
    });
    unenforced.collect()
}

/// Why an object may have no effect, though nothing is wrong with it.
fn notes(
    Preview {
        manifests,
        options,
        translation,
        ..
    }: &Preview,
) -> Vec<String> {
    let (snapshot, mut notes) = (&manifests.snapshot, manifests.notes.clone());
    if translation.classes.is_empty() {
        notes.push(format!(
            "the input has no GatewayClass with controllerName {}",
            options.controller
        ));
    }
    for (name, gateway) in &snapshot.gateways {
        let class = &gateway.spec.gateway_class_name;
        if !snapshot.classes.contains_key(&Name::of(class)) {
            notes.push(format!(
                "Gateway {name} names GatewayClass {class}, which is not in the input"
            ));
        }
    }
    for (kind, route) in snapshot.routes() {
        let name = &route.meta.name;
        let parents = route.spec.parent_refs.iter();
        let absent = parents.filter_map(|parent| absent_parent(snapshot, parent, name));
        notes.extend(
            absent.map(|parent| format!("{kind} {name} names {parent}, which is not in the input")),
        );
        notes.extend(
            route
                .spec
                .parent_refs
                .is_empty()
                .then(|| format!("{kind} {name} has no parentRefs")),
        );
    }
    for (name, set) in &snapshot.listener_sets {
        let absent = absent_parent(snapshot, &set.spec.parent_ref, name);
        notes.extend(
            absent.map(|parent| {
                format!("ListenerSet {name} names {parent}, which is not in the input")
            }),
        );
    }
    let mut annotations = snapshot
        .services
        .values()
        .flat_map(|service| service.meta.annotations.keys());
    if options.default_gateway.is_none() && annotations.any(|key| key.starts_with(EXPOSE_PREFIX)) {
        notes.push(
            "annotated Services are exposed only with --default-gateway and --default-gateway-namespace".to_owned(),
        );
    }
    notes
}

fn absent_parent(snapshot: &Snapshot, parent: &Reference, child: &Name) -> Option<Key> {
    let kind = [Kind::Gateway, Kind::ListenerSet]
        .into_iter()
        .find(|kind| parent.is(*kind))?;
    let key = Key::new(kind, &parent.target(child.namespace()));
    snapshot.get(&key).is_none().then_some(key)
}
