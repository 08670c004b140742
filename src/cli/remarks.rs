//! Why objects in a set of files have no effect, though no status says so.

use std::collections::BTreeMap;

use super::{
    output::{BAD, HEADING, aside},
    preview::Preview,
};
use crate::api::{
    EXPOSE_PREFIX, GATEWAY_GROUP, Key, Kind, Name, Reference,
    files::{Remark, Topic},
    snapshot::Snapshot,
};

/// Of one topic. Skipped files are all named.
const MOST_SHOWN: usize = 3;

/// Prints remarks by topic, and returns whether one is a problem.
pub fn report<'a>(remarks: impl IntoIterator<Item = &'a Remark>) -> bool {
    let mut by_topic: BTreeMap<&Topic, Vec<&str>> = BTreeMap::new();
    for remark in remarks {
        let texts = by_topic.entry(&remark.topic).or_default();
        texts.push(&remark.text);
    }
    for (topic, texts) in &by_topic {
        let (style, label) = if topic.is_problem() {
            (BAD, "problem")
        } else {
            (HEADING, "note")
        };
        let shown = if **topic == Topic::Skipped {
            texts.len()
        } else {
            MOST_SHOWN
        };
        for text in texts.iter().take(shown) {
            aside(style, label, text);
        }
        if texts.len() > shown {
            let more = texts.len() - shown;
            aside(style, label, format_args!("and {more} more like these"));
        }
    }
    by_topic.keys().any(|topic| topic.is_problem())
}

pub fn find(preview: &Preview) -> Vec<Remark> {
    let (manifests, options) = (&preview.manifests, &preview.options);
    let mut remarks = manifests.remarks.clone();
    if preview.translation.classes.is_empty() {
        let text = format!(
            "the input has no GatewayClass with controllerName {}; add it, or try another with --class",
            options.controller
        );
        remarks.push(Topic::NoClass.says(text));
    }
    for (key, place) in &manifests.places {
        for Remark { topic, text } in dangling(preview, key) {
            remarks.push(topic.says(format!("{place}: {text}")));
        }
    }
    let services = manifests.snapshot.services.values();
    let mut annotations = services.flat_map(|service| service.meta.annotations.keys());
    if options.default_gateway.is_none() && annotations.any(|key| key.starts_with(EXPOSE_PREFIX)) {
        let text = "annotated Services are exposed only with --default-gateway and --default-gateway-namespace";
        remarks.push(Topic::NoDefaultGateway.says(text.to_owned()));
    }
    remarks
}

/// An object's references to a class or a parent that is not there. Each may be misspelt.
fn dangling(preview: &Preview, key: &Key) -> Vec<Remark> {
    let snapshot = &preview.manifests.snapshot;
    let remark = match key.kind {
        Kind::HttpRoute | Kind::GrpcRoute => return absent_parents(snapshot, key),
        Kind::Gateway => snapshot.gateways.get(&key.name).and_then(|gateway| {
            let class = Name::of(&gateway.spec.gateway_class_name);
            absent(snapshot, key, Key::new(Kind::GatewayClass, &class))
        }),
        Kind::ListenerSet => snapshot
            .listener_sets
            .get(&key.name)
            .and_then(|set| absent_parent(snapshot, key, &set.spec.parent_ref)),
        Kind::Ingress => absent_ingress_class(snapshot, key, &preview.options.controller),
        _ => None,
    };
    Vec::from_iter(remark)
}

fn absent_parents(snapshot: &Snapshot, route: &Key) -> Vec<Remark> {
    match snapshot.route(route).map(|route| &*route.spec.parent_refs) {
        Some([]) | None => vec![Topic::NoParent.says(format!("{route} has no parentRefs"))],
        Some(parents) => parents
            .iter()
            .filter_map(|parent| absent_parent(snapshot, route, parent))
            .collect(),
    }
}

/// A parent of another group, such as a mesh's Service, is not ours to miss.
fn absent_parent(snapshot: &Snapshot, key: &Key, parent: &Reference) -> Option<Remark> {
    for kind in [Kind::Gateway, Kind::ListenerSet] {
        if parent.is(kind) {
            let name = parent.target(key.name.namespace());
            return absent(snapshot, key, Key::new(kind, &name));
        }
    }
    let is_gateway_api = matches!(parent.group.as_deref(), None | Some(GATEWAY_GROUP));
    let kind = parent.describe_kind();
    is_gateway_api
        .then(|| Topic::NoParent.says(format!("{key} names a parent of the unknown kind {kind}")))
}

fn absent_ingress_class(snapshot: &Snapshot, key: &Key, controller: &str) -> Option<Remark> {
    let ingress = snapshot.ingresses.get(&key.name)?;
    if snapshot.class_of(ingress).is_some() {
        return None;
    }
    let mut classes = snapshot.ingress_classes.values();
    if !classes.any(|class| class.spec.controller == controller) {
        let text = format!("{key} has no IngressClass in the input; try one with --class");
        return Some(Topic::ForeignIngress.says(text));
    }
    let Some(class) = ingress.class_name() else {
        let text = format!("{key} names no class, and no single IngressClass is the default");
        return Some(Topic::NoParent.says(text));
    };
    let class = Key::new(Kind::IngressClass, &Name::of(class));
    absent(snapshot, key, class)
}

fn absent(snapshot: &Snapshot, key: &Key, named: Key) -> Option<Remark> {
    if snapshot.get(&named).is_some() {
        return None;
    }
    let text = format!("{key} names {named}, which is not in the input");
    Some(Topic::Absent(named).says(text))
}
