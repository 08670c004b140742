//! A connector with the proxy, against a cluster that stores what it is given.

use k8s_openapi::api::core::v1::Secret;
use serde_json::{Value, json};

use super::{
    connector::{Connector, Sidecar},
    delivery::{EncodedTable, TableSecret},
    deployed::{SidecarState, deployed},
};
use crate::{
    api::{Kind, Name},
    finding::Reason,
    identity::{Token, TunnelId},
    snapshot::Snapshot,
};

const NOTHING: [Vec<Kind>; 0] = [];

struct Cluster {
    connector: Connector,
    snapshot: Snapshot,
    applied: Vec<(Kind, Value)>,
}

impl Cluster {
    fn new() -> Self {
        let connector = Connector {
            name: Name::of("home/cloudflared"),
            tunnel: TunnelId::parse("11111111-2222-4333-8444-555555555555").unwrap(),
            class: Name::of("class"),
            gateways: Vec::new(),
            installation: "ours".into(),
            spec: Default::default(),
            carries_grpc: false,
            token: None,
            sidecar: Some(Sidecar {
                image: "proxy:1".into(),
                resources: None,
                access_log: false,
                pull_secrets: Vec::new(),
                access_certs_url: None,
            }),
        };
        Self {
            connector,
            snapshot: Snapshot::default(),
            applied: Vec::new(),
        }
    }

    /// The kinds that were applied, round by round.
    fn settle(&mut self, table: Option<&EncodedTable>) -> Vec<Vec<Kind>> {
        let mut connector = self.connector.clone();
        connector.sidecar.take_if(|_| table.is_none());
        let token = Token::parse("token").unwrap();
        let mut rounds = Vec::new();
        loop {
            let mut due = connector.due(&token, &self.snapshot);
            let secret = table.map(|table| TableSecret {
                marks: connector.marks(),
                table: table.clone(),
            });
            due.extend(secret.and_then(|secret| secret.due("ours", &self.snapshot, true)));
            if due.is_empty() {
                return rounds;
            }
            rounds.push(due.iter().map(|object| object.key.kind).collect());
            assert!(rounds.len() < 9, "{rounds:?}");
            for object in due {
                if object.key.kind == Kind::Secret {
                    let secret: Secret = serde_json::from_value(object.manifest.clone()).unwrap();
                    self.snapshot
                        .secret_contents
                        .insert(object.key.name, Ok(secret.into()));
                }
                self.store(object.key.kind, object.manifest);
            }
        }
    }

    fn store(&mut self, kind: Kind, mut object: Value) {
        object["metadata"]["generation"] = 2.into();
        self.snapshot
            .insert(kind, serde_json::from_str(&object.to_string()).unwrap());
        self.applied.push((kind, object));
    }

    fn edit(&mut self, kind: Kind, field: &str, value: Value) {
        let last = self.applied.iter().rfind(|(its, _)| *its == kind);
        let mut object = last.unwrap().1.clone();
        object[field] = value;
        self.store(kind, object);
    }
}

fn table(revision: u64, bytes: usize) -> EncodedTable {
    EncodedTable {
        first_format: None,
        packed: vec![0; bytes].into(),
        revision,
    }
}

#[test]
fn what_the_proxy_needs_comes_before_its_pods() {
    let mut cluster = Cluster::new();
    cluster.settle(None);
    assert_eq!(
        cluster.settle(Some(&table(1, 1))),
        [
            vec![Kind::ServiceAccount, Kind::Role, Kind::Secret],
            vec![Kind::RoleBinding],
            vec![Kind::Deployment]
        ]
    );
    let found = deployed(&cluster.snapshot, "ours");
    assert_eq!(found.len(), 1);
    assert_eq!((found[0].keys.len(), found[0].sidecar_keys.len()), (7, 4));
    assert_eq!(found[0].table_revision, Some(1));
}

#[test]
fn only_another_table_is_written_and_it_rolls_no_pod() {
    let mut cluster = Cluster::new();
    cluster.settle(Some(&table(1, 1)));
    assert_eq!(cluster.settle(Some(&table(1, 2))), NOTHING);
    assert_eq!(cluster.settle(Some(&table(2, 2))), [[Kind::Secret]]);
}

#[test]
fn an_edited_role_or_binding_is_put_back() {
    let (mut cluster, table) = (Cluster::new(), table(1, 1));
    cluster.settle(Some(&table));
    for (kind, field) in [(Kind::Role, "rules"), (Kind::RoleBinding, "subjects")] {
        cluster.edit(kind, field, json!([]));
        assert_eq!(cluster.settle(Some(&table)), [[kind]]);
    }
}

#[test]
fn no_pod_starts_without_a_table_and_one_that_is_too_large_leaves_the_last() {
    let (mut cluster, huge) = (Cluster::new(), table(2, (1 << 20) + 1));
    let secret = TableSecret {
        marks: cluster.connector.marks(),
        table: huge.clone(),
    };
    assert_eq!(secret.problem().unwrap().reason, Reason::TableTooLarge);
    cluster.settle(Some(&huge));
    assert_eq!(deployed(&cluster.snapshot, "ours")[0].ready_pods, None);
    cluster.settle(Some(&table(1, 1)));
    assert_eq!(cluster.settle(Some(&huge)), NOTHING);
}

#[test]
fn the_proxy_comes_and_goes_with_the_last_old_pod() {
    let (mut cluster, table) = (Cluster::new(), table(1, 1));
    for (delivery, end) in [
        (Some(&table), SidecarState::Running),
        (None, SidecarState::Absent),
    ] {
        cluster.settle(delivery);
        for (generation, replicas, terminating, expected) in [
            (1, 2, 0, SidecarState::Rolling),
            (2, 3, 0, SidecarState::Rolling),
            (2, 2, 1, SidecarState::Rolling),
            (2, 2, 0, end),
        ] {
            let status = json!({"observedGeneration": generation, "replicas": replicas,
                "updatedReplicas": 2, "terminatingReplicas": terminating});
            cluster.edit(Kind::Deployment, "status", status);
            assert_eq!(deployed(&cluster.snapshot, "ours")[0].sidecar, expected);
        }
    }
}

#[test]
fn a_stuck_rollout_names_its_cause() {
    let mut cluster = Cluster::new();
    cluster.settle(None);
    for (kind, status, reason) in [
        ("Progressing", "False", "ProgressDeadlineExceeded"),
        ("ReplicaFailure", "True", "FailedCreate"),
    ] {
        let condition = json!({"type": kind, "status": status, "reason": reason});
        cluster.edit(
            Kind::Deployment,
            "status",
            json!({"readyReplicas": 2, "conditions": [condition]}),
        );
        let problem = cluster
            .connector
            .readiness(&cluster.snapshot)
            .unwrap()
            .unwrap_err();
        assert_eq!(problem.reason, Reason::RolloutStuck);
        assert!(problem.to_string().contains(reason), "{problem}");
    }
}
