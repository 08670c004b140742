//! PrivateRoutes: whether each is allowed, and what it leads to.

use std::collections::BTreeMap;

use super::{
    context::Context,
    gateway::{Gateway, Gateways, tunnel::TunnelGroup},
    policy::{login::Claim, targets::Place},
    service::backend,
};
use crate::{
    api::{
        Key, Kind, Name, Object,
        finding::{Problem, Reason},
        private_route::PrivateRouteSpec,
        route::RouteRule,
    },
    cloudflare::networks::Target,
    routing::{Hostname, network::parse_range},
    translate::settings::ClassSettings,
};

pub struct PrivateRoute {
    pub key: Key,
    pub gateway: Name,
    pub state: PrivateState,
    pub claims: Vec<Claim>,
}

pub enum PrivateState {
    /// Its Gateway is, so it stays as it is.
    Frozen(Problem),
    Refused(Problem),
    /// It is accepted, and leads nowhere for now.
    Closed(Problem),
    Routed {
        tunnel: usize,
        targets: Vec<Target>,
    },
}

/// Oldest first. Those of other controllers' Gateways are left out.
pub fn resolve(
    cx: &Context<'_>,
    gateways: &Gateways,
    tunnels: &[TunnelGroup],
) -> Vec<PrivateRoute> {
    let mut objects = Vec::from_iter(cx.snapshot.private_routes.values());
    objects.sort_by_key(|it| it.meta.seniority());
    let (mut routes, mut holders) = (Vec::new(), BTreeMap::new());
    for object in objects {
        let key = Key::new(Kind::PrivateRoute, &object.meta.name);
        let name = object.spec.parent_ref.target(key.name.namespace());
        let gateway = gateways.get(&name);
        if gateway.is_none() && cx.snapshot.gateways.contains_key(&name) {
            continue;
        }
        let state = match gateway {
            Some(Gateway {
                freeze: Some(cause),
                ..
            }) => PrivateState::Frozen(cause.clone()),
            Some(gateway) => {
                judge(cx, object, gateway, tunnels).unwrap_or_else(PrivateState::Refused)
            }
            None => PrivateState::Refused(
                no_parent(format!("Gateway {name} does not exist")).cure("mend parentRef"),
            ),
        };
        let place = place(cx, key.name.namespace(), &name, gateway);
        let claims = cx.logins.claims(&key, &place, 0, &RouteRule::default());
        routes.push(PrivateRoute {
            state: yield_to_older(state, &key, &mut holders),
            claims,
            gateway: name,
            key,
        });
    }
    routes
}

fn no_parent(cause: String) -> Problem {
    Problem::new(Reason::NoMatchingParent, cause)
}

fn judge(
    cx: &Context<'_>,
    object: &Object<PrivateRouteSpec>,
    gateway: &Gateway,
    tunnels: &[TunnelGroup],
) -> Result<PrivateState, Problem> {
    let (namespace, spec) = (object.meta.name.namespace(), &object.spec);
    if let Some(why) = &object.unreadable {
        return Err(Problem::unsupported(why));
    }
    let is_usable = gateway.is_accepted() && !gateway.is_leaving;
    let name = &gateway.name;
    let (true, Some(tunnel), Some(class)) = (is_usable, gateway.group, &gateway.settings) else {
        let cause = format!("Gateway {name} is not accepted, or is being deleted");
        return Err(no_parent(cause));
    };
    let place = place(cx, namespace, name, Some(gateway));
    if place.listeners.is_empty() {
        let cause = format!("No listener of Gateway {name} admits the namespace {namespace}");
        let problem = Problem::new(Reason::NotAllowedByListeners, cause);
        return Err(problem.cure("widen its allowedRoutes"));
    }
    // The class that governs a shared tunnel must consent too.
    let classes = [&**class, &*tunnels[tunnel].settings];
    classes.into_iter().try_for_each(check_enabled)?;
    check_no_traffic_policy(cx, &object.meta.name)?;
    let targets = match (&spec.service, &spec.cidr, &spec.hostname) {
        (Some(service), None, None) => {
            let name = Name::new(namespace, &service.name);
            let Some(targets) = of_service(cx, &name)? else {
                let cause = format!("Service {name} does not exist");
                let missing = Problem::new(Reason::BackendNotFound, cause);
                return Ok(PrivateState::Closed(missing.cure("create it")));
            };
            targets
        }
        (None, Some(_), None) | (None, None, Some(_)) if namespace != gateway.name.namespace() => {
            let cause = "cidr and hostname are allowed only in the Gateway's namespace";
            return Err(Problem::new(Reason::NotAllowed, cause).cure("name a Service"));
        }
        (None, Some(cidr), None) => vec![Target::Network(
            parse_range(cidr).map_err(Problem::unsupported)?,
        )],
        (None, None, Some(hostname)) => vec![Target::Hostname(exact_hostname(hostname)?)],
        _ => {
            return Err(Problem::unsupported(
                "set exactly one of service, cidr and hostname",
            ));
        }
    };
    let needs_consent =
        |target: &&Target| matches!(target, Target::Network(_)) || spec.service.is_none();
    for target in targets.iter().filter(needs_consent) {
        classes
            .into_iter()
            .try_for_each(|class| check_consent(class, target))?;
    }
    Ok(PrivateState::Routed { tunnel, targets })
}

fn check_enabled(class: &ClassSettings) -> Result<(), Problem> {
    if class.spec.private_network.enabled {
        return Ok(());
    }
    let cause = format!("GatewayClass {} allows no private routes", class.class);
    Err(Problem::new(Reason::NotAllowed, cause).cure("set privateNetwork.enabled in its config"))
}

fn check_consent(class: &ClassSettings, target: &Target) -> Result<(), Problem> {
    let mut hostnames = class.spec.private_network.hostnames.iter();
    let field = match target {
        Target::Network(network) if class.private_ranges.iter().any(|it| it.contains(network)) => {
            return Ok(());
        }
        Target::Hostname(name) if hostnames.any(|it| Hostname::lenient(it).covers(name)) => {
            return Ok(());
        }
        Target::Network(_) => "cidrs",
        Target::Hostname(_) => "hostnames",
    };
    let cause = format!(
        "{target} is outside the privateNetwork.{field} of GatewayClass {}",
        class.class
    );
    Err(Problem::new(Reason::NotAllowed, cause).cure("add it there"))
}

/// Its author takes the route to be guarded.
fn check_no_traffic_policy(cx: &Context<'_>, route: &Name) -> Result<(), Problem> {
    let key = Key::new(Kind::PrivateRoute, route);
    let Some((policy, _)) = cx.traffic.targets.of(&key).first() else {
        return Ok(());
    };
    let name = &policy.meta.name;
    let cause =
        format!("TrafficPolicy {name} targets it, and private traffic does not pass the proxy");
    Err(Problem::unsupported(cause).cure("use an AccessPolicy"))
}

fn exact_hostname(text: &str) -> Result<Hostname, Problem> {
    if text.starts_with('*') {
        return Err(
            Problem::unsupported("A private hostname cannot be a wildcard").cure("name each host"),
        );
    }
    Hostname::parse(text).map_err(Problem::unsupported)
}

/// Any other Service's name could lead to an address that the class has not consented to.
fn of_service(cx: &Context<'_>, name: &Name) -> Result<Option<Vec<Target>>, Problem> {
    let Some(Object { spec, .. }) = cx.service(name) else {
        return Ok(None);
    };
    let unfit =
        |what: &str, cure| Err(Problem::unsupported(format!("Service {name} {what}")).cure(cure));
    if spec.external_name().is_some() || !spec.has_selector {
        return unfit(
            "has no selector, or is an ExternalName, so it could lead to any address",
            "route its cidr or hostname",
        );
    }
    if spec.is_headless() {
        return unfit(
            "is headless, so its name leads to its pods' own addresses",
            "name a Service that has a ClusterIP",
        );
    }
    let addresses = spec.addresses().into_iter();
    let mut targets = Vec::from_iter(addresses.map(|it| Target::Network(it.into())));
    let full_name = backend::cluster_name(cx, name);
    targets.push(Target::Hostname(Hostname::lenient(&full_name)));
    Ok(Some(targets))
}

/// An account can route a hostname only once.
fn yield_to_older(
    state: PrivateState,
    key: &Key,
    holders: &mut BTreeMap<Target, Key>,
) -> PrivateState {
    let PrivateState::Routed { targets, .. } = &state else {
        return state;
    };
    if let Some((target, older)) = targets.iter().find_map(|it| holders.get_key_value(it)) {
        let cause = format!("The older {older} has {target}");
        return PrivateState::Refused(Problem::new(Reason::Conflicted, cause).cure("remove one"));
    }
    holders.extend(targets.iter().map(|it| (it.clone(), key.clone())));
    state
}

fn place<'p>(
    cx: &Context<'_>,
    namespace: &str,
    name: &'p Name,
    gateway: Option<&'p Gateway>,
) -> Place<'p> {
    // Whoever may add a ListenerSet chooses what it admits, so only the Gateway's own count.
    let own = gateway
        .into_iter()
        .flat_map(|it| it.listeners_of(&it.key()));
    let admitting =
        own.filter(|it| it.is_accepted() && it.admission.admits(cx.snapshot, namespace));
    Place {
        gateway: name,
        listeners: admitting.map(|it| (&it.owner, it.name.as_str())).collect(),
    }
}
