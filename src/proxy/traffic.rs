//! Counts and times requests by route and backend. The series are laid out once for each table, and
//! hold only atomics: the metrics library's families and histograms would take locks.

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use arc_swap::ArcSwap;
use foldhash::HashMap;
use http::StatusCode;
use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, MetricEncoder, NoLabelSet},
    metrics::{MetricType, counter::Counter},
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

/// By route, then by backend. Each is `namespace/name`, or empty where a request reached none.
type Layout = HashMap<Arc<str>, HashMap<Arc<str>, Arc<Series>>>;

#[derive(Debug, Default)]
pub struct Traffic(ArcSwap<Layout>);

#[derive(Debug, Default)]
struct Series {
    by_status: ArcSwap<Vec<(StatusCode, Counter)>>,
    buckets: [AtomicU64; BOUNDS.len()],
    microseconds: AtomicU64,
}

impl Traffic {
    /// What stays in the table keeps its counts, and the rest is dropped.
    pub fn lay_out(&self, table: &Table) {
        let old = self.0.load();
        let mut new = Layout::default();
        let mut add = |route: &Arc<str>, backend: &Arc<str>| {
            let of_route = new.entry(route.clone()).or_default();
            of_route
                .entry(backend.clone())
                .or_insert_with(|| find(&old, route, backend).cloned().unwrap_or_default());
        };
        let none = Arc::from("");
        add(&none, &none);
        let over_http = table.over_http.iter().flat_map(|it| &it.table.rules);
        for rule in table.rules.iter().chain(over_http) {
            add(&rule.id.route, &none);
            for backend in rule.backends() {
                add(&rule.id.route, &backend.name);
            }
        }
        self.0.store(Arc::new(new));
    }

    /// A request that outlasts its route is not counted, or it would bring the series back.
    pub fn record(&self, route: &str, backend: &str, status: StatusCode, took: Duration) {
        if let Some(series) = find(&self.0.load(), route, backend) {
            series.count(status);
            series.time(took);
        }
    }
}

fn find<'a>(layout: &'a Layout, route: &str, backend: &str) -> Option<&'a Arc<Series>> {
    layout.get(route)?.get(backend)
}

impl Series {
    fn count(&self, status: StatusCode) {
        loop {
            let known = self.by_status.load();
            if let Some((_, counter)) = known.iter().find(|(own, _)| *own == status) {
                counter.inc();
                return;
            }
            let mut longer = Vec::clone(&known);
            longer.push((status, Counter::default()));
            // If another thread came first, the next round sees its list.
            self.by_status.compare_and_swap(&known, Arc::new(longer));
        }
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
        let mut used = Vec::new();
        for (route, backends) in layout.iter() {
            for (backend, series) in backends {
                if !series.by_status.load().is_empty() {
                    used.push((&**route, &**backend, series));
                }
            }
        }

        let help = "Requests answered.";
        let mut requests =
            encoder.encode_descriptor("requests", help, None, MetricType::Counter)?;
        for &(route, backend, series) in &used {
            for (status, counter) in series.by_status.load().iter() {
                let labels = [
                    ("code", status.as_str()),
                    ("route", route),
                    ("backend", backend),
                ];
                let mut sample = requests.encode_family(&labels)?;
                sample.encode_counter::<NoLabelSet, _, u64>(&counter.get(), None)?;
            }
        }

        let name = "request_duration_seconds";
        let help = "Time from a request's head to its response's.";
        let mut durations = encoder.encode_descriptor(name, help, None, MetricType::Histogram)?;
        for &(route, backend, series) in &used {
            let labels = [("route", route), ("backend", backend)];
            series.encode_times(durations.encode_family(&labels)?)?;
        }
        Ok(())
    }
}
