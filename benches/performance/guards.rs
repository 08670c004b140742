//! What a TrafficPolicy costs the proxy, also under attack. It needs what the `proxy` benchmark needs.

use std::{
    io::{BufRead, BufReader, Write},
    net::{Ipv4Addr, SocketAddr, TcpStream},
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use serde_json::{Value, json};
use testbed::objects::*;

use crate::{
    figures::{mebibytes, median},
    proxy::{BACKEND, Proxy, SMALL, Sample, filtered_site, measure, serving},
    rig::Rig,
    shapes::{manifests, traffic_policy},
};

/// Of the password `right`, which `wrk` sends.
const USERS: &str = "ann:$2y$10$abcdefghijklmnopqrstuu1VS0P7v3ZJmd2gzBFIzgfN7OOl6Rl52";
const WRONG: &str = "authorization: Basic YW5uOndyb25n";
const CLIENTS: u32 = 1_000_000;
const BATCH: u32 = 200;
const ATTACKERS: usize = 32;

pub fn run() {
    let rig = Rig::start(BACKEND);
    // The load is on `site0`, and an attack on `site1`.
    let start = |name, site: usize, spec: Value| {
        let policy = traffic_policy(&format!("site{site}"), spec);
        let objects = [
            filtered_site(0),
            filtered_site(1),
            secret("users", &[("auth", USERS)]),
            policy,
        ];
        serving(name, &manifests(objects), &rig, 1)
    };
    let password = json!({"basicAuth": {"secretRef": {"name": "users"}}});
    let all = password.clone().with(json!({
        "addresses": {"allow": ["198.51.100.0/24", "203.0.113.0/24"]},
        "rateLimit": {"requests": 1_000_000, "per": "1s"},
    }));
    let proxies = [start("plain", 1, password), start("guarded", 0, all)];

    println!("\nRule         CPU a request        p99");
    let samples = show(&proxies, "");
    let rounds = samples[0].iter().zip(&samples[1]);
    let ratios = rounds.map(|(plain, guarded)| {
        guarded
            .cpu_for_request
            .div_duration_f64(plain.cpu_for_request)
    });
    println!(
        "  guarded over plain, median of the rounds: {:.2}",
        median(ratios.collect())
    );
    let is_over = AtomicBool::new(false);
    thread::scope(|scope| {
        for _ in 0..ATTACKERS {
            scope.spawn(|| {
                let mut client = Client::to(proxies[0].server.address);
                while !is_over.load(Ordering::Relaxed) {
                    assert_eq!(client.ask([WRONG.to_owned()]), ["401"]);
                }
            });
        }
        show(&proxies[..1], "beside a flood of wrong bcrypt passwords");
        is_over.store(true, Ordering::Relaxed);
    });

    // The password check answers, so no backend is needed.
    let limited = json!({"rateLimit": {"requests": 1, "per": "1h"}, "basicAuth": {"secretRef": {"name": "users"}}});
    let proxy = start("limited", 1, limited);
    let memory = || proxy.server.process.usage().expect("Linux").rss_bytes;
    let (before, mut client) = (memory(), Client::to(proxy.server.address));
    for first in (0..CLIENTS).step_by(BATCH as usize) {
        let addresses = (first..first + BATCH)
            .map(|it| format!("cf-connecting-ip: {}", Ipv4Addr::from_bits(it)));
        assert!(client.ask(addresses).iter().all(|status| status == "401"));
    }
    println!(
        "  {CLIENTS} clients add {}",
        mebibytes(memory().saturating_sub(before))
    );
}

fn show(proxies: &[Proxy], remark: &str) -> Vec<Vec<Sample>> {
    let measured = measure(proxies, SMALL);
    for (proxy, samples) in &measured {
        let cpu = median(samples.iter().map(|it| it.cpu_for_request).collect());
        let p99 = median(samples.iter().map(|it| it.p99).collect());
        println!("  {:<10} {cpu:>13.1?} {p99:>10.1?}  {remark}", proxy.name);
    }
    measured.into_iter().map(|(_, samples)| samples).collect()
}

struct Client(BufReader<TcpStream>);

impl Client {
    fn to(proxy: SocketAddr) -> Self {
        Self(BufReader::new(
            TcpStream::connect(proxy).expect("the proxy has gone"),
        ))
    }

    /// Sends a request to `site1` for each header, all at once, and gives their statuses.
    fn ask(&mut self, headers: impl IntoIterator<Item = String>) -> Vec<String> {
        let request = |header| {
            format!("GET / HTTP/1.1\r\nhost: site1.example.com\r\nx-tier: gold\r\n{header}\r\n\r\n")
        };
        let requests = Vec::from_iter(headers.into_iter().map(request));
        self.0
            .get_mut()
            .write_all(requests.concat().as_bytes())
            .expect("the proxy has gone");
        let lines = (&mut self.0).lines().map_while(Result::ok);
        let statuses =
            lines.filter_map(|line| Some(line.strip_prefix("HTTP/1.1 ")?.get(..3)?.to_owned()));
        statuses.take(requests.len()).collect()
    }
}
