//! Decides which connectors to apply, keep and delete, and says whether each is up.

use serde::Deserialize;

use super::plan::Plan;
use crate::{
    api::{Key, Kind, Name},
    cluster::Writer,
    snapshot::Snapshot,
    status::{Facts, NO_READY_PODS},
    translate::{
        GatewayState, Problem, Tunnel,
        connector::{KINDS, Marks},
        owned::{self, Action},
    },
    tunnel::Outcome,
};

pub fn plan(plan: &mut Plan<'_>, installation: &str, dry_run: bool) {
    for facts in plan.facts.iter().filter(|facts| facts.tunnel.desired.may_create || dry_run) {
        apply(plan, facts);
    }
    for (key, marks) in existing(plan.snapshot, installation) {
        if is_obsolete(plan, &key.name, &marks) {
            plan.act(key, Action::Delete);
        }
    }
}

/// This installation's connector objects.
pub fn existing<'a>(snapshot: &'a Snapshot, installation: &'a str) -> impl Iterator<Item = (Key, Marks)> + 'a {
    KINDS.into_iter().flat_map(move |kind| {
        let ours = snapshot.all(kind).filter(|object| owned::is_ours(object, installation) && !object.meta.deleting);
        ours.filter_map(move |object| Some((Key::new(kind, &object.meta.name), Marks::of(object)?)))
    })
}

fn apply(plan: &mut Plan<'_>, Facts { tunnel, outcome, .. }: &Facts<'_>) {
    let is_ours = (outcome.is_adopted() || tunnel.desired.adopted) && tunnel.hold().is_none();
    let Some(connector) = tunnel.connector.as_ref().filter(|_| is_ours) else { return };
    let Some(token) = connector.token.as_ref().or_else(|| outcome.token.as_ref()?.as_ref().ok()) else { return };
    let [secret, deployment, budget] = connector.objects(token, &tunnel.gateways);
    // Pods that rolled before their Secret had changed would start with the old token.
    let has_token = connector.stored_token.as_ref() == Some(token) && secret.is_in_step(plan.snapshot);
    let due = if has_token { vec![deployment, budget] } else { vec![secret] };
    for object in due.into_iter().filter(|object| !has_token || !object.is_in_step(plan.snapshot)) {
        let (key, action) = object.apply();
        plan.act(key, action);
    }
}

fn is_obsolete(plan: &Plan<'_>, name: &Name, marks: &Marks) -> bool {
    let translation = plan.translation;
    if translation.held.contains(&marks.tunnel) {
        return false;
    }
    if let Some(tunnel) = translation.tunnels.iter().find(|tunnel| tunnel.key.id() == Some(&marks.tunnel)) {
        // One that has moved to another namespace goes once its successor is there.
        return tunnel
            .connector
            .as_ref()
            .is_none_or(|new| new.name != *name && plan.snapshot.deployments.contains_key(&new.name));
    }
    // No Gateway names its tunnel. It still carries the traffic of one that is not served anywhere else yet.
    let is_needed =
        translation.gateways.iter().filter(|gateway| marks.gateways.contains(&gateway.name)).any(|gateway| {
            match (&gateway.state, gateway.tunnel.and_then(|index| plan.facts.get(index))) {
                (GatewayState::Frozen(_), _) => true,
                (GatewayState::Judged { .. }, Some(new)) => !new.outcome.has_synced,
                _ => false,
            }
        });
    let class =
        translation.classes.iter().find(|class| class.name == marks.class).and_then(|class| class.settings.as_ref());
    !is_needed && !class.is_some_and(|class| class.spec.paused)
}

/// `None` where the tunnel has no managed connector, or it is too early to say.
pub fn readiness(
    tunnel: &Tunnel,
    outcome: &Outcome,
    snapshot: &Snapshot,
    writer: &Writer,
) -> Option<Result<(), Problem>> {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct DeploymentStatus {
        ready_replicas: i32,
    }
    let connector = tunnel.connector.as_ref()?;
    let name = &connector.name;
    let refused = KINDS
        .into_iter()
        .map(|kind| Key::new(kind, name))
        .find_map(|key| Some(Problem::new("WriteFailed", format!("Cannot write {key}: {}", writer.failure(&key)?))));
    if let Some(problem) = refused {
        return Some(Err(problem));
    }
    match snapshot.get(&Key::new(Kind::Deployment, name)).map(|it| it.status::<DeploymentStatus>().ready_replicas) {
        Some(1..) => Some(Ok(())),
        Some(_) => Some(Err(Problem::new(NO_READY_PODS, format!("Deployment {name} has no ready pod; see its pods")))),
        None => {
            let no_token = || outcome.token.clone().filter(|_| connector.token.is_none())?.err();
            tunnel.hold().or_else(|| outcome.obstacle().cloned()).or_else(no_token).map(Err)
        }
    }
}
