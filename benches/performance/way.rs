//! The visitor's whole way: a mock edge, the real cloudflared that `CLOUDFLARED` names, a proxy or none, and a backend.
//!
//! It needs Linux, two CPUs, `nginx`, `taskset`, `unshare` and `ip`. cloudflared and the proxy share the second CPU.
//! `BENCH_ROUNDS` (5) sets the number of turns.

use std::{
    env,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use serde_json::json;
use testbed::{
    Usage,
    connector::{Connector, Edge, Visit, namespace},
    objects::site,
    setting,
    wire::Message,
};

use crate::{
    bursts,
    figures::{heading, in_turns, mebibytes, median, percentile},
    managed,
    rig::{LOAD_CPU, PROXY_CPU, Rig, Server, move_to},
    shapes::manifests,
};

const SIZES: [usize; 3] = [1, 900, 5000];
const STREAMS: usize = 64;
const TURN: Duration = Duration::from_millis(1500);

/// What cloudflared has between itself and the backend.
#[derive(Clone, Copy, Debug)]
enum Behind {
    Tunnelgate,
    Nginx,
    Nothing,
}

struct Way {
    behind: Behind,
    edge: Edge,
    proxy: Option<Server>,
    /// One for each hostname.
    visits: Vec<Visit>,
}

struct Sample {
    cpu_for_request: Duration,
    median: Duration,
    p99: Duration,
}

pub fn cloudflared() -> Result<PathBuf, &'static str> {
    let binary = env::var_os("CLOUDFLARED").map(PathBuf::from);
    binary.ok_or("`way` needs the real cloudflared; set CLOUDFLARED to its path")
}

pub fn run() {
    let cloudflared = cloudflared().unwrap_or_else(|lack| panic!("{lack}"));
    let printed = namespace::enter_with(&["way"], || {
        let rig = Rig::start(include_str!("way/backend.conf"));
        compare(&rig, &cloudflared);
        bursts::run(&rig, Edge::start(&cloudflared));
    });
    print!("{}", printed.unwrap_or_default());
}

fn compare(rig: &Rig, cloudflared: &Path) {
    move_to(PROXY_CPU);
    let ways = SIZES.into_iter().flat_map(|hostnames| {
        [Behind::Tunnelgate, Behind::Nginx, Behind::Nothing]
            .map(|behind| Way::start(rig, cloudflared, behind, hostnames))
    });
    let mut ways = Vec::from_iter(ways);
    move_to(LOAD_CPU);
    ways.iter_mut().for_each(Way::warm_up);
    let samples = in_turns(ways.len(), setting("BENCH_ROUNDS", 5), |at| {
        ways[at].sample()
    });

    heading(&[
        "Hostnames",
        "Behind cloudflared",
        "CPU for a request",
        "Median latency",
        "p99 latency",
        "Memory",
    ]);
    for (way, samples) in ways.iter().zip(samples) {
        let typical =
            |figure: fn(&Sample) -> Duration| median(samples.iter().map(figure).collect());
        println!(
            "| {} | {:?} | {} µs | {:.1?} | {:.1?} | {} |",
            way.visits.len(),
            way.behind,
            typical(|it| it.cpu_for_request).as_micros(),
            typical(|it| it.median),
            typical(|it| it.p99),
            mebibytes(way.usage().map(|it| it.rss_bytes).sum()),
        );
    }
}

impl Way {
    fn start(rig: &Rig, cloudflared: &Path, behind: Behind, hostnames: usize) -> Self {
        let (rules, proxy) = match behind {
            Behind::Tunnelgate => {
                let sites = sites("Always", hostnames);
                let proxy = rig.proxy(&sites, rig.backend.address);
                (rig.rules(&sites, proxy.address), Some(proxy))
            }
            Behind::Nginx => {
                let peer = rig.peer(hostnames, "");
                let catch_all = json!({"service": format!("http://{}", peer.address)});
                (vec![catch_all], Some(peer))
            }
            Behind::Nothing => (
                rig.rules(&sites("Never", hostnames), rig.backend.address),
                None,
            ),
        };
        let mut edge = Edge::start(cloudflared);
        edge.configure(&rules);
        let mut visits = Vec::from_iter((0..hostnames).map(visit));
        fastrand::Rng::with_seed(0).shuffle(&mut visits);
        Self {
            behind,
            edge,
            proxy,
            visits,
        }
    }

    /// Opens the connections, and shows that hostnames are told apart.
    fn warm_up(&mut self) {
        let stranger = self.edge.visit(&visit(self.visits.len()));
        assert_eq!(
            stranger.start, "404",
            "{:?} takes any hostname",
            self.behind
        );
        self.load(Duration::ZERO);
    }

    fn sample(&mut self) -> Sample {
        let cpu = |way: &Self| way.usage().map(|it| it.cpu).sum::<Duration>();
        let before = cpu(self);
        let mut latencies = self.load(TURN);
        Sample {
            cpu_for_request: (cpu(self) - before).div_f64(latencies.len() as f64),
            median: percentile(&mut latencies, 50),
            p99: percentile(&mut latencies, 99),
        }
    }

    /// Goes on for `length`, and until every hostname and every stream has had a visit.
    fn load(&mut self, length: Duration) -> Vec<Duration> {
        let (began, fewest) = (Instant::now(), self.visits.len().max(STREAMS));
        let endless = self.visits.iter().cycle().enumerate();
        let visits = endless.take_while(|(sent, _)| *sent < fewest || began.elapsed() < length);
        self.edge
            .load(visits.map(|(_, visit)| visit), STREAMS, check)
    }

    /// Of cloudflared, and of the proxy if there is one.
    fn usage(&self) -> impl Iterator<Item = Usage> {
        let proxy = self.proxy.iter().map(|it| &it.process);
        let processes = proxy.chain([self.edge.cloudflared()]);
        processes.map(|it| it.usage().expect("a process has ended"))
    }
}

pub fn sites(proxy_mode: &str, count: usize) -> String {
    let sites = (0..count).map(|number| site(&format!("site{number}")));
    manifests(sites.chain([managed::config(proxy_mode)]))
}

pub fn visit(number: usize) -> Visit {
    Visit::new("GET", format!("site{number}.example.com").leak(), "/")
}

/// The backend begins its reply with the hostname that it was asked for.
pub fn check(visit: &Visit, reply: Message) {
    let is_right = reply.start == "200" && reply.body.starts_with(visit.host.as_bytes());
    assert!(is_right, "{} got {reply:?}", visit.host);
}
