//! Runs the proxy beside nginx, on the same work. It needs Linux, two CPUs, and `nginx`, `wrk` and `taskset`.
//!
//! Each finds a request's route by its hostname, matches a header, and sets one on the request and on the
//! response. The proxies have the second CPU. `wrk` and the backend, another nginx, have the first.

use std::{
    env, fs,
    net::{SocketAddr, TcpListener, TcpStream},
    path::Path,
    process::Command,
    time::Duration,
};

use serde_json::{Value, json};
use testbed::{Daemon, objects::*, setting, until, visit::Visitor};

use crate::{mebibytes, median, shapes::manifests};

const SIZES: [usize; 3] = [1, 900, 10_000];
pub const LOAD_CPU: &str = "0";
const PROXY_CPU: &str = "1";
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

pub struct Server {
    pub process: Daemon,
    pub address: SocketAddr,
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
    let scratch = tempfile::tempdir().expect("cannot make a folder");
    let folder = scratch.path();
    fs::write(folder.join("large"), vec![b'x'; 1 << 20]).expect("cannot write the large reply");
    let backend = nginx(folder, LOAD_CPU, include_str!("proxy/backend.conf"));
    let proxies = SIZES.map(|size| {
        [
            peer(folder, size, backend.address),
            ours(folder, size, backend.address),
        ]
    });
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

/// In turns, so that a slow spell of the machine hits all.
pub fn measure(proxies: &[Proxy], load: Load) -> Vec<(&Proxy, Vec<Sample>)> {
    let mut results: Vec<_> = proxies.iter().map(|proxy| (proxy, Vec::new())).collect();
    for _ in 0..setting("BENCH_ROUNDS", 9) {
        for (proxy, samples) in &mut results {
            samples.push(sample(proxy, load));
        }
    }
    results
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

fn ours(folder: &Path, hostnames: usize, backend: SocketAddr) -> Proxy {
    let sites = manifests((0..hostnames).map(filtered_site));
    serving("tunnelgate", &sites, folder, hostnames, backend)
}

pub fn serving(
    name: &'static str,
    sites: &str,
    folder: &Path,
    hostnames: usize,
    backend: SocketAddr,
) -> Proxy {
    let file = folder.join(format!("{name}-{hostnames}.yaml"));
    fs::write(&file, sites).expect("cannot write the manifests");
    let process = Daemon::spawn(
        pinned(PROXY_CPU, env!("CARGO_BIN_EXE_tunnelgate"))
            .args(["proxy", "--threads=1", "--listen=127.0.0.1:0"])
            .arg(format!(
                "--connect-to=a.default.svc.cluster.local:80={backend}"
            ))
            .arg("--filename")
            .arg(file),
    );
    let visitor = Visitor::of(&process);
    let reply = visitor.get("site0.example.com/small", &[("x-tier", "gold")]);
    assert!(
        reply.headers.contains_key("x-proxied"),
        "the work is not done: {reply:?}"
    );
    let address = visitor.proxy;
    Proxy {
        name,
        hostnames,
        server: Server { process, address },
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

fn peer(folder: &Path, hostnames: usize, backend: SocketAddr) -> Proxy {
    let sites: String = (0..hostnames)
        .map(|number| format!("site{number}.example.com site{number};\n"))
        .collect();
    let config = include_str!("proxy/peer.conf")
        .replace("@SITES@", &sites)
        .replace("@BACKEND@", &backend.to_string());
    Proxy {
        name: "nginx",
        hostnames,
        server: nginx(folder, PROXY_CPU, &config),
    }
}

/// `config` goes into the `http` block.
pub fn nginx(folder: &Path, cpu: &str, config: &str) -> Server {
    let free = TcpListener::bind("127.0.0.1:0").and_then(|listener| listener.local_addr());
    let address = free.expect("no port is free");
    let whole = include_str!("proxy/nginx.conf")
        .replace("@HTTP@", config)
        .replace("@LISTEN@", &address.to_string());
    let file = folder.join(format!("{}.conf", address.port()));
    fs::write(&file, whole).expect("cannot write nginx's config");
    let process = Daemon::spawn(
        pinned(cpu, "nginx")
            .args(["-e", "stderr", "-p"])
            .arg(folder)
            .arg("-c")
            .arg(file),
    );
    until("nginx listens", || {
        assert!(
            process.exit_status().is_none(),
            "nginx has ended: {}",
            process.log()
        );
        TcpStream::connect(address).is_ok()
    });
    Server { process, address }
}

fn pinned(cpu: &str, program: &str) -> Command {
    let mut command = Command::new("taskset");
    command
        .env_clear()
        .envs(env::var_os("PATH").map(|path| ("PATH", path)));
    command.args(["--cpu-list", cpu, program]);
    command
}
