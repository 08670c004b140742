//! The daemon as users run it: a process between a real API server and a simulated Cloudflare.
//!
//! The scenarios share one binary so that they can share a pool of control planes.

mod access;
mod adoption;
mod both_planes;
mod chaos;
mod chart;
mod cloudflare_faults;
mod commands;
mod connector;
mod deletion;
mod dns;
mod expose;
mod failover;
mod guards;
mod holders;
mod ingresses;
mod installations;
mod kubernetes_faults;
mod leadership;
mod ledger;
mod listener_sets;
mod logins;
mod moves;
mod overview;
mod planes;
mod private_routes;
mod provision;
mod refusals;
mod released;
mod rivals;
mod staleness;
mod status;
mod sync;
mod takeovers;
mod traffic_policies;
mod two_clusters;

use testbed::World;

const PROGRAM: &str = env!("CARGO_BIN_EXE_tunnelgate");

fn world() -> World {
    World::new(PROGRAM)
}
