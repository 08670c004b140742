//! The commands that read a cluster: `explain`, `diff`, `check` and `release`, on sound set-ups and on broken ones.

use std::{fs, net::TcpListener, process::Command, thread};

use serde_json::{Value, json};
use tempfile::NamedTempFile;
use testbed::{
    World,
    cloudflare::{ACCOUNT, Access, Call, Fault, TOKEN, TUNNEL, Token, ZONE},
    kubernetes::{User, crds},
    objects::*,
};

use crate::{
    PROGRAM,
    adoption::{always_proxied, left_by_a_proxy},
    dns::site,
    expose::{self, exposed},
    private_routes::{DB, address, consent, database, routes_are},
    provision::{NAME, is_live, provisioning},
    world,
};

const COMMANDS: [&str; 4] = ["explain app.example.com", "diff", "check", "release"];

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    stdout: String,
    pub stderr: String,
}

impl Run {
    /// Whatever else it does, no command may show a token or send colour to a pipe.
    #[track_caller]
    fn of(world: &World, command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let mut hidden: Vec<String> = world
            .cloudflare
            .tunnels()
            .iter()
            .map(|tunnel| tunnel.token())
            .collect();
        hidden.extend([TOKEN, "-api-token", "\u{1b}"].map(String::from));
        hidden.iter().for_each(|it| {
            assert!(
                !stdout.contains(it) && !stderr.contains(it),
                "{stdout}{stderr}"
            )
        });
        println!(
            "$ {:?}\n{stdout}{stderr}",
            command.get_args().collect::<Vec<_>>()
        );
        Self {
            code: output.status.code().unwrap(),
            stdout,
            stderr,
        }
    }

    /// Checks the exit code, and that each of `parts` is in the output, whatever the width of its columns.
    #[track_caller]
    pub fn says(&self, code: i32, parts: &[&str]) -> &Self {
        let (shown, other) = if code == 2 {
            (&self.stderr, self.stdout.as_str())
        } else {
            (&self.stdout, "")
        };
        assert_eq!((self.code, other), (code, ""), "{self:#?}");
        let shown = shown.split_whitespace().collect::<Vec<_>>().join(" ");
        parts
            .iter()
            .for_each(|part| assert!(shown.contains(part), "{part:?} is not in {self:#?}"));
        self
    }

    #[track_caller]
    pub fn json(&self, code: i32) -> Value {
        serde_json::from_str(&self.says(code, &[]).stdout).unwrap()
    }
}

#[track_caller]
pub fn run(world: &World, line: &str) -> Run {
    Run::of(world, world.command().args(line.split(' ')))
}

#[track_caller]
pub fn run_as_limited(world: &World, line: &str) -> Run {
    Run::of(
        world,
        world
            .command()
            .args(line.split(' '))
            .arg("--kubeconfig")
            .arg(world.cluster.kubeconfig(User::Limited)),
    )
}

fn file(text: impl ToString) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, text.to_string()).unwrap();
    file
}

fn config(spec: Value) -> Value {
    class_config(
        CLASS,
        json!({"accountId": ACCOUNT, "tunnelID": TUNNEL, "dns": {"enabled": true}}).with(spec),
    )
}

/// The base with DNS and one site, then `objects`. No daemon runs.
fn set_up(world: &World, objects: impl IntoIterator<Item = Value>) {
    world.cluster.apply(
        World::base()
            .into_iter()
            .chain([config(json!({})), site("app.example.com")])
            .chain(objects),
    );
}

/// Lets a daemon publish what is there, and stops it.
fn publish(world: &World, route: &str) {
    let daemon = world.start(&[]);
    world.has(
        "HTTPRoute",
        route,
        &["Programmed=True", "tunnelgate.dev/DNSReady=True"],
    );
    world.has("Gateway", GATEWAY, &["tunnelgate.dev/Adopted=True"]);
    assert!(daemon.terminate().success());
}

/// Gives the user `limited` these verbs on every resource of these API groups, but on no Secret.
fn allow_limited(world: &World, verbs: &[&str]) {
    let groups = [
        "gateway.networking.k8s.io",
        "tunnelgate.dev",
        "discovery.k8s.io",
        "apiextensions.k8s.io",
    ];
    let rules = json!([
        {"apiGroups": groups, "resources": ["*"], "verbs": verbs},
        {"apiGroups": [""], "resources": ["services", "namespaces"], "verbs": verbs},
    ]);
    let binding = json!({
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "limited"},
        "subjects": [{"apiGroup": "rbac.authorization.k8s.io", "kind": "User", "name": "limited"}],
    });
    let role = object("ClusterRole", "limited", json!({"rules": rules}));
    world
        .cluster
        .apply([role, object("ClusterRoleBinding", "limited", binding)]);
    let review = json!({"spec": {"user": "limited", "resourceAttributes": {"verb": verbs.last(), "resource": "services"}}});
    testbed::until("the binding is in force", || {
        let (_, answer) = world.cluster.request(
            "POST",
            "/apis/authorization.k8s.io/v1/subjectaccessreviews",
            Some(&review),
        );
        answer["status"]["allowed"] == true
    });
}

fn results(checks: &Value) -> Vec<String> {
    items(checks)
        .iter()
        .map(|it| format!("{} {}", text(&it["result"]), text(&it["check"])))
        .collect()
}

#[test]
fn explain_follows_a_url_through_every_hop() {
    let world = world();
    set_up(
        &world,
        [route("api", "app.example.com", [rule("b", "/api")])],
    );
    let url = "explain https://app.example.com/apiary?x=1";
    run(&world, url).says(
        0,
        &[
            "app.example.com/apiary goes to http://a.default.svc.cluster.local:80",
            "Near misses HTTPRoute default/api",
            "FAIL DNS record app.example.com has none yet; see the route's DNSReady",
            "FAIL remote rule the tunnel has no rules",
            "FAIL connector no cloudflared is connected",
            "FAIL endpoint Service default/a has none that is ready",
        ],
    );

    publish(&world, "api");
    world
        .cloudflare
        .tunnel(TUNNEL, |tunnel| tunnel.connectors = 2);
    let endpoint = |address: &str, ready: bool| json!({"addresses": [address], "conditions": {"ready": ready}});
    world.cluster.apply([object(
        "EndpointSlice",
        "a-1",
        json!({
            "metadata": {"labels": {"kubernetes.io/service-name": "a"}},
            "addressType": "IPv4",
            "endpoints": [endpoint("192.0.2.1", true), endpoint("192.0.2.2", false)],
        }),
    )]);
    run(&world, url).says(
        0,
        &[
            "ok connector 2 connected",
            "ok endpoint Service default/a has 1 ready",
        ],
    );
    let json = run(&world, &format!("{url} -o json")).json(0);
    let answer = &json["answers"][0];
    assert_eq!(
        (&json["served"], &answer["tunnel"]),
        (&json!(true), &json!(TUNNEL))
    );
    assert_eq!(
        answer["route"],
        json!({"kind": "HTTPRoute", "name": "default/app.example.com", "rule": 0})
    );
    assert_eq!(
        results(&answer["checks"]),
        [
            "ok DNS record",
            "ok remote rule",
            "ok connector",
            "ok endpoint"
        ]
    );

    world
        .cluster
        .apply([route("api", "app.example.com", [rule("b", "/apiary")])]);
    run(&world, url).says(
        0,
        &[
            "goes to http://b.default",
            "FAIL remote rule",
            "see `tunnelgate diff`",
        ],
    );
    assert_eq!(
        run(&world, "explain other.example.com -o json").json(0)["served"],
        false
    );
}

#[test]
fn explain_reads_remote_rules_as_cloudflared_does_or_warns() {
    let world = world();
    set_up(&world, []);
    let access = json!({"access": {"required": true, "teamName": "acme", "audTag": ["staff"]}});
    let ingress = json!([
        {"path": "^/admin", "service": "http://admin", "originRequest": access},
        {"path": "/users/{id}", "service": "http://users"},
        {"service": "http_status:404"},
    ]);
    world
        .cloudflare
        .set_config(TUNNEL, json!({"ingress": ingress}));
    run(&world, "explain app.example.com/%61dmin")
        .says(0, &["Cloudflare's is * ^/admin -> http://admin"]);
    run(&world, "explain app.example.com/a")
        .says(0, &["warn remote rule cannot tell whether * /users/{id}"]);
}

#[test]
fn explain_says_what_is_wrong_with_a_names_dns() {
    let world = world();
    set_up(
        &world,
        [site("*.shop.example.com"), site("app.example.org")],
    );
    publish(&world, "any.shop.example.com");
    world
        .cloudflare
        .add_record(ZONE, "A", "old.shop.example.com", "192.0.2.1");
    world
        .cloudflare
        .add_record(ZONE, "TXT", "eu.shop.example.com", "text");
    for (host, finding) in [
        (
            "us.shop.example.com",
            "ok DNS record *.shop.example.com points at the tunnel",
        ),
        (
            "old.shop.example.com",
            "FAIL DNS record old.shop.example.com is A 192.0.2.1; it must be a proxied CNAME",
        ),
        (
            "eu.shop.example.com",
            "FAIL DNS record the TXT record of eu.shop.example.com hides the wildcard",
        ),
        (
            "de.eu.shop.example.com",
            "FAIL DNS record the TXT record of eu.shop.example.com hides the wildcard",
        ),
        (
            "other.example.com",
            "FAIL DNS record other.example.com has none, as no route names it",
        ),
        (
            "app.example.org",
            "FAIL DNS record the token sees no zone for app.example.org; add the zone",
        ),
    ] {
        run(&world, &format!("explain {host}")).says(0, &[finding]);
    }

    world.cluster.apply([config(json!({"dns": null}))]);
    run(&world, "explain other.example.com").says(0, &["has none; turn on dns"]);
    run(&world, "explain app.example.org").says(0, &["warn DNS record not looked for"]);
}

#[test]
fn explain_serves_someone_who_may_not_read_the_token() {
    let world = world();
    set_up(&world, []);
    allow_limited(&world, &["list"]);
    let explained = run_as_limited(&world, "explain app.example.com");
    explained.says(
        0,
        &[
            "goes to http://a.default",
            "warn Cloudflare no API token",
            "a user who may get it",
            "FAIL endpoint",
        ],
    );
    assert!(
        !explained.stdout.contains("stays as it is"),
        "{explained:#?}"
    );
}

#[test]
fn diff_shows_what_a_sync_would_change() {
    let world = world();
    set_up(&world, []);
    run(&world, "diff").says(
        1,
        &[
            &format!("Tunnel {TUNNEL} (infra/edge)"),
            "+ app.example.com",
            "+ * http_status:404",
        ],
    );
    publish(&world, "app.example.com");
    run(&world, "diff").says(0, &["no change"]);
    assert_eq!(run(&world, "diff -o json").json(0)["equal"], true);

    world.cluster.apply([route(
        "app.example.com",
        "new.example.com",
        [rule("b", "/")],
    )]);
    let text = run(&world, "diff");
    text.says(
        1,
        &[
            "- app.example.com http://a.default",
            "+ new.example.com http://b.default",
        ],
    );
    assert!(!text.stdout.contains("Nothing is written"), "{text:#?}");
    let json = run(&world, "diff -o json").json(1);
    let changes = items(&json["tunnels"][0]["changes"])
        .iter()
        .map(|it| json!([it["action"], it["rule"]["hostname"]]));
    assert_eq!(
        Value::from_iter(changes),
        json!([["remove", "app.example.com"], ["add", "new.example.com"]])
    );

    world.cluster.apply([config(json!({"paused": true}))]);
    run(&world, "diff").says(1, &["is paused; unset spec.paused"]);
}

#[test]
fn diff_and_check_say_when_adoption_would_wait() {
    let world = world();
    let rules = json!([{"hostname": "legacy.example.com", "service": "http://legacy"}, {"service": "http_status:404"}]);
    world
        .cloudflare
        .set_config(TUNNEL, json!({"ingress": rules}));
    set_up(&world, []);
    for command in ["diff", "check"] {
        run(&world, command).says(
            1,
            &[
                "The tunnel serves legacy.example.com",
                "unmanagedHostnames",
                "adopt: true",
            ],
        );
    }

    world.cluster.apply([config(
        json!({"unmanagedHostnames": ["legacy.example.com"]}),
    )]);
    assert!(
        !run(&world, "diff")
            .says(1, &["+ app.example.com"])
            .stdout
            .contains("legacy")
    );
    run(&world, "check").says(0, &[]);
}

#[test]
fn diff_and_check_go_by_the_records_where_the_rules_only_point_at_a_proxy() {
    let world = left_by_a_proxy(&["app.example.com", "old.example.com"]);
    set_up(&world, [config(always_proxied())]);
    for command in ["diff", "check"] {
        run(&world, command).says(1, &["The tunnel serves old.example.com, which"]);
    }

    world.cluster.apply([site("old.example.com")]);
    let waiting = || run(&world, "diff -o json").json(1)["tunnels"][0]["waiting"].take();
    assert_eq!(waiting(), Value::Null);
    run(&world, "check").says(0, &["can be managed"]);

    let forbidden = Fault::error(403, 10000, "Authentication error");
    world
        .cloudflare
        .fail("GET", "/dns_records", usize::MAX, forbidden);
    assert!(text(&waiting()).contains("adopt: true"));
    assert_eq!(world.cloudflare.count_writes(), 0);
}

#[test]
fn diff_of_files_takes_the_token_from_them_or_the_environment_or_the_cluster() {
    let world = world();
    set_up(&world, []);
    publish(&world, "app.example.com");
    let manifests = |hostname: &str, with_secret: bool| {
        let base = World::base()
            .into_iter()
            .filter(|object| with_secret || object["kind"] != "Secret");
        file(
            json!({"apiVersion": "v1", "kind": "List", "items": Value::from_iter(base.chain([site(hostname)]))}),
        )
    };
    let no_cluster = file("");
    for (with_secret, variable, with_cluster) in
        [(true, "", false), (false, TOKEN, false), (false, "", true)]
    {
        for (hostname, code, part) in [
            ("app.example.com", 0, "no change"),
            ("new.example.com", 1, "adopted the tunnel already"),
        ] {
            let (manifests, mut command) = (manifests(hostname, with_secret), world.command());
            command
                .args(["diff", "-f"])
                .arg(manifests.path())
                .env("CF_API_TOKEN", variable);
            command.envs((!with_cluster).then_some(("KUBECONFIG", no_cluster.path())));
            Run::of(&world, &mut command).says(code, &[part]);
        }
    }

    let (tokenless, lone_route) = (
        manifests("app.example.com", false),
        file(site("app.example.com")),
    );
    for (manifests, cure) in [
        (tokenless, "CF_API_TOKEN is not set"),
        (lone_route, "add the Gateway and its class"),
    ] {
        let mut command = world.command();
        command
            .args(["diff", "-f"])
            .arg(manifests.path())
            .env("KUBECONFIG", no_cluster.path());
        Run::of(&world, &mut command).says(2, &[cure]);
    }
}

#[test]
fn reading_commands_find_a_provisioned_tunnel_and_write_nothing() {
    let world = world();
    set_up(&world, [provisioning()]);
    run(&world, "diff").says(
        1,
        &[&format!("Tunnel {NAME} (infra/edge), yet to be created")],
    );
    run(&world, "check").says(0, &[&format!("warn tunnel {NAME} is yet to be created")]);
    run(&world, "explain app.example.com").says(0, &["FAIL tunnel it does not exist yet"]);
    assert!(!world.cloudflare.calls().iter().any(Call::is_write));

    let daemon = world.start(&[]);
    let id = is_live(&world, NAME);
    world.has(
        "HTTPRoute",
        "app.example.com",
        &["tunnelgate.dev/DNSReady=True"],
    );
    world.has("Gateway", GATEWAY, &["tunnelgate.dev/ConnectorReady=True"]);
    world.retire(&daemon);
    // An access review is a POST that stores nothing.
    let stored = || {
        world
            .writes()
            .into_iter()
            .filter(|write| !write.resource.ends_with("accessreviews"))
            .count()
    };
    // This class's search comes first and fails, which must not hide the other's tunnel.
    let broken = json!({"metadata": {"name": "broken"}, "spec": {"provision": {"namePrefix": "a"}, "cloudflareCredentialsSecretRef": {"name": "broken"}}});
    run(&world, "diff").says(0, &[&id]);
    let (calls, writes) = (world.cloudflare.calls().len(), stored());
    world.cluster.apply([
        secret(
            "tunnelgate-system/broken",
            &[("api-token", "revoked-api-token")],
        ),
        provisioning().with(broken),
        class("broken"),
        gateway("infra/broken", "broken"),
    ]);
    run(&world, "check").says(
        1,
        &[
            "FAIL account",
            &format!("ok tunnel {id} ({NAME}) can be managed"),
        ],
    );
    run(&world, "explain app.example.com").says(0, &[&id, "ok remote rule"]);
    run(&world, "diff").says(2, &["401"]);
    assert!(!world.cloudflare.calls()[calls..].iter().any(Call::is_write));
    assert_eq!(stored(), writes);
}

#[test]
fn check_passes_a_sound_set_up() {
    let world = world();
    set_up(&world, []);
    run(&world, "check").says(
        0,
        &[
            "ok CRDs",
            "ok RBAC",
            "ok GatewayClass cloudflare",
            "ok zones the token sees example.com",
        ],
    );

    let json = run(&world, "check -o json").json(0);
    assert_eq!(json["ok"], true);
    assert_eq!(
        results(&json["checks"]),
        [
            "ok CRDs",
            "ok RBAC",
            "warning daemon",
            "ok GatewayClass",
            "ok token",
            "ok tunnel",
            "warning connector",
            "ok zones"
        ]
    );
    assert_eq!(json["checks"][7]["class"], CLASS);
}

#[test]
fn check_names_the_cause_and_the_cure_of_each_fault() {
    let world = world();
    set_up(&world, []);
    let token = |name: &str, rights: Token| {
        world.cloudflare.add_token(name, rights);
        secret(CREDENTIALS, &[("api-token", name)])
    };
    let sound = Token::default;
    let two_accounts = Token {
        accounts: vec![ACCOUNT.into(), "e".repeat(32)],
        ..sound()
    };
    let unknown_tunnel = "99999999-9999-4999-8999-999999999999";
    let cases = [
        (
            vec![secret(CREDENTIALS, &[("token", TOKEN)])],
            ["FAIL GatewayClass", "no key \"api-token\"; add it"],
        ),
        (
            vec![secret(CREDENTIALS, &[("api-token", "wrong-api-token")])],
            ["FAIL token", "check that the API token is valid"],
        ),
        (
            vec![token(
                "read-api-token",
                Token {
                    tunnels: Access::Read,
                    ..sound()
                },
            )],
            ["FAIL tunnel", "Cloudflare Tunnel / Edit"],
        ),
        (
            vec![token(
                "no-dns-api-token",
                Token {
                    dns: Access::None,
                    ..sound()
                },
            )],
            ["FAIL zones", "Zone / DNS / Edit"],
        ),
        (
            vec![
                token("wide-api-token", two_accounts),
                config(json!({"accountId": null})),
            ],
            ["FAIL account", "set accountId"],
        ),
        (
            vec![config(json!({"accountId": "e".repeat(32)}))],
            ["FAIL token", "in account eeee"],
        ),
        (
            vec![config(json!({"tunnelID": unknown_tunnel}))],
            ["FAIL tunnel 9999", "check the tunnel id"],
        ),
        (
            vec![config(json!({"dns": {"zones": ["example.org"]}}))],
            ["no zone for example.org", "add the zone"],
        ),
        (
            vec![route(
                "app.example.com",
                "app.example.net",
                [rule("a", "/")],
            )],
            ["no zone for app.example.net", "add the zone"],
        ),
    ];
    for (fault, parts) in cases {
        world.cluster.apply(fault);
        run(&world, "check").says(1, &parts);
        world.cluster.apply([
            secret(CREDENTIALS, &[("api-token", TOKEN)]),
            config(json!({})),
            site("app.example.com"),
        ]);
    }
    run(&world, "check --controller-name example.com/other")
        .says(1, &["none has controllerName example.com/other"]);
    run(&world, "check --gateway-class-name other").says(1, &["none is named other"]);
    run(&world, "check --service-account robot").says(
        1,
        &[
            "FAIL RBAC system:serviceaccount:tunnelgate-system:robot may not",
            "get/list/watch secrets",
            "Grant these",
        ],
    );
    assert_eq!(
        run(&world, "check --service-account robot -o json").json(1)["ok"],
        false
    );
}

#[test]
fn a_bad_token_or_a_deleted_tunnel_is_named_by_each_command() {
    let world = world();
    set_up(&world, []);
    let all_say = |parts: &[&str]| {
        for (command, code) in COMMANDS.into_iter().zip([0, 2, 1]) {
            run(&world, command).says(code, parts);
        }
    };
    world
        .cloudflare
        .tunnel(TUNNEL, |tunnel| tunnel.deleted = true);
    all_say(&[&format!(
        "tunnel {TUNNEL} is deleted; name a tunnel that exists"
    )]);

    world
        .cluster
        .apply([secret(CREDENTIALS, &[("api-token", "wrong-api-token")])]);
    all_say(&[
        "Cloudflare answered 401",
        "check that the API token is valid",
    ]);
}

#[test]
fn a_secret_looked_for_in_the_wrong_namespace_points_to_the_flag() {
    let world = world();
    let homeless = json!({"spec": {"cloudflareCredentialsSecretRef": {"namespace": null}}});
    set_up(&world, [config(json!({})).with(homeless)]);
    for (command, code) in COMMANDS.into_iter().zip([0, 2, 1]) {
        let unnamed = Run::of(
            &world,
            world
                .command()
                .args(command.split(' '))
                .env_remove("CF_NAMESPACE"),
        );
        unnamed.says(
            code,
            &[
                "Secret default/cloudflare does not exist",
                "pass --namespace",
            ],
        );
    }
    Run::of(
        &world,
        world
            .command()
            .args(["check", "-n", SYSTEM])
            .env_remove("CF_NAMESPACE"),
    )
    .says(0, &[]);

    world.cluster.apply([config(
        json!({"cloudflareCredentialsSecretRef": {"name": "absent"}}),
    )]);
    assert!(
        !run(&world, "check")
            .says(1, &["does not exist; create it"])
            .stdout
            .contains("--namespace")
    );
}

#[test]
fn a_user_without_rights_is_told_which_are_missing() {
    let world = world();
    set_up(&world, []);
    for command in ["explain app.example.com", "diff", "release"] {
        run_as_limited(&world, command)
            .says(2, &["User \"limited\" cannot list", "a user who may list"]);
    }
    let checked = run_as_limited(&world, "check");
    checked.says(
        1,
        &[
            "FAIL access you may not list gatewayclasses, gatewayclassconfigs",
            "FAIL RBAC",
        ],
    );
    assert_eq!(checked.stdout.lines().count(), 2, "{checked:#?}");
}

#[test]
fn missing_crds_are_named_with_the_way_to_install_them() {
    let world = World::with_crds(Vec::new(), PROGRAM);
    let (theirs, ours) = ("install the Gateway API", "tunnelgate crds | kubectl apply");
    let checked = run(&world, "check");
    checked.says(
        1,
        &[
            "lacks GatewayClass, Gateway, HTTPRoute",
            theirs,
            "lacks GatewayClassConfig",
            ours,
        ],
    );
    assert!(!checked.stdout.contains("controllerName"), "{checked:#?}");
    run(&world, "diff").says(
        2,
        &[
            "gatewayclasses.gateway.networking.k8s.io is missing",
            theirs,
        ],
    );
    run(&world, "release").says(0, &["No object has a finalizer of ours"]);

    world.cluster.install_crds(crds::gateway_api());
    run(&world, "explain app.example.com")
        .says(2, &["gatewayclassconfigs.tunnelgate.dev is missing", ours]);

    world.cluster.install_crds(crds::ours());
    run(&world, "explain app.example.com").says(0, &["is not served", "try `tunnelgate check`"]);
    run(&world, "diff").says(2, &["nothing to compare", "try `tunnelgate check`"]);
}

#[test]
fn the_kubeconfig_and_its_context_can_be_chosen_and_their_faults_are_named() {
    let world = world();
    set_up(&world, []);
    let hangs_up = TcpListener::bind("127.0.0.1:0").unwrap();
    let server = format!("https://{}", hangs_up.local_addr().unwrap());
    thread::spawn(move || hangs_up.incoming().for_each(drop));

    let sound: Value =
        serde_json::from_slice(&fs::read(world.cluster.kubeconfig(User::Daemon)).unwrap()).unwrap();
    let mut config = sound.clone().with(json!({"current-context": "down"}));
    let mut add = |list: &str, entry: Value| config[list].as_array_mut().unwrap().push(entry);
    add(
        "clusters",
        json!({"name": "down", "cluster": sound["clusters"][0]["cluster"].clone().with(json!({"server": server}))}),
    );
    add(
        "users",
        json!({"name": "expired", "user": {"token": "expired-api-token"}}),
    );
    add(
        "contexts",
        json!({"name": "down", "context": {"cluster": "down", "user": "daemon"}}),
    );
    add(
        "contexts",
        json!({"name": "expired", "context": {"cluster": "testbed", "user": "expired"}}),
    );
    let (several, garbled, empty) = (
        file(config),
        file("users: [{user: {token: my-api-token}"),
        file(""),
    );
    let absent = several.path().with_extension("absent");

    for (command, code) in COMMANDS.into_iter().zip([0, 1, 0, 0]) {
        for (kubeconfig, context, code, parts) in [
            (several.path(), Some("testbed"), code, &[][..]),
            (
                several.path(),
                None,
                2,
                &["cannot be reached", "check the kubeconfig"],
            ),
            (
                several.path(),
                Some("expired"),
                2,
                &["Unauthorized", "check the kubeconfig"],
            ),
            (
                several.path(),
                Some("mistyped"),
                2,
                &["mistyped", "--context"],
            ),
            (
                garbled.path(),
                None,
                2,
                &["failed to parse kubeconfig", "line 1", "check --kubeconfig"],
            ),
            (
                empty.path(),
                None,
                2,
                &["cannot use the kubeconfig", "check --kubeconfig"],
            ),
            (
                &absent,
                None,
                2,
                &[".absent", "No such file", "check --kubeconfig"],
            ),
        ] {
            let mut line = world.command();
            line.args(command.split(' '))
                .arg("--kubeconfig")
                .arg(kubeconfig);
            line.args(context.into_iter().flat_map(|name| ["--context", name]));
            Run::of(&world, &mut line).says(code, parts);
        }
    }
}

#[test]
fn release_takes_off_our_finalizers_and_touches_nothing_else() {
    let world = world();
    let held = |finalizer: &str| json!({"metadata": {"finalizers": [finalizer]}});
    let theirs = json!({"spec": {"controllerName": "example.com/other", "parametersRef": null}});
    let others = [
        class("theirs")
            .with(theirs)
            .with(held("gateway-exists-finalizer.gateway.networking.k8s.io")),
        gateway("infra/theirs", "theirs").with(held("tunnelgate.dev/cleanup")),
        service("theirs").with(held("httproute.controller/httproute-finalizer")),
        route(
            "infra/default-theirs",
            "theirs.example.com",
            [rule("a", "/")],
        )
        .with(parent("infra/theirs")),
    ];
    set_up(
        &world,
        [
            gateway(GATEWAY, CLASS).with(held("example.com/hold")),
            exposed("web", json!({})),
        ],
    );
    let daemon = world.start(expose::SETTINGS);
    world.has(
        "HTTPRoute",
        "infra/default-web",
        &["Programmed=True", "tunnelgate.dev/DNSReady=True"],
    );
    world.retire(&daemon);
    world.cluster.apply(others);
    world.cluster.delete("Service", "web");
    let calls = world.cloudflare.calls().len();

    allow_limited(&world, &["get", "list"]);
    run_as_limited(&world, "release").says(
        1,
        &["FAILED Gateway infra/edge", "a user who may patch gateways"],
    );
    let failed = run_as_limited(&world, "release -o json").json(1);
    assert_eq!(
        items(&failed["finalizers"])
            .iter()
            .filter(|it| text(&it["error"]).contains("forbidden"))
            .count(),
        3
    );

    let before = world.writes().len();
    let released = run(&world, "release");
    released.says(
        0,
        &[
            "released Gateway infra/edge",
            "released GatewayClass cloudflare",
            "released Service default/web",
        ],
    );
    assert!(
        released
            .stderr
            .contains("Gateway infra/theirs keeps tunnelgate.dev/cleanup"),
        "{released:#?}"
    );
    assert_eq!(
        world.exists("Gateway", GATEWAY)["metadata"]["finalizers"],
        json!(["example.com/hold"])
    );
    world.gone("Service", "web");

    assert_eq!(
        run(&world, "release -o json").json(0),
        json!({"finalizers": []})
    );
    let written = world
        .writes()
        .split_off(before)
        .into_iter()
        .filter(|write| write.status == 200);
    assert_eq!(
        written.map(|write| write.id).collect::<Vec<_>>(),
        [GATEWAY, CLASS, "default/web"]
    );
    assert_eq!(world.cloudflare.calls().len(), calls);
}

#[test]
fn diff_and_check_say_that_a_locally_managed_tunnel_cannot_keep_unmanaged_hostnames() {
    let world = world();
    world
        .cloudflare
        .tunnel(TUNNEL, |tunnel| tunnel.local = true);
    let both = json!({"adopt": true, "unmanagedHostnames": ["legacy.example.com"]});
    set_up(&world, [config(both)]);
    for command in ["diff", "check"] {
        run(&world, command).says(1, &["locally managed", "unmanagedHostnames"]);
    }
}

#[test]
fn diff_and_explain_compare_the_proxys_table_and_follow_a_ca_bundle() {
    let world = world();
    let bundle = || {
        let made = rcgen::generate_simple_self_signed(["a.internal".to_owned()]).unwrap();
        object(
            "ConfigMap",
            "ca",
            json!({"data": {"ca.crt": made.cert.pem()}}),
        )
    };
    let policy = json!({"spec": {
        "targetRefs": [{"group": "", "kind": "Service", "name": "a"}],
        "validation": {"hostname": "a.internal", "caCertificateRefs": [{"group": "", "kind": "ConfigMap", "name": "ca"}]},
    }});
    let class = config(
        json!({"cloudflared": {"enabled": true}, "proxy": {"image": "example.com/proxy:1"}}),
    );
    set_up(
        &world,
        [class, bundle(), object("BackendTLSPolicy", "a", policy)],
    );
    let actions = || {
        let json: Value = serde_json::from_str(&run(&world, "diff -o json").stdout).unwrap();
        assert_eq!(json["tunnels"][0]["tableUnknown"], Value::Null);
        let changes = items(&json["tunnels"][0]["tableChanges"]);
        Vec::from_iter(changes.iter().map(|it| text(&it["action"]).to_owned()))
    };
    let explain = "explain app.example.com";
    run(&world, "diff").says(
        1,
        &[
            "The proxy's table + app.example.com",
            "verified as a.internal",
        ],
    );
    run(&world, explain).says(
        0,
        &[
            "FAIL proxy table it does not exist",
            "endpoint Service default/a",
        ],
    );

    let daemon = world.start(&[]);
    testbed::until("the table is stored", || actions().is_empty());
    world.cluster.apply([bundle()]);
    testbed::until("the table has the new CA", || actions().is_empty());
    assert!(daemon.terminate().success());
    run(&world, explain).says(0, &["ok proxy table"]);

    world.cluster.apply([bundle()]);
    assert_eq!(actions(), ["remove", "add"]);
    run(&world, explain).says(0, &["FAIL proxy table its Secret has another rule"]);
}

#[test]
fn the_proxys_rights_are_not_needed_until_there_is_an_image() {
    let world = world();
    let class = config(json!({"cloudflared": {"enabled": true}}));
    set_up(&world, [class]);
    let daemon = world.start_without(
        &["configmaps", "serviceaccounts", "roles", "rolebindings"],
        &[],
    );
    world.serves(&[("app.example.com", "a")]);
    assert!(daemon.terminate().success());
    run_as_limited(&world, "diff").says(0, &["no change"]);
    let missing = ["list/watch configmaps, rolebindings, roles, serviceaccounts"];
    run_as_limited(&world, "check")
        .says(0, &missing)
        .says(0, &["before you use what needs them"]);

    let image = json!({"spec": {"proxy": {"image": "example.com/proxy:1"}}});
    world.cluster.patch("GatewayClassConfig", CLASS, image);
    run_as_limited(&world, "check")
        .says(1, &missing)
        .says(1, &["FAIL RBAC"]);
}

#[test]
fn files_are_laid_over_the_cluster_and_keep_their_age() {
    let world = world();
    let older = |backend| route("a-older", "app.example.com", [rule(backend, "/")]);
    world.up([
        older("a"),
        route("b-newer", "app.example.com", [rule("b", "/")]),
        testbed::objects::site("other"),
    ]);
    world.has("Gateway", GATEWAY, &["Programmed=True"]);
    let diff = |object: Value| {
        let file = file(object);
        run(
            &world,
            &format!("diff --overlay -f {}", file.path().display()),
        )
    };
    diff(older("a")).says(0, &["no change"]);
    let changed = diff(older("b"));
    changed.says(1, &["+ app.example.com http://b.default"]);
    assert!(!changed.stdout.contains("other.example.com"));
}

#[test]
fn the_commands_use_the_daemons_cluster_domain() {
    let world = world();
    world.up_with(
        [site("app.example.com")],
        &[("CF_CLUSTER_DOMAIN", "corp.example")],
    );
    world.has("HTTPRoute", "app.example.com", &["Programmed=True"]);
    world.barrier();
    let run = |line: &str| {
        Run::of(
            &world,
            world
                .command()
                .env_remove("CF_CLUSTER_DOMAIN")
                .args(line.split(' ')),
        )
    };
    run("explain app.example.com").says(
        0,
        &["a.default.svc.corp.example", "Cloudflare has this rule"],
    );
    run("diff").says(0, &["no change"]);
}

#[test]
fn check_warns_of_no_daemon_and_of_no_connector() {
    let world = world();
    set_up(&world, []);
    run(&world, "check").says(
        0,
        &[
            "warn daemon none seems to be running",
            "warn connector none is connected",
        ],
    );

    let daemon = world.start(&[("CF_LEADER_ELECT", "true")]);
    world.has("Gateway", GATEWAY, &["Programmed=True"]);
    run(&world, "check").says(0, &["ok daemon"]);
    world.retire(&daemon);
    run(&world, "check").says(0, &["warn daemon none is running"]);
}

#[test]
fn check_finds_another_implementations_policy_on_a_route_of_ours() {
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}});
    let spec = json!({"group": "example.com", "scope": "Namespaced", "names": {"kind": "SecurityPolicy", "plural": "securitypolicies"}, "versions": [version]});
    let crd = object(
        "CustomResourceDefinition",
        "securitypolicies.example.com",
        json!({"spec": spec}),
    );
    let world = World::with_crds([crds::all(), vec![crd]].concat(), PROGRAM);
    set_up(&world, []);
    let spec =
        json!({"targetRefs": [{"kind": "HTTPRoute", "name": "app.example.com"}], "oidc": {}});
    let policy = json!({"apiVersion": "example.com/v1", "kind": "SecurityPolicy", "metadata": {"name": "sso"}, "spec": spec});
    let path = "/apis/example.com/v1/namespaces/default/securitypolicies";
    assert_eq!(world.cluster.request("POST", path, Some(&policy)).0, 201);
    run(&world, "check").says(
        0,
        &["warn policies SecurityPolicy default/sso targets HTTPRoute default/app.example.com"],
    );
}

#[test]
fn a_live_tunnel_is_imported_and_served_again() {
    let world = world();
    let ingress = json!([
        {"hostname": "app.example.com", "path": "/api", "service": "http://b.default"},
        {"hostname": "*.example.com", "service": "http://a.default.svc", "originRequest": {"tlsTimeout": 5}},
        {"hostname": "nas.example.org", "service": "http://192.0.2.7:5000"},
        {"service": "http_status:404"},
    ]);
    world
        .cloudflare
        .set_config(TUNNEL, json!({"ingress": ingress}));
    world.cluster.apply(World::base());
    let imported = run(
        &world,
        &format!("import --tunnel-id {TUNNEL} --gateway {GATEWAY}"),
    );
    world.cluster.apply_yaml(&imported.says(0, &[]).stdout);

    world.start(&[]);
    world.has(
        "Gateway",
        GATEWAY,
        &["Programmed=True", "tunnelgate.dev/Adopted=True"],
    );
    world.serves(&[
        (
            "app.example.com/v1/api",
            "http://b.default.svc.cluster.local:80",
        ),
        ("app.example.com/", "a"),
    ]);
    assert_eq!(
        world.rule("app.example.com/")["originRequest"],
        json!({"tlsTimeout": 5})
    );
}

#[test]
fn the_commands_know_of_an_access_policy() {
    let world = world();
    set_up(
        &world,
        [
            config(json!({"access": {"enabled": true}})),
            access_policy("app.example.com"),
        ],
    );
    world.cloudflare.add_token(
        TOKEN,
        Token {
            access: Access::None,
            ..Token::default()
        },
    );
    run(&world, "check").says(
        1,
        &[
            "FAIL Access",
            "The token needs Account / Access: Organizations",
        ],
    );
    run(&world, "explain app.example.com").says(
        0,
        &["answers 503", "login ops@example.com, by AccessPolicy"],
    );

    world.cloudflare.add_token(TOKEN, Token::default());
    run(&world, "check").says(
        0,
        &["ok Access the token sees the applications of team acme"],
    );
    let daemon = world.start(&[]);
    world.has("AccessPolicy", "app.example.com", &["Programmed=True"]);
    world.retire(&daemon);
    run(&world, "explain app.example.com")
        .says(0, &["goes to http://a.", "Cloudflare has this rule"]);
    run(&world, "diff").says(0, &["no change"]);
}

#[test]
fn the_commands_know_private_routes() {
    let world = world();
    world.cluster.apply(
        World::base()
            .into_iter()
            .chain(database())
            .chain([consent(json!({}))]),
    );
    let address = address(&world);
    run(&world, "diff").says(
        1,
        &[
            &format!("+ private route to {address}"),
            &format!("+ private route to {DB}"),
        ],
    );
    let daemon = world.start(&[]);
    routes_are(&world, &[&address, DB]);
    world.retire(&daemon);
    run(&world, "diff").says(0, &["no change"]);
    for host in [DB, address.trim_end_matches("/32")] {
        run(&world, &format!("explain --strict {host}:5432")).says(
            0,
            &[
                "is reached privately",
                "PrivateRoute default/db",
                "every enrolled device",
            ],
        );
    }
    run(&world, "check").says(
        0,
        &[
            "ok private routes the token sees 2",
            &format!("keeps {address} from Cloudflare"),
        ],
    );
    world.cluster.delete("PrivateRoute", "db");
    run(&world, "diff").says(1, &[&format!("- private route to {address}")]);
}
