//! What the next translation must know of what has happened since the last.

use std::collections::BTreeSet;

use super::{history::History, observed::Reports};
use crate::{
    reconcile::tunnel::{Existence, Report},
    translate::{Desired, Memory, Plane, Translation, Tunnel, TunnelKey, TunnelMemory},
};

/// Returns whether that translation would differ from the last.
pub fn learn(reports: &Reports, history: &History, translation: &mut Translation) -> bool {
    let mut is_news = false;
    let mut memory = std::mem::take(&mut translation.memory);
    for tunnel in &translation.tunnels {
        if let Some(report) = reports.tunnels.get(&tunnel.key) {
            is_news |= learn_identity(tunnel, report, &mut memory);
        }
    }
    let in_use = translation.tunnels.iter().filter_map(|it| it.key.id());
    let ours: BTreeSet<_> = in_use.chain(history.known.keys()).collect();
    memory
        .tunnels
        .retain(|id, _| ours.contains(id) || translation.held.contains(id));
    for id in ours.into_iter().filter(|id| !translation.held.contains(id)) {
        let known = memory.tunnels.entry(id.clone()).or_default();
        let drained = history.drained.get(id).cloned().unwrap_or_default();
        is_news |= drained
            .iter()
            .any(|(hostname, paths)| known.drained.get(hostname) != Some(paths));
        known.drained = drained;
        let desired = translation.desired_of(id);
        if let Some(report) = reports.tunnels.get(&TunnelKey::Id(id.clone())) {
            learn_config(report, known);
            is_news |= desired.map_or(known.past.is_some(), |desired| {
                has_misjudged(desired, known)
            });
        }
    }
    memory.is_restored &=
        history.has_restored_connectors || !has_all_its_tunnels(reports, translation);
    translation.memory = memory;
    is_news
}

/// A restore may not have brought the Gateways yet, so none is not enough.
fn has_all_its_tunnels(reports: &Reports, translation: &Translation) -> bool {
    let mut provisioned = Vec::from_iter(&translation.tunnels);
    provisioned.retain(|it| it.has_only_our_connectors());
    let is_adopted = |it: &Tunnel| reports.tunnels.get(&it.key).is_some_and(Report::is_adopted);
    translation.held.is_empty()
        && !provisioned.is_empty()
        && provisioned.into_iter().all(is_adopted)
}

fn learn_identity(tunnel: &Tunnel, report: &Report, memory: &mut Memory) -> bool {
    match (&report.existence, &tunnel.provisioned) {
        (Existence::Found(id), Some(provisioned)) => {
            let name = provisioned.name.clone();
            memory.provisioned.insert(name, id.clone()).as_ref() != Some(id)
        }
        (Existence::Absent, _) if tunnel.gateways().next().is_none() => {
            memory.deleted.extend(tunnel.key.id().cloned());
            false
        }
        _ => false,
    }
}

fn learn_config(report: &Report, known: &mut TunnelMemory) {
    known.foreign = report.foreign.unwrap_or(known.foreign);
    known.plane = report.plane.unwrap_or(known.plane);
    if let Some(published) = &report.published {
        known.origin_defaults = published.origin_defaults.clone();
        known.past.get_or_insert_with(|| published.past());
    }
}

fn has_misjudged(desired: &Desired, known: &TunnelMemory) -> bool {
    let may_have_proxy = desired.plane == Plane::Proxy || desired.plane.awaits_proxy();
    desired.foreign != known.foreign
        || (desired.awaits_reading && known.past.is_some())
        || (may_have_proxy
            && (desired.plane != known.plane || desired.origin_defaults != known.origin_defaults))
}
