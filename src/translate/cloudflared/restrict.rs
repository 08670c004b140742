//! Cuts each route down to what its tunnel can serve, and notes what that costs.

use std::sync::Arc;

use super::origin::{cannot, check_origin};
use crate::{
    api::{
        Key,
        finding::{Findings, Part, Problem, Reason},
    },
    routing::{
        Action, Match, Rule, Scheme, Timeouts,
        filter::{Edit, Filter, HeaderChanges, Rewrite},
        template::Test,
    },
    translate::pattern,
    translate::{
        plane::{NoProxy, Plane},
        resolve::{Binding, OptionalField},
    },
};

#[derive(Clone, Copy, PartialEq)]
pub enum Restriction {
    /// Each request still reaches a backend that the route names for it.
    Harmless,
    /// The proxy would serve requests that are now refused, or go elsewhere.
    Lossy,
}

/// Without a proxy, a rule is left with only path matches, at most one backend, and no filter but a
/// host rewrite.
pub fn restrict(binding: &mut Binding, plane: Plane) -> Restriction {
    let no_proxy = plane.no_proxy();
    let mut restriction = Restriction::Harmless;
    let mut listeners = binding.attachments.iter().map(|it| &it.listener);
    let is_on_http = listeners.any(|listener| listener.is_cleartext);
    let mut is_implemented = false;
    for rule in &mut binding.rules {
        let mut notes = Notes {
            route: &binding.route,
            has_traffic_policy: !binding.traffic_policies.is_empty(),
            no_proxy,
            restriction: &mut restriction,
            lost_matches: &mut binding.lost_matches,
            rule: rule.id.index,
            dropped: &mut binding.dropped,
            unresolved: &mut binding.unresolved,
            degraded: &mut binding.degraded,
        };
        is_implemented |= match no_proxy {
            Some(_) => restrict_rule(Arc::make_mut(rule), &mut notes),
            None => note_proxied_rule(rule, is_on_http, &mut notes),
        };
    }
    binding.dropped.sort();
    binding.unresolved.sort();
    binding.degraded.sort();
    if binding.is_accepted() && !is_implemented && !binding.dropped.is_empty() {
        binding.refuse_for_dropped_rules();
    }
    restriction
}

/// Where the findings about one rule go.
struct Notes<'a> {
    route: &'a Key,
    has_traffic_policy: bool,
    no_proxy: Option<NoProxy>,
    restriction: &'a mut Restriction,
    lost_matches: &'a mut Vec<(usize, Match)>,
    rule: usize,
    dropped: &'a mut Findings,
    unresolved: &'a mut Findings,
    degraded: &'a mut Findings,
}

impl Notes<'_> {
    /// Says how to get the proxy, which would serve it.
    fn with_cure(&self, problem: Problem) -> Problem {
        match self.no_proxy {
            Some(why) => problem.or_cure(why.cure()),
            None => problem,
        }
    }

    fn drop_match(&mut self, matched: &Match, problem: Problem) {
        let part = Part::Match {
            rule: self.rule,
            index: matched.index,
        };
        self.dropped.add(self.route, part, self.with_cure(problem));
        self.lost_matches
            .push((self.rule, pattern::covering_path(matched)));
        *self.restriction = Restriction::Lossy;
    }

    fn drop_rule(&mut self, problem: Problem) {
        *self.restriction = Restriction::Lossy;
        self.dropped
            .add(self.route, Part::Rule(self.rule), self.with_cure(problem));
    }

    fn unresolved(&mut self, problem: Problem) {
        *self.restriction = Restriction::Lossy;
        self.unresolved
            .add(self.route, Part::Rule(self.rule), self.with_cure(problem));
    }

    fn degrade(&mut self, problem: Problem) {
        self.degrade_anyway(self.with_cure(problem));
    }

    /// For what the proxy does no better.
    fn degrade_anyway(&mut self, problem: Problem) {
        self.degraded
            .add(self.route, Part::Rule(self.rule), problem);
    }
}

/// What a rule's filters make of it. Later sorts worse.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Effect {
    Served,
    /// The zone's "Always Use HTTPS" does its work, so it has no match.
    LeftToEdge,
    Invalid,
    Unresolved,
    Closed,
}

/// The proxy serves it as it is. Returns the same as [`restrict_rule`].
fn note_proxied_rule(rule: &Rule, is_on_http: bool, notes: &mut Notes<'_>) -> bool {
    note_pointless_fields(rule, notes);
    if rule.redirects_to_https() && !is_on_http {
        let problem = Problem::unsupported("the redirect to https would loop, so it makes no rule");
        notes.degrade_anyway(problem.cure("attach the route to an HTTP listener"));
    }
    !rule.matches.is_empty() && rule.action != Action::Invalid
}

fn note_pointless_fields(rule: &Rule, notes: &mut Notes<'_>) {
    let nothing = Filter::Rewrite(Rewrite {
        hostname: None,
        path: None,
    });
    if rule.all_filters().any(|filter| *filter == nothing) {
        let problem = Problem::unsupported("the URLRewrite filter rewrites nothing");
        notes.degrade_anyway(problem.cure("remove it"));
    }
}

/// Returns whether the rule counts as implemented, as one that answers 500 for a bad reference does.
fn restrict_rule(rule: &mut Rule, notes: &mut Notes<'_>) -> bool {
    note_pointless_fields(rule, notes);
    let mut filters = std::mem::take(&mut rule.filters);
    let mut effect = match &mut rule.action {
        Action::Forward(backends) => {
            for backend in backends.iter_mut() {
                if let Some(Err(problem)) = backend.origin.as_ref().map(check_origin) {
                    notes.unresolved(problem);
                    backend.origin = None;
                }
            }
            if let [heaviest, _, ..] = backends.as_slice() {
                let cause = format!(
                    "cloudflared cannot split traffic, so all of it goes to {}",
                    heaviest.name
                );
                notes.degrade(Problem::unsupported(cause));
            }
            backends.truncate(1);
            filters.extend(
                backends
                    .iter_mut()
                    .flat_map(|backend| backend.filters.drain(..)),
            );
            Effect::Served
        }
        Action::Invalid => Effect::Invalid,
        Action::Unresolved => Effect::Unresolved,
        Action::Closed => Effect::Served,
    };
    for filter in &filters {
        effect = effect.max(filter_effect(filter, notes));
    }
    remove_unserved_fields(rule, notes);
    rule.matches.retain(|matched| {
        check_match(matched)
            .map_err(|problem| notes.drop_match(matched, problem))
            .is_ok()
    });
    let is_implemented = !rule.matches.is_empty() && effect != Effect::Invalid;

    match effect {
        Effect::Served => {
            filters.retain(|filter| matches!(filter, Filter::Rewrite(_)));
            rule.filters = filters;
            note_cleartext_http2(rule, notes);
            remove_client_certificate(rule);
        }
        Effect::LeftToEdge => {
            let problem = Problem::unsupported("the redirect to https makes no rule");
            notes.degrade(problem.cure("turn on \"Always Use HTTPS\" in the zone"));
            rule.matches.clear();
        }
        Effect::Invalid => rule.action = Action::Invalid,
        Effect::Unresolved => rule.action = Action::Unresolved,
        Effect::Closed => rule.action = Action::Closed,
    }
    is_implemented
}

/// Serving a match with a condition left out would widen it.
fn check_match(matched: &Match) -> Result<(), Problem> {
    match matched.conditions.as_deref() {
        None => pattern::check(&matched.path),
        Some(conditions) if conditions.labels.is_some() => {
            Err(cannot("hold a wildcard to one label").cure("name each host"))
        }
        Some(conditions) if !conditions.headers.is_empty() => Err(cannot("match on headers")),
        Some(conditions) if !conditions.query.is_empty() => {
            Err(cannot("match on query parameters"))
        }
        Some(_) => Err(cannot("match on the HTTP method")),
    }
}

fn filter_effect(filter: &Filter, notes: &mut Notes<'_>) -> Effect {
    let unsupported = match filter {
        Filter::Rewrite(Rewrite { path: None, .. }) => return Effect::Served,
        Filter::Redirect(redirect) if redirect.is_to_https() => return Effect::LeftToEdge,
        Filter::RequestHeaders(changes) if only_says_https(changes) => {
            let cause =
                "the header filter is not applied; Cloudflare's edge sets X-Forwarded-Proto itself";
            notes.degrade(Problem::unsupported(cause));
            return Effect::Served;
        }
        _ if let Some(what) = dispensable(filter) => {
            notes.degrade(cannot(&format!("{what}, so it is served without")));
            return Effect::Served;
        }
        Filter::Check(_) => {
            notes.unresolved(cannot(
                "keep an address list, a denial or a login of this kind",
            ));
            return match notes.has_traffic_policy {
                true => Effect::Closed,
                false => Effect::Unresolved,
            };
        }
        Filter::ExternalAuth(_) => {
            let problem =
                cannot("call an ExternalAuth service").cure("use access in OriginSettings");
            notes.unresolved(problem.with_reason(Reason::InvalidKind));
            return Effect::Unresolved;
        }
        Filter::RequestHeaders(_) | Filter::ResponseHeaders(_) => {
            cannot("change headers").cure("use a Transform Rule")
        }
        Filter::Redirect(_) => cannot("redirect").cure("use a Redirect Rule"),
        Filter::Rewrite(_) => {
            cannot("rewrite paths").cure("serve the backend under the public path")
        }
        Filter::Cors(_) => cannot("answer CORS requests").cure("let the backend do it"),
        // An annotation's. They may be there to hide something.
        _ => {
            notes.unresolved(cannot("redirect, rewrite paths or change headers"));
            return Effect::Unresolved;
        }
    };
    notes.drop_rule(unsupported);
    Effect::Invalid
}

/// What a filter does, if its rule is safe to serve without it.
fn dispensable(filter: &Filter) -> Option<&'static str> {
    Some(match filter {
        Filter::Mirror(_) => "mirror requests",
        Filter::Limit(_) => "limit requests",
        Filter::Affinity(_) => "keep a visitor with one pod",
        Filter::Fallback(_) => "fall back to another backend",
        Filter::Cors(cors) if cors.is_verbatim => "answer CORS requests",
        Filter::ResponseEdit(_, edit) if *edit != Edit::Remove => "add headers",
        Filter::Answer(answer) if answer.when == [Test::for_root()] => "redirect /",
        _ => return None,
    })
}

fn only_says_https(changes: &HeaderChanges) -> bool {
    let sets_only_https = changes.set.iter().all(|(name, value)| {
        matches!(
            (name.as_str(), value.as_bytes()),
            ("x-forwarded-proto", b"https") | ("x-forwarded-port", b"443")
        )
    });
    sets_only_https && changes.add.is_empty() && changes.remove.is_empty()
}

fn remove_unserved_fields(rule: &mut Rule, notes: &mut Notes<'_>) {
    let fields = [
        (
            "timeouts",
            std::mem::take(&mut rule.timeouts) != Timeouts::default(),
        ),
        ("retry", rule.retry.take().is_some()),
    ];
    for (field, _) in fields.into_iter().filter(|(_, is_set)| *is_set) {
        notes.degrade(Problem::unsupported(format!(
            "cloudflared has no {field} setting, so it is served without"
        )));
    }
}

/// The Gateway's status says that it is not shown.
fn remove_client_certificate(rule: &mut Rule) {
    if let Action::Forward(backends) = &mut rule.action {
        for origin in backends.iter_mut().flat_map(|backend| &mut backend.origin) {
            origin.client_certificate = None;
        }
    }
}

fn note_cleartext_http2(rule: &Rule, notes: &mut Notes<'_>) {
    for origin in rule.origins() {
        if origin.needs_http2 && origin.scheme == Scheme::Http {
            let cause = format!(
                "backend {} gets HTTP/1.1, as cloudflared speaks HTTP/2 only over TLS",
                origin.service
            );
            notes.degrade(Problem::unsupported(cause).cure("serve TLS there"));
        }
    }
}

/// Why a field of a Gateway has no effect, if it has none.
pub fn ignored_field(field: OptionalField, no_proxy: Option<NoProxy>) -> Option<Problem> {
    let (cause, cure) = match field {
        OptionalField::Infrastructure => (
            "spec.infrastructure is not copied to the connector",
            "set cloudflared.podLabels or podAnnotations on the class",
        ),
        OptionalField::ClientCertificate => (
            "cloudflared presents no client certificate to backends",
            no_proxy?.cure(),
        ),
        OptionalField::TlsOptions => (
            "tls.options have no effect",
            "set TLS up in the Cloudflare zone",
        ),
    };
    Some(Problem::unsupported(cause).cure(cure))
}
