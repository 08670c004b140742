//! As much of a cluster as the user may read. Whoever has only a namespace sees neither classes nor, mostly, Gateways.

use std::collections::BTreeSet;

use futures::future::join_all;
use kube::Client;
use serde_json::{Value, json};

use super::live::{ROUTING_KINDS, unlisted};
use crate::{
    api::{
        AnyObject, Kind, Name, RawObject,
        files::{Manifests, absent, trial},
        finding::{ConditionType, list},
        identity::TunnelId,
        snapshot::Snapshot,
    },
    cluster::{self, request},
    status::stored::holds,
};

const ASSUMED_CLASS: &str = "assumed";

pub struct Visible {
    pub snapshot: Snapshot,
    /// The kinds that cannot be listed, and those that can only in the namespace.
    hidden: Vec<Kind>,
    narrowed: Vec<Kind>,
    namespace: String,
}

impl Visible {
    pub async fn read(client: &Client, namespace: &str, controller: &str) -> anyhow::Result<Self> {
        let mut visible = Self {
            snapshot: Snapshot::default(),
            hidden: Vec::new(),
            narrowed: Vec::new(),
            namespace: namespace.to_owned(),
        };
        let lists = join_all(ROUTING_KINDS.map(|kind| widest_list(client, kind, namespace))).await;
        let mut refusals = Vec::new();
        for (kind, (listed, is_narrowed)) in ROUTING_KINDS.into_iter().zip(lists) {
            match listed {
                Ok(objects) => {
                    visible.narrowed.extend(is_narrowed.then_some(kind));
                    visible.snapshot.extend(kind, objects);
                }
                Err(error) if error.code == 404 && kind.is_optional() => {}
                Err(error) if error.code == 403 => {
                    visible.hidden.push(kind);
                    refusals.extend(kind.is_route().then_some((kind, error)));
                }
                Err(error) => return Err(unlisted(kind, &error)),
            }
        }
        // With none of the three kinds of route, there is nothing to show.
        if let [(kind, error), _, _] = &refusals[..] {
            anyhow::bail!(
                "{}, or pass -n with a namespace where you may",
                unlisted(*kind, error)
            );
        }
        if visible.lacks_gateways() {
            visible.assume_gateways(controller)?;
        }
        Ok(visible)
    }

    pub fn lacks_gateways(&self) -> bool {
        let needed = [Kind::GatewayClass, Kind::GatewayClassConfig, Kind::Gateway];
        self.limited().any(|kind| needed.contains(kind))
    }

    fn limited(&self) -> impl Iterator<Item = &Kind> {
        self.hidden.iter().chain(&self.narrowed)
    }

    /// One line on what is not shown.
    pub fn caveat(&self) -> Option<String> {
        if self.lacks_gateways() {
            let guards = self.hidden.iter().filter(|it| {
                it.is_route() || matches!(it, Kind::AccessPolicy | Kind::TrafficPolicy)
            });
            let mut unseen = vec!["Gateways with their tunnels and logins"];
            unseen.extend(guards.map(|it| it.plural()));
            return Some(format!(
                "Your rights do not show {}, or other namespaces than {}",
                unseen.join(", "),
                self.namespace
            ));
        }
        // Most users have no right to these, and need none.
        let matters = |it: &&Kind| !matches!(it, Kind::ConfigMap | Kind::SecurityPolicy);
        let limited = self.limited().filter(matters);
        let kinds = list(limited.map(|it| it.plural()), ", ");
        (!kinds.is_empty()).then(|| {
            format!("Your rights do not show all {kinds}, so this may lack a route or a guard")
        })
    }

    /// What the daemon has accepted is ours, and what it has resolved exists.
    fn assume_gateways(&mut self, controller: &str) -> anyhow::Result<()> {
        let mut manifests = Manifests::of(std::mem::take(&mut self.snapshot));
        let http_routes = manifests.snapshot.http_routes.values_mut();
        for route in http_routes.chain(manifests.snapshot.grpc_routes.values_mut()) {
            if !holds(&**route, controller, ConditionType::Accepted) {
                route.spec.parent_refs = Box::default();
            }
        }
        let snapshot = &manifests.snapshot;
        let mut objects = Vec::new();
        for (name, absent) in absent::gateways(snapshot) {
            objects.push(absent.gateway(&name, ASSUMED_CLASS));
        }
        for (name, absent) in absent::services(snapshot) {
            let mut routes = absent.routes.iter().filter_map(|key| snapshot.get(key));
            if routes.any(|it| holds(it, controller, ConditionType::ResolvedRefs)) {
                objects.extend(absent.service(&name));
            }
        }
        let mut classes = BTreeSet::from([ASSUMED_CLASS]);
        for gateway in snapshot.gateways.values() {
            if has_tunnel(&**gateway, "/addresses/0/value") {
                classes.insert(&gateway.spec.gateway_class_name);
            }
        }
        let ingresses = snapshot.ingresses.values();
        let ours = ingresses.filter(|it| has_tunnel(&***it, "/loadBalancer/ingress/0/hostname"));
        for class in BTreeSet::from_iter(ours.filter_map(|it| it.class_name())) {
            objects.extend(trial::ingress_class(snapshot, class, controller));
            classes.insert(class);
        }
        for route in snapshot.private_routes.values() {
            let parent = route.spec.parent_ref.target(route.meta.name.namespace());
            let is_known = snapshot.gateways.contains_key(&parent)
                || objects.iter().any(|it| name_of(it) == parent);
            objects.extend((!is_known).then(|| trial::open_gateway(&parent, ASSUMED_CLASS)));
        }
        let consent = json!({
            "access": {"enabled": true},
            "allowExternalName": true,
            "privateNetwork": {"enabled": true, "cidrs": ["0.0.0.0/0", "::/0"], "hostnames": ["*"]},
        });
        for class in classes {
            objects.extend(trial::gateway_class(class, controller, consent.clone()));
        }
        manifests.imply(objects)?;
        self.snapshot = manifests.snapshot;
        Ok(())
    }
}

/// Also says whether it is only the namespace's.
async fn widest_list(
    client: &Client,
    kind: Kind,
    namespace: &str,
) -> (Result<Vec<RawObject>, request::Error>, bool) {
    match cluster::list(client, kind, "").await {
        Err(error) if error.code == 403 && kind.is_namespaced() => {
            (cluster::list(client, kind, namespace).await, true)
        }
        whole => (whole, false),
    }
}

fn has_tunnel(object: &AnyObject, pointer: &str) -> bool {
    let status: Value = object.status();
    let address = status.pointer(pointer).and_then(Value::as_str);
    address.and_then(TunnelId::from_address).is_some()
}

fn name_of(object: &Value) -> Name {
    let field = |name: &str| object["metadata"][name].as_str().unwrap_or_default();
    Name::new(field("namespace"), field("name"))
}
