//! The reports of AccessPolicies and TrafficPolicies.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use crate::{
    api::{
        Key, Kind, Name,
        finding::{Problem, Reason},
    },
    translate::{
        access::Use,
        resolve::{Binding, Resolved},
    },
};

pub struct GuardPolicyReport {
    pub key: Key,
    /// Each Gateway, and each target that is on none of ours. `None` where the entry is to stay as it is.
    pub ancestors: Vec<(Key, Option<Use>)>,
    /// The index of each route that it bears on, among the translation's.
    pub routes: BTreeMap<Key, usize>,
}

/// By policy, and then by Gateway.
type Uses = BTreeMap<Name, BTreeMap<Name, Use>>;

pub fn guard_policies(
    resolved: &Resolved,
    bindings: &[Binding],
    mut of_access: Uses,
) -> Vec<GuardPolicyReport> {
    if resolved.guard_policies.is_empty() {
        return Vec::new();
    }
    let mut of_traffic = traffic_uses(resolved, bindings);
    let routes = resolved.routes.iter().zip(0..);
    let routes = routes.filter(|(route, _)| !route.parents.is_empty());
    let routes: HashMap<&Key, usize> = routes.map(|(route, index)| (&route.key, index)).collect();
    let private_routes = resolved.private_routes.iter();
    let private_routes: HashSet<&Key> = private_routes
        .filter(|it| !it.claims.is_empty() && resolved.gateways.contains_key(&it.gateway))
        .map(|it| &it.key)
        .collect();
    let is_ours = |target: &Key| routes.contains_key(target) || private_routes.contains(target);
    let is_unjudged =
        |target: &Key| target.kind == Kind::Gateway && resolved.unjudged.contains(&target.name);
    let mut reports = Vec::new();
    for (key, targets, problem) in &resolved.guard_policies {
        let mut ancestors = Vec::new();
        let uses = match key.kind {
            Kind::AccessPolicy => &mut of_access,
            _ => &mut of_traffic,
        };
        let mut on_gateways = uses.remove(&key.name).unwrap_or_default();
        for target in BTreeSet::from_iter(targets) {
            let mut gateways = resolved.gateways.values();
            if let Some(gateway) = gateways.find(|it| it.is_or_has(target) && it.settings.is_some())
            {
                let unused = Use {
                    tunnel: gateway.group,
                    refusal: problem.clone(),
                    ..Use::default()
                };
                on_gateways.entry(gateway.name.clone()).or_insert(unused);
            } else if !is_ours(target) && !is_unjudged(target) {
                ancestors.push((target.clone(), Some(not_found(target))));
            }
        }
        let used = on_gateways.values().flat_map(|usage| &usage.routes);
        let used = used
            .filter_map(|key| Some((key.clone(), *routes.get(key)?)))
            .collect();
        for (gateway, usage) in on_gateways {
            ancestors.push((Key::new(Kind::Gateway, &gateway), Some(usage)));
        }
        for gateway in &resolved.unjudged {
            ancestors.push((Key::new(Kind::Gateway, gateway), None));
        }
        reports.push(GuardPolicyReport {
            key: key.clone(),
            ancestors,
            routes: used,
        });
    }
    reports
}

fn traffic_uses(resolved: &Resolved, bindings: &[Binding]) -> Uses {
    let mut uses = Uses::new();
    for binding in bindings {
        for (policy, problem) in &binding.traffic_policies {
            let by_gateway = uses.entry(policy.clone()).or_default();
            let usage = by_gateway.entry(binding.gateway.clone()).or_default();
            usage.tunnel = binding.tunnel;
            usage.routes.insert(binding.route.clone());
            usage.refusal = usage.refusal.take().or_else(|| problem.clone());
            usage.unserved = resolved.plane(&binding.gateway).no_proxy().map(|why| {
                Problem::unsupported(
                    "Only the proxy keeps it, so its guards answer 503 and its limits are not kept",
                )
                .cure(why.cure())
            });
        }
    }
    uses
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
