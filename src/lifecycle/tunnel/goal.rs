//! What is wanted of one tunnel.

use std::{collections::BTreeSet, sync::Arc};

use crate::{
    cloudflared::{Rule, Rules},
    identity::TunnelId,
    routing::Hostname,
    translate::{Desired, TunnelKey},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wanted {
    /// Nothing yet: none of its Gateways has our finalizer, so nothing would be cleaned up.
    Untouched,
    /// To have its Gateways' rules, and to be created if it is provisioned and missing.
    Serving,
    /// As `Serving`, but its Gateways are all refused, so it is not created.
    Idle,
    /// Its Gateways have moved away. It keeps its rules.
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
    pub neighbours: Neighbours,
    pub proxy: Proxy,
    /// The hostnames that have moved away, and have drained.
    pub drained: BTreeSet<Hostname>,
}

#[derive(Clone, Default, PartialEq)]
pub struct Proxy {
    /// How many pods we run, once all have the proxy and the rules wait for nothing else.
    pub pods: Option<u32>,
    /// One rule to the proxy for each hostname or path that its table has, and no route here does.
    pub leaving: Rules,
    /// The hostnames that have a new guard elsewhere, which cloudflared's rules do not show.
    pub gaining_a_guard: BTreeSet<Hostname>,
}

impl PartialEq for Goal {
    /// All that is not compared comes from the same translation as `neighbours`.
    fn eq(&self, other: &Self) -> bool {
        self.neighbours == other.neighbours
            && self.wanted == other.wanted
            && self.footprint == other.footprint
            && self.drained == other.drained
            && self.proxy == other.proxy
    }
}

/// What every tunnel of one translation should hold. Frozen Gateways count as one tunnel with no name.
#[derive(Clone, Default)]
pub struct Neighbours(pub Arc<[(TunnelKey, Arc<Desired>)]>);

impl Neighbours {
    /// The rules elsewhere that an old rule's requests could be moving to. Another namespace's route
    /// must not keep a deleted one public.
    pub fn successors<'a>(
        &'a self,
        but: &'a TunnelId,
        old: &'a Rule,
    ) -> impl Iterator<Item = &'a Arc<Rule>> {
        let namespace = |rule: &'a Rule| Some(rule.author.as_ref()?.namespace());
        let claims = self.claims(but, &old.hostname);
        claims.filter(move |claim| old.author.is_none() || namespace(claim) == namespace(old))
    }

    /// The rules that routes have for a hostname on every tunnel but this one.
    pub fn claims<'a>(
        &'a self,
        but: &'a TunnelId,
        hostname: &'a Hostname,
    ) -> impl Iterator<Item = &'a Arc<Rule>> {
        let others = self.0.iter().filter(move |(key, _)| key.id() != Some(but));
        others.flat_map(|(_, desired)| desired.claims(hostname))
    }
}

impl PartialEq for Neighbours {
    fn eq(&self, other: &Self) -> bool {
        let mut pairs = self.0.iter().zip(other.0.iter());
        self.0.len() == other.0.len() && pairs.all(|(one, other)| Arc::ptr_eq(&one.1, &other.1))
    }
}
