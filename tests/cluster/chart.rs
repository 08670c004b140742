//! The Helm chart and the plain manifest: a real install, upgrade and uninstall, and the daemon under their roles.

mod release;

use std::{collections::BTreeSet, fs, path::Path, process::Command};

use regex::Regex;
use serde_json::{Value, json};
use testbed::{
    Daemon, World,
    cloudflare::{TUNNEL, Tunnel},
    kubernetes::{Loan, User, crds},
    manifests,
    objects::*,
    until,
};

use self::release::{DAEMON, RELEASE_JOB, Release, chart, program, succeed};
use crate::world;

const EDGE: &str = "tunnelgate-system/edge";
const CRDS: &str = "crds/tunnelgate.yaml";
const CONFIG_CRD: &str = "gatewayclassconfigs.tunnelgate.dev";

/// Values for a class with this config, and a Gateway.
fn values(config: Value) -> Value {
    let config = config.with(json!({"cloudflareCredentialsSecretRef": {"name": "cloudflare"}}));
    json!({"class": {"config": config}, "gateway": {"enabled": true}})
}

fn every_feature() -> Value {
    let config = json!({"provision": {"namePrefix": "prod"}, "dns": {"enabled": true}, "cloudflared": {"namespace": "tunnels"}});
    values(config).with(json!({"exposeServices": {"enabled": true}}))
}

fn web() -> Value {
    route("web", "app.example.com", [rule("a", "/")]).with(parent(EDGE))
}

fn exposed(id: &str, hostname: &str) -> Value {
    let annotations =
        json!({"httproute.controller/expose": "true", "httproute.controller/hostname": hostname});
    service(id).with(json!({"metadata": {"annotations": annotations}}))
}

fn world_without_our_crds() -> World {
    World::on(Loan::fresh(crds::gateway_api()), program())
}

fn finalizers(world: &World, kind: &str, id: &str) -> usize {
    items(&world.exists(kind, id)["metadata"]["finalizers"]).len()
}

#[test]
fn one_install_gives_a_working_class_and_an_upgrade_brings_the_crds_along() {
    let world = world_without_our_crds();
    world.cloudflare.add_tunnel(Tunnel::new(TUNNEL, "existing"));
    let release = Release::prepare(&world);
    let older = tempfile::tempdir().unwrap();
    succeed(
        Command::new("cp")
            .arg("-R")
            .arg(chart().join("."))
            .arg(older.path()),
    );
    let file = older.path().join(CRDS);
    fs::write(
        &file,
        fs::read_to_string(&file)
            .unwrap()
            .replace(" exclusiveHostnames:\n", " retired:\n"),
    )
    .unwrap();
    let is_current = || {
        let crd = world.exists("CustomResourceDefinition", CONFIG_CRD);
        let spec = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
        spec["properties"]["exclusiveHostnames"].is_object()
            && spec["properties"]["retired"].is_null()
    };

    succeed(&mut release.with_values(
        "install",
        older.path().into(),
        &values(json!({"tunnelID": TUNNEL})),
    ));
    assert!(!is_current());
    world.cluster.apply([service("a"), web()]);
    release.wait_for_rights();
    release.start_daemon();
    world.serves(&[("app.example.com/", "a")]);
    let uid = world.exists("GatewayClassConfig", CLASS)["metadata"]["uid"].clone();

    let provision = json!({"namePrefix": "prod"});
    let upgrade =
        || release.with_values("upgrade", chart(), &values(json!({"provision": provision})));
    let follow_the_cure = || {
        let said = String::from_utf8(upgrade().output().unwrap().stderr).unwrap();
        let cure = said
            .split_once("helm show crds <chart> | kubectl ")
            .and_then(|(_, it)| it.split_once(" -`"));
        let (arguments, _) = cure.unwrap_or_else(|| panic!("the upgrade names no cure: {said}"));
        succeed(
            world
                .cluster
                .kubectl()
                .args(arguments.split(' '))
                .arg(chart().join(CRDS)),
        );
    };
    if succeed(&mut release.helm("version --short")).starts_with("v3.") {
        follow_the_cure();
    }
    succeed(&mut upgrade());
    assert!(is_current());
    let config = world.exists("GatewayClassConfig", CLASS);
    assert_eq!(config["metadata"]["uid"], uid);
    assert_eq!(
        (&config["spec"]["provision"], &config["spec"]["tunnelID"]),
        (&provision, &Value::Null)
    );

    // Someone else's edit is neither overwritten nor passed over.
    world.cluster.install_crds(manifests::read(file));
    follow_the_cure();
    succeed(&mut upgrade());
    assert!(is_current());
}

#[test]
fn an_uninstall_strands_no_finalizer_and_takes_no_site_down() {
    let world = world_without_our_crds();
    let release = Release::prepare(&world);
    world
        .cluster
        .apply([namespace("tunnels"), exposed("shop", "shop.example.com")]);
    succeed(&mut release.with_values("install", chart(), &every_feature()));
    release.wait_for_rights();
    let daemon = release.start_daemon();
    let published = [
        "ResolvedRefs=True",
        "Programmed=True",
        "tunnelgate.dev/DNSReady=True",
    ];
    world.has("HTTPRoute", "tunnelgate-system/default-shop", &published);
    let connector = format!("tunnels/cloudflared-{}", world.cloudflare.tunnels()[0].id);
    world.exists("Deployment", &connector);
    let held = [
        ("GatewayClass", CLASS),
        ("Gateway", EDGE),
        ("Service", "shop"),
    ];
    until("each has a finalizer", || {
        held.iter()
            .all(|(kind, id)| finalizers(&world, kind, id) == 1)
    });
    let daemon_labels = world.exists("Deployment", DAEMON)["spec"]["selector"].clone();
    let writes_before = world.cloudflare.count_writes();

    let helm = Daemon::spawn(&mut release.helm("uninstall tunnelgate --wait"));
    let job = world.exists("Job", RELEASE_JOB);
    assert_eq!(world.cluster.get("Deployment", DAEMON), None);
    let avoided = &job["spec"]["template"]["spec"]["affinity"]["podAntiAffinity"];
    assert_eq!(
        avoided["requiredDuringSchedulingIgnoredDuringExecution"][0]["labelSelector"],
        daemon_labels
    );
    assert!(daemon.terminate().success());
    until("the Job has its rights and no others", || {
        release.may("get gateways") && !release.may("list secrets")
    });
    succeed(&mut release.pod("Job", RELEASE_JOB));
    release.complete_job();
    assert!(helm.wait().success(), "{}", helm.log());

    for (kind, id) in held {
        assert_eq!(finalizers(&world, kind, id), 0, "{kind} {id}");
    }
    for (kind, id) in [
        ("GatewayClassConfig", CLASS),
        ("Secret", CREDENTIALS),
        ("Deployment", &connector),
    ] {
        world.exists(kind, id);
    }
    for crd in crds::ours() {
        assert!(
            world.exists("CustomResourceDefinition", &id(&crd))["metadata"]["deletionTimestamp"]
                .is_null()
        );
    }
    assert_eq!(world.cloudflare.count_writes(), writes_before);
    world.gone("Job", RELEASE_JOB);
    until("the account has no rights", || {
        !release.may("list gateways")
    });

    // A new install takes over what was left.
    succeed(&mut release.with_values("install", chart(), &every_feature()));
    world.cluster.delete("Lease", DAEMON);
    release.wait_for_rights();
    release.start_daemon();
    until("each has a finalizer again", || {
        held.iter()
            .all(|(kind, id)| finalizers(&world, kind, id) == 1)
    });
    assert_eq!(world.cloudflare.tunnels().len(), 1);
}

#[test]
fn every_feature_works_under_the_charts_role() {
    let world = World::on(Loan::pooled(), program());
    let release = Release::prepare(&world);
    world.cluster.apply([namespace("tunnels")]);
    release.install(every_feature());
    until("the connectors' role is in force", || {
        release.may("create secrets in tunnels")
    });
    let leader = release.start_daemon();
    until("the first replica leads", || {
        leader.metric("tunnelgate_leader", &[]) == Some(1.0)
    });
    let standby = release.start_daemon();

    let target = json!({"group": "", "kind": "Service", "name": "a"});
    let validation = json!({"hostname": "a.internal", "wellKnownCACertificates": "System"});
    let grpc = grpc_route(
        "till",
        "grpc.example.com",
        [json!({"backendRefs": [{"name": "a", "port": 80}]})],
    );
    world.cluster.apply([
        service("a"),
        web(),
        grpc.with(parent(EDGE)),
        object(
            "BackendTLSPolicy",
            "a",
            json!({"spec": {"targetRefs": [target], "validation": validation}}),
        ),
        exposed("shop", "shop.example.com"),
        exposed("mistyped", "not a hostname"),
    ]);
    let published = ["Programmed=True", "tunnelgate.dev/DNSReady=True"];
    world.has("HTTPRoute", "web", &published);
    world.has("GRPCRoute", "till", &published);
    world.has("HTTPRoute", "tunnelgate-system/default-shop", &published);
    world.has("BackendTLSPolicy", "a", &["Accepted=True"]);
    world.has("GatewayClassConfig", CLASS, &["Valid=True"]);
    world.has("GatewayClass", CLASS, &["Accepted=True"]);
    world.has("Gateway", EDGE, &["Programmed=True"]);
    world.event("Service", "mistyped", "InvalidAnnotation");
    let tunnel = world.cloudflare.tunnels().remove(0);
    assert_eq!(tunnel.name, "prod.tunnelgate-system.edge");
    world.tunnel_serves(&tunnel.id, &[("shop.example.com/", "shop")]);
    let connector = format!("tunnels/cloudflared-{}", tunnel.id);
    let connector_kinds = ["Secret", "Deployment", "PodDisruptionBudget"];
    for kind in connector_kinds {
        world.exists(kind, &connector);
    }

    let ready =
        json!({"observedGeneration": 1, "replicas": 2, "readyReplicas": 2, "availableReplicas": 2});
    world.cluster.patch_status("Deployment", &connector, ready);
    succeed(release.pod("Deployment", DAEMON).arg("check"));
    let verdict = succeed(world.command().envs(settings(&release)).args([
        "check",
        "--service-account",
        "tunnelgate",
    ]));
    assert!(
        verdict.contains("tunnelgate has the rights that the daemon needs"),
        "{verdict}"
    );

    assert!(leader.terminate().success());
    world.cluster.delete("Service", "shop");
    world.gone("Service", "shop");
    world.gone("HTTPRoute", "tunnelgate-system/default-shop");
    world.cluster.delete("Gateway", EDGE);
    world.gone("Gateway", EDGE);
    for kind in connector_kinds {
        world.gone(kind, &connector);
    }
    assert!(
        world
            .cloudflare
            .tunnels()
            .iter()
            .all(|tunnel| tunnel.deleted)
            && world.cloudflare.records().is_empty()
    );
    world.cluster.delete("GatewayClass", CLASS);
    world.gone("GatewayClass", CLASS);

    let refused: Vec<_> = world
        .cluster
        .writes()
        .into_iter()
        .filter(|write| write.status == 403)
        .collect();
    assert_eq!(refused, []);
    for log in [leader.log(), standby.log()] {
        assert!(!log.to_lowercase().contains("forbidden"), "{log}");
    }
}

#[test]
fn the_proxy_comes_and_goes_under_the_charts_role() {
    let world = World::on(Loan::pooled(), program());
    world.cloudflare.add_tunnel(Tunnel::new(TUNNEL, "existing"));
    let release = Release::prepare(&world);
    release.install(values(
        json!({"tunnelID": TUNNEL, "proxy": {"mode": "Always"}}),
    ));
    release.start_daemon();
    world.cluster.apply([service("a"), web()]);
    let connector = format!("tunnelgate-system/cloudflared-{TUNNEL}");
    let pod = || world.exists("Deployment", &connector)["spec"]["template"]["spec"].clone();
    let daemon = world.exists("Deployment", DAEMON);
    let image = &daemon["spec"]["template"]["spec"]["containers"][0]["image"];
    until("the sidecar has the daemon's image", || {
        pod()["initContainers"][0]["image"] == *image
    });

    let rules = world.exists("Role", &connector)["rules"].clone();
    world
        .cluster
        .patch("Role", &connector, json!({"rules": []}));
    until("the Role is put back", || {
        world.exists("Role", &connector)["rules"] == rules
    });

    world.cluster.patch(
        "GatewayClassConfig",
        CLASS,
        json!({"spec": {"proxy": {"mode": "Never"}}}),
    );
    until("the sidecar goes", || pod()["initContainers"].is_null());
    assert_eq!(pod()["serviceAccountName"], Value::Null);
    let generation = &world.exists("Deployment", &connector)["metadata"]["generation"];
    let rolled_out = json!({"observedGeneration": generation, "replicas": 2, "updatedReplicas": 2});
    world
        .cluster
        .patch_status("Deployment", &connector, rolled_out);
    for kind in ["ServiceAccount", "Role", "RoleBinding"] {
        world.gone(kind, &connector);
    }
    world.gone("Secret", &format!("{connector}-table"));
}

#[test]
fn a_role_from_before_the_proxy_still_serves() {
    let world = world();
    world.cluster.apply(World::base());
    world.cluster.apply([web().with(parent(GATEWAY))]);
    let withheld = ["configmaps", "serviceaccounts", "roles", "rolebindings"];
    let daemon = world.start_without(&withheld, &[]);
    world.serves(&[("app.example.com/", "a")]);
    daemon.logs("grant list and watch on rolebindings");
}

/// The Deployment's `CF_*` variables.
fn settings(release: &Release<'_>) -> Vec<(String, String)> {
    let pod = release.pod("Deployment", DAEMON);
    let all = pod
        .get_envs()
        .filter_map(|(name, value)| Some((name.to_str()?.to_owned(), value?.to_str()?.to_owned())));
    all.filter(|(name, _)| name.starts_with("CF_")).collect()
}

#[test]
fn the_role_allows_no_more_than_the_values_call_for() {
    let world = world();
    let release = Release::prepare(&world);
    world.cluster.apply([namespace("tunnels")]);
    release.install(json!({"connectorNamespaces": ["tunnels"]}));

    for right in [
        "create secrets in tunnels",
        "delete deployments in tunnels",
        "create rolebindings in tunnels",
        "patch secrets in tunnelgate-system",
    ] {
        until(right, || release.may(right));
    }
    for right in [
        "create secrets in default",
        "patch secrets in kube-system",
        "create deployments in default",
        "delete poddisruptionbudgets in default",
        "update leases in kube-system",
        "create leases in tunnels",
        "patch services in default",
        "create httproutes in tunnelgate-system",
        "patch httproutes in default",
        "create referencegrants in default",
        "delete gateways in default",
        "patch gatewayclassconfigs",
        "patch customresourcedefinitions",
        "create pods in tunnelgate-system",
        "create rolebindings in default",
        "escalate roles in tunnelgate-system",
        "bind roles in tunnelgate-system",
        "get configmaps in default",
    ] {
        assert!(!release.may(right), "{right}");
    }
    let rendered = manifests::parse(&succeed(&mut release.with_values(
        "template",
        chart(),
        &json!({}),
    )));
    let rules = rendered
        .iter()
        .filter(|it| it["kind"] == "ClusterRole")
        .flat_map(|role| items(&role["rules"]));
    for rule in rules.filter(|rule| items(&rule["resources"]).contains(&json!("services"))) {
        assert!(
            items(&rule["verbs"])
                .iter()
                .all(|verb| verb == "list" || verb == "watch"),
            "{rule}"
        );
    }
}

#[test]
fn the_plain_manifest_runs_the_daemon() {
    let world = world_without_our_crds();
    world.cloudflare.add_tunnel(Tunnel::new(TUNNEL, "existing"));
    succeed(
        world
            .cluster
            .kubectl()
            .args(["apply", "--kustomize"])
            .arg(manifests::repository().join("deploy")),
    );
    succeed(
        world
            .cluster
            .kubectl()
            .args(["wait", "crd", "--all", "--for=condition=Established"]),
    );
    let release = Release::prepare(&world);
    release.wait_for_rights();

    world.cluster.apply(
        World::base()
            .into_iter()
            .chain([web().with(parent(GATEWAY))]),
    );
    let pod = release.pod("Deployment", "tunnelgate-system/tunnelgate");
    assert!(pod.get_envs().any(|(name, value)| name == "CF_PROXY_IMAGE"
        && value.is_some_and(|it| it.to_string_lossy().starts_with("tunnelgate:"))));
    release.start_daemon();
    world.serves(&[("app.example.com/", "a")]);
    world.has("HTTPRoute", "web", &["Programmed=True"]);
}

#[test]
fn bad_values_are_refused_with_the_cure() {
    let world = world();
    let release = Release::prepare(&world);
    for (values, cure) in [
        (json!({"replicaCount": 1}), "replicaCount"),
        (
            json!({"env": [{"name": "CF_MAX_RULES", "value": 5}]}),
            "string",
        ),
        (
            json!({"env": [{"name": "CF_DEFAULT_GATEWAY", "value": "edge"}]}),
            "env may not set CF_DEFAULT_GATEWAY",
        ),
        (
            json!({"exposeServices": {"enabled": true}}),
            "set exposeServices.gatewayName",
        ),
        (
            json!({"class": {"config": {"tunnelID": TUNNEL}}}),
            "set exactly one of apiToken and class.config.cloudflareCredentialsSecretRef.name",
        ),
        (
            values(json!({"tunnelId": TUNNEL})),
            "class.config.tunnelId is unknown; use access, accountId",
        ),
        (values(json!({})), "exactly one of"),
        (
            values(json!({"tunnelID": TUNNEL, "provision": {"namePrefix": "prod"}})),
            "exactly one of",
        ),
    ] {
        let output = release
            .with_values("template", chart(), &values)
            .output()
            .unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            !output.status.success() && said.contains(cure),
            "{values}: {said}"
        );
    }
}

#[test]
fn the_optional_objects_carry_the_alerts_and_the_dashboard() {
    let world = world();
    let release = Release::prepare(&world);
    let on = json!({"enabled": true, "labels": {"team": "edge"}});
    let values = json!({
        "serviceMonitor": on, "prometheusRule": on, "dashboard": on,
        "networkPolicy": {"enabled": true, "metricsFrom": [{"namespaceSelector": {}}]},
        "podLabels": {"team": "edge"}, "podAnnotations": {"team": "edge"}, "imagePullSecrets": [{"name": "pull"}],
        "nodeSelector": {"pool": "edge"}, "tolerations": [{"operator": "Exists"}], "priorityClassName": "high",
        "affinity": {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": []}},
    });
    let objects = manifests::parse(&succeed(&mut release.with_values(
        "template",
        chart(),
        &values,
    )));
    let find = |kind: &str| {
        objects
            .iter()
            .find(|object| object["kind"] == kind)
            .unwrap()
    };

    world
        .cluster
        .apply(["NetworkPolicy", "ConfigMap", "Deployment", "Job"].map(|kind| find(kind).clone()));
    assert_eq!(
        find("PrometheusRule")["spec"],
        manifests::read(chart().join("files/alerts.yaml"))[0]
    );
    let dashboard = |json: &str| serde_json::from_str::<Value>(json).unwrap();
    assert_eq!(
        dashboard(text(&find("ConfigMap")["data"]["tunnelgate.json"])),
        dashboard(&file("dashboard.json"))
    );
    assert_eq!(
        find("ServiceMonitor")["spec"]["selector"]["matchLabels"],
        find("Service")["metadata"]["labels"]
    );
    assert_eq!(
        find("ServiceMonitor")["spec"]["endpoints"][0]["port"],
        find("Service")["spec"]["ports"][0]["name"]
    );
    for kind in [
        "ServiceMonitor",
        "PodMonitor",
        "PrometheusRule",
        "ConfigMap",
    ] {
        assert_eq!(find(kind)["metadata"]["labels"]["team"], "edge", "{kind}");
    }
    let daemon = &find("Deployment")["spec"]["template"]["spec"]["containers"][0];
    for variable in [
        json!({"name": "CF_PROXY_IMAGE", "value": daemon["image"]}),
        json!({"name": "CF_PROXY_PULL_SECRETS", "value": "pull"}),
    ] {
        assert!(items(&daemon["env"]).contains(&variable), "{variable}");
    }
    for pod in ["Deployment", "Job"].map(|kind| &find(kind)["spec"]["template"]["spec"]) {
        for field in [
            "imagePullSecrets",
            "nodeSelector",
            "tolerations",
            "priorityClassName",
        ] {
            assert_eq!(pod[field], values[field], "{field}");
        }
    }
}

fn file(name: &str) -> String {
    fs::read_to_string(chart().join("files").join(name)).unwrap()
}

#[test]
fn the_daemon_has_each_of_its_metrics_in_the_alerts_and_the_dashboard() {
    let world = world();
    let managed = class_config(
        CLASS,
        json!({"tunnelID": TUNNEL, "cloudflared": {"enabled": true}}),
    );
    let daemon = world.up([managed, web().with(parent(GATEWAY))]);
    world.has("HTTPRoute", "web", &["Programmed=True"]);
    // One counter has no sample until something has gone wrong.
    let limited = world.cluster.kubeconfig(User::Limited);
    let refused = world.spawn(world.command().env("KUBECONFIG", limited));

    let (queries, name) = (
        file("alerts.yaml") + &file("dashboard.json"),
        Regex::new(r"tunnelgate_\w+").unwrap(),
    );
    let used: BTreeSet<&str> = name
        .find_iter(&queries)
        .map(|found| found.as_str())
        .filter(|name| !name.starts_with("tunnelgate_proxy_"))
        .collect();
    assert!(used.contains("tunnelgate_leader"));
    for metric in used {
        let source = if metric == "tunnelgate_watch_errors_total" {
            &refused
        } else {
            &daemon
        };
        until(&format!("{metric} has a sample"), || {
            source.metric(metric, &[])
        });
    }
    // For promtool, in `.ci/deploy`.
    fs::write(
        Path::new(env!("CARGO_TARGET_TMPDIR")).join("scrape.txt"),
        daemon.get("/metrics").1,
    )
    .unwrap();
}

#[test]
fn the_chart_has_the_crates_version_and_crds() {
    let about = &manifests::read(chart().join("Chart.yaml"))[0];
    assert_eq!(
        [&about["version"], &about["appVersion"]],
        [env!("CARGO_PKG_VERSION"); 2]
    );
    assert!(
        manifests::read(chart().join(CRDS)) == crds::ours(),
        "run scripts/generate-deploy"
    );
}

#[test]
fn a_token_and_one_install_publish_an_ingress() {
    let world = world();
    let release = Release::prepare(&world);
    let token = json!({"apiToken": testbed::cloudflare::TOKEN, "ingressClass": {"enabled": true}, "class": {"config": {"cloudflareCredentialsSecretRef": null}}});
    world.cluster.delete("Secret", CREDENTIALS);
    release.install(values(json!({"tunnelID": TUNNEL})).with(token));
    world
        .cluster
        .apply([service("a"), crate::ingresses::ingress("web", "cloudflare")]);
    release.start_daemon();
    world.serves(&[("web.example.com/", "a")]);
    until("the Ingress has an address", || {
        world.exists("Ingress", "web")["status"]["loadBalancer"]["ingress"].is_array()
    });
}

#[test]
fn a_mistake_at_any_depth_of_the_config_fails_the_template() {
    let world = world();
    let release = Release::prepare(&world);
    for (config, said) in [
        (
            json!({"dns": {"enable": true}}),
            "class.config.dns.enable is unknown; use enabled, failover, takeOver, zones",
        ),
        (
            json!({"originRequest": {"access": {"teamname": "acme"}}}),
            "class.config.originRequest.access.teamname is unknown",
        ),
        (
            json!({"cloudflared": {"tolerations": [{"keys": "a"}]}}),
            "class.config.cloudflared.tolerations[0].keys is unknown",
        ),
        (
            json!({"dns": true}),
            "class.config.dns must be of type object",
        ),
        (
            json!({"proxy": {"mode": "always"}}),
            "class.config.proxy.mode is always; use Auto, Always, Never",
        ),
    ] {
        let values = values(config.with(json!({"tunnelID": TUNNEL})));
        let stderr = release
            .with_values("template", chart(), &values)
            .output()
            .unwrap()
            .stderr;
        let stderr = String::from_utf8(stderr).unwrap();
        assert!(stderr.contains(said), "{stderr}");
    }
}
