//! Runs the daemon against a real API server, and a simulated Cloudflare with the latency of public recordings.
//!
//! `BENCH_ROUTES` (900) sets the number of routes, Services and unrelated Secrets. `BENCH_CHANGES` (10,000) sets the
//! length of the run that shows whether memory is flat.

use std::{
    fmt::Display,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::{Duration, Instant},
};

use testbed::{
    Daemon, World,
    cloudflare::{Fault, TUNNEL},
    objects::*,
    setting, within,
};

use crate::{
    figures::{mebibytes, median},
    managed::PATIENCE,
    program,
    shapes::{app, apps, foreign_route},
};

const READ: Duration = Duration::from_millis(400);
const WRITE: Duration = Duration::from_secs(1);
const REST: Duration = Duration::from_secs(20);
const CHANGES: u32 = 5;
const BURST: usize = 50;

struct Run {
    world: World,
    daemon: Daemon,
}

/// What the daemon has used.
struct Spent {
    calls: usize,
    writes: usize,
    cpu: Duration,
}

pub fn run() {
    let routes = setting("BENCH_ROUTES", 900);
    let world = World::new(program());
    let unrelated =
        (0..routes).map(|n| secret(&format!("release{n}"), &[("release", &"x".repeat(50_000))]));
    world.cluster.apply(
        World::base()
            .into_iter()
            .chain(apps(routes))
            .chain(unrelated),
    );
    world
        .cloudflare
        .inject(|call| Some(Fault::Delay(if call.is_write() { WRITE } else { READ })));
    println!("\nDaemon, with {routes} routes");

    let began = Instant::now();
    let run = Run {
        daemon: world.start(&[("CF_API_RATE", "2")]),
        world,
    };
    show(
        "start to published",
        format!("{:.2?}", run.published("app0", began)),
    );
    show("Cloudflare calls to start", run.spent().calls);
    let backlog = run
        .daemon
        .metric("tunnelgate_status_queue_depth", &[])
        .unwrap_or_default();
    show(
        "change to published, behind status writes",
        format!("{:.3?} ({backlog} queued)", run.change("early")),
    );
    run.settle();
    show("start and that change", run.spent().per(1));

    let before = run.spent();
    show("change to published", format!("{:.3?}", run.changes("one")));
    show("each change", run.spent().since(&before).per(CHANGES));

    let before = run.spent();
    show(
        &format!("last of a burst of {BURST} to published"),
        format!("{:.3?}", run.burst(&names("burst"))),
    );
    run.settle();
    show("the burst", run.spent().since(&before).per(1));
    show("CPU so far", format!("{:.2?}", run.spent().cpu));
    show(
        "peak memory",
        mebibytes(run.daemon.usage().expect("Linux").peak_rss_bytes),
    );

    let before = run.spent();
    thread::sleep(REST);
    show(
        &format!("{REST:?} at rest"),
        run.spent().since(&before).per(1),
    );

    run.amid_foreign_churn();
    run.memory_over(setting("BENCH_CHANGES", 10_000));
}

impl Run {
    /// When the first config with this app's hostname was written, counted from `began`.
    fn published(&self, name: &str, began: Instant) -> Duration {
        let (hostname, mut seen) = (format!("{name}.example.com"), 0);
        within(PATIENCE, &format!("{hostname} is published"), || {
            let (at, version) = self
                .world
                .cloudflare
                .state(|state| Some((state.history.last()?.at, state.history.len())))?;
            let is_new = std::mem::replace(&mut seen, version) != version;
            let has_it = is_new
                && self
                    .world
                    .cloudflare
                    .rules(TUNNEL)
                    .iter()
                    .any(|rule| rule["hostname"] == *hostname);
            has_it.then(|| at - began)
        })
    }

    fn change(&self, name: &str) -> Duration {
        self.burst(&[name.to_owned()])
    }

    fn burst(&self, names: &[String]) -> Duration {
        self.world
            .cluster
            .apply(names.iter().flat_map(|name| app(name)));
        self.published(names.last().expect("a burst is not empty"), Instant::now())
    }

    fn changes(&self, prefix: &str) -> Duration {
        let settled = |n| {
            let name = format!("{prefix}{n}");
            let took = self.change(&name);
            self.world.has("HTTPRoute", &name, &["Programmed=True"]);
            self.settle();
            took
        };
        median((0..CHANGES).map(settled).collect())
    }

    fn settle(&self) {
        within(PATIENCE, "all statuses are written", || {
            thread::sleep(WRITE);
            self.daemon.metric("tunnelgate_status_queue_depth", &[]) == Some(0.0)
        });
    }

    fn spent(&self) -> Spent {
        let cpu = self.daemon.usage().expect("Linux").cpu;
        Spent {
            calls: self.world.cloudflare.calls().len(),
            writes: self.world.writes().len(),
            cpu,
        }
    }

    fn amid_foreign_churn(&self) {
        let (before, done, cluster) = (self.spent(), AtomicBool::new(false), &self.world.cluster);
        let (took, churned) = thread::scope(|scope| {
            let churn = scope.spawn(|| {
                let rounds = (1..u16::MAX)
                    .take_while(|_| !done.load(Ordering::Relaxed))
                    .map(|n| {
                        let text = format!("/{n}");
                        cluster.apply([
                            secret("theirs", &[("n", &text)]),
                            service_on("theirs", n),
                            foreign_route("theirs", &text),
                        ]);
                    });
                rounds.count() * 3
            });
            let took = self.changes("amid");
            done.store(true, Ordering::Relaxed);
            (took, churn.join().expect("the churn runs"))
        });
        show(
            "change to published, amid foreign churn",
            format!("{took:.3?} ({churned} foreign changes)"),
        );
        show(
            "each such change, the churn included",
            self.spent().since(&before).per(CHANGES),
        );
    }

    /// Apps come and go under new names, so that a leak for each object would show, as would one for each resync.
    fn memory_over(&self, changes: usize) {
        let (before, cluster) = (self.spent(), &self.world.cluster);
        let resident = (0..5).map(|part| {
            for round in 0..changes / 5 / (4 * BURST) {
                let names = names(&format!("brief{part}-{round}-"));
                self.burst(&names);
                for name in &names {
                    cluster.delete("HTTPRoute", name);
                    cluster.delete("Service", name);
                }
            }
            self.settle();
            mebibytes(self.daemon.usage().expect("Linux").rss_bytes)
        });
        show(
            &format!("memory at each fifth of {changes} changes"),
            resident.collect::<Vec<_>>().join(", "),
        );
        show("those changes", self.spent().since(&before).per(1));
    }
}

impl Spent {
    fn since(self, earlier: &Self) -> Self {
        Self {
            calls: self.calls - earlier.calls,
            writes: self.writes - earlier.writes,
            cpu: self.cpu - earlier.cpu,
        }
    }

    fn per(&self, count: u32) -> String {
        let (calls, writes) = (
            self.calls as f64 / f64::from(count),
            self.writes as f64 / f64::from(count),
        );
        format!(
            "{calls} Cloudflare calls, {writes} Kubernetes writes, {:.0?} of CPU",
            self.cpu / count
        )
    }
}

fn names(prefix: &str) -> Vec<String> {
    (0..BURST).map(|n| format!("{prefix}{n}")).collect()
}

fn show(what: &str, figure: impl Display) {
    println!("  {what:<46} {figure}");
}
