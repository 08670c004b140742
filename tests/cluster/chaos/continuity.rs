//! What must be true at every moment, on a visitor's whole way. It is checked after each step, and after each write
//! to a tunnel or a zone.

use std::{collections::BTreeSet, sync::Arc, thread};

use parking_lot::Mutex;
use testbed::{
    World,
    cloudflare::{State, TUNNEL},
    kubernetes::Client,
    objects::items,
    way::{self, Connectors, End, Ways},
};

use super::{churn::unmanaged_rule, logins};

/// Something that the test may change: a kind and an id.
pub type Subject = (&'static str, String);

#[derive(Debug)]
pub struct Promise {
    pub url: String,
    pub due: Due,
    /// A change to any of these ends it.
    pub rests_on: Vec<Subject>,
}

#[derive(Debug)]
pub enum Due {
    /// The whole way ends thus, in the words of [`End`].
    Served(String),
    /// This tunnel leads to this Service. Other routes share the hostname, and may take its record elsewhere.
    ServedBy { tunnel: String, service: String },
    /// No backend gets a request that has no token.
    Shut,
}

#[derive(Clone)]
pub struct Continuity(Arc<Mutex<Watch>>);

struct Watch {
    cluster: Client,
    connectors: Connectors,
    promises: Vec<Promise>,
    /// The tunnels whose connector the test has deleted, until they have a new one.
    downed: BTreeSet<String>,
    checks: usize,
    first_gap: Option<String>,
}

impl Continuity {
    pub fn watch(world: &World) -> Self {
        let watch = Arc::new(Mutex::new(Watch {
            cluster: Client::clone(&world.cluster),
            connectors: Connectors::default(),
            promises: Vec::new(),
            downed: BTreeSet::new(),
            checks: 0,
            first_gap: None,
        }));
        let continuity = Self(watch.clone());
        world.cloudflare.observe_writes(move |state, call| {
            if !call.is("", "/access/") {
                let cause = format!("{} {} {}", call.method, call.path, call.body);
                // The cluster's client blocks, which the server's own thread may not.
                thread::scope(|scope| drop(scope.spawn(|| watch.lock().check(state, &cause))));
            }
        });
        continuity
    }

    /// From now on, just these must hold.
    pub fn promise(&self, promises: Vec<Promise>) {
        let mut watch = self.0.lock();
        watch.promises = promises;
        watch.downed.clear();
    }

    /// Comes before the change.
    pub fn release(&self, kind: &str, id: &str) {
        let is_it = |subject: &Subject| subject.0 == kind && subject.1 == id;
        let promises = &mut self.0.lock().promises;
        promises.retain(|promise| !promise.rests_on.iter().any(is_it));
    }

    /// `delete` takes the tunnel's connector away, and says whether it did. That outage is not the daemon's doing.
    pub fn take_down(&self, tunnel: &str, delete: impl FnOnce() -> bool) -> bool {
        let mut watch = self.0.lock();
        let is_deleted = delete();
        watch.downed.extend(is_deleted.then(|| tunnel.to_owned()));
        is_deleted
    }

    /// Makes no request to the API server while `work` runs.
    pub fn suspended(&self, work: impl FnOnce()) {
        let _watch = self.0.lock();
        work();
    }

    /// Checks once more, and fails if any check so far has.
    #[track_caller]
    pub fn assert_unbroken(&self, world: &World, cause: &str) {
        world
            .cloudflare
            .state(|state| self.0.lock().check(state, cause));
        if let Some(gap) = self.0.lock().first_gap.take() {
            panic!("{gap}");
        }
    }

    /// How often a promise has been put to the test.
    pub fn checks(&self) -> usize {
        self.0.lock().checks
    }
}

impl Watch {
    /// Cloudflare stands still meanwhile, so the cluster is read as of the same moment.
    fn check(&mut self, cloudflare: &State, cause: &str) {
        self.connectors.refresh(&self.cluster);
        let ways = Ways {
            cloudflare,
            connectors: &self.connectors,
        };
        self.downed.retain(|tunnel| !is_up(ways, tunnel));
        self.checks += self.promises.len();
        let kept = self.promises.iter().try_for_each(|it| self.keeps(ways, it));
        if let Err(gap) = kept
            .and(logins::check_tunnels(ways))
            .and(keeps_unmanaged_rule(cloudflare))
        {
            self.first_gap
                .get_or_insert(format!("{gap}, after {cause}"));
        }
    }

    fn keeps(&self, ways: Ways<'_>, promise: &Promise) -> Result<(), String> {
        let Promise { url, due, .. } = promise;
        let tunnel = match due {
            Due::Served(_) | Due::Shut => ways.tunnel_of(url),
            Due::ServedBy { tunnel, .. } => ways.tunnel(tunnel),
        };
        let id = tunnel.clone().map_or("none", |it| &it.id);
        let end = tunnel.map_or_else(|end| end, |it| ways.follow_from(it, url));
        let is_excused =
            self.downed.contains(id) && matches!(end, End::NoReadyConnector | End::NoProxy);
        let is_kept = match due {
            Due::Served(wanted)
            | Due::ServedBy {
                service: wanted, ..
            } => end.to_string() == *wanted || is_excused,
            Due::Shut => !end.is_open(),
        };
        is_kept
            .then_some(())
            .ok_or_else(|| format!("{url} ends in \"{end}\" on tunnel {id}, against {promise:?}"))
    }
}

/// Whether it has ready pods, with a proxy if its rules lead to one.
fn is_up(ways: Ways<'_>, tunnel: &str) -> bool {
    let rules = ways
        .tunnel(tunnel)
        .map_or(&[][..], |it| items(&it.config["ingress"]));
    ways.connectors.is_ready(tunnel)
        && (ways.connectors.table_in_use(tunnel).is_ok() || !rules.iter().any(way::leads_to_proxy))
}

fn keeps_unmanaged_rule(state: &State) -> Result<(), String> {
    let shared = state.tunnels.iter().find(|it| it.id == TUNNEL).unwrap();
    let is_kept = items(&shared.config["ingress"]).contains(&unmanaged_rule());
    is_kept
        .then_some(())
        .ok_or("the unmanaged rule is lost".into())
}
