//! Whether a daemon is running. Only a Lease can show that; without one, statuses show that it did run.

use k8s_openapi::api::coordination::v1::Lease;
use kube::{Api, Client};
use serde_json::Value;

use crate::{
    api::{AnyObject, Key, Kind, Name},
    cli::{
        output::{Finding, Verdict},
        view::View,
    },
    cluster::{lease, request},
};

pub async fn check(client: &Client, name: &Name, view: &View) -> Finding {
    let leases = Api::<Lease>::namespaced(client.clone(), name.namespace());
    let lease = request::within(request::TIMEOUT, leases.get_opt(name.local()))
        .await
        .ok()
        .flatten();
    let (verdict, message) = match (lease.as_ref().map(lease::recent_holder), unjudged(view)) {
        (Some(Some(holder)), _) => (Verdict::Ok, format!("{holder} is leading")),
        (Some(None), _) => (
            Verdict::Warning,
            format!("none is running, as nobody renews Lease {name}; see its pods"),
        ),
        (None, Some(key)) => (
            Verdict::Warning,
            format!(
                "none seems to be running, as {key} has no up-to-date status; start it, or see its pods"
            ),
        ),
        (None, None) => (
            Verdict::Ok,
            format!(
                "one has written every status. Whether it still runs cannot be seen without Lease {name}"
            ),
        ),
    };
    Finding::new("daemon", verdict, message)
}

/// An object of ours that no daemon has looked at since it last changed.
fn unjudged(
    View {
        snapshot,
        translation,
        options,
        ..
    }: &View,
) -> Option<Key> {
    let classes = translation
        .classes
        .iter()
        .map(|class| Key::new(Kind::GatewayClass, &class.name));
    let gateways = translation
        .gateways
        .iter()
        .map(|gateway| Key::new(Kind::Gateway, &gateway.name));
    let routes = translation
        .routes
        .iter()
        .filter(|route| route.key.kind != Kind::Ingress && route.conditions().next().is_some());
    let mut all = classes
        .chain(gateways)
        .chain(routes.map(|route| route.key.clone()));
    all.find(|key| {
        snapshot
            .get(key)
            .is_some_and(|object| !object.meta.deleting && !is_judged(object, &options.controller))
    })
}

fn is_judged(object: &AnyObject, controller: &str) -> bool {
    let status: Value = object.status();
    let parents = status["parents"].as_array().into_iter().flatten();
    let holders = parents
        .filter(|parent| parent["controllerName"] == controller)
        .chain([&status]);
    let mut conditions = holders
        .filter_map(|holder| holder["conditions"].as_array())
        .flatten();
    conditions.any(|condition| condition["observedGeneration"] == object.meta.generation)
}
