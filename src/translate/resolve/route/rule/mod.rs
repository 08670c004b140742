//! From one rule of a route to a typed one, with its filters, backends and settings resolved.

mod asks;
mod backends;
mod filters;
mod policies;
mod settings;
mod sticky;

pub use self::asks::private_ranges;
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
        resolve::{ask::Ask, context::Context, nginx::Annotated, policy::tls_policy::Policies},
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
    Closed,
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

    pub fn resolve(mut self, written: &RouteRule) -> Rule {
        let rule = self.plain_rule(self.class_settings(), written);
        let persistence = written.session_persistence.as_deref();
        let sticky = persistence.and_then(|it| self.valid(sticky::persistence(it, &rule.id)));
        self.complete(rule, written, sticky.map(Ask::Sticky).as_slice())
    }

    /// For a path of an Ingress, whose annotations lie between the class's settings and its filters.
    pub fn resolve_annotated(
        mut self,
        written: &RouteRule,
        annotated: &Annotated,
        asks: &[Ask],
    ) -> Rule {
        let mut settings = self.class_settings();
        settings.needs_http2 = annotated.needs_http2;
        let applied = self.apply(&mut settings, &"The annotations", &annotated.origin);
        self.required(applied.map_err(|problem| problem.within("The annotations")));
        let mut rule = self.plain_rule(settings, written);
        rule.timeouts.silence = annotated.silence.filter(|_| rule.stream().is_none());
        self.complete(rule, written, asks)
    }

    /// For a path of an Ingress that answers 500.
    pub fn resolve_refused(mut self, written: &RouteRule) -> Rule {
        self.health = Health::Unresolved;
        self.resolve(written)
    }

    fn plain_rule(&mut self, mut settings: Settings, written: &RouteRule) -> Rule {
        let filters = self.filters(&written.filters, &mut settings);
        let (backends, guard) = self.backends(&written.backend_refs, &settings);
        let timeouts = written.timeouts.as_deref().map(timeouts);
        let timeouts = timeouts.and_then(|it| self.valid(it));
        let retry = written.retry.as_deref().map(retry);
        let retry = retry.and_then(|it| self.valid(it));
        Rule {
            id: RuleId {
                kind: self.kind(),
                route: (&self.binding.route.name).into(),
                index: self.index,
            },
            matches: self.matches(written.matches_or_default()),
            guard,
            filters,
            action: Action::Forward(backends),
            timeouts: timeouts.unwrap_or_default(),
            retry: retry.map(Box::new),
        }
    }

    fn complete(mut self, mut rule: Rule, written: &RouteRule, asks: &[Ask]) -> Rule {
        let route = self.binding.route.clone();
        for ask in asks {
            match self.grant(&route, ask, &rule, &written.backend_refs) {
                Ok(filters) => rule.filters.extend(filters),
                Err(problem) => self.close(problem.within("it answers 503")),
            }
        }
        if self.health == Health::Sound && rule.stream().is_some() {
            let checked = stream::check(&rule, &self.binding.attachments);
            if self.valid(checked).is_some() {
                rule.matches = vec![Match::whole_host()];
            }
        }
        match self.health {
            Health::Sound => {}
            Health::Invalid => rule.action = Action::Invalid,
            Health::Unresolved | Health::Closed => rule.action = Action::Unresolved,
        }
        self.apply_policies(&mut rule, written);
        match self.health {
            Health::Closed => rule.closed(rule.matches.clone()),
            _ => rule,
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
                    self.binding.note_dropped(part, problem);
                }
            }
        }
        resolved
    }

    /// Passes a value on, or makes the rule invalid.
    fn valid<T>(&mut self, result: Result<T, Problem>) -> Option<T> {
        let drop_rule = |problem| {
            self.binding.note_dropped(Part::Rule(self.index), problem);
            self.health = self.health.max(Health::Invalid);
        };
        result.map_err(drop_rule).ok()
    }

    /// The same for what may be a guard. The rule then answers 500, and its route stays accepted.
    fn required<T>(&mut self, result: Result<T, Problem>) -> Option<T> {
        let fail_rule = |problem| {
            self.unresolved(problem);
            self.health = self.health.max(Health::Unresolved);
        };
        result.map_err(fail_rule).ok()
    }

    fn unresolved(&mut self, problem: Problem) {
        self.binding
            .note_unresolved(Part::Rule(self.index), problem);
    }

    fn degraded(&mut self, problem: Problem) {
        self.binding.note_degraded(Part::Rule(self.index), problem);
    }
}
