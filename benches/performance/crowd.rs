//! The daemon with a connector, the proxy, DNS and logins, against a simulated Cloudflare that answers at once.
//!
//! `BENCH_ROUTES` (9,000) sets the size of the large cases, and the small ones have a tenth. One cluster grows from case
//! to case. Each has a new daemon and a new Cloudflare, and finds nothing that an earlier daemon wrote.

mod population;

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use testbed::{
    Daemon, Usage, World,
    cloudflare::{Cloudflare, TEAM, TUNNEL, Tunnel, ZONE},
    conditions,
    objects::*,
    setting, until,
    way::{End, table},
};

use self::population::Population;
use crate::{
    figures::{heading, mebibytes, median},
    managed::{self, all_have, settle},
    program,
    shapes::app,
};

const ROUTES_FOR_A_LOGIN: usize = 18;
const CHANGES: u32 = 5;

struct Case<'a> {
    world: &'a World,
    daemon: Daemon,
}

pub fn run() {
    let most = setting("BENCH_ROUTES", 9000);
    let (mut world, mut population) = (World::new(program()), Population::default());
    heading(&[
        "Routes",
        "With a login",
        "CPU to bring up",
        "CPU for one more",
        "Peak memory",
        "Cloudflare calls for a new path",
        "New path to the table",
    ]);
    for routes in [most / 10, most] {
        for logins in [0, routes / ROUTES_FOR_A_LOGIN] {
            world.cloudflare = empty_cloudflare();
            population.arrange(&world.cluster, routes, logins);
            measure(&world, &population);
        }
    }
}

fn empty_cloudflare() -> Cloudflare {
    let cloudflare = Cloudflare::start();
    cloudflare.add_tunnel(Tunnel::new(TUNNEL, "crowd"));
    cloudflare.zone(ZONE, |zone| zone.quota = usize::MAX);
    cloudflare.state(|state| state.zero_trust.quota = usize::MAX);
    cloudflare
}

fn measure(world: &World, population: &Population) {
    let Population { routes, logins } = *population;
    let case = Case {
        world,
        daemon: world.start(&[]),
    };
    case.bring_up(population);
    let to_bring_up = case.usage().cpu;

    let added = Vec::from_iter((0..CHANGES).map(|n| format!("more{n}")));
    added.iter().for_each(|name| case.add(name));
    let for_one_more = (case.usage().cpu - to_bring_up) / CHANGES;

    let before = world.cloudflare.count("", "");
    let to_table = median(added.iter().map(|name| case.change_path(name)).collect());
    let peak = mebibytes(case.usage().peak_rss_bytes);
    world.retire(&case.daemon);
    let calls = (world.cloudflare.count("", "") - before) as f64 / f64::from(CHANGES);
    println!(
        "| {routes} | {logins} | {to_bring_up:.2?} | {for_one_more:.0?} | {peak} | {calls} | {to_table:.0?} |"
    );

    for name in &added {
        world.cluster.delete("HTTPRoute", name);
        world.cluster.delete("Service", name);
    }
}

impl Case<'_> {
    fn bring_up(&self, population: &Population) {
        let Self { world, daemon } = self;
        managed::bring_up(world, daemon, population.routes);
        for kind in ["AccessPolicy", "TrafficPolicy"] {
            all_have(world, daemon, kind, |policy| {
                conditions::find(policy, "Accepted=True").is_some()
            });
        }
        all_have(world, daemon, "Ingress", |it| {
            it["status"]["loadBalancer"]["ingress"].is_array()
        });

        // An Ingress has no other way to say that an annotation is not served.
        let is_complaint =
            |it: &Value| it["type"] == "Warning" && it["involvedObject"]["kind"] == "Ingress";
        let warning = world.events().into_iter().find(is_complaint);
        assert_eq!(warning, None);
        assert_eq!(
            world.cloudflare.zero_trust().applications.len(),
            population.logins
        );
        let secret = world.exists("Secret", &table_secret(TUNNEL));
        let table = table::read(&secret, table::KEY).expect("the table is damaged");
        for (name, has_login) in population.http_routes() {
            let end = table::follow(&table, &format!("{name}.{ZONE}"));
            let asks_for_login = matches!(&end, End::Guarded(_, guard) if guard.team == TEAM);
            assert_eq!((end.backend(), asks_for_login), (Some(&*name), has_login));
        }
    }

    fn add(&self, name: &str) {
        let hostname = format!("{name}.{ZONE}");
        self.world.cluster.apply(app(name));
        until(&format!("{hostname} has its record"), || {
            let cloudflare = &self.world.cloudflare;
            cloudflare.state(|state| state.records.iter().any(|it| it.name == hostname))
        });
        self.programmed(name);
    }

    /// The time until the Secret was first seen with the change. Unpacking it does not count.
    fn change_path(&self, name: &str) -> Duration {
        let read = || self.world.exists("Secret", &table_secret(TUNNEL));
        let change = json!({"spec": {"rules": [rule(name, "/moved")]}});
        let (mut seen, began) = (read(), Instant::now());
        self.world.cluster.patch("HTTPRoute", name, change);
        let took = until(&format!("the table has the new path of {name}"), || {
            let (secret, took) = (read(), began.elapsed());
            let is_new = std::mem::replace(&mut seen, secret)["metadata"] != seen["metadata"];
            let table = is_new.then(|| table::read(&seen, table::KEY))??;
            let serves = |path| table::follow(&table, &format!("{name}.{ZONE}{path}")).is_open();
            (serves("/moved") && !serves("/")).then_some(took)
        });
        self.programmed(name);
        took
    }

    fn programmed(&self, name: &str) {
        self.world.has("HTTPRoute", name, &["Programmed=True"]);
        settle(&self.daemon);
    }

    fn usage(&self) -> Usage {
        self.daemon.usage().expect("the daemon has ended")
    }
}
