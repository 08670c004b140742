//! Decides which object the writer looks at next, and when.

use std::{
    collections::{BTreeSet, HashMap, VecDeque},
    time::Duration,
};

use tokio::time::Instant;

use crate::api::{Key, Kind};

/// Writes in flight in each lane.
const AT_ONCE: usize = 4;
/// How long the watch may take to show our write, before the cache is believed again.
const ECHO_WAIT: Duration = Duration::from_secs(5);
/// After this many failures in a row the fault is not one object's, and the whole lane slows down.
const LANE_FAILURES: u32 = 8;
const LANE_PAUSE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Schedule {
    /// An object that is not here is idle.
    states: HashMap<Key, State>,
    timers: BTreeSet<(Instant, Key)>,
    /// A backlog in one delays no other: routes can be thousands, and each new Gateway brings a connector's objects.
    lanes: [Lane; 3],
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Queued,
    InFlight,
    /// The cache is known to be behind, and is about to catch up.
    AwaitingEcho(Instant),
    Resting(Instant),
}

#[derive(Default)]
struct Lane {
    queue: VecDeque<Key>,
    in_flight: usize,
    failures: u32,
    paused_until: Option<Instant>,
}

impl Lane {
    fn next(&mut self, now: Instant) -> Option<Key> {
        self.paused_until.take_if(|until| *until <= now);
        if self.in_flight < AT_ONCE && self.paused_until.is_none() {
            self.queue.pop_front()
        } else {
            None
        }
    }
}

impl Schedule {
    pub fn intent_changed(&mut self, key: &Key) {
        if matches!(self.states.get(key), None | Some(State::Resting(_))) {
            self.enqueue(key, VecDeque::push_front);
        }
    }

    pub fn object_changed(&mut self, key: &Key) {
        if matches!(self.states.get(key), None | Some(State::AwaitingEcho(_))) {
            self.enqueue(key, VecDeque::push_front);
        }
    }

    /// Forgets the objects that are not `wanted`, but for those with a write in flight.
    pub fn retain(&mut self, wanted: impl Fn(&Key) -> bool) {
        self.states
            .retain(|key, state| *state == State::InFlight || wanted(key));
        self.timers.retain(|(_, key)| wanted(key));
        for lane in &mut self.lanes {
            lane.queue.retain(&wanted);
        }
    }

    /// An object that is due, and whose lane has room. It is idle until it is launched or told to rest.
    pub fn next(&mut self) -> Option<Key> {
        let now = Instant::now();
        while let Some((_, key)) = self.timers.first().filter(|(at, _)| *at <= now).cloned() {
            self.enqueue(&key, VecDeque::push_back);
        }
        let key = self.lanes.iter_mut().find_map(|lane| lane.next(now))?;
        self.states.remove(&key);
        Some(key)
    }

    /// When [`Self::next`] may have more to give, other than through a change or a write that ends.
    pub fn wake_at(&self) -> Option<Instant> {
        let pauses = self.lanes.iter().filter_map(|lane| lane.paused_until);
        pauses.chain(self.timers.first().map(|(at, _)| *at)).min()
    }

    pub fn rest(&mut self, key: &Key, until: Instant) {
        self.shift(key, State::Resting(until));
    }

    pub fn launch(&mut self, key: &Key) {
        self.lane(key).in_flight += 1;
        self.shift(key, State::InFlight);
    }

    /// Ends a write. Returns whether its whole lane is failing.
    pub fn conclude(&mut self, key: &Key, has_failed: bool, awaits_echo: bool) -> bool {
        if awaits_echo {
            self.shift(key, State::AwaitingEcho(Instant::now() + ECHO_WAIT));
        } else {
            self.enqueue(key, VecDeque::push_back);
        }
        let lane = self.lane(key);
        lane.in_flight -= 1;
        lane.failures = if has_failed { lane.failures + 1 } else { 0 };
        lane.paused_until = (lane.failures > LANE_FAILURES).then(|| Instant::now() + LANE_PAUSE);
        lane.paused_until.is_some()
    }

    pub fn backlog(&self) -> usize {
        self.states.len()
    }

    fn lane(&mut self, key: &Key) -> &mut Lane {
        let [others, connectors, routes] = &mut self.lanes;
        match key.kind {
            kind if kind.is_route() => routes,
            kind if kind.is_only_ours() || kind == Kind::Secret => connectors,
            _ => others,
        }
    }

    /// News goes to the front, ahead of retries and of any backlog.
    fn enqueue(&mut self, key: &Key, push: fn(&mut VecDeque<Key>, Key)) {
        self.shift(key, State::Queued);
        push(&mut self.lane(key).queue, key.clone());
    }

    fn shift(&mut self, key: &Key, state: State) {
        if let Some(State::AwaitingEcho(at) | State::Resting(at)) =
            self.states.insert(key.clone(), state)
        {
            self.timers.remove(&(at, key.clone()));
        }
        if let State::AwaitingEcho(at) | State::Resting(at) = state {
            self.timers.insert((at, key.clone()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::Name;

    fn key(kind: Kind, name: impl ToString) -> Key {
        Key::new(kind, &Name::of(&name.to_string()))
    }

    #[test]
    fn a_backlog_of_routes_holds_up_neither_a_gateway_nor_a_newer_route() {
        let mut schedule = Schedule::default();
        (0..100).for_each(|number| schedule.intent_changed(&key(Kind::HttpRoute, number)));
        let flying: Vec<Key> =
            std::iter::from_fn(|| schedule.next().inspect(|key| schedule.launch(key))).collect();
        assert_eq!(flying.len(), AT_ONCE);

        let (gateway, newer) = (key(Kind::Gateway, "edge"), key(Kind::HttpRoute, "newer"));
        schedule.intent_changed(&newer);
        schedule.intent_changed(&gateway);
        assert_eq!([schedule.next(), schedule.next()], [Some(gateway), None]);
        schedule.conclude(&flying[0], false, true);
        assert_eq!(schedule.next(), Some(newer));
    }

    #[test]
    fn a_backlog_of_connectors_holds_up_no_gateway() {
        let (mut schedule, gateway) = (Schedule::default(), key(Kind::Gateway, "edge"));
        schedule.intent_changed(&gateway);
        (0..100).for_each(|number| schedule.intent_changed(&key(Kind::Deployment, number)));
        assert_eq!(schedule.next(), Some(gateway));
    }

    #[test]
    fn after_a_write_an_object_waits_for_the_echo_and_not_for_a_new_intent() {
        let (mut schedule, route) = (Schedule::default(), key(Kind::HttpRoute, "web"));
        schedule.launch(&route);
        schedule.conclude(&route, false, true);
        schedule.intent_changed(&route);
        assert_eq!(schedule.next(), None);
        schedule.object_changed(&route);
        assert_eq!((schedule.next(), schedule.wake_at()), (Some(route), None));
    }

    #[test]
    fn a_standby_does_not_pile_up_objects_that_have_gone() {
        let mut schedule = Schedule::default();
        schedule.intent_changed(&key(Kind::HttpRoute, "gone"));
        schedule.retain(|_| false);
        assert_eq!((schedule.backlog(), schedule.next()), (0, None));
    }
}
