//! A connector's objects.

use k8s_openapi::{
    ByteString,
    api::{
        apps::v1::{Deployment, DeploymentSpec, DeploymentStrategy, RollingUpdateDeployment},
        core::v1::Secret,
        policy::v1::{PodDisruptionBudget, PodDisruptionBudgetSpec},
    },
    apimachinery::pkg::util::intstr::IntOrString,
};
use serde::Serialize;
use serde_json::json;

use super::{
    connector::{Connector, Sidecar, TOKEN_KEY},
    owned::Owned,
    pod,
};
use crate::{
    api::{Key, Kind},
    identity::Token,
    snapshot::Snapshot,
};

const DEFAULT_REPLICAS: i64 = 2;

pub fn secret(connector: &Connector, token: &Token) -> Owned {
    let secret = Secret {
        metadata: connector.marks().metadata(),
        data: Some([(TOKEN_KEY.into(), ByteString(token.expose().into()))].into()),
        ..Default::default()
    };
    owned(connector, Kind::Secret, secret)
}

pub fn deployment(
    connector: &Connector,
    token: &Token,
    sidecar: Option<&Sidecar>,
    snapshot: &Snapshot,
) -> Owned {
    let strategy = DeploymentStrategy {
        type_: Some("RollingUpdate".into()),
        rolling_update: Some(RollingUpdateDeployment {
            max_unavailable: Some(IntOrString::Int(0)),
            max_surge: Some(IntOrString::Int(1)),
        }),
    };
    let deployment = Deployment {
        metadata: connector.marks().metadata(),
        spec: Some(DeploymentSpec {
            replicas: connector.spec.replicas,
            selector: pod::selector(connector),
            strategy: Some(strategy),
            template: pod::template(connector, token, sidecar, snapshot),
            ..Default::default()
        }),
        ..Default::default()
    };
    let mut deployment = owned(connector, Kind::Deployment, deployment);
    if connector.spec.replicas.is_none() {
        // An apply that left out a count which we own would reset it to 1, so it repeats the
        // cluster's. The count stays out of the digest, so that scaling calls for no write.
        let replicas = running_replicas(connector, snapshot).unwrap_or(DEFAULT_REPLICAS);
        deployment.manifest["spec"]["replicas"] = replicas.into();
    }
    deployment
}

/// The count that the Deployment is scaled to, unless that is 0.
fn running_replicas(connector: &Connector, snapshot: &Snapshot) -> Option<i64> {
    let spec = snapshot.deployments.get(&connector.name)?.whole_spec();
    spec.get("replicas")?.as_i64().filter(|count| *count > 0)
}

pub fn disruption_budget(connector: &Connector) -> Owned {
    let budget = PodDisruptionBudget {
        metadata: connector.marks().metadata(),
        spec: Some(PodDisruptionBudgetSpec {
            max_unavailable: Some(IntOrString::Int(1)),
            selector: Some(pod::selector(connector)),
            ..Default::default()
        }),
        ..Default::default()
    };
    owned(connector, Kind::DisruptionBudget, budget)
}

pub fn owned(connector: &Connector, kind: Kind, object: impl Serialize) -> Owned {
    let key = Key::new(kind, &connector.name);
    Owned::new(key, &connector.installation, json!(object))
}
