//! The few rules of a tunnel whose proxy serves all HTTP. The last leads there, and a hostname has a rule
//! of its own only for SSH or TCP, or to come before an unmanaged one.

use std::{collections::BTreeSet, sync::Arc};

use foldhash::HashSet;

use super::{direct, origin_request::OriginRequests};
use crate::{
    cloudflare::cloudflared::{self, Rules, Size},
    routing::{Hostname, Table},
    translate::resolve::Binding,
};

/// cloudflared's default of 100 would close most connections after each burst.
const IDLE_CONNECTIONS: u32 = 1000;
/// Less than the proxy keeps them for, so that no request meets a close.
const IDLE_SECONDS: u32 = 90;

pub fn rules(table: &Table, unmanaged: &BTreeSet<Hostname>) -> Rules {
    let unmanaged = keys(unmanaged);
    let mut requests = OriginRequests::default();
    let mut rules = Vec::new();
    for hostname in named_hostnames(table) {
        let first = table.entries_of(hostname).next().map(|(rule, _)| rule);
        if let Some(stream) = first.filter(|rule| rule.stream().is_some()) {
            let destination = direct::destination(stream, &mut requests);
            rules.push(direct::under(hostname, &destination));
        } else if is_under(hostname, &unmanaged) {
            let author = first.map(|rule| rule.id.clone());
            rules.push(Arc::new(cloudflared::Rule {
                author,
                ..to_proxy(hostname)
            }));
        }
    }
    rules.push(Arc::new(to_proxy(&Hostname::default())));
    rules
}

pub fn estimate(binding: &Binding, unmanaged: &BTreeSet<Hostname>) -> Size {
    let is_stream = binding.rules.iter().any(|rule| rule.stream().is_some());
    let unmanaged = keys(unmanaged);
    let hostnames = binding.served_hostnames();
    let with_rule = hostnames.filter(|hostname| is_stream || is_under(hostname, &unmanaged));
    with_rule
        .map(|hostname| Size::of(&to_proxy(hostname)))
        .sum()
}

/// Narrowest first, with those that are only redirected.
fn named_hostnames(table: &Table) -> Vec<&Hostname> {
    let mut hostnames: Vec<_> = table.hosts.iter().map(|host| &host.hostname).collect();
    if let Some(over_http) = &table.over_http {
        hostnames.extend(&over_http.hostnames);
        hostnames.sort_by_key(|hostname| hostname.order());
        hostnames.dedup();
    }
    hostnames.retain(|hostname| !hostname.is_any());
    hostnames
}

/// A setting that it left out would be the tunnel's own, which is meant for backends.
fn to_proxy(hostname: &Hostname) -> cloudflared::Rule {
    let mut rule = cloudflared::Rule::to_proxy(hostname.clone());
    let request = &mut rule.origin_request;
    request.set("keepAliveConnections", IDLE_CONNECTIONS);
    request.set("keepAliveTimeout", IDLE_SECONDS);
    request.set("httpHostHeader", "");
    request.set("disableChunkedEncoding", false);
    rule
}

fn keys(hostnames: &BTreeSet<Hostname>) -> HashSet<&str> {
    hostnames.iter().map(Hostname::key).collect()
}

fn is_under(hostname: &Hostname, keys: &HashSet<&str>) -> bool {
    !keys.is_empty() && hostname.covering_keys().any(|key| keys.contains(key))
}
