//! Taking over a tunnel that is in use loses nobody's site.

use serde_json::{Value, json};
use testbed::{
    World,
    cloudflare::{ACCOUNT, Fault, TUNNEL, ZONE},
    cloudflared, conditions,
    objects::*,
    until,
};

use crate::{connector::connector, status::tls_policy, world};

const ADOPTED: &str = "tunnelgate.dev/Adopted=True";
const IN_USE: &str = "tunnelgate.dev/Adopted=False/TunnelInUse";
const OFTEN: &[(&str, &str)] = &[("CF_RESYNC_INTERVAL", "200ms")];

fn web() -> Value {
    route("web", "app.example.com", [rule("a", "/")])
}

fn successor() -> Value {
    route("successor", "old.example.com", [rule("b", "/")])
}

fn config(spec: Value) -> Value {
    class_config(
        CLASS,
        json!({"accountId": ACCOUNT, "tunnelID": TUNNEL}).with(spec),
    )
}

fn old_rule() -> Value {
    json!({"hostname": "old.example.com", "service": "http://legacy:8080", "originRequest": {"noTLSVerify": true}})
}

/// A world whose tunnel serves `old.example.com`.
fn inhabited() -> World {
    let world = world();
    world.cloudflare.set_config(
        TUNNEL,
        json!({"ingress": [old_rule(), {"service": "http_status:404"}]}),
    );
    world
}

#[test]
fn a_tunnel_in_use_is_left_alone_until_its_hostnames_have_routes() {
    let world = inhabited();
    let everything_on = config(json!({"dns": {"enabled": true}, "cloudflared": {"enabled": true}}));
    let first = world.up([everything_on, web()]);
    let gateway = world.has(
        "Gateway",
        GATEWAY,
        &["Accepted=True", "Programmed=False/TunnelInUse", IN_USE],
    );
    let message = text(&conditions::find(&gateway, IN_USE).unwrap()["message"]);
    for part in ["old.example.com", "unmanagedHostnames", "adopt: true"] {
        assert!(message.contains(part), "{message}");
    }
    assert_eq!(
        gateway["status"]["addresses"][0]["value"],
        format!("{TUNNEL}.cfargotunnel.com")
    );
    world.has(
        "HTTPRoute",
        "web",
        &["Accepted=True", "Programmed=False/TunnelInUse"],
    );
    world.event("Gateway", "edge", "TunnelInUse");

    first.kill();
    world.start(OFTEN);
    world.drift_reads(3);
    assert_eq!(world.cloudflare.count_writes(), 0);
    assert!(world.cluster.list("Deployment").is_empty());

    world.cluster.apply([successor()]);
    world.has("Gateway", GATEWAY, &["Programmed=True", ADOPTED]);
    world.serves(&[("app.example.com/", "a")]);
    assert_eq!(
        cloudflared::backend(world.cloudflare.history()[0].rules(), "old.example.com"),
        "b"
    );
}

/// The spec of a class whose tunnel has one rule, to the proxy.
pub fn always_proxied() -> Value {
    json!({
        "proxy": {"mode": "Always", "image": "example.com/proxy:1"},
        "cloudflared": {"enabled": true}, "dns": {"enabled": true},
    })
}

/// What a lost cluster leaves in Cloudflare: a rule to its proxy, and a record for each hostname.
pub fn left_by_a_proxy(hostnames: &[&str]) -> World {
    let world = world();
    world.cloudflare.set_config(
        TUNNEL,
        json!({"ingress": [{"service": "http://127.0.0.1:2001"}]}),
    );
    let address = format!("{TUNNEL}.cfargotunnel.com");
    for hostname in hostnames {
        world
            .cloudflare
            .add_record(ZONE, "CNAME", hostname, &address);
    }
    world
        .cloudflare
        .add_record(ZONE, "CNAME", "blog.example.com", "elsewhere.org");
    world.cloudflare.state(|state| {
        state
            .records
            .iter_mut()
            .for_each(|record| record.proxied = true)
    });
    world
}

#[test]
fn a_half_restored_cluster_waits_for_the_routes_that_its_records_name() {
    let world = left_by_a_proxy(&["app.example.com", "old.example.com"]);
    world.up([config(always_proxied()), web()]);
    let gateway = world.has("Gateway", GATEWAY, &[IN_USE]);
    let message = text(&conditions::find(&gateway, IN_USE).unwrap()["message"]);
    assert!(
        message.contains("serves old.example.com, which"),
        "{message}"
    );
    world.has("HTTPRoute", "web", &["Programmed=False/TunnelInUse"]);
    world.barrier();
    assert_eq!(world.cloudflare.count_writes(), 0);
    // A connector would answer the missing route's requests with 404.
    assert!(world.cluster.list("Deployment").is_empty());

    world.cluster.apply([successor()]);
    world.roll_out(&connector(TUNNEL));
    world.has("Gateway", GATEWAY, &[ADOPTED]);
    for route in ["web", "successor"] {
        world.has("HTTPRoute", route, &["Programmed=True"]);
    }
    // The rule only gains its settings for the hop.
    for config in world.cloudflare.history() {
        let services = config.rules().iter().map(|it| text(&it["service"]));
        assert_eq!(Vec::from_iter(services), ["http://127.0.0.1:2001"]);
    }
    world.serves(&[("app.example.com", "a")]);
}

#[test]
fn a_proxys_tunnel_whose_records_cannot_be_read_waits_for_adopt() {
    let world = left_by_a_proxy(&["app.example.com"]);
    let forbidden = Fault::error(403, 10000, "Authentication error");
    world
        .cloudflare
        .fail("GET", "/dns_records", usize::MAX, forbidden);
    world.up([web()]);
    world.has("Gateway", GATEWAY, &[IN_USE]);
    assert_eq!(world.cloudflare.count_writes(), 0);

    world.cluster.apply([config(json!({"adopt": true}))]);
    world.serves(&[("app.example.com/", "a")]);
}

#[test]
fn adopt_replaces_the_old_rules_and_logs_them_in_full() {
    let world = inhabited();
    let daemon = world.up([config(json!({"adopt": true})), web()]);
    world.serves(&[("app.example.com/", "a"), ("old.example.com/", "404")]);

    let record: Value = serde_json::from_str(&daemon.logs("did not write")).unwrap();
    assert_eq!(record["level"], "WARN");
    assert_eq!(
        serde_json::from_str::<Value>(text(&record["rule"])).unwrap(),
        old_rule()
    );
}

#[test]
fn a_restart_remembers_that_the_tunnel_is_ours() {
    let world = inhabited();
    let first = world.up([web(), successor()]);
    world.has("Gateway", GATEWAY, &["Programmed=True", ADOPTED]);
    first.kill();

    world.cluster.delete("HTTPRoute", "successor");
    world.start(&[]);
    world.serves(&[("app.example.com/", "a"), ("old.example.com/", "404")]);
}

#[test]
fn a_first_write_that_failed_is_judged_again_before_it_is_repeated() {
    let world = inhabited();
    world.cloudflare.fail(
        "PUT",
        "",
        usize::MAX,
        Fault::error(403, 10000, "Authentication error"),
    );
    world.up([web(), successor()]);
    world.has("Gateway", GATEWAY, &["Programmed=False/Forbidden"]);

    world.cluster.delete("HTTPRoute", "successor");
    world.has("Gateway", GATEWAY, &[IN_USE]);
    world.cloudflare.heal();
    world.barrier();
    world.serves(&[("old.example.com/", "http://legacy:8080")]);
}

#[test]
fn a_first_write_whose_answer_was_lost_has_adopted_the_tunnel() {
    let world = inhabited();
    let mut has_written = false;
    world.cloudflare.inject(move |call| {
        let fault = if has_written {
            Some(Fault::Hang)
        } else {
            call.is_write().then_some(Fault::LoseAnswer)
        };
        has_written |= call.is_write();
        fault
    });
    world.up([web(), successor()]);
    world.serves(&[("app.example.com/", "a")]);

    world.cluster.delete("HTTPRoute", "web");
    world.status_barrier();
    world.cloudflare.heal();
    world.serves(&[("app.example.com/", "404"), ("old.example.com/", "b")]);
}

#[test]
fn a_locally_managed_tunnel_waits_for_adopt() {
    let world = world();
    world.cloudflare.tunnel(TUNNEL, |tunnel| {
        (tunnel.local, tunnel.missing_config_is_404) = (true, true)
    });
    world.up([web()]);
    let gateway = world.has("Gateway", GATEWAY, &[IN_USE]);
    assert!(
        text(&conditions::find(&gateway, IN_USE).unwrap()["message"]).contains("locally managed")
    );
    assert_eq!(world.cloudflare.count_writes(), 0);

    world.cluster.apply([config(json!({"adopt": true}))]);
    world.serves(&[("app.example.com/", "a")]);
}

#[test]
fn deleting_the_gateway_of_a_tunnel_that_was_never_adopted_touches_nothing() {
    let world = inhabited();
    world.up([web()]);
    world.has("Gateway", GATEWAY, &[IN_USE]);

    world.cluster.delete("Gateway", GATEWAY);
    world.gone("Gateway", GATEWAY);
    assert_eq!(world.cloudflare.count_writes(), 0);
}

#[test]
fn a_provisioned_tunnel_whose_adoption_was_never_recorded_is_deleted_only_under_adopt() {
    for adopt in [false, true] {
        let world = world();
        let provisioning =
            config(json!({"tunnelID": null, "provision": {"namePrefix": "own"}, "adopt": adopt}));
        world
            .cluster
            .apply(World::base().into_iter().chain([provisioning, web()]));
        let first = world.start_without(&["gateways/status"], &[]);
        let tunnel = until("the rules are written", || world.cloudflare.history().pop()).tunnel;
        first.kill();

        world.cluster.delete("Gateway", GATEWAY);
        world.start(&[]);
        world.gone("Gateway", GATEWAY);
        assert_eq!(
            world.cloudflare.tunnel(&tunnel, |tunnel| tunnel.deleted),
            adopt
        );
    }
}

#[test]
fn an_unmanaged_rule_stays_verbatim_and_follows_its_owners_edits() {
    let world = inhabited();
    let wildcard = route("wild", "*.example.com", [rule("a", "/")]);
    world.up([
        config(json!({"unmanagedHostnames": ["old.example.com"]})),
        wildcard,
        successor(),
    ]);
    world.serves(&[("app.example.com/", "a")]);
    assert_eq!(world.rule("old.example.com/"), old_rule());
    world.has("HTTPRoute", "successor", &["tunnelgate.dev/Degraded=True"]);
    world.has("HTTPRoute", "wild", &["Programmed=True"]);

    let edited = old_rule().with(json!({"service": "ssh://legacy:22", "id": "7"}));
    let replace = |rule| {
        if rule == old_rule() {
            edited.clone()
        } else {
            rule
        }
    };
    let rules = Value::from_iter(world.cloudflare.rules(TUNNEL).into_iter().map(replace));
    world
        .cloudflare
        .set_config(TUNNEL, json!({"ingress": rules}));
    world
        .cluster
        .apply([route("wild", "*.example.com", [rule("b", "/")])]);
    world.serves(&[("app.example.com/", "b")]);
    assert_eq!(world.rule("old.example.com/"), edited);
}

#[test]
fn an_insecure_default_of_the_tunnel_does_not_weaken_a_backend_tls_policy() {
    let world = world();
    let defaults = json!({"noTLSVerify": true, "matchSNItoHost": true, "caPool": "/etc/ca.pem"});
    world.cloudflare.set_config(
        TUNNEL,
        json!({"originRequest": defaults, "ingress": [{"service": "http_status:404"}]}),
    );
    world.up([web(), tls_policy("tls")]);
    world.serves(&[("app.example.com/", "a")]);
    assert_eq!(
        world.rule("app.example.com/")["originRequest"],
        json!({"originServerName": "a.internal", "noTLSVerify": false, "matchSNItoHost": false, "caPool": ""})
    );
}

#[test]
fn a_paused_class_leaves_a_hotfix_in_place_until_it_is_resumed() {
    let world = world();
    world.up_with([web()], OFTEN);
    world.has("HTTPRoute", "web", &["Programmed=True"]);
    world.cluster.apply([config(json!({"paused": true}))]);
    world.has(
        "Gateway",
        GATEWAY,
        &["Accepted=True", "Programmed=False/Paused"],
    );
    let writes = world.cloudflare.count_writes();

    world
        .cloudflare
        .set_config(TUNNEL, json!({"ingress": [{"service": "http_status:503"}]}));
    world.cluster.apply([successor()]);
    world.has(
        "HTTPRoute",
        "successor",
        &["Accepted=True", "Programmed=False/Paused"],
    );
    assert_eq!(world.cloudflare.count_writes(), writes);

    world.cluster.apply([config(json!({}))]);
    world.serves(&[("app.example.com/", "a"), ("old.example.com/", "b")]);
}

#[test]
fn a_dry_run_logs_its_plan_and_writes_to_neither_api() {
    let world = world();
    let everything_on = config(json!({"dns": {"enabled": true}, "cloudflared": {"enabled": true}}));
    let daemon = world.up_with(
        [everything_on, web()],
        &[("CF_DRY_RUN", "true"), ("CF_LEADER_ELECT", "true")],
    );
    for plan in [
        "would write the rules",
        "would set a DNS record",
        "would apply the object",
        "would write the status",
    ] {
        daemon.logs(plan);
    }
    until("the plan names the rule", || {
        daemon
            .records()
            .iter()
            .any(|it| it["message"] == "would add a rule" && text(&it["rule"]).contains("app."))
    });

    assert!(daemon.terminate().success());
    assert_eq!(world.cloudflare.count_writes(), 0);
    assert_eq!(world.cluster.writes(), []);
}

#[test]
fn unmanaged_rules_count_toward_the_limit_before_anything_is_written() {
    let world = inhabited();
    let two_paths = route(
        "wide",
        "wide.example.com",
        [rule("a", "/a"), rule("a", "/b")],
    );
    let unmanaged = config(json!({"unmanagedHostnames": ["old.example.com"]}));
    world.up_with(
        [
            unmanaged,
            route("app", "app.example.com", [rule("a", "/")]),
            two_paths,
        ],
        &[("CF_MAX_RULES", "4")],
    );
    world.has("HTTPRoute", "wide", &["Accepted=False/TooManyRules"]);
    world.serves(&[("app.example.com/", "a"), ("wide.example.com/a", "404")]);
    assert_eq!(world.rule("old.example.com/"), old_rule());
    assert_eq!(world.cloudflare.count("PUT", "/configurations"), 1);
}

#[test]
fn adopt_does_not_take_a_locally_managed_tunnel_with_unmanaged_hostnames() {
    let world = world();
    world
        .cloudflare
        .tunnel(TUNNEL, |tunnel| tunnel.local = true);
    let both = config(json!({"adopt": true, "unmanagedHostnames": ["old.example.com"]}));
    world.up([both, web()]);
    let gateway = world.has("Gateway", GATEWAY, &[IN_USE]);
    let message = text(&conditions::find(&gateway, IN_USE).unwrap()["message"]);
    assert!(message.contains("unmanagedHostnames"), "{message}");
    world.barrier();
    assert_eq!(world.cloudflare.count_writes(), 0);
}

#[test]
fn unmanaged_hostnames_outlast_their_classes_last_gateway_and_its_secret() {
    let world = inhabited();
    let own_secret = json!({"name": "first"});
    let first = world.up([
        secret("tunnelgate-system/first", &[("api-token", testbed::cloudflare::TOKEN)]),
        config(json!({"unmanagedHostnames": ["old.example.com"], "cloudflareCredentialsSecretRef": own_secret})),
        class_config("second", json!({"accountId": ACCOUNT, "tunnelID": TUNNEL})),
        class("second"),
        gateway("infra/second", "second"),
        web().with(parent("infra/second")),
    ]);
    world.has("HTTPRoute", "web", &["Programmed=True"]);
    world.cluster.delete("Gateway", GATEWAY);
    world.gone("Gateway", GATEWAY);
    world.retire(&first);

    world.cluster.delete("Secret", "tunnelgate-system/first");
    world
        .cluster
        .apply([site("new").with(parent("infra/second"))]);
    world.start(&[]);
    world.serves(&[("new.example.com/", "a")]);
    for revision in world.cloudflare.history() {
        assert!(revision.rules().contains(&old_rule()), "{revision:?}");
    }
}

#[test]
fn a_restart_repeats_no_warning_about_a_gateway_even_one_that_has_expired() {
    let world = inhabited();
    let first = world.up([web()]);
    world.has("HTTPRoute", "web", &["Programmed=False/TunnelInUse"]);
    world.event("Gateway", "edge", "TunnelInUse");
    world.retire(&first);
    for event in world.events() {
        world.cluster.delete("Event", &id(&event));
    }

    world.start(OFTEN);
    world.drift_reads(2);
    // Events go out in order, so this one comes after any repeat.
    world.cluster.apply([gateway("infra/last", CLASS)]);
    world.event("Gateway", "last", "TunnelInUse");
    for event in world.events() {
        assert!(
            event["type"] != "Warning" || event["involvedObject"]["name"] == "last",
            "{event:#}"
        );
    }
}
