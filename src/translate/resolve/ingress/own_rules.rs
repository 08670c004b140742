//! The rules of an Ingress that lead to no backend: its server snippet's, and its redirects.

use super::site::Site;
use crate::{
    api::{
        finding::{Part, Problem},
        ingress::annotations::NGINX_PREFIX,
    },
    routing::{
        Action, Hostname, Match, PathMatch, Place, RouteKind, Rule, RuleId, TextMatch, Timeouts,
        filter::{Answer, Filter, Redirect},
        template::{Test, Variable},
    },
    translate::{
        resolve::{Binding, ask::Ask, nginx::catalogue::Stake, route::rule::private_ranges},
        settings::ClassSettings,
    },
};

impl Site<'_> {
    pub(super) fn add_own_rules(&self, class: &ClassSettings, binding: &mut Binding) {
        let reading = &self.ingress.reading;
        let annotated = &reading.annotated;
        for filter in &annotated.host_filters {
            if let Filter::Check(check) = filter
                && let Some(problem) = private_ranges(check)
            {
                binding.degraded.add(&binding.route, Part::Whole, problem);
            }
        }
        if self.host.is_empty() {
            return;
        }
        if reading.stake() == Stake::Host {
            return self.push(
                self.rule(Match::whole_host(), Vec::new(), Action::Unresolved),
                binding,
            );
        }
        self.add_locations(binding);
        binding.host_filters = [&annotated.host_filters, annotated.app_root.as_slice()].concat();
        let last = |path| Match {
            place: Some(Place::Last),
            ..Match::of(path)
        };
        let mut answers = Vec::new();
        if self.paths.is_empty()
            && self.default_backend.is_none()
            && reading.stake() == Stake::Nothing
        {
            answers.extend(annotated.asks.iter().filter_map(|ask| match ask {
                Ask::Filter(filter @ (Filter::Answer(_) | Filter::Check(_))) => {
                    Some(filter.clone())
                }
                _ => None,
            }));
        }
        let decides = |filter: &Filter| matches!(filter, Filter::Answer(_) | Filter::Check(_));
        // What the host is to answer by itself needs a rule, also where no path leads.
        let path = if !answers.is_empty() || annotated.host_filters.iter().any(decides) {
            Some(PathMatch::Otherwise)
        } else {
            (annotated.app_root.is_some() && class.has_proxy())
                .then(|| PathMatch::Exact("/".into()))
        };
        if let Some(path) = path {
            answers.push(Answer::not_found().into());
            self.push(self.answering(last(path), answers), binding);
        }
        if let Some(why) = class.plane.no_proxy().filter(|_| self.twin().is_some()) {
            let problem =
                Problem::unsupported("cloudflared cannot redirect, so the host has no twin");
            binding
                .degraded
                .add(&binding.route, Part::Whole, problem.cure(why.cure()));
        }
    }

    fn add_locations(&self, binding: &mut Binding) {
        let key = format!("{NGINX_PREFIX}server-snippet");
        let snippet = self.ingress.object.meta.annotation(&key);
        let kin = self
            .neighbours
            .influential()
            .filter(|it| self.is_kin(it) && !it.is_canary());
        let mut older = kin.take_while(|it| it.name() != self.ingress.name());
        // A chart often gives each of its Ingresses the same one.
        if older.any(|it| it.object.meta.annotation(&key) == snippet) {
            return;
        }
        let has_patterns = self
            .neighbours
            .influential()
            .any(|it| it.asks_for_patterns(self.host));
        for location in &self.ingress.reading.annotated.locations {
            let path = match location.path.clone() {
                TextMatch::Exact(path) => PathMatch::Exact(path),
                TextMatch::Expression(expression) => PathMatch::Expression(expression),
            };
            // The length of a pattern says nothing of how much it takes.
            let length = location
                .length
                .filter(|_| !has_patterns)
                .and_then(|it| it.try_into().ok());
            let matched = Match {
                place: length.map(|length| Place::AmongPrefixes { length, turn: 0 }),
                ..Match::of(path)
            };
            self.push(self.answering(matched, location.filters.clone()), binding);
        }
    }

    /// With no host to bind, they are for the Ingress's own paths.
    pub(super) fn filters_without_a_host(&self) -> Vec<Filter> {
        let annotated = &self.ingress.reading.annotated;
        if !self.host.is_empty() {
            return Vec::new();
        }
        let mut filters = [&annotated.host_filters, annotated.app_root.as_slice()].concat();
        for location in &annotated.locations {
            let test = Test::that(Variable::Path, location.path.clone());
            filters.extend(location.filters.iter().map(|it| it.clone().only_if(&test)));
        }
        filters
    }

    /// For the binding of its [twin](Self::twin).
    pub fn add_twin_rule(&self, binding: &mut Binding) {
        let redirect = Filter::Redirect(Redirect {
            status: 308,
            scheme: None,
            hostname: Some(Hostname::lenient(self.host)),
            port: None,
            path: None,
        });
        let last = Match {
            place: Some(Place::Last),
            ..Match::of(PathMatch::Otherwise)
        };
        self.push(self.answering(last, vec![redirect]), binding);
    }

    fn answering(&self, matched: Match, filters: Vec<Filter>) -> Rule {
        self.rule(matched, filters, Action::Forward(Vec::new()))
    }

    fn rule(&self, matched: Match, filters: Vec<Filter>, action: Action) -> Rule {
        Rule {
            id: RuleId {
                kind: RouteKind::Ingress,
                route: self.ingress.name().into(),
                index: self.index,
            },
            matches: vec![matched],
            guard: None,
            filters,
            action,
            timeouts: Timeouts::default(),
            retry: None,
        }
    }
}
