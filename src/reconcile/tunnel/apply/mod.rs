//! Makes the calls of a tunnel's machine, and turns their answers into its events.

mod existence;
mod log;
pub mod rechecks;
mod rules;

use std::sync::Arc;

use tokio::time::Instant;
use tracing::Span;

use self::rechecks::Rechecks;
use super::{Adoption, Call, Connectors, Event, Existence, Goal, Progress, Report, State, decide};
use crate::{
    api::{finding::Reason, identity::TunnelId},
    cloudflare::{Session, Urgency},
    process::telemetry::{Metrics, TunnelMetrics},
    reconcile::task::{Backoffs, Effect, Failure, Job, Machine, Mode, Notice},
    translate::TunnelKey,
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum RetryKey {
    /// Finding or creating the tunnel, and its rules.
    Rules,
    Token,
    Proxy,
    Deletion,
}

pub struct TunnelSync {
    state: State,
    metrics: TunnelMetrics,
    /// That of the last decision.
    goal: Option<Arc<Goal>>,
    rechecks: Rechecks,
    /// When the oldest change that Cloudflare does not have yet was seen.
    behind_since: Option<Instant>,
    /// The last call has shown what Cloudflare's rules are.
    is_confirmed: bool,
    /// What is known of the rules comes from a write that was only pretended.
    has_pretended: bool,
}

impl Machine for TunnelSync {
    type Key = TunnelKey;
    type Goal = Goal;
    type Report = Report;
    type RetryKey = RetryKey;
    type Call = Call;

    fn span(key: &TunnelKey) -> Span {
        tracing::error_span!("tunnel", tunnel = %key)
    }

    fn decide(
        &mut self,
        job: &Job<Goal>,
        backoffs: &mut Backoffs<RetryKey>,
    ) -> (Vec<(RetryKey, Call)>, Report) {
        if self.rechecks.take_due() {
            self.observe(Event::LateWriteFeared);
        }
        // Waiting will not mend a config that was refused, but another config may.
        let earlier = self.goal.replace(job.goal.clone());
        let problem = backoffs.problems.get(&RetryKey::Rules);
        if problem.is_some_and(|problem| problem.reason == Reason::ConfigRefused)
            && earlier.is_some_and(|earlier| earlier.desired.rules != job.goal.desired.rules)
        {
            backoffs.end_back_offs();
        }

        let steps = decide(&self.state, &job.goal);
        for conclusion in steps.conclusions {
            self.observe(conclusion);
        }
        let calls = Vec::from_iter(steps.calls.into_iter().map(|call| (concern(&call), call)));
        let has_work = calls.iter().any(|(concern, _)| *concern == RetryKey::Rules);
        self.measure(job, has_work);
        (calls, self.report(backoffs))
    }

    async fn perform(
        &mut self,
        session: &Session,
        goal: &Goal,
        call: Call,
    ) -> Result<Effect, Failure> {
        match call {
            Call::Search(name) => self.search(session, &name).await,
            Call::Create(name) => self.create(session, &name).await,
            Call::Read {
                id,
                is_for_adoption,
            } => self.read(session, goal, &id, is_for_adoption).await,
            Call::Write(id, rules) => self.write(session, &id, rules).await,
            Call::Try(id, rules) => self.try_out(session, &id, rules).await,
            Call::FetchToken(id) => {
                self.observe(Event::GotToken(session.tunnel_token(&id).await?));
                Ok(Effect::Learned)
            }
            Call::ReadBeforeDeletion(id) => self.read(session, goal, &id, false).await,
            Call::ListPrivateRoutes(id) => self.list_private_routes(session, &id).await,
            Call::CountConnectors { id, ours } => {
                self.count_connectors(session, &id, ours, Event::Counted)
                    .await
            }
            Call::LookForRival { id, ours } => {
                self.count_connectors(session, &id, ours, Event::RivalSought)
                    .await
            }
            Call::ListRecords(id) => {
                self.observe(Event::RecordsListed(session.names_leading_to(&id).await?));
                Ok(Effect::Learned)
            }
            Call::Delete(id) => self.delete(session, &id).await,
        }
    }

    fn pretend(&mut self, goal: &Goal, call: Call) -> Option<Call> {
        match call {
            Call::Create(name) => {
                tracing::info!(name, "would create the tunnel");
                for rule in &goal.desired.rules {
                    tracing::info!(%rule, "would add a rule");
                }
                self.observe(Event::Exists(Existence::DryRun));
            }
            Call::Write(_, rules) | Call::Try(_, rules) => {
                self.has_pretended = true;
                self.written(Mode::DryRun, self.successor(rules));
            }
            Call::Delete(_) => self.deleted(Mode::DryRun),
            Call::Search(_)
            | Call::Read { .. }
            | Call::FetchToken(_)
            | Call::CountConnectors { .. }
            | Call::LookForRival { .. }
            | Call::ListRecords(_)
            | Call::ReadBeforeDeletion(_)
            | Call::ListPrivateRoutes(_) => return Some(call),
        }
        None
    }

    fn notice(&mut self, notice: Notice<Goal>, _: &Goal) {
        match notice {
            Notice::GoalChanged(_) => {}
            Notice::Aged => drop(self.observe(Event::Aged)),
            Notice::ReadBackDue => drop(self.observe(Event::ReadBackDue)),
        }
    }

    fn urgency(&self, goal: &Goal, call: &Call) -> Urgency {
        let is_check = matches!(
            call,
            Call::Search(_)
                | Call::Read { .. }
                | Call::FetchToken(_)
                | Call::CountConnectors { .. }
        );
        let settled = self.state.settled.as_ref();
        let has_new_rules = settled.is_some_and(|it| it.desired.rules != goal.desired.rules);
        let is_awaited =
            goal.was_edited || has_new_rules || !goal.is_adopted || !goal.leaving.is_empty();
        if is_check && !is_awaited {
            Urgency::Routine
        } else {
            Urgency::Pressing
        }
    }

    fn wake_at(&self) -> Option<Instant> {
        self.rechecks.due_at
    }
}

impl TunnelSync {
    pub fn new(key: TunnelKey, metrics: &Arc<Metrics>, is_handover: bool) -> Self {
        Self {
            metrics: metrics.tunnel(&key),
            state: State::new(key),
            goal: None,
            rechecks: if is_handover {
                Rechecks::after_handover()
            } else {
                Rechecks::default()
            },
            behind_since: None,
            is_confirmed: false,
            has_pretended: false,
        }
    }

    async fn count_connectors(
        &mut self,
        session: &Session,
        id: &TunnelId,
        ours: u32,
        event: fn(Connectors) -> Event,
    ) -> Result<Effect, Failure> {
        if session.count_connectors(id).await? <= ours as usize {
            self.observe(event(Connectors::OnlyOurs));
            return Ok(Effect::Learned);
        }
        self.observe(event(Connectors::Others));
        // They are counted again after a back-off.
        Err(Failure::Silent)
    }

    fn report(&self, backoffs: &Backoffs<RetryKey>) -> Report {
        let problem = |concern| backoffs.problems.get(&concern);
        let failure = [RetryKey::Rules, RetryKey::Proxy, RetryKey::Deletion]
            .into_iter()
            .find_map(problem);
        Report {
            fears_late_write: self.rechecks.due_at.is_some(),
            ..Report::new(&self.state, failure, problem(RetryKey::Token))
        }
    }

    /// Takes in an event, and logs what is news in it.
    fn observe(&mut self, event: Event) -> Progress {
        if matches!(event, Event::Counted(Connectors::Others))
            && self.state.connectors != Connectors::Others
        {
            tracing::warn!(
                "Cloudflare lists more connectors than we run, so the tunnel does without the proxy"
            );
        }
        let before = self.state.adoption.clone();
        let progress = self.state.observe(event);
        let is_known = self.goal.as_ref().is_some_and(|goal| goal.is_adopted);
        match &self.state.adoption {
            adoption if *adoption == before => {}
            Adoption::Adopted if !is_known => tracing::info!("adopted the tunnel"),
            Adoption::Refused(obstacle) => tracing::warn!(reason = %obstacle.reason, "{obstacle}"),
            Adoption::Adopted | Adoption::Undecided => {}
        }
        progress
    }

    fn measure(&mut self, job: &Job<Goal>, has_work: bool) {
        let settled = self.state.settled.as_ref();
        let is_settled =
            settled.is_some_and(|settled| Arc::ptr_eq(&settled.desired, &job.goal.desired));
        let oldest = self.behind_since.or(job.unseen_since.lock().take());
        self.behind_since = oldest.filter(|_| has_work && !is_settled);
        self.metrics.set_behind(self.behind_since);
        if std::mem::take(&mut self.is_confirmed) && !has_work && self.state.is_adopted() {
            self.metrics.mark_synced();
        }
    }
}

fn concern(call: &Call) -> RetryKey {
    match call {
        Call::Search(_)
        | Call::Create(_)
        | Call::Read { .. }
        | Call::Write(..)
        | Call::Try(..)
        | Call::ListRecords(_) => RetryKey::Rules,
        Call::FetchToken(_) => RetryKey::Token,
        Call::CountConnectors { .. } | Call::LookForRival { .. } => RetryKey::Proxy,
        Call::ReadBeforeDeletion(_) | Call::ListPrivateRoutes(_) | Call::Delete(_) => {
            RetryKey::Deletion
        }
    }
}
