//! The reports of AccessPolicies.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    api::{Key, Kind, Name},
    finding::{Problem, Reason},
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
    let mut reports = Vec::new();
    for (name, targets) in &resolved.access_policies {
        let mut ancestors = Vec::new();
        let strays: BTreeSet<&Key> = targets
            .iter()
            .filter(|target| !ours.contains(target))
            .collect();
        ancestors.extend(
            strays
                .into_iter()
                .map(|target| (target.clone(), Some(not_found(target)))),
        );
        let on_gateways = uses.remove(name).unwrap_or_default().into_iter();
        ancestors.extend(
            on_gateways.map(|(gateway, usage)| (Key::new(Kind::Gateway, &gateway), Some(usage))),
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
