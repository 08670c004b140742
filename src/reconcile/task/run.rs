//! The loop of one task: asks its machine for the most urgent calls, waits for its turn, and makes them.

use std::{sync::Arc, time::Duration};

use futures::FutureExt;
use tokio::{
    sync::{Notify, watch},
    time::Instant,
};
use tokio_util::sync::CancellationToken;

use super::{
    backoffs::Backoffs,
    machine::{Effect, Job, Machine, Notice},
};
use crate::{
    cloudflare::{Client, Permit, Session, Urgency},
    process::{leadership::Leadership, telemetry::Metrics},
};

/// A write that has waited for longer no longer rests on a fresh read.
const FRESH_FOR: Duration = Duration::from_secs(5);
/// What a round has done is reported only after it.
const LONGEST_ROUND: Duration = Duration::from_secs(5);

pub struct Shared {
    pub client: Arc<Client>,
    pub metrics: Arc<Metrics>,
    pub leadership: Leadership,
    pub resync_interval: Duration,
    pub dry_run: bool,
    /// Rings when a report has changed.
    pub news: Notify,
}

/// The calls that are made with no decision between them. One after each would take quadratic time.
struct Round<M: Machine> {
    concern: M::RetryKey,
    first: M::Call,
    rest: Vec<M::Call>,
}

pub struct Task<M: Machine> {
    machine: M,
    shared: Arc<Shared>,
    permit: Permit,
    jobs: watch::Receiver<Job<M::Goal>>,
    session: Session,
    backoffs: Backoffs<M::RetryKey>,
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
            backoffs: Backoffs::new(),
            read_back_at,
            is_reading_again: false,
        }
    }

    pub async fn run(mut self, reports: watch::Sender<M::Report>) {
        self.shared.metrics.busy_tasks.inc();
        let mut goal = self.jobs.borrow().goal.clone();
        loop {
            let job = self.jobs.borrow_and_update().share();
            let earlier = std::mem::replace(&mut goal, job.goal.clone());
            if !Arc::ptr_eq(&earlier, &goal) {
                self.machine.notice(Notice::GoalChanged(earlier), &goal);
            }
            if job.credentials != self.session.credentials {
                self.use_credentials(&job);
            }
            // Asked before the decision, so that a wait which ends in between still wakes us.
            let retry_at = self.backoffs.next_retry();
            let (next, report) = self.next_round(&job);
            if *reports.borrow() != report {
                reports.send_replace(report);
                self.shared.news.notify_one();
            }
            if let Some(round) = &next {
                self.session.urgency = self.machine.urgency(&job.goal, &round.first);
                // A turn that is free now spares a second decision.
                self.session.wait_for_turn().now_or_never();
            }
            match next {
                _ if self.permit.stop.is_cancelled() => break,
                Some(round) if self.session.has_turn() => self.make_round(round, &job).await,
                // The call is chosen again after the wait, from the newest goal.
                Some(_) => self.wait_for_turn(&job).await,
                // Only between rounds, which a short interval would otherwise keep restarting.
                None if Instant::now() >= self.read_back_at => self.read_back(&job.goal),
                None => self.rest(&job.goal, retry_at).await,
            }
        }
        self.shared.metrics.busy_tasks.dec();
    }

    fn next_round(&mut self, job: &Job<M::Goal>) -> (Option<Round<M>>, M::Report) {
        let (mut calls, mut report) = self.machine.decide(job, &mut self.backoffs);
        if self
            .backoffs
            .keep(|concern| calls.iter().any(|(wanted, _)| wanted == concern))
        {
            (calls, report) = self.machine.decide(job, &mut self.backoffs);
        }
        let mut due = calls
            .into_iter()
            .filter(|(concern, _)| self.backoffs.is_due(concern));
        let round = due.next().map(|(concern, first)| {
            let rest = due.take_while(|(other, call)| *other == concern && M::is_independent(call));
            Round {
                rest: rest.map(|(_, call)| call).collect(),
                concern,
                first,
            }
        });
        (round, report)
    }

    /// It ends early at anything that could change the decision.
    async fn make_round(&mut self, round: Round<M>, job: &Job<M::Goal>) {
        let ends_at = Instant::now() + LONGEST_ROUND;
        let mut has_written = self.make(&round.concern, round.first, &job.goal).await;
        for call in round.rest {
            if !has_written || Instant::now() > ends_at {
                return;
            }
            self.wait_for_turn(job).await;
            if !self.session.has_turn() || self.is_reading_again || self.is_overtaken(job) {
                return;
            }
            has_written = self.make(&round.concern, call, &job.goal).await;
        }
    }

    fn is_overtaken(&self, job: &Job<M::Goal>) -> bool {
        let newest = self.jobs.borrow();
        self.permit.stop.is_cancelled()
            || newest.credentials != job.credentials
            || !Arc::ptr_eq(&newest.goal, &job.goal)
    }

    /// Returns whether it was a write, and passed.
    async fn make(&mut self, concern: &M::RetryKey, call: M::Call, goal: &M::Goal) -> bool {
        let call = if self.shared.dry_run {
            self.machine.pretend(goal, call)
        } else {
            Some(call)
        };
        let Some(call) = call else { return true };
        let effect = self.machine.perform(&self.session, goal, call).await;
        let has_written = matches!(effect, Ok(Effect::Changed));
        match effect {
            Ok(Effect::Changed) => drop(self.backoffs.keep(|other| other != concern)),
            Ok(Effect::Learned) => {}
            Err(failure) => self.backoffs.suffer(concern.clone(), failure),
        }
        self.session.give_up_turn();
        if std::mem::take(&mut self.is_reading_again) {
            self.session.skip_queue();
        }
        has_written
    }

    async fn wait_for_turn(&mut self, job: &Job<M::Goal>) {
        let began = Instant::now();
        let is_routine = self.session.urgency == Urgency::Routine;
        // A new goal may make the call a pressing one.
        let ends_wait = |newer: &Job<M::Goal>| {
            newer.credentials != job.credentials
                || (is_routine && !Arc::ptr_eq(&newer.goal, &job.goal))
        };
        let was_paused = tokio::select! {
            was_paused = self.session.wait_for_turn() => was_paused,
            Ok(_) = self.jobs.wait_for(ends_wait) => false,
            () = self.permit.stop.cancelled() => false,
        };
        if was_paused || began.elapsed() > FRESH_FOR {
            self.machine.notice(Notice::Aged, &job.goal);
            self.is_reading_again = true;
        }
    }

    async fn rest(&mut self, goal: &M::Goal, retry_at: Option<Instant>) {
        self.session.give_up_turn();
        self.machine.notice(Notice::Aged, goal);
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
        self.backoffs.end_back_offs();
        self.read_back(&job.goal);
    }

    fn read_back(&mut self, goal: &M::Goal) {
        self.read_back_at = Instant::now() + self.shared.resync_interval;
        self.machine.notice(Notice::ReadBackDue, goal);
    }
}
