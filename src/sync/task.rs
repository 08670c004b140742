//! The loop of one task: asks its machine for the most urgent call, waits for its turn, and makes it.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{sync::watch, time::Instant};
use tokio_util::sync::CancellationToken;
use tracing::Span;

use super::{
    Shared,
    troubles::{Setback, Troubles},
};
use crate::{
    cloudflare::{Permit, Session},
    identity::Credentials,
    lifecycle::Assignment,
};

/// A write that has waited for longer no longer rests on a fresh read.
const FRESH_FOR: Duration = Duration::from_secs(5);

/// One of `lifecycle`'s state machines, with the means to make its calls.
pub trait Machine: Send + 'static {
    type Key: Clone + Ord;
    type Goal: PartialEq + Send + Sync + 'static;
    type Report: Clone + Default + PartialEq + Send + Sync + 'static;
    /// What fails, and backs off, by itself.
    type Concern: Clone + Ord + Send + Sync;
    type Call: Send;

    fn span(key: &Self::Key) -> Span;

    /// The calls that are needed, the most urgent first.
    fn decide(
        &mut self,
        job: &Job<Self::Goal>,
        troubles: &mut Troubles<Self::Concern>,
    ) -> Vec<(Self::Concern, Self::Call)>;

    /// As of the last decision.
    fn report(&self, troubles: &Troubles<Self::Concern>) -> Self::Report;

    fn perform(
        &mut self,
        session: &Session,
        goal: &Self::Goal,
        call: Self::Call,
    ) -> impl Future<Output = Result<Effect, Setback>> + Send;

    /// Logs a write and goes on as if it had been made. A read is handed back.
    fn pretend(&mut self, goal: &Self::Goal, call: Self::Call) -> Option<Self::Call>;

    /// What was just read is no longer fresh.
    fn age(&mut self, goal: &Self::Goal);

    /// Everything is to be read back.
    fn read_back(&mut self, goal: &Self::Goal);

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

    fn share(&self) -> Self {
        Self {
            credentials: self.credentials.clone(),
            goal: self.goal.clone(),
            unseen_since: self.unseen_since.clone(),
        }
    }
}

pub struct Task<M: Machine> {
    machine: M,
    shared: Arc<Shared>,
    permit: Permit,
    jobs: watch::Receiver<Job<M::Goal>>,
    session: Session,
    troubles: Troubles<M::Concern>,
    read_back_at: Instant,
    /// The next call repeats a read. The call after it does not queue, or it would find that read old too.
    is_reading_again: bool,
}

impl<M: Machine> Task<M> {
    pub fn new(
        machine: M,
        shared: Arc<Shared>,
        stop: CancellationToken,
        jobs: watch::Receiver<Job<M::Goal>>,
    ) -> Self {
        let permit = Permit {
            leadership: shared.leadership.clone(),
            stop,
        };
        let session = shared
            .client
            .session(jobs.borrow().credentials.clone(), Some(permit.clone()));
        let read_back_at = Instant::now() + shared.resync_interval;
        Self {
            machine,
            shared,
            permit,
            jobs,
            session,
            troubles: Troubles::new(),
            read_back_at,
            is_reading_again: false,
        }
    }

    pub async fn run(mut self, reports: watch::Sender<M::Report>) {
        self.shared.metrics.busy_tasks.inc();
        loop {
            let job = self.jobs.borrow_and_update().share();
            if job.credentials != self.session.credentials {
                self.use_credentials(&job);
            }
            // Asked before the decision, so that a wait which ends in between still wakes us.
            let retry_at = self.troubles.next_retry();
            let next = self.next_call(&job);
            let report = self.machine.report(&self.troubles);
            if *reports.borrow() != report {
                reports.send_replace(report);
                self.shared.news.notify_one();
            }
            match next {
                _ if self.permit.stop.is_cancelled() => break,
                Some((concern, call)) if self.session.has_turn() => {
                    self.make(concern, call, &job.goal).await
                }
                // The call is chosen again after the wait, from the newest goal.
                Some(_) => self.wait_for_turn(&job).await,
                // Only between rounds, which a short interval would otherwise keep restarting.
                None if Instant::now() >= self.read_back_at => self.read_back(&job.goal),
                None => self.rest(&job.goal, retry_at).await,
            }
        }
        self.shared.metrics.busy_tasks.dec();
    }

    fn next_call(&mut self, job: &Job<M::Goal>) -> Option<(M::Concern, M::Call)> {
        let mut calls = self.machine.decide(job, &mut self.troubles);
        if self
            .troubles
            .keep(|concern| calls.iter().any(|(wanted, _)| wanted == concern))
        {
            calls = self.machine.decide(job, &mut self.troubles);
        }
        calls
            .into_iter()
            .find(|(concern, _)| self.troubles.is_due(concern))
    }

    async fn make(&mut self, concern: M::Concern, call: M::Call, goal: &M::Goal) {
        let call = if self.shared.dry_run {
            self.machine.pretend(goal, call)
        } else {
            Some(call)
        };
        let Some(call) = call else { return };
        match self.machine.perform(&self.session, goal, call).await {
            Ok(Effect::Changed) => {
                self.troubles.keep(|other| *other != concern);
            }
            Ok(Effect::Learned) => {}
            Err(setback) => self.troubles.suffer(concern, setback),
        }
        self.session.give_up_turn();
        if std::mem::take(&mut self.is_reading_again) {
            self.session.skip_queue();
        }
    }

    async fn wait_for_turn(&mut self, job: &Job<M::Goal>) {
        let began = Instant::now();
        let was_paused = tokio::select! {
            was_paused = self.session.wait_for_turn() => was_paused,
            Ok(_) = self.jobs.wait_for(|newer| newer.credentials != job.credentials) => false,
            () = self.permit.stop.cancelled() => false,
        };
        if was_paused || began.elapsed() > FRESH_FOR {
            self.machine.age(&job.goal);
            self.is_reading_again = true;
        }
    }

    async fn rest(&mut self, goal: &M::Goal, retry_at: Option<Instant>) {
        self.session.give_up_turn();
        self.machine.age(goal);
        let wake_at = [retry_at, self.machine.wake_at()]
            .into_iter()
            .flatten()
            .fold(self.read_back_at, Instant::min);
        self.shared.metrics.busy_tasks.dec();
        tokio::select! {
            Ok(()) = self.jobs.changed() => {}
            () = tokio::time::sleep_until(wake_at) => {}
            () = self.permit.stop.cancelled() => {}
        }
        self.shared.metrics.busy_tasks.inc();
    }

    fn use_credentials(&mut self, job: &Job<M::Goal>) {
        self.session = self
            .shared
            .client
            .session(job.credentials.clone(), Some(self.permit.clone()));
        self.troubles.end_back_offs();
        self.read_back(&job.goal);
    }

    fn read_back(&mut self, goal: &M::Goal) {
        self.read_back_at = Instant::now() + self.shared.resync_interval;
        self.machine.read_back(goal);
    }
}
