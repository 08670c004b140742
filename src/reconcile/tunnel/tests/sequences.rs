//! Random goals, failures and edits by others, against a model of Cloudflare that checks each call.

use std::sync::Arc;

use fastrand::Rng;

use super::{UNMANAGED, desired, ending_in_404, goal, id, next_call, rule};
use crate::{
    api::{
        finding::{Problem, Reason},
        identity::TunnelId,
    },
    cloudflare::{
        Config,
        cloudflared::{Rule, Rules, first_match},
    },
    reconcile::{
        task::Freshness,
        tunnel::{Adoption, Call, Event, Existence, Goal, State, Wanted},
    },
    routing::Hostname,
    translate::TunnelKey,
};

const OURS: [&str; 4] = ["a.com", "b.com", "c.com", "d.com"];
const THEIRS: [&str; 3] = ["a.com", "other.com", UNMANAGED];
/// Cloudflare refuses every list that has this service.
const BAD: &str = "http://bad";
/// Enough to find each of our rules at fault, with a read before each write.
const MOST_CALLS: usize = 60;

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Answered,
    Failed,
    /// The call takes effect, and we do not hear of it.
    AnswerLost,
}

struct World {
    seed: u64,
    rng: Rng,
    state: State,
    goal: Goal,
    /// Cloudflare's side.
    tunnel: Option<(TunnelId, Config)>,
    created: u32,
    /// A search or a deletion has shown that no tunnel has the name, and no creation was tried since.
    is_known_absent: bool,
    has_unseen_edit: bool,
}

impl World {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let is_provisioned = rng.bool();
        let config = Config {
            is_local: rng.u8(..8) == 0,
            ..Config::default()
        };
        let key = if is_provisioned {
            TunnelKey::Name("edge".to_owned())
        } else {
            TunnelKey::Id(id(0))
        };
        let mut world = Self {
            seed,
            state: State::new(key),
            goal: goal(Wanted::Idle, is_provisioned, desired(vec![], false, false)),
            tunnel: (!is_provisioned || rng.bool()).then(|| (id(0), config)),
            rng,
            created: 0,
            is_known_absent: false,
            has_unseen_edit: false,
        };
        world.change_goal();
        world
    }

    fn happen(&mut self) {
        match self.rng.u8(..20) {
            0 | 1 => self.change_goal(),
            2 => self.let_someone_edit(),
            3 => self.observe(Event::Aged),
            4 => self.observe(Event::ReadBackDue),
            5 | 6 => {
                self.step(Fate::Failed);
            }
            7 | 8 => {
                self.step(Fate::AnswerLost);
            }
            _ => {
                self.step(Fate::Answered);
            }
        }
    }

    fn change_goal(&mut self) {
        let (rng, is_provisioned) = (&mut self.rng, self.goal.name.is_some());
        let wanted = match rng.u8(..12) {
            0 => Wanted::Untouched,
            1 => Wanted::Idle,
            2 => Wanted::Vacated,
            3 => Wanted::Emptied,
            4 | 5 if is_provisioned => Wanted::Deleted,
            _ => Wanted::Serving,
        };
        let mut claimed = Rules::new();
        for hostname in OURS.into_iter().filter(|_| wanted == Wanted::Serving) {
            let services = [None, Some("http://one"), Some("http://two"), Some(BAD)];
            let service = services[rng.usize(..services.len())];
            claimed.extend(service.map(|service| rule(hostname, service)));
        }
        let desired = desired(claimed, rng.u8(..3) == 0, rng.u8(..4) == 0);
        self.goal = goal(wanted, is_provisioned, desired);
    }

    /// That takes time, so what we have read ages.
    fn let_someone_edit(&mut self) {
        if let Some((_, config)) = &mut self.tunnel {
            let hostnames = THEIRS.into_iter().filter(|_| self.rng.bool());
            config.rules = ending_in_404(hostnames.map(|name| rule(name, "http://theirs")));
            self.has_unseen_edit = true;
        }
        self.observe(Event::Aged);
    }

    /// Returns whether there was a call to make.
    fn step(&mut self, fate: Fate) -> bool {
        if let Existence::Found(id) = &self.state.existence {
            self.state = State::new(TunnelKey::Id(id.clone()));
        }
        let was_adopted = self.state.is_adopted();
        let Some(call) = next_call(&mut self.state, &mut self.goal) else {
            return false;
        };
        self.check(&call, was_adopted);
        if let Some(event) = self.answer(call, fate) {
            self.observe(event);
        }
        true
    }

    fn observe(&mut self, event: Event) {
        self.state.observe(event);
    }

    fn answer(&mut self, call: Call, fate: Fate) -> Option<Event> {
        let existence = match call {
            Call::Write(_, rules) => return Some(self.put(rules, false, fate)),
            Call::Try(_, rules) => return Some(self.put(rules, true, fate)),
            Call::Create(_) => {
                self.is_known_absent = false;
                self.created += 1;
                if fate != Fate::Failed {
                    self.tunnel = Some((id(self.created), Config::default()));
                }
                match fate {
                    Fate::Answered => Existence::Found(id(self.created)),
                    Fate::Failed | Fate::AnswerLost => Existence::Missing,
                }
            }
            Call::Delete(_) if fate == Fate::AnswerLost => {
                self.tunnel
                    .take_if(|(id, _)| self.state.key.id() == Some(id));
                return None;
            }
            _ if fate != Fate::Answered => return None,
            Call::Delete(_) => {
                self.tunnel
                    .take_if(|(id, _)| self.state.key.id() == Some(id));
                self.is_known_absent = true;
                Existence::Absent
            }
            Call::Search(_) => {
                self.is_known_absent = self.tunnel.is_none();
                match &self.tunnel {
                    Some(_) if self.config().is_some() => Existence::Presumed,
                    Some((id, _)) => Existence::Found(id.clone()),
                    None => Existence::Absent,
                }
            }
            Call::Read { .. } | Call::ReadBeforeDeletion(_) => {
                self.has_unseen_edit = false;
                match self.config() {
                    Some(config) => return Some(Event::Read(config.clone())),
                    None => Existence::Deleted,
                }
            }
            Call::ListPrivateRoutes(_) => Existence::Dispensable,
            Call::FetchToken(_)
            | Call::CountConnectors { .. }
            | Call::LookForRival { .. }
            | Call::ListRecords(_) => {
                panic!("seed {}: no token or proxy is needed", self.seed)
            }
        };
        Some(Event::Exists(existence))
    }

    fn put(&mut self, rules: Rules, is_trial: bool, fate: Fate) -> Event {
        let is_gone = self.config().is_none();
        let is_refused = rules.iter().any(|rule| &*rule.service == BAD);
        let config = Config {
            rules: rules.clone(),
            ..Config::default()
        };
        if !is_gone && !is_refused && fate != Fate::Failed {
            self.tunnel.as_mut().unwrap().1 = config.clone();
            self.has_unseen_edit = false;
        }
        if is_gone || fate != Fate::Answered {
            let needs_read = is_gone || fate == Fate::AnswerLost;
            return Event::WriteFailed { rules, needs_read };
        }
        let cause = Problem::new(Reason::ConfigRefused, "bad service");
        match (is_trial, is_refused) {
            (true, true) => Event::TrialRefused,
            (true, false) => Event::TrialPassed { version: 0 },
            (false, true) => Event::WriteRefused { rules, cause },
            (false, false) => Event::Written(config),
        }
    }

    /// That of the tunnel which the machine has the id of.
    fn config(&self) -> Option<&Config> {
        let (id, config) = self.tunnel.as_ref()?;
        (self.state.key.id() == Some(id)).then_some(config)
    }

    fn check(&self, call: &Call, was_adopted: bool) {
        let (seed, wanted) = (self.seed, self.goal.wanted);
        assert_ne!(wanted, Wanted::Untouched, "seed {seed}: {call:?}");
        match (call, self.config()) {
            (Call::Create(_), _) => {
                assert_eq!(wanted, Wanted::Serving, "seed {seed}: created");
                let is_safe = self.is_known_absent && self.tunnel.is_none();
                assert!(is_safe, "seed {seed}: created without a search");
            }
            (Call::Delete(_), config) => {
                assert_eq!(wanted, Wanted::Deleted, "seed {seed}: deleted");
                let is_in_use = config.is_some_and(|config| forwarding(config).next().is_some());
                let is_drift = self.has_unseen_edit && self.goal.desired.unmanaged.is_empty();
                assert!(!is_in_use || is_drift, "seed {seed}: deleted while in use");
            }
            (Call::Write(_, rules), Some(config)) => self.check_write(config, rules, was_adopted),
            (Call::Try(_, rules), Some(config)) => {
                self.check_write(config, rules, was_adopted);
                assert!(
                    !config.is_local,
                    "seed {seed}: a trial takes the tunnel over"
                );
                for host in OURS.into_iter().chain(THEIRS) {
                    let is_same = service(rules, host) == service(&config.rules, host);
                    assert!(
                        is_same || self.has_unseen_edit,
                        "seed {seed}: {host} changes"
                    );
                }
            }
            _ => {}
        }
    }

    fn check_write(&self, config: &Config, rules: &Rules, was_adopted: bool) {
        let seed = self.seed;
        assert_ne!(self.goal.wanted, Wanted::Vacated, "seed {seed}: written");
        assert!(was_adopted || !self.is_in_use(config), "seed {seed}: taken");
        if !self.goal.desired.unmanaged.is_empty() {
            assert_eq!(self.state.freshness, Freshness::JustRead, "seed {seed}");
            let (old, new) = (service(&config.rules, UNMANAGED), service(rules, UNMANAGED));
            assert_eq!(old, new, "seed {seed}: an unmanaged rule changes");
        }
    }

    /// Whether our rules would take something from the tunnel's users, without our being told to.
    fn is_in_use(&self, config: &Config) -> bool {
        let desired = &self.goal.desired;
        let is_lost = |rule: &Arc<Rule>| {
            !desired.hostnames.contains(&rule.hostname)
                && !desired.unmanaged.contains(&rule.hostname)
        };
        if desired.adopt {
            config.is_local && !desired.unmanaged.is_empty()
        } else {
            config.is_local || forwarding(config).any(is_lost)
        }
    }

    fn converge(&mut self) {
        self.observe(Event::ReadBackDue);
        let has_ended = (0..MOST_CALLS).any(|_| !self.step(Fate::Answered));
        assert!(has_ended, "seed {}: the calls do not end", self.seed);
        self.observe(Event::Aged);
        assert!(!self.step(Fate::Answered), "seed {}: restless", self.seed);
    }

    fn check_end(&self) {
        let seed = self.seed;
        let Some(config) = self.config() else {
            return assert_ne!(self.goal.wanted, Wanted::Serving, "seed {seed}: no tunnel");
        };
        match (self.goal.wanted, &self.state.adoption) {
            (Wanted::Untouched | Wanted::Vacated, _) => {}
            (Wanted::Emptied, Adoption::Undecided | Adoption::Refused(_)) => {}
            (_, Adoption::Refused(_)) => assert!(self.is_in_use(config), "seed {seed}: refused"),
            (Wanted::Deleted, _) => {
                let is_retained = matches!(self.state.existence, Existence::Retained(_));
                assert!(is_retained, "seed {seed}: neither deleted nor retained");
            }
            _ => self.check_served(config),
        }
    }

    fn check_served(&self, config: &Config) {
        let (seed, desired) = (self.seed, &self.goal.desired);
        let is_ours = |rule: &&Arc<Rule>| !desired.unmanaged.contains(&rule.hostname);
        let ours: Vec<_> = config.rules.iter().filter(is_ours).collect();
        assert_eq!(ours.len(), desired.rules.len(), "seed {seed}: {ours:?}");
        for (found, wanted) in ours.into_iter().zip(&desired.rules) {
            if &*wanted.service == BAD {
                let is_blamed = self.state.refusals.refused.contains_key(wanted);
                assert!(is_blamed, "seed {seed}: {wanted} is not found");
                assert_eq!(found.hostname, wanted.hostname, "seed {seed}");
            } else {
                assert_eq!(found, wanted, "seed {seed}");
            }
        }
    }
}

fn forwarding(config: &Config) -> impl Iterator<Item = &Arc<Rule>> {
    // What follows a rule for every hostname is a trial's, and gets no request.
    let reached = config.rules.iter().take_while(|it| !it.hostname.is_any());
    reached.filter(|rule| rule.forwards())
}

fn service<'a>(rules: &'a Rules, host: &str) -> &'a str {
    let taker = first_match(rules, &Hostname::lenient(host), "/").unwrap();
    taker.map_or("http_status:404", |rule| &rule.service)
}

#[test]
fn every_call_is_safe_and_the_goal_is_reached_once_failures_end() {
    for seed in 0..500 {
        let mut world = World::new(seed);
        for _ in 0..world.rng.usize(..80) {
            world.happen();
        }
        // A locally managed tunnel gets no trials, so it is migrated where a rule is bad.
        if let Some((_, config)) = &mut world.tunnel {
            config.is_local &= world
                .goal
                .desired
                .rules
                .iter()
                .all(|it| &*it.service != BAD);
        }
        world.converge();
        world.check_end();
    }
}
