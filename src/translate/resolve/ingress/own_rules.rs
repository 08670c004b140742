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
    },
    translate::{
        resolve::{
            Binding,
            nginx::{Location, catalogue::Stake, decides},
            route::rule::private_ranges,
        },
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
                binding.note_degraded(Part::Whole, problem);
            }
        }
        if self.host.is_empty() {
            return;
        }
        if reading.stake() == Stake::Host {
            let rule = self.rule(Match::whole_host(), Vec::new(), Action::Unresolved);
            return self.push(rule, binding);
        }
        self.add_locations(binding);
        binding.host_filters = [&annotated.host_filters, annotated.app_root.as_slice()].concat();
        // What the host is to answer by itself needs a rule, also where no path leads.
        let path = if annotated.host_filters.iter().any(decides) {
            Some(PathMatch::Otherwise)
        } else {
            (annotated.app_root.is_some() && class.has_proxy())
                .then(|| PathMatch::Exact("/".into()))
        };
        if let Some(path) = path {
            let rule = self.answering(last(path), vec![Answer::not_found().into()]);
            self.push(rule, binding);
        }
        if let Some(why) = class.plane.no_proxy().filter(|_| self.twin().is_some()) {
            let problem =
                Problem::unsupported("cloudflared cannot redirect, so the host has no twin");
            binding.note_degraded(Part::Whole, problem.cure(why.cure()));
        }
    }

    fn add_locations(&self, binding: &mut Binding) {
        let key = format!("{NGINX_PREFIX}server-snippet");
        let snippet = self.ingress.object.meta.annotation(&key);
        let mains = self.own_neighbours().filter(|it| !it.is_canary());
        let mut older = mains.take_while(|it| it.name() != self.ingress.name());
        // A chart often gives each of its Ingresses the same one.
        if older.any(|it| it.object.meta.annotation(&key) == snippet) {
            return;
        }
        for location in &self.ingress.reading.annotated.locations {
            let path = match location.path.clone() {
                TextMatch::Exact(path) => PathMatch::Exact(path),
                TextMatch::Expression(expression) => PathMatch::Expression(expression),
            };
            // The length of a pattern says nothing of how much it takes.
            let prefix = location.prefix.clone().filter(|_| !self.has_patterns());
            let matched = Match {
                place: prefix.map(|start| Place::AmongPrefixes {
                    length: start.len().try_into().unwrap_or(u16::MAX),
                    turn: 0,
                    start,
                }),
                ..Match::of(path)
            };
            self.push(self.answering(matched, location.filters.clone()), binding);
            binding
                .location_guards
                .extend(location.as_filters().filter(Filter::is_guard));
        }
    }

    /// With no host to bind, they are for the Ingress's own paths.
    pub(super) fn filters_without_a_host(&self) -> Vec<Filter> {
        let annotated = &self.ingress.reading.annotated;
        if !self.host.is_empty() {
            return Vec::new();
        }
        let mut filters = [&annotated.host_filters, annotated.app_root.as_slice()].concat();
        filters.extend(annotated.locations.iter().flat_map(Location::as_filters));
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
        let rule = self.answering(last(PathMatch::Otherwise), vec![redirect]);
        self.push(rule, binding);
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

pub(super) fn last(path: PathMatch) -> Match {
    Match {
        place: Some(Place::Last),
        ..Match::of(path)
    }
}
