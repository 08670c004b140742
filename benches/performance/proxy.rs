//! Runs the proxy beside nginx, on the same work. It needs Linux, two CPUs, and `nginx`, `wrk` and `taskset`.
//!
//! Each finds a request's route by its hostname, matches a header, and sets one on the request and on the
//! response. The proxies have the second CPU. `wrk` and the backend, another nginx, have the first.

use std::{fs, time::Duration};

use serde_json::{Value, json};
use testbed::{objects::*, setting, visit::Visitor};

use crate::{
    figures::{in_turns, mebibytes, median},
    rig::{LOAD_CPU, Rig, Server, pinned},
    shapes::manifests,
};

pub const BACKEND: &str = include_str!("proxy/backend.conf");
const SIZES: [usize; 3] = [1, 900, 10_000];
pub const SMALL: Load = Load {
    path: "small",
    connections: 64,
};
const LARGE: Load = Load {
    path: "large",
    connections: 16,
};

#[derive(Clone, Copy)]
pub struct Load {
    path: &'static str,
    connections: usize,
}

pub struct Proxy {
    pub name: &'static str,
    hostnames: usize,
    pub server: Server,
}

/// Two seconds of load, since CPU time is counted in hundredths.
pub struct Sample {
    pub cpu_for_request: Duration,
    cpu_for_gibibyte: Duration,
    pub p99: Duration,
}

pub fn run() {
    let rig = Rig::start(BACKEND);
    fs::write(rig.path("large"), vec![b'x'; 1 << 20]).expect("cannot write the large reply");
    let proxies = SIZES.map(|size| [peer(&rig, size), ours(&rig, size)]);
    let proxies = proxies.as_flattened();

    println!("\nProxy        hostnames  CPU a request        p99     memory");
    for (proxy, samples) in measure(proxies, SMALL) {
        let cpu = median(samples.iter().map(|it| it.cpu_for_request).collect());
        let p99 = median(samples.iter().map(|it| it.p99).collect());
        let memory = mebibytes(proxy.server.process.usage().expect("Linux").rss_bytes);
        println!(
            "  {:<10} {:>9} {cpu:>14.1?} {p99:>10.1?} {memory:>10}",
            proxy.name, proxy.hostnames
        );
    }
    for (proxy, samples) in measure(&proxies[..2], LARGE) {
        let cpu = median(samples.iter().map(|it| it.cpu_for_gibibyte).collect());
        println!(
            "  {:<10} {cpu:.0?} of CPU for a GiB of 1 MiB replies",
            proxy.name
        );
    }
}

pub fn measure(proxies: &[Proxy], load: Load) -> Vec<(&Proxy, Vec<Sample>)> {
    let rounds = setting("BENCH_ROUNDS", 9);
    let samples = in_turns(proxies.len(), rounds, |at| sample(&proxies[at], load));
    proxies.iter().zip(samples).collect()
}

fn sample(proxy: &Proxy, load: Load) -> Sample {
    let cpu = || proxy.server.process.usage().expect("Linux").cpu;
    let script = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/benches/performance/proxy/visitors.lua"
    );
    let before = cpu();
    let output = pinned(LOAD_CPU, "wrk")
        .args(["--threads=1", "--duration=2s", "--script", script])
        .arg(format!("--connections={}", load.connections))
        .arg(format!("http://{}/{}", proxy.server.address, load.path))
        .arg(proxy.hostnames.to_string())
        .output()
        .expect("cannot run taskset");
    let spent = cpu() - before;

    let said = String::from_utf8_lossy(&output.stderr);
    let totals: Value =
        serde_json::from_str(&said).unwrap_or_else(|_| panic!("wrk failed: {said}"));
    let total = |name: &str| totals[name].as_f64().expect("the script reports it");
    assert_eq!(total("failures"), 0.0, "requests to {} failed", proxy.name);
    Sample {
        cpu_for_request: spent.div_f64(total("requests")),
        cpu_for_gibibyte: spent.div_f64(total("bytes") / f64::from(1 << 30)),
        p99: Duration::from_secs_f64(total("p99_seconds")),
    }
}

fn ours(rig: &Rig, hostnames: usize) -> Proxy {
    let sites = manifests((0..hostnames).map(filtered_site));
    serving("tunnelgate", &sites, rig, hostnames)
}

pub fn serving(name: &'static str, sites: &str, rig: &Rig, hostnames: usize) -> Proxy {
    let server = rig.proxy(sites, rig.backend.address);
    let reply = Visitor::of(&server.process).get("site0.example.com/small", &[("x-tier", "gold")]);
    assert!(
        reply.headers.contains_key("x-proxied"),
        "the work is not done: {reply:?}"
    );
    Proxy {
        name,
        hostnames,
        server,
    }
}

pub fn filtered_site(number: usize) -> Value {
    let name = format!("site{number}");
    let header = |name: &str, value: &str| json!([{"name": name, "value": value}]);
    let work = json!({
        "matches": [{"headers": header("X-Tier", "gold")}],
        "filters": [
            {"type": "RequestHeaderModifier", "requestHeaderModifier": {"set": header("X-Site", &name)}},
            {"type": "ResponseHeaderModifier", "responseHeaderModifier": {"add": header("X-Proxied", "1")}},
        ],
    });
    route(
        &name,
        &format!("{name}.example.com"),
        [rule("a", "/").with(work)],
    )
}

fn peer(rig: &Rig, hostnames: usize) -> Proxy {
    Proxy {
        name: "nginx",
        hostnames,
        server: rig.peer(hostnames, include_str!("proxy/filters.conf")),
    }
}
