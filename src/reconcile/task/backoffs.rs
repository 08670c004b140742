//! The back-off of each concern of a task, with its cause. A cause is logged once, however often it recurs.

use std::collections::BTreeMap;

use tokio::time::Instant;

use crate::{
    api::finding::{Problem, Reason},
    cloudflare::Error,
    process::retry::Retry,
};

/// Why a concern backs off.
pub enum Failure {
    Failed(Problem),
    /// It is to be expected, so it is reported and not logged.
    Expected(Problem),
    /// There is nothing to say of it.
    Silent,
}

impl From<&Error> for Problem {
    fn from(error: &Error) -> Self {
        Self::new(error.failure.reason(), error.to_string())
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match Problem::from(&error) {
            problem if problem.reason == Reason::Stopped => Self::Silent,
            problem => Self::Failed(problem),
        }
    }
}

pub struct Backoffs<C> {
    retries: BTreeMap<C, Retry>,
    pub problems: BTreeMap<C, Problem>,
}

impl<C: Clone + Ord> Backoffs<C> {
    pub fn new() -> Self {
        Self {
            retries: BTreeMap::new(),
            problems: BTreeMap::new(),
        }
    }

    pub fn suffer(&mut self, concern: C, failure: Failure) {
        self.retries.entry(concern.clone()).or_default().fail();
        match failure {
            Failure::Failed(problem) if self.problems.get(&concern) != Some(&problem) => {
                tracing::warn!(reason = %problem.reason, "{problem}");
                self.problems.insert(concern, problem);
            }
            Failure::Expected(problem) => {
                self.problems.insert(concern, problem);
            }
            Failure::Failed(_) | Failure::Silent => {}
        }
    }

    /// Ends the trouble of the concerns that are not kept. Returns whether one had a cause.
    pub fn keep(&mut self, is_kept: impl Fn(&C) -> bool) -> bool {
        self.retries.retain(|concern, _| is_kept(concern));
        let ended = self.problems.extract_if(.., |concern, _| !is_kept(concern));
        ended
            .inspect(|(_, problem)| tracing::info!(reason = %problem.reason, "recovered"))
            .count()
            > 0
    }

    pub fn end_back_offs(&mut self) {
        self.retries.clear();
    }

    pub fn is_due(&self, concern: &C) -> bool {
        self.retries.get(concern).is_none_or(Retry::is_due)
    }

    pub fn next_retry(&self) -> Option<Instant> {
        self.retries.values().filter_map(Retry::waiting_until).min()
    }
}
