//! Notes the rules that we have on a tunnel which no Gateway's status names as adopted, so that they do
//! not hold up a Gateway that comes back to it.

use std::sync::Arc;

use super::{history::History, moves, observed::Observed};
use crate::reconcile::ledger::WrittenRules;

pub fn update(observed: &Observed<'_>, history: &mut History) {
    let gateways = &observed.translation.gateways;
    for (id, known) in &history.known {
        let view = observed.tunnel(id);
        let is_on_its_way = |gateway| moves::former_tunnel(observed, gateway).is_some();
        let mut own = gateways
            .iter()
            .filter(|gateway| known.uids.contains(&gateway.uid));
        let is_due = match view {
            Some(view) if view.tunnel.is_adopted => {
                history.footprints.remove(&id.to_string());
                false
            }
            Some(view) => view.report.is_adopted() && own.any(is_on_its_way),
            // What someone writes after we have left is not ours.
            None => !history.footprints.contains_key(&id.to_string()),
        };
        if let Some(published) = observed.report(id).published.as_ref().filter(|_| is_due) {
            let gateways = known.uids.clone();
            let rules = Arc::new(published.digests(&known.unmanaged));
            history
                .footprints
                .insert(id.to_string(), WrittenRules { gateways, rules });
        }
    }
    history.footprints.retain(|_, it| {
        let mut uids = gateways.iter().map(|gateway| &gateway.uid);
        !it.rules.is_empty() && uids.any(|uid| it.gateways.contains(uid))
    });
}
