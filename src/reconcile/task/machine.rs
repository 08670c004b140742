//! What the loop asks of a resource.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::time::Instant;
use tracing::Span;

use super::backoffs::{Backoffs, Failure};
use crate::{
    api::identity::Credentials,
    cloudflare::{Session, Urgency},
};

/// Each call with the key that it backs off under.
type Calls<M> = Vec<(<M as Machine>::RetryKey, <M as Machine>::Call)>;

/// A resource's state, with the means to make its calls.
pub trait Machine: Send + 'static {
    type Key: Clone + Ord;
    type Goal: PartialEq + Send + Sync + 'static;
    type Report: Clone + Default + PartialEq + Send + Sync + 'static;
    /// What fails, and backs off, by itself.
    type RetryKey: Clone + Ord + Send + Sync;
    type Call: Send;

    fn span(key: &Self::Key) -> Span;

    /// The calls that are needed, the most urgent first, and what to tell the rest of the daemon.
    fn decide(
        &mut self,
        job: &Job<Self::Goal>,
        backoffs: &mut Backoffs<Self::RetryKey>,
    ) -> (Calls<Self>, Self::Report);

    fn perform(
        &mut self,
        session: &Session,
        goal: &Self::Goal,
        call: Self::Call,
    ) -> impl Future<Output = Result<Effect, Failure>> + Send;

    /// Whether a call still holds after those of its key that were decided before it. Such calls make one round.
    fn is_independent(_call: &Self::Call) -> bool {
        false
    }

    /// Logs a write and goes on as if it had been made. A read is handed back.
    fn pretend(&mut self, goal: &Self::Goal, call: Self::Call) -> Option<Self::Call>;

    fn notice(&mut self, notice: Notice<Self::Goal>, goal: &Self::Goal);

    fn urgency(&self, goal: &Self::Goal, call: &Self::Call) -> Urgency;

    fn wake_at(&self) -> Option<Instant> {
        None
    }
}

/// What a call that did not fail has done for its concern.
#[derive(PartialEq)]
pub enum Effect {
    /// A write has passed, which ends the concern's trouble.
    Changed,
    Learned,
}

pub struct Job<G> {
    pub credentials: Credentials,
    pub goal: Arc<G>,
    /// When the oldest change came that the task has not looked at. The task takes it.
    pub unseen_since: Arc<Mutex<Option<Instant>>>,
}

impl<G: PartialEq> Job<G> {
    pub fn new(Assignment { credentials, goal }: &Assignment<G>, since: Option<Instant>) -> Self {
        Self {
            credentials: credentials.clone(),
            goal: goal.clone(),
            unseen_since: Arc::new(since.into()),
        }
    }

    /// Returns whether that is news.
    pub fn update(
        &mut self,
        Assignment { credentials, goal }: &Assignment<G>,
        since: Option<Instant>,
    ) -> bool {
        if (&self.credentials, &self.goal) == (credentials, goal) {
            return false;
        }
        (self.credentials, self.goal) = (credentials.clone(), goal.clone());
        let mut unseen_since = self.unseen_since.lock();
        *unseen_since = unseen_since.or(since);
        true
    }

    pub(super) fn share(&self) -> Self {
        Self {
            credentials: self.credentials.clone(),
            goal: self.goal.clone(),
            unseen_since: self.unseen_since.clone(),
        }
    }
}

/// A goal, and the credentials to pursue it with.
pub struct Assignment<G> {
    pub credentials: Credentials,
    pub goal: Arc<G>,
}

/// What has happened to a task, other than a call.
pub enum Notice<G> {
    /// With the earlier goal.
    GoalChanged(Arc<G>),
    /// What was just read is no longer fresh.
    Aged,
    /// Everything is to be read back.
    ReadBackDue,
}

/// A dry run words its log lines as intentions.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Live,
    DryRun,
}

impl Mode {
    pub fn of(self, verb: &str, past: &str) -> String {
        match self {
            Self::Live => past.to_owned(),
            Self::DryRun => format!("would {verb}"),
        }
    }
}
