//! A route under one of its parents: the one route type that the later stages know.

use std::sync::Arc;

use super::attachment::Attachment;
use crate::{
    api::{
        Key, Kind, Name,
        finding::{Findings, Part, Problem},
    },
    routing::{Hostname, KeyPair, Match, RouteKind, Rule, RuleId, filter::Filter},
    translate::resolve::policy::login::Claim,
};

#[derive(Clone)]
pub struct Binding {
    pub route: Key,
    /// The object that the route speaks for: itself, or the Service that it was generated for.
    pub owner: Name,
    /// Its position among all bindings. In a tie the lower wins.
    pub age: usize,
    pub gateway: Name,
    /// Its Gateway's, for backends that speak TLS.
    pub client_certificate: Option<Arc<KeyPair>>,
    /// The index of its tunnel among the resolved ones.
    pub tunnel: Option<usize>,
    /// As the route has them, whether or not a listener takes them.
    pub hostnames: Vec<Hostname>,
    /// Sorted by hostname.
    pub attachments: Vec<Attachment>,
    pub plain_http: PlainHttp,
    pub rules: Vec<Arc<Rule>>,
    /// For each match that is dropped, the index of its rule, and a match that covers it.
    pub lost_matches: Vec<(usize, Match)>,
    /// What AccessPolicies ask of its rules.
    pub claims: Vec<Claim>,
    /// For each rule that a TrafficPolicy bears on, with why it closes the rule.
    pub traffic_policies: Vec<(Name, Option<Problem>)>,
    /// What an Ingress asks of every path of its hostnames.
    pub host_filters: Vec<Filter>,
    /// The denials of its `location`s, for the routes' expressions that could outrank them.
    pub location_guards: Vec<Filter>,
    /// Rules that answer 503 under one hostname, where a login is in force only under others.
    pub closed: Vec<(Hostname, Arc<Rule>)>,
    /// Its tunnel is direct for now, and serves less of it than the proxy will.
    pub awaits_proxy: bool,
    /// Those of its hostnames under which its tunnel's table has an entry for it. Empty until that is assembled.
    pub placed_under: Vec<Hostname>,
    /// The rules of other routes there that take all the requests of one of its matches.
    pub shadowed_by: Vec<RuleId>,
    /// Why the route is not accepted.
    pub refusal: Option<Problem>,
    /// Matches and rules that are not served.
    pub dropped: Findings,
    pub unresolved: Findings,
    /// How it is served other than as written.
    pub degraded: Findings,
}

/// What visitors get who come over plain HTTP.
#[derive(Clone, Copy)]
pub enum PlainHttp {
    /// A redirect to HTTPS, unless the route is on an HTTP listener.
    AsListenersSay,
    Redirected,
    Served,
}

impl Binding {
    /// The namespace that holds the route's hostnames, and is charged for its rules.
    pub fn tenant(&self) -> &str {
        self.owner.namespace()
    }

    pub fn is_accepted(&self) -> bool {
        self.refusal.is_none()
    }

    pub fn has_guard(&self) -> bool {
        self.rules.iter().any(|rule| rule.is_guarded())
    }

    /// Those under which a listener serves it.
    pub fn served_hostnames(&self) -> impl Iterator<Item = &Hostname> {
        let by_hostname = Attachment::by_hostname(&self.attachments);
        let served = by_hostname.filter(|(_, all)| all.iter().any(Attachment::is_served));
        served.map(|(hostname, _)| hostname)
    }

    pub fn matches(&self) -> impl Iterator<Item = &Match> {
        self.rules.iter().flat_map(|rule| &rule.matches)
    }

    pub fn note_dropped(&mut self, part: Part, problem: Problem) {
        self.dropped.add(&self.route, part, problem);
    }

    pub fn note_unresolved(&mut self, part: Part, problem: Problem) {
        self.unresolved.add(&self.route, part, problem);
    }

    pub fn note_degraded(&mut self, part: Part, problem: Problem) {
        self.degraded.add(&self.route, part, problem);
    }

    /// For when no rule is left.
    pub fn refuse_for_dropped_rules(&mut self) {
        let cause = format!("No rule can be served. {}", self.dropped);
        self.refusal = Some(Problem::unsupported(cause));
    }

    /// Other kinds than GRPCRoute have no way to say gRPC but a backend that speaks HTTP/2.
    pub fn carries_grpc(&self) -> bool {
        let mut origins = self.rules.iter().flat_map(|rule| rule.origins());
        self.is_accepted()
            && (self.route.kind == Kind::GrpcRoute || origins.any(|origin| origin.needs_http2))
    }

    /// Whether it is accepted, and has a match to put in a table.
    pub fn has_matches(&self) -> bool {
        self.is_accepted() && self.matches().next().is_some()
    }
}

pub fn route_kind(kind: Kind) -> RouteKind {
    match kind {
        Kind::GrpcRoute => RouteKind::Grpc,
        Kind::Ingress => RouteKind::Ingress,
        _ => RouteKind::Http,
    }
}
