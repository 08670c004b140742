//! Where an earlier rule may go on serving, while the proxy that its successor needs is on its way.

use foldhash::HashMap;

use super::{origin_request::access_check, pattern::path_pattern};
use crate::{
    routing::{Action, Host, Hostname, Table},
    translate::desired::AwaitedPaths,
};

/// For each hostname whose guards cloudflared could check.
pub fn awaited_paths(table: &Table) -> HashMap<Hostname, AwaitedPaths> {
    let of_host = |host: &Host| Some((host.hostname.clone(), paths(table, host)?));
    table.hosts.iter().filter_map(of_host).collect()
}

fn paths(table: &Table, host: &Host) -> Option<AwaitedPaths> {
    let mut paths = AwaitedPaths::default();
    let has_guard = table.entries(host).any(|(rule, _)| rule.guard.is_some());
    for (rule, matched) in table.entries(host) {
        if rule.has_other_guard() || rule.action == Action::Closed {
            return None;
        }
        let pattern = path_pattern(&matched.path).ok();
        if let Some(guard) = &rule.guard {
            paths.guarded.push((pattern.clone()?, access_check(guard)));
        }
        // The earlier rule has no conditions, so it would also take what should now meet the guard.
        let is_exemption = has_guard && rule.guard.is_none() && matched.conditions.is_some();
        if rule.origins().next().is_some() && !is_exemption {
            paths.forwarded.extend(pattern);
        }
    }
    Some(paths)
}
