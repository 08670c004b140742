//! The goal of each account's private routes.

use std::{collections::BTreeMap, sync::Arc};

use super::{Policy, observed::Observed};
use crate::{
    api::identity::Credentials,
    cloudflare::networks::Target,
    reconcile::{
        private::{Goal, Want},
        task::Assignment,
    },
    translate::GatewayPhase,
};

/// By the fingerprint of their credentials.
pub fn assign(
    observed: &Observed<'_>,
    policy: Policy,
) -> BTreeMap<String, Option<Assignment<Goal>>> {
    let mut goals: BTreeMap<String, (&Credentials, Goal)> = BTreeMap::new();
    for view in observed
        .tunnels
        .iter()
        .filter(|it| it.is_adopted() && it.tunnel.hold.is_none())
    {
        let tunnel = view.tunnel;
        let (Some(id), Some(credentials), Some(private)) =
            (tunnel.key.id(), &tunnel.credentials, &tunnel.private)
        else {
            continue;
        };
        let (_, goal) = goals
            .entry(credentials.fingerprint())
            .or_insert_with(|| (credentials, Goal::default()));
        goal.held.clone_from(&observed.translation.held);
        goal.tunnels.insert(id.clone());
        goal.gateways
            .extend(tunnel.members.iter().map(|it| it.uid.clone()));
        goal.leaving
            .extend(tunnel.leaving().map(|it| it.uid.clone()));
        let has_finalizer = |uid: &Arc<str>| {
            tunnel
                .gateways()
                .any(|it| it.uid == *uid && policy.standing(it) == GatewayPhase::Accepted)
        };
        for (target, gateway) in private.targets.iter().filter(|(_, uid)| has_finalizer(uid)) {
            let want = Want {
                tunnel: id.clone(),
                gateway: gateway.clone(),
                virtual_network: private
                    .virtual_network
                    .clone()
                    .filter(|_| matches!(target, Target::Network(_))),
                is_connected: view.is_connected(),
            };
            goal.wanted.insert(target.clone(), want);
        }
    }
    let assignments = goals.into_iter().map(|(key, (credentials, goal))| {
        (
            key,
            Some(Assignment {
                credentials: credentials.clone(),
                goal: Arc::new(goal),
            }),
        )
    });
    assignments.collect()
}
