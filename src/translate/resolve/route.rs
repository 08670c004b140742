//! Routes. Each parentRef that names a Gateway of ours is judged on its own, as one [`Binding`].

use std::sync::Arc;

use super::{
    attachment,
    binding::Binding,
    context::Context,
    expose::Exposure,
    gateway::{Gateway, Gateways},
    rule::RuleResolver,
    tls_policy::Policies,
};
use crate::{
    api::{Key, Object, Reference, route::RouteSpec},
    finding::{Findings, Part, Problem},
    routing::{Hostname, Match},
    translate::settings::ClassSettings,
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
}

/// A parentRef, with its Gateway unless that is a sibling instance's.
type NamedParent<'a> = (&'a Arc<Reference>, Option<&'a Gateway>);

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
            ours.push((kind, object, parents));
        }
    }
    ours.sort_by_key(|(kind, object, _)| (object.meta.deleting, object.meta.seniority(), *kind));

    let mut routes = Vec::with_capacity(ours.len());
    let mut bindings = Vec::with_capacity(ours.len());
    for (kind, object, named) in ours {
        let key = Key::new(kind, &object.meta.name);
        let mut parents = Vec::with_capacity(named.len());
        let mut frozen_hostnames = Vec::new();
        for (reference, gateway) in named {
            let parent = match gateway {
                Some(
                    gateway @ Gateway {
                        settings: Some(class),
                        ..
                    },
                ) => {
                    let mut binding = attach(cx, &key, object, reference, gateway, exposure);
                    add_rules(cx, policies, class, &object.spec, &mut binding);
                    bindings.push(binding);
                    Parent::Bound
                }
                Some(
                    gateway @ Gateway {
                        freeze: Some(freeze),
                        ..
                    },
                ) => {
                    let attachments =
                        attach(cx, &key, object, reference, gateway, exposure).attachments;
                    frozen_hostnames.extend(
                        attachments
                            .into_iter()
                            .map(|attachment| attachment.hostname),
                    );
                    Parent::Frozen(freeze.clone())
                }
                _ => Parent::Sibling,
            };
            parents.push((reference.clone(), parent));
        }
        routes.push(Route {
            key,
            parents,
            frozen_hostnames,
        });
    }
    (routes, bindings)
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
        let gateway = gateways.get(&name).filter(|gateway| !gateway.is_leaving);
        let is_repeated = found.iter().any(|(seen, _)| *seen == reference);
        if (gateway.is_some() || cx.is_siblings(&name)) && !is_repeated {
            found.push((reference, gateway));
        }
    }
    found
}

/// The binding, with no rules yet.
fn attach(
    cx: &Context<'_>,
    route: &Key,
    object: &Object<RouteSpec>,
    parent: &Reference,
    gateway: &Gateway,
    exposure: &Exposure,
) -> Binding {
    let mut degraded = Findings::default();
    let hostnames = valid_hostnames(route, &object.spec, &mut degraded);
    let attached = match (&object.unreadable, degraded.iter().next()) {
        (Some(why), _) => Err(Problem::unsupported(why)),
        (None, Some(bad_hostname)) if hostnames.is_empty() => Err(bad_hostname.problem.clone()),
        _ => attachment::attach(cx, route, &hostnames, parent, gateway),
    };
    let (attachments, refusal) = match attached {
        Ok(attachments) => (attachments, None),
        Err(problem) => (Vec::new(), Some(problem)),
    };
    Binding {
        route: route.clone(),
        owner: exposure.service_of(route).unwrap_or(&route.name).clone(),
        gateway: gateway.name.clone(),
        client_certificate: gateway.client_certificate.clone(),
        tunnel: gateway.group,
        attachments,
        rules: Vec::new(),
        lost_matches: Vec::new(),
        refusal,
        dropped: Findings::default(),
        unresolved: Findings::default(),
        degraded,
    }
}

fn valid_hostnames(route: &Key, spec: &RouteSpec, degraded: &mut Findings) -> Vec<Hostname> {
    if spec.hostnames.is_empty() {
        return vec![Hostname::default()];
    }
    let mut valid = Vec::with_capacity(spec.hostnames.len());
    for text in &spec.hostnames {
        match Hostname::parse(text) {
            Ok(hostname) => valid.push(hostname),
            Err(why) => degraded.add(route, Part::Whole, Problem::unsupported(why)),
        }
    }
    valid
}

/// Rules are resolved even for a route that is refused, since `ResolvedRefs` does not depend on `Accepted`.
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
