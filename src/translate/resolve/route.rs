//! Routes. Each parentRef that leads to a Gateway of ours is judged on its own, as one [`Binding`]. So is each
//! rule of an Ingress.

use std::sync::Arc;

use super::{
    attachment,
    binding::{Binding, PlainHttp},
    context::Context,
    expose::Exposure,
    gateway::{Gateway, Gateways},
    ingress,
    rule::RuleResolver,
    tls_policy::Policies,
};
use crate::{
    api::{AnyObject, Key, Kind, Name, Object, Reference, ingress::IngressSpec, route::RouteSpec},
    finding::{Findings, Part, Problem, Reason},
    routing::{Hostname, Match},
    snapshot::Snapshot,
    translate::{options::Options, settings::ClassSettings},
};

/// A route that names a Gateway of ours, or once did.
pub struct Route {
    pub key: Key,
    pub parents: Vec<(Arc<Reference>, Parent)>,
    /// Those that it would have on its frozen Gateways.
    pub frozen_hostnames: Vec<Hostname>,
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

/// Oldest first, but a route that is being deleted yields to all others.
pub fn resolve<'a>(
    cx: &Context<'a>,
    gateways: &Gateways,
    exposure: &Exposure,
    policies: &mut Policies<'a>,
) -> (Vec<Route>, Vec<Binding>) {
    let controller = cx.options.quoted_controller();
    let mut ours = Vec::new();
    for (kind, object) in cx.snapshot.routes() {
        let parents = named_parents(cx, gateways, object);
        if !parents.is_empty() || object.status_mentions(&controller) {
            ours.push((kind, &object.meta, Source::Route(object, parents)));
        }
    }
    for object in cx.snapshot.ingresses.values() {
        if has_our_class(cx.snapshot, cx.options, object) || has_our_address(object, gateways) {
            ours.push((Kind::Ingress, &object.meta, Source::Ingress(object)));
        }
    }
    ours.sort_by_key(|(kind, meta, _)| (meta.deleting, meta.seniority(), *kind));

    let mut routes = Vec::with_capacity(ours.len());
    let mut binder = Binder {
        cx,
        exposure,
        policies,
        bindings: Vec::with_capacity(ours.len()),
    };
    for (kind, meta, source) in ours {
        let mut route = Route {
            key: Key::new(kind, &meta.name),
            parents: Vec::with_capacity(1),
            frozen_hostnames: Vec::new(),
        };
        match source {
            Source::Route(object, parents) => binder.add_route(&mut route, object, parents),
            Source::Ingress(object) => binder.add_ingress(&mut route, object, gateways),
        }
        routes.push(route);
    }
    (routes, binder.bindings)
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
    ingress.is_written_by_us && tunnels.any(|tunnel| ingress.status_mentions(tunnel.as_str()))
}

/// The distinct parentRefs that lead to a live Gateway of ours, or one of a sibling instance.
fn named_parents<'a>(
    cx: &Context<'_>,
    gateways: &'a Gateways,
    route: &'a Object<RouteSpec>,
) -> Vec<NamedParent<'a>> {
    let mut found: Vec<NamedParent<'_>> = Vec::new();
    for reference in &route.spec.parent_refs {
        let Some(name) = cx
            .snapshot
            .gateway_of(reference, route.meta.name.namespace())
        else {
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
    policies: &'b mut Policies<'a>,
    bindings: Vec<Binding>,
}

/// What a route asks of one parent.
struct Bid<'a> {
    object: &'a AnyObject,
    hostnames: &'a [String],
    reference: &'a Arc<Reference>,
    gateway: Option<&'a Gateway>,
}

impl<'a> Binder<'a, '_> {
    fn add_route(
        &mut self,
        route: &mut Route,
        object: &Object<RouteSpec>,
        parents: Vec<NamedParent<'_>>,
    ) {
        for (reference, gateway) in parents {
            let bid = Bid {
                object,
                hostnames: &object.spec.hostnames,
                reference,
                gateway,
            };
            if let Some((class, mut binding)) = self.bind(route, &bid) {
                self.add_rules(class, &object.spec, &mut binding);
                self.bindings.push(binding);
            }
        }
    }

    /// One that only has our address is left with no parent.
    fn add_ingress(
        &mut self,
        route: &mut Route,
        object: &Object<IngressSpec>,
        gateways: &Gateways,
    ) {
        let class = self.cx.snapshot.class_of(object);
        let Some(class) = class.filter(|class| class.spec.controller == self.cx.options.controller)
        else {
            return;
        };
        let mut refuse = |cause: String| {
            let problem = Problem::new(Reason::GatewayNotFound, cause)
                .within(format_args!("IngressClass {}", class.meta.name));
            let cure = "give its parameters the apiGroup, kind, scope, namespace and name of one of our Gateways";
            route
                .parents
                .push((Arc::default(), Parent::Missing(problem.cure(cure))));
        };
        let Some(name) = class.spec.gateway() else {
            return refuse("it names no Gateway".to_owned());
        };
        let gateway = live(gateways, &name);
        if gateway.is_none() && !self.cx.is_siblings(&name) {
            return refuse(format!("Gateway {name} does not exist, or is not ours"));
        }
        let reference = &Arc::new(Reference::to(Kind::Gateway, &name));
        for site in ingress::sites(object) {
            let hostnames = &Vec::from_iter((!site.host.is_empty()).then(|| site.host.to_owned()));
            if let Some((class, mut binding)) = self.bind(
                route,
                &Bid {
                    object,
                    hostnames,
                    reference,
                    gateway,
                },
            ) {
                site.add_rules(self.cx, self.policies, class, &mut binding);
                self.bindings.push(binding);
            }
        }
    }

    /// Adds the parent to the route. Returns a binding with no rules yet, if the parent can be judged.
    fn bind<'g>(&self, route: &mut Route, bid: &Bid<'g>) -> Option<(&'g ClassSettings, Binding)> {
        let Some(gateway) = bid.gateway else {
            route.parents.push((bid.reference.clone(), Parent::Sibling));
            return None;
        };
        let binding = self.attach(&route.key, bid, gateway);
        if let (None, Some(freeze)) = (&gateway.settings, &gateway.freeze) {
            route.frozen_hostnames.extend(
                binding
                    .attachments
                    .into_iter()
                    .map(|attachment| attachment.hostname),
            );
            route
                .parents
                .push((bid.reference.clone(), Parent::Frozen(freeze.clone())));
            return None;
        }
        let class = gateway.settings.as_deref()?;
        route.parents.push((bid.reference.clone(), Parent::Bound));
        Some((class, binding))
    }

    fn attach(&self, route: &Key, bid: &Bid<'_>, gateway: &Gateway) -> Binding {
        let mut degraded = Findings::default();
        let hostnames = valid_hostnames(route, bid.hostnames, &mut degraded);
        let attached = match (&bid.object.unreadable, degraded.iter().next()) {
            (Some(why), _) => Err(Problem::unsupported(why)),
            (None, Some(bad_hostname)) if hostnames.is_empty() => Err(bad_hostname.problem.clone()),
            _ => attachment::attach(self.cx, route, &hostnames, bid.reference, gateway),
        };
        let (attachments, refusal) = match attached {
            Ok(attachments) => (attachments, None),
            Err(problem) => (Vec::new(), Some(problem)),
        };
        Binding {
            route: route.clone(),
            owner: self
                .exposure
                .service_of(route)
                .unwrap_or(&route.name)
                .clone(),
            gateway: gateway.name.clone(),
            client_certificate: gateway.client_certificate.clone(),
            tunnel: gateway.group,
            attachments,
            plain_http: PlainHttp::AsListenersSay,
            rules: Vec::new(),
            lost_matches: Vec::new(),
            claims: Vec::new(),
            closed: Vec::new(),
            refusal,
            dropped: Findings::default(),
            unresolved: Findings::default(),
            degraded,
        }
    }

    /// Rules are resolved even for a route that is refused, since `ResolvedRefs` does not depend on `Accepted`.
    fn add_rules(&mut self, class: &ClassSettings, spec: &RouteSpec, binding: &mut Binding) {
        let written = spec.rules_or_default(binding.route.kind);
        binding.rules.reserve_exact(written.len());
        for (index, written) in written.iter().enumerate() {
            let rule =
                RuleResolver::new(self.cx, self.policies, class, binding, index).resolve(written);
            if rule.matches.len() < written.matches.len() {
                binding.lost_matches.push((index, Match::whole_host()));
            }
            binding.rules.push(Arc::new(rule));
        }
    }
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
