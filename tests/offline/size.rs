//! No route, however large or odd, harms another, and no guarded request falls to an open rule.

use serde_json::{Value, json};
use testbed::{World, cloudflare::TUNNEL, cloudflared, objects::*};

use crate::program::pipe;

struct Rendering(Value);

/// The routes come oldest first.
fn render(flags: &str, objects: impl IntoIterator<Item = Value>) -> Rendering {
    let mut all = World::base();
    all.push(service("other/a"));
    for (age, object) in objects.into_iter().enumerate() {
        let created = format!(
            "2025-01-01T{:02}:{:02}:{:02}Z",
            age / 3600,
            age / 60 % 60,
            age % 60
        );
        all.push(object.with(json!({"metadata": {"creationTimestamp": created}})));
    }
    let documents: String = all
        .iter()
        .map(|object| format!("---\n{object}\n"))
        .collect();
    let rendering = Rendering(pipe(&format!("render -o json -f - {flags}"), documents).json());
    assert_eq!(cloudflared::validate(rendering.config()), Ok(()));
    assert!(rendering.config().to_string().len() <= 1_000_000);
    rendering
}

impl Rendering {
    fn config(&self) -> &Value {
        &self.0["tunnels"][0]["config"]
    }

    /// The Service that gets a URL, or the status that answers it.
    fn answer(&self, url: &str) -> &str {
        let rules = items(&self.config()["ingress"]);
        let service = text(&cloudflared::first_match(rules, url).unwrap()["service"]);
        service
            .trim_start_matches("http_status:")
            .trim_start_matches("http://")
            .split('.')
            .next()
            .unwrap()
    }

    /// The names of the routes that have this condition with this reason.
    fn routes_with(&self, kind: &str, reason: &str) -> Vec<&str> {
        let has = |status: &&Value| {
            let mut conditions = items(&status["status"]["parents"][0]["conditions"]).iter();
            conditions.any(|condition| condition["type"] == kind && condition["reason"] == reason)
        };
        items(&self.0["statuses"])
            .iter()
            .filter(has)
            .map(|status| text(&status["name"]))
            .collect()
    }

    fn too_many(&self) -> Vec<&str> {
        self.routes_with("Accepted", "TooManyRules")
    }
}

fn paths(count: usize) -> impl Iterator<Item = Value> {
    (0..count).map(|number| rule("a", &format!("/{number}")))
}

fn expression(pattern: &str) -> Value {
    rule("b", pattern)
        .with(json!({"matches": [{"path": {"type": "RegularExpression", "value": pattern}}]}))
}

fn sixteen_hostnames(name: &str) -> Value {
    json!({"spec": {"hostnames": Value::from_iter((0..16).map(|number| format!("{name}-{number}.example.com")))}})
}

fn staff(audiences: usize) -> Value {
    let access =
        json!({"required": true, "teamName": "acme", "audTag": vec!["a".repeat(64); audiences]});
    object(
        "OriginSettings",
        "other/staff",
        json!({"spec": {"access": access}}),
    )
}

fn guarded(rule: Value) -> Value {
    let settings = json!({"group": "tunnelgate.dev", "kind": "OriginSettings", "name": "staff"});
    rule.with(json!({"filters": [{"type": "ExtensionRef", "extensionRef": settings}]}))
}

/// Replaces the class's config with one that has the proxy.
fn with_proxy() -> Value {
    let mut config = class_config(CLASS, json!({"tunnelID": TUNNEL}));
    config["spec"]["cloudflared"] = json!({});
    config
}

#[test]
fn the_proxy_needs_one_rule_however_many_routes_there_are() {
    let big = |name: &str| route(name, "", paths(16)).with(sixteen_hostnames(name));
    let rendering = render("--max-rules 10", [big("one"), big("two"), with_proxy()]);
    assert!(rendering.too_many().is_empty());
    assert_eq!(items(&rendering.config()["ingress"]).len(), 1);
}

#[test]
fn where_guards_differ_a_path_that_a_backend_could_misread_gets_400() {
    let rules = [rule("b", "/"), guarded(rule("a", "/admin"))];
    let rendering = render(
        "",
        [
            staff(1),
            service("other/b"),
            route("other/web", "app.example.com", rules),
        ],
    );
    let answer = |path| rendering.answer(&format!("app.example.com{path}"));
    for path in [
        "/x/../admin",
        "/./admin",
        "//admin",
        "/admin;x",
        "/%2e%2e/admin",
        "/x%2F..%2Fadmin",
        "/x%5Cadmin",
    ] {
        assert_eq!(answer(path), "400", "{path}");
    }
    for path in ["/admin/", "/admin/.well-known", "/admin/..x"] {
        assert_eq!(answer(path), "a", "{path}");
    }
}

#[test]
fn a_table_stays_within_its_secret_at_the_cost_of_what_packs_worst() {
    let mut random = fastrand::Rng::with_seed(1);
    let stamped = |name: String, value: &mut dyn FnMut() -> String| {
        let set = (0..16).map(|number| json!({"name": format!("x-{number}"), "value": value()}));
        let changes = json!({"set": Value::from_iter(set)});
        let filter = json!({"type": "ResponseHeaderModifier", "responseHeaderModifier": changes});
        let hostname = format!("{}.example.com", name.replace('/', "."));
        route(
            &name,
            &hostname,
            [rule("a", "/").with(json!({"filters": [filter]}))],
        )
    };
    let mut noise = || String::from_iter((0..4000).map(|_| random.alphanumeric()));
    let mut routes: Vec<_> = (0..20)
        .map(|n| stamped(format!("other/noisy{n}"), &mut noise))
        .collect();
    routes.extend((0..25).map(|n| stamped(format!("plain{n}"), &mut || "a".repeat(4000))));
    let rendering = render("", routes.into_iter().chain([with_proxy()]));
    assert_eq!(rendering.too_many(), ["noisy18", "noisy19"]);
}

#[test]
fn a_table_holds_100_000_matches() {
    let eight = |rule: usize| {
        let path = |number| json!({"path": {"value": format!("/{rule}/{number}")}});
        testbed::objects::rule("a", "/")
            .with(json!({"matches": Value::from_iter((0..8).map(path))}))
    };
    let wide = |name: String| route(&name, "", (0..16).map(eight)).with(sixteen_hostnames(&name));
    let routes = (0..50).map(|number| wide(format!("wide{number}")));
    let rendering = render("", routes.chain([with_proxy()]));
    assert_eq!(rendering.too_many(), ["wide48", "wide49"]);
}

#[test]
fn a_deep_or_explosive_expression_costs_only_its_match() {
    let deep = (244..253).map(|depth| format!("/{}a{}", "(".repeat(depth), ")".repeat(depth)));
    let explosive = format!("/(?:{}){{1000}}", "(a*)".repeat(250));
    let odd = deep
        .chain([explosive])
        .enumerate()
        .map(|(number, pattern)| {
            route(
                &format!("odd{number}"),
                &format!("odd{number}.example.com"),
                [expression(&pattern), rule("a", "/b")],
            )
        });
    let documents = World::base()
        .into_iter()
        .chain(odd)
        .map(|object| format!("---\n{object}\n"));
    let rendering = Rendering(pipe("render -o json -f -", String::from_iter(documents)).json());
    assert_eq!(rendering.routes_with("Accepted", "Accepted").len(), 10);
    assert_eq!(
        rendering.routes_with("PartiallyInvalid", "UnsupportedValue"),
        ["odd6", "odd7", "odd8", "odd9"]
    );
    assert_eq!(items(&rendering.config()["ingress"]).len(), 1 + 6 + 10 + 1);
}

#[test]
fn expressions_are_bounded_for_the_whole_tunnel_and_plain_routes_stay() {
    let large =
        |name: &str| route(name, "", [expression("/[a-z]{1,1000}")]).with(sixteen_hostnames(name));
    let routes = (0..9).map(|number| large(&format!("large{number}")));
    let rendering = render(
        "",
        routes.chain([route("web", "web.example.com", [rule("a", "/")])]),
    );
    assert_eq!(rendering.too_many(), ["large7", "large8"]);
}

#[test]
fn a_config_stays_within_a_megabyte_at_the_cost_of_the_largest_namespace() {
    let long = |number| rule("a", &format!("/{number}/{}", "é&".repeat(20)));
    let wide = |name: String| {
        route(&format!("other/{name}"), "", (0..16).map(long)).with(sixteen_hostnames(&name))
    };
    let routes = (0..14).map(|number| wide(format!("wide{number:02}")));
    let rendering = render(
        "",
        routes.chain([route("web", "web.example.com", [rule("a", "/")])]),
    );
    assert_eq!(
        rendering.too_many(),
        ["wide10", "wide11", "wide12", "wide13"]
    );
}

#[test]
fn an_old_route_that_grows_evicts_no_other_team() {
    let routes = [
        route("other/old", "old.example.com", paths(6)),
        route("other/new", "new.example.com", paths(1)),
        route("web", "web.example.com", paths(4)),
    ];
    assert_eq!(render("--max-rules 13", routes.clone()).too_many(), [""; 0]);
    assert_eq!(render("--max-rules 12", routes.clone()).too_many(), ["new"]);
    assert_eq!(render("--max-rules 11", routes.clone()).too_many(), ["old"]);
    // No newer route of its own can make room for one that is too large by itself.
    assert_eq!(render("--max-rules 7", routes).too_many(), ["old"]);
}

#[test]
fn a_shadowed_copy_does_not_take_the_place_of_a_refused_route() {
    let routes = [
        route("other/big", "big.example.com", paths(8)),
        route("copy", "big.example.com", paths(8)),
        route("infra/web", "web.example.com", paths(3)),
    ];
    assert_eq!(render("--max-rules 10", routes).too_many(), ["copy", "big"]);
}

#[test]
fn a_guarded_route_that_is_too_large_leaves_503s_in_its_place() {
    let admin = route("other/admin", "", paths(16).map(guarded)).with(sixteen_hostnames("app"));
    let rendering = render(
        "",
        [
            staff(60),
            admin,
            route("open", "*.example.com", [rule("b", "/")]),
        ],
    );
    assert_eq!(rendering.too_many(), ["admin"]);
    assert_eq!(
        ["app-3.example.com/7", "app-3.example.com/x"].map(|url| rendering.answer(url)),
        ["503", "b"]
    );
}

#[test]
fn where_those_do_not_fit_its_hostname_is_closed() {
    let admin = route("other/admin", "app.example.com", paths(8).map(guarded));
    let open = route("open", "*.example.com", [rule("b", "/")]);
    let rendering = render("--max-rules 5", [staff(1), admin.clone(), open]);
    let answers = [
        "app.example.com/7",
        "app.example.com/x",
        "www.example.com/7",
    ]
    .map(|url| rendering.answer(url));
    assert_eq!(answers, ["503", "503", "b"]);
    // With no open rule, the 404 is as safe.
    assert_eq!(
        render("--max-rules 5", [staff(1), admin]).answer("app.example.com/7"),
        "404"
    );
}

#[test]
fn guarded_routes_are_not_closed_for_nothing() {
    let small = |number| {
        route(
            &format!("other/r{number}"),
            &format!("r{number}.example.com"),
            paths(1).map(guarded),
        )
    };
    let routes = (0..5)
        .map(small)
        .chain([staff(1), route("other/open", "*.example.com", paths(1))]);
    assert_eq!(render("--max-rules 7", routes).too_many(), ["open"]);
}

#[test]
fn a_guarded_rule_that_cannot_be_written_opens_nothing() {
    let open = route("open", "app.example.com", [rule("b", "/")]);
    let admin = |rule| route("other/admin", "app.example.com", [rule]);
    let oversized = expression(&format!("/admin/(?:{}){{1000}}", "(a*)".repeat(9)));
    for lost in [oversized, expression("/admin/[a&&b]")] {
        let rendering = render("", [staff(1), open.clone(), admin(guarded(lost.clone()))]);
        assert_eq!(rendering.answer("app.example.com/admin/a"), "503");
        assert_eq!(
            render("", [open.clone(), admin(lost)]).answer("app.example.com/admin/a"),
            "b"
        );
    }

    let mut refused = guarded(rule("a", "/admin"));
    refused["filters"]
        .as_array_mut()
        .unwrap()
        .push(json!({"type": "CORS", "cors": {}}));
    let rendering = render("", [staff(1), open, admin(refused)]);
    assert_eq!(
        ["app.example.com/admin", "app.example.com/"].map(|url| rendering.answer(url)),
        ["503", "b"]
    );
}

#[test]
fn a_route_that_is_being_deleted_yields_to_its_replacement() {
    let held = json!({"metadata": {"deletionTimestamp": "2025-06-01T00:00:00Z", "finalizers": ["example.com/hold"]}});
    let old = route(
        "old",
        "app.example.com",
        [rule("a", "/"), rule("a", "/kept")],
    )
    .with(held);
    let rendering = render("", [old, route("new", "app.example.com", [rule("b", "/")])]);
    assert_eq!(rendering.answer("app.example.com/"), "b");
}

/// The peak memory, in kB, of rendering 40 routes that all have the same 128 matches.
#[cfg(target_os = "linux")]
fn peak_memory(listeners: usize) -> usize {
    use std::io::Read;

    let listener = |number| json!({"name": format!("l{number}"), "hostname": format!("*.l{number}.example.com"), "protocol": "HTTP", "port": 80});
    let listeners = Value::from_iter((0..listeners).map(listener));
    let gateway = gateway("default/edge", CLASS).with(json!({"spec": {"listeners": listeners}}));
    let everywhere = parent("default/edge").with(json!({"spec": {"hostnames": null}}));
    let copies = (0..40)
        .map(|number| route(&format!("copy{number}"), "", paths(128)).with(everywhere.clone()));
    // Its rules alone print more than a pipe holds.
    let long = (0..16).map(|number| rule("a", &format!("/{number}{}", "x".repeat(900))));
    let hostnames = Value::from_iter((0..8).map(|number| format!("long{number}.l0.example.com")));
    let filler = route("filler", "", long)
        .with(parent("default/edge"))
        .with(json!({"spec": {"hostnames": hostnames}}));
    let all = World::base()
        .into_iter()
        .chain([gateway, filler])
        .chain(copies);
    let sandbox = crate::program::Sandbox::new().with(
        "all.yaml",
        String::from_iter(all.map(|it| format!("---\n{it}\n"))),
    );
    let mut command = sandbox.command("render -o json -f all.yaml");
    let mut child = command.stderr(std::process::Stdio::null()).spawn().unwrap();
    // It prints once it has done all its work, and cannot exit before that is read.
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    assert!(child.wait_with_output().unwrap().status.success());
    status
        .split_once("VmHWM:")
        .unwrap()
        .1
        .split_whitespace()
        .next()
        .unwrap()
        .parse()
        .unwrap()
}

#[test]
#[cfg(target_os = "linux")]
fn matches_that_lose_cost_no_memory() {
    let (few, many) = (peak_memory(4), peak_memory(64));
    assert!(many < few + 12_000, "{few} kB grew to {many} kB");
}

#[test]
fn routes_that_are_part_open_and_part_guarded_crowd_out_no_other_team() {
    let mixed = |number| {
        let rules = [rule("a", "/"), guarded(rule("a", "/admin"))];
        route(
            &format!("other/r{number}"),
            &format!("r{number}.example.com"),
            rules,
        )
    };
    let routes = [staff(1), route("web", "web.example.com", paths(1))]
        .into_iter()
        .chain((0..7).map(mixed));
    assert_eq!(
        render("--max-rules 15", routes).too_many(),
        ["r4", "r5", "r6"]
    );
}

#[test]
fn where_only_503s_could_replace_the_excess_the_open_rule_above_them_goes() {
    let small = |number| {
        route(
            &format!("other/r{number}"),
            &format!("r{number}.example.com"),
            paths(1).map(guarded),
        )
    };
    let theirs = [
        staff(1),
        route("apart", "example.org", paths(1)),
        route("open", "*.example.com", paths(1)),
    ];
    let rendering = render("--max-rules 7", theirs.into_iter().chain((0..5).map(small)));
    assert_eq!(rendering.too_many(), ["open", "r4"]);
}

#[test]
fn a_namespace_gives_up_its_other_routes_before_it_closes_a_shared_hostname() {
    let routes = [
        staff(1),
        route("shop", "app.example.com", [rule("b", "/shop")]),
        route("other/big", "big.example.com", paths(6)),
        route("other/admin", "app.example.com", paths(3).map(guarded)),
    ];
    assert_eq!(render("--max-rules 9", routes).too_many(), ["big"]);
}

#[test]
fn a_guarded_match_on_a_method_closes_its_path() {
    let post = json!({"matches": [{"path": {"value": "/admin"}, "method": "POST"}]});
    let rules = [
        rule("a", "/"),
        rule("a", "/admin"),
        guarded(rule("a", "/admin").with(post)),
    ];
    let rendering = render("", [staff(1), route("other/app", "app.example.com", rules)]);
    assert_eq!(
        ["app.example.com/admin", "app.example.com/"].map(|url| rendering.answer(url)),
        ["503", "a"]
    );
}
