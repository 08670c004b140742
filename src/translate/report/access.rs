//! The reports of AccessPolicies.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    api::{
        Key, Kind, Name,
        finding::{Problem, Reason},
    },
    translate::{access::Use, resolve::Resolved},
};

pub struct AccessReport {
    pub name: Name,
    /// Each Gateway, and each target that is on none of ours. `None` where the entry is to stay as it is.
    pub ancestors: Vec<(Key, Option<Use>)>,
}

pub fn access_policies(
    resolved: &Resolved,
    mut uses: BTreeMap<Name, BTreeMap<Name, Use>>,
) -> Vec<AccessReport> {
    if resolved.access_policies.is_empty() {
        return Vec::new();
    }
    let ours = resolved
        .routes
        .iter()
        .filter(|route| !route.parents.is_empty());
    let ours: BTreeSet<&Key> = ours.map(|route| &route.key).collect();
    let is_unjudged =
        |target: &Key| target.kind == Kind::Gateway && resolved.unjudged.contains(&target.name);
    let mut reports = Vec::new();
    for (name, targets, problem) in &resolved.access_policies {
        let mut ancestors = Vec::new();
        let mut on_gateways = uses.remove(name).unwrap_or_default();
        for target in BTreeSet::from_iter(targets) {
            if let Some(gateway) = resolved
                .gateways
                .values()
                .find(|it| it.is_or_has(target) && it.settings.is_some())
            {
                let unused = Use {
                    tunnel: gateway.group,
                    refusal: problem.clone(),
                    ..Use::default()
                };
                on_gateways.entry(gateway.name.clone()).or_insert(unused);
            } else if !ours.contains(target) && !is_unjudged(target) {
                ancestors.push((target.clone(), Some(not_found(target))));
            }
        }
        ancestors.extend(
            on_gateways
                .into_iter()
                .map(|(gateway, usage)| (Key::new(Kind::Gateway, &gateway), Some(usage))),
        );
        ancestors.extend(
            resolved
                .unjudged
                .iter()
                .map(|gateway| (Key::new(Kind::Gateway, gateway), None)),
        );
        reports.push(AccessReport {
            name: name.clone(),
            ancestors,
        });
    }
    reports
}

/// A misspelt target would otherwise leave its route open in silence.
fn not_found(target: &Key) -> Use {
    let cause = format!(
        "{target} does not exist, or is on no Gateway of ours, so nothing of that name is protected"
    );
    Use {
        refusal: Some(Problem::new(Reason::TargetNotFound, cause).cure("mend targetRefs")),
        ..Use::default()
    }
}
