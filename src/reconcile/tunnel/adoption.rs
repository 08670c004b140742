//! Whether our first write to a tunnel would take something from whoever uses it today.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use crate::{
    api::{
        finding::{Problem, Reason, list},
        identity::fingerprint,
    },
    cloudflare::{Config, cloudflared::Rule},
    reconcile::ledger::WrittenRules,
    routing::Hostname,
    translate::{Desired, Plane, Tunnel},
};

/// The ledger stores it, so it must never change.
pub fn rule_digest(rule: &Rule) -> String {
    fingerprint(&[rule.hostname.as_str(), &rule.path, &rule.service])
}

/// The digests of the rules that we wrote on a tunnel for one of its Gateways.
pub fn footprint(
    footprints: &BTreeMap<String, WrittenRules>,
    tunnel: &Tunnel,
) -> Arc<BTreeSet<String>> {
    let mut uids = tunnel.members.iter().map(|member| &member.uid);
    match tunnel
        .key
        .id()
        .and_then(|id| footprints.get(&id.to_string()))
    {
        Some(written) if uids.any(|uid| written.gateways.contains(uid)) => written.rules.clone(),
        _ => Arc::default(),
    }
}

/// A last rule that points at a proxy does not say which hostnames the tunnel serves.
pub fn needs_records(remote: &Config, desired: &Desired, footprint: &BTreeSet<String>) -> bool {
    let is_unknown =
        |last: &Arc<Rule>| last.is_to_proxy() && !footprint.contains(&rule_digest(last));
    !desired.adopt && remote.rules.last().is_some_and(is_unknown)
}

/// The config, with a rule for each name that leads to the tunnel in place of its last one.
pub fn by_its_records(remote: &Config, names: &[Hostname]) -> Config {
    let mut config = remote.clone();
    config.rules.pop();
    for name in names {
        config.rules.push(Arc::new(Rule::to_proxy(name.clone())));
    }
    config
}

pub fn rival() -> Problem {
    let cause = "The tunnel has connectors that are not this cluster's, so another may have the same provision.namePrefix. \
                 Nothing is written, started or cleaned up until they are gone";
    Problem::new(Reason::TunnelInUse, cause)
        .cure("choose another namePrefix, or set adopt: true to take the tunnel from them")
}

/// `footprint` has the digests of rules that we wrote there ourselves.
pub fn obstacle(
    remote: &Config,
    desired: &Desired,
    footprint: &BTreeSet<String>,
) -> Option<Problem> {
    let in_use = |cause: String| Some(Problem::new(Reason::TunnelInUse, cause));
    if remote.is_local && !desired.unmanaged.is_empty() {
        let cause = "The tunnel is locally managed, so its rules cannot be read, and unmanagedHostnames cannot keep them";
        let cure = "migrate it in Cloudflare's dashboard first, as nothing is written until then";
        return Some(Problem::new(Reason::TunnelInUse, cause).cure(cure));
    }
    if desired.adopt {
        return None;
    }
    if remote.is_local {
        return in_use(
            "The tunnel is locally managed, and a write would override its connectors' file. Nothing is written until you \
             migrate it in Cloudflare's dashboard, or set adopt: true (CF_ADOPT)"
                .to_owned(),
        );
    }
    let ours = forwarded_hostnames(desired);
    let mut lost = BTreeSet::new();
    for rule in remote.rules.iter().filter(|rule| rule.forwards()) {
        let is_kept = ours.contains(&rule.hostname) || desired.unmanaged.contains(&rule.hostname);
        if !is_kept && !footprint.contains(&rule_digest(rule)) {
            lost.insert(&rule.hostname);
        }
    }
    if lost.is_empty() {
        return None;
    }
    in_use(format!(
        "The tunnel serves {}, which no route here forwards. Nothing is written until you add routes for them, list them \
         in unmanagedHostnames to keep their rules, or set adopt: true (CF_ADOPT) to drop them",
        list(lost, ", ")
    ))
}

fn forwarded_hostnames(desired: &Desired) -> BTreeSet<&Hostname> {
    let table = &desired.table;
    let forwards = |hostname: &&Hostname| {
        let mut entries = table.entries_of(hostname);
        desired.plane == Plane::Proxy || entries.any(|(rule, _)| rule.origins().next().is_some())
    };
    let forwarded = desired.hostnames.iter().filter(forwards);
    forwarded.chain(&desired.awaiting_proxy).collect()
}
