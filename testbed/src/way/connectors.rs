//! What the cluster says of each tunnel's pods, and of the tables that their proxies hold.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{
    End,
    table::{self, FIRST_KEY, KEY},
};
use crate::{
    kubernetes::Client,
    objects::{items, text},
};

/// A Deployment does not say what its older pods run. So a roll-out that the testbed reports leaves a condition of
/// this type, whose message is the [`table_key`] of the pods.
pub const POD_TABLE: &str = "testbed/PodTable";

/// By tunnel id.
#[derive(Default)]
pub struct Connectors {
    deployments: BTreeMap<String, Value>,
    /// And then by the key in the Secret.
    tables: BTreeMap<String, BTreeMap<String, Value>>,
}

impl Connectors {
    pub fn read(cluster: &Client) -> Self {
        let mut connectors = Self::default();
        connectors.refresh(cluster);
        connectors
    }

    /// Like a running proxy, it keeps the last table that it could read.
    pub fn refresh(&mut self, cluster: &Client) {
        let deployments = cluster.list("Deployment").into_iter();
        self.deployments = deployments
            .filter_map(|it| Some((tunnel(&it)?, it)))
            .collect();
        for secret in cluster.list("Secret") {
            for key in [KEY, FIRST_KEY] {
                if let Some((tunnel, table)) = tunnel(&secret).zip(table::read(&secret, key)) {
                    let tables = self.tables.entry(tunnel).or_default();
                    tables.insert(key.into(), table);
                }
            }
        }
    }

    pub fn is_ready(&self, tunnel: &str) -> bool {
        let deployment = self.deployments.get(tunnel);
        deployment.is_some_and(|it| it["status"]["readyReplicas"].as_u64() > Some(0))
    }

    /// That of the ready pods. Those that are about to start must have a proxy too.
    pub fn table_in_use(&self, tunnel: &str) -> Result<&Value, End> {
        let deployment = self.deployments.get(tunnel).ok_or(End::NoProxy)?;
        let mut conditions = items(&deployment["status"]["conditions"]).iter();
        let of_pods = conditions.find(|it| it["type"] == POD_TABLE);
        let key = of_pods.and_then(|it| it["message"].as_str());
        let key = table_key(deployment).and(key).ok_or(End::NoProxy)?;
        let tables = self.tables.get(tunnel);
        tables.and_then(|it| it.get(key)).ok_or(End::NoTable)
    }

    pub fn newest_table(&self, tunnel: &str) -> Option<&Value> {
        let tables = self.tables.get(tunnel)?;
        tables.get(KEY).or(tables.get(FIRST_KEY))
    }
}

/// The key of the table's Secret that the proxy in a Deployment's template reads, if it has one.
pub fn table_key(deployment: &Value) -> Option<&str> {
    let proxy = &deployment["spec"]["template"]["spec"]["initContainers"][0];
    let arguments = items(&proxy["args"]).iter();
    let file = arguments.skip_while(|it| *it != "--table-file").nth(1)?;
    text(file).rsplit('/').next()
}

fn tunnel(object: &Value) -> Option<String> {
    let label = object["metadata"]["labels"]["tunnelgate.dev/tunnel"].as_str();
    label.map(Into::into)
}
