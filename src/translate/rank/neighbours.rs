//! Tells a route when another namespace's narrower match takes some of its requests.

use super::{candidate::Candidate, table::Ranking};
use crate::{
    api::finding::{Part, Problem, Reason},
    routing::{Action, Place},
};

/// Only so many earlier entries of a hostname are looked at, which keeps a crowded one cheap.
const MOST_TAKERS: usize = 256;

pub fn note_takers(ranking: &mut Ranking, candidates: &[Candidate<'_>]) {
    let (table, authors) = (&ranking.table, &ranking.authors);
    for host in table.hosts.iter().filter(|host| host.entries.len() > 1) {
        let entries = host.entries.iter().zip(table.entries(host));
        let own: Vec<_> = entries
            .map(|(entry, (rule, matched))| (authors[entry.rule], rule, matched))
            .filter(|(author, rule, matched)| {
                candidates[*author].has_hostname(&host.hostname)
                    && matched.place != Some(Place::Last)
                    && rule.action != Action::Closed
                    && !rule.is_https_redirect()
            })
            .collect();
        for (position, (author, rule, matched)) in own.iter().enumerate() {
            let candidate = &candidates[*author];
            let mut earlier = own.iter().take(position.min(MOST_TAKERS));
            let taker = earlier.find(|(other, _, theirs)| {
                candidates[*other].tenant != candidate.tenant && matched.path.covers(&theirs.path)
            });
            if let Some((_, taker, _)) = taker {
                let cause = format!(
                    "{}, of another namespace, takes some of its requests for {}",
                    taker.id, host.hostname
                );
                let problem = Problem::new(Reason::Shadowed, cause)
                    .cure("if that is not meant, set exclusiveHostnames on the class");
                let losses = &mut ranking.placements[*author].losses;
                losses.add(candidate.route, Part::Rule(rule.id.index), problem);
            }
        }
    }
}
