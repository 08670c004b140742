//! Turns a [`Snapshot`] into desired tunnels, reports for status, and owned objects.
//!
//! It has no client, clock or log, and it cannot fail: a user's mistake is a finding. There are four
//! stages, and only the first sees the snapshot.
//!
//! | Stage | Gives |
//! |---|---|
//! | `resolve` | Classes, Gateways, tunnels, and a binding with typed rules for each parent of each route |
//! | `protect` | Access applications, and a guard or a 503 on each rule that an AccessPolicy claims |
//! | `rank` | One routing table for each tunnel |
//! | `lower` | cloudflared's rules, and the DNS names |
//!
//! `lower` alone knows what cloudflared cannot do, so where there is no proxy it also restricts the
//! bindings before they are ranked: what is not served must neither claim a hostname nor hide another
//! route's match.

#[cfg(test)]
mod agreement;
mod desired;
mod fit;
mod lower;
mod memory;
mod options;
mod protect;
mod rank;
mod report;
mod resolve;
mod served;
mod settings;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

pub use desired::{
    AwaitedPaths, Desired, DnsGoal, Hold, Member, Standing, Tunnel, TunnelKey, Zones,
};
pub use lower::path_pattern;
pub use memory::Memory;
pub use options::{DefaultGateway, EnvClass, Options, ProxyUse};
pub use protect::{Application, Use};
pub use report::{
    AccessReport, ClassReport, ConfigReport, GatewayReport, GatewayState, ParentReport,
    ParentState, PolicyReport, Publication, RouteReport, SetReport,
};
pub use resolve::{BundleVersion, Departed, Reads, concerns_us, expose};
pub use settings::{ClassSettings, Target};

use crate::{access::Domain, identity::TunnelId, ledger::Holders, snapshot::Snapshot};

#[derive(Default)]
pub struct Translation {
    pub tunnels: Vec<Tunnel>,
    /// Tunnels that nothing may touch, whether or not they are among `tunnels`.
    pub held: BTreeSet<TunnelId>,
    /// It claims the hostnames of the routes on frozen Gateways, whose tunnel is not known.
    pub frozen: Arc<Desired>,
    pub classes: Vec<ClassReport>,
    pub configs: Vec<ConfigReport>,
    pub gateways: Vec<GatewayReport>,
    pub departed: Vec<Departed>,
    /// The ListenerSets whose Gateway has gone.
    pub orphaned_sets: Vec<SetReport>,
    pub routes: Vec<RouteReport>,
    pub policies: Vec<PolicyReport>,
    pub access_policies: Vec<AccessReport>,
    pub applications: BTreeMap<Domain, Application>,
    pub exposure: expose::Exposure,
    pub reads: Reads,
    /// What the next translation should be given.
    pub memory: Memory,
}

pub fn translate(snapshot: &Snapshot, options: &Options, memory: &Memory) -> Translation {
    let mut resolved = resolve::resolve(snapshot, options, memory);
    let mut bindings = std::mem::take(&mut resolved.bindings);
    for binding in &mut bindings {
        let no_proxy = resolved.no_proxy(&binding.gateway);
        lower::restrict(binding, no_proxy);
    }
    let (mut bindings, owners) =
        rank::claim_hostnames(bindings, &resolved.tunnels, &memory.holders.exclusive);
    rank::yield_to_older_routes(&mut bindings);
    let protection = protect::protect(&mut bindings, &resolved, options, memory);
    let (lowered, served) = fit::rank_and_lower(
        &resolved.tunnels,
        bindings,
        &owners,
        options,
        &memory.proxied,
    );
    let dns = lower::dns_names(
        &resolved.tunnels,
        &resolved.gateways,
        &served,
        &memory.holders.records,
    );
    let mut holders = Holders {
        records: dns.holders,
        exclusive: owners.holders,
    };
    holders.keep(&memory.holders, &resolved.unjudged_tenants());

    let frozen = Desired {
        claimed: lower::frozen_claims(&resolved.routes),
        ..Desired::default()
    };

    let gateways = report::gateways(&resolved, &served, &lowered);
    let access_policies = report::access_policies(&resolved, protection.uses);
    let routes = report::routes(resolved.routes, served);
    let mut exposure = resolved.exposure;
    report::repeat_refusals_on_services(&routes, &mut exposure);
    let tunnels = resolved.tunnels.into_iter().zip(lowered).zip(dns.goals);
    let tunnels = tunnels.map(|((group, fitted), dns)| complete(group.tunnel, fitted, dns));
    Translation {
        tunnels: tunnels.collect(),
        held: resolved.held,
        frozen: Arc::new(frozen),
        classes: report::classes(&resolved.classes, &resolved.version),
        configs: report::configs(&resolved.classes),
        gateways,
        departed: resolved.departed,
        orphaned_sets: resolved
            .orphaned_sets
            .into_iter()
            .map(report::orphaned_set)
            .collect(),
        routes,
        policies: report::policies(resolved.policies),
        access_policies,
        applications: protection.applications,
        exposure,
        reads: resolved.reads,
        memory: Memory {
            holders: Arc::new(holders),
            ..resolved.memory
        },
    }
}

/// Gives a tunnel its rules, table and records.
fn complete(mut tunnel: Tunnel, fitted: fit::Fitted, dns: Option<DnsGoal>) -> Tunnel {
    let desired = Arc::make_mut(&mut tunnel.desired);
    desired.rules = fitted.rules;
    desired.claimed = fitted.claimed;
    desired.awaits_proxy = fitted.awaits_proxy;
    if fitted.needs_proxy {
        desired.proxied_hostnames = fitted.table.served_hostnames().cloned().collect();
    }
    if fitted.awaits_proxy {
        desired.awaited_paths = lower::awaited_paths(&fitted.table);
    }
    tunnel.needs_proxy = fitted.needs_proxy;
    tunnel.dns = dns;
    tunnel.table = Arc::new(fitted.table);
    if let Some(connector) = &mut tunnel.connector {
        connector.carries_grpc = fitted.carries_grpc;
    }
    tunnel
}
