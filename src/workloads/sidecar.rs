//! The proxy's part of a connector's pod.

use k8s_openapi::api::core::v1::{
    ConfigMapProjection, Container, DownwardAPIProjection, DownwardAPIVolumeFile, EnvVar,
    LocalObjectReference, ObjectFieldSelector, PodSpec, Probe, ProjectedVolumeSource,
    SecretVolumeSource, ServiceAccountTokenProjection, Volume, VolumeMount, VolumeProjection,
};
use serde_json::Value;

use super::{
    connector::{Sidecar, table_name},
    container,
};
use crate::{
    api::Name,
    routing::{parcel, ports},
};

const CONTAINER: &str = "tunnelgate-proxy";
/// It holds 24 MiB with 900 routes.
const MEMORY: &str = "32Mi";
const ADMIN_PORT_NAME: &str = "proxy-metrics";
const TABLE_VOLUME: &str = "proxy-table";
const TABLE_FOLDER: &str = "/etc/tunnelgate";
const ACCOUNT_VOLUME: &str = "proxy-account";
/// Where every Kubernetes client looks.
const ACCOUNT_FOLDER: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

pub fn add(pod: &mut PodSpec, connector: &Name, sidecar: &Sidecar) {
    let table = table_name(connector);
    pod.init_containers = Some(vec![proxy(&table, sidecar)]);
    pod.volumes = Some(vec![table_volume(&table), account_volume()]);
    pod.service_account_name = Some(connector.local().into());
    // The API server fills either field from the other, so both must be ours to take away again.
    pod.service_account = Some(connector.local().into());
    for name in &sidecar.pull_secrets {
        let secrets = pod.image_pull_secrets.get_or_insert_default();
        if !secrets.iter().any(|secret| secret.name == *name) {
            secrets.push(LocalObjectReference { name: name.clone() });
        }
    }
}

pub fn is_in(pod: &Value) -> bool {
    container_in(pod).is_some()
}

pub fn reads_our_tables(pod: &Value) -> bool {
    let arguments = container_in(pod).and_then(|proxy| proxy["args"].as_array());
    arguments.is_some_and(|all| all.contains(&format_argument().into()))
}

fn container_in(pod: &Value) -> Option<&Value> {
    let mut containers = pod["initContainers"].as_array()?.iter();
    containers.find(|container| container["name"] == CONTAINER)
}

/// An older image refuses it, so a pod that has started proves that it knows the format.
fn format_argument() -> String {
    format!("--table-format={}", parcel::VERSION)
}

fn proxy(table: &Name, sidecar: &Sidecar) -> Container {
    let ready = container::probe(ADMIN_PORT_NAME, "/readyz");
    let certs_url = sidecar.access_certs_url.clone().map(|url| EnvVar {
        name: "CF_ACCESS_CERTS_URL".into(),
        value: Some(url),
        ..Default::default()
    });
    Container {
        name: CONTAINER.into(),
        image: Some(sidecar.image.clone()),
        args: Some(arguments(table, sidecar)),
        env: certs_url.map(|variable| vec![variable]),
        // This makes it a sidecar, which starts before cloudflared and ends after it.
        restart_policy: Some("Always".into()),
        ports: Some(vec![container::port(ADMIN_PORT_NAME, ports::ADMIN)]),
        // The edge sends requests whatever the pod's readiness, so cloudflared waits for the table.
        startup_probe: Some(Probe {
            period_seconds: Some(1),
            failure_threshold: Some(120),
            ..ready.clone()
        }),
        readiness_probe: Some(Probe {
            period_seconds: Some(5),
            timeout_seconds: Some(5),
            ..ready
        }),
        liveness_probe: Some(Probe {
            timeout_seconds: Some(5),
            failure_threshold: Some(3),
            ..container::probe(ADMIN_PORT_NAME, "/healthz")
        }),
        volume_mounts: Some(vec![
            mount(TABLE_VOLUME, TABLE_FOLDER),
            mount(ACCOUNT_VOLUME, ACCOUNT_FOLDER),
        ]),
        resources: Some(container::resources(sidecar.resources.as_ref(), MEMORY)),
        security_context: Some(container::restricted()),
        termination_message_policy: Some("FallbackToLogsOnError".into()),
        ..Default::default()
    }
}

fn arguments(table: &Name, sidecar: &Sidecar) -> Vec<String> {
    let file = format!("{TABLE_FOLDER}/{}", parcel::KEY);
    let always = [
        "proxy",
        "--table-secret",
        table.as_str(),
        "--table-file",
        &file,
        &format_argument(),
    ];
    let log = sidecar.access_log.then_some("--access-log");
    always.into_iter().chain(log).map(String::from).collect()
}

fn mount(volume: &str, folder: &str) -> VolumeMount {
    VolumeMount {
        name: volume.into(),
        mount_path: folder.into(),
        read_only: Some(true),
        ..Default::default()
    }
}

fn table_volume(table: &Name) -> Volume {
    Volume {
        name: TABLE_VOLUME.into(),
        secret: Some(SecretVolumeSource {
            secret_name: Some(table.local().into()),
            ..Default::default()
        }),
        ..Default::default()
    }
}

/// What `automountServiceAccountToken` would give to cloudflared as well.
fn account_volume() -> Volume {
    let token = VolumeProjection {
        service_account_token: Some(ServiceAccountTokenProjection {
            path: "token".into(),
            // The API server extends a token of just this lifetime, so it outlasts an outage.
            expiration_seconds: Some(3607),
            ..Default::default()
        }),
        ..Default::default()
    };
    let authority = VolumeProjection {
        config_map: Some(ConfigMapProjection {
            name: "kube-root-ca.crt".into(),
            ..Default::default()
        }),
        ..Default::default()
    };
    let namespace = VolumeProjection {
        downward_api: Some(DownwardAPIProjection {
            items: Some(vec![DownwardAPIVolumeFile {
                path: "namespace".into(),
                field_ref: Some(ObjectFieldSelector {
                    api_version: Some("v1".into()),
                    field_path: "metadata.namespace".into(),
                }),
                ..Default::default()
            }]),
        }),
        ..Default::default()
    };
    Volume {
        name: ACCOUNT_VOLUME.into(),
        projected: Some(ProjectedVolumeSource {
            sources: Some(vec![token, authority, namespace]),
            ..Default::default()
        }),
        ..Default::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stuck_proxy_is_restarted_and_one_without_a_table_holds_cloudflared_back() {
        let sidecar = Sidecar {
            image: "proxy:1".into(),
            resources: None,
            access_log: false,
            pull_secrets: Vec::new(),
            access_certs_url: None,
        };
        let container = proxy(&Name::new("edge", "table"), &sidecar);
        let path = |probe: Option<Probe>| probe?.http_get?.path;
        assert_eq!(path(container.liveness_probe).unwrap(), "/healthz");
        assert_eq!(path(container.startup_probe).unwrap(), "/readyz");
    }
}
