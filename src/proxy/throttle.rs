//! Spaces out the warnings that visitors can cause, so that they cannot flood the log.

use std::{sync::LazyLock, time::Duration};

use arc_swap::ArcSwap;
use foldhash::HashMap;
use tokio::time::Instant;

const PAUSE: Duration = Duration::from_secs(60);

/// When each subject was last warned of, by any thread.
#[derive(Default)]
struct Warned(ArcSwap<HashMap<Box<str>, Instant>>);

/// True once a minute for each subject. A subject must never come from a request.
pub fn may_warn_of(subject: &str) -> bool {
    static WARNED: LazyLock<Warned> = LazyLock::new(Warned::default);
    WARNED.take_turn(subject, Instant::now())
}

impl Warned {
    fn take_turn(&self, subject: &str, now: Instant) -> bool {
        let is_recent = |at: &Instant| now.duration_since(*at) < PAUSE;
        if self.0.load().get(subject).is_some_and(is_recent) {
            return false;
        }
        let before = self.0.rcu(|warned| {
            let mut warned = HashMap::clone(warned);
            warned.retain(|_, at| is_recent(at));
            warned.entry(subject.into()).or_insert(now);
            warned
        });
        !before.get(subject).is_some_and(is_recent)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_subject_has_one_turn_between_pauses() {
        let (warned, start) = (Warned::default(), Instant::now());
        for (subject, later, has_turn) in [
            ("web", Duration::ZERO, true),
            ("web", PAUSE / 2, false),
            ("api", PAUSE / 2, true),
            ("web", PAUSE, true),
            ("api", PAUSE, false),
        ] {
            let taken = warned.take_turn(subject, start + later);
            assert_eq!(taken, has_turn, "{subject} {later:?}");
        }
    }
}
