//! Why objects in a set of files have no effect, though no status says so.

use std::collections::BTreeMap;

use super::{
    output::{BAD, HEADING, aside},
    preview::Preview,
};
use crate::{
    api::{EXPOSE_PREFIX, GATEWAY_GROUP, Key, Kind, Name, Reference},
    files::{Remark, Topic},
};

/// Of one topic. Skipped files are all named.
const MOST_SHOWN: usize = 3;

/// Prints remarks by topic, and returns whether one is a problem.
pub fn report<'a>(remarks: impl IntoIterator<Item = &'a Remark>) -> bool {
    let mut by_topic: BTreeMap<&Topic, Vec<&str>> = BTreeMap::new();
    for remark in remarks {
        by_topic
            .entry(&remark.topic)
            .or_default()
            .push(&remark.text);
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
        texts
            .iter()
            .take(shown)
            .for_each(|text| aside(style, label, text));
        if texts.len() > shown {
            aside(
                style,
                label,
                format_args!("and {} more like these", texts.len() - shown),
            );
        }
    }
    by_topic.keys().any(|topic| topic.is_problem())
}

pub fn find(preview: &Preview) -> Vec<Remark> {
    let Preview {
        manifests,
        options,
        translation,
        ..
    } = preview;
    let mut remarks = manifests.remarks.clone();
    if translation.classes.is_empty() {
        let text = format!(
            "the input has no GatewayClass with controllerName {}; add it, or try another with --class",
            options.controller
        );
        remarks.push(Topic::NoClass.says(text));
    }
    for key in manifests.places.keys() {
        remarks.extend(dangling(preview, key));
    }
    let mut annotations = manifests
        .snapshot
        .services
        .values()
        .flat_map(|service| service.meta.annotations.keys());
    if options.default_gateway.is_none() && annotations.any(|key| key.starts_with(EXPOSE_PREFIX)) {
        let text = "annotated Services are exposed only with --default-gateway and --default-gateway-namespace";
        remarks.push(Topic::NoDefaultGateway.says(text.to_owned()));
    }
    remarks
}

/// An object's references to a class or a parent that is not there. Each may be misspelt.
fn dangling(
    Preview {
        manifests, options, ..
    }: &Preview,
    key: &Key,
) -> Vec<Remark> {
    let snapshot = &manifests.snapshot;
    let absent = |named: Key| {
        let text = format!("{key} names {named}, which is not in the input");
        snapshot
            .get(&named)
            .is_none()
            .then(|| Topic::Absent(named).says(text))
    };
    let absent_parent = |parent: &Reference| match [Kind::Gateway, Kind::ListenerSet]
        .into_iter()
        .find(|kind| parent.is(*kind))
    {
        Some(kind) => absent(Key::new(kind, &parent.target(key.name.namespace()))),
        None if parent
            .group
            .as_deref()
            .is_none_or(|group| group == GATEWAY_GROUP) =>
        {
            Some(Topic::NoParent.says(format!(
                "{key} names a parent of the unknown kind {}",
                parent.describe_kind()
            )))
        }
        None => None,
    };
    match key.kind {
        Kind::Gateway => {
            let class = snapshot
                .gateways
                .get(&key.name)
                .map(|it| Name::of(&it.spec.gateway_class_name));
            Vec::from_iter(class.and_then(|class| absent(Key::new(Kind::GatewayClass, &class))))
        }
        Kind::ListenerSet => Vec::from_iter(
            snapshot
                .listener_sets
                .get(&key.name)
                .and_then(|set| absent_parent(&set.spec.parent_ref)),
        ),
        Kind::HttpRoute | Kind::GrpcRoute => {
            match snapshot.route(key).map(|route| &*route.spec.parent_refs) {
                Some([]) | None => vec![Topic::NoParent.says(format!("{key} has no parentRefs"))],
                Some(parents) => parents
                    .iter()
                    .filter_map(|parent| absent_parent(parent))
                    .collect(),
            }
        }
        Kind::Ingress => {
            let ingress = snapshot
                .ingresses
                .get(&key.name)
                .filter(|it| snapshot.class_of(it).is_none());
            let expects_ours = snapshot
                .ingress_classes
                .values()
                .any(|it| it.spec.controller == options.controller);
            let remark = ingress.and_then(|ingress| match ingress.class_name() {
                _ if !expects_ours => Some(Topic::ForeignIngress.says(format!(
                    "{key} has no IngressClass in the input; try one with --class"
                ))),
                Some(class) => absent(Key::new(Kind::IngressClass, &Name::of(class))),
                None => Some(Topic::NoParent.says(format!(
                    "{key} names no class, and no single IngressClass is the default"
                ))),
            });
            Vec::from_iter(remark)
        }
        _ => Vec::new(),
    }
}
