//! When to look again at what is someone else's to give. A person who deletes a record or a route waits for ours.

use std::{collections::BTreeSet, time::Duration};

use tokio::time::Instant;

const FIRST_GAP: Duration = Duration::from_secs(15);
const LONGEST_GAP: Duration = Duration::from_secs(60);
/// How many looks come at the first gap.
const QUICK_LOOKS: u32 = 8;

pub struct Conflicts<T> {
    names: BTreeSet<T>,
    looks: u32,
    pub due_at: Option<Instant>,
}

impl<T> Default for Conflicts<T> {
    fn default() -> Self {
        Self {
            names: BTreeSet::new(),
            looks: 0,
            due_at: None,
        }
    }
}

impl<T: Clone + Ord> Conflicts<T> {
    pub fn note(&mut self, names: BTreeSet<T>, now: Instant) {
        if !names.is_subset(&self.names) {
            self.looks = 0;
            self.due_at = Some(
                self.due_at
                    .map_or(now + FIRST_GAP, |due| due.min(now + FIRST_GAP)),
            );
        }
        self.due_at.take_if(|_| names.is_empty());
        self.names = names;
    }

    pub fn take_due(&mut self, now: Instant) -> Option<BTreeSet<T>> {
        self.due_at.filter(|due| *due <= now)?;
        self.looks = self.looks.saturating_add(1);
        let gap = FIRST_GAP.saturating_mul(1 + self.looks.saturating_sub(QUICK_LOOKS - 1));
        self.due_at = Some(now + gap.min(LONGEST_GAP));
        Some(self.names.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn looks_come_every_15_seconds_and_then_back_off_to_a_minute() {
        let (mut conflicts, mut now) = (Conflicts::default(), Instant::now());
        let mut gaps = Vec::new();
        for _ in 0..12 {
            conflicts.note(["a.com"].into(), now);
            assert_eq!(conflicts.take_due(now), None);
            let due = conflicts.due_at.unwrap();
            gaps.push((due - now).as_secs());
            now = due;
            assert!(conflicts.take_due(now).is_some());
        }
        assert_eq!(gaps, [15, 15, 15, 15, 15, 15, 15, 15, 30, 45, 60, 60]);
        conflicts.note(BTreeSet::new(), now);
        assert_eq!(conflicts.due_at, None);
    }
}
