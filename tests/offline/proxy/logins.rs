//! What a login service, a mirror and the visitor each get under ExternalAuth.

use serde_json::json;
use testbed::{
    objects::{With, naming, object, rule},
    until,
    visit::Visitor,
};

use super::scripted::{Scripted, Site, login, mirror};

const ADMITS: &str = "200 OK\r\nremote-user: ann\r\nset-cookie: session=renewed";

#[test]
fn a_mirror_gets_only_what_every_guard_admits() {
    let [web, copy, admits, refuses] =
        ["200 OK", "200 OK", ADMITS, "403 Forbidden"].map(|reply| Scripted::start(Some(reply)));
    let guarded_backend = json!([{"name": "web", "port": 80, "filters": [login("refuses")]}]);
    let rules = json!([
        rule("web", "/rule").with(json!({"filters": [mirror("copy"), login("refuses")]})),
        rule("web", "/backend").with(
            json!({"filters": [login("admits"), mirror("copy")], "backendRefs": guarded_backend})
        ),
        rule("web", "/admitted").with(json!({"filters": [mirror("copy"), login("admits")]})),
    ]);
    let backends = [
        ("web", web.address),
        ("copy", copy.address),
        ("admits", admits.address),
        ("refuses", refuses.address),
    ];
    let site = Site::start(rules, &backends);
    assert_eq!(
        ["/rule", "/backend"].map(|path| site.ask("DELETE", path)),
        [403; 2]
    );
    Visitor::of(&site.proxy).get("shop.example.com/admitted", &[("remote_user", "root")]);

    let first = until("the mirror has a copy", || copy.heard().into_iter().next());
    assert!(first.starts_with("GET /admitted"), "{first}");
    assert!(
        first.contains("Remote-User: ann") && !first.contains("root"),
        "{first}"
    );
}

#[test]
fn the_service_hears_the_edge_and_the_route_and_its_cookie_reaches_the_visitor() {
    let web = Scripted::start(Some("200 OK\r\nset-cookie: cart=1"));
    let service = Scripted::start(Some(ADMITS));
    let set = json!({"set": [{"name": "X-Original-URL", "value": "of-the-route"}]});
    let filters =
        json!([{"type": "RequestHeaderModifier", "requestHeaderModifier": set}, login("login")]);
    let rules = json!([rule("web", "/").with(json!({"filters": filters}))]);
    let site = Site::start(rules, &[("web", web.address), ("login", service.address)]);
    let sent = [
        ("cf-connecting-ip", "203.0.113.9"),
        ("x-forwarded-for", "10.0.0.1, 203.0.113.9"),
        ("x-forwarded-host", "open.example.com"),
    ];
    let reply = Visitor::of(&site.proxy).get("shop.example.com/", &sent);

    let asked = service.heard().concat();
    for line in [
        "X-Forwarded-For: 203.0.113.9",
        "X-Forwarded-Host: shop.example.com",
        "X-Original-Url: of-the-route",
    ] {
        assert!(asked.lines().any(|heard| heard == line), "{asked}");
    }
    assert_eq!(
        Vec::from_iter(reply.headers.get_all("set-cookie")),
        ["session=renewed", "cart=1"]
    );
    assert!(!web.heard().concat().contains("renewed"));
}

#[test]
fn a_preflight_needs_no_token_and_never_reaches_the_backend() {
    let web = Scripted::start(Some("200 OK"));
    let staff = object(
        "OriginSettings",
        "staff",
        json!({"spec": {"access": {"teamName": "acme", "audTag": ["a"]}}}),
    );
    let guard = naming("OriginSettings", "staff")["filters"][0].clone();
    let cors = json!({"type": "CORS", "cors": {"allowOrigins": ["https://a.example.com"]}});
    let rules = json!([
        rule("web", "/api").with(json!({"filters": [guard, cors]})),
        rule("web", "/").with(json!({"filters": [guard]})),
    ]);
    let site = Site::start_with(rules, &[("web", web.address)], &format!("---\n{staff}\n"));
    let asks = "origin: https://a.example.com\r\naccess-control-request-method: PUT\r\n";
    assert_eq!(site.ask_with("OPTIONS", "/api", asks), 204);
    assert_eq!(
        site.ask_with("OPTIONS", "/api", &format!("{asks}connection: origin\r\n")),
        204
    );
    assert_eq!(
        [
            site.ask_with("PUT", "/api", asks),
            site.ask_with("OPTIONS", "/", asks),
            site.ask("OPTIONS", "/api")
        ],
        [403; 3]
    );
    assert!(web.heard().is_empty());
}
