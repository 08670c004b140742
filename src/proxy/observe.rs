//! The proxy's metrics and its access log. Every label comes from the table, none from a request.

use std::sync::{Arc, atomic::AtomicU64};

use http::{HeaderValue, Method, Request, Response, Uri};
use parking_lot::Mutex;
use prometheus_client::{
    encoding::text,
    metrics::{counter::Counter, gauge::Gauge},
    registry::Registry,
};

use tokio::time::Instant;

use super::{body::Body, outage::Outage, traffic::Traffic, values::CONNECTING_IP};
use crate::routing::{RuleId, Table};

/// What is noted of a request before a filter can change it.
pub struct Arrival {
    at: Instant,
    /// Only for the access log.
    asked: Option<Box<Asked>>,
}

struct Asked {
    method: Method,
    uri: Uri,
    client: Option<HeaderValue>,
}

/// A request, and the head of its response.
pub struct Exchange<'a> {
    pub arrival: Arrival,
    pub host: &'a str,
    pub rule: Option<&'a RuleId>,
    pub backend: Option<&'a str>,
    pub response: &'a Response<Body>,
}

pub struct Observer {
    logs_access: bool,
    registry: Registry,
    traffic: Arc<Traffic>,
    table_taken: Mutex<Option<Instant>>,
    table_age: Gauge<f64, AtomicU64>,
    table_errors: Counter,
}

impl Observer {
    pub fn new(logs_access: bool) -> Self {
        let mut observer = Self {
            logs_access,
            registry: Registry::with_prefix("tunnelgate_proxy"),
            traffic: Arc::default(),
            table_taken: Mutex::default(),
            table_age: Gauge::default(),
            table_errors: Counter::default(),
        };
        let registry = &mut observer.registry;
        registry.register_collector(Box::new(observer.traffic.clone()));
        registry.register(
            "table_age_seconds",
            "Time since the table in force arrived",
            observer.table_age.clone(),
        );
        registry.register(
            "table_errors",
            "Tables that could not be read",
            observer.table_errors.clone(),
        );
        observer
    }

    pub fn arrival<B>(&self, request: &Request<B>) -> Arrival {
        let asked = self.logs_access.then(|| Asked {
            method: request.method().clone(),
            uri: request.uri().clone(),
            client: request.headers().get(CONNECTING_IP).cloned(),
        });
        Arrival {
            at: Instant::now(),
            asked: asked.map(Box::new),
        }
    }

    pub fn record(&self, exchange: Exchange<'_>) {
        let took = exchange.arrival.at.elapsed();
        let route = exchange.rule.map(|rule| &*rule.route);
        self.traffic.record(
            route.unwrap_or_default(),
            exchange.backend.unwrap_or_default(),
            exchange.response.status(),
            took,
        );
        if let Some(asked) = exchange.arrival.asked {
            let client = asked.client.as_ref().and_then(|it| it.to_str().ok());
            tracing::info!(
                method = asked.method.as_str(),
                host = exchange.host,
                path = asked.uri.path(),
                status = exchange.response.status().as_u16(),
                seconds = took.as_secs_f64(),
                route,
                rule = exchange.rule.map(|rule| rule.index),
                backend = exchange.backend,
                cause = Outage::of(exchange.response).map(tracing::field::display),
                client,
                "request"
            );
        }
    }

    /// Also drops the series of the routes and backends that are gone.
    pub fn table_taken(&self, table: &Table) {
        *self.table_taken.lock() = Some(Instant::now());
        self.traffic.lay_out(table);
    }

    pub fn table_refused(&self) {
        self.table_errors.inc();
    }

    pub fn has_table(&self) -> bool {
        self.table_taken.lock().is_some()
    }

    pub fn encode(&self) -> String {
        let age = self.table_taken.lock().map(|at| at.elapsed());
        self.table_age.set(age.unwrap_or_default().as_secs_f64());
        let mut body = String::new();
        text::encode(&mut body, &self.registry).ok();
        body
    }
}

#[cfg(test)]
mod tests {
    use std::{thread, time::Duration};

    use super::*;
    use crate::proxy::{
        answer,
        tests::{ROUTE, table},
    };

    fn record(observer: &Observer, rule: Option<&RuleId>, status: u16, milliseconds: u64) {
        let at = Instant::now() - Duration::from_millis(milliseconds);
        observer.record(Exchange {
            arrival: Arrival { at, asked: None },
            host: "shop.example.com",
            rule,
            backend: None,
            response: &answer::empty(status.try_into().unwrap()),
        });
    }

    #[track_caller]
    fn assert_shows(observer: &Observer, sample: &str) {
        let (all, sample) = (observer.encode(), format!("tunnelgate_proxy_{sample}"));
        assert!(all.lines().any(|line| line == sample), "{sample}\n{all}");
    }

    #[test]
    fn series_come_with_a_request_and_go_with_their_route() {
        let (observer, table) = (Observer::new(false), table());
        let rule = Some(&table.rules[0].id);
        observer.table_taken(&table);
        assert!(!observer.encode().contains(ROUTE));
        record(&observer, rule, 403, 0);
        record(&observer, None, 404, 0);

        observer.table_taken(&table);
        assert_shows(
            &observer,
            r#"requests_total{code="403",route="shop/site",backend=""} 1"#,
        );

        observer.table_taken(&Table::default());
        // It was in flight meanwhile.
        record(&observer, rule, 403, 0);
        assert!(!observer.encode().contains(ROUTE));
        assert_shows(
            &observer,
            r#"requests_total{code="404",route="",backend=""} 1"#,
        );
    }

    #[tokio::test(start_paused = true)]
    async fn times_add_up_in_their_buckets() {
        let observer = Observer::new(false);
        observer.table_taken(&Table::default());
        for milliseconds in [250, 750, 61_000] {
            record(&observer, None, 404, milliseconds);
        }
        for sample in [
            r#"sum{route="",backend=""} 62.0"#,
            r#"count{route="",backend=""} 3"#,
            r#"bucket{le="0.1",route="",backend=""} 0"#,
            r#"bucket{le="0.25",route="",backend=""} 1"#,
            r#"bucket{le="60.0",route="",backend=""} 2"#,
            r#"bucket{le="+Inf",route="",backend=""} 3"#,
        ] {
            assert_shows(&observer, &format!("request_duration_seconds_{sample}"));
        }
    }

    #[test]
    fn no_count_is_lost_among_threads_and_new_tables() {
        let observer = Observer::new(false);
        observer.table_taken(&Table::default());
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (200..600).for_each(|status| record(&observer, None, status, 0)));
            }
            (0..100).for_each(|_| observer.table_taken(&table()));
        });
        let all = observer.encode();
        let counts = all.lines().filter(|line| line.contains("requests_total{"));
        assert_eq!(
            counts.filter(|line| line.ends_with(" 4")).count(),
            400,
            "{all}"
        );
    }
}
