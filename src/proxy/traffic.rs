//! Counts and times requests by route and backend. The series are laid out once for each table, and
//! hold only atomics: the metrics library's families and histograms would take locks.

use std::{
    fmt,
    hash::BuildHasher,
    iter,
    sync::{
        Arc, LazyLock, OnceLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use arc_swap::ArcSwap;
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use http::StatusCode;
use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, MetricEncoder, NoLabelSet},
    metrics::MetricType,
};

use crate::routing::Table;

/// Each bucket's upper bound, in seconds.
const BOUNDS: [f64; 11] = [
    0.001,
    0.005,
    0.025,
    0.1,
    0.25,
    0.5,
    1.0,
    2.5,
    10.0,
    60.0,
    f64::INFINITY,
];

/// A route and a backend. Each is `namespace/name`, or empty where a request reached none.
type Labels<'a> = (&'a str, &'a str);
/// By their labels.
type Layout = HashTable<Arc<Series>>;

#[derive(Debug, Default)]
pub struct Traffic(ArcSwap<Layout>);

#[derive(Debug)]
struct Series {
    route: Arc<str>,
    backend: Arc<str>,
    by_status: OnceLock<Count>,
    microseconds: AtomicU64,
    buckets: [AtomicU64; BOUNDS.len()],
}

/// A list that only grows, in the order in which the statuses first came.
#[derive(Debug)]
struct Count {
    status: StatusCode,
    requests: AtomicU64,
    next: OnceLock<Box<Count>>,
}

impl Traffic {
    /// What stays in the table keeps its counts, and the rest is dropped.
    pub fn lay_out(&self, table: &Table) {
        let old = self.0.load();
        let mut new = Layout::default();
        let mut add = |route: &Arc<str>, backend: &Arc<str>| {
            let labels = (&**route, &**backend);
            if find(&new, labels).is_none() {
                let kept = find(&old, labels).cloned();
                let series = kept.unwrap_or_else(|| Arc::new(Series::new(route, backend)));
                new.insert_unique(hash(labels), series, |series| hash(series.labels()));
            }
        };
        let none = Arc::from("");
        add(&none, &none);

        for rule in table.all_rules() {
            add(&rule.id.route, &none);
            for backend in rule.backends() {
                add(&rule.id.route, &backend.name);
            }
        }
        self.0.store(Arc::new(new));
    }

    /// A request that outlasts its route is not counted, or it would bring the series back.
    pub fn record(&self, route: &str, backend: &str, status: StatusCode, took: Duration) {
        if let Some(series) = find(&self.0.load(), (route, backend)) {
            series.count(status);
            series.time(took);
        }
    }
}

fn hash(labels: Labels<'_>) -> u64 {
    static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);
    HASHER.hash_one(labels)
}

fn find<'a>(layout: &'a Layout, labels: Labels<'_>) -> Option<&'a Arc<Series>> {
    layout.find(hash(labels), |series| series.labels() == labels)
}

impl Count {
    fn new(status: StatusCode) -> Self {
        Self {
            status,
            requests: AtomicU64::new(0),
            next: OnceLock::new(),
        }
    }
}

impl Series {
    fn new(route: &Arc<str>, backend: &Arc<str>) -> Self {
        Self {
            route: route.clone(),
            backend: backend.clone(),
            by_status: OnceLock::new(),
            microseconds: AtomicU64::new(0),
            buckets: Default::default(),
        }
    }

    fn labels(&self) -> Labels<'_> {
        (&self.route, &self.backend)
    }

    fn count(&self, status: StatusCode) {
        let mut count = self.by_status.get_or_init(|| Count::new(status));
        while count.status != status {
            count = count.next.get_or_init(|| Box::new(Count::new(status)));
        }
        count.requests.fetch_add(1, Relaxed);
    }

    fn counts(&self) -> impl Iterator<Item = &Count> {
        iter::successors(self.by_status.get(), |count| {
            count.next.get().map(Box::as_ref)
        })
    }

    fn time(&self, took: Duration) {
        let seconds = took.as_secs_f64();
        let mut buckets = BOUNDS.iter().zip(&self.buckets);
        if let Some((_, bucket)) = buckets.find(|(bound, _)| seconds <= **bound) {
            bucket.fetch_add(1, Relaxed);
        }
        let microseconds = u64::try_from(took.as_micros()).unwrap_or(u64::MAX);
        self.microseconds.fetch_add(microseconds, Relaxed);
    }

    fn encode_times(&self, mut encoder: MetricEncoder<'_>) -> fmt::Result {
        let counts = self.buckets.iter().map(|bucket| bucket.load(Relaxed));
        let buckets: Vec<_> = BOUNDS.into_iter().zip(counts).collect();
        let count = buckets.iter().map(|(_, count)| count).sum();
        let sum = Duration::from_micros(self.microseconds.load(Relaxed));
        encoder.encode_histogram::<NoLabelSet>(sum.as_secs_f64(), count, &buckets, None)
    }
}

impl Collector for Traffic {
    /// A series shows from its first request on.
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let layout = self.0.load_full();
        let used = layout.iter().filter(|it| it.by_status.get().is_some());

        let help = "Requests answered.";
        let mut requests =
            encoder.encode_descriptor("requests", help, None, MetricType::Counter)?;
        for series in used.clone() {
            let (route, backend) = series.labels();
            for count in series.counts() {
                let labels = [
                    ("code", count.status.as_str()),
                    ("route", route),
                    ("backend", backend),
                ];
                let mut sample = requests.encode_family(&labels)?;
                sample.encode_counter::<NoLabelSet, _, u64>(&count.requests.load(Relaxed), None)?;
            }
        }

        let name = "request_duration_seconds";
        let help = "Time from a request's head to its response's.";
        let mut durations = encoder.encode_descriptor(name, help, None, MetricType::Histogram)?;
        for series in used {
            let (route, backend) = series.labels();
            let labels = [("route", route), ("backend", backend)];
            series.encode_times(durations.encode_family(&labels)?)?;
        }
        Ok(())
    }
}
