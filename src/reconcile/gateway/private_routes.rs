//! The goal of each account's private routes.

use super::{
    Policy,
    accounts::{Accounts, Assignments},
    observed::Observed,
};
use crate::{
    cloudflare::networks::Target,
    reconcile::private::{Goal, Want},
    translate::GatewayPhase,
};

pub fn assign(observed: &Observed<'_>, policy: Policy) -> Assignments<Goal> {
    let mut accounts = Accounts::<Goal>::default();
    for view in &observed.tunnels {
        let tunnel = view.tunnel;
        if !view.is_adopted() || tunnel.hold.is_some() {
            continue;
        }
        let (Some(id), Some(credentials), Some(private)) =
            (tunnel.key.id(), &tunnel.credentials, &tunnel.private)
        else {
            continue;
        };
        let goal = accounts.goal(credentials);
        goal.held.clone_from(&observed.translation.held);
        goal.tunnels.insert(id.clone());
        goal.gateways
            .extend(tunnel.members.iter().map(|it| it.uid.clone()));
        goal.leaving
            .extend(tunnel.leaving().map(|it| it.uid.clone()));
        let with_finalizer = policy.gateways_in(tunnel, GatewayPhase::Accepted);
        for (target, gateway) in &private.targets {
            if with_finalizer.contains(gateway) {
                let is_network = matches!(target, Target::Network(_));
                let want = Want {
                    tunnel: id.clone(),
                    gateway: gateway.clone(),
                    virtual_network: private.virtual_network.clone().filter(|_| is_network),
                    is_connected: view.is_connected(),
                };
                goal.wanted.insert(target.clone(), want);
            }
        }
    }
    accounts.into_assignments()
}
