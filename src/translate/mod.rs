//! Turns a [`Snapshot`] into desired tunnels, reports for status, and owned objects.
//!
//! It has no client, clock or log, and it cannot fail: a user's mistake is a [`Problem`], which reaches traffic and
//! status as one value. Classes hold Gateways, Gateways hold listeners, and each parentRef of a route is one
//! `Binding`. The bindings of a tunnel become its rule table.

mod attachment;
mod backend;
mod class;
mod condition;
pub mod connector;
mod context;
mod desired;
mod dns;
pub mod expose;
mod gateway;
mod listener;
mod options;
mod origin;
pub mod owned;
mod precedence;
mod report;
mod route;
mod rule;
mod support;
mod table;
mod tls_policy;
mod tunnel;
mod version;

use std::collections::BTreeSet;

pub use class::{ClassSettings, Target};
pub use condition::{Condition, Problem, Truth, kinds, list};
pub use context::Reads;
pub use desired::{Desired, DnsGoal, Peers, Provisioned, Tunnel, TunnelKey};
pub use options::{DefaultGateway, EnvClass, Memory, Options};
pub use precedence::PathMatch;
pub use report::*;
pub use route::{matches_of, rules_of};
pub use support::path_match;
pub use version::BundleVersion;

use self::{context::Context, expose::Exposure, tls_policy::Policies};
use crate::{api::Name, identity::TunnelId, snapshot::Snapshot};

#[derive(Default)]
pub struct Translation {
    pub tunnels: Vec<Tunnel>,
    /// Tunnels that nothing may touch, whether or not they are among `tunnels`.
    pub held: BTreeSet<TunnelId>,
    pub classes: Vec<ClassReport>,
    pub configs: Vec<ConfigReport>,
    pub gateways: Vec<GatewayReport>,
    /// Gateways that have our finalizer, though their class is not ours.
    pub strays: Vec<Name>,
    pub routes: Vec<RouteReport>,
    pub policies: Vec<PolicyReport>,
    pub exposure: Exposure,
    pub reads: Reads,
    /// What the next translation should be given.
    pub memory: Memory,
}

pub fn translate(snapshot: &Snapshot, options: &Options, memory: &Memory) -> Translation {
    let cx = Context::new(snapshot, options);
    let exposure = expose::plan(&cx);
    let classes = class::resolve(&cx);
    let gateways = gateway::resolve(&cx, &classes, memory);
    let mut tunnels = tunnel::group(&cx, &classes, &gateways);
    let mut policies = Policies::new(snapshot);
    let mut routes = route::bind(&cx, &gateways, &tunnels, &exposure, &mut policies);
    tunnel::fill(&cx, &mut tunnels, &mut routes);
    let held = tunnel::held(&tunnels, &gateways);
    let memory = memory.next(&classes, &gateways);
    dns::assign(&mut tunnels, &routes, &gateways, &held, &memory);

    let mut translation = Translation {
        gateways: gateway::report(&gateways, &tunnels, &routes),
        strays: gateway::strays(&cx, &gateways),
        routes: routes.into_iter().map(route::Route::report).collect(),
        tunnels: tunnels.into_iter().map(|group| group.tunnel).collect(),
        policies: policies.report(&cx, &gateways),
        configs: class::report_configs(&classes),
        classes: class::report(&cx, &classes),
        reads: cx.into_reads(),
        held,
        exposure,
        memory,
    };
    translation.exposure.relay_refusals(&translation.routes);
    translation
}
