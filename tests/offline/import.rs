//! `import`: what it prints is rendered, and judged against the original by the testbed's cloudflared.

use proptest::{collection::vec, prelude::*, sample::select};
use serde_json::{Value, json};
use testbed::{
    cloudflared, manifests,
    objects::*,
    random::{self, documents},
};

use crate::program::{Outcome, pipe, render};

fn import(config: impl ToString) -> Outcome {
    pipe("import --gateway infra/edge -f -", config.to_string())
}

/// The rules that the output gives in a cluster that has the Services.
fn rules(imported: &Outcome) -> Vec<Value> {
    let config = class_config(
        CLASS,
        json!({"provision": {"namePrefix": "prod"}, "allowExternalName": true}),
    );
    let own_namespace =
        json!({"spec": {"listeners": [{"name": "http", "protocol": "HTTP", "port": 80}]}});
    let mut objects = vec![
        config,
        class(CLASS),
        gateway(GATEWAY, CLASS).with(own_namespace),
    ];
    objects.extend([
        service("a"),
        service_on("shop/b", 8080),
        service_on("infra/c", 443),
    ]);
    objects.extend(manifests::parse(&imported.stdout));
    render(documents(&objects)).rules()
}

/// Each service as a config may have it, and the start of what it must become.
const SERVICES: [(&str, &str); 11] = [
    (
        "http://a.default.svc.cluster.local",
        "http://a.default.svc.cluster.local:80",
    ),
    (
        "ws://a.default.svc:80",
        "http://a.default.svc.cluster.local:80",
    ),
    ("http://b.shop:8080", "http://b.shop.svc.cluster.local:8080"),
    ("http://c:443", "http://c.infra.svc.cluster.local:443"),
    (
        "https://c.infra.svc.cluster.local",
        "https://c.infra.svc.cluster.local:443",
    ),
    ("http://192.0.2.7:81", "http://external-192-0-2-7-"),
    ("https://nas.lan:5001", "https://nas.lan:5001"),
    ("http://app.dev.:81", "http://app.dev:81"),
    (
        "http://b.shop.svc.clusterset.local",
        "http://b.shop.svc.clusterset.local:80",
    ),
    ("http_status:404", "http_status:404"),
    ("http_status:500", "http_status:500"),
];
const HOSTNAMES: [&str; 6] = [
    "a.example.com",
    "a.example.com",
    "b.x.example.com",
    "*.example.com",
    "*.x.example.com",
    "",
];
const PATTERNS: [&str; 14] = [
    "",
    "",
    "^/a(/|$)",
    "^/a/b(/|$)",
    "^/a$",
    "^/a/b$",
    "^/a",
    "/b",
    r"\.png$",
    "^/a|b$",
    "(?i)^/A/",
    "^/$",
    "^/(a|c)/",
    "^/.*",
];
const HOSTS: [&str; 5] = [
    "a.example.com",
    "b.x.example.com",
    "c.x.example.com",
    "d.example.com",
    "example.org",
];
const PATHS: [&str; 12] = [
    "/",
    "/a",
    "/a/",
    "/ab",
    "/a/b",
    "/a/b/c.png",
    "/A/b",
    "/b",
    "/c/b",
    "/c.png",
    "/x%0A/b",
    "/a%0A",
];

fn options() -> impl Strategy<Value = Value> {
    let access = json!({"access": {"required": true, "teamName": "acme", "audTag": ["t"]}});
    select(vec![
        json!({}),
        json!({}),
        json!({"connectTimeout": 5, "noTLSVerify": true}),
        json!({"noTLSVerify": false, "httpHostHeader": "inner"}),
        access,
    ])
}

fn config() -> impl Strategy<Value = Value> {
    let service = || select(SERVICES.map(|(written, _)| written).to_vec());
    let rule = (select(HOSTNAMES.to_vec()), select(PATTERNS.to_vec()), service(), options())
        .prop_filter("only the last rule may take everything", |rule| (rule.0, rule.1) != ("", ""))
        .prop_map(|(hostname, path, service, options)| json!({"hostname": hostname, "path": path, "service": service, "originRequest": options}));
    (
        vec(rule, 0..10),
        prop_oneof![Just("http_status:404"), service()],
        options(),
    )
        .prop_map(|(mut rules, last, defaults)| {
            rules.push(json!({"service": last}));
            json!({"ingress": rules, "originRequest": defaults})
        })
}

proptest! {
    #![proptest_config(random::config())]

    #[test]
    fn every_url_keeps_its_origin_and_options(config in config()) {
        let imported = import(&config);
        let is_whole = imported.code == Some(0);
        let mut problems = imported.stderr.lines().filter(|line| line.starts_with("problem"));
        prop_assert!(problems.all(|line| line.contains("http_status:404")), "{imported:?}");
        let made = rules(&imported);
        for url in HOSTS.iter().flat_map(|host| PATHS.map(|path| format!("{host}{path}"))) {
            let old = cloudflared::first_match(items(&config["ingress"]), &url).unwrap();
            let new = cloudflared::first_match(&made, &url).unwrap();
            let (_, wanted) = SERVICES.iter().find(|(written, _)| old["service"] == *written).unwrap();
            let stands_in = !is_whole && *wanted == "http_status:404" && new["service"] == "http_status:500";
            prop_assert!(text(&new["service"]).starts_with(wanted) || stands_in, "{url} goes to {new}");
            if !wanted.starts_with("http_status") {
                let defaults = config["originRequest"].clone().with(json!({"access": null}));
                let wanted = defaults.with(old.get("originRequest").cloned().unwrap_or(json!({})));
                prop_assert_eq!(new.get("originRequest").cloned().unwrap_or(json!({})), wanted, "{}", url);
            }
        }
    }
}

#[test]
fn a_file_as_people_write_it_is_carried_over() {
    let config = "\u{feff}tunnel: home\r
originRequest: {connectTimeout: 1m30s, access: {required: true, teamName: acme}}\r
ingress:\r
- {hostname: nas.example.com, service: 'https://192.0.2.7', originRequest: {http2Origin: yes}}\r
- {hostname: nas.example.com, path: ^/never, service: 'unix:/run/app.sock'}\r
- {hostname: bücher.example.com, service: 'http://a.default', originRequest: {access: {teamName: acme}}}\r
- service: http_status:404\r
";
    let imported = import(config);
    assert_eq!(imported.code, Some(0), "{imported:?}");
    for note in [
        "top-level originRequest.access",
        "ingress[1]",
        "a.default for default/a",
    ] {
        assert!(imported.stderr.contains(note), "{imported:?}");
    }
    let made = rules(&imported);
    let options = |url| &cloudflared::first_match(&made, url).unwrap()["originRequest"];
    assert_eq!(
        *options("nas.example.com"),
        json!({"connectTimeout": 90, "http2Origin": true, "originServerName": "192.0.2.7"})
    );
    assert_eq!(
        *options("xn--bcher-kva.example.com"),
        json!({"connectTimeout": 90})
    );
    let slices = manifests::parse(&imported.stdout)
        .into_iter()
        .filter(|it| it["kind"] == "EndpointSlice");
    assert_eq!(
        Value::from_iter(slices.map(|it| it["endpoints"].clone())),
        json!([[{"addresses": ["192.0.2.7"]}]])
    );
}

#[test]
fn a_rule_that_cannot_be_carried_over_is_named_and_opens_nothing() {
    for (rule, cause) in [
        (
            json!({"service": "http_status:403"}),
            "cannot answer with a status",
        ),
        (
            json!({"service": "http_status:404"}),
            "cannot answer with a status",
        ),
        (
            json!({"service": "http://localhost:3000"}),
            "the machine that cloudflared ran on",
        ),
        (
            json!({"service": "unix:/run/app.sock"}),
            "not a host and port",
        ),
        (json!({"service": "ssh://c"}), "no wildcard, and no path"),
        (json!({"service": "hello_world"}), "not a host and port"),
        (
            json!({"service": "https://c", "originRequest": {"caPool": "/ca.pem"}}),
            "BackendTLSPolicy",
        ),
        (
            json!({"service": "http://c", "originRequest": {"tlsTimeout": "500ms"}}),
            "whole number of seconds",
        ),
        (
            json!({"service": "http://c", "path": r"\Q/admin\E"}),
            "its path cannot be used",
        ),
    ] {
        let first = json!({"hostname": "a.example.com", "path": "^/admin"}).with(rule);
        let imported = import(json!({"ingress": [first, {"service": "http://a.default"}]}));
        assert_eq!(imported.code, Some(1), "{imported:?}");
        assert!(
            imported.stderr.contains("problem: ingress[0]") && imported.stderr.contains(cause),
            "{imported:?}"
        );
        let made = rules(&imported);
        assert_eq!(
            ["a.example.com/admin", "b.example.com/admin"]
                .map(|url| cloudflared::backend(&made, url)),
            ["500", "a"]
        );
    }
}

#[test]
fn ssh_and_tcp_rules_take_their_hostnames() {
    let imported = import(json!({"ingress": [
        {"hostname": "git.example.com", "service": "ssh://192.0.2.7"},
        {"hostname": "db.example.com", "service": "tcp://b.shop:8080"},
        {"service": "http_status:404"},
    ]}));
    assert_eq!(imported.code, Some(0), "{imported:?}");
    let made = rules(&imported);
    assert_eq!(
        cloudflared::service(&made, "db.example.com"),
        "tcp://b.shop.svc.cluster.local:8080"
    );
    let ssh = cloudflared::service(&made, "git.example.com");
    assert!(
        ssh.starts_with("ssh://external-192-0-2-7-") && ssh.ends_with(":22"),
        "{ssh}"
    );
}

#[test]
fn order_holds_across_the_routes_of_one_hostname() {
    let rule = |length: usize| {
        let path = format!("^/{}", "x".repeat(length));
        json!({"hostname": "a.example.com", "path": path, "service": SERVICES[length % 2 * 2].0})
    };
    let all = (1..=40)
        .rev()
        .map(rule)
        .chain([json!({"service": "http_status:404"})]);
    let imported = import(json!({"ingress": Value::from_iter(all)}));
    assert_eq!(imported.code, Some(0), "{imported:?}");
    let made = rules(&imported);
    for length in 1..=40 {
        assert_eq!(
            cloudflared::backend(&made, &format!("a.example.com/{}", "x".repeat(length))),
            ["a", "b"][length % 2]
        );
    }
}

#[test]
fn what_is_no_config_is_an_error() {
    import("tunnel: home").assert_error("has no ingress rules");
    import("ingress: [{hostname: a.example.com, service: 'http://a'}]")
        .assert_error("the last rule must match every request");
    import("ingress: [{hostname: [a]}]").assert_error("ingress[0]");
    pipe("import --gateway infra/edge", "").assert_error("-f, or a tunnel with --tunnel-id");
    pipe("import --gateway edge -f -", "").assert_error("NAMESPACE/NAME");
}

#[test]
fn a_config_is_found_in_a_config_map_and_in_a_charts_values() {
    let first = json!({"hostname": "a.example.com", "service": "http://a.default:80"});
    let config = json!({"ingress": [first, {"service": "http_status:404"}]});
    let text = "tunnel: x\ningress:\n- {hostname: a.example.com, service: 'http://a.default:80'}\n- service: http_status:404\n";
    let config_map = |name| object("ConfigMap", name, json!({"data": {"config.yaml": text}}));
    let expected = import(&config).stdout;
    assert!(expected.contains("a.example.com"));
    for kept in [
        documents(&[service("a"), config_map("cloudflared")]),
        json!({"cloudflare": {"tunnelName": "x", "ingress": [first]}, "ingress": {"enabled": false}}).to_string(),
        json!({"kind": "HelmRelease", "spec": {"values": {"configMaps": {"config": {"data": {"config.yaml": text}}}}}}).to_string(),
    ] {
        assert_eq!(import(&kept).stdout, expected, "{kept}");
    }
    let short = object(
        "ConfigMap",
        "shop/config",
        json!({"data": {"config.yaml": text.replace("a.default", "a")}}),
    );
    assert!(import(short).stdout.contains("namespace: shop"));
    import(documents(&[config_map("one"), config_map("two")]))
        .assert_error("several configs (one.data.config.yaml, two.data.config.yaml)");
}

#[test]
fn private_routing_gets_a_note() {
    let outcome = import(
        json!({"warp-routing": {"enabled": true}, "ingress": [{"service": "http_status:404"}]}),
    );
    assert!(
        outcome.stderr.contains("write a PrivateRoute"),
        "{outcome:?}"
    );
}
