//! Where the Gateway API sends one request, with the departures of `docs/routing.md`. It builds no table and shares no
//! code with the translator: it collects every match that applies, and takes the best.

use std::{cmp::Reverse, collections::HashMap, sync::LazyLock};

use parking_lot::Mutex;
use regex::Regex;

use super::cluster::{
    Admits, Backend, Cluster, Conditions, Filter, Gateway, Kind, Listener, Match, Path, RED, Route,
    Rule, TUNNELS, WEIGHT,
};

/// No hostname.
const ANY: &str = "*";

/// A route on a listener, under one intersected hostname.
struct Attachment<'a> {
    gateway: &'a Gateway,
    listener: &'a Listener,
    route: &'a Route,
    hostname: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Answer {
    /// A Service, several as `name=weight` with the heaviest first, `to` a hostname, or a status.
    pub destination: String,
    /// The Access audience that a visitor needs to get there.
    pub guard: Option<String>,
}

impl Answer {
    /// A status shows nothing, so it does not matter whether a guard comes before it.
    pub fn new(destination: &str, guard: Option<&str>) -> Self {
        let mut answer = Self {
            destination: destination.to_owned(),
            guard: None,
        };
        if !answer.is_refusal() {
            answer.guard = guard.map(str::to_owned);
        }
        answer
    }

    /// `shares` has each backend's Service or `500`, with its weight.
    pub fn split(shares: &[(String, u32)], guard: Option<&str>) -> Self {
        match shares {
            [] => Self::new("500", guard),
            [(only, _)] => Self::new(only, guard),
            _ => {
                let shares = shares
                    .iter()
                    .map(|(name, weight)| format!("{name}={weight}"));
                Self::new(&Vec::from_iter(shares).join(" "), guard)
            }
        }
    }

    pub fn is_refusal(&self) -> bool {
        self.destination.parse::<u16>().is_ok()
    }
}

pub struct Tunnel<'a> {
    cluster: &'a Cluster,
    attachments: Vec<Attachment<'a>>,
    has_proxy: bool,
}

impl<'a> Tunnel<'a> {
    /// With cloudflared alone.
    pub fn new(cluster: &'a Cluster, id: &str) -> Self {
        Self::build(cluster, id, false)
    }

    pub fn with_proxy(cluster: &'a Cluster, id: &str) -> Self {
        Self::build(cluster, id, true)
    }

    fn build(cluster: &'a Cluster, id: &str, has_proxy: bool) -> Self {
        let mut attachments = Vec::new();
        for route in cluster
            .routes
            .iter()
            .filter(|route| has_proxy || is_accepted(route))
        {
            for parent in &route.parents {
                let Some(gateway) = cluster
                    .gateways
                    .get(parent.gateway)
                    .filter(|it| TUNNELS[it.class] == id)
                else {
                    continue;
                };
                for (index, listener) in gateway.listeners.iter().enumerate() {
                    let selected = parent.listener.is_none_or(|wanted| wanted == index)
                        && parent.port.is_none_or(|wanted| wanted == listener.port);
                    if selected && is_valid(gateway, listener) && admits(gateway, listener, route) {
                        let hostnames = intersect(listener, route).into_iter();
                        attachments.extend(hostnames.map(|hostname| Attachment {
                            gateway,
                            listener,
                            route,
                            hostname,
                        }));
                    }
                }
            }
        }
        Self {
            cluster,
            attachments,
            has_proxy,
        }
    }

    /// The Service that gets the request, or the status that answers it.
    pub fn answer(&self, host: &str, path: &str) -> String {
        self.answer_with(host, path, Conditions::default())
            .destination
    }

    /// The same in full, for a request over HTTPS that has some of what matches need.
    pub fn answer_with(&self, host: &str, path: &str, has: Conditions) -> Answer {
        let has = if self.has_proxy {
            has
        } else {
            Conditions::default()
        };
        let path = decode(path);
        let mut candidates = Vec::new();
        for it in self
            .attachments
            .iter()
            .filter(|it| covers(it.hostname, host))
        {
            if !is_chosen(it.gateway, it.listener, host) || !self.may_serve(it, host) {
                continue;
            }
            for (index, rule) in it.route.rules.iter().enumerate() {
                if is_upgrade(rule) {
                    continue;
                }
                for found in all_matches(it.route, rule)
                    .into_iter()
                    .filter(|found| found.needs.are_met_by(has))
                    .filter(|found| matches(found.path, &path))
                {
                    let rank = (
                        Reverse(narrowness(it.hostname)),
                        path_rank(found.path),
                        Reverse((found.needs.method, found.needs.header, found.needs.query)),
                        seniority(it.route),
                        index,
                    );
                    candidates.push((rank, self.destination(it.route, index)));
                }
            }
        }
        candidates
            .into_iter()
            .min()
            .map_or(Answer::new("404", None), |(_, destination)| destination)
    }

    /// Whether some guard is not served here under all its hostnames. 503s then stand in for it.
    pub fn has_stray_guard(&self) -> bool {
        let is_served = |route: &Route, gateway: usize, hostname: Option<&str>| {
            self.attachments.iter().any(|it| {
                std::ptr::eq(it.route, route)
                    && self
                        .cluster
                        .gateways
                        .get(gateway)
                        .is_some_and(|own| std::ptr::eq(own, it.gateway))
                    && hostname.is_none_or(|hostname| hostname == it.hostname)
                    && is_chosen(it.gateway, it.listener, it.hostname)
                    && self.may_serve(it, it.hostname)
            })
        };
        let has_guard = |route: &&Route| route.rules.iter().any(|rule| rule.guard.is_some());
        self.cluster.routes.iter().filter(has_guard).any(|route| {
            let mut hostnames = route.hostnames.iter().copied().map(Some).chain([None]);
            hostnames.any(|hostname| {
                route
                    .parents
                    .iter()
                    .any(|it| !is_served(route, it.gateway, hostname))
            })
        })
    }

    fn may_serve(&self, it: &Attachment, host: &str) -> bool {
        let claims = || {
            self.attachments
                .iter()
                .filter(|claim| is_chosen(claim.gateway, claim.listener, claim.hostname))
                .filter(|claim| !claim.route.rules.iter().all(is_upgrade))
        };
        let owns = |hostname: &str| {
            let oldest = claims()
                .filter(|claim| claim.hostname == hostname)
                .min_by_key(|claim| seniority(claim.route));
            oldest.is_some_and(|oldest| oldest.route.namespace == it.route.namespace)
        };
        let claimed = || {
            claims()
                .map(|claim| claim.hostname)
                .filter(|name| covers(name, host))
        };
        !self.cluster.exclusive_hostnames
            || owns(it.hostname)
                && claimed()
                    .max_by_key(|name| narrowness(name))
                    .is_some_and(owns)
    }

    fn destination(&self, route: &Route, index: usize) -> Answer {
        let rule = &route.rules[index];
        match rule.filter {
            Some(_) if !self.has_proxy => Answer::new("500", None),
            Some(Filter::Redirect) => {
                Answer::new(&format!("to {}.org", route.service(index)), rule.guard)
            }
            _ => Answer::split(&self.shares(route, index), rule.guard),
        }
    }

    fn shares(&self, route: &Route, index: usize) -> Vec<(String, u32)> {
        let rule = &route.rules[index];
        let resolves = match rule.backend {
            Backend::Local | Backend::Common => true,
            Backend::Remote => self
                .cluster
                .grants
                .iter()
                .any(|it| it.kind == route.kind && it.from == route.namespace),
            Backend::Missing | Backend::WrongPort | Backend::Weightless | Backend::Omitted => false,
        };
        let first = match rule.backend {
            Backend::Weightless | Backend::Omitted => None,
            Backend::Common => Some((route.common_service(), WEIGHT)),
            _ if resolves => Some((route.service(index), WEIGHT)),
            _ => Some(("500".to_owned(), WEIGHT)),
        };
        let canary = rule.canary.map(|weight| (route.canary(index), weight));
        let mut shares = Vec::from_iter(first.into_iter().chain(canary));
        shares.sort_by_key(|(_, weight)| Reverse(*weight));
        if !self.has_proxy {
            shares.truncate(1);
        }
        shares
    }
}

fn is_upgrade(rule: &Rule) -> bool {
    rule.filter == Some(Filter::Upgrade)
}

fn is_valid(gateway: &Gateway, listener: &Listener) -> bool {
    let rivals = gateway
        .listeners
        .iter()
        .filter(|it| it.port == listener.port && it.protocol != "TCP");
    let indistinct =
        rivals.filter(|it| it.protocol != listener.protocol || it.hostname == listener.hostname);
    // A listener is indistinct from itself.
    listener.protocol != "TCP" && indistinct.count() == 1
}

fn is_chosen(gateway: &Gateway, listener: &Listener, host: &str) -> bool {
    let on_port = gateway
        .listeners
        .iter()
        .filter(|it| it.port == listener.port && is_valid(gateway, it));
    let hostnames = on_port
        .map(|it| it.hostname.unwrap_or(ANY))
        .filter(|hostname| covers(hostname, host));
    hostnames.max_by_key(|hostname| narrowness(hostname)) == Some(listener.hostname.unwrap_or(ANY))
}

fn admits(gateway: &Gateway, listener: &Listener, route: &Route) -> bool {
    listener.only.is_none_or(|kind| kind == route.kind)
        && match listener.admits {
            Admits::Same => route.namespace == gateway.namespace,
            Admits::All => true,
            Admits::Red => RED.contains(&route.namespace),
            Admits::NotRed => !RED.contains(&route.namespace),
        }
}

fn intersect(listener: &Listener, route: &Route) -> Vec<&'static str> {
    let own = listener.hostname.unwrap_or(ANY);
    if route.hostnames.is_empty() {
        return vec![own];
    }
    let narrower = |name| {
        if covers(own, name) {
            Some(name)
        } else {
            covers(name, own).then_some(own)
        }
    };
    route
        .hostnames
        .iter()
        .copied()
        .filter_map(narrower)
        .collect()
}

fn covers(pattern: &str, name: &str) -> bool {
    pattern
        .strip_prefix('*')
        .map_or(pattern == name, |suffix| name.ends_with(suffix))
}

fn narrowness(hostname: &str) -> (bool, usize) {
    (!hostname.starts_with('*'), hostname.len())
}

fn seniority(route: &Route) -> (u8, String) {
    (route.created, format!("{}/{}", route.namespace, route.name))
}

fn is_accepted(route: &Route) -> bool {
    let is_plain = |it: &Match| it.needs == Conditions::default();
    let mut rules = route.rules.iter();
    rules.any(|rule| rule.filter.is_none() && all_matches(route, rule).iter().any(is_plain))
}

fn all_matches(route: &Route, rule: &Rule) -> Vec<Match> {
    if !rule.matches.is_empty() {
        return rule.matches.clone();
    }
    let path = match route.kind {
        Kind::Http => Path::Prefix("/"),
        Kind::Grpc => Path::Call {
            service: None,
            method: None,
        },
    };
    vec![Match {
        path,
        needs: Conditions::default(),
    }]
}

fn decode(path: &str) -> String {
    path.replace("%20", " ")
}

fn matches(wanted: Path, path: &str) -> bool {
    let elements: Vec<&str> = path.split('/').collect();
    let call = match elements[..] {
        ["", service, method] if !service.is_empty() && !method.is_empty() => {
            Some((service, method))
        }
        _ => None,
    };
    match wanted {
        Path::Exact(value) => path == decode(value),
        Path::Prefix(value) => elements.starts_with(&Vec::from_iter(
            decode(value).trim_end_matches('/').split('/'),
        )),
        Path::Expression(expression) => is_full_match(expression, path),
        Path::Call { service, method } => call.is_some_and(|called| {
            service.is_none_or(|service| service.trim_start_matches('.') == called.0)
                && method.is_none_or(|method| method == called.1)
        }),
        Path::ServiceExpression(expression) => {
            call.is_some_and(|(service, _)| is_full_match(expression, service))
        }
    }
}

fn is_full_match(expression: &'static str, text: &str) -> bool {
    static COMPILED: LazyLock<Mutex<HashMap<&str, Regex>>> = LazyLock::new(Mutex::default);
    let compile = || Regex::new(&format!("^(?:{expression})$")).unwrap();
    COMPILED
        .lock()
        .entry(expression)
        .or_insert_with(compile)
        .is_match(text)
}

/// Lower wins.
fn path_rank(path: Path) -> (u8, Reverse<(usize, usize)>) {
    let length = |name: Option<&str>| name.map_or(0, str::len);
    let (class, lengths) = match path {
        Path::Call {
            service: Some(service),
            method,
        } => (0, (service.trim_start_matches('.').len(), length(method))),
        Path::ServiceExpression(service) => (0, (service.len(), 0)),
        Path::Exact(_) => (1, (0, 0)),
        Path::Expression(_) => (2, (0, 0)),
        Path::Prefix(value) => (3, (value.trim_end_matches('/').len(), 0)),
        Path::Call {
            service: None,
            method,
        } => (4, (0, length(method))),
    };
    (class, Reverse(lengths))
}
