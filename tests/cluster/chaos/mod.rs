//! Random changes and faults at once, against two replicas, a shared tunnel and provisioned ones.
//!
//! A run is a series of storms, each followed by a calm in which the invariants are checked. `CHAOS_FAULTS` says how
//! many faults must strike, and `CHAOS_SEED` fixes the random choices, though not the timing of the processes:
//!
//! ```text
//! CHAOS_FAULTS=1000 CHAOS_SEED=7 cargo test --test cluster chaos -- --nocapture
//! ```

mod churn;
mod continuity;
mod deployments;
mod invariants;
mod logins;
mod replicas;
mod weather;

use std::{
    fs,
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use fastrand::Rng;
use serde_json::json;
use testbed::{
    World,
    cloudflare::{TOKEN, TUNNEL, Token},
    kubernetes::Client,
    objects::*,
    setting, until,
};

use self::{
    churn::{CLASSES, Churn, SPARE, UNMANAGED, lasting_hostnames},
    continuity::Continuity,
    deployments::Deployments,
    invariants::Bystanders,
    logins::Tables,
    replicas::Replicas,
    weather::Weather,
};

const FAULTS_PER_STORM: usize = 40;
/// The longest that a change waits for a call to Cloudflare before the next is made.
const BEAT: Duration = Duration::from_millis(200);

/// A fault that the test brings about, unlike those that wait for a call to Cloudflare.
#[derive(Clone, Copy, Debug)]
enum Upset {
    LeaderKilled,
    LeaderTerminated,
    BothKilled,
    RulesEdited,
    RecordDeleted,
    ApplicationDeleted,
    ApplicationEdited,
    ConnectorDeleted,
    SecretDeleted,
    ConfigDeleted,
    Paused,
    TokenRevoked,
    ApiServerRestarted,
    LeaderStalled,
    LeaseRanOut,
}

impl Upset {
    /// Each storm has all the quick ones. Those that take many seconds come in turn, in every other storm.
    fn of_storm(storm: usize, rng: &mut Rng) -> Vec<Self> {
        use Upset::*;
        let mut all = vec![LeaderKilled, LeaderTerminated, BothKilled];
        all.extend([
            RulesEdited,
            RecordDeleted,
            ApplicationDeleted,
            ApplicationEdited,
            ConnectorDeleted,
            SecretDeleted,
            ConfigDeleted,
            Paused,
            TokenRevoked,
        ]);
        all.extend(
            (storm % 2 == 1)
                .then(|| [ApiServerRestarted, LeaderStalled, LeaseRanOut][storm / 2 % 3]),
        );
        rng.shuffle(&mut all);
        all
    }
}

struct Run<'a> {
    world: &'a World,
    rng: Rng,
    churn: Churn<'a>,
    weather: Weather<'a>,
    replicas: Replicas<'a>,
    deployments: &'a Deployments<'a>,
    tables: &'a Tables,
    token: String,
}

impl Run<'_> {
    fn storm(&mut self, number: usize) {
        let target = self.weather.total() + FAULTS_PER_STORM;
        let mut upsets = Upset::of_storm(number, &mut self.rng);
        while self.weather.total() < target || !upsets.is_empty() {
            self.weather.rage();
            self.change(4);
            if let Some(upset) = upsets.pop()
                && self.strike(upset).is_some()
            {
                self.weather.count(&format!("{upset:?}"));
            }
            // Ends the calls that hang.
            self.world.cloudflare.heal();
        }
        self.churn.mend_policies();
    }

    fn change(&mut self, times: usize) {
        for _ in 0..times {
            let (calls, began) = (self.world.cloudflare.count("", ""), Instant::now());
            self.churn.change();
            until("the beat ends", || {
                self.world.cloudflare.count("", "") > calls || began.elapsed() > BEAT
            });
        }
    }

    /// `None` if there was nothing to hit.
    fn strike(&mut self, upset: Upset) -> Option<()> {
        let World {
            cluster,
            cloudflare,
            ..
        } = self.world;
        let pick = self.rng.usize(..1000);
        match upset {
            Upset::LeaderKilled | Upset::BothKilled => {
                self.replicas.kill(matches!(upset, Upset::BothKilled));
                // Calls of the dead leader would not outlast a whole term either.
                self.weather.await_late_calls();
                self.replicas.shorten_term();
                self.change(2);
            }
            Upset::LeaseRanOut => {
                self.replicas.kill(false);
                self.change(4);
            }
            Upset::LeaderTerminated => self.replicas.terminate(),
            Upset::LeaderStalled => {
                let stalled = self.replicas.stall();
                self.change(4);
                self.replicas.leader();
                self.change(4);
                self.replicas.resume(stalled);
            }
            Upset::ApiServerRestarted => {
                let _no_watch = self.tables.version.lock();
                self.deployments.suspended(|| cluster.start_api_server());
            }
            Upset::RulesEdited => {
                let added = json!({"hostname": invariants::EDITED, "service": "http://elsewhere"});
                // What `Continuity` watches stays, so that any gap in it is the daemon's doing.
                let mut watched = lasting_hostnames();
                watched.push(UNMANAGED.into());
                cloudflare.tunnel(TUNNEL, |tunnel| {
                    let mut rules = items(&tunnel.config["ingress"]).to_vec();
                    rules.retain(|rule| watched.iter().any(|name| rule["hostname"] == *name));
                    rules.extend([added, json!({"service": "http_status:404"})]);
                    tunnel.config = json!({"ingress": rules});
                    tunnel.version += 1;
                });
            }
            Upset::RecordDeleted => {
                let ours: Vec<_> = cloudflare
                    .records()
                    .into_iter()
                    .filter(|it| !Bystanders::own(it) && !lasting_hostnames().contains(&it.name))
                    .collect();
                let victim = ours.get(pick.checked_rem(ours.len())?)?;
                cloudflare.state(|state| state.records.retain(|record| record.id != victim.id));
            }
            Upset::ApplicationDeleted | Upset::ApplicationEdited => cloudflare.state(|state| {
                let applications = &mut state.zero_trust.applications;
                let victim = pick.checked_rem(applications.len())?;
                match upset {
                    Upset::ApplicationDeleted => drop(applications.remove(victim)),
                    _ => applications[victim]["policies"] = json!([]),
                }
                Some(())
            })?,
            Upset::ConnectorDeleted => {
                let connectors = cluster.list("Deployment");
                let victim = connectors.get(pick.checked_rem(connectors.len())?)?;
                self.deployments.delete(victim).then_some(())?;
            }
            Upset::ConfigDeleted => {
                let class = CLASSES[pick % CLASSES.len()];
                cluster.delete("GatewayClassConfig", class);
                self.change(4);
                self.churn.apply_config(class);
            }
            // No Gateway of this class is deleted, which during a pause would leave everything behind.
            Upset::Paused => {
                cluster.patch(
                    "GatewayClassConfig",
                    SPARE,
                    json!({"spec": {"paused": true}}),
                );
                self.change(4);
                cluster.patch(
                    "GatewayClassConfig",
                    SPARE,
                    json!({"spec": {"paused": null}}),
                );
            }
            Upset::SecretDeleted => {
                cluster.delete("Secret", CREDENTIALS);
                self.change(2);
                cluster.apply([secret(CREDENTIALS, &[("api-token", &self.token)])]);
            }
            Upset::TokenRevoked => {
                cloudflare.state(|state| state.tokens.clear());
                self.change(2);
                self.token = format!("{TOKEN}-{}", self.weather.total());
                cloudflare.add_token(&self.token, Token::default());
                cluster.apply([secret(CREDENTIALS, &[("api-token", &self.token)])]);
            }
        }
        self.replicas.leader();
        Some(())
    }
}

#[test]
fn no_fault_takes_down_a_route_or_leaves_anything_behind() {
    let (faults, seed) = (
        setting("CHAOS_FAULTS", FAULTS_PER_STORM),
        setting("CHAOS_SEED", 1),
    );
    // A link of its own, so that a rebuild does not swap the program under a long run.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let program = folder.path().join("tunnelgate");
    fs::hard_link(crate::PROGRAM, &program).unwrap();
    let world = &World::new(program);

    let mut rng = Rng::with_seed(seed as u64);
    let continuity = Continuity::watch(&world.cloudflare);
    let deployments = Deployments::new(world, continuity.clone(), rng.fork());
    println!("seed {seed}");
    let (tables, cluster): (_, &Client) = (&Tables::default(), &world.cluster);
    thread::scope(|scope| {
        let _running = deployments.start(scope);
        let (_watching, stopped) = mpsc::channel::<()>();
        scope.spawn(move || {
            // The pause lets a restart of the API server take the lock.
            while stopped.recv_timeout(Duration::from_millis(10)) == Err(RecvTimeoutError::Timeout)
            {
                tables.watch(cluster);
            }
        });
        run_storms(world, &deployments, tables, &continuity, rng, faults);
    });
    println!(
        "{} configs and {} tables were checked",
        world.cloudflare.history().len(),
        tables.count()
    );
    assert!(tables.count() > 0, "no route needed the proxy");
}

fn run_storms<'a>(
    world: &'a World,
    deployments: &'a Deployments<'a>,
    tables: &'a Tables,
    continuity: &Continuity,
    mut rng: Rng,
    faults: usize,
) {
    let began = Instant::now();
    let bystanders = Bystanders::add(world);
    let (churn, weather) = (
        Churn::new(world, rng.fork()),
        Weather::new(world, rng.fork()),
    );
    let mut run = Run {
        world,
        rng,
        churn,
        weather,
        replicas: Replicas::start(world),
        deployments,
        tables,
        token: TOKEN.into(),
    };
    let mut served = invariants::converge(world);
    continuity.require(lasting_hostnames());
    for storm in 0.. {
        run.storm(storm);
        continuity.assert_unbroken();
        let next = invariants::converge(world);
        continuity.assert_unbroken();
        let checked = served.assert_kept(world, &run.churn.take_touched());
        bystanders.assert_untouched(world);
        invariants::assert_one_tunnel_per_gateway(world, &run.churn.creations);
        served = next;
        println!(
            "storm {storm}: {checked} route checks, {} faults by {:.0?}",
            run.weather.total(),
            began.elapsed()
        );
        if run.weather.total() >= faults {
            break;
        }
    }
    invariants::assert_silence(world, &mut run.replicas);

    continuity.require(Vec::new());
    run.churn.delete_gateways();
    invariants::converge(world);
    continuity.assert_unbroken();
    bystanders.assert_untouched(world);
    println!(
        "{} faults in {:.0?}: {:#?}",
        run.weather.total(),
        began.elapsed(),
        run.weather.tally()
    );
}
