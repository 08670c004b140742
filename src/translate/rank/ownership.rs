//! Under `exclusiveHostnames`, a hostname belongs to one namespace: the one that holds it, for as long
//! as that can serve it, and else that of the oldest route.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::candidate::Candidate;
use crate::{
    api::{
        Name,
        finding::{Findings, Part, Problem, Reason},
    },
    routing::Hostname,
    translate::{
        resolve::{Binding, TunnelGroup},
        settings::{ClassSettings, Target},
    },
};

/// The namespace that holds each hostname, by class.
type Holders = BTreeMap<String, BTreeMap<Hostname, Box<str>>>;

#[derive(Default)]
pub struct Owners {
    /// The object whose namespace has each hostname. The scope is a tunnel, or all the tunnels of one
    /// prefix.
    pub by_target: HashMap<Target, HashMap<Hostname, Name>>,
    pub holders: Holders,
}

/// Gives each hostname its owner, and takes it from other namespaces' bindings.
pub fn claim_hostnames(
    bindings: &mut [Binding],
    tunnels: &[TunnelGroup],
    holders: &Holders,
) -> Owners {
    let exclusive_class = |binding: &Binding| -> Option<&ClassSettings> {
        let settings = &tunnels.get(binding.tunnel?)?.settings;
        let claims = || binding.has_matches() && !Candidate::from(binding).is_https_redirect();
        (settings.spec.exclusive_hostnames && claims()).then_some(settings)
    };
    let mut owners = Owners::default();
    for binding in &*bindings {
        let Some(class) = exclusive_class(binding) else {
            continue;
        };
        let Some(held) = holders.get(class.class.as_str()) else {
            continue;
        };
        let owned = owners.by_target.entry(class.target.clone()).or_default();
        for hostname in binding.served_hostnames() {
            if held.get(hostname).map(|it| &**it) == Some(binding.tenant()) {
                owned
                    .entry(hostname.clone())
                    .or_insert_with(|| binding.owner.clone());
            }
        }
    }
    for binding in bindings {
        let Some(class) = exclusive_class(binding) else {
            continue;
        };
        let owned = owners.by_target.entry(class.target.clone()).or_default();
        claim(binding, owned);
        let held = owners.holders.entry(class.class.to_string()).or_default();
        for hostname in binding.served_hostnames() {
            held.entry(hostname.clone())
                .or_insert_with(|| binding.tenant().into());
        }
    }
    owners
}

fn claim(binding: &mut Binding, owners: &mut HashMap<Hostname, Name>) {
    let mut lost = Vec::new();
    let mut conflicts = Findings::default();
    for hostname in binding.served_hostnames() {
        let owner = owners
            .entry(hostname.clone())
            .or_insert_with(|| binding.owner.clone())
            .namespace();
        if owner != binding.tenant() {
            let cause = format!("hostname {hostname} belongs to namespace {owner}");
            let conflict = Problem::new(Reason::HostnameConflict, cause).cure("use another");
            conflicts.add(&binding.route, Part::Whole, conflict);
            lost.push(hostname.clone());
        }
    }
    binding
        .attachments
        .retain(|attachment| !lost.contains(&attachment.hostname));
    if binding.attachments.is_empty() {
        binding.refusal = conflicts.merge();
    } else {
        binding.degraded.append(conflicts);
    }
}
