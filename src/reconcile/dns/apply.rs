//! Makes the calls of an account's machine, and turns their answers into its events.

use std::collections::BTreeMap;

use k8s_openapi::jiff::Timestamp;
use tokio::time::Instant;
use tracing::Span;

use super::{Call, Edit, Event, Goal, Report, RetryKey, State, decide, failover::Switch};
use crate::{
    api::finding::{Problem, Reason},
    cloudflare::{Error, ErrorKind, Session, Urgency, Zone},
    reconcile::{
        owner_tag::OwnerTag,
        task::{Backoffs, Effect, Failure, Job, Machine, Mode, Notice},
    },
    routing::Hostname,
};

const NO_SUCH_RECORD: i64 = 81044;
const QUOTA_USED_UP: i64 = 81045;
const MOST_SWITCHES: usize = 32;

impl Machine for State {
    type Key = String;
    type Goal = Goal;
    type Report = Report;
    type RetryKey = RetryKey;
    type Call = Call;

    fn span(_: &String) -> Span {
        tracing::error_span!("dns")
    }

    fn decide(
        &mut self,
        job: &Job<Goal>,
        backoffs: &mut Backoffs<RetryKey>,
    ) -> (Vec<(RetryKey, Call)>, Report) {
        if let Some(names) = self.conflicts.take_due(Instant::now()) {
            self.observe(Event::ConflictsDue(names), &job.goal);
        }
        let steps = decide(self, &job.goal, &backoffs.problems);
        let has_failover = job.goal.with_failover().next().is_some();
        self.health_due_at = self.evidence.watch.due_at().filter(|_| has_failover);
        let records = steps.report.records.iter();
        let in_conflict = records.filter(|(_, state)| state.is_in_conflict());
        let names = in_conflict.map(|(name, _)| name.clone()).collect();
        self.conflicts.note(names, Instant::now());
        (steps.calls, steps.report)
    }

    async fn perform(
        &mut self,
        session: &Session,
        goal: &Goal,
        call: Call,
    ) -> Result<Effect, Failure> {
        let event = match call {
            Call::ListZones => Event::ZonesListed(session.zones().await?),
            Call::ReadHealth => {
                let asked_at = Instant::now();
                match session.tunnel_health().await {
                    Ok(all) => Event::HealthRead(all, asked_at),
                    Err(error) => {
                        // The watch has its own pace, which a back-off would break.
                        if self.evidence.watch.note_failure(Instant::now()) {
                            tracing::warn!("no record fails over for now: {error}");
                        }
                        return Ok(Effect::Learned);
                    }
                }
            }
            Call::ListRecords { zone, is_in_use } => match session.records(&zone).await {
                Ok(records) => Event::RecordsListed(zone, records),
                Err(error) if error.failure == ErrorKind::NotFound => Event::ZoneGone(zone),
                Err(error) if error.failure == ErrorKind::Forbidden && !is_in_use => {
                    self.observe(Event::ListingForbidden(zone), goal);
                    return Err(Failure::Expected(Problem::from(&error)));
                }
                Err(error) => return Err(error.into()),
            },
            Call::Change { zone, edits, later } => {
                return self.change(session, goal, zone, edits, later).await;
            }
        };
        self.observe(event, goal);
        Ok(Effect::Learned)
    }

    fn pretend(&mut self, goal: &Goal, call: Call) -> Option<Call> {
        let Call::Change { zone, edits, .. } = call else {
            return Some(call);
        };
        log_edits(Mode::DryRun, &edits);
        self.observe(Event::Changed(zone, edits), goal);
        None
    }

    fn urgency(&self, goal: &Goal, call: &Call) -> Urgency {
        let mut edited = goal.wanted.iter().filter(|(_, want)| want.was_edited);
        let is_awaited = match call {
            Call::ListZones => edited.next().is_some(),
            Call::ListRecords { zone, .. } => edited
                .chain(goal.with_failover())
                .any(|(name, _)| name.domains().any(|it| it == zone.name)),
            Call::ReadHealth | Call::Change { .. } => true,
        };
        if is_awaited {
            Urgency::Pressing
        } else {
            Urgency::Routine
        }
    }

    fn wake_at(&self) -> Option<Instant> {
        let times = [self.conflicts.due_at, self.health_due_at];
        times.into_iter().flatten().min()
    }

    fn notice(&mut self, notice: Notice<Goal>, goal: &Goal) {
        let event = match notice {
            Notice::GoalChanged(earlier) => Event::GoalChanged(earlier),
            Notice::Aged => Event::Aged,
            Notice::ReadBackDue => Event::ReadBackDue,
        };
        self.observe(event, goal);
    }
}

impl State {
    async fn change(
        &mut self,
        session: &Session,
        goal: &Goal,
        zone: Zone,
        edits: Vec<Edit>,
        later: Vec<Hostname>,
    ) -> Result<Effect, Failure> {
        let deleted = edits.iter().flat_map(|edit| &edit.delete);
        let deletes = Vec::from_iter(deleted.map(|record| record.id.as_str()));
        let creates = Vec::from_iter(edits.iter().filter_map(|edit| edit.create.as_ref()));
        let result = session.change_records(&zone, &deletes, &creates).await;
        match (result, edits.as_slice()) {
            (Ok(()), _) => {}
            (Err(error), _)
                if !matches!(error.failure, ErrorKind::Refused | ErrorKind::NotFound) =>
            {
                let event = Event::ChangeFailed {
                    zone,
                    may_have_landed: error.may_have_landed(),
                };
                self.observe(event, goal);
                return Err(error.into());
            }
            (Err(error), [edit]) if edit.create.is_none() && error.has_code(NO_SUCH_RECORD) => {}
            (Err(error), [edit]) => {
                let mut names = vec![edit.name.clone()];
                if error.has_code(QUOTA_USED_UP) {
                    names.extend(later);
                }
                return self.refuse(goal, zone, names, &error);
            }
            (Err(error), _) => {
                // Another cluster may have replaced them all.
                if error.has_code(NO_SUCH_RECORD) {
                    self.observe(Event::Aged, goal);
                }
                self.observe(Event::BatchRefused(zone, edits.len()), goal);
                return Ok(Effect::Learned);
            }
        }
        log_edits(Mode::Live, &edits);
        self.note_switches(goal, &edits);
        self.observe(Event::Changed(zone, edits), goal);
        Ok(Effect::Changed)
    }

    fn note_switches(&mut self, goal: &Goal, edits: &[Edit]) {
        let mut switches: BTreeMap<_, Vec<Hostname>> = BTreeMap::new();
        for edit in edits.iter().filter(|it| it.create.is_some()) {
            let mut holders = edit.delete.iter().filter_map(OwnerTag::of);
            if let Some(want) = goal.wanted.get(&edit.name)
                && let Some(holder) =
                    holders.find(|it| it.tunnel != want.tunnel && !goal.peers.may_take(it))
            {
                let key = (holder.tunnel, want.gateway.clone());
                switches.entry(key).or_default().push(edit.name.clone());
            }
        }
        for ((from, gateway), names) in switches {
            self.failovers.inc_by(names.len() as u64);
            self.switches.push(Switch {
                at: Timestamp::now(),
                from,
                gateway,
                names,
            });
        }
        self.switches
            .drain(..self.switches.len().saturating_sub(MOST_SWITCHES));
    }

    fn refuse(
        &mut self,
        goal: &Goal,
        zone: Zone,
        names: Vec<Hostname>,
        error: &Error,
    ) -> Result<Effect, Failure> {
        let was_retry = names
            .first()
            .is_some_and(|name| self.refusal(&zone, name).is_some());
        let mut refusals = Vec::new();
        for name in names {
            let problem = Problem::new(Reason::RecordRefused, format!("{name}: {error}"));
            if self.refusal(&zone, &name) != Some(&problem) {
                tracing::warn!(%name, "{error}");
            }
            refusals.push((name, problem));
        }
        self.observe(Event::NamesRefused(zone, refusals), goal);
        // The zone's other names do not wait for one that has just been refused.
        if was_retry {
            Err(Failure::Silent)
        } else {
            Ok(Effect::Learned)
        }
    }
}

fn log_edits(mode: Mode, edits: &[Edit]) {
    for edit in edits {
        let name = &edit.name;
        for record in edit.delete.iter().filter(|it| OwnerTag::of(it).is_none()) {
            tracing::warn!(%name, %record, "{} someone else's DNS record", mode.of("replace", "replaced"));
        }
        match &edit.create {
            Some(record) => {
                tracing::info!(%name, target = record.content, "{} a DNS record", mode.of("set", "set"))
            }
            None => tracing::info!(%name, "{} a DNS record", mode.of("delete", "deleted")),
        }
    }
}
