//! Plays the Deployment controller and the pods: each template is rolled out after a random while.

use std::{
    collections::BTreeMap,
    sync::mpsc::{self, RecvTimeoutError, Sender},
    thread::Scope,
    time::{Duration, Instant},
};

use fastrand::Rng;
use parking_lot::Mutex;
use serde_json::Value;
use testbed::{
    World,
    cloudflare::Cloudflare,
    kubernetes::Client,
    objects::*,
    way::{self, table},
};

const POLL: Duration = Duration::from_millis(150);
const SLOWEST_START_MS: u64 = 1500;

pub struct Deployments<'a> {
    cluster: &'a Client,
    cloudflare: &'a Cloudflare,
    state: Mutex<State>,
}

struct State {
    rng: Rng,
    /// By the Deployment's uid and generation.
    ready_at: BTreeMap<String, Instant>,
}

impl<'a> Deployments<'a> {
    pub fn new(world: &'a World, rng: Rng) -> Self {
        Self {
            cluster: &world.cluster,
            cloudflare: &world.cloudflare,
            state: Mutex::new(State {
                rng,
                ready_at: BTreeMap::new(),
            }),
        }
    }

    /// Runs until the result is dropped.
    pub fn start<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) -> Sender<()> {
        let (running, stopped) = mpsc::channel();
        scope.spawn(move || {
            while stopped.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                self.reconcile();
            }
        });
        running
    }

    /// Makes no request to the API server while `work` runs.
    pub fn suspended(&self, work: impl FnOnce()) {
        let _state = self.state.lock();
        work();
    }

    fn reconcile(&self) {
        let State { rng, ready_at } = &mut *self.state.lock();
        let deployments = self.cluster.list("Deployment");
        self.cloudflare.state(|state| {
            for gone in state
                .tunnels
                .iter_mut()
                .filter(|it| !deployments.iter().any(|of| tunnel(of) == it.id))
            {
                gone.connectors = 0;
            }
        });
        for deployment in &deployments {
            let (uid, generation) = (
                &deployment["metadata"]["uid"],
                &deployment["metadata"]["generation"],
            );
            let due = ready_at
                .entry(format!("{uid} {generation}"))
                .or_insert_with(|| {
                    Instant::now() + Duration::from_millis(rng.u64(..SLOWEST_START_MS))
                });
            let is_reported = deployment["status"]["observedGeneration"] == *generation;
            if !is_reported && *due <= Instant::now() && self.can_start(deployment) {
                self.roll_out(deployment);
            }
        }
    }

    /// A proxy waits for a table that it can read, and cloudflared for the proxy.
    fn can_start(&self, deployment: &Value) -> bool {
        way::table_key(deployment).is_none_or(|key| {
            let secret = self
                .cluster
                .get("Secret", &table_secret(tunnel(deployment)));
            secret.is_some_and(|it| table::read(&it, key).is_some())
        })
    }

    /// Cloudflare lists the pods from the moment that they are ready.
    fn roll_out(&self, deployment: &Value) {
        self.cloudflare.tunnel(tunnel(deployment), |it| {
            if self.cluster.report_rolled_out(deployment) && !it.deleted {
                it.connectors = deployment["spec"]["replicas"].as_u64().unwrap() as usize;
            }
        });
    }
}

pub fn tunnel(deployment: &Value) -> &str {
    text(&deployment["metadata"]["labels"]["tunnelgate.dev/tunnel"])
}
