//! The managed cloudflared: what is applied for a tunnel, what repairs and rolls it, and what takes it away.

use serde_json::{Value, json};
use testbed::{
    World,
    cloudflare::{ACCOUNT, Fault, OTHER_TUNNEL, TUNNEL, Tunnel},
    conditions,
    objects::*,
    until,
};

use crate::world;

const KINDS: [&str; 3] = ["Secret", "Deployment", "PodDisruptionBudget"];
const OWN_TOKEN: &str = "tunnelgate-system/own-token";

/// The id of each of a tunnel's connector objects, in the daemon's namespace.
pub fn connector(tunnel: &str) -> String {
    format!("{SYSTEM}/cloudflared-{tunnel}")
}

pub fn is_there(world: &World, connector: &str) {
    KINDS
        .iter()
        .for_each(|kind| drop(world.exists(kind, connector)));
}

pub fn is_gone(world: &World, connector: &str) {
    KINDS.iter().for_each(|kind| world.gone(kind, connector));
}

/// Does the work of the Deployment controller, which the test cluster lacks.
pub fn set_ready_pods(world: &World, connector: &str, count: u8) {
    world.cluster.patch_status(
        "Deployment",
        connector,
        json!({"replicas": 2, "readyReplicas": count}),
    );
}

fn config(cloudflared: Value) -> Value {
    class_config(
        CLASS,
        json!({"accountId": ACCOUNT, "tunnelID": TUNNEL, "cloudflared": null}),
    )
    .with(json!({"spec": {"cloudflared": cloudflared}}))
}

fn with_own_token(token: &str) -> [Value; 2] {
    let reference = json!({"spec": {"tunnelTokenSecretRef": {"name": "own-token"}}});
    [
        secret(OWN_TOKEN, &[("tunnel-token", token)]),
        config(Value::Null).with(reference),
    ]
}

fn api_token(world: &World) -> String {
    world.cloudflare.tunnel(TUNNEL, |tunnel| tunnel.token())
}

#[track_caller]
fn holds_token(world: &World, token: &str) {
    let wanted = secret("any", &[("tunnel-token", token)]);
    until("the Secret holds the token", || {
        world.exists("Secret", &connector(TUNNEL))["data"] == wanted["data"]
    });
}

fn deployment(world: &World) -> Value {
    world.exists("Deployment", &connector(TUNNEL))
}

fn template(world: &World) -> Value {
    deployment(world)["spec"]["template"].take()
}

fn connector_writes(world: &World) -> usize {
    world
        .writes()
        .iter()
        .filter(|write| write.id == connector(TUNNEL))
        .count()
}

#[test]
fn the_default_connector_runs_with_the_apis_token_and_never_shows_it() {
    let world = world();
    let daemon = world.up_with([config(Value::Null)], &[("CF_LOG_LEVEL", "trace")]);
    is_there(&world, &connector(TUNNEL));
    holds_token(&world, &api_token(&world));

    let spec = deployment(&world)["spec"].take();
    let (pod, labels) = (&spec["template"]["spec"], &spec["selector"]["matchLabels"]);
    let container = &pod["containers"][0];
    assert_eq!(spec["replicas"], 2);
    assert_eq!(
        pod["dnsConfig"],
        json!({"options": [{"name": "ndots", "value": "2"}]})
    );
    assert_eq!(spec["strategy"]["rollingUpdate"]["maxUnavailable"], 0);
    assert!(
        text(&container["image"]).starts_with("cloudflare/cloudflared:20"),
        "{container}"
    );
    assert_eq!(
        container["env"][1],
        json!({"name": "TUNNEL_DISABLE_PATH_NORMALIZATION", "value": "true"})
    );
    assert_eq!(container["readinessProbe"]["httpGet"]["path"], "/ready");
    assert_eq!(
        container["env"][0]["valueFrom"]["secretKeyRef"]["name"],
        format!("cloudflared-{TUNNEL}")
    );
    assert_eq!(
        pod["topologySpreadConstraints"][0]["topologyKey"],
        "kubernetes.io/hostname"
    );
    assert_eq!(
        &world.exists("PodDisruptionBudget", &connector(TUNNEL))["spec"]["selector"]["matchLabels"],
        labels
    );
    let visible = json!([
        deployment(&world),
        world.cluster.list("Gateway"),
        world.events(),
        daemon.log()
    ]);
    assert!(!visible.to_string().contains(&api_token(&world)));
}

#[test]
fn the_users_token_is_used_and_a_new_one_rolls_the_pods() {
    let world = world();
    world.up(with_own_token("first\n"));
    holds_token(&world, "first");
    let before = template(&world);

    world.cluster.apply(with_own_token("second"));
    until("the pods roll", || template(&world) != before);
    let stored = world.exists("Secret", &connector(TUNNEL));
    assert_eq!(
        stored["data"],
        with_own_token("second")[0]["data"],
        "the pods rolled before their Secret changed"
    );
    assert_eq!(world.cloudflare.count("GET", "/token"), 0);
}

#[test]
fn a_token_rotated_at_cloudflare_rolls_the_pods() {
    let world = world();
    world.up_with([config(Value::Null)], &[("CF_RESYNC_INTERVAL", "200ms")]);
    let before = template(&world);

    world
        .cloudflare
        .tunnel(TUNNEL, |tunnel| tunnel.secret = "cm90YXRlZA==".into());
    holds_token(&world, &api_token(&world));
    until("the pods roll", || template(&world) != before);
}

#[test]
fn another_tunnels_token_is_reported_and_not_rolled_out() {
    let world = world();
    world.up(with_own_token(&api_token(&world)));
    is_there(&world, &connector(TUNNEL));
    set_ready_pods(&world, &connector(TUNNEL), 2);
    world.has("Gateway", GATEWAY, &["tunnelgate.dev/ConnectorReady=True"]);
    let before = template(&world);

    world
        .cluster
        .apply(with_own_token(&Tunnel::new(OTHER_TUNNEL, "other").token()));
    world.has(
        "Gateway",
        GATEWAY,
        &["tunnelgate.dev/ConnectorReady=False/TokenMismatch"],
    );
    world.barrier();
    holds_token(&world, &api_token(&world));
    assert_eq!(template(&world), before);
}

#[test]
fn another_installations_objects_are_left_alone() {
    let world = world();
    world.up([config(Value::Null)]);
    is_there(&world, &connector(TUNNEL));
    set_ready_pods(&world, &connector(TUNNEL), 2);
    let label = json!({"metadata": {"labels": {"tunnelgate.dev/installation": "other"}}});
    let theirs = world.cluster.patch("Deployment", &connector(TUNNEL), label);
    world.has(
        "Gateway",
        GATEWAY,
        &["tunnelgate.dev/ConnectorReady=False/NameConflict"],
    );

    world.cluster.apply([config(json!({"enabled": false}))]);
    world.gone("Secret", &connector(TUNNEL));
    world.barrier();
    assert_eq!(deployment(&world), theirs);
}

#[test]
fn the_count_is_an_autoscalers_unless_the_config_sets_one() {
    let world = world();
    let replicas = || deployment(&world)["spec"]["replicas"].take();
    let scale = |count: u8| {
        let change = json!({"spec": {"replicas": count}});
        world
            .cluster
            .patch("Deployment", &connector(TUNNEL), change)
    };
    let roll = |image: &str| {
        world.cluster.apply([config(json!({"image": image}))]);
        until("the pods roll", || {
            template(&world)["spec"]["containers"][0]["image"] == image
        });
    };
    world.up([config(json!({"replicas": 2}))]);
    is_there(&world, &connector(TUNNEL));
    scale(5);
    until("the config's count is back", || replicas() == 2);

    // Our field manager alone owns the count now, as it does after an upgrade.
    roll("example.com/cloudflared:1");
    assert_eq!(replicas(), 2);

    let scaled = scale(5);
    world.barrier();
    assert_eq!(deployment(&world), scaled);
    roll("example.com/cloudflared:2");
    assert_eq!(replicas(), 5);
}

#[test]
fn no_user_is_fixed_where_the_platform_assigns_one() {
    let world = world();
    let context = || template(&world)["spec"]["securityContext"].take();
    world.up([config(Value::Null)]);
    assert_eq!(context()["runAsUser"], 65532);
    assert_eq!(context()["runAsGroup"], 65532);

    let range = json!({"openshift.io/sa.scc.uid-range": "1000700000/10000"});
    world
        .cluster
        .apply([namespace(SYSTEM).with(json!({"metadata": {"annotations": range}}))]);
    until("the user and group are left open", || {
        context() == json!({"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}})
    });
}

#[test]
fn each_deleted_object_is_restored() {
    let world = world();
    world.up([config(Value::Null)]);
    for kind in KINDS {
        let uid = || world.exists(kind, &connector(TUNNEL))["metadata"]["uid"].take();
        let first = uid();
        world.cluster.delete(kind, &connector(TUNNEL));
        assert_ne!(uid(), first, "{kind}");
    }
    holds_token(&world, &api_token(&world));
}

#[test]
fn a_field_of_ours_that_was_changed_is_repaired() {
    let world = world();
    world.up([config(Value::Null)]);
    let mut containers = template(&world)["spec"]["containers"].take();
    containers[0]["image"] = "example.com/other:1".into();
    let other_image = json!({"spec": {"template": {"spec": {"containers": containers}}}});
    let mut containers = template(&world)["spec"]["containers"].take();
    containers[0]["resources"]["requests"]["cpu"] = "3".into();
    let other_request = json!({"spec": {"template": {"spec": {"containers": containers}}}});
    let no_label = json!({"metadata": {"labels": {"tunnelgate.dev/tunnel": null}}});

    for (kind, field, change) in [
        (
            "Deployment",
            "/spec/replicas",
            json!({"spec": {"replicas": 0}}),
        ),
        (
            "Deployment",
            "/spec/template/spec/containers/0/image",
            other_image,
        ),
        (
            "Deployment",
            "/spec/template/spec/containers/0/resources",
            other_request,
        ),
        ("Deployment", "/metadata/labels", no_label.clone()),
        (
            "PodDisruptionBudget",
            "/spec/maxUnavailable",
            json!({"spec": {"maxUnavailable": 2}}),
        ),
        (
            "Secret",
            "/data",
            json!({"data": {"tunnel-token": "d3Jvbmc="}}),
        ),
        ("Secret", "/metadata/labels", no_label),
    ] {
        let read = || {
            world
                .exists(kind, &connector(TUNNEL))
                .pointer(field)
                .cloned()
        };
        let ours = read();
        assert_ne!(
            world
                .cluster
                .patch(kind, &connector(TUNNEL), change)
                .pointer(field),
            ours.as_ref()
        );
        until(&format!("{field} of the {kind} is repaired"), || {
            read() == ours
        });
    }
}

#[test]
fn added_fields_and_a_restart_cause_no_write() {
    let world = world();
    let respelled = json!({"resources": {"limits": {"cpu": "0.5", "memory": "1024Mi"}, "requests": {"cpu": "0.0001"}}});
    let daemon = world.up([config(respelled)]);
    is_there(&world, &connector(TUNNEL));
    world.has(
        "Gateway",
        GATEWAY,
        &[
            "Programmed=True",
            "tunnelgate.dev/ConnectorReady=False/NoReadyPods",
        ],
    );

    let mut ours = template(&world)["spec"]["containers"][0].take();
    ours["env"] = json!([{"name": "MESH", "value": "on"}, ours["env"][0], ours["env"][1]]);
    ours["resources"]["requests"]["memory"] = "64Mi".into();
    let pod = json!({"containers": [{"name": "mesh", "image": "example.com/mesh:1"}, ours]});
    let injected =
        json!({"metadata": {"annotations": {"example.com/injected": "yes"}}, "spec": pod});
    let edited = world.cluster.patch(
        "Deployment",
        &connector(TUNNEL),
        json!({"spec": {"template": injected}}),
    );
    world.retire(&daemon);
    let writes = world.writes();

    world.start(&[("CF_RESYNC_INTERVAL", "200ms")]);
    world.drift_reads(3);
    world.barrier();
    assert_eq!(deployment(&world), edited);
    assert_eq!(world.writes(), writes);
}

#[test]
fn settings_reach_the_pods_and_leave_them_again() {
    let world = world();
    let scheduling = json!({
        "nodeSelector": {"pool": "edge"},
        "tolerations": [{"key": "edge", "operator": "Exists"}],
        "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "zone"}]}},
        "imagePullSecrets": [{"name": "mirror"}],
        "priorityClassName": "system-cluster-critical",
    });
    world.up([config(Value::Null)]);
    let plain = template(&world);

    world.cluster.apply([config(scheduling.clone().with(json!({
        "replicas": 3,
        "image": "example.com/cloudflared:1",
        "resources": {"limits": {"memory": "64Mi"}},
        "podLabels": {"team": "edge", "tunnelgate.dev/tunnel": "not-theirs-to-set"},
        "podAnnotations": {"example.com/scrape": "true"},
    })))]);
    until("there are three replicas", || {
        deployment(&world)["spec"]["replicas"] == 3
    });
    let Value::Object(fields) = scheduling else {
        unreachable!()
    };
    let pod = template(&world);
    fields
        .iter()
        .for_each(|(field, value)| assert_eq!(&pod["spec"][field], value, "{field}"));
    assert_eq!(
        pod["spec"]["containers"][0]["image"],
        "example.com/cloudflared:1"
    );
    assert_eq!(
        pod["spec"]["containers"][0]["resources"],
        json!({"limits": {"memory": "64Mi"}})
    );
    assert_eq!(
        pod["metadata"]["labels"],
        plain["metadata"]["labels"]
            .clone()
            .with(json!({"team": "edge"}))
    );
    assert_eq!(pod["metadata"]["annotations"]["example.com/scrape"], "true");

    world.cluster.apply([config(Value::Null)]);
    until("the pods are as they were", || template(&world) == plain);
}

#[test]
fn switching_it_off_removes_it_and_its_condition() {
    let world = world();
    world.up(with_own_token("token").into_iter().chain([route(
        "web",
        "app.example.com",
        [rule("a", "/")],
    )]));
    is_there(&world, &connector(TUNNEL));
    world.has("Gateway", GATEWAY, &["tunnelgate.dev/ConnectorReady"]);

    world.cluster.patch(
        "GatewayClassConfig",
        CLASS,
        json!({"spec": {"cloudflared": {"enabled": false}}}),
    );
    is_gone(&world, &connector(TUNNEL));
    until("the condition goes", || {
        conditions::find(
            &world.exists("Gateway", GATEWAY),
            "tunnelgate.dev/ConnectorReady",
        )
        .is_none()
    });
    world.serves(&[("app.example.com/", "a")]);
    assert!(world.cluster.get("Secret", OWN_TOKEN).is_some());
}

#[test]
fn it_leaves_a_namespace_only_once_its_successor_is_ready() {
    let world = world();
    let (old, new) = (connector(TUNNEL), format!("edge/cloudflared-{TUNNEL}"));
    world.up([config(Value::Null)]);
    is_there(&world, &old);
    set_ready_pods(&world, &old, 2);

    world.cluster.apply([config(json!({"namespace": "edge"}))]);
    let gateway = world.has(
        "Gateway",
        GATEWAY,
        &["tunnelgate.dev/ConnectorReady=False/WriteFailed"],
    );
    assert!(
        gateway["status"]
            .to_string()
            .contains(r#"namespaces \"edge\" not found"#),
        "{gateway:#}"
    );

    world.cluster.apply([namespace("edge")]);
    is_there(&world, &new);
    world.barrier();
    assert!(
        KINDS
            .iter()
            .all(|kind| world.cluster.get(kind, &old).is_some())
    );

    set_ready_pods(&world, &new, 1);
    is_gone(&world, &old);
}

#[test]
fn connector_ready_follows_the_token_and_the_pods() {
    let world = world();
    world.cloudflare.fail(
        "GET",
        "/token",
        usize::MAX,
        Fault::error(401, 1001, "Not authorized"),
    );
    world.up([config(Value::Null)]);
    world.has(
        "Gateway",
        GATEWAY,
        &[
            "Programmed=True",
            "tunnelgate.dev/ConnectorReady=False/Unauthorized",
        ],
    );
    assert_eq!(connector_writes(&world), 0);

    world.cloudflare.heal();
    world.has(
        "Gateway",
        GATEWAY,
        &["tunnelgate.dev/ConnectorReady=False/NoReadyPods"],
    );
    for (pods, condition) in [(1, "True"), (0, "False/NoReadyPods")] {
        set_ready_pods(&world, &connector(TUNNEL), pods);
        world.has(
            "Gateway",
            GATEWAY,
            &[
                "Programmed=True",
                &format!("tunnelgate.dev/ConnectorReady={condition}"),
            ],
        );
    }
}

#[test]
fn its_pods_pass_restricted_admission() {
    let world = world();
    let restricted =
        json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}});
    world.up([namespace("strict").with(restricted), config(Value::Null)]);

    let pod = object(
        "Pod",
        "strict/cloudflared",
        json!({"spec": template(&world)["spec"]}),
    );
    let lax = pod
        .clone()
        .with(json!({"metadata": {"name": "lax"}, "spec": {"securityContext": null}}));
    assert!(
        world
            .cluster
            .try_apply(&lax)
            .is_err_and(|refusal| refusal.contains("violates PodSecurity"))
    );
    world.cluster.apply([pod]);
}

#[test]
fn the_protocol_is_http2_while_a_grpc_route_is_attached() {
    let world = world();
    let speaks = |protocol: &str| {
        until(&format!("the protocol is {protocol}"), || {
            let args = template(&world)["spec"]["containers"][0]["args"].take();
            items(&args)
                .windows(2)
                .any(|pair| pair == ["--protocol", protocol])
        });
    };
    let till = || {
        grpc_route(
            "till",
            "grpc.example.com",
            [json!({"backendRefs": [{"name": "a", "port": 80}]})],
        )
    };
    world.up([config(Value::Null)]);
    speaks("auto");

    world.cluster.apply([till()]);
    speaks("http2");
    world.cluster.delete("GRPCRoute", "till");
    speaks("auto");
    world
        .cluster
        .apply([till(), config(json!({"protocol": "quic"}))]);
    speaks("quic");
}

#[test]
fn gateways_that_share_a_tunnel_share_its_connector() {
    let world = world();
    world
        .cloudflare
        .add_tunnel(Tunnel::new(OTHER_TUNNEL, "other"));
    let second = config(Value::Null)
        .with(json!({"metadata": {"name": "second"}, "spec": {"tunnelID": OTHER_TUNNEL}}));
    let gateways = [
        gateway("infra/twin", CLASS),
        gateway("infra/apart", "second"),
    ];
    world.up([config(Value::Null), second, class("second")]
        .into_iter()
        .chain(gateways));

    is_there(&world, &connector(TUNNEL));
    is_there(&world, &connector(OTHER_TUNNEL));
    world.barrier();
    assert_eq!(world.cluster.list("Deployment").len(), 2);
}

#[test]
fn a_pause_or_a_freeze_leaves_it_as_it_is() {
    let world = world();
    let daemon = world.up([config(Value::Null)]);
    until("each object's write is audited", || {
        connector_writes(&world) >= KINDS.len()
    });
    world.barrier();
    let writes = connector_writes(&world);

    for change in [json!({"replicas": 5}), json!({"enabled": false})] {
        world
            .cluster
            .apply([config(change).with(json!({"spec": {"paused": true}}))]);
        world.has("Gateway", GATEWAY, &["Programmed=False/Paused"]);
        world.barrier();
    }
    world.cluster.delete("GatewayClassConfig", CLASS);
    world.has("Gateway", GATEWAY, &["Programmed=False/Frozen"]);
    daemon.kill();
    world.start(&[]);
    world.barrier();
    assert_eq!(connector_writes(&world), writes);

    world.cluster.apply([config(json!({"replicas": 5}))]);
    until("the edit arrives", || {
        deployment(&world)["spec"]["replicas"] == 5
    });
}

#[test]
fn a_refused_change_is_reported_until_it_is_undone_and_the_gauge_goes_by_the_pods() {
    let world = world();
    let daemon = world.up([config(Value::Null)]);
    is_there(&world, &connector(TUNNEL));
    let gauge = || daemon.metric("tunnelgate_connector_ready", &[("tunnel", TUNNEL)]);
    until("the gauge shows no pod", || gauge() == Some(0.0));
    set_ready_pods(&world, &connector(TUNNEL), 2);
    world.has("Gateway", GATEWAY, &["tunnelgate.dev/ConnectorReady=True"]);

    world.cluster.apply([config(
        json!({"resources": {"requests": {"cpu": "2"}, "limits": {"cpu": "1"}}}),
    )]);
    world.has(
        "Gateway",
        GATEWAY,
        &["tunnelgate.dev/ConnectorReady=False/WriteFailed"],
    );
    assert_eq!(gauge(), Some(1.0));
    world.cluster.apply([config(Value::Null)]);
    world.has("Gateway", GATEWAY, &["tunnelgate.dev/ConnectorReady=True"]);
}

#[test]
fn a_class_adds_variables_and_replaces_none_of_ours() {
    let world = world();
    let config = |name: &str| {
        let cloudflared = json!({"enabled": true, "env": [{"name": name, "value": "debug"}]});
        class_config(
            CLASS,
            json!({"accountId": ACCOUNT, "tunnelID": TUNNEL, "cloudflared": cloudflared}),
        )
    };
    world.up([config("TUNNEL_LOGLEVEL")]);
    let deployment = world.exists("Deployment", &connector(TUNNEL));
    let variables = items(&deployment["spec"]["template"]["spec"]["containers"][0]["env"]);
    assert_eq!(
        variables.last(),
        Some(&json!({"name": "TUNNEL_LOGLEVEL", "value": "debug"}))
    );
    world
        .cluster
        .apply([config("TUNNEL_DISABLE_PATH_NORMALIZATION")]);
    world.has("GatewayClassConfig", CLASS, &["Valid=False"]);
}
