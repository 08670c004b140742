//! Whether a daemon is running. Only a Lease can show that; without one, statuses show that it did run.

use k8s_openapi::api::coordination::v1::Lease;
use kube::{Api, Client};

use crate::{
    api::{Key, Kind, Name},
    cli::{finding::Finding, view::View},
    cluster::{lease, request},
    status::stored,
};

const CHECK: &str = "daemon";

pub async fn check(client: &Client, name: &Name, view: &View) -> Finding {
    let leases = Api::<Lease>::namespaced(client.clone(), name.namespace());
    let lease = request::within(request::TIMEOUT, leases.get_opt(name.local())).await;
    if let Ok(Some(lease)) = lease {
        let Some(holder) = lease::recent_holder(&lease) else {
            let message = format!("none is running, as nobody renews Lease {name}; see its pods");
            return Finding::warning(CHECK, message);
        };
        return Finding::ok(CHECK, format!("{holder} is leading"));
    }
    if let Some(key) = unjudged(view) {
        let message = format!(
            "none seems to be running, as {key} has no up-to-date status; start it, or see its pods"
        );
        return Finding::warning(CHECK, message);
    }
    let message = format!(
        "one has written every status. Whether it still runs cannot be seen without Lease {name}"
    );
    Finding::ok(CHECK, message)
}

/// An object of ours that no daemon has looked at since it last changed.
fn unjudged(view: &View) -> Option<Key> {
    let mut keys = Vec::new();
    for class in &view.translation.classes {
        keys.push(Key::new(Kind::GatewayClass, &class.name));
    }
    for gateway in &view.translation.gateways {
        keys.push(Key::new(Kind::Gateway, &gateway.name));
    }
    for route in &view.translation.routes {
        if route.key.kind != Kind::Ingress && route.conditions().next().is_some() {
            keys.push(route.key.clone());
        }
    }
    let is_behind = |object| stored::is_behind(object, &view.options.controller);
    keys.into_iter()
        .find(|key| view.snapshot.get(key).is_some_and(is_behind))
}
