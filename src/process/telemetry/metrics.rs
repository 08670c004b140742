//! The metrics. No label holds a route's name or an error's text.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, SystemTime},
};

use prometheus_client::{
    encoding::text,
    metrics::{counter::Counter, family::Family, gauge, histogram::Histogram},
    registry::{Metric, Registry},
};
use tokio::time::Instant;

use super::process;

type Labels<const N: usize> = [(&'static str, String); N];
type Gauge = gauge::Gauge<f64, AtomicU64>;
pub type Counters<const N: usize> = Family<Labels<N>, Counter>;
pub type Gauges<const N: usize> = Family<Labels<N>, Gauge>;

const SYNC_BUCKETS: [f64; 11] = [0.1, 0.25, 0.5, 1.0, 1.5, 2.5, 5.0, 10.0, 30.0, 60.0, 300.0];
const RESYNC_BUCKETS: [f64; 8] = [0.001, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 5.0];

pub struct Metrics {
    registry: Registry,
    pub leader: Gauge,
    pub resync_duration: Histogram,
    pub routes: Gauges<2>,
    pub ingress_rules: Gauges<1>,
    pub tunnel_state: Gauges<3>,
    pub connector_ready: Gauges<1>,
    pub cloudflare_requests: Counters<2>,
    pub kubernetes_writes: Counters<2>,
    pub watch_errors: Counters<1>,
    pub failovers: Counter,
    pub status_queue: Gauge,
    pub busy_tasks: Gauge,
    syncs: Counters<2>,
    sync_duration: Histogram,
    publish_delay: Histogram,
    last_sync: Gauges<1>,
    unpublished_since: Gauges<1>,
    drift: Counters<1>,
    cpu: Counter<f64, AtomicU64>,
    memory: Gauge,
}

fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
    registry.register(name, help, metric.clone());
    metric
}

fn new<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    add(registry, name, help, M::default())
}

impl Default for Metrics {
    fn default() -> Self {
        let mut registry = Registry::with_prefix("tunnelgate");
        let r = &mut registry;
        // A gauge, because the Prometheus text format has no `info` type.
        let build: Gauges<1> = new(r, "build_info", "The version that is running");
        build
            .get_or_create(&[("version", env!("CARGO_PKG_VERSION").to_owned())])
            .set(1.0);
        let histogram = |buckets: &[f64]| Histogram::new(buckets.iter().copied());
        Self {
            leader: new(r, "leader", "1 if this process may write"),
            resync_duration: add(
                r,
                "resync_duration_seconds",
                "Time to translate all objects",
                histogram(&RESYNC_BUCKETS),
            ),
            routes: new(
                r,
                "routes",
                "Routes that name a Gateway of ours, by kind and state",
            ),
            ingress_rules: new(
                r,
                "ingress_rules",
                "Rules that a tunnel should have, the final 404 included",
            ),
            tunnel_state: new(
                r,
                "tunnel_state",
                "1 for the state that a tunnel is in, with its reason",
            ),
            connector_ready: new(
                r,
                "connector_ready",
                "1 if a tunnel's managed connector has a ready pod",
            ),
            cloudflare_requests: new(r, "cloudflare_requests", "Calls to Cloudflare's API"),
            kubernetes_writes: new(
                r,
                "kubernetes_writes",
                "Writes of status, finalizers and owned objects",
            ),
            failovers: new(
                r,
                "failovers",
                "Records that this cluster has taken from another",
            ),
            watch_errors: new(r, "watch_errors", "Failed lists and watches"),
            status_queue: new(
                r,
                "status_queue_depth",
                "Objects that wait for a write to Kubernetes",
            ),
            busy_tasks: new(
                r,
                "busy_tasks",
                "Tunnels and accounts that have a call to Cloudflare to make now",
            ),
            syncs: new(r, "syncs", "Reads and writes of a tunnel's rules"),
            sync_duration: add(
                r,
                "sync_duration_seconds",
                "Time to read or write a tunnel's rules",
                histogram(&SYNC_BUCKETS),
            ),
            publish_delay: add(
                r,
                "publish_delay_seconds",
                "Time from a change to Cloudflare having it",
                histogram(&SYNC_BUCKETS),
            ),
            last_sync: new(
                r,
                "last_successful_sync_timestamp_seconds",
                "When Cloudflare last confirmed a tunnel's rules",
            ),
            unpublished_since: new(
                r,
                "unpublished_since_timestamp_seconds",
                "When a tunnel fell behind, or 0",
            ),
            drift: new(
                r,
                "drift",
                "Changes to a tunnel's rules that someone else made",
            ),
            cpu: new(r, "process_cpu_seconds", "CPU time used"),
            memory: new(r, "process_resident_memory_bytes", "Resident memory"),
            registry,
        }
    }
}

impl Metrics {
    pub fn encode(&self) -> String {
        self.cpu.inner().store(
            process::cpu_seconds().unwrap_or_default().to_bits(),
            Ordering::Relaxed,
        );
        self.memory
            .set(process::resident_bytes().unwrap_or_default());
        let mut body = String::new();
        text::encode(&mut body, &self.registry).ok();
        body
    }

    pub fn tunnel(self: &Arc<Self>, tunnel: &impl ToString) -> TunnelMetrics {
        let label = [("tunnel", tunnel.to_string())];
        // A counter that starts at 1 shows no increase.
        self.drift.get_or_create_owned(&label);
        TunnelMetrics {
            all: self.clone(),
            label,
        }
    }
}

/// The series of one tunnel's task, which go when it does.
pub struct TunnelMetrics {
    all: Arc<Metrics>,
    label: Labels<1>,
}

impl TunnelMetrics {
    /// `step` is `read` or `write`.
    pub fn count_sync(&self, step: &str, took: Duration, failure: Option<&str>) {
        let result = failure.unwrap_or("Success");
        let labels = [("step", step.to_owned()), ("result", result.to_owned())];
        self.all.syncs.get_or_create(&labels).inc();
        self.all.sync_duration.observe(took.as_secs_f64());
    }

    pub fn count_published(&self, delay: Duration) {
        self.all.publish_delay.observe(delay.as_secs_f64());
    }

    pub fn count_drift(&self) {
        self.all.drift.get_or_create(&self.label).inc();
    }

    pub fn mark_synced(&self) {
        self.all
            .last_sync
            .get_or_create(&self.label)
            .set(unix_time(Instant::now()));
    }

    pub fn set_behind(&self, since: Option<Instant>) {
        self.all
            .unpublished_since
            .get_or_create(&self.label)
            .set(since.map_or(0.0, unix_time));
    }
}

impl Drop for TunnelMetrics {
    fn drop(&mut self) {
        self.all.drift.remove(&self.label);
        self.all.last_sync.remove(&self.label);
        self.all.unpublished_since.remove(&self.label);
    }
}

fn unix_time(at: Instant) -> f64 {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    now.saturating_sub(at.elapsed()).as_secs_f64()
}
