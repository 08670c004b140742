//! How the table reaches the proxy: its Secret, and an account that may read that alone.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use k8s_openapi::api::{
    core::v1::ServiceAccount,
    rbac::v1::{PolicyRule, Role, RoleBinding, RoleRef, Subject},
};
use serde_json::json;

use super::{
    connector::{Connector, table_name},
    marks::TABLE_DIGEST_ANNOTATION,
    objects::{metadata, owned},
    owned::Owned,
};
use crate::{
    api::Kind,
    finding::{Problem, Reason},
    routing::parcel,
    snapshot::Snapshot,
};

/// The API server's limit, in bytes.
const LARGEST_SECRET: usize = 1 << 20;

#[derive(Clone)]
pub struct Delivery {
    /// Encoded.
    pub parcel: Arc<[u8]>,
    /// Of the table alone. A Secret that has this digest is not written again.
    pub digest: String,
    /// What the Secret has in the first format. It stays as it is while a pod may know no other.
    pub first_format: Option<Arc<[u8]>>,
}

impl Delivery {
    /// Why the table cannot be stored.
    pub fn problem(&self) -> Option<Problem> {
        (!self.fits()).then(|| {
            let cause = format!(
                "The proxy's table packs to {} bytes and a Secret holds {LARGEST_SECRET}, so no change reaches the proxy",
                self.size()
            );
            Problem::new(Reason::TableTooLarge, cause).cure("wait until the routes that are moving away have drained")
        })
    }

    pub(super) fn fits(&self) -> bool {
        self.size() <= LARGEST_SECRET
    }

    fn size(&self) -> usize {
        self.parcel.len() + self.first_format.as_ref().map_or(0, |it| it.len())
    }

    pub(super) fn due(&self, connector: &Connector, snapshot: &Snapshot) -> Vec<Owned> {
        let mut due = vec![service_account(connector), role(connector)];
        // The API server refuses a binding to a Role that it cannot inspect.
        if snapshot.roles.contains_key(&connector.name) {
            due.push(role_binding(connector));
        }
        due.retain(|object| !object.is_in_step(snapshot));

        let mut secret = self.empty_secret(connector);
        if self.fits() && !secret.is_in_step(snapshot) {
            secret.manifest["data"] = json!({parcel::KEY: BASE64_STANDARD.encode(&self.parcel)});
            if let Some(first) = &self.first_format {
                secret.manifest["data"][parcel::FIRST_KEY] = BASE64_STANDARD.encode(first).into();
            }
            due.push(secret);
        }
        due
    }

    /// The parcel stays out of the comparison, since a restart gives the same table another revision.
    fn empty_secret(&self, connector: &Connector) -> Owned {
        let mut body = json!({"metadata": metadata(connector)});
        body["metadata"]["annotations"][TABLE_DIGEST_ANNOTATION] = self.digest.as_str().into();
        Owned::new(connector.table_key(), &connector.installation, body)
    }
}

/// Whether a proxy that started now would find a table, and hear of the next.
pub fn is_set_up(connector: &Connector, snapshot: &Snapshot) -> bool {
    let access = connector.keys().filter(|key| key.kind.grants_access());
    let mut needed = access.chain([connector.table_key()]);
    needed.all(|key| snapshot.get(&key).is_some())
}

fn service_account(connector: &Connector) -> Owned {
    let account = ServiceAccount {
        metadata: metadata(connector),
        automount_service_account_token: Some(false),
        ..Default::default()
    };
    owned(connector, Kind::ServiceAccount, account)
}

fn role(connector: &Connector) -> Owned {
    let read_table = PolicyRule {
        api_groups: Some(vec![Kind::Secret.group().into()]),
        resources: Some(vec![Kind::Secret.plural().into()]),
        resource_names: Some(vec![table_name(&connector.name).local().into()]),
        verbs: ["get", "list", "watch"].map(String::from).into(),
        ..Default::default()
    };
    let role = Role {
        metadata: metadata(connector),
        rules: Some(vec![read_table]),
    };
    owned(connector, Kind::Role, role)
}

fn role_binding(connector: &Connector) -> Owned {
    let name = &connector.name;
    let binding = RoleBinding {
        metadata: metadata(connector),
        role_ref: RoleRef {
            api_group: Kind::Role.group().into(),
            kind: Kind::Role.name().into(),
            name: name.local().into(),
        },
        subjects: Some(vec![Subject {
            kind: Kind::ServiceAccount.name().into(),
            name: name.local().into(),
            namespace: Some(name.namespace().into()),
            api_group: None,
        }]),
    };
    owned(connector, Kind::RoleBinding, binding)
}
