//! Carries out intents, beside the sync. It keeps the newest intent for each object, and compares it with the cache
//! whenever either changes, so that what is true already is skipped and what is overwritten comes back.

use std::{
    collections::{BTreeSet, HashMap, VecDeque},
    time::Duration,
};

use kube::{Client, core::ApiResource};
use serde::Deserialize;
use tokio::{task::JoinSet, time::Instant};

use super::{
    events::{Notice, Recorder},
    intent::{Intent, Verb, Write},
    request::{self, Error},
};
use crate::{
    api::{AnyObject, Key, Kind},
    retry::{Retry, sleep_until},
    snapshot::Snapshot,
    status::Transition,
    telemetry::Counters,
};

/// Writes in flight in each lane.
const AT_ONCE: usize = 4;
/// How long a route's status waits for Cloudflare, so that it is written once.
const PATIENCE: Duration = Duration::from_secs(3);
/// How long the watch may take to show our write, before the cache is believed again.
const ECHO_WAIT: Duration = Duration::from_secs(5);
/// An intent that needs more writes than this within [`FIGHT_WINDOW`] is being undone by someone, and backs off.
const FAIR_WRITES: u8 = 5;
const FIGHT_WINDOW: Duration = Duration::from_secs(120);
/// After this many failures in a row the fault is not one object's, and the whole lane slows down.
const LANE_FAILURES: u32 = 8;
const LANE_PAUSE: Duration = Duration::from_secs(1);

pub struct Writer {
    client: Client,
    controller: String,
    dry_run: bool,
    recorder: Recorder,
    writes: Counters<2>,
    served: HashMap<Kind, ApiResource>,
    slots: HashMap<Key, Box<Slot>>,
    /// Counts calls of `set`, to find the intents that one leaves out.
    round: u64,
    /// Routes have a lane of their own, so that a backlog of them delays no finalizer or connector.
    routes: Lane,
    others: Lane,
    timers: BTreeSet<(Instant, Key)>,
    flights: JoinSet<Landing>,
}

#[derive(Default)]
struct Lane {
    queue: VecDeque<Key>,
    in_flight: usize,
    failures: u32,
    paused_until: Option<Instant>,
}

#[derive(Default)]
struct Slot {
    intent: Intent,
    round: u64,
    state: State,
    provisional_since: Option<Instant>,
    /// The version that our last write left. If that still differs from the intent, the API server or a webhook wants
    /// it so, and writing again would change nothing.
    settled: Option<(Verb, String)>,
    recent_writes: u8,
    last_write: Option<Instant>,
    retry: Retry,
    failure: Option<Error>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Idle,
    Queued,
    /// Whether the write is for the slot's present intent.
    InFlight {
        is_current: bool,
    },
    /// The cache is known to be behind, and is about to catch up.
    AwaitingEcho(Instant),
    Resting(Instant),
}

/// The end of a write.
pub struct Landing {
    key: Key,
    verb: Verb,
    uid: String,
    /// The resourceVersion that it was decided on. Empty if there was no object.
    base: String,
    transitions: Vec<Transition>,
    result: Result<Answer, Error>,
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

/// Others keep writing a Deployment's status, so an applied object goes by its generation where it has one.
fn version(verb: Verb, resource_version: &str, generation: i64) -> (Verb, String) {
    (verb, if verb == Verb::Apply && generation > 0 { generation.to_string() } else { resource_version.to_owned() })
}

impl Writer {
    pub fn new(client: Client, controller: String, dry_run: bool, recorder: Recorder, writes: Counters<2>) -> Self {
        let (served, slots, routes, others, timers, flights) = Default::default();
        Self { client, controller, dry_run, recorder, writes, served, slots, round: 0, routes, others, timers, flights }
    }

    pub fn serve_at(&mut self, kind: Kind, resource: ApiResource) {
        self.served.insert(kind, resource);
    }

    /// Replaces all intents.
    pub fn set(&mut self, intents: impl Iterator<Item = (Key, Intent)>) {
        self.round += 1;
        for (key, intent) in intents {
            let slot = self.slots.entry(key.clone()).or_default();
            slot.round = self.round;
            if slot.intent == intent {
                continue;
            }
            let is_provisional = intent.status.as_ref().is_some_and(|status| status.is_provisional());
            let provisional_since = is_provisional.then(|| slot.provisional_since.unwrap_or_else(Instant::now));
            let state = if slot.is_in_flight() { State::InFlight { is_current: false } } else { slot.state };
            let failure = slot.failure.take();
            **slot = Slot { intent, round: self.round, state, provisional_since, failure, ..Slot::default() };
            if matches!(state, State::Idle | State::Resting(_)) {
                self.enqueue(key, true);
            }
        }
        self.slots.retain(|_, slot| slot.round == self.round);
    }

    /// Tells of a change to an object in the cache.
    pub fn touch(&mut self, key: &Key) {
        if self.slots.get(key).is_some_and(|slot| matches!(slot.state, State::Idle | State::AwaitingEcho(_))) {
            self.enqueue(key.clone(), true);
        }
    }

    pub fn has_intent(&self, key: &Key) -> bool {
        self.slots.contains_key(key)
    }

    /// Why the last write to an object failed.
    pub fn failure(&self, key: &Key) -> Option<&Error> {
        self.slots.get(key)?.failure.as_ref()
    }

    /// How many objects wait to be compared or written.
    pub fn backlog(&self) -> usize {
        self.routes.queue.len() + self.others.queue.len() + self.timers.len() + self.flights.len()
    }

    fn lane(&mut self, is_routes: bool) -> &mut Lane {
        if is_routes { &mut self.routes } else { &mut self.others }
    }

    fn shift(&mut self, key: &Key, state: State) {
        let Some(slot) = self.slots.get_mut(key) else { return };
        if let State::AwaitingEcho(at) | State::Resting(at) = std::mem::replace(&mut slot.state, state) {
            self.timers.remove(&(at, key.clone()));
        }
        if let State::AwaitingEcho(at) | State::Resting(at) = state {
            self.timers.insert((at, key.clone()));
        }
    }

    /// News goes ahead of retries and of any backlog.
    fn enqueue(&mut self, key: Key, is_news: bool) {
        self.shift(&key, State::Queued);
        let queue = &mut self.lane(key.kind.is_route()).queue;
        if is_news { queue.push_front(key) } else { queue.push_back(key) }
    }

    /// Starts the writes that there is room for. Only a leader may call it.
    pub fn pump(&mut self, snapshot: &Snapshot) {
        let now = Instant::now();
        while self.timers.first().is_some_and(|(at, _)| *at <= now) {
            self.timers.pop_first().into_iter().for_each(|(_, key)| self.enqueue(key, false));
        }
        for is_routes in [false, true] {
            self.lane(is_routes).paused_until.take_if(|until| *until <= now);
            while let lane = self.lane(is_routes)
                && lane.in_flight < AT_ONCE
                && lane.paused_until.is_none()
                && let Some(key) = lane.queue.pop_front()
            {
                if self.slots.get(&key).is_some_and(|slot| slot.state == State::Queued) {
                    let state = self.consider(&key, snapshot.get(&key));
                    self.shift(&key, state);
                }
            }
        }
    }

    fn consider(&mut self, key: &Key, live: Option<&AnyObject>) -> State {
        let Some((slot, resource)) = self.slots.get_mut(key).zip(self.served.get(&key.kind)) else {
            return State::Idle;
        };
        let patient_until =
            slot.provisional_since.filter(|_| slot.intent.action.is_none()).map(|since| since + PATIENCE);
        if let Some(until) = patient_until.filter(|until| *until > Instant::now()) {
            return State::Resting(until);
        }
        let Some(Write { verb, call, transitions }) = slot.intent.next_write(key, resource, live, &self.controller)
        else {
            return State::Idle;
        };
        let current = live.map(|live| version(verb, &live.resource_version, live.meta.generation));
        if current.is_some() && current == slot.settled {
            return State::Idle;
        }
        if let Some(until) = slot.retry.waiting_until() {
            return State::Resting(until);
        }
        let (uid, base) = live.map(|live| (live.meta.uid.clone(), live.resource_version.clone())).unwrap_or_default();
        if self.dry_run {
            tracing::info!(object = %key, "would {}", verb.describe());
            transitions.iter().for_each(|transition| log(key, transition));
            slot.settled = current;
            return State::Idle;
        }
        let (client, key) = (self.client.clone(), key.clone());
        self.lane(key.kind.is_route()).in_flight += 1;
        self.flights.spawn(async move {
            Landing { result: request::send(&client, call).await, key, verb, uid, base, transitions }
        });
        State::InFlight { is_current: true }
    }

    /// Waits for a write to end, or (with `None`) until there is more to pump.
    pub async fn wait(&mut self, is_leader: bool) -> Option<Landing> {
        let pauses = [self.routes.paused_until, self.others.paused_until, self.timers.first().map(|(at, _)| *at)];
        tokio::select! {
            Some(landing) = self.flights.join_next() => landing.ok(),
            () = sleep_until(pauses.into_iter().flatten().min().filter(|_| is_leader)) => None,
        }
    }

    /// Takes in the end of a write. Returns whether [`Self::failure`] has changed for an object that we own.
    pub fn land(&mut self, landing: Landing, snapshot: &Snapshot) -> bool {
        let Landing { key, verb, uid, base, transitions, result } = landing;
        // These two only mean that the cache was behind.
        let is_stale = |error: &Error| error.code == 409 || (error.code == 404 && verb != Verb::Apply);
        let failure = result.as_ref().err().filter(|error| !is_stale(error)).cloned();
        let outcome = result.as_ref().map_or(if failure.is_some() { "Failure" } else { "Conflict" }, |_| "Success");
        self.writes.get_or_create(&[("kind", key.kind.name().into()), ("result", outcome.into())]).inc();
        if result.is_ok() {
            self.announce(&key, verb, &uid, &base, &transitions);
        }
        let lane = self.lane(key.kind.is_route());
        lane.in_flight -= 1;
        lane.failures = if failure.is_some() { lane.failures + 1 } else { 0 };
        lane.paused_until = (lane.failures > LANE_FAILURES).then(|| Instant::now() + LANE_PAUSE);
        let is_common = lane.paused_until.is_some();

        let Some(slot) = self.slots.get_mut(&key).filter(|slot| slot.is_in_flight()) else { return false };
        let is_new = slot.failure != failure;
        if let Some(error) = failure.as_ref().filter(|_| is_new && !is_common) {
            tracing::warn!(object = %key, "cannot {}: {error}", verb.describe());
        }
        slot.failure = failure;
        let cache_moved = snapshot.get(&key).map_or("", |live| &live.resource_version) != base;
        let awaited = match result {
            Ok(Answer { metadata }) => {
                slot.count_write();
                let left = version(verb, &metadata.resource_version, metadata.generation);
                slot.settled = (slot.state == State::InFlight { is_current: true }).then_some(left);
                (!cache_moved && metadata.resource_version != base).then_some(ECHO_WAIT)
            }
            Err(_) if slot.failure.is_none() => (!cache_moved).then_some(ECHO_WAIT),
            Err(_) => {
                slot.retry.fail();
                None
            }
        };
        let is_owned = slot.intent.action.is_some();
        match awaited {
            Some(wait) => self.shift(&key, State::AwaitingEcho(Instant::now() + wait)),
            None => self.enqueue(key, false),
        }
        is_new && is_owned
    }

    fn announce(&self, key: &Key, verb: Verb, uid: &str, version: &str, transitions: &[Transition]) {
        match verb {
            Verb::Status => tracing::debug!(object = %key, "wrote the status"),
            Verb::Finalize => tracing::info!(object = %key, "changed the finalizers"),
            Verb::Apply => tracing::info!(object = %key, "applied the object"),
            Verb::Delete => tracing::info!(object = %key, "deleted the object"),
        }
        transitions.iter().for_each(|transition| log(key, transition));
        if let Some(first) = transitions.iter().find(|it| it.is_problem()).or(transitions.first()) {
            let message = format!("{}: {}", first.kind, first.message);
            let notice = Notice {
                key: key.clone(),
                uid: uid.to_owned(),
                is_warning: first.is_problem(),
                reason: first.reason,
                message,
            };
            self.recorder.record(notice, version);
        }
    }

    /// Waits for the writes in flight.
    pub async fn finish(&mut self) {
        while self.flights.join_next().await.is_some() {}
    }
}

impl Slot {
    fn is_in_flight(&self) -> bool {
        matches!(self.state, State::InFlight { .. })
    }

    fn count_write(&mut self) {
        let now = Instant::now();
        if self.last_write.replace(now).is_none_or(|last| now - last > FIGHT_WINDOW) {
            self.recent_writes = 0;
            self.retry.reset();
        }
        self.recent_writes = self.recent_writes.saturating_add(1);
        if self.recent_writes > FAIR_WRITES {
            self.retry.fail();
        }
    }
}

fn log(key: &Key, transition: &Transition) {
    let Transition { kind, reason, message, .. } = transition;
    if transition.is_problem() {
        tracing::warn!(object = %key, condition = kind, reason, "{message}");
    } else {
        tracing::info!(object = %key, condition = kind, reason, "{message}");
    }
}
