//! Random changes and faults at once, against two replicas, a shared tunnel and provisioned ones.
//!
//! After every step, a request that a guard should stop reaches no backend, and a route that was served and is still
//! wanted is still served. A run is a series of storms, each followed by a calm in which everything must converge.
//! `CHAOS_STEPS` sets its length, and `CHAOS_SEED` fixes the random choices, though not the timing of the processes:
//!
//! ```text
//! CHAOS_STEPS=2000 CHAOS_SEED=7 cargo test --test cluster chaos -- --nocapture
//! ```

mod cast;
mod churn;
mod continuity;
mod deployments;
mod invariants;
mod logins;
mod replicas;
mod upsets;
mod weather;

use std::{
    fs,
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use fastrand::Rng;
use testbed::{World, cloudflare::TOKEN, kubernetes::Client, setting, until};

use self::{
    churn::Churn, continuity::Continuity, deployments::Deployments, invariants::Bystanders,
    logins::Tables, replicas::Replicas, upsets::Upset, weather::Weather,
};
use crate::both_planes::{Plane, on_both_planes};

const SHORT_RUN: usize = 60;
/// A calm takes many seconds, so a long run has long storms.
const LONGEST_STORM: usize = 150;
/// The longest that a step waits for a write to Cloudflare before the next is made.
const BEAT: Duration = Duration::from_millis(120);

struct Run<'a> {
    world: &'a World,
    rng: Rng,
    churn: Churn<'a>,
    weather: Weather<'a>,
    replicas: Replicas<'a>,
    continuity: Continuity,
    deployments: &'a Deployments<'a>,
    tables: &'a Tables,
    token: String,
    /// Those of this storm, for the report of a failure.
    recent: Vec<String>,
    steps: usize,
}

impl Run<'_> {
    fn storms(&mut self, steps: usize, bystanders: &Bystanders) {
        let (world, began) = (self.world, Instant::now());
        self.calm();
        for number in 0.. {
            self.storm(number, steps.min(LONGEST_STORM));
            self.calm();
            bystanders.assert_untouched(world);
            invariants::assert_one_tunnel_per_gateway(world, &self.churn.creations);
            println!(
                "storm {number}: {} steps by {:.0?}",
                self.steps,
                began.elapsed()
            );
            if self.steps >= steps {
                break;
            }
        }
        invariants::assert_silence(world, &mut self.replicas);

        self.continuity.promise(Vec::new());
        self.churn.delete_gateways();
        invariants::converge(world);
        self.continuity.assert_unbroken(world, "the end");
        bystanders.assert_untouched(world);
    }

    fn storm(&mut self, number: usize, length: usize) {
        self.recent.clear();
        let upsets = Upset::of_storm(number, &mut self.rng);
        let between = length / upsets.len();
        for upset in upsets {
            self.weather.rage();
            self.change(between);
            self.recent.push(format!("{upset:?} begins"));
            if self.strike(upset).is_some() {
                self.weather.count(&format!("{upset:?}"));
                self.conclude(format!("{upset:?}"));
            }
            // Ends the calls that hang.
            self.world.cloudflare.heal();
        }
        self.churn.settle();
    }

    /// The old promises hold until everything has converged, and new ones from then on.
    fn calm(&mut self) {
        let promises = invariants::converge(self.world);
        self.continuity.assert_unbroken(self.world, "the calm");
        self.continuity.promise(promises);
        self.continuity.assert_unbroken(self.world, "convergence");
    }

    fn change(&mut self, times: usize) {
        for _ in 0..times {
            let (calls, began) = (self.world.cloudflare.count_writes(), Instant::now());
            let change = self.churn.change();
            until("the beat ends", || {
                self.world.cloudflare.count_writes() > calls || began.elapsed() > BEAT
            });
            self.conclude(change);
        }
    }

    fn conclude(&mut self, step: String) {
        self.steps += 1;
        self.recent.push(step.clone());
        self.continuity.assert_unbroken(self.world, &step);
        let (records, name) = (
            self.world.cloudflare.records(),
            cast::hostname(cast::HANDED_OVER),
        );
        assert!(
            records.iter().any(|it| it.name == name),
            "{name} has no record after {step}"
        );
    }
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!(
                "--- the steps of the last storm\n{}",
                self.recent.join("\n")
            );
        }
    }
}

fn no_fault_opens_a_guard_takes_down_a_route_or_leaves_anything_behind(plane: Plane) {
    let (steps, seed) = (setting("CHAOS_STEPS", SHORT_RUN), setting("CHAOS_SEED", 1));
    println!("{plane:?}, with seed {seed}");
    // A link of its own, so that a rebuild does not swap the program under a long run.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let program = folder.path().join("tunnelgate");
    fs::hard_link(crate::PROGRAM, &program).unwrap();
    let world = &World::new(program);

    let mut rng = Rng::with_seed(seed as u64);
    let bystanders = Bystanders::add(world);
    let continuity = Continuity::watch(world);
    let deployments = &Deployments::new(world, rng.fork());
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
        let mut run = Run {
            world,
            churn: Churn::new(world, continuity.clone(), plane, rng.fork()),
            weather: Weather::new(world, rng.fork()),
            rng,
            replicas: Replicas::start(world),
            continuity,
            deployments,
            tables,
            token: TOKEN.into(),
            recent: Vec::new(),
            steps: 0,
        };
        run.storms(steps, &bystanders);
        println!(
            "{plane:?}: {} steps, {} checks of a promise, {} configs, {} tables, and these faults: {:?}",
            run.steps,
            run.continuity.checks(),
            world.cloudflare.history().len(),
            tables.count(),
            run.weather.tally()
        );
    });
    assert!(
        plane == Plane::Direct || tables.count() > 0,
        "no table was seen"
    );
}

on_both_planes!(no_fault_opens_a_guard_takes_down_a_route_or_leaves_anything_behind);
