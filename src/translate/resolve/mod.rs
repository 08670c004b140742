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
mod service;
mod users;

use std::collections::BTreeSet;

use self::{
    context::Context,
    gateway::{class, listener_set, tunnel},
    policy::tls_policy::Policies,
    service::expose::Exposure,
};
pub use self::{
    context::Reads,
    gateway::{
        Departed, Gateway, Gateways, OptionalField, Stored,
        class::Classes,
        listener::{Listener, ListenerId},
        listener_set::ListenerSet,
        tunnel::TunnelGroup,
        version::BundleVersion,
    },
    ingress::{Effect, Review, review_of, reviews},
    policy::{
        login::Claim,
        tls_policy::{Ancestor, Demand, PolicyUse},
    },
    private_route::{PrivateRoute, PrivateState},
    route::{
        Parent, Route,
        attachment::Attachment,
        binding::{Binding, PlainHttp},
        concerns_us, missing_parent,
    },
    service::expose,
};
use super::{memory::Memory, options::Options, plane::Plane, settings::ClassSettings};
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
    /// The frozen Gateways, and those of a sibling instance.
    pub unjudged: Vec<Name>,
    pub exposure: Exposure,
    pub reads: Reads,
    pub memory: Memory,
}

impl Resolved {
    pub fn tunnel_of(&self, gateway: &Name) -> Option<&TunnelGroup> {
        self.tunnels.get(self.gateways.get(gateway)?.group?)
    }

    fn class_of(&self, gateway: &Name) -> Option<&ClassSettings> {
        self.gateways.get(gateway)?.settings.as_deref()
    }

    /// That of a Gateway's tunnel, or of its class if it has none.
    pub fn plane(&self, gateway: &Name) -> Plane {
        match self.tunnel_of(gateway) {
            Some(group) => group.tunnel.desired.plane,
            None => self.class_of(gateway).map_or(Plane::Proxy, |it| it.plane),
        }
    }

    /// Both a Gateway's class and the one that governs its tunnel must consent to Access applications.
    pub fn class_without_access(&self, gateway: &Name) -> Option<&Name> {
        let governing = self.tunnel_of(gateway).map(|it| &*it.settings);
        let mut classes = self.class_of(gateway).into_iter().chain(governing);
        Some(&classes.find(|it| !it.spec.access.enabled)?.class)
    }

    /// The namespaces that have a route on a frozen Gateway, and so are not known to have given a name up.
    pub fn unjudged_tenants(&self) -> BTreeSet<&str> {
        let is_frozen = |(_, parent): &(_, Parent)| matches!(parent, Parent::Frozen(_));
        let routes = self
            .routes
            .iter()
            .filter(|it| it.parents.iter().any(is_frozen));
        routes
            .map(|it| self.exposure.owner_of(&it.key).namespace())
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
    let found = route::resolve(&cx, &gateways, &exposure, former, &mut policies);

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
        memory: remember::in_use(memory, &gateways, &found.routes),
        reads: cx.into_reads(),
        classes,
        gateways,
        tunnels,
        routes: found.routes,
        bindings: found.bindings,
        unjudged_bindings: found.unjudged,
        exposure,
    }
}

fn guard_policies(cx: &Context<'_>) -> Vec<(Key, Vec<Key>, Option<Problem>)> {
    let mut all = Vec::new();
    let mut add = |kind, name, targets: &[TargetRef], problem| {
        let targets = targets.iter().filter_map(|target| target.key(name));
        all.push((Key::new(kind, name), targets.collect(), problem));
    };
    for (name, it) in &cx.snapshot.access_policies {
        let problem = cx.logins.problem(name);
        add(Kind::AccessPolicy, name, &it.spec.target_refs, problem);
    }
    for (name, it) in &cx.snapshot.traffic_policies {
        let problem = cx.traffic.problem(name);
        add(Kind::TrafficPolicy, name, &it.spec.target_refs, problem);
    }
    all
}
