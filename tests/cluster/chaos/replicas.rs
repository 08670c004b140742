//! Two daemons that contend for the lease. One that ends is replaced, as a Deployment would have it.

use std::collections::BTreeMap;

use serde_json::json;
use testbed::{Daemon, World, objects::*, until};

const LEASE: &str = "tunnelgate-system/tunnelgate";

pub struct Replicas<'a> {
    world: &'a World,
    /// By `HOSTNAME`, which a daemon's name in the lease starts with.
    running: BTreeMap<String, Daemon>,
    started: usize,
}

impl<'a> Replicas<'a> {
    pub fn start(world: &'a World) -> Self {
        let mut replicas = Self {
            world,
            running: BTreeMap::new(),
            started: 0,
        };
        replicas.replenish();
        replicas
    }

    fn replenish(&mut self) {
        while self.running.len() < 2 {
            self.started += 1;
            let name = format!("replica-{}", self.started);
            let settings = [
                ("CF_LEADER_ELECT", "true"),
                ("CF_RESYNC_INTERVAL", "2s"),
                ("HOSTNAME", &name),
            ];
            self.running
                .insert(name.clone(), self.world.start(&settings));
        }
    }

    /// Waits until a running daemon holds the lease, and returns its name.
    pub fn leader(&self) -> String {
        for daemon in self.running.values() {
            assert_eq!(daemon.exit_status(), None, "a replica has ended");
            assert_eq!(
                daemon.log().split_once("panicked").map(|(_, rest)| rest),
                None,
                "a task has panicked"
            );
        }
        until("a running replica holds the lease", || {
            let lease = self.world.cluster.get("Lease", LEASE)?;
            let (name, _) = text(&lease["spec"]["holderIdentity"]).split_once('_')?;
            self.running.contains_key(name).then(|| name.to_owned())
        })
    }

    fn remove_leader(&mut self) -> (String, Daemon) {
        self.running.remove_entry(&self.leader()).unwrap()
    }

    pub fn kill(&mut self, standby_too: bool) {
        self.remove_leader().1.kill();
        if standby_too {
            std::mem::take(&mut self.running)
                .values()
                .for_each(Daemon::kill);
        }
        self.replenish();
    }

    /// Spares the run most of the wait for a dead leader's lease.
    pub fn shorten_term(&self) {
        self.world
            .cluster
            .patch("Lease", LEASE, json!({"spec": {"leaseDurationSeconds": 1}}));
    }

    pub fn terminate(&mut self) {
        let (_, leader) = self.remove_leader();
        leader.logs("starting");
        leader.signal("TERM");
        // It would wait for a write that hangs.
        self.world.cloudflare.heal();
        assert!(leader.wait().success());
        self.replenish();
    }

    /// Suspends the leader, which will wake with old caches and the belief that it leads.
    pub fn stall(&mut self) -> (String, Daemon) {
        let stalled = self.remove_leader();
        stalled.1.signal("STOP");
        stalled
    }

    pub fn resume(&mut self, (name, daemon): (String, Daemon)) {
        daemon.signal("CONT");
        self.running.insert(name, daemon);
    }
}
