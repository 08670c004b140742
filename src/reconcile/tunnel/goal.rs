//! What is wanted of one tunnel.

use std::{collections::BTreeSet, sync::Arc};

use crate::translate::Desired;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wanted {
    /// Nothing yet: none of its Gateways has our finalizer, so nothing would be cleaned up.
    Untouched,
    /// To have its Gateways' rules, and to be created if it is provisioned and missing.
    Serving,
    /// As `Serving`, but its Gateways are all refused, so it is not created.
    Idle,
    /// Its Gateways have moved away. It keeps its rules, and those of the hostnames that are moving stay current.
    Vacated,
    /// Its last Gateway is being deleted, so it loses its rules.
    Emptied,
    /// As `Emptied`, and now that its records and connector are gone, it goes too.
    Deleted,
}

#[derive(Clone)]
pub struct Goal {
    pub wanted: Wanted,
    /// The name to search for, if it is provisioned.
    pub name: Option<String>,
    pub desired: Arc<Desired>,
    /// A Gateway's status says that the tunnel is ours already.
    pub is_adopted: bool,
    /// Digests of rules that we wrote on it for one of its Gateways, before it was named as adopted.
    pub footprint: Arc<BTreeSet<String>>,
    /// Its connector needs a token from the API.
    pub needs_token: bool,
    /// The uids of its Gateways that stay, and of those that are being deleted.
    pub staying: BTreeSet<Arc<str>>,
    pub leaving: BTreeSet<Arc<str>>,
    /// How many pods of ours are ready, unless some pod lacks the proxy.
    pub pods_with_proxy: Option<u32>,
    /// How many connectors are ours, where any more would be another cluster's.
    pub own_connectors: Option<u32>,
    /// Every pod can read the desired table from its Secret.
    pub has_table: bool,
    /// Someone has just changed one of its routes.
    pub was_edited: bool,
}

impl PartialEq for Goal {
    /// All that is not compared comes from the same translation as `desired`.
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.desired, &other.desired)
            && self.wanted == other.wanted
            && self.footprint == other.footprint
            && self.pods_with_proxy == other.pods_with_proxy
            && self.own_connectors == other.own_connectors
            && self.has_table == other.has_table
    }
}
