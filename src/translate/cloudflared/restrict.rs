//! Cuts each route down to what its tunnel can serve, and notes what that costs.

use std::sync::Arc;

use super::origin::{cannot, check_origin};
use crate::{
    api::finding::{Part, Problem, Reason},
    routing::{
        Action, Match, Rule, Scheme, Timeouts,
        filter::{Edit, Filter, HeaderChanges, Rewrite},
        template::Test,
    },
    translate::{
        pattern,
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
    let mut rules = std::mem::take(&mut binding.rules);
    let mut notes = Notes {
        binding,
        no_proxy: plane.no_proxy(),
        restriction: Restriction::Harmless,
        rule: 0,
    };
    let mut is_implemented = false;
    for rule in &mut rules {
        notes.rule = rule.id.index;
        note_pointless_rewrite(rule, &mut notes);
        is_implemented |= match plane {
            Plane::Direct(_) => restrict_rule(Arc::make_mut(rule), &mut notes),
            Plane::Proxy => note_proxied_rule(rule, &mut notes),
        };
    }
    let restriction = notes.restriction;
    binding.rules = rules;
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
    binding: &'a mut Binding,
    no_proxy: Option<NoProxy>,
    restriction: Restriction,
    rule: usize,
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
        self.binding.note_dropped(part, self.with_cure(problem));
        let cover = pattern::covering_path(matched);
        self.binding.lost_matches.push((self.rule, cover));
        self.restriction = Restriction::Lossy;
    }

    fn drop_rule(&mut self, problem: Problem) {
        self.restriction = Restriction::Lossy;
        self.binding
            .note_dropped(Part::Rule(self.rule), self.with_cure(problem));
    }

    fn unresolved(&mut self, problem: Problem) {
        self.restriction = Restriction::Lossy;
        self.binding
            .note_unresolved(Part::Rule(self.rule), self.with_cure(problem));
    }

    fn degrade(&mut self, problem: Problem) {
        self.degrade_anyway(self.with_cure(problem));
    }

    /// For what the proxy does no better.
    fn degrade_anyway(&mut self, problem: Problem) {
        self.binding.note_degraded(Part::Rule(self.rule), problem);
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
fn note_proxied_rule(rule: &Rule, notes: &mut Notes<'_>) -> bool {
    let mut attachments = notes.binding.attachments.iter();
    if rule.redirects_to_https() && !attachments.any(|it| it.listener.is_cleartext) {
        let problem = Problem::unsupported("the redirect to https would loop, so it makes no rule");
        notes.degrade_anyway(problem.cure("attach the route to an HTTP listener"));
    }
    !rule.matches.is_empty() && rule.action != Action::Invalid
}

fn note_pointless_rewrite(rule: &Rule, notes: &mut Notes<'_>) {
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
    let mut filters = std::mem::take(&mut rule.filters);
    let mut effect = match &mut rule.action {
        Action::Forward(backends) => {
            for backend in backends.iter_mut() {
                if let Some(Err(problem)) = backend.origin.as_deref().map(check_origin) {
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
            for backend in backends {
                filters.append(&mut backend.filters);
            }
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
            let what = "keep an address list, a denial or a login of this kind";
            notes.unresolved(cannot(what));
            return match notes.binding.traffic_policies.is_empty() {
                true => Effect::Unresolved,
                false => Effect::Closed,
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
    let lacks = |field| format!("cloudflared has no {field} setting, so it is served without");
    if std::mem::take(&mut rule.timeouts) != Timeouts::default() {
        notes.degrade(Problem::unsupported(lacks("timeouts")));
    }
    if rule.retry.take().is_some() {
        notes.degrade(Problem::unsupported(lacks("retry")));
    }
}

/// The Gateway's status says that it is not shown.
fn remove_client_certificate(rule: &mut Rule) {
    if let Action::Forward(backends) = &mut rule.action {
        for origin in backends.iter_mut().flat_map(|backend| &mut backend.origin) {
            Arc::make_mut(origin).client_certificate = None;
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
