//! Routes. Each parentRef that leads to a Gateway of ours is judged on its own, as one [`Binding`]. So is each
//! rule of an Ingress.

pub mod attachment;
pub mod binding;
mod filter;
mod matches;
pub mod rule;
mod stream;
mod timing;

use std::sync::Arc;

use self::{
    binding::{Binding, PlainHttp},
    rule::RuleResolver,
};
use super::{
    context::Context,
    gateway::{Gateway, Gateways, tunnel::TunnelGroup},
    ingress::{self, Ingresses},
    policy::tls_policy::Policies,
    service::expose::Exposure,
};
use crate::{
    api::{
        AnyObject, Key, Kind, Name, Object, Reference,
        finding::{Findings, Part, Problem, Reason},
        ingress::IngressSpec,
        route::RouteSpec,
        snapshot::Snapshot,
    },
    routing::{Hostname, Match},
    translate::{memory::Memory, options::Options, settings::ClassSettings},
};

/// A route that names a Gateway of ours, or once did.
pub struct Route {
    pub key: Key,
    pub parents: Vec<(Arc<Reference>, Parent)>,
}

pub enum Parent {
    /// It has a [`Binding`].
    Bound,
    /// The Gateway's class has no valid settings, so nothing can be judged.
    Frozen(Problem),
    /// The Gateway is served by an instance that has our controller name and another class.
    Sibling,
    /// An IngressClass of ours leads to no Gateway of ours.
    Missing(Problem),
}

/// A parentRef, with its Gateway unless that is a sibling instance's.
type NamedParent<'a> = (&'a Arc<Reference>, Option<&'a Gateway>);

enum Source<'a> {
    Route(&'a Object<RouteSpec>, Vec<NamedParent<'a>>),
    Ingress(&'a Object<IngressSpec>),
}

pub struct Routes {
    pub routes: Vec<Route>,
    pub bindings: Vec<Binding>,
    pub unjudged: Vec<Binding>,
}

/// Finds the settings for a route whose own class has none.
#[derive(Clone, Copy)]
pub struct FormerClasses<'a> {
    pub tunnels: &'a [TunnelGroup],
    pub memory: &'a Memory,
}

impl FormerClasses<'_> {
    /// Those of a tunnel that has served one of its hostnames, and may have to go on.
    fn of(self, binding: &Binding) -> Arc<ClassSettings> {
        let has_served_it = |group: &&TunnelGroup| {
            let known = self.memory.of_tunnel(&group.tunnel.key);
            let past = known.and_then(|known| known.past.as_ref());
            past.is_some_and(|past| binding.served_hostnames().any(|name| past.has(name)))
        };
        let group = self.tunnels.iter().find(has_served_it);
        group
            .map(|group| group.settings.clone())
            .unwrap_or_default()
    }
}

/// Oldest first, but a route that is being deleted yields to all others.
pub fn resolve<'a>(
    cx: &Context<'a>,
    gateways: &Gateways,
    exposure: &Exposure,
    former: FormerClasses<'_>,
    policies: &mut Policies<'a>,
) -> Routes {
    let controller = cx.options.quoted_controller();
    let mut ours = Vec::new();
    for (kind, object) in cx.snapshot.routes() {
        let parents = named_parents(cx, gateways, object);
        if !parents.is_empty()
            || object.status_mentions(&controller)
            || missing_parent(cx.snapshot, object).is_some()
        {
            ours.push((kind, &object.meta, Source::Route(object, parents)));
        }
    }
    for object in cx.snapshot.ingresses.values() {
        if has_our_class(cx.snapshot, cx.options, object) || has_our_address(object, gateways) {
            ours.push((Kind::Ingress, &object.meta, Source::Ingress(object)));
        }
    }
    ours.sort_by_key(|(kind, meta, _)| (meta.deleting, meta.seniority(), *kind));

    let ingresses = Ingresses::new(cx.snapshot, cx.options);
    let mut binder = Binder {
        cx,
        exposure,
        former,
        policies,
        found: Routes {
            routes: Vec::with_capacity(ours.len()),
            bindings: Vec::with_capacity(ours.len()),
            unjudged: Vec::new(),
        },
    };
    for (kind, meta, source) in ours {
        let mut route = Route {
            key: Key::new(kind, &meta.name),
            parents: Vec::with_capacity(1),
        };
        let has_status = match source {
            Source::Route(object, parents) => {
                binder.add_route(&mut route, object, parents);
                !route.parents.is_empty() || object.status_mentions(&controller)
            }
            Source::Ingress(object) => {
                binder.add_ingress(&mut route, object, &ingresses, gateways);
                true
            }
        };
        binder.found.routes.extend(has_status.then_some(route));
    }
    let mut found = binder.found;
    let all = found.bindings.iter_mut().chain(&mut found.unjudged);
    ingress::apply_host_filters(all.collect(), former.tunnels);
    found
}

/// A parent that does not exist, or is being deleted. It may have been ours, so the route's guards hold.
pub fn missing_parent<'a>(
    snapshot: &Snapshot,
    route: &'a Object<RouteSpec>,
) -> Option<&'a Arc<Reference>> {
    route.spec.parent_refs.iter().find(|parent| {
        let gateway = snapshot.gateway_of(parent, route.meta.name.namespace());
        let found = gateway.and_then(|name| snapshot.gateways.get(&name));
        (parent.names(Kind::Gateway) || parent.names(Kind::ListenerSet))
            && found.is_none_or(|it| it.meta.deleting)
    })
}

/// Whether an Ingress is ours to serve, or may have an address that is ours to take back.
pub fn concerns_us(snapshot: &Snapshot, options: &Options, ingress: &Object<IngressSpec>) -> bool {
    ingress.is_written_by_us || has_our_class(snapshot, options, ingress)
}

fn has_our_class(snapshot: &Snapshot, options: &Options, ingress: &Object<IngressSpec>) -> bool {
    snapshot
        .class_of(ingress)
        .is_some_and(|class| class.spec.controller == options.controller)
}

/// Another installation writes under our name, and another controller may use our tunnel, so both must hold.
fn has_our_address(ingress: &Object<IngressSpec>, gateways: &Gateways) -> bool {
    let mut tunnels = gateways.values().filter_map(Gateway::address);
    ingress.is_written_by_us && tunnels.any(|tunnel| ingress.status_mentions(&tunnel.to_string()))
}

/// The distinct parentRefs that lead to a live Gateway of ours, or one of a sibling instance.
fn named_parents<'a>(
    cx: &Context<'_>,
    gateways: &'a Gateways,
    route: &'a Object<RouteSpec>,
) -> Vec<NamedParent<'a>> {
    let mut found: Vec<NamedParent<'_>> = Vec::new();
    let namespace = route.meta.name.namespace();
    for reference in &route.spec.parent_refs {
        let Some(name) = cx.snapshot.gateway_of(reference, namespace) else {
            continue;
        };
        let gateway = live(gateways, &name);
        let is_repeated = found.iter().any(|(seen, _)| *seen == reference);
        if (gateway.is_some() || cx.is_siblings(&name)) && !is_repeated {
            found.push((reference, gateway));
        }
    }
    found
}

fn live<'a>(gateways: &'a Gateways, name: &Name) -> Option<&'a Gateway> {
    gateways.get(name).filter(|gateway| !gateway.is_leaving)
}

struct Binder<'a, 'b> {
    cx: &'b Context<'a>,
    exposure: &'b Exposure,
    former: FormerClasses<'b>,
    policies: &'b mut Policies<'a>,
    found: Routes,
}

/// What a route asks of one parent.
struct Bid<'a> {
    object: &'a AnyObject,
    hostnames: &'a [String],
    reference: &'a Arc<Reference>,
    /// Absent where the parent is missing.
    gateway: Option<&'a Gateway>,
}

impl<'a> Binder<'a, '_> {
    fn add_route(
        &mut self,
        route: &mut Route,
        object: &Object<RouteSpec>,
        parents: Vec<NamedParent<'_>>,
    ) {
        let cx = self.cx;
        let rules = |policies: &mut Policies<'a>, class: &ClassSettings, binding: &mut Binding| {
            add_rules(cx, policies, class, &object.spec, binding);
        };
        let bid = |reference, gateway| Bid {
            object,
            hostnames: &object.spec.hostnames,
            reference,
            gateway,
        };
        for (reference, gateway) in parents {
            match gateway {
                Some(_) => self.bind(route, &bid(reference, gateway), rules),
                None => route.parents.push((reference.clone(), Parent::Sibling)),
            }
        }
        if let Some(reference) = missing_parent(cx.snapshot, object) {
            self.bind(route, &bid(reference, None), rules);
        }
    }

    /// One that only has our address is left with no parent.
    fn add_ingress(
        &mut self,
        route: &mut Route,
        object: &Object<IngressSpec>,
        ingresses: &Ingresses<'_>,
        gateways: &Gateways,
    ) {
        let cx = self.cx;
        let Some(own) = ingresses.get(&object.meta.name) else {
            return;
        };
        let class = own.class;
        let name = class.spec.gateway();
        let gateway = name.as_ref().and_then(|name| live(gateways, name));
        let is_siblings =
            gateway.is_none() && name.as_ref().is_some_and(|name| cx.is_siblings(name));
        if gateway.is_none() && !is_siblings {
            let parent = Parent::Missing(no_gateway(&class.meta.name, name.as_ref()));
            route.parents.push((Arc::default(), parent));
        }
        let reference = &Arc::new(Reference::to(Kind::Gateway, &name.unwrap_or_default()));
        for site in ingress::sites(ingresses, own) {
            if is_siblings {
                route.parents.push((reference.clone(), Parent::Sibling));
                continue;
            }
            let hostnames = &site.hostnames();
            let bid = Bid {
                object,
                hostnames,
                reference,
                gateway,
            };
            self.bind(route, &bid, |policies, class, binding| {
                site.add_rules(cx, policies, class, binding)
            });
            let has_proxy = gateway
                .and_then(|it| it.settings.as_ref())
                .is_none_or(|it| it.has_proxy());
            if let Some(twin) = site.twin().filter(|_| has_proxy) {
                let hostnames = &[twin];
                self.bind(route, &Bid { hostnames, ..bid }, |_, _, binding| {
                    site.add_twin_rule(binding)
                });
            }
        }
    }

    /// Rules are resolved even for a route that is refused, since `ResolvedRefs` does not depend on `Accepted`.
    fn bind(
        &mut self,
        route: &mut Route,
        bid: &Bid<'_>,
        add_rules: impl Fn(&mut Policies<'a>, &ClassSettings, &mut Binding),
    ) {
        let mut binding = self.attach(&route.key, bid);
        if let Some(class) = bid.gateway.and_then(|gateway| gateway.settings.as_ref()) {
            route.parents.push((bid.reference.clone(), Parent::Bound));
            add_rules(self.policies, class, &mut binding);
            return self.found.bindings.push(binding);
        }
        if let Some(freeze) = bid.gateway.and_then(|gateway| gateway.freeze.clone()) {
            let parent = Parent::Frozen(freeze);
            route.parents.push((bid.reference.clone(), parent));
        }
        add_rules(self.policies, &self.former.of(&binding), &mut binding);
        self.found.unjudged.push(binding);
    }

    /// A binding with no rules yet.
    fn attach(&self, route: &Key, bid: &Bid<'_>) -> Binding {
        let mut degraded = Findings::default();
        let hostnames = valid_hostnames(route, bid.hostnames, &mut degraded);
        let attached = match (&bid.object.unreadable, degraded.iter().next(), bid.gateway) {
            (Some(why), ..) => Err(Problem::unsupported(why)),
            (None, Some(bad_hostname), _) if hostnames.is_empty() => {
                Err(bad_hostname.problem.clone())
            }
            (None, _, Some(gateway)) => {
                attachment::attach(self.cx, route, &hostnames, bid.reference, gateway)
            }
            (None, _, None) => Ok(Vec::new()),
        };
        let (attachments, refusal) = match attached {
            Ok(attachments) => (attachments, None),
            Err(problem) => (Vec::new(), Some(problem)),
        };
        let gateway = bid.gateway;
        Binding {
            route: route.clone(),
            owner: self.exposure.owner_of(route).clone(),
            age: self.found.bindings.len() + self.found.unjudged.len(),
            gateway: gateway.map(|it| it.name.clone()).unwrap_or_default(),
            client_certificate: gateway.and_then(|it| it.client_certificate.clone()),
            tunnel: gateway.and_then(|it| it.group),
            hostnames,
            attachments,
            plain_http: PlainHttp::AsListenersSay,
            rules: Vec::new(),
            lost_matches: Vec::new(),
            claims: Vec::new(),
            traffic_policies: Vec::new(),
            host_filters: Vec::new(),
            location_guards: Vec::new(),
            closed: Vec::new(),
            awaits_proxy: false,
            placed_under: Vec::new(),
            shadowed_by: Vec::new(),
            refusal,
            dropped: Findings::default(),
            unresolved: Findings::default(),
            degraded,
        }
    }
}

fn add_rules<'a>(
    cx: &Context<'a>,
    policies: &mut Policies<'a>,
    class: &ClassSettings,
    spec: &RouteSpec,
    binding: &mut Binding,
) {
    let written = spec.rules_or_default(binding.route.kind);
    binding.rules.reserve_exact(written.len());
    for (index, written) in written.iter().enumerate() {
        let rule = RuleResolver::new(cx, policies, class, binding, index).resolve(written);
        if rule.matches.len() < written.matches.len() {
            binding.lost_matches.push((index, Match::whole_host()));
        }
        binding.rules.push(Arc::new(rule));
    }
}

fn no_gateway(class: &Name, gateway: Option<&Name>) -> Problem {
    let cause = match gateway {
        Some(name) => format!("Gateway {name} does not exist, or is not ours"),
        None => "it names no Gateway".to_owned(),
    };
    let cure =
        "give its parameters the apiGroup, kind, scope, namespace and name of one of our Gateways";
    Problem::new(Reason::GatewayNotFound, cause)
        .within(format_args!("IngressClass {class}"))
        .cure(cure)
}

fn valid_hostnames(route: &Key, written: &[String], degraded: &mut Findings) -> Vec<Hostname> {
    if written.is_empty() {
        return vec![Hostname::default()];
    }
    let mut valid = Vec::with_capacity(written.len());
    for text in written {
        match Hostname::parse(text) {
            Ok(hostname) => valid.push(hostname),
            Err(why) => degraded.add(route, Part::Whole, Problem::unsupported(why)),
        }
    }
    valid
}
