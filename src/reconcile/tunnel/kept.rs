//! The hostnames whose rules stay as Cloudflare has them, though they are not unmanaged.

use std::collections::BTreeSet;

use super::goal::{Goal, Wanted};
use crate::{cloudflare::cloudflared::Rules, routing::Hostname};

/// A vacated tunnel keeps all that is not moving. Any other keeps what its own rules could not serve.
pub fn hostnames(remote: &Rules, goal: &Goal) -> BTreeSet<Hostname> {
    let desired = &goal.desired;
    let is_vacated = goal.wanted == Wanted::Vacated;
    if !is_vacated && desired.kept.is_empty() {
        return BTreeSet::new();
    }
    let is_kept = |hostname: &&Hostname| {
        desired.kept.contains(*hostname) || (is_vacated && desired.table.host(hostname).is_none())
    };
    let hostnames = remote.iter().map(|rule| &rule.hostname);
    hostnames.filter(is_kept).cloned().collect()
}

/// Our rules without those of the kept hostnames.
pub fn leave_out(mut ours: Rules, kept: &BTreeSet<Hostname>) -> Rules {
    ours.retain(|rule| rule.is_catch_all() || !rule.is_among(kept));
    ours
}

/// Whether both lists have the same rules for each hostname, whatever the order of the hostnames.
pub fn serve_alike(remote: &Rules, ours: &Rules) -> bool {
    let by_hostname = |rules: &Rules| {
        let mut rules = rules.clone();
        rules.retain(|rule| !rule.is_against_climbing());
        rules.sort_by(|one, other| one.hostname.cmp(&other.hostname));
        rules
    };
    by_hostname(remote) == by_hostname(ours)
}
