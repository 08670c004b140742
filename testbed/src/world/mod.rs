//! One scenario's cluster, Cloudflare account and daemons, and the things a scenario waits for.

mod visits;

use std::{
    cell::{Cell, RefCell},
    fmt,
    path::PathBuf,
    process::Command,
    thread,
};

use serde_json::{Value, json};

use crate::{
    Daemon,
    cloudflare::{ACCOUNT, Cloudflare, TOKEN, TUNNEL, Tunnel},
    cloudflared, conditions,
    kubernetes::{Loan, User, Write, rbac, split},
    objects::*,
    until,
};

const SENTINEL: &str = "sentinel-";

pub struct World {
    pub cluster: Loan,
    /// Starts with the tunnel [`TUNNEL`], which has no config yet.
    pub cloudflare: Cloudflare,
    program: PathBuf,
    /// The cluster's resource version when the scenario began.
    first_version: String,
    daemons: RefCell<Vec<Daemon>>,
    sentinels: Cell<usize>,
}

impl World {
    /// An empty cluster from the pool. `program` is the daemon's executable.
    pub fn new(program: impl Into<PathBuf>) -> Self {
        let world = Self::on(Loan::pooled(), program);
        world.cloudflare.add_tunnel(Tunnel::new(TUNNEL, "existing"));
        world
    }

    /// [`Self::new`], on a cluster of its own that has just these CRDs.
    pub fn with_crds(crds: Vec<Value>, program: impl Into<PathBuf>) -> Self {
        let world = Self::on(Loan::fresh(crds), program);
        world.cloudflare.add_tunnel(Tunnel::new(TUNNEL, "existing"));
        world
    }

    /// A world on a given cluster, whose Cloudflare account has no tunnel.
    pub fn on(cluster: Loan, program: impl Into<PathBuf>) -> Self {
        let (daemons, sentinels) = Default::default();
        Self {
            first_version: cluster.version(),
            cluster,
            cloudflare: Cloudflare::start(),
            program: program.into(),
            daemons,
            sentinels,
        }
    }

    /// What most scenarios need: [`CREDENTIALS`], [`CLASS`] on [`TUNNEL`], [`GATEWAY`], and the Services `a` and `b`.
    pub fn base() -> Vec<Value> {
        vec![
            namespace(SYSTEM),
            namespace(split(GATEWAY).0),
            secret(CREDENTIALS, &[("api-token", TOKEN)]),
            class_config(CLASS, json!({"accountId": ACCOUNT, "tunnelID": TUNNEL})),
            class(CLASS),
            gateway(GATEWAY, CLASS),
            service("a"),
            service("b"),
        ]
    }

    /// Applies the base, then `objects`, which may replace some of it, and starts a daemon.
    #[track_caller]
    pub fn up(&self, objects: impl IntoIterator<Item = Value>) -> Daemon {
        self.up_with(objects, &[])
    }

    #[track_caller]
    pub fn up_with(
        &self,
        objects: impl IntoIterator<Item = Value>,
        settings: &[(&str, &str)],
    ) -> Daemon {
        self.cluster.apply(Self::base().into_iter().chain(objects));
        self.start(settings)
    }

    /// Starts a daemon with further environment variables. It runs until the world is dropped.
    pub fn start(&self, settings: &[(&str, &str)]) -> Daemon {
        self.spawn(self.command().envs(settings.iter().copied()))
    }

    /// Starts a daemon that may do everything but use the `denied` resources. Apply [`rbac::all_but`] to change that.
    pub fn start_without(&self, denied: &[&str], settings: &[(&str, &str)]) -> Daemon {
        self.cluster.apply(rbac::all_but(denied));
        let kubeconfig = self.cluster.kubeconfig(User::Limited);
        self.spawn(
            self.command()
                .env("KUBECONFIG", kubeconfig)
                .envs(settings.iter().copied()),
        )
    }

    pub fn spawn(&self, command: &mut Command) -> Daemon {
        let daemon = Daemon::spawn(command);
        self.daemons.borrow_mut().push(daemon.clone());
        daemon
    }

    /// The program, with an environment that leads to this world and nowhere else.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command
            .env_clear()
            .env("KUBECONFIG", self.cluster.kubeconfig(User::Daemon))
            .envs([
                ("CF_API_BASE_URL", self.cloudflare.url().as_str()),
                ("CF_API_RATE", "1000"),
                ("CF_DRAIN_TIME", "200ms"),
                ("CF_NAMESPACE", SYSTEM),
                ("CF_CLUSTER_DOMAIN", "cluster.local"),
                ("CF_METRICS_ADDR", "127.0.0.1:0"),
                ("CF_HEALTH_ADDR", "127.0.0.1:0"),
            ]);
        command
    }

    /// No write since the first, trials included, has sent this hostname anywhere but to `a`.
    #[track_caller]
    pub fn assert_always_served(&self, hostname: &str) {
        for revision in self.cloudflare.history() {
            assert_eq!(
                cloudflared::backend(revision.rules(), hostname),
                "a",
                "{revision:?}"
            );
        }
    }

    /// The rule of [`TUNNEL`] that serves a URL now.
    #[track_caller]
    pub fn rule(&self, url: &str) -> Value {
        cloudflared::first_match(&self.cloudflare.rules(TUNNEL), url)
            .expect("the tunnel has no rules")
            .clone()
    }

    /// Waits for conditions such as `Accepted=True` or `ResolvedRefs=False/BackendNotFound`, and returns the object.
    #[track_caller]
    pub fn has(&self, kind: &str, id: &str, wanted: &[&str]) -> Value {
        until(&format!("{kind} {id} has {wanted:?}"), || {
            match self.cluster.get(kind, id) {
                Some(object)
                    if wanted
                        .iter()
                        .all(|pattern| conditions::find(&object, pattern).is_some()) =>
                {
                    Ok(object)
                }
                Some(object) => Err(format!(
                    "generation {} with {:#}",
                    object["metadata"]["generation"], object["status"]
                )),
                None => Err("no such object".into()),
            }
        })
    }

    #[track_caller]
    pub fn exists(&self, kind: &str, id: &str) -> Value {
        until(&format!("{kind} {id} exists"), || {
            self.cluster.get(kind, id)
        })
    }

    #[track_caller]
    pub fn gone(&self, kind: &str, id: &str) {
        until(&format!("{kind} {id} is gone"), || {
            self.cluster.get(kind, id).map_or(Ok(()), Err)
        });
    }

    /// The daemons' Events. Now and then the API server adds one of its own, such as about a new Service's address.
    pub fn events(&self) -> Vec<Value> {
        self.cluster
            .list("Event")
            .into_iter()
            .filter(|event| event["source"]["component"] == "tunnelgate")
            .collect()
    }

    /// Waits for an Event about the object of this kind and name whose reason or message holds `part`.
    #[track_caller]
    pub fn event(&self, kind: &str, name: &str, part: &str) -> Value {
        until(&format!("{kind} {name} has an Event with {part:?}"), || {
            let mut events = self.events();
            events.retain(|event| {
                event["involvedObject"]["kind"] == kind && event["involvedObject"]["name"] == name
            });
            let found = events
                .iter()
                .find(|e| text(&e["reason"]).contains(part) || text(&e["message"]).contains(part));
            found.cloned().ok_or_else(|| Value::from(events.clone()))
        })
    }

    /// Waits for a Deployment, and reports it as rolled out.
    #[track_caller]
    pub fn roll_out(&self, deployment: &str) {
        until(&format!("Deployment {deployment} is rolled out"), || {
            let found = self.cluster.get("Deployment", deployment);
            found.is_some_and(|found| self.cluster.report_rolled_out(&found))
        });
    }

    /// A [`Self::status_barrier`], and then a wait until no daemon has a call to Cloudflare in
    /// flight or due. Calls that wait out a back-off do not count.
    #[track_caller]
    pub fn barrier(&self) {
        self.status_barrier();
        let daemons = self.daemons.borrow();
        for daemon in daemons.iter().filter(|it| it.exit_status().is_none()) {
            until("no task has a call to make", || {
                match daemon.metric("tunnelgate_busy_tasks", &[]) {
                    Some(0.0) => Ok(()),
                    busy => Err(format!("tunnelgate_busy_tasks is {busy:?}")),
                }
            });
        }
    }

    /// Waits until a resync that began after this call has written status, even if a call to
    /// Cloudflare is held up. It makes a GatewayClass that has no config and waits for the refusal,
    /// so it suits neither a dry run nor a daemon that is limited to one class.
    #[track_caller]
    pub fn status_barrier(&self) {
        let name = format!(
            "{SENTINEL}{}",
            self.sentinels.replace(self.sentinels.get() + 1)
        );
        self.cluster.apply([class(&name)]);
        self.has("GatewayClass", &name, &["Accepted"]);
    }

    /// Ends a daemon once the writes that it has planned by a [`Self::barrier`] are done. Await the last status first.
    #[track_caller]
    pub fn retire(&self, daemon: &Daemon) {
        self.barrier();
        until("the daemon's writes are done", || {
            daemon.metric("tunnelgate_status_queue_depth", &[]) == Some(0.0)
        });
        assert!(daemon.terminate().success());
        // `tunnelgate check` would fail on them.
        let classes = self.cluster.list("GatewayClass");
        classes
            .iter()
            .map(id)
            .filter(|it| it.contains(SENTINEL))
            .for_each(|it| self.cluster.delete("GatewayClass", &it));
    }

    /// Waits until a tunnel's config has been read `count` more times. Needs a short `CF_RESYNC_INTERVAL`.
    #[track_caller]
    pub fn drift_reads(&self, count: usize) {
        let reads = || self.cloudflare.count("GET", "/configurations");
        let target = reads() + count;
        until(&format!("the config is read {count} more times"), || {
            reads() >= target
        });
    }

    /// The daemons' writes to the cluster, without lease renewals and the answers to [`Self::barrier`].
    pub fn writes(&self) -> Vec<Write> {
        let mut writes = self.cluster.writes();
        writes.retain(|write| write.resource != "leases" && !write.id.contains(SENTINEL));
        writes
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("{}", PostMortem(self));
        }
        // Before the cluster goes to its next borrower.
        self.daemons.get_mut().iter().for_each(Daemon::kill);
    }
}

struct PostMortem<'a>(&'a World);

impl fmt::Display for PostMortem<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "--- the last calls to Cloudflare")?;
        let calls = self.0.cloudflare.calls();
        calls
            .iter()
            .skip(calls.len().saturating_sub(20))
            .try_for_each(|call| writeln!(out, "{call}"))?;
        self.0
            .daemons
            .borrow()
            .iter()
            .rev()
            .take(3)
            .rev()
            .try_for_each(|d| writeln!(out, "{}", d.post_mortem()))
    }
}
