//! Where listeners differ by their port alone, a port in `Host` picks among them. All others stay merged.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    sync::Arc,
};

use foldhash::{HashMap, HashSet};

use super::{
    candidate::Candidate, layout::Scope, over_http::rank_both_schemes, table::Ranking,
    variant::Selection,
};
use crate::{
    routing::{Hostname, Variant},
    translate::resolve::{Attachment, Listener, ListenerId},
};

/// As [`rank_both_schemes`], with a variant for each port that makes a difference.
pub fn rank_all_ports(
    scope: Scope<'_>,
    candidates: &[Candidate<'_>],
    most_entries: usize,
) -> Ranking {
    let mut ranking = rank_both_schemes(scope, candidates, most_entries);
    for (port, displaced) in displaced_by_port(scope.listeners) {
        let is_chosen = |listener: &Listener| !displaced.contains(&listener.id);
        let hostnames: BTreeSet<&Hostname> = candidates
            .iter()
            .flat_map(|candidate| Attachment::by_hostname(candidate.attachments))
            .filter(|(_, attachments)| !attachments.iter().any(|it| is_chosen(&it.listener)))
            .map(|(hostname, _)| hostname)
            .collect();
        if hostnames.is_empty() || ranking.variant_entries.len() > most_entries {
            continue;
        }
        let selection = Selection::new(candidates, &hostnames, is_chosen);
        let own = rank_both_schemes(scope, &selection.candidates(candidates), most_entries);
        selection.charge(&mut ranking, &own);
        let variant = Variant {
            hostnames: hostnames.into_iter().cloned().collect(),
            table: Arc::new(own.table),
        };
        ranking.table.by_port.insert(port, variant);
    }
    ranking
}

/// For each port, the listeners on other ports that are otherwise like one of its own.
fn displaced_by_port(listeners: &[Rc<Listener>]) -> BTreeMap<u16, HashSet<ListenerId>> {
    let mut alike: HashMap<_, Vec<&Listener>> = HashMap::default();
    for listener in listeners.iter().filter(|it| it.is_accepted()) {
        let likeness = (listener.is_cleartext, &listener.hostname);
        alike.entry(likeness).or_default().push(listener);
    }
    let mut displaced: BTreeMap<u16, HashSet<ListenerId>> = BTreeMap::new();
    for twins in alike.values() {
        let ports: BTreeSet<u16> = twins
            .iter()
            .filter_map(|it| it.port.try_into().ok())
            .collect();
        for port in ports {
            for other in twins.iter().filter(|it| it.port != i32::from(port)) {
                displaced.entry(port).or_default().insert(other.id);
            }
        }
    }
    displaced
}
