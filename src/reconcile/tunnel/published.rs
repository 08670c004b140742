//! The rules that Cloudflare was last known to have, and what they say in the terms of a table.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use foldhash::{HashMap, HashSet};

use super::adoption::rule_digest;
use crate::{
    cloudflare::{
        Config,
        cloudflared::{EVERY_PATH, Rule},
    },
    routing::{Hostname, OriginOptions, RuleId},
    translate::{Desired, Past, origin_defaults},
};

#[derive(Default, PartialEq, Eq)]
pub struct Published {
    rules: HashSet<Arc<Rule>>,
    /// Each hostname, and whether one of its rules forwards.
    hostnames: HashMap<Hostname, bool>,
    pub uses_proxy: bool,
    sends_the_rest_to_proxy: bool,
    pub origin_defaults: Arc<OriginOptions>,
}

impl Published {
    pub(super) fn of(config: &Config) -> Arc<Self> {
        let rules = &config.rules;
        let mut hostnames: HashMap<Hostname, bool> = HashMap::default();
        hostnames.reserve(rules.len());
        for rule in rules {
            *hostnames.entry(rule.hostname.clone()).or_default() |= rule.forwards();
        }
        Arc::new(Self {
            rules: rules.iter().cloned().collect(),
            hostnames,
            uses_proxy: rules.iter().any(|rule| rule.is_to_proxy()),
            sends_the_rest_to_proxy: rules.last().is_some_and(|last| last.is_to_proxy()),
            origin_defaults: Arc::new(origin_defaults(&config.origin_request())),
        })
    }

    pub fn has(&self, rule: &Rule) -> bool {
        self.rules.contains(rule)
    }

    pub fn names(&self, hostname: &Hostname) -> bool {
        self.hostnames.contains_key(hostname)
    }

    pub fn forwards(&self, hostname: &Hostname) -> bool {
        self.hostnames
            .get(hostname)
            .copied()
            .unwrap_or(self.sends_the_rest_to_proxy)
    }

    pub fn forwards_anything(&self) -> bool {
        self.hostnames.values().any(|forwards| *forwards)
    }

    /// Whether our part of them leaves all HTTP to the proxy.
    pub fn is_proxy_plane(&self, unmanaged: &BTreeSet<Hostname>) -> bool {
        let mut ours = self.rules.iter().filter(|rule| !rule.is_among(unmanaged));
        !self.rules.is_empty()
            && ours.all(|rule| rule.is_stream() || (rule.is_to_proxy() && rule.path.is_empty()))
    }

    /// The hostname and the author of each desired rule that is missing.
    pub fn lacks<'a>(
        &'a self,
        desired: &'a Desired,
    ) -> impl Iterator<Item = (&'a Hostname, &'a RuleId)> {
        let missing = desired.rules.iter().filter(|rule| !self.has(rule));
        missing.filter_map(|rule| Some((&rule.hostname, rule.author.as_ref()?)))
    }

    pub fn past(&self) -> Past {
        let mut paths: BTreeMap<Hostname, Vec<Arc<str>>> = BTreeMap::new();
        let forwarding = self.rules.iter().filter(|rule| rule.forwards());
        for rule in forwarding.filter(|rule| !rule.is_catch_all()) {
            let pattern = match &*rule.path {
                EVERY_PATH => "",
                pattern => pattern,
            };
            let patterns = paths.entry(rule.hostname.clone()).or_default();
            patterns.push(pattern.into());
        }
        Past::Paths(Arc::new(paths))
    }

    /// Those of the Access applications whose tokens cloudflared checks.
    pub fn audiences(&self) -> impl Iterator<Item = String> {
        let tags = self
            .rules
            .iter()
            .filter_map(|rule| rule.access()?["audTag"].as_array());
        tags.flatten()
            .filter_map(|tag| Some(tag.as_str()?.to_owned()))
    }

    /// Of our part, as the ledger keeps them.
    pub fn digests(&self, unmanaged: &BTreeSet<Hostname>) -> BTreeSet<String> {
        let forwarding = self.rules.iter().filter(|rule| rule.forwards());
        let ours = forwarding.filter(|rule| !rule.is_among(unmanaged));
        ours.map(|rule| rule_digest(rule)).collect()
    }
}
