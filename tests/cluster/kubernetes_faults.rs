//! Kubernetes fails, or loses an object that we need. No working rule goes, and nothing spins.

use std::time::{Duration, Instant};

use serde_json::json;
use testbed::{
    World,
    cloudflare::{ACCOUNT, TOKEN, TUNNEL},
    kubernetes::{crds, rbac},
    objects::*,
    until,
};

use crate::{PROGRAM, world};

const ROUTES: &str = "httproutes.gateway.networking.k8s.io";

#[test]
fn the_daemon_rides_out_a_restart_of_the_api_server() {
    let world = world();
    let daemon = world.up([site("web")]);
    world.has("HTTPRoute", "web", &["Programmed=True"]);

    world.cluster.stop_api_server();
    daemon.logs("the API server cannot be reached");
    assert_eq!(
        (daemon.get("/healthz").0, daemon.get("/readyz").0),
        (200, 200)
    );
    world.cluster.start_api_server();

    world.cluster.apply([site("new")]);
    world.has("HTTPRoute", "new", &["Programmed=True"]);
    world.assert_always_served("web.example.com");
    assert_eq!(world.cloudflare.history().len(), 2);
}

#[test]
fn what_happened_behind_an_expired_watch_is_caught_up_with() {
    let world = World::with_crds(crds::all(), PROGRAM);
    let daemon = world.up([site("web"), site("doomed")]);
    let seen = world.has("HTTPRoute", "doomed", &["Programmed=True"]);
    let is_watched = || {
        let (_, metrics) = world.cluster.request("GET", "/metrics", None);
        let mut open = text(&metrics)
            .lines()
            .filter(|it| it.starts_with("apiserver_longrunning_requests"));
        open.any(|line| line.contains(r#"resource="httproutes""#) && !line.ends_with(" 0"))
    };
    until("the routes are watched", is_watched);

    // A change to a CRD ends its watches, and empties the history from which they could resume.
    daemon.signal("STOP");
    world.cluster.patch(
        "CustomResourceDefinition",
        ROUTES,
        json!({"spec": {"names": {"shortNames": ["hr"]}}}),
    );
    until("the watch has ended", || !is_watched());
    world.cluster.delete("HTTPRoute", "doomed");
    world.cluster.apply([site("new")]);
    let version = text(&seen["metadata"]["resourceVersion"]);
    let resume = format!(
        "/apis/gateway.networking.k8s.io/v1/httproutes?watch=1&timeoutSeconds=1&resourceVersion={version}"
    );
    until("the watch has expired", || {
        world.cluster.request("GET", &resume, None).1["object"]["code"] == 410
    });
    daemon.signal("CONT");

    world.serves(&[("doomed.example.com/", "404"), ("new.example.com/", "a")]);
    world.assert_always_served("web.example.com");
    assert_eq!(
        daemon.metric("tunnelgate_watch_errors_total", &[("kind", "HTTPRoute")]),
        None
    );
}

#[test]
fn nothing_is_written_while_one_kind_is_forbidden() {
    let world = world();
    let first = world.up([site("web")]);
    world.has("HTTPRoute", "web", &["Programmed=True"]);
    first.kill();
    world.cluster.apply([site("new")]);
    let (calls, began) = (world.cloudflare.count("", ""), Instant::now());

    let daemon = world.start_without(&["services"], &[]);
    until("the list has failed three times", || {
        daemon.metric("tunnelgate_watch_errors_total", &[("kind", "Service")]) >= Some(3.0)
    });
    assert!(
        began.elapsed() >= Duration::from_millis(1500),
        "the retries do not back off"
    );
    let (status, missing) = daemon.get("/readyz");
    assert!(
        status == 503 && missing.contains("grant list and watch on services"),
        "{status} {missing}"
    );
    assert_eq!(
        daemon
            .log()
            .matches("grant list and watch on services")
            .count(),
        1
    );
    assert_eq!(world.cloudflare.count("", ""), calls);

    world.cluster.apply(rbac::all_but(&[]));
    world.serves(&[("new.example.com/", "a")]);
    world.assert_always_served("web.example.com");
}

#[test]
fn a_missing_crd_is_named_and_picked_up_when_it_is_installed() {
    let (late, present) = crds::all()
        .into_iter()
        .partition(|crd| crd["metadata"]["name"] == ROUTES);
    let world = World::with_crds(present, PROGRAM);
    let daemon = world.up([]);
    daemon.logs(&format!("the CRD {ROUTES} is missing"));
    until(
        "/readyz names the CRD",
        || matches!(daemon.get("/readyz"), (503, body) if body.contains(ROUTES)),
    );
    assert_eq!(daemon.get("/healthz").0, 200);
    assert_eq!(world.cloudflare.count("", ""), 0);

    world.cluster.install_crds(late);
    world.cluster.apply([site("web")]);
    world.serves(&[("web.example.com/", "a")]);
    daemon.wait_ready();
}

#[test]
fn a_class_that_loses_its_secret_or_config_freezes_the_tunnel_that_it_shares() {
    let world = world();
    let credentials = secret("tunnelgate-system/guest", &[("api-token", TOKEN)]);
    let own_secret = json!({"cloudflareCredentialsSecretRef": {"name": "guest"}});
    let config = class_config(
        "guest",
        json!({"accountId": ACCOUNT, "tunnelID": TUNNEL}).with(own_secret),
    );
    let visitor = site("visitor").with(parent("infra/guest"));
    let guests = [
        credentials.clone(),
        config.clone(),
        class("guest"),
        gateway("infra/guest", "guest"),
        visitor,
    ];
    let mut daemon = world.up(guests);

    for lost in [credentials, config] {
        let (kind, name) = (text(&lost["kind"]), text(&lost["kind"]).to_lowercase());
        let route = world.has(
            "HTTPRoute",
            "visitor",
            &["Accepted=True", "Programmed=True"],
        );
        let addresses =
            world.has("Gateway", "infra/guest", &["Programmed=True"])["status"]["addresses"]
                .clone();
        world.has("Gateway", GATEWAY, &["Programmed=True"]);
        let writes = world.cloudflare.history().len();

        world.cluster.delete(kind, &id(&lost));
        world.has(
            "Gateway",
            GATEWAY,
            &["Accepted=True", "Programmed=False/Frozen"],
        );
        for moment in ["before", "after"] {
            if moment == "after" {
                daemon.kill();
                daemon = world.start(&[]);
            }
            world.cluster.apply([site(&format!("{name}-{moment}"))]);
            world.has(
                "HTTPRoute",
                &format!("{name}-{moment}"),
                &["Accepted=True", "Programmed=False"],
            );
            let frozen = world.has(
                "Gateway",
                "infra/guest",
                &["Accepted=True", "Programmed=False"],
            );
            assert_eq!(frozen["status"]["addresses"], addresses);
            assert_eq!(world.exists("HTTPRoute", "visitor"), route);
            assert_eq!(
                daemon.metric("tunnelgate_tunnel_state", &[("state", "frozen")]),
                Some(1.0)
            );
            assert_eq!(
                world.cloudflare.history().len(),
                writes,
                "{kind}, {moment} a restart"
            );
        }

        world.cluster.apply([lost]);
        world.serves(&[
            (&format!("{name}-before.example.com/"), "a"),
            (&format!("{name}-after.example.com/"), "a"),
        ]);
    }
    world.assert_always_served("visitor.example.com");
}

#[test]
fn an_older_class_with_no_gateway_keeps_its_say_when_its_secret_goes() {
    let world = world();
    let theirs = json!({"hostname": "old.example.com", "service": "http://a"});
    world.cloudflare.set_config(
        TUNNEL,
        json!({"ingress": [theirs, {"service": "http_status:404"}]}),
    );
    let spec = json!({
        "cloudflareCredentialsSecretRef": {"name": "ancient"},
        "tunnelID": TUNNEL,
        "unmanagedHostnames": ["old.example.com"],
    });
    let credentials = secret("tunnelgate-system/ancient", &[("api-token", TOKEN)]);
    // Its name breaks a tie in age.
    world.cluster.apply([
        namespace(SYSTEM),
        credentials.clone(),
        class_config("ancient", spec),
        class("ancient"),
    ]);
    world.up([site("web")]);
    world.has("HTTPRoute", "web", &["Programmed=True"]);

    world.cluster.delete("Secret", &id(&credentials));
    world.has("GatewayClassConfig", "ancient", &["SecretsResolved=False"]);
    world.cluster.apply([site("new")]);
    world.serves(&[("new.example.com/", "a")]);
    world.assert_always_served("old.example.com");
}

#[test]
fn a_failed_watch_resumes_without_a_new_list() {
    let world = world();
    world.cluster.apply(World::base());
    let allow = |verb: &str| {
        let [mut role, binding] = rbac::all_but(&["httproutes"]);
        let routes = json!({"apiGroups": ["*"], "resources": ["httproutes"], "verbs": [verb]});
        role["rules"] = json!([role["rules"][0], routes]);
        world.cluster.apply([role, binding]);
    };
    let daemon = world.start_without(&["httproutes"], &[]);
    allow("list");
    daemon.wait_ready();
    daemon.logs("cannot watch resource");

    world.cluster.apply([site("missed")]);
    allow("watch");
    world.serves(&[("missed.example.com/", "a")]);
    daemon.logs("the watch is running");
}

#[test]
fn a_cluster_on_loopback_is_not_reached_through_the_environments_proxy() {
    let world = world();
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let proxy = format!("http://{}", silent.local_addr().unwrap());
    world.up_with([site("web")], &[("HTTPS_PROXY", &proxy)]);
    world.has("HTTPRoute", "web", &["Programmed=True"]);
}
