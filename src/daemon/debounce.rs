//! Gathers changes into one resync: after a quiet spell, or at most 20 such spells after the first change.

use std::time::Duration;

use tokio::time::Instant;

const MOST_SPELLS: u32 = 20;

pub struct Debounce {
    quiet: Duration,
    /// The first and the latest change since the last resync.
    changes: Option<(Instant, Instant)>,
    /// When a resync is due though nothing changes.
    asked_for: Option<Instant>,
}

impl Debounce {
    pub fn new(quiet: Duration) -> Self {
        Self {
            quiet,
            changes: None,
            asked_for: None,
        }
    }

    pub fn note_change(&mut self, now: Instant) {
        self.changes = Some((self.changes.map_or(now, |(first, _)| first), now));
    }

    pub fn has_changes(&self) -> bool {
        self.changes.is_some()
    }

    /// Asks for a resync, unless one has been asked for. It never cuts a quiet spell short, or a route could get ahead of its policy.
    pub fn ask_for(&mut self, at: Instant) {
        self.asked_for.get_or_insert(at);
    }

    pub fn due_at(&self) -> Option<Instant> {
        match self.changes {
            Some((first, latest)) => {
                Some((latest + self.quiet).min(first + self.quiet * MOST_SPELLS))
            }
            None => self.asked_for,
        }
    }

    /// Starts afresh, and returns when the first change was.
    pub fn take(&mut self) -> Option<Instant> {
        self.asked_for = None;
        self.changes.take().map(|(first, _)| first)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_change_puts_the_resync_off_but_not_for_ever() {
        let (start, second) = (Instant::now(), Duration::from_secs(1));
        let mut debounce = Debounce::new(second);
        for (change, due) in [(0, 1), (5, 6), (19, 20), (30, 20)] {
            debounce.note_change(start + second * change);
            assert_eq!(debounce.due_at(), Some(start + second * due));
        }
        assert_eq!((debounce.take(), debounce.due_at()), (Some(start), None));
    }

    #[test]
    fn a_resync_that_is_asked_for_waits_for_the_quiet_spell() {
        let (mut debounce, start) = (Debounce::new(Duration::from_secs(5)), Instant::now());
        let at = |seconds| start + Duration::from_secs(seconds);
        debounce.ask_for(at(2));
        debounce.ask_for(at(3));
        assert_eq!(
            (debounce.due_at(), debounce.has_changes()),
            (Some(at(2)), false)
        );
        debounce.note_change(at(1));
        assert_eq!(debounce.due_at(), Some(at(6)));
        debounce.take();
        assert_eq!(debounce.due_at(), None);
    }
}
