//! `explain -f`: who serves a URL, and why the others do not.

use serde_json::{Value, json};
use testbed::objects::{items, object, text};

use crate::{program::pipe, shop};

fn explain(url: &str, input: &str) -> Value {
    pipe(&format!("explain -o json -f - {url}"), input).json()
}

fn rule(matcher: Value) -> Value {
    json!({"matches": [matcher], "backendRefs": [{"name": "web", "port": 80}]})
}

fn prefix(path: &str) -> Value {
    rule(json!({"path": {"value": path}}))
}

#[test]
fn it_names_the_origin_the_route_and_the_near_misses() {
    let input = shop::yaml()
        + &shop::route(
            "cart",
            json!({"spec": {"rules": [prefix("/old"), prefix("/cart")]}}),
        );
    insta::assert_snapshot!(pipe("explain -f - https://shop.example.com/cart/7", input).stdout, @r"
    shop.example.com/cart/7 goes to http://web.default.svc.cluster.local:80
      route   HTTPRoute default/cart rules[1]
      rule    shop.example.com ^/cart(/|$)
      proxy   no, cloudflared serves it alone
      tunnel  11111111-1111-4111-8111-111111111111 (default/edge)

    Near misses
      HTTPRoute default/web rules[0]  HTTPRoute default/cart rules[1] has the more specific path match
    ");
}

#[test]
fn the_json_has_the_request_as_cloudflared_sees_it_and_the_rule() {
    let answer = json!({
        "tunnel": "11111111-1111-4111-8111-111111111111",
        "gateways": ["default/edge"],
        "route": {"kind": "HTTPRoute", "name": "default/web", "rule": 0},
        "rule": {"hostname": "shop.example.com", "service": "http://web.default.svc.cluster.local:80"},
        "proxy": null,
        "guards": [], "notes": [],
        "checks": [],
    });
    assert_eq!(
        explain("Shop.Example.com:8443/a%20b?q=1#top", &shop::yaml()),
        json!({"host": "shop.example.com", "path": "/a b", "served": true, "answers": [answer], "nearMisses": []})
    );
}

#[test]
fn a_url_that_no_route_matches_answers_404() {
    let outcome = pipe("explain -f - other.example.com", shop::yaml());
    assert_eq!(outcome.code, Some(0));
    assert!(
        outcome
            .stdout
            .starts_with("other.example.com/ answers 404: no route matches\n"),
        "{outcome:?}"
    );
    assert_eq!(explain("other.example.com", &shop::yaml())["served"], false);
}

#[test]
fn a_500_comes_with_its_cause() {
    let outcome = pipe(
        "explain -f - shop.example.com",
        shop::yaml().replace("[{port: 80}]", "[{port: 81}]"),
    );
    assert!(
        outcome.stdout.starts_with("shop.example.com/ answers 500"),
        "{outcome:?}"
    );
    assert!(
        outcome
            .stdout
            .contains("backend default/web has no port 80 (it has 81)"),
        "{outcome:?}"
    );
}

#[test]
fn a_url_without_a_hostname_is_an_error() {
    pipe("explain -f - /cart", shop::yaml()).assert_error("has no hostname");
}

#[test]
fn a_hostname_is_read_as_a_name() {
    for (url, host) in [
        ("a.123", "a.123"),
        ("https://0x7f.1/", "0x7f.1"),
        ("1.2.3", "1.2.3"),
        ("010.0.0.1:80", "010.0.0.1"),
        ("http://me:p@ss@A.0X1:8080/a@b", "a.0x1"),
        ("Bücher.example", "xn--bcher-kva.example"),
        ("b%C3%BCcher.7", "xn--bcher-kva.7"),
    ] {
        let input = shop::yaml().replace("[shop.example.com]", &format!("['{host}']"));
        let explanation = explain(url, &input);
        assert_eq!(explanation["host"], host);
        assert_eq!(explanation["served"], true, "{url}");
    }
    assert_eq!(explain("[::1]:80", &shop::yaml())["host"], "[::1]");
    for url in ["a.com:port", "a.com:65536", "*.a.com", "me@", "a%20b.com"] {
        pipe(&format!("explain -f - {url}"), shop::yaml()).assert_error("has no hostname");
    }
}

#[test]
fn an_expression_with_a_large_class_matches() {
    let letters = rule(json!({"path": {"type": "RegularExpression", "value": r"/\pL{1,255}"}}));
    let input = shop::yaml() + &shop::route("words", json!({"spec": {"rules": [letters]}}));
    for (path, route) in [("a", "default/words"), ("1", "default/web")] {
        let explanation = explain(&format!("shop.example.com/{path}"), &input);
        assert_eq!(explanation["answers"][0]["route"]["name"], route);
    }
}

#[test]
fn a_direct_rule_refuses_a_path_that_climbs() {
    let input =
        shop::yaml() + &shop::route("admin", json!({"spec": {"rules": [prefix("/admin")]}}));
    for path in [
        "a/../admin",
        "a%5C..%5Cadmin",
        "admin/..;/x",
        "admin/%2e%2e",
    ] {
        let explanation = explain(&format!("shop.example.com/{path}"), &input);
        assert_eq!(
            explanation["answers"][0]["rule"]["service"], "http_status:400",
            "{path}"
        );
    }
}

#[track_caller]
fn assert_near_miss(input: &str, name: &str, expected: &str) {
    let explanation = explain("shop.example.com/cart", input);
    let misses = items(&explanation["nearMisses"])
        .iter()
        .filter(|miss| miss["name"] == name);
    let reasons: Vec<_> = misses.map(|miss| text(&miss["reason"])).collect();
    assert!(
        reasons.iter().any(|reason| reason.contains(expected)),
        "{expected:?} is not in {reasons:?}"
    );
}

#[test]
fn each_near_miss_says_why_it_lost() {
    let upgrade =
        json!({"filters": [{"type": "RequestRedirect", "requestRedirect": {"scheme": "https"}}]});
    for (spec, expected) in [
        (
            json!({}),
            "default/web rules[0] ranks the same and is older, or first by name",
        ),
        (
            json!({"rules": [prefix("/cart"), prefix("/cart")]}),
            "rules[0] ranks the same and comes earlier",
        ),
        (
            json!({"rules": [prefix("/carts")]}),
            "the path does not match ^/carts(/|$)",
        ),
        (
            json!({"hostnames": ["*.example.com"]}),
            "comes first under the narrower hostname shop.example.com",
        ),
        (
            json!({"rules": [prefix("/a"), rule(json!({"method": "GET"}))]}),
            "a match is dropped: cloudflared cannot",
        ),
        (
            json!({"rules": [rule(json!({"method": "GET"}))]}),
            "UnsupportedValue: No rule can be served",
        ),
        (
            json!({"rules": [upgrade]}),
            "see its listeners and its Degraded condition",
        ),
        (
            json!({"parentRefs": [{"name": "edge", "port": 81}]}),
            "NoMatchingParent: ",
        ),
        (
            json!({"parentRefs": [{"name": "theirs"}]}),
            "none of its parents (default/theirs) is ours",
        ),
    ] {
        assert_near_miss(
            &(shop::yaml() + &shop::route("x", json!({"spec": spec}))),
            "default/x",
            expected,
        );
    }
}

#[test]
fn a_route_that_listener_isolation_shuts_out_is_a_near_miss() {
    let narrower =
        "listeners: [{name: shop, protocol: HTTP, port: 80, hostname: shop.example.com}, ";
    let wide = json!({"spec": {"hostnames": null, "parentRefs": [{"name": "edge", "sectionName": "http"}]}});
    let input = shop::yaml().replace("listeners: [", narrower) + &shop::route("web", wide);
    assert_near_miss(&input, "default/web", "a narrower listener");
}

#[test]
fn a_route_of_a_frozen_tunnel_is_a_near_miss() {
    let input = shop::yaml().replace("tunnelID: 1", "tunnelID: x");
    assert_near_miss(&input, "default/web", "until GatewayClass cf is usable");
}

#[test]
fn a_grpc_route_that_loses_to_an_http_route_is_told_the_winner() {
    let grpc = json!({"kind": "GRPCRoute", "spec": {"rules": [rule(json!({}))]}});
    let explanation = explain(
        "shop.example.com/shop.Cart/Add",
        &(shop::yaml() + &shop::route("rpc", grpc)),
    );
    let reason = text(&explanation["nearMisses"][0]["reason"]);
    assert!(
        reason.starts_with("HTTPRoute default/web rules[0] comes first: gRPC"),
        "{reason}"
    );
}

/// The shop, with a route whose POSTs to `/cart` are split if they have a header.
fn canary() -> String {
    let split = json!({
        "matches": [{"path": {"value": "/cart"}, "method": "POST", "headers": [{"name": "X-Canary", "value": "yes"}]}],
        "filters": [{"type": "RequestHeaderModifier", "requestHeaderModifier": {"set": [{"name": "X-Env", "value": "test"}]}}],
        "backendRefs": [{"name": "next", "port": 80, "weight": 1}, {"name": "web", "port": 80, "weight": 9}],
        "timeouts": {"request": "5s"},
    });
    let next = "--- {apiVersion: v1, kind: Service, metadata: {name: next}, spec: {ports: [{port: 80}]}}\n";
    shop::with_proxy() + next + &shop::route("canary", json!({"spec": {"rules": [split]}}))
}

#[test]
fn it_shows_the_filters_and_weights_of_a_request_that_passes_the_proxy() {
    let shown = pipe(
        "explain -f - -X POST -H x-canary:yes shop.example.com/cart",
        canary(),
    )
    .stdout;
    let shown = shown.split_whitespace().collect::<Vec<_>>().join(" ");
    for part in [
        "shop.example.com/cart goes through the proxy to default/web, default/next",
        "route HTTPRoute default/canary rules[0]",
        "setting request timeout 5s",
        "filter RequestHeaderModifier set x-env: test",
        "backend default/web weight 9 (90%) http://web.default.svc.cluster.local:80",
        "backend default/next weight 1 (10%)",
    ] {
        assert!(shown.contains(part), "{part:?} is not in {shown}");
    }
}

#[test]
fn the_method_and_the_headers_pick_the_rule() {
    for (flags, route) in [
        ("-X POST -H X-Canary:yes -H Accept:*/*", "default/canary"),
        ("-X POST -H X-Canary:no", "default/web"),
        ("-H X-Canary:yes", "default/web"),
    ] {
        let explanation = explain(&format!("{flags} shop.example.com/cart"), &canary());
        assert_eq!(explanation["answers"][0]["route"]["name"], route, "{flags}");
        assert_eq!(explanation["served"], true);
    }
    assert_near_miss(
        &canary(),
        "default/canary",
        "it asks for method POST and header x-canary = yes",
    );
}

#[test]
fn a_bad_header_or_method_is_an_error() {
    for (flags, expected) in [
        ("-H X-Canary", "is not a header"),
        ("-H :yes", "is not a header"),
        ("-H Host:a.com", "put the hostname in the URL"),
        ("-X (", "invalid HTTP method"),
    ] {
        pipe(
            &format!("explain -f - {flags} shop.example.com"),
            shop::yaml(),
        )
        .assert_error(expected);
    }
}

#[test]
fn only_a_url_with_http_gets_the_redirect_to_https() {
    let on = |listener: &str| json!([{"name": "edge", "sectionName": listener}]);
    let upgrade = json!({"filters": [{"type": "RequestRedirect", "requestRedirect": {"scheme": "https", "statusCode": 301}}]});
    let input = shop::with_proxy().replace(
        "listeners: [",
        "listeners: [{name: https, protocol: HTTPS, port: 443}, ",
    ) + &shop::route("web", json!({"spec": {"parentRefs": on("https")}}))
        + &shop::route(
            "upgrade",
            json!({"spec": {"parentRefs": on("http"), "rules": [upgrade]}}),
        );
    let plain = explain("http://shop.example.com", &input);
    assert_eq!(plain["served"], false);
    assert_eq!(plain["answers"][0]["proxy"]["status"], 301);
    assert_eq!(explain("shop.example.com", &input)["served"], true);
    assert_near_miss(
        &input,
        "default/upgrade",
        "only visitors who came over http",
    );
}

#[test]
fn where_the_proxy_gets_everything_it_still_tells_what_is_served() {
    let input = shop::with_proxy();
    let served = explain("shop.example.com", &input);
    assert_eq!(
        served["answers"][0]["proxy"]["backends"][0]["name"],
        "default/web"
    );
    let other = explain("other.example.com", &input);
    assert_eq!(other["served"], false);
    assert_eq!(other["answers"][0]["proxy"]["status"], 404);
}

#[test]
fn a_path_that_could_slip_past_a_guard_answers_400() {
    let login = json!({"type": "ExternalAuth", "externalAuth": {"protocol": "HTTP", "backendRef": {"name": "web", "port": 80}, "http": {}}});
    let mut admin = prefix("/admin");
    admin["filters"] = json!([login]);
    let input = shop::with_proxy() + &shop::route("admin", json!({"spec": {"rules": [admin]}}));
    let explanation = explain("shop.example.com//admin", &input);
    assert_eq!(explanation["served"], false);
    assert_eq!(explanation["answers"][0]["proxy"]["status"], 400);
}

#[test]
fn a_wildcard_of_an_ingress_covers_one_label() {
    let scenario = include_str!("scenarios/ingress-wildcard.yaml");
    let explain = |host| pipe(&format!("explain {host} -o json -f -"), scenario).json();
    assert_eq!(
        explain("a.example.com")["answers"][0]["route"]["kind"],
        "Ingress"
    );
    let deeper = explain("a.b.example.com");
    assert_eq!(deeper["served"], false);
    assert_eq!(
        deeper["nearMisses"][0]["reason"],
        "it asks for a host of 3 labels"
    );
}

#[test]
fn it_says_who_may_enter_and_how_to_connect() {
    let answer = |scenario, url| {
        pipe(&format!("explain {url} -o json -f -"), scenario).json()["answers"][0].clone()
    };
    let login = |url| answer(include_str!("scenarios/access-guards.yaml"), url)["login"].clone();
    assert_eq!(login("app.example.com/"), serde_json::Value::Null);
    assert_eq!(
        login("app.example.com/admin/x"),
        "ops@example.com, group \"staff\", by AccessPolicy default/admin on app.example.com/admin"
    );
    assert_eq!(
        login("app.example.com/admin/hook"),
        "everyone, with no login, by AccessPolicy default/hook on app.example.com/admin/hook"
    );
    let client =
        answer(include_str!("scenarios/streams.yaml"), "git.example.com")["client"].clone();
    assert_eq!(
        client,
        "ssh -o ProxyCommand='cloudflared access ssh --hostname %h' git.example.com"
    );
}

/// The shop, with one Ingress for each pair of annotations and path.
fn with_ingresses(ingresses: &[(&str, Value, &str)]) -> String {
    let parameters = json!({"apiGroup": "gateway.networking.k8s.io", "kind": "Gateway", "scope": "Namespace", "namespace": "default", "name": "edge"});
    let class =
        json!({"spec": {"controller": "tunnelgate.dev/controller", "parameters": parameters}});
    let mut input = format!(
        "{}---\n{}\n",
        shop::with_proxy(),
        object("IngressClass", "cf", class)
    );
    for (name, annotations, path) in ingresses {
        let backend = json!({"service": {"name": "web", "port": {"number": 80}}});
        let paths =
            json!([{"path": path, "pathType": "ImplementationSpecific", "backend": backend}]);
        let spec = json!({"ingressClassName": "cf", "rules": [{"host": "shop.example.com", "http": {"paths": paths}}]});
        let ingress = object(
            "Ingress",
            name,
            json!({"metadata": {"annotations": annotations}, "spec": spec}),
        );
        input += &format!("---\n{ingress}\n");
    }
    input
}

#[test]
fn an_ingress_wins_and_loses_for_its_own_reasons() {
    let plain = with_ingresses(&[("cart", json!({}), "/cart")]);
    assert_near_miss(&plain, "default/web", "has the more specific path match");

    let pattern = json!({"nginx.ingress.kubernetes.io/use-regex": "true"});
    let guard = json!({"nginx.ingress.kubernetes.io/allowlist-source-range": "203.0.113.0/24"});
    let guarded = with_ingresses(&[
        ("all", pattern, "/(cart|checkout)"),
        ("cart", guard, "/cart"),
    ]);
    assert_near_miss(&guarded, "default/all", "has a guard");
}
