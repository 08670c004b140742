//! From one rule of a route to a typed one, with its filters, backends and settings resolved.

mod backends;
mod filters;
mod settings;

use self::settings::Settings;
use super::{
    binding::{Binding, route_kind},
    matches, stream,
    timing::{retry, timeouts},
};
use crate::{
    api::{
        finding::{Part, Problem},
        route::{self, RouteRule},
    },
    routing::{Action, Match, RouteKind, Rule, RuleId},
    translate::{
        resolve::{
            context::Context,
            ingress::annotated::Annotated,
            policy::{
                foreign,
                login::{Claim, Place},
                tls_policy::Policies,
            },
        },
        settings::ClassSettings,
    },
};

/// Notes what it finds in the binding.
pub struct RuleResolver<'a, 'b> {
    cx: &'b Context<'a>,
    policies: &'b mut Policies<'a>,
    class: &'b ClassSettings,
    binding: &'b mut Binding,
    index: usize,
    health: Health,
}

/// The worst that has been found. Later sorts worse.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Health {
    Sound,
    Invalid,
    Unresolved,
}

impl<'a, 'b> RuleResolver<'a, 'b> {
    pub fn new(
        cx: &'b Context<'a>,
        policies: &'b mut Policies<'a>,
        class: &'b ClassSettings,
        binding: &'b mut Binding,
        index: usize,
    ) -> Self {
        Self {
            cx,
            policies,
            class,
            binding,
            index,
            health: Health::Sound,
        }
    }

    pub fn resolve(self, written: &RouteRule) -> Rule {
        let settings = self.class_settings();
        self.resolve_over(settings, written)
    }

    /// For a path of an Ingress, whose annotations lie between the class's settings and its filters.
    pub fn resolve_annotated(
        mut self,
        written: &RouteRule,
        annotated: &Result<Annotated, Problem>,
    ) -> Rule {
        let mut settings = self.class_settings();
        let applied = annotated
            .as_ref()
            .map_err(Clone::clone)
            .and_then(|annotated| {
                settings.needs_http2 = annotated.needs_http2;
                let applied = self.apply(&mut settings, &"The annotations", &annotated.origin);
                applied.map_err(|problem| problem.within("The annotations"))
            });
        if let Err(problem) = applied {
            self.binding
                .unresolved
                .add(&self.binding.route, Part::Whole, problem);
            self.health = Health::Unresolved;
        }
        self.resolve_over(settings, written)
    }

    fn resolve_over(mut self, mut settings: Settings, written: &RouteRule) -> Rule {
        let filters = self.filters(&written.filters, &mut settings);
        let (backends, guard) = self.backends(&written.backend_refs, &settings);
        let timeouts = written
            .timeouts
            .as_deref()
            .and_then(|written| self.valid(timeouts(written)));
        let retry = written
            .retry
            .as_deref()
            .and_then(|written| self.valid(retry(written)));
        let mut rule = Rule {
            id: RuleId {
                kind: self.kind(),
                route: (&self.binding.route.name).into(),
                index: self.index,
            },
            matches: self.matches(written.matches_or_default()),
            guard,
            filters,
            action: match self.health {
                Health::Sound => Action::Forward(backends),
                Health::Invalid => Action::Invalid,
                Health::Unresolved => Action::Unresolved,
            },
            timeouts: timeouts.unwrap_or_default(),
            retry: retry.map(Box::new),
            is_sticky: written.session_persistence.is_some(),
        };
        if rule.stream().is_some() {
            match self.valid(stream::check(&rule, &self.binding.attachments)) {
                Some(()) => rule.matches = vec![Match::whole_host()],
                None => rule.action = Action::Invalid,
            }
        }
        self.claim(rule, written)
    }

    /// Notes the AccessPolicies that bear on the rule, and closes one that has only someone else's login.
    fn claim(&mut self, rule: Rule, written: &RouteRule) -> Rule {
        let (binding, logins) = (&*self.binding, &self.cx.logins);
        let serving = binding
            .attachments
            .iter()
            .filter(|it| !logins.is_empty() && it.listener.serves(&it.hostname));
        let place = Place {
            gateway: &binding.gateway,
            listeners: serving
                .map(|it| (&it.listener.owner, it.listener.name.as_str()))
                .collect(),
        };
        let claims = logins.claims(&binding.route, &place, binding.rules.len(), written);
        let needs_none = rule.is_guarded()
            || rule.is_https_redirect()
            || claims.iter().any(Claim::is_about_its_rule);
        self.binding.claims.extend(claims);
        match foreign::login(self.cx.snapshot, &self.binding.route, written).filter(|_| !needs_none)
        {
            Some(problem) => {
                self.unresolved(problem);
                rule.closed(rule.matches.clone())
            }
            None => rule,
        }
    }

    fn kind(&self) -> RouteKind {
        route_kind(self.binding.route.kind)
    }

    fn matches(&mut self, written: &[route::Match]) -> Vec<Match> {
        let mut resolved = Vec::with_capacity(written.len());
        for (index, written) in written.iter().enumerate() {
            match matches::resolve(self.kind(), index, written) {
                Ok(matched) => resolved.push(matched),
                Err(problem) => {
                    let part = Part::Match {
                        rule: self.index,
                        index,
                    };
                    self.binding.dropped.add(&self.binding.route, part, problem);
                }
            }
        }
        resolved
    }

    /// Passes a value on, or makes the rule invalid.
    fn valid<T>(&mut self, result: Result<T, Problem>) -> Option<T> {
        let drop_rule = |problem| {
            self.binding
                .dropped
                .add(&self.binding.route, Part::Rule(self.index), problem);
            self.health = self.health.max(Health::Invalid);
        };
        result.map_err(drop_rule).ok()
    }

    /// The same for what may be a guard. The rule then answers 500, and its route stays accepted.
    fn required<T>(&mut self, result: Result<T, Problem>) -> Option<T> {
        let fail_rule = |problem| {
            self.unresolved(problem);
            self.health = Health::Unresolved;
        };
        result.map_err(fail_rule).ok()
    }

    fn unresolved(&mut self, problem: Problem) {
        self.binding
            .unresolved
            .add(&self.binding.route, Part::Rule(self.index), problem);
    }

    fn degraded(&mut self, problem: Problem) {
        self.binding
            .degraded
            .add(&self.binding.route, Part::Rule(self.index), problem);
    }
}
