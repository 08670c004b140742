//! Carries out intents, beside the sync. It keeps the newest intent for each object, and compares it with the cache
//! whenever either changes, so that what is true already is skipped and what is overwritten comes back.

mod schedule;
mod slot;

use foldhash::HashMap;
use kube::{Client, core::ApiResource};
use serde::Deserialize;
use tokio::task::JoinSet;

use self::{
    schedule::Schedule,
    slot::{Slot, Version},
};
use super::{
    events::{Notice, Recorder},
    intent::{Intent, Verb},
    request::{self, Error},
};
use crate::{
    api::{AnyObject, Key, Kind, snapshot::Snapshot},
    process::{retry::sleep_until, telemetry::Counters},
    status::Transition,
};

pub struct Writer {
    client: Client,
    controller: String,
    dry_run: bool,
    recorder: Recorder,
    writes: Counters<2>,
    served: HashMap<Kind, ApiResource>,
    slots: HashMap<Key, Box<Slot>>,
    /// The version in which we left each of our Secrets. The cache has no content to compare.
    secret_versions: HashMap<Key, String>,
    /// Counts calls of `set`.
    round: u64,
    schedule: Schedule,
    flights: JoinSet<Ended>,
}

/// A write that was sent.
struct Flight {
    key: Key,
    verb: Verb,
    round: u64,
    /// The uid and resourceVersion that it was decided on. Empty if there was no object.
    uid: String,
    decided_on: String,
    transitions: Vec<Transition>,
}

pub struct Ended(Flight, Result<Answer, Error>);

/// A metric has these names.
#[derive(strum::IntoStaticStr)]
enum Outcome {
    Success(Versions),
    /// The cache was behind.
    Conflict,
    Failure(Error),
}

impl Outcome {
    fn of(result: Result<Answer, Error>, verb: Verb) -> Self {
        match result {
            Ok(answer) => Self::Success(answer.metadata),
            Err(error) if error.code == 409 => Self::Conflict,
            Err(error) if error.code == 404 && verb != Verb::Apply => Self::Conflict,
            Err(error) => Self::Failure(error),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Answer {
    metadata: Versions,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Versions {
    resource_version: String,
    generation: i64,
}

impl Writer {
    pub fn new(
        client: Client,
        controller: String,
        dry_run: bool,
        recorder: Recorder,
        writes: Counters<2>,
    ) -> Self {
        Self {
            client,
            controller,
            dry_run,
            recorder,
            writes,
            served: HashMap::default(),
            slots: HashMap::default(),
            secret_versions: HashMap::default(),
            round: 0,
            schedule: Schedule::default(),
            flights: JoinSet::new(),
        }
    }

    pub fn serve_at(&mut self, kind: Kind, resource: ApiResource) {
        self.served.insert(kind, resource);
    }

    /// Replaces all intents with those decided for `snapshot`. Returns whether that has ended a [`Self::failure`].
    pub fn set(
        &mut self,
        intents: impl Iterator<Item = (Key, Intent)>,
        snapshot: &Snapshot,
    ) -> bool {
        self.round += 1;
        for (key, intent) in intents {
            let slot = self.slots.entry(key.clone()).or_default();
            if slot.intend(&key, intent, snapshot, self.round) {
                self.schedule.intent_changed(&key);
            }
        }
        let dropped: Vec<_> = self
            .slots
            .extract_if(|_, slot| slot.named_in != self.round)
            .collect();
        if !dropped.is_empty() {
            self.schedule.retain(|key| self.slots.contains_key(key));
        }
        dropped.iter().any(|(_, slot)| slot.failure.is_some())
    }

    pub fn warn(&self, notice: Notice) {
        tracing::warn!(object = %notice.key, reason = %notice.reason, "{}", notice.message);
        if !self.dry_run {
            self.recorder.record(notice, "");
        }
    }

    /// Must be told of every change to an object in the cache.
    pub fn touch(&mut self, key: &Key) {
        if let Some(slot) = self.slots.get_mut(key) {
            slot.note_object_changed();
            self.schedule.object_changed(key);
        }
    }

    pub fn has_intent(&self, key: &Key) -> bool {
        self.slots.contains_key(key)
    }

    /// Why the last write to an object failed.
    pub fn failure(&self, key: &Key) -> Option<&Error> {
        self.slots.get(key)?.failure.as_ref()
    }

    /// Whether a Secret is as we wrote it, or as it was [trusted](Self::trust).
    pub fn is_untouched(&self, key: &Key, snapshot: &Snapshot) -> bool {
        let live = snapshot.get(key).map(|live| &live.resource_version);
        live.is_some() && live == self.secret_versions.get(key)
    }

    /// Takes a Secret that has been read and found whole for one that we wrote.
    pub fn trust(&mut self, key: Key, snapshot: &Snapshot) {
        if let Some(live) = snapshot.get(&key) {
            self.secret_versions
                .insert(key, live.resource_version.clone());
        }
    }

    /// How many objects wait to be compared or written.
    pub fn backlog(&self) -> usize {
        self.schedule.backlog()
    }

    /// Starts the writes that there is room for. Only a leader may call it.
    pub fn pump(&mut self, snapshot: &Snapshot) {
        while let Some(key) = self.schedule.next() {
            self.consider(&key, snapshot.get(&key));
        }
    }

    fn consider(&mut self, key: &Key, live: Option<&AnyObject>) {
        let Some((slot, resource)) = self.slots.get_mut(key).zip(self.served.get(&key.kind)) else {
            return;
        };
        if let Some(until) = slot.patient_until() {
            return self.schedule.rest(key, until);
        }
        if !slot.is_based_on(live) {
            return;
        }
        let Some(write) = slot
            .intent
            .next_write(key, resource, live, &self.controller)
        else {
            return;
        };
        let verb = write.verb;
        let current =
            live.map(|live| Version::new(verb, &live.resource_version, live.meta.generation));
        if current.is_some() && current == slot.settled {
            return;
        }
        if let Some(until) = slot.retry.waiting_until() {
            return self.schedule.rest(key, until);
        }
        if self.dry_run {
            tracing::info!(object = %key, "would {}", verb.describe());
            log(key, &write.transitions);
            slot.settled = current;
            return;
        }
        let (uid, decided_on) = live
            .map(|live| (live.meta.uid.clone(), live.resource_version.clone()))
            .unwrap_or_default();
        let flight = Flight {
            key: key.clone(),
            verb,
            round: self.round,
            uid,
            decided_on,
            transitions: write.transitions,
        };
        let client = self.client.clone();
        self.schedule.launch(key);
        self.flights
            .spawn(async move { Ended(flight, request::send(&client, write.call).await) });
    }

    /// Waits for a write to end, or (with `None`) until there is more to pump.
    pub async fn wait(&mut self, is_leader: bool) -> Option<Ended> {
        tokio::select! {
            Some(ended) = self.flights.join_next() => ended.ok(),
            () = sleep_until(self.schedule.wake_at().filter(|_| is_leader)) => None,
        }
    }

    /// Takes in the end of a write. Returns whether [`Self::failure`] or [`Self::is_untouched`] may have changed for an
    /// object that we own.
    pub fn conclude(&mut self, Ended(flight, result): Ended, snapshot: &Snapshot) -> bool {
        let (key, verb) = (&flight.key, flight.verb);
        let outcome = Outcome::of(result, verb);
        let labels = [("kind", key.kind.name()), ("result", (&outcome).into())];
        self.writes
            .get_or_create(&labels.map(|(name, value)| (name, value.to_owned())))
            .inc();

        let (has_new_version, failure) = match &outcome {
            Outcome::Success(stored) => {
                self.announce(&flight);
                if verb == Verb::Apply && key.kind == Kind::Secret {
                    let version = stored.resource_version.clone();
                    self.secret_versions.insert(key.clone(), version);
                } else {
                    self.secret_versions.remove(key);
                }
                (stored.resource_version != flight.decided_on, None)
            }
            Outcome::Conflict => (true, None),
            Outcome::Failure(error) => (false, Some(error.clone())),
        };
        let cached = snapshot.get(key).map_or("", |live| &live.resource_version);
        let is_cache_behind = has_new_version && cached == flight.decided_on;
        let is_lane_failing = self
            .schedule
            .conclude(key, failure.is_some(), is_cache_behind);

        let Some(slot) = self.slots.get_mut(key) else {
            return false;
        };
        let is_new = slot.failure != failure;
        slot.failure = failure;
        match outcome {
            Outcome::Success(stored) if slot.changed_in <= flight.round => {
                let version = Version::new(verb, &stored.resource_version, stored.generation);
                slot.settled = Some(version);
                slot.count_write();
            }
            Outcome::Success(_) | Outcome::Conflict => {}
            Outcome::Failure(error) => {
                slot.retry.fail();
                if is_new && !is_lane_failing {
                    tracing::warn!(object = %key, "cannot {}: {error}", verb.describe());
                }
            }
        }
        (is_new || key.kind == Kind::Secret) && slot.intent.action.is_some()
    }

    fn announce(&self, flight: &Flight) {
        let (key, transitions) = (&flight.key, &flight.transitions);
        match flight.verb {
            Verb::Status => tracing::debug!(object = %key, "wrote the status"),
            Verb::Finalize => tracing::info!(object = %key, "changed the finalizers"),
            Verb::Apply => tracing::info!(object = %key, "applied the object"),
            Verb::Delete => tracing::info!(object = %key, "deleted the object"),
        }
        log(key, transitions);
        let problem = transitions.iter().find(|it| it.is_problem());
        if let Some(foremost) = problem.or(transitions.first()) {
            let notice = Notice {
                key: key.clone(),
                uid: flight.uid.clone(),
                is_warning: foremost.is_problem(),
                reason: foremost.reason,
                message: format!("{}: {}", foremost.kind, foremost.message),
            };
            self.recorder.record(notice, &flight.decided_on);
        }
    }

    /// Waits for the writes in flight.
    pub async fn finish(&mut self) {
        while self.flights.join_next().await.is_some() {}
    }
}

fn log(key: &Key, transitions: &[Transition]) {
    for it in transitions {
        if it.is_problem() {
            tracing::warn!(object = %key, condition = %it.kind, reason = %it.reason, "{}", it.message);
        } else {
            tracing::info!(object = %key, condition = %it.kind, reason = %it.reason, "{}", it.message);
        }
    }
}
