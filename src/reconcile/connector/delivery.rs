//! How the table reaches the proxy: its Secret, and an account that may read that alone.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use k8s_openapi::api::{
    core::v1::ServiceAccount,
    rbac::v1::{PolicyRule, Role, RoleBinding, RoleRef, Subject},
};
use serde_json::json;

use super::{
    marks::{Marks, TABLE_REVISION_ANNOTATION},
    objects::owned,
};
use crate::{
    api::{
        Key, Kind,
        finding::{Problem, Reason},
        owned::Owned,
        snapshot::Snapshot,
    },
    routing::versioned::{self, PackedTable},
    translate::connector::{Connector, table_name},
};

/// The API server's limit, in bytes.
const LARGEST_SECRET: usize = 1 << 20;

#[derive(Clone)]
pub struct EncodedTable {
    pub packed: Arc<[u8]>,
    pub revision: u64,
    /// What the Secret has in the first format. It stays as it is while a pod may know no other.
    pub first_format: Option<Arc<[u8]>>,
}

impl EncodedTable {
    pub(super) fn new(table: PackedTable, first_format: Option<Arc<[u8]>>) -> Self {
        Self {
            packed: table.bytes,
            revision: table.revision,
            first_format,
        }
    }
}

/// The Secret of one connector's proxy.
pub struct TableSecret<'a> {
    pub marks: Marks<'a>,
    pub table: EncodedTable,
}

impl TableSecret<'_> {
    pub fn key(&self) -> Key {
        Key::new(Kind::Secret, &table_name(self.marks.name))
    }

    /// Why it cannot be stored. The pods can roll all the same, since a new proxy reads the first format too.
    pub fn problem(&self) -> Option<Problem> {
        let table = &self.table;
        let size = table.packed.len() + table.first_format.as_ref().map_or(0, |it| it.len());
        (size > LARGEST_SECRET).then(|| {
            let cause = format!("The proxy's table packs to {size} bytes in its two formats, and a Secret holds {LARGEST_SECRET}");
            Problem::new(Reason::TableTooLarge, cause).cure("wait until every pod has the new image")
        })
    }

    /// `None` if there is nothing to write. Its revision says which table it holds, if it `is_untouched` since
    /// we wrote that.
    pub fn due(
        &self,
        installation: &str,
        snapshot: &Snapshot,
        is_untouched: bool,
    ) -> Option<Owned> {
        let mut body = json!({"metadata": self.marks.metadata()});
        body["metadata"]["annotations"][TABLE_REVISION_ANNOTATION] =
            self.table.revision.to_string().into();
        let mut secret = Owned::new(self.key(), installation, body);
        if self.problem().is_some() || (is_untouched && secret.is_in_step(snapshot)) {
            return None;
        }
        let data = &mut secret.manifest["data"];
        data[versioned::KEY] = BASE64_STANDARD.encode(&self.table.packed).into();
        if let Some(first) = &self.table.first_format {
            data[versioned::FIRST_KEY] = BASE64_STANDARD.encode(first).into();
        }
        Some(secret)
    }
}

/// The proxy's account and its rights, as far as they are not in step.
pub fn due(connector: &Connector, snapshot: &Snapshot) -> Vec<Owned> {
    let mut due = vec![service_account(connector), role(connector)];
    // The API server refuses a binding to a Role that it cannot inspect.
    if snapshot.roles.contains_key(&connector.name) {
        due.push(role_binding(connector));
    }
    due.retain(|object| !object.is_in_step(snapshot));
    due
}

/// Whether a proxy that started now would find a table, and hear of the next.
pub fn is_set_up(connector: &Connector, snapshot: &Snapshot) -> bool {
    let access = connector.keys().filter(|key| key.kind.grants_access());
    let mut needed = access.chain([connector.table_key()]);
    needed.all(|key| snapshot.get(&key).is_some())
}

fn service_account(connector: &Connector) -> Owned {
    let account = ServiceAccount {
        metadata: connector.marks().metadata(),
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
        metadata: connector.marks().metadata(),
        rules: Some(vec![read_table]),
    };
    owned(connector, Kind::Role, role)
}

fn role_binding(connector: &Connector) -> Owned {
    let name = &connector.name;
    let binding = RoleBinding {
        metadata: connector.marks().metadata(),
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
