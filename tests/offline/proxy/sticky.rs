//! Sticky sessions, over several connectors.

use std::net::TcpListener;

use serde_json::{Value, json};
use testbed::{
    Daemon,
    objects::{With, object, rule, service},
    visit::{Backend, Visitor},
};

use super::{
    ingress::{class, ingress},
    launch::start,
    policies::documents,
};
use crate::{program::Sandbox, shop};

/// The pods are `10.0.0.N`. Those past the first three refuse connections.
struct Pods {
    pods: [Backend; 3],
    service: Backend,
}

impl Pods {
    fn start() -> Self {
        Self {
            pods: ["0", "1", "2"].map(Backend::start),
            service: Backend::start("service"),
        }
    }

    fn connector(&self, site: &Value, ready: &[usize]) -> Daemon {
        let endpoints = (0..4).map(|pod| json!({"addresses": [format!("10.0.0.{pod}")], "conditions": {"ready": ready.contains(&pod)}}));
        let slice = json!({
            "metadata": {"labels": {"kubernetes.io/service-name": "web"}},
            "endpoints": Value::from_iter(endpoints),
            "ports": [{"name": "other", "port": 1}, {"name": service("web")["spec"]["ports"][0]["name"], "port": 8080}],
        });
        let objects = [
            class(),
            service("web"),
            object("EndpointSlice", "web-1", slice),
            site.clone(),
        ];
        let sandbox = Sandbox::new().with(
            "shop.yaml",
            format!("{}{}", shop::GATEWAY, documents(objects)),
        );
        let dead = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap();
        let addresses = self
            .pods
            .iter()
            .map(Backend::address)
            .chain([dead])
            .enumerate();
        let flags = String::from_iter(
            addresses.map(|(pod, address)| format!(" --connect-to=10.0.0.{pod}:8080={address}")),
        );
        let proxy = start(&sandbox, &[("web", self.service.address())], &flags);
        Visitor::of(&proxy);
        proxy
    }
}

/// Gives the pod, and keeps the cookie.
fn visit(connector: &Daemon, cookie: &mut String) -> String {
    let reply = Visitor::of(connector).get("app.example.com/", &[("cookie", cookie)]);
    if let Some(set) = reply.headers.get("set-cookie") {
        *cookie = set.to_str().unwrap().split(';').next().unwrap().to_owned();
    }
    reply.body
}

#[test]
fn a_visitor_changes_pod_only_when_theirs_is_gone() {
    let pods = Pods::start();
    let sticky = rule("web", "/").with(json!({"sessionPersistence": {"absoluteTimeout": "1h"}}));
    let route = object(
        "HTTPRoute",
        "web",
        json!({"spec": {"parentRefs": [{"name": "edge"}], "rules": [sticky]}}),
    );
    for site in [
        route,
        ingress("web", "/", "web", json!({"affinity": "cookie"})),
    ] {
        let [two, three, last] =
            [&[0, 1][..], &[0, 1, 2, 3], &[1, 2]].map(|ready| pods.connector(&site, ready));
        let mut seen = Vec::new();
        for _ in 0..30 {
            let cookie = &mut "INGRESSCOOKIE=10.0.0.2:8080".to_owned();
            let first = visit(&two, cookie);
            assert!(!cookie.contains("10.0"), "{cookie}");
            assert_eq!([visit(&three, cookie), visit(&two, cookie)], [&*first; 2]);
            let next = visit(&last, cookie);
            assert!(next == first || first == "0", "{first} became {next}");
            assert_eq!(visit(&three, cookie), next);
            seen.push(first);
        }
        seen.sort();
        seen.dedup();
        assert_eq!(seen, ["0", "1"]);
    }
}

#[test]
fn a_hash_moves_only_what_a_new_pod_takes_and_the_service_is_the_last_resort() {
    let pods = Pods::start();
    let site = ingress(
        "web",
        "/",
        "web",
        json!({"upstream-hash-by": "$request_uri"}),
    );
    let [two, three, dead, none] =
        [&[0, 1][..], &[0, 1, 2], &[3], &[]].map(|ready| pods.connector(&site, ready));
    let pod = |connector, path| {
        Visitor::of(connector)
            .get(&format!("app.example.com/{path}"), &[])
            .body
    };
    let moved = (0..30).filter(|path| pod(&two, *path) != pod(&three, *path));
    let targets = Vec::from_iter(moved.map(|path| pod(&three, path)));
    assert!(
        !targets.is_empty() && targets.iter().all(|it| it == "2"),
        "{targets:?}"
    );
    assert_eq!([pod(&dead, 0), pod(&none, 0)], ["service"; 2]);
}
