//! The first stage: follows every reference in the snapshot, and judges each object by itself.
//!
//! Classes hold Gateways, Gateways hold listeners and use a tunnel, and each parentRef of a route that
//! names one of them is a [`Binding`]. What it returns borrows nothing from the snapshot.

mod ask;
mod certificate;
mod context;
mod gateway;
mod ingress;
mod nginx;
mod policy;
mod private_route;
mod remember;
mod route;
pub mod service;
mod users;

use std::collections::BTreeSet;

use self::gateway::{class, listener_set, tunnel};
pub use context::Reads;
pub use gateway::class::Classes;
pub use gateway::listener::{Listener, ListenerId};
pub use gateway::listener_set::ListenerSet;
pub use gateway::tunnel::TunnelGroup;
pub use gateway::version::BundleVersion;
pub use gateway::{Departed, Gateway, Gateways, OptionalField, Stored};
pub use ingress::{Effect, Review, reviews};
pub use policy::login::Claim;
pub use policy::tls_policy::{Ancestor, Demand, PolicyUse};
pub use private_route::{PrivateRoute, PrivateState};
pub use route::attachment::Attachment;
pub use route::binding::{Binding, PlainHttp};
pub use route::{Parent, Route, concerns_us, missing_parent};
pub use service::expose;

use self::{context::Context, policy::tls_policy::Policies, service::expose::Exposure};
use super::{memory::Memory, options::Options, plane::Plane};
use crate::api::{
    Key, Kind, Name, finding::Problem, identity::TunnelId, policy::TargetRef, snapshot::Snapshot,
};

pub struct Resolved {
    pub version: BundleVersion,
    pub classes: Classes,
    pub gateways: Gateways,
    pub departed: Vec<Departed>,
    pub orphaned_sets: Vec<(Key, Problem)>,
    /// Sorted by key.
    pub tunnels: Vec<TunnelGroup>,
    pub held: BTreeSet<TunnelId>,
    /// In the order that breaks ties.
    pub routes: Vec<Route>,
    /// One for each [`Parent::Bound`] of `routes`, in the same order.
    pub bindings: Vec<Binding>,
    /// Those of the routes whose parent is frozen or missing. They get no status, but their guards hold, and
    /// a tunnel that they are leaving serves them on.
    pub unjudged_bindings: Vec<Binding>,
    pub private_routes: Vec<PrivateRoute>,
    pub policies: Vec<PolicyUse>,
    /// Each AccessPolicy and TrafficPolicy, with its targets and why it is not valid.
    pub guard_policies: Vec<(Key, Vec<Key>, Option<Problem>)>,
    pub unjudged: Vec<Name>,
    pub exposure: Exposure,
    pub reads: Reads,
    pub memory: Memory,
}

impl Resolved {
    /// That of a Gateway's tunnel, or of its class if it has none.
    pub fn plane(&self, gateway: &Name) -> Plane {
        let gateway = self.gateways.get(gateway);
        let of_tunnel = gateway.and_then(|it| self.tunnels.get(it.group?));
        let of_class = || Some(gateway?.settings.as_ref()?.plane);
        of_tunnel
            .map(|group| group.tunnel.desired.plane)
            .or_else(of_class)
            .unwrap_or_default()
    }

    /// The namespaces that have a route on a frozen Gateway, and so are not known to have given a name up.
    pub fn unjudged_tenants(&self) -> BTreeSet<&str> {
        let is_frozen = |route: &&Route| {
            route
                .parents
                .iter()
                .any(|(_, parent)| matches!(parent, Parent::Frozen(_)))
        };
        let routes = self.routes.iter().filter(is_frozen);
        routes
            .map(|route| {
                self.exposure
                    .service_of(&route.key)
                    .unwrap_or(&route.key.name)
                    .namespace()
            })
            .collect()
    }
}

pub fn resolve(snapshot: &Snapshot, options: &Options, memory: &Memory) -> Resolved {
    let cx = Context::new(snapshot, options);
    let exposure = expose::plan(&cx);
    let classes = class::resolve(&cx, memory);
    let memory = &remember::with_settings(memory, &classes, snapshot);
    let mut gateways = gateway::resolve(&cx, &classes, memory);
    let tunnels = tunnel::group(&cx, &classes, &gateways, memory);
    for gateway in gateways.values_mut() {
        gateway.group = tunnel::index_of(&tunnels, gateway);
    }
    let mut policies = Policies::new(&cx);
    let former = route::FormerClasses {
        tunnels: &tunnels,
        memory,
    };
    let route::Routes {
        routes,
        bindings,
        unjudged: unjudged_bindings,
    } = route::resolve(&cx, &gateways, &exposure, former, &mut policies);

    let unjudged = gateway::unjudged(&cx, &gateways);
    Resolved {
        version: BundleVersion::of(snapshot),
        departed: gateway::departed(&cx, &gateways),
        orphaned_sets: listener_set::orphans(&cx),
        held: tunnel::held(&tunnels, &gateways),
        policies: policies.uses(&cx, &gateways, &unjudged),
        guard_policies: guard_policies(&cx),
        private_routes: private_route::resolve(&cx, &gateways, &tunnels),
        unjudged,
        memory: remember::in_use(memory, &gateways, &routes),
        reads: cx.into_reads(),
        classes,
        gateways,
        tunnels,
        routes,
        bindings,
        unjudged_bindings,
        exposure,
    }
}

fn guard_policies(cx: &Context<'_>) -> Vec<(Key, Vec<Key>, Option<Problem>)> {
    let entry = |kind, name, targets: &[TargetRef], problem| {
        let targets = targets.iter().filter_map(|target| target.key(name));
        (Key::new(kind, name), targets.collect(), problem)
    };
    let access = cx.snapshot.access_policies.iter();
    let access = access.map(|(name, it)| {
        entry(
            Kind::AccessPolicy,
            name,
            &it.spec.target_refs,
            cx.logins.problem(name),
        )
    });
    let traffic = cx.snapshot.traffic_policies.iter();
    let traffic = traffic.map(|(name, it)| {
        entry(
            Kind::TrafficPolicy,
            name,
            &it.spec.target_refs,
            cx.traffic.problem(name),
        )
    });
    access.chain(traffic).collect()
}
