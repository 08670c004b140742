//! Which cluster holds a record. Its comment goes on with `failover=<priority>`, and with `guarded` if the hostname is.
//!
//! Only the taker writes. It deletes the record by its id and makes its own in one transaction, so of two takers one fails.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use k8s_openapi::jiff::Timestamp;
use tokio::time::Instant;

use super::{
    goal::{Readiness, Want},
    health::Watch,
    records::Records,
};
use crate::{
    api::{
        finding::{Problem, Reason},
        identity::TunnelId,
    },
    cloudflare::{Record, networks::Health},
    reconcile::owner_tag::{self, OwnerTag},
    routing::Hostname,
};

const PRIORITY: &str = "failover=";
const GUARDED: &str = "guarded";

/// What a record says of its holder's place among the clusters.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rank {
    priority: u16,
    is_guarded: bool,
}

impl Rank {
    pub fn of(record: &Record) -> Option<Self> {
        let mut words = record.comment.as_deref()?.split_whitespace().skip(1);
        Some(Self {
            priority: words.next()?.strip_prefix(PRIORITY)?.parse().ok()?,
            is_guarded: words.next() == Some(GUARDED),
        })
    }

    pub fn wanted(want: &Want) -> Option<Self> {
        want.failover.map(|it| Self {
            priority: it.terms.priority,
            is_guarded: it.is_guarded,
        })
    }
}

pub fn comment(want: &Want) -> String {
    let owner = owner_tag::comment(&want.tunnel, &want.gateway);
    match want.failover {
        None => owner,
        Some(it) if it.is_guarded => format!("{owner} {PRIORITY}{} {GUARDED}", it.terms.priority),
        Some(it) => format!("{owner} {PRIORITY}{}", it.terms.priority),
    }
}

/// Some names that one write took from another cluster.
#[derive(Clone, PartialEq)]
pub struct Switch {
    pub at: Timestamp,
    pub from: TunnelId,
    /// The uid of the Gateway that took them.
    pub gateway: Arc<str>,
    pub names: Vec<Hostname>,
}

#[derive(Default)]
pub struct Evidence {
    pub watch: Watch,
    /// When each ranked record was first listed, by its zone's id and its own.
    first_seen: BTreeMap<String, BTreeMap<String, Instant>>,
}

impl Evidence {
    pub fn note_listing(&mut self, zone: &str, records: &Records, now: Instant) {
        let earlier = self.first_seen.remove(zone).unwrap_or_default();
        let ranked = records
            .iter()
            .filter_map(|(_, it)| it.rank.map(|_| &it.record));
        let seen = ranked.map(|it| (it.id.clone(), earlier.get(&it.id).copied().unwrap_or(now)));
        self.first_seen.insert(zone.to_owned(), seen.collect());
    }

    /// Whether to take another cluster's record now, and else why not. `None` unless both have failover.
    pub fn judge(
        &self,
        zone: &str,
        record: &Record,
        want: &Want,
        now: Instant,
    ) -> Option<Result<(), Problem>> {
        let (ours, theirs) = (want.failover?, Rank::of(record)?);
        let terms = ours.terms;
        let (name, holder) = (&record.name, OwnerTag::of(record)?.tunnel);
        if theirs.is_guarded && !ours.is_guarded {
            let cause = format!(
                "{name} has a guard on tunnel {holder}, and none here, so it is never taken"
            );
            let problem = Problem::new(Reason::RecordConflict, cause);
            return Some(Err(problem.cure("give it the same guard here")));
        }
        let has_been = |tunnel, health, length| self.watch.has_been(tunnel, health, length, now);
        let can_serve = want.readiness >= Readiness::Serving
            && has_been(&want.tunnel, Health::Up, Duration::ZERO);
        let is_preferred = terms.priority < theirs.priority
            && !ours.is_partly_closed
            && has_been(&want.tunnel, Health::Up, terms.after);
        // We may have missed the outage that made the holder take it.
        let of_zone = self.first_seen.get(zone);
        let first_seen = of_zone.and_then(|all| all.get(&record.id));
        let has_settled = first_seen.is_some_and(|at| now - *at >= terms.after);
        let is_holder_down = has_been(&holder, Health::Down, terms.after);
        if can_serve && has_settled && (is_preferred || is_holder_down) {
            return Some(Ok(()));
        }
        let cause = format!(
            "{name} is held by tunnel {holder}, with priority {}",
            theirs.priority
        );
        Some(Err(Problem::new(Reason::Standby, cause)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        reconcile::dns::{Candidacy, Takeover},
        translate::{Failover, Zones},
    };

    const AFTER: Duration = Duration::from_secs(30);
    const CALM_FROM: u64 = 1500;

    fn want(number: usize, priority: u16, is_guarded: bool) -> Want {
        Want {
            tunnel: TunnelId::parse(&format!("11111111-1111-1111-1111-{number:012}")).unwrap(),
            gateway: "uid".into(),
            zones: Zones::default(),
            readiness: Readiness::Serving,
            takeover: Takeover::Forbidden,
            failover: Some(Candidacy {
                terms: Failover {
                    priority,
                    after: AFTER,
                },
                is_guarded,
                is_partly_closed: false,
            }),
            was_edited: false,
        }
    }

    fn record(holder: &Want, id: u64) -> Record {
        Record {
            id: id.to_string(),
            r#type: "CNAME".to_owned(),
            name: "a.com".to_owned(),
            content: Some(holder.tunnel.address()),
            proxied: Some(true),
            comment: Some(comment(holder)),
        }
    }

    /// Tunnels flap, reads fail and daemons restart until [`CALM_FROM`]. Gives the second and the taker of each switch.
    fn switches(seed: u64, wants: &[Want; 2], in_the_end: [Health; 2]) -> Vec<(u64, usize)> {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut clusters = [Evidence::default(), Evidence::default()];
        // Neither the clocks nor the polls are in step.
        let starts = [
            Instant::now(),
            Instant::now() + Duration::from_secs(random.u64(..9999)),
        ];
        let (mut health, mut holder, mut switches) = ([Health::Up; 2], 0, Vec::new());
        let mut current = record(&wants[0], 0);
        for second in 1..CALM_FROM + 200 {
            let mut happens = |one_in| second < CALM_FROM && random.u32(..one_in) == 0;
            for (own, evidence) in clusters.iter_mut().enumerate() {
                let now = starts[own] + Duration::from_secs(second);
                health[own] = match health[own] {
                    _ if second >= CALM_FROM => in_the_end[own],
                    Health::Up if happens(60) => Health::Down,
                    Health::Down if happens(40) => Health::Up,
                    same => same,
                };
                if happens(400) {
                    *evidence = Evidence::default();
                }
                match evidence.watch.due_at().is_none_or(|at| at <= now) {
                    true if happens(5) => drop(evidence.watch.note_failure(now)),
                    true => evidence.watch.note(
                        [0, 1]
                            .map(|it| (wants[it].tunnel.clone(), health[it]))
                            .into(),
                        now,
                        now,
                    ),
                    false => {}
                }
                evidence.note_listing("zone", &vec![current.clone()].into(), now);
                if own != holder
                    && evidence.judge("zone", &current, &wants[own], now) == Some(Ok(()))
                {
                    (holder, current) = (own, record(&wants[own], second));
                    switches.push((second, own));
                }
            }
        }
        switches
    }

    #[test]
    fn a_name_rests_between_switches_and_ends_with_the_best_tunnel_that_is_up() {
        use Health::{Down, Up};
        for (priorities, in_the_end, expected) in [
            ([1, 2], [Up, Up], 0),
            ([1, 2], [Down, Up], 1),
            ([1, 1], [Up, Down], 0),
        ] {
            let wants = [0, 1].map(|it| want(it, priorities[it], true));
            let mut count = 0;
            for seed in 0..10 {
                let all = switches(seed, &wants, in_the_end);
                assert!(
                    all.windows(2)
                        .all(|it| it[1].0 - it[0].0 >= AFTER.as_secs()),
                    "{seed} {all:?}"
                );
                assert_eq!(all.last().map_or(0, |it| it.1), expected, "{seed} {all:?}");
                count += all.len();
            }
            assert!(count > 20, "{count}");
        }
    }

    #[test]
    fn a_guarded_name_never_goes_to_a_cluster_without_a_guard() {
        let wants = [want(0, 2, true), want(1, 1, false)];
        assert_eq!(switches(1, &wants, [Health::Down, Health::Up]), []);
    }

    #[test]
    fn the_stored_comment_keeps_its_format_and_fits() {
        let text = comment(&want(1, u16::MAX, true));
        assert!(
            text.ends_with(" failover=65535 guarded") && text.len() <= 100,
            "{text}"
        );
    }
}
