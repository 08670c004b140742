//! Turns a [`Snapshot`] into desired tunnels, reports for status, and owned objects.
//!
//! It has no client, clock or log, and it cannot fail: a user's mistake is a finding. Only the first stage
//! sees the snapshot.
//!
//! | Stage | Gives |
//! |---|---|
//! | `resolve` | Classes, Gateways, tunnels, and a binding with typed rules for each parent of each route |
//! | `cloudflared::restrict` | On a direct tunnel, only what cloudflared can serve |
//! | `rank::{ownership, streams}` | The holder of each hostname that cannot be shared |
//! | `access` | Access applications, and a guard or a 503 on each rule that an AccessPolicy claims |
//! | `assemble` | Each tunnel's table and rules, by way of `moves`, `rank`, `guards`, `cloudflared` and `limits` |
//! | `dns`, `private`, `report` | The tunnel of each record and private route, and what each status says |
//!
//! Restricting comes before ranking, since what is not served must neither claim a hostname nor hide another
//! route's match.

mod access;
#[cfg(test)]
mod agreement;
mod assemble;
mod cloudflared;
pub mod connector;
mod desired;
mod dns;
mod guards;
mod limits;
pub mod logins;
mod memory;
mod moves;
mod options;
mod pattern;
mod plane;
mod private;
mod rank;
mod report;
mod resolve;
mod settings;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

pub use access::{Application, Use};
pub use cloudflared::origin_defaults;
pub use desired::{
    Desired, DnsGoal, Failover, GatewayPhase, Hold, Leaving, Member, Tunnel, TunnelKey, Zones,
};
pub use memory::{Admissions, Holders, Memory, Past, TunnelMemory};
pub use options::{DefaultGateway, EnvClass, Options, ProxyUse};
pub use pattern::path_pattern;
pub use plane::{NoProxy, Plane};
pub use report::{
    ClassReport, ConfigReport, GatewayReport, GatewayState, GuardPolicyReport, ParentReport,
    ParentState, PolicyReport, Publication, RouteReport, SetReport,
};
pub use resolve::{
    BundleVersion, Departed, Effect, PrivateRoute, PrivateState, Reads, Review, concerns_us,
    expose, missing_parent, review_of, reviews,
};
pub use settings::{ClassSettings, Target};

use self::{
    access::Protection,
    assemble::Assembly,
    cloudflared::Restriction,
    logins::Domain,
    resolve::{Binding, Resolved},
};
use crate::{
    api::{Key, identity::TunnelId, snapshot::Snapshot},
    routing::Hostname,
};

#[derive(Default)]
pub struct Translation {
    pub tunnels: Vec<Tunnel>,
    /// The tunnels that have lost their Gateways, with what is moving off them.
    pub vacated: BTreeMap<TunnelId, Arc<Desired>>,
    /// Tunnels that nothing may touch, whether or not they are among `tunnels`.
    pub held: BTreeSet<TunnelId>,
    /// The hostnames of the routes that wait for a frozen Gateway, or for the proxy.
    pub waiting: Arc<BTreeSet<Hostname>>,
    /// The routes that have a guard and a missing parent, and perhaps no status.
    pub unparented: BTreeSet<Key>,
    pub classes: Vec<ClassReport>,
    pub configs: Vec<ConfigReport>,
    pub gateways: Vec<GatewayReport>,
    pub departed: Vec<Departed>,
    /// The ListenerSets whose Gateway has gone.
    pub orphaned_sets: Vec<SetReport>,
    pub routes: Vec<RouteReport>,
    pub private_routes: Vec<PrivateRoute>,
    pub policies: Vec<PolicyReport>,
    pub guard_policies: Vec<GuardPolicyReport>,
    pub applications: BTreeMap<Domain, Application>,
    /// The applications of rules that are not served now, each with its policy's namespace.
    pub dormant_applications: BTreeMap<Domain, String>,
    pub exposure: expose::Exposure,
    pub reads: Reads,
    /// What the next translation should be given.
    pub memory: Memory,
}

impl Translation {
    /// Of each tunnel whose id is known, in use or vacated.
    pub fn desired(&self) -> impl Iterator<Item = (&TunnelId, &Arc<Desired>)> {
        let in_use = self.tunnels.iter();
        in_use
            .filter_map(|it| Some((it.key.id()?, &it.desired)))
            .chain(&self.vacated)
    }

    pub fn desired_of(&self, id: &TunnelId) -> Option<&Arc<Desired>> {
        self.desired()
            .find_map(|(own, desired)| (own == id).then_some(desired))
    }

    /// Tells the memory what each tunnel is to serve. One that is held serves what it did before.
    fn note_tunnels(&mut self) {
        let mut known = std::mem::take(&mut self.memory.tunnels);
        for (id, desired) in self.desired().filter(|(id, _)| !self.held.contains(id)) {
            known.entry(id.clone()).or_default().note(desired);
        }
        self.memory.tunnels = known;
    }
}

pub fn translate(snapshot: &Snapshot, options: &Options, memory: &Memory) -> Translation {
    let mut resolved = resolve::resolve(snapshot, options, memory);
    let (mut bindings, mut waiting) = restrict(&mut resolved);
    let owners = rank::claim_hostnames(&mut bindings, &resolved.tunnels, &memory.holders.exclusive);
    rank::yield_to_older_routes(&mut bindings);
    let protection = protect(&mut bindings, &mut waiting, &mut resolved, options, memory);
    private::assign(&mut resolved);

    let guards = guards::all(&bindings, &waiting, &memory.admissions);
    let unparented = guards.iter().filter(|it| it.binding.tunnel.is_none());
    let unparented = unparented.map(|it| it.binding.route.clone()).collect();
    let (mut assemblies, vacated) = assemble::tunnels(
        &resolved, &bindings, &waiting, &guards, &owners, options, memory,
    );
    assemble::note_placements(&mut bindings, &mut assemblies);

    let dns = dns::dns_names(&resolved, &bindings, &memory.holders.records);
    let admissions = guards::remember(&bindings, &waiting, &memory.admissions, &dns);
    let mut holders = Holders {
        records: dns.holders,
        exclusive: owners.holders,
    };
    holders.keep(&memory.holders, &resolved.unjudged_tenants());

    let desired: Vec<&Desired> = assemblies.iter().map(|it| &it.desired).collect();
    let gateways = report::gateways(&resolved, &bindings, &desired);
    let guard_policies = report::guard_policies(&resolved, &bindings, protection.uses);
    let routes = report::routes(resolved.routes, bindings);
    let mut exposure = resolved.exposure;
    report::repeat_refusals_on_services(&routes, &mut exposure);
    let tunnels = resolved.tunnels.into_iter().zip(assemblies).zip(dns.goals);
    let tunnels = tunnels.map(|((group, assembly), dns)| complete(group.tunnel, assembly, dns));
    let waiting = waiting.iter().flat_map(Binding::served_hostnames);
    let orphaned_sets = resolved.orphaned_sets.into_iter().map(report::orphaned_set);
    let mut translation = Translation {
        tunnels: tunnels.collect(),
        vacated,
        held: resolved.held,
        waiting: Arc::new(waiting.cloned().collect()),
        unparented,
        classes: report::classes(&resolved.classes, &resolved.version),
        configs: report::configs(&resolved.classes),
        gateways,
        departed: resolved.departed,
        orphaned_sets: orphaned_sets.collect(),
        routes,
        private_routes: resolved.private_routes,
        policies: report::policies(resolved.policies),
        guard_policies,
        applications: protection.applications,
        dormant_applications: protection.dormant,
        exposure,
        reads: resolved.reads,
        memory: Memory {
            holders: Arc::new(holders),
            admissions: Arc::new(admissions),
            ..resolved.memory
        },
    };
    translation.note_tunnels();
    translation
}

/// Cuts each binding down to what its tunnel serves. Also gives those that wait, whole.
fn restrict(resolved: &mut Resolved) -> (Vec<Binding>, Vec<Binding>) {
    let mut bindings = std::mem::take(&mut resolved.bindings);
    let mut waiting = std::mem::take(&mut resolved.unjudged_bindings);
    for binding in &mut bindings {
        let plane = resolved.plane(&binding.gateway);
        let whole = (plane.awaits_proxy() && binding.is_accepted()).then(|| binding.clone());
        if cloudflared::restrict(binding, plane) == Restriction::Lossy {
            binding.awaits_proxy = whole.is_some();
            waiting.extend(whole);
        }
    }
    (bindings, waiting)
}

/// Puts logins on routes and private routes. Those that wait keep the ones that they had.
fn protect(
    bindings: &mut [Binding],
    waiting: &mut [Binding],
    resolved: &mut Resolved,
    options: &Options,
    memory: &Memory,
) -> Protection {
    let mut protection = access::protect(bindings, resolved, options, memory);
    access::protect_private_routes(resolved, &mut protection, options, memory);
    for binding in waiting {
        access::protect_as_last_known(binding, &memory.applications);
    }
    protection
}

fn complete(mut tunnel: Tunnel, assembly: Assembly, dns: Option<DnsGoal>) -> Tunnel {
    if let Some(connector) = &mut tunnel.connector {
        connector.carries_grpc = assembly.carries_grpc;
    }
    Tunnel {
        desired: Arc::new(assembly.desired),
        dns,
        ..tunnel
    }
}
