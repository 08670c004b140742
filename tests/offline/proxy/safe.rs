//! What the proxy refuses, redirects and keeps from the edge's cache, with no setting.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpStream,
};

use serde_json::{Value, json};
use testbed::{
    Daemon,
    objects::With,
    visit::{Backend, Visitor},
};

use super::launch::start;
use crate::{program::Sandbox, shop};

const HTTPS: (&str, &str) = ("x-forwarded-proto", "https");

/// The shop's Gateway, the Services `a`, `b` and `login`, which admits everybody, and some objects.
struct Site {
    visitor: Visitor,
    _running: (Daemon, [Backend; 3], Sandbox),
}

impl Site {
    fn new(listeners: Value, objects: &[Value]) -> Self {
        let names = ["a", "b", "login"];
        let mut all = shop::objects();
        let service = all.remove(3);
        all.truncate(3);
        all[1]["spec"]["exclusiveHostnames"] = true.into();
        all[2]["spec"]["listeners"] = listeners;
        all.extend(names.map(|name| service.clone().with(json!({"metadata": {"name": name}}))));
        all.extend_from_slice(objects);
        let yaml: String = all
            .iter()
            .map(|object| format!("---\n{object}\n"))
            .collect();
        let sandbox = Sandbox::new().with("shop.yaml", yaml);
        let backends = names.map(Backend::start);
        let addresses: Vec<_> = names
            .into_iter()
            .zip(backends.iter().map(Backend::address))
            .collect();
        let proxy = start(&sandbox, &addresses, "--threads 1");
        Self {
            visitor: Visitor::of(&proxy),
            _running: (proxy, backends, sandbox),
        }
    }

    fn on_http(objects: &[Value]) -> Self {
        Self::new(json!([listener("http", "HTTP", 80)]), objects)
    }

    /// The backend that answers, or else the status.
    fn answer(&self, url: &str, headers: &[(&str, &str)]) -> String {
        let reply = self.visitor.get(url, headers);
        if reply.status == 200 {
            reply.body
        } else {
            reply.status.to_string()
        }
    }

    /// An HTTP client would clean the path.
    fn status_of_raw(&self, path: &str) -> u16 {
        let mut stream = TcpStream::connect(self.visitor.proxy).unwrap();
        write!(stream, "GET {path} HTTP/1.1\r\nHost: a.com\r\n\r\n").unwrap();
        let line = BufReader::new(stream).lines().next().unwrap().unwrap();
        line.split(' ').nth(1).unwrap().parse().unwrap()
    }
}

fn listener(name: &str, protocol: &str, port: u16) -> Value {
    json!({"name": name, "protocol": protocol, "port": port, "allowedRoutes": {"namespaces": {"from": "All"}}})
}

/// On `a.com`, and on these listeners, or on all.
fn route(name: &str, listeners: &[&str], rules: Value) -> Value {
    let gateway = json!({"name": "edge", "namespace": "default"});
    let mut parents: Vec<_> = listeners
        .iter()
        .map(|it| gateway.clone().with(json!({"sectionName": it})))
        .collect();
    if parents.is_empty() {
        parents.push(gateway);
    }
    let spec = json!({"parentRefs": parents, "hostnames": ["a.com"], "rules": rules});
    shop::objects()
        .pop()
        .unwrap()
        .with(json!({"metadata": {"name": name}, "spec": spec}))
}

fn rule(prefix: &str, backend: &str) -> Value {
    json!({"matches": [{"path": {"value": prefix}}], "backendRefs": [{"name": backend, "port": 80}]})
}

fn guarded(prefix: &str, backend: &str) -> Value {
    let login =
        json!({"protocol": "HTTP", "backendRef": {"name": "login", "port": 80}, "http": {}});
    rule(prefix, backend)
        .with(json!({"filters": [{"type": "ExternalAuth", "externalAuth": login}]}))
}

fn redirect(prefix: &str, others: &[Value]) -> Value {
    let to_https = json!({"type": "RequestRedirect", "requestRedirect": {"scheme": "https"}});
    let filters = [others, &[to_https]].concat();
    json!({"matches": [{"path": {"value": prefix}}], "filters": filters})
}

#[test]
fn no_path_climbs_out_of_its_rule() {
    let site = Site::on_http(&[route("web", &[], json!([rule("/public", "a")]))]);
    for up in ["../", "%2e%2E/", "..;/", "..%2f", r"..\"] {
        assert_eq!(
            site.status_of_raw(&format!("/public/{up}admin")),
            400,
            "{up}"
        );
    }
    for path in ["/public/a..b", "/public/x?up=../y", "/public/a%2Fb//c;d"] {
        assert_eq!(site.status_of_raw(path), 200, "{path}");
    }
}

#[test]
fn an_ambiguous_path_is_refused_only_if_a_reading_has_other_guards() {
    let misspelt = json!({"type": "ExtensionRef", "extensionRef": {"group": "tunnelgate.dev", "kind": "OriginSettings", "name": "typo"}});
    let hostless = route(
        "hostless",
        &[],
        json!([rule("/x", "b").with(json!({"filters": [misspelt]}))]),
    );
    let rules = json!([
        guarded("/", "a"),
        rule("/open", "b"),
        guarded("/open/admin", "b")
    ]);
    let site = Site::on_http(&[
        route("web", &[], rules),
        hostless.with(json!({"spec": {"hostnames": null}})),
    ]);
    for (path, status) in [
        ("/api/projects/team%2Fsite", 200),
        ("//x;v=1", 200),
        ("/open/a%2Fb//c", 200),
        ("/open%2Fa", 400),
        ("/open//admin", 400),
        ("/open/./admin", 400),
        ("/open/admin;x", 400),
        ("/open/%5Cadmin", 400),
        ("/open/;x/admin", 400),
    ] {
        assert_eq!(site.status_of_raw(path), status, "{path}");
    }
}

#[test]
fn plain_http_is_redirected_where_only_https_serves() {
    let listeners = json!([
        listener("http", "HTTP", 80),
        listener("https", "HTTPS", 443)
    ]);
    let site = Site::new(
        listeners,
        &[
            route("secure", &["https"], json!([rule("/", "a")])),
            route("both", &["https", "http"], json!([rule("/both", "b")])),
            route("plain", &["http"], json!([rule("/plain", "b")])),
        ],
    );
    let moved = site.visitor.get("a.com/x?q=1", &[]);
    assert_eq!(moved.status, 308);
    assert_eq!(moved.headers["location"], "https://a.com/x?q=1");
    assert_eq!(site.answer("a.com/x", &[HTTPS]), "a");
    assert_eq!(
        site.answer("a.com/.well-known/acme-challenge/token", &[]),
        "a"
    );
    for url in ["a.com/both", "a.com/plain"] {
        assert_eq!(
            [site.answer(url, &[]), site.answer(url, &[HTTPS])],
            ["b", "b"]
        );
    }
}

#[test]
fn an_ingress_host_under_tls_is_redirected_unless_it_says_otherwise() {
    let gateway = json!({"apiGroup": "gateway.networking.k8s.io", "kind": "Gateway", "namespace": "default", "name": "edge"});
    let class = json!({"apiVersion": "networking.k8s.io/v1", "kind": "IngressClass", "metadata": {"name": "cf"},
        "spec": {"controller": "tunnelgate.dev/controller", "parameters": gateway}});
    let ingress = |host: &str, tls: &str, redirects: &str| {
        json!({"apiVersion": "networking.k8s.io/v1", "kind": "Ingress",
            "metadata": {"name": host, "annotations": {"nginx.ingress.kubernetes.io/ssl-redirect": redirects}},
            "spec": {"ingressClassName": "cf", "tls": [{"hosts": [tls]}], "rules": [{"host": host}],
                "defaultBackend": {"service": {"name": "a", "port": {"number": 80}}}}})
    };
    let site = Site::on_http(&[
        class,
        ingress("a.com", "a.com", "true"),
        ingress("x.b.com", "*.b.com", "true"),
        ingress("c.com", "other.com", "true"),
        ingress("d.com", "d.com", "false"),
    ]);
    let answers = ["a.com", "x.b.com", "c.com", "d.com"].map(|host| site.answer(host, &[]));
    assert_eq!(answers, ["308", "308", "a", "a"]);
}

#[test]
fn a_port_picks_among_listeners_and_passes_no_guard() {
    let listeners = json!([
        listener("one", "HTTP", 80),
        listener("two", "HTTP", 8080),
        listener("three", "HTTP", 8090)
    ]);
    let site = Site::new(
        listeners,
        &[
            route(
                "first",
                &["one"],
                json!([rule("/", "a"), guarded("/admin", "a")]),
            ),
            route("second", &["two"], json!([rule("/", "b")])),
        ],
    );
    for (url, expected) in [
        ("a.com/", "a"),
        ("a.com:80/", "a"),
        ("a.com:8080/", "b"),
        ("a.com:8090/", "404"),
        ("a.com:9999/", "a"),
        ("a.com:8080/admin", "a"),
    ] {
        assert_eq!(site.answer(url, &[]), expected, "{url}");
    }
}

#[test]
fn a_redirecting_listener_leads_round_no_guard() {
    let listeners = json!([
        listener("http", "HTTP", 80),
        listener("https", "HTTPS", 443)
    ]);
    let site = Site::new(
        listeners,
        &[
            route("open", &[], json!([rule("/", "a")])),
            route("old", &["http"], json!([redirect("/old", &[])])),
            route("admin", &["https"], json!([guarded("/admin", "a")])),
        ],
    );
    let answers = ["a.com/", "a.com/old", "a.com/admin"].map(|url| site.answer(url, &[]));
    assert_eq!(answers, ["a", "302", "308"]);
}

#[test]
fn only_a_bare_redirect_reaches_into_another_namespaces_hostname() {
    let header = json!({"type": "ResponseHeaderModifier", "responseHeaderModifier": {"set": [{"name": "X-A", "value": "1"}]}});
    let elsewhere = json!({"metadata": {"namespace": "other"}});
    let site = Site::on_http(&[
        route(
            "holder",
            &[],
            json!([
                rule("/", "a"),
                redirect("/own", std::slice::from_ref(&header))
            ]),
        ),
        route("bare", &[], json!([redirect("/bare", &[])])).with(elsewhere.clone()),
        route("more", &[], json!([redirect("/more", &[header])])).with(elsewhere),
    ]);
    let answers = ["a.com/bare", "a.com/more", "a.com/own"].map(|url| site.answer(url, &[]));
    assert_eq!(answers, ["302", "a", "302"]);
    assert_eq!(site.answer("a.com/own", &[HTTPS]), "a");
}

#[test]
fn the_edge_may_cache_only_what_every_visitor_would_get() {
    let by_header = json!({"matches": [{"path": {"value": "/app"}, "headers": [{"name": "Beta", "value": "1"}]}]});
    let rules = json!([
        rule("/", "a"),
        rule("/", "b").with(by_header),
        guarded("/admin", "a")
    ]);
    let site = Site::on_http(&[route("web", &[], rules)]);
    for (url, beta, is_kept_out) in [
        ("a.com/logo.png", "1", false),
        ("a.com/app/main.js", "1", true),
        ("a.com/app/main.js", "0", true),
        ("a.com/admin/report.pdf", "0", true),
        ("absent.com/logo.png", "0", true),
    ] {
        let headers = site.visitor.get(url, &[("beta", beta)]).headers;
        let control = headers.get("cloudflare-cdn-cache-control");
        assert_eq!(
            control.is_some_and(|it| it == "no-store"),
            is_kept_out,
            "{url}"
        );
    }
}
