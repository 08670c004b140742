//! Gives each tunnel the targets of its PrivateRoutes.

use super::{
    desired::PrivateGoal,
    resolve::{PrivateState, Resolved},
};

pub fn assign(resolved: &mut Resolved) {
    let known = &mut resolved.memory.with_private_routes;
    for group in &mut resolved.tunnels {
        let consent = &group.settings.spec.private_network;
        let mut members = group.tunnel.members.iter();
        let may_have_some = consent.enabled || members.any(|it| known.contains(it.name.as_str()));
        group.tunnel.private = may_have_some.then(|| PrivateGoal {
            virtual_network: consent.virtual_network.clone(),
            ..PrivateGoal::default()
        });
    }
    for route in &resolved.private_routes {
        if let PrivateState::Routed { tunnel, targets } = &route.state
            && let Some(goal) = &mut resolved.tunnels[*tunnel].tunnel.private
            && let Some(gateway) = resolved.gateways.get(&route.gateway)
        {
            goal.targets
                .extend(targets.iter().map(|it| (it.clone(), gateway.uid.clone())));
            known.insert(gateway.name.to_string());
        }
    }
}
