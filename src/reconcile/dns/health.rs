//! What Cloudflare has said of the tunnels' health, and for how long. Only this process's own clock counts.

use std::{collections::BTreeMap, time::Duration};

use tokio::time::Instant;

use crate::{api::identity::TunnelId, cloudflare::networks::Health};

/// One call reads all tunnels. With a listing of the zone, watching takes six a minute.
const INTERVAL: Duration = Duration::from_secs(12);
const ANSWERS_A_MINUTE: u64 = 60 / INTERVAL.as_secs();
/// An older answer decides nothing.
const FRESH_FOR: Duration = Duration::from_secs(15);
/// One answer may be missed. After a longer silence a tunnel could have been anything.
const LONGEST_GAP: Duration = Duration::from_secs(28);

#[derive(Default)]
pub struct Watch {
    /// Each with the first answer of its unbroken run.
    runs: BTreeMap<TunnelId, (Health, Instant)>,
    /// When the last answer was asked for.
    asked_at: Option<Instant>,
    /// When the last call ended, with an answer or not.
    tried_at: Option<Instant>,
    is_failing: bool,
    answers: u64,
}

impl Watch {
    pub fn due_at(&self) -> Option<Instant> {
        self.tried_at.map(|at| at + INTERVAL)
    }

    /// Returns whether it is the first in a row.
    pub fn note_failure(&mut self, now: Instant) -> bool {
        self.tried_at = Some(now);
        !std::mem::replace(&mut self.is_failing, true)
    }

    pub fn note(&mut self, all: BTreeMap<TunnelId, Health>, asked_at: Instant, now: Instant) {
        let is_unbroken = self.asked_at.is_some_and(|last| now - last <= LONGEST_GAP);
        let runs = all.into_iter().map(|(id, health)| {
            let earlier = self
                .runs
                .get(&id)
                .filter(|(old, _)| is_unbroken && *old == health);
            (id, earlier.copied().unwrap_or((health, now)))
        });
        self.runs = runs.collect();
        self.is_failing = false;
        self.answers += 1;
        (self.asked_at, self.tried_at) = (Some(asked_at), Some(now));
    }

    pub fn ends_a_minute(&self) -> bool {
        self.answers.is_multiple_of(ANSWERS_A_MINUTE)
    }

    /// As of the last answer: the tunnel's health, and whether it had lasted for so long.
    pub fn last_known(&self, tunnel: &TunnelId, length: Duration) -> Option<(Health, bool)> {
        let (health, since) = self.runs.get(tunnel)?;
        let lasted = self.asked_at?.saturating_duration_since(*since);
        Some((*health, lasted >= length))
    }

    pub fn has_been(
        &self,
        tunnel: &TunnelId,
        health: Health,
        length: Duration,
        now: Instant,
    ) -> bool {
        self.asked_at.is_some_and(|at| now - at <= FRESH_FOR)
            && self.last_known(tunnel, length) == Some((health, true))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tunnel_is_down_only_by_an_unbroken_run_of_timely_answers() {
        let tunnel = TunnelId::parse("11111111-1111-1111-1111-111111111111").unwrap();
        let start = Instant::now();
        let at = |seconds: &str| start + Duration::from_secs(seconds.parse().unwrap());
        // Each answer is `asked-answered:health`.
        for (answers, now, expected) in [
            ("0-0:down 10-10:down 20-20:down", "20", true),
            ("0-0:down 20-20:down", "35", true),
            ("0-0:down 20-20:down", "36", false),
            ("0-0:down 10-10:down", "24", false),
            ("0-0:down 10-10:up 20-20:down", "20", false),
            ("0-0:down 10-10:unlisted 20-20:down", "20", false),
            ("0-0:down 30-30:down", "30", false),
            ("0-9:down 20-20:down", "20", false),
            ("0-0:down 10-10:down 20-20:down 21-44:down", "44", false),
        ] {
            let mut watch = Watch::default();
            for answer in answers.split(' ') {
                let [asked, answered, word] = Vec::from_iter(answer.split(['-', ':']))[..] else {
                    panic!("{answer}");
                };
                let health = if word == "up" {
                    Health::Up
                } else {
                    Health::Down
                };
                let all = (word != "unlisted").then(|| (tunnel.clone(), health));
                watch.note(all.into_iter().collect(), at(asked), at(answered));
            }
            assert_eq!(
                watch.has_been(&tunnel, Health::Down, Duration::from_secs(20), at(now)),
                expected,
                "{answers} at {now}"
            );
        }
    }
}
