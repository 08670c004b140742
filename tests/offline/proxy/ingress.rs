//! Ingresses that were written for ingress-nginx.

use serde_json::{Map, Value, json};
use testbed::{
    objects::{CONTROLLER, With, object, parent, route, rule},
    visit::{Reply, Visitor},
};

use super::{
    policies::{basic, documents, users},
    scripted::{Scripted, Site},
};

pub fn class() -> Value {
    let gateway = json!({"apiGroup": "gateway.networking.k8s.io", "kind": "Gateway", "namespace": "default", "name": "edge"});
    object(
        "IngressClass",
        "nginx",
        json!({"spec": {"controller": CONTROLLER, "parameters": gateway}}),
    )
}

/// For `app.example.com`.
pub fn ingress(name: &str, path: &str, service: &str, annotations: Value) -> Value {
    let annotations = annotations.as_object().unwrap().clone().into_iter();
    let annotations = Map::from_iter(
        annotations.map(|(key, value)| (format!("nginx.ingress.kubernetes.io/{key}"), value)),
    );
    let backend = json!({"service": {"name": service, "port": {"number": 80}}});
    let paths = json!([{"path": path, "pathType": "ImplementationSpecific", "backend": backend}]);
    let spec = json!({"ingressClassName": "nginx", "rules": [{"host": "app.example.com", "http": {"paths": paths}}]});
    object(
        "Ingress",
        name,
        json!({"metadata": {"annotations": annotations}, "spec": spec}),
    )
}

struct App {
    site: Site,
    /// `a` and `b` say who they are. `login` admits, and names a user.
    backends: [Scripted; 3],
}

impl App {
    fn start(objects: impl IntoIterator<Item = Value>) -> Self {
        let replies = [
            "200 OK\r\nx-by: a",
            "200 OK\r\nx-by: b",
            "200 OK\r\nx-user: ann",
        ];
        let backends = replies.map(|reply| Scripted::start(Some(reply)));
        let names = ["a", "b", "login"].into_iter();
        let addresses = Vec::from_iter(names.zip(backends.iter().map(|it| it.address)));
        let more = documents([class()].into_iter().chain(objects));
        let site = Site::start_with(json!([rule("a", "/")]), &addresses, &more);
        Self { site, backends }
    }

    fn get(&self, path: &str, headers: &[(&str, &str)]) -> Reply {
        Visitor::of(&self.site.proxy).get(&format!("app.example.com{path}"), headers)
    }

    /// The backend and the path that it got, or else the status and any location.
    fn outcome(&self, path: &str, headers: &[(&str, &str)]) -> String {
        let reply = self.get(path, headers);
        let header = |name| reply.headers.get(name).map(|it| it.to_str().unwrap());
        match (header("x-by"), header("location")) {
            (Some(name), _) => format!(
                "{name} {}",
                self.last(usize::from(name == "b"))
                    .split(' ')
                    .nth(1)
                    .unwrap()
            ),
            (None, Some(location)) => format!("{} {location}", reply.status),
            (None, None) => reply.status.to_string(),
        }
    }

    fn last(&self, backend: usize) -> String {
        self.backends[backend].heard().pop().unwrap()
    }

    #[track_caller]
    fn assert(&self, cases: &[(&str, &str)]) {
        for (path, expected) in cases {
            assert_eq!(self.outcome(path, &[]), *expected, "{path}");
        }
    }
}

#[test]
fn a_rewrite_replaces_the_whole_path_and_never_climbs() {
    App::start([
        ingress("web", "/", "a", json!({})),
        ingress(
            "api",
            "/api(/|$)(.*)",
            "b",
            json!({"rewrite-target": "/$2"}),
        ),
        ingress("longer", "/api/v2/documents", "a", json!({})),
        ingress(
            "files",
            "/files(.*)",
            "b",
            json!({"rewrite-target": "/public/$1"}),
        ),
        ingress("flat", "/flat", "b", json!({"rewrite-target": "/"})),
        ingress(
            "away",
            "/away/(.*)",
            "b",
            json!({"rewrite-target": "https://example.org/$1"}),
        ),
    ])
    .assert(&[
        ("/api", "b /"),
        ("/API/a%2Fb%3Fc%25?d", "b /a/b%3Fc%25?d"),
        ("/api//a", "b /a"),
        ("/apiary", "a /apiary"),
        ("/api/v2/documents/1", "a /api/v2/documents/1"),
        ("/files../secret", "400"),
        ("/api/%ff", "400"),
        ("/flat/a/b?q", "b /?q"),
        ("/away/a?b", "302 https://example.org/a?b"),
    ]);
}

#[test]
fn a_guard_takes_all_that_nginx_sent_it_and_an_open_path_no_more_than_it_says() {
    App::start([
        ingress("web", "/", "a", json!({})),
        ingress("admin", "/admin", "b", office()),
        ingress(
            "public",
            "/admin/public",
            "b",
            json!({"whitelist-source-range": "0.0.0.0/0"}),
        ),
        ingress("docs", "/docs", "b", json!({})),
    ])
    .assert(&[
        ("/admin.php", "403"),
        ("//admin", "400"),
        ("/admin/public/a", "b /admin/public/a"),
        ("/admin/publicity", "403"),
        ("/docs/a", "b /docs/a"),
        ("/docs-internal", "a /docs-internal"),
    ]);
}

#[test]
fn a_server_snippet_binds_every_rule_of_its_host() {
    let snippet = r#"
        location /admin { deny all; }  # Not `return 200;`
        location ~* \.bak$ { return 404; }
        location = /robots.txt { return 200 "Disallow: /"; }
        rewrite ^/old(.*) /$1 permanent;
        if ($request_uri ~ ^/was/(.*)) { return 302 /is/$1; }
        if ($http_user_agent ~* "bot") { return 403; }
        more_set_headers "X-Host: $host";
    "#;
    let route = object(
        "HTTPRoute",
        "both",
        json!({"spec": {
            "parentRefs": [{"name": "edge"}],
            "hostnames": ["app.example.com", "other.example.com"],
            "rules": [rule("a", "/route")],
        }}),
    );
    let app = App::start([
        ingress("api", "/api", "b", json!({"server-snippet": snippet})),
        ingress("web", "/", "a", json!({"app-root": "/start"})),
        route,
    ]);
    app.assert(&[
        ("/api", "b /api"),
        ("/administrator", "403"),
        ("/api/a.BAK", "404"),
        ("/robots.txt", "200"),
        ("/was/a%20b?c", "302 http://app.example.com/is/a%20b?c"),
        (
            "/old/example.org?a",
            "301 http://app.example.com//example.org?a",
        ),
        ("/?a", "302 http://app.example.com/start"),
    ]);
    assert_eq!(app.get("/a", &[]).headers["x-host"], "app.example.com");
    let bot = |url| {
        Visitor::of(&app.site.proxy)
            .get(url, &[("user-agent", "a Bot")])
            .status
    };
    assert_eq!(
        [
            "app.example.com/a",
            "app.example.com/route",
            "other.example.com/route"
        ]
        .map(bot),
        [403, 403, 200]
    );
}

fn office() -> Value {
    json!({"whitelist-source-range": "203.0.113.0/24"})
}

fn route_on(hostname: &str, name: &str, rule: Value) -> Value {
    route(name, hostname, [rule]).with(parent("default/edge"))
}

#[test]
fn a_wider_pattern_passes_no_guard_in_any_case() {
    let policy = object(
        "TrafficPolicy",
        "office",
        json!({"spec": {
            "targetRefs": [{"group": "gateway.networking.k8s.io", "kind": "HTTPRoute", "name": "admin"}],
            "addresses": {"allow": ["203.0.113.0/24"]},
        }}),
    );
    App::start([
        ingress("all", "/(.*)", "a", json!({"rewrite-target": "/$1"})),
        ingress(
            "app",
            "/app(/|$)(.*)",
            "b",
            json!({"rewrite-target": "/$2"}),
        ),
        ingress("shorter", "/app/v2", "a", json!({})),
        ingress(
            "api",
            "/api(/|$)(.*)",
            "b",
            json!({"rewrite-target": "/$2"}),
        ),
        ingress("shadowed", "/api/v2", "a", json!({})),
        ingress("ui", "/ui", "b", office()),
        route_on("app.example.com", "admin", rule("b", "/app/Admin")),
        policy,
    ])
    .assert(&[
        ("/ui", "403"),
        ("/UI/a", "403"),
        ("/app/Admin", "403"),
        ("/APP/Admin", "400"),
        ("/APP//Admin", "400"),
        ("/APP/Other", "b /Other"),
        ("/api/v2", "b /v2"),
        ("/other", "a /other"),
    ]);
}

#[test]
fn a_stranger_changes_no_reading_of_a_path_and_takes_no_alias() {
    let stranger = |host: &str| {
        let theirs = ingress(
            &format!("team/{host}"),
            "/",
            "a",
            json!({"use-regex": "true"}),
        );
        theirs.with(json!({"spec": {"rules": [{"host": host}]}}))
    };
    let app = App::start([
        ingress(
            "web",
            "/",
            "a",
            json!({"server-alias": "other.example.com"}),
        ),
        ingress("batch", "/odata/$batch", "b", office()),
        stranger("app.example.com"),
        stranger("other.example.com"),
    ]);
    app.assert(&[("/odata/$batch", "403")]);
    assert_eq!(
        Visitor::of(&app.site.proxy)
            .get("other.example.com/", &[])
            .status,
        200
    );
}

#[test]
fn a_denial_holds_against_expressions_and_odd_spellings() {
    let everything = json!({"matches": [{"path": {"type": "RegularExpression", "value": "/.*"}}]});
    let snippet = "location /admin { deny all; } location /private { internal; }";
    App::start([
        route_on("app.example.com", "all", rule("a", "/").with(everything)),
        ingress("api", "/api", "b", json!({"server-snippet": snippet})),
    ])
    .assert(&[("/admin", "403"), ("/private/a", "404"), ("/a", "a /a")]);
    let snippet = json!({"configuration-snippet": "location /admin/ { deny all; }"});
    App::start([ingress("web", "/", "a", snippet)]).assert(&[
        ("/admin;x/", "403"),
        ("/;/admin/", "403"),
        ("/admin%5Cx", "403"),
        ("/a;x", "a /a;x"),
    ]);
}

#[test]
fn a_server_snippet_overwrites_a_visitors_header_and_folds_a_long_value() {
    let snippet =
        "more_set_input_headers 'X-User: anonymous'; more_set_headers 'X-Policy: a;\n  b';";
    let app = App::start([ingress("web", "/", "a", json!({"server-snippet": snippet}))]);
    assert_eq!(
        app.get("/", &[("x-user", "root")]).headers["x-policy"],
        "a; b"
    );
    assert!(app.last(0).contains("X-User: anonymous"), "{}", app.last(0));
}

#[test]
fn a_cache_is_no_guard_and_has_no_status() {
    let snippet =
        "proxy_cache static; proxy_cache_valid 404 10m; proxy_ignore_headers Cache-Control;
        add_header X-Cache $upstream_cache_status;";
    let app = App::start([ingress("web", "/", "a", json!({"server-snippet": snippet}))]);
    app.assert(&[("/", "a /")]);
    assert!(!app.get("/", &[]).headers.contains_key("x-cache"));
}

#[test]
fn what_may_be_a_guard_and_is_not_understood_closes_its_ingress_or_its_host() {
    let web = || ingress("web", "/", "a", json!({}));
    let api = |name: &str| {
        ingress(
            "api",
            "/api",
            "b",
            json!({name: "access_by_lua_block { check() }"}),
        )
    };
    App::start([web(), api("configuration-snippet")]).assert(&[("/", "a /"), ("/API2", "500")]);
    App::start([web(), api("server-snippet")]).assert(&[("/", "500"), ("/api", "500")]);
    let batch = ingress(
        "batch",
        "/odata/$batch",
        "b",
        json!({"configuration-snippet": "lua;"}),
    );
    App::start([web(), batch]).assert(&[("/odata/$batch", "500")]);
    App::start([web(), api("proxy-body-size")]).assert(&[("/api", "b /api")]);
}

#[test]
fn a_host_with_no_paths_keeps_its_guard_from_a_wildcard() {
    for (annotations, expected) in [
        (office(), "403"),
        (json!({"configuration-snippet": "lua;"}), "500"),
        (json!({"limit-rps": "1"}), "a /"),
    ] {
        let bare = ingress("bare", "/", "a", annotations)
            .with(json!({"spec": {"rules": [{"host": "app.example.com"}]}}));
        App::start([bare, route_on("*.example.com", "wide", rule("a", "/"))])
            .assert(&[("/", expected)]);
    }
}

#[test]
fn a_vast_burst_is_no_limit() {
    let limits = json!({"limit-rpm": "1", "limit-burst-multiplier": "4294967295"});
    App::start([ingress("web", "/", "a", limits)]).assert(&[("/", "a /"), ("/", "a /")]);
}

#[test]
fn a_host_with_no_paths_can_redirect() {
    let moved = ingress(
        "moved",
        "/",
        "a",
        json!({"permanent-redirect": "https://example.org$request_uri"}),
    );
    let bare = moved.with(json!({"spec": {"rules": [{"host": "app.example.com"}]}}));
    App::start([bare, ingress("api", "/api", "b", json!({}))])
        .assert(&[("/a?b", "301 https://example.org/a?b"), ("/api", "b /api")]);
}

#[test]
fn under_satisfy_any_an_address_spares_the_login_and_forges_nothing() {
    let annotations = json!({
        "satisfy": "any",
        "allowlist-source-range": "203.0.113.0/24",
        "auth-type": "basic",
        "auth-secret": "users",
        "auth-realm": "Staff \"only\"",
    });
    let asks = json!({
        "satisfy": "any",
        "allowlist-source-range": "203.0.113.0/24",
        "auth-url": "http://login.default.svc.cluster.local/",
        "auth-snippet": "proxy_method POST;\nproxy_set_header X-Asked $request_method;",
        "configuration-snippet": "auth_request_set $user $upstream_http_x_user;\nproxy_set_header Remote-User $user;",
    });
    let app = App::start([
        users(),
        ingress("web", "/", "a", annotations),
        ingress("api", "/api", "b", asks),
    ]);
    let (office, home) = (
        ("cf-connecting-ip", "203.0.113.1"),
        ("cf-connecting-ip", "198.51.100.1"),
    );
    assert_eq!(
        app.get("/", &[home]).headers["www-authenticate"],
        r#"Basic realm="Staff \"only\"""#
    );
    assert_eq!(
        app.outcome("/", &[home, ("authorization", &basic("ann:right"))]),
        "a /"
    );
    assert_eq!(
        app.outcome("/", &[office, ("authorization", &basic("root:any"))]),
        "a /"
    );
    assert!(!app.last(0).contains("Authorization"));

    app.get(
        "/api",
        &[office, ("remote-user", "root"), ("remote_user", "root")],
    );
    assert!(!app.last(1).contains("root"));
    app.get("/api", &[home, ("remote-user", "root")]);
    assert!(app.last(1).contains("Remote-User: ann"));
    assert!(app.last(2).starts_with("POST / ") && app.last(2).contains("X-Asked: GET"));
}

#[test]
fn a_canary_goes_by_header_then_cookie_then_weight_under_its_main_ingresss_guard() {
    let canary = json!({"canary": "true", "canary-by-header": "X-Canary", "canary-by-cookie": "beta", "canary-weight": "100"});
    let app = App::start([
        ingress("canary", "/", "b", canary),
        ingress(
            "web",
            "/",
            "a",
            json!({"denylist-source-range": "203.0.113.66"}),
        ),
    ]);
    for (address, header, cookie, expected) in [
        ("203.0.113.1", "", "", "b /"),
        ("203.0.113.1", "", "a=b; beta=never", "a /"),
        ("203.0.113.1", "", "nobeta=never", "b /"),
        ("203.0.113.1", "always", "beta=never", "b /"),
        ("203.0.113.1", "never", "", "a /"),
        ("203.0.113.66", "always", "", "403"),
    ] {
        let headers = [
            ("cf-connecting-ip", address),
            ("x-canary", header),
            ("cookie", cookie),
        ];
        assert_eq!(app.outcome("/", &headers), expected, "{headers:?}");
    }
}

#[test]
fn cors_sends_a_star_as_it_is_and_a_wildcard_covers_one_label() {
    let app = App::start([
        ingress("web", "/", "a", json!({"enable-cors": "true"})),
        ingress(
            "api",
            "/api",
            "b",
            json!({"enable-cors": "true", "cors-allow-origin": "https://*.example.org"}),
        ),
    ]);
    for (path, origin, allowed) in [
        ("/", "https://example.net", Some("*")),
        (
            "/api",
            "https://a.example.org",
            Some("https://a.example.org"),
        ),
        ("/api", "https://a.b.example.org", None),
    ] {
        let headers = app.get(path, &[("origin", origin)]).headers;
        assert_eq!(
            headers
                .get("access-control-allow-origin")
                .map(|it| it.to_str().unwrap()),
            allowed
        );
    }
}

#[test]
fn a_burst_and_one_more_pass_a_rate_limit() {
    let app = App::start([ingress(
        "web",
        "/",
        "a",
        json!({"limit-rpm": "1", "limit-burst-multiplier": "2"}),
    )]);
    assert_eq!(
        [(); 4].map(|()| app.get("/", &[]).status),
        [200, 200, 200, 503]
    );
}

#[test]
fn a_default_backend_stands_in_and_a_config_map_gives_headers() {
    let headers = object("ConfigMap", "headers", json!({"data": {"X-Team": "$ops"}}));
    let app = App::start([
        headers,
        ingress(
            "web",
            "/",
            "absent",
            json!({"default-backend": "b", "custom-headers": "default/headers"}),
        ),
        ingress("api", "/api", "a", json!({"custom-headers": "absent"})),
    ]);
    app.assert(&[("/", "b /"), ("/api", "503")]);
    assert_eq!(app.get("/", &[]).headers["x-team"], "$ops");
}
