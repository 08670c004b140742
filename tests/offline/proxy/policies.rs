//! What a TrafficPolicy lets through.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use testbed::{
    objects::{With, naming, object, route, rule, secret},
    visit::{Reply, Visitor},
};

use super::scripted::{Scripted, Site};

/// Of the password `right`.
const USERS: &str = "ann:$2y$04$abcdefghijklmnopqrstuuFmEfrkTQnczNzw475xE2VhDrK1uwJiC\r\n";

pub fn documents(objects: impl IntoIterator<Item = Value>) -> String {
    objects
        .into_iter()
        .map(|it| format!("---\n{it}\n"))
        .collect()
}

pub fn users() -> Value {
    secret("users", &[("auth", USERS)])
}

pub fn basic(credentials: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(credentials))
}

fn policy(name: &str, kind: &str, target: &str, spec: Value) -> Value {
    let target = json!({"group": "gateway.networking.k8s.io", "kind": kind, "name": target});
    object(
        "TrafficPolicy",
        name,
        json!({"spec": spec.with(json!({"targetRefs": [target]}))}),
    )
}

fn of_site(spec: Value) -> Value {
    policy("own", "HTTPRoute", "site", spec)
}

struct Shop {
    site: Site,
    web: Scripted,
    login: Scripted,
}

impl Shop {
    fn start(verdict: &'static str, objects: impl IntoIterator<Item = Value>) -> Self {
        let [web, login] = ["200 OK", verdict].map(|reply| Scripted::start(Some(reply)));
        let backends = [("web", web.address), ("login", login.address)];
        let site = Site::start_with(json!([rule("web", "/")]), &backends, &documents(objects));
        Self { site, web, login }
    }

    fn get(&self, headers: &[(&str, &str)]) -> Reply {
        Visitor::of(&self.site.proxy).get("shop.example.com/a?b", headers)
    }
}

fn login_route(hostname: &str, change: Value) -> Value {
    let route = route("login", hostname, [rule("login", "/auth").with(change)]);
    route.with(json!({"spec": {"parentRefs": [{"name": "edge"}]}}))
}

#[test]
fn the_checks_of_a_gateway_and_a_route_add_up_and_run_in_one_order() {
    let password = json!({"basicAuth": {"secretRef": {"name": "users"}}});
    let wide = password
        .clone()
        .with(json!({"countries": {"deny": ["t1"]}}));
    let own = password.with(json!({
        "addresses": {"allow": ["203.0.113.0/24"]},
        "rateLimit": {"requests": 3, "per": "1h"},
    }));
    let shop = Shop::start(
        "",
        [
            users(),
            policy("wide", "Gateway", "edge", wide),
            of_site(own),
        ],
    );
    for (address, country, credentials, status) in [
        ("198.51.100.1", "DE", "ann:right", 403),
        ("203.0.113.1", "T1", "ann:right", 403),
        ("203.0.113.1", "DE", "ann:wrong", 401),
        ("203.0.113.1", "DE", "ann:right", 200),
        ("203.0.113.1", "DE", "ann:wrong", 401),
        ("203.0.113.1", "DE", "ann:right", 429),
        ("203.0.113.2", "DE", "ann:right", 200),
    ] {
        let reply = shop.get(&[
            ("cf-connecting-ip", address),
            ("cf-ipcountry", country),
            ("authorization", &basic(credentials)),
        ]);
        assert_eq!(reply.status, status, "{address} {country} {credentials}");
        assert_eq!(reply.headers["cloudflare-cdn-cache-control"], "no-store");
    }
    let heard = shop.web.heard();
    assert!(
        heard.len() == 2 && !heard[0].contains("Authorization"),
        "{heard:?}"
    );
}

#[test]
fn a_body_is_cut_off_at_the_limit_whether_or_not_it_states_its_length() {
    // This one reads on, where a scripted backend would answer after the head.
    let deaf = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let more = documents([of_site(json!({"maxBodySize": 4}))]);
    let site = Site::start_with(
        json!([rule("web", "/")]),
        &[("web", deaf.local_addr().unwrap())],
        &more,
    );
    assert_eq!(
        site.ask_with("POST", "/", "content-length: 5\r\n\r\nhel"),
        413
    );
    assert_eq!(
        site.ask_with(
            "POST",
            "/",
            "transfer-encoding: chunked\r\n\r\n5\r\nhello\r\n0\r\n"
        ),
        413
    );
}

#[test]
fn a_login_service_hears_the_truth_and_only_a_2xx_admits() {
    let ask = json!({"forwardAuth": {
        "url": "http://login.default.svc/verify",
        "signIn": "https://sso.example.com/?app=shop",
        "responseHeaders": ["Remote-User", "Remote-Groups"],
    }});
    let forged = [
        ("cf-connecting-ip", "203.0.113.1"),
        ("x-forwarded-for", "10.0.0.1"),
        ("x_original_url", "/public"),
        ("remote_groups", "admins"),
        ("cookie", "s=1"),
    ];
    let shop = Shop::start(
        "204 No Content\r\nremote-user: ann\r\nset-cookie: s=2",
        [of_site(ask.clone())],
    );
    assert_eq!(shop.get(&forged).headers["set-cookie"], "s=2");
    let [question, request] = [&shop.login, &shop.web].map(|it| it.heard().remove(0));
    for line in [
        "GET /verify HTTP",
        "Host: login.default.svc",
        "Cookie: s=1",
        "X-Forwarded-For: 203.0.113.1",
        "X-Original-Url: http://shop.example.com/a?b",
    ] {
        assert!(question.contains(line), "{question}");
    }
    assert!(
        !question.contains("/public") && !question.contains("10.0.0.1"),
        "{question}"
    );
    assert!(
        request.contains("Remote-User: ann") && !request.contains("admins"),
        "{request}"
    );

    let sign_in = "https://sso.example.com/?app=shop&rd=http://shop.example.com%2Fa%3Fb";
    for (verdict, status, location) in [
        ("401 Unauthorized", 302, Some(sign_in)),
        ("403 Forbidden", 403, None),
        ("302 Found\r\nlocation: /admits", 500, None),
    ] {
        let shop = Shop::start(verdict, [of_site(ask.clone())]);
        let reply = shop.get(&[]);
        assert_eq!(
            (
                reply.status,
                reply.headers.get("location").map(|it| it.to_str().unwrap())
            ),
            (status, location)
        );
        assert_eq!((shop.login.heard().len(), shop.web.heard().len()), (1, 0));
    }
}

#[test]
fn a_hostname_of_the_tunnel_is_asked_inside_with_its_own_guards_and_one_level_deep() {
    let asks = |url: &str| of_site(json!({"forwardAuth": {"url": url}}));
    let office = object(
        "TrafficPolicy",
        "office",
        json!({"spec": {"addresses": {"allow": ["203.0.113.1"]}}}),
    );
    let guarded = login_route("sso.example.com", naming("TrafficPolicy", "office"));
    let shop = Shop::start(
        "200 OK",
        [asks("https://sso.example.com/auth"), office, guarded],
    );
    let from = |address| shop.get(&[("cf-connecting-ip", address)]).status;
    assert_eq!([from("203.0.113.1"), from("203.0.113.2")], [200, 403]);

    let shop = Shop::start(
        "200 OK",
        [
            asks("https://$host/auth"),
            login_route("shop.example.com", json!({})),
        ],
    );
    assert_eq!((shop.get(&[]).status, shop.login.heard().len()), (200, 1));

    let shop = Shop::start("200 OK", [asks("https://$host/auth")]);
    assert_eq!((shop.get(&[]).status, shop.web.heard().len()), (500, 0));
}

#[test]
fn a_stranger_cannot_answer_for_a_login() {
    let open = json!({"name": "http", "protocol": "HTTP", "port": 80, "allowedRoutes": {"namespaces": {"from": "All"}}});
    let gateway = object(
        "Gateway",
        "edge",
        json!({"spec": {"gatewayClassName": "cf", "listeners": [open]}}),
    );
    let theirs = |hostname| {
        let redirect =
            json!({"type": "RequestRedirect", "requestRedirect": {"hostname": "a.example.com"}});
        let route = route(
            "stranger/login",
            hostname,
            [json!({"matches": [{"path": {"value": "/auth"}}], "filters": [redirect]})],
        );
        route.with(json!({"spec": {"parentRefs": [{"name": "edge", "namespace": "default"}]}}))
    };
    for (url, hostname, cause) in [
        (
            "https://$host/auth",
            "shop.example.com",
            "no rule that may answer",
        ),
        (
            "http://sso.vendor.test/auth",
            "sso.vendor.test",
            "no rule that may answer",
        ),
        // It is on loopback, which is no public address.
        (
            "https://127.0.0.1/auth",
            "a.example.com",
            "only one that it may not have",
        ),
    ] {
        let shop = Shop::start(
            "",
            [
                gateway.clone(),
                theirs(hostname),
                of_site(json!({"forwardAuth": {"url": url}})),
            ],
        );
        assert_eq!(shop.get(&[]).status, 500, "{url}");
        shop.site.proxy.logs(cause);
    }
}
