//! Records that pass between two clusters.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Instant,
};

use serde_json::{Value, json};
use testbed::{
    World,
    cloudflare::{ACCOUNT, Fault, OTHER_TUNNEL, TUNNEL, Tunnel},
    objects::*,
    until,
};

use crate::{access::is_guarded, two_clusters::TwoClusters};

const STANDBY: &str = "tunnelgate.dev/DNSReady=False/Standby";
const LOGIN: &str = "login.example.com";
const DEFAULT_RATE: &[(&str, &str)] = &[("CF_API_RATE", "2")];

fn config(tunnel: &str, priority: u32) -> Value {
    let dns = json!({"enabled": true, "failover": {"priority": priority, "after": "1s"}});
    class_config(
        CLASS,
        json!({"accountId": ACCOUNT, "tunnelID": tunnel, "dns": dns, "access": {"enabled": true}}),
    )
}

fn clusters() -> TwoClusters {
    let clusters = TwoClusters::new();
    clusters
        .first
        .cloudflare
        .add_tunnel(Tunnel::new(OTHER_TUNNEL, "standby"));
    for tunnel in [TUNNEL, OTHER_TUNNEL] {
        set_status(&clusters.first, tunnel, "healthy");
    }
    clusters
}

fn set_status(world: &World, tunnel: &str, status: &'static str) {
    world
        .cloudflare
        .tunnel(tunnel, |it| it.status = Some(status));
}

#[track_caller]
fn holds(world: &World, tunnel: &str, count: usize) {
    until(&format!("{tunnel} has {count} records"), || {
        let found = world
            .cloudflare
            .records()
            .iter()
            .filter(|it| it.content.starts_with(tunnel))
            .count();
        if found == count { Ok(()) } else { Err(found) }
    });
}

/// 200 hostnames. `secret` has a login only in the first cluster.
fn sites() -> Vec<Value> {
    let many = (0..18).map(|route| {
        let hostnames = Value::from_iter((0..11).map(|it| format!("n{route}-{it}.example.com")));
        site(&format!("many-{route}")).with(json!({"spec": {"hostnames": hostnames}}))
    });
    many.chain([site("login"), access_policy("login"), site("secret")])
        .collect()
}

#[test]
fn names_and_their_login_go_to_the_standby_and_come_back_without_a_gap() {
    let clusters = clusters();
    let (world, cloudflare) = (&clusters.first, &clusters.first.cloudflare);
    let primary = world.up(sites()
        .into_iter()
        .chain([config(TUNNEL, 1), access_policy("secret")]));
    holds(world, TUNNEL, 200);
    let audience = is_guarded(world, TUNNEL, LOGIN)["aud"].clone();
    world.has("AccessPolicy", "secret", &["Programmed=True"]);
    let before = (cloudflare.zero_trust(), cloudflare.count("POST", "/batch"));
    let had_gap = Arc::new(AtomicBool::new(false));
    let seen = had_gap.clone();
    cloudflare.observe_writes(move |state, _| {
        seen.fetch_or(state.records.len() != 200, Ordering::Relaxed);
    });

    let standby = clusters.start_second(
        sites().into_iter().chain([config(OTHER_TUNNEL, 2)]),
        DEFAULT_RATE,
    );
    clusters
        .second
        .has("HTTPRoute", "login", &[STANDBY, "Programmed=True"]);
    clusters.second.has(
        "HTTPRoute",
        "secret",
        &["tunnelgate.dev/DNSReady=False/RecordConflict"],
    );
    assert_eq!(is_guarded(world, OTHER_TUNNEL, LOGIN)["aud"], audience);
    assert_eq!(
        (cloudflare.zero_trust(), cloudflare.count("POST", "/batch")),
        before
    );

    primary.kill();
    set_status(world, TUNNEL, "down");
    let began = Instant::now();
    holds(world, OTHER_TUNNEL, 199);
    println!("the standby had the names after {:.1?}", began.elapsed());
    assert_eq!(cloudflare.count("POST", "/batch"), before.1 + 2);
    clusters.second.event("Gateway", "edge", "FailedOver");
    until("they are counted", || {
        standby.metric("tunnelgate_failovers_total", &[]) == Some(199.0)
    });

    // The answer to the primary's first write is lost.
    cloudflare.fail("POST", "/batch", 1, Fault::LoseAnswer);
    set_status(world, TUNNEL, "healthy");
    world.start(&[]);
    holds(world, TUNNEL, 200);
    until("the application is the primary's", || {
        text(&is_guarded(world, TUNNEL, LOGIN)["name"]).contains(TUNNEL)
    });
    clusters.second.cluster.delete("Gateway", GATEWAY);
    clusters.second.gone("Gateway", GATEWAY);
    assert_eq!(is_guarded(world, TUNNEL, LOGIN)["aud"], audience);
    assert_eq!(cloudflare.count("POST", "revoke_tokens"), 0);
    assert!(!had_gap.load(Ordering::Relaxed));
}

#[test]
fn a_record_gains_and_loses_its_rank_with_the_class() {
    let world = crate::world();
    let plain = config(TUNNEL, 1).with(json!({"spec": {"dns": {"failover": null}}}));
    let ends_in = |end: &str| {
        until(&format!("the comment ends in {end:?}"), || {
            let comment = world.cloudflare.records().pop()?.comment?;
            (comment.split_once(' ').map_or("", |it| it.1) == end).then_some(())
        })
    };
    world.up([plain.clone(), site("app")]);
    ends_in("");
    world.cluster.apply([config(TUNNEL, 7)]);
    ends_in("failover=7");
    world.cluster.apply([access_policy("app")]);
    ends_in("failover=7 guarded");
    world.cluster.apply([plain]);
    ends_in("");
}
