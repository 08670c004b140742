//! A pause after long work. A resync or a decision costs as much as the cluster is large, so one for each answer from
//! Cloudflare or Kubernetes would take quadratic time. What arrives during the pause is handled at once after it.

use std::time::Duration;

use tokio::time::Instant;

/// Work that takes no longer earns no pause.
const BRIEF: Duration = Duration::from_millis(5);
const TIMES_THE_WORK: u32 = 4;
const LONGEST: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Breather(Option<Instant>);

impl Breather {
    pub fn note_work(&mut self, began: Instant, ended: Instant) {
        let pause = (ended - began).saturating_sub(BRIEF) * TIMES_THE_WORK;
        self.0 = self.0.max(Some(ended + pause.min(LONGEST)));
    }

    /// `None` once it is over.
    pub fn ends_at(&self, now: Instant) -> Option<Instant> {
        self.0.filter(|end| now < *end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pause_grows_with_the_work_up_to_a_limit() {
        for (work, pause) in [(5, None), (105, Some(400)), (30_000, Some(2000))] {
            let (mut breather, began) = (Breather::default(), Instant::now());
            let ended = began + Duration::from_millis(work);
            breather.note_work(began, ended);
            let left = breather.ends_at(ended).map(|end| (end - ended).as_millis());
            assert_eq!(left, pause, "after {work} ms");
        }
    }
}
