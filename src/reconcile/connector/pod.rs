//! A connector's pod.

use k8s_openapi::{
    api::core::v1::{
        Container, EnvVar, EnvVarSource, PodDNSConfig, PodDNSConfigOption, PodSecurityContext,
        PodSpec, PodTemplateSpec, Probe, SeccompProfile, SecretKeySelector,
        TopologySpreadConstraint,
    },
    apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta},
};

use super::{container, sidecar};
use crate::{
    api::{
        Name,
        class_config::Protocol,
        identity::{Token, fingerprint},
        snapshot::Snapshot,
    },
    translate::connector::{Connector, RAW_PATHS_VARIABLE, Sidecar, TOKEN_KEY, TOKEN_VARIABLE},
};

const IMAGE: &str = "cloudflare/cloudflared:2026.11.2";
const TOKEN_DIGEST: &str = "tunnelgate.dev/token-digest";
/// It holds 42 MiB at rest.
const MEMORY: &str = "48Mi";
const METRICS_PORT: u16 = 2000;
const METRICS_PORT_NAME: &str = "metrics";
/// The user and group of the official image.
const USER: i64 = 65532;

pub fn selector(connector: &Connector) -> LabelSelector {
    LabelSelector {
        match_labels: Some(connector.marks().labels()),
        ..Default::default()
    }
}

pub fn template(
    connector: &Connector,
    token: &Token,
    proxy: Option<&Sidecar>,
    snapshot: &Snapshot,
) -> PodTemplateSpec {
    let mut spec = spec(connector, snapshot);
    if let Some(proxy) = proxy {
        sidecar::add(&mut spec, &connector.name, proxy);
    }
    PodTemplateSpec {
        metadata: Some(metadata(connector, token)),
        spec: Some(spec),
    }
}

fn metadata(connector: &Connector, token: &Token) -> ObjectMeta {
    let mut labels = connector.spec.pod_labels.clone().unwrap_or_default();
    labels.extend(connector.marks().labels());
    let mut annotations = connector.spec.pod_annotations.clone().unwrap_or_default();
    // cloudflared reads its token once, so a new token must roll the pods.
    annotations.insert(TOKEN_DIGEST.into(), fingerprint(&[token.expose()]));
    ObjectMeta {
        labels: Some(labels),
        annotations: Some(annotations),
        ..Default::default()
    }
}

fn spec(connector: &Connector, snapshot: &Snapshot) -> PodSpec {
    let settings = &connector.spec;
    PodSpec {
        containers: vec![cloudflared(connector)],
        automount_service_account_token: Some(false),
        enable_service_links: Some(false),
        // Longer than the 30 s that cloudflared gives requests in flight.
        termination_grace_period_seconds: Some(45),
        security_context: Some(security_context(connector, snapshot)),
        // With the default of 5, an origin's full name is first tried under every search domain.
        dns_config: Some(PodDNSConfig {
            options: Some(vec![PodDNSConfigOption {
                name: Some("ndots".into()),
                value: Some("2".into()),
            }]),
            ..Default::default()
        }),
        topology_spread_constraints: Some(vec![TopologySpreadConstraint {
            max_skew: 1,
            topology_key: "kubernetes.io/hostname".into(),
            when_unsatisfiable: "ScheduleAnyway".into(),
            label_selector: Some(selector(connector)),
            ..Default::default()
        }]),
        node_selector: settings.node_selector.clone(),
        tolerations: settings.tolerations.clone(),
        affinity: settings.affinity.clone(),
        image_pull_secrets: settings.image_pull_secrets.clone(),
        priority_class_name: settings.priority_class_name.clone(),
        ..Default::default()
    }
}

fn security_context(connector: &Connector, snapshot: &Snapshot) -> PodSecurityContext {
    // OpenShift refuses a pod that names a user outside its namespace's range.
    let is_assigned = snapshot
        .namespaces
        .get(&Name::of(connector.name.namespace()))
        .is_some_and(|namespace| namespace.meta.assigns_users());
    let user = (!is_assigned).then_some(USER);
    PodSecurityContext {
        run_as_non_root: Some(true),
        run_as_user: user,
        run_as_group: user,
        seccomp_profile: Some(SeccompProfile {
            type_: "RuntimeDefault".into(),
            ..Default::default()
        }),
        ..Default::default()
    }
}

fn cloudflared(connector: &Connector) -> Container {
    let settings = &connector.spec;
    Container {
        name: "cloudflared".into(),
        image: Some(settings.image.as_deref().unwrap_or(IMAGE).into()),
        args: Some(arguments(connector)),
        env: Some(environment(connector)),
        ports: Some(vec![container::port(METRICS_PORT_NAME, METRICS_PORT)]),
        readiness_probe: Some(Probe {
            period_seconds: Some(5),
            ..container::probe(METRICS_PORT_NAME, "/ready")
        }),
        // A restart does not help a pod that has lost the edge, so liveness does not ask `/ready`.
        liveness_probe: Some(Probe {
            failure_threshold: Some(6),
            ..container::probe(METRICS_PORT_NAME, "/healthcheck")
        }),
        resources: Some(container::resources(settings.resources.as_ref(), MEMORY)),
        security_context: Some(container::restricted()),
        ..Default::default()
    }
}

fn arguments(connector: &Connector) -> Vec<String> {
    let protocol = match connector.spec.protocol {
        Some(Protocol::Quic) => "quic",
        Some(Protocol::Http2) => "http2",
        // QUIC drops the trailers that gRPC needs.
        None if connector.carries_grpc => "http2",
        Some(Protocol::Auto) | None => "auto",
    };
    let metrics = format!("0.0.0.0:{METRICS_PORT}");
    [
        "tunnel",
        "--no-autoupdate",
        "--metrics",
        &metrics,
        "--protocol",
        protocol,
        "run",
    ]
    .map(String::from)
    .into()
}

fn environment(connector: &Connector) -> Vec<EnvVar> {
    let token = EnvVarSource {
        secret_key_ref: Some(SecretKeySelector {
            name: connector.name.local().into(),
            key: TOKEN_KEY.into(),
            ..Default::default()
        }),
        ..Default::default()
    };
    let own = [
        EnvVar {
            name: TOKEN_VARIABLE.into(),
            value_from: Some(token),
            ..Default::default()
        },
        // The origin gets a path as it was sent, so the rules that refuse `..` must see it so too. An older
        // image ignores the variable, where it would refuse the flag.
        EnvVar {
            name: RAW_PATHS_VARIABLE.into(),
            value: Some("true".into()),
            ..Default::default()
        },
    ];
    own.into_iter()
        .chain(connector.spec.env.iter().flatten().cloned())
        .collect()
}
