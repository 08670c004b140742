//! The rules that lead to an Ingress's backends.

use std::sync::Arc;

use super::{
    own_rules::last,
    paths::{self, PathReading, looks_like_pattern, text_of},
    site::Site,
};
use crate::{
    api::{
        Key, Kind, Meta, Name, OUR_GROUP, Reference,
        filter::Filter as WrittenFilter,
        finding::{Part, Problem, Reason},
        ingress::{
            HttpPath, IngressBackend,
            annotations::{ACCESS_POLICY, ORIGIN_SETTINGS, TRAFFIC_POLICY},
        },
        route::{BackendRef, RouteRule},
    },
    routing::{
        FieldName, Match, PathMatch, Rule, TextMatch,
        filter::{Answer, Filter},
    },
    translate::{
        resolve::{
            ask::Ask,
            context::Context,
            nginx::catalogue::Stake,
            policy::{targets::Place, tls_policy::Policies},
            route::{
                binding::{Binding, PlainHttp},
                rule::RuleResolver,
            },
        },
        settings::ClassSettings,
    },
};

/// Some of a path's requests, and where they go.
struct Branch {
    header: Option<(FieldName, TextMatch)>,
    backends: Box<[BackendRef]>,
}

impl Site<'_> {
    pub fn add_rules<'a>(
        &self,
        cx: &Context<'a>,
        policies: &mut Policies<'a>,
        class: &ClassSettings,
        binding: &mut Binding,
    ) {
        for fault in &self.ingress.reading.faults {
            binding.note_unresolved(Part::Whole, fault.problem());
        }
        if self.ingress.is_canary() {
            return self.judge_canary(cx, class, binding);
        }
        let annotated = &self.ingress.reading.annotated;
        if self.ingress.object.spec.has_tls_for(self.host) {
            binding.plain_http = PlainHttp::Redirected;
        }
        binding.plain_http = annotated.plain_http.unwrap_or(binding.plain_http);
        let is_guarded = self.is_guarded(cx);
        let mut resolve = |written: RouteRule, asks: Option<&[Ask]>, binding: &mut Binding| {
            let written = RouteRule {
                filters: filters(&self.ingress.object.meta),
                ..written
            };
            let resolver = RuleResolver::new(cx, policies, class, binding, self.index);
            match asks {
                Some(asks) => resolver.resolve_annotated(&written, annotated, asks),
                None => resolver.resolve_refused(&written),
            }
        };
        let paths = self.paths.iter().map(|path| (Some(path), &path.backend));
        for (path, backend) in paths.chain(self.default_backend.map(|backend| (None, backend))) {
            let reading = path.map_or(PathReading::AsTyped, |path| self.reading(path, is_guarded));
            let asks = self.asks(path, reading, binding);
            for branch in self.branches(cx, class, path, backend) {
                let written = RouteRule {
                    matches: path.iter().map(|it| paths::written(it, reading)).collect(),
                    backend_refs: branch.backends,
                    ..RouteRule::default()
                };
                let mut rule = resolve(written, asks.as_deref(), binding);
                for matched in &mut rule.matches {
                    self.refine(matched, path, reading, branch.header.clone());
                }
                self.push(rule, binding);
            }
        }
        if self.answers_without_paths(is_guarded) {
            let mut asks = annotated.asks.clone();
            asks.push(Ask::Filter(Answer::not_found().into()));
            let is_served = self.ingress.reading.stake() == Stake::Nothing;
            let mut rule = resolve(RouteRule::default(), is_served.then_some(&asks), binding);
            rule.matches = vec![last(PathMatch::Otherwise)];
            self.push(rule, binding);
        }
        self.add_own_rules(class, binding);
    }

    fn judge_canary(&self, cx: &Context<'_>, class: &ClassSettings, binding: &mut Binding) {
        let cause = "It is a canary, and only the proxy can give it a share of the requests";
        let no_proxy = class
            .plane
            .no_proxy()
            .map(|why| Problem::new(Reason::InvalidAnnotation, cause).cure(why.cure()));
        let refusal = binding.refusal.take().or(no_proxy);
        binding.refusal = refusal.or_else(|| self.lack_of_main(cx));
    }

    /// Adds what a route's match cannot say.
    fn refine(
        &self,
        matched: &mut Match,
        path: Option<&HttpPath>,
        reading: PathReading,
        header: Option<(FieldName, TextMatch)>,
    ) {
        match (path, reading) {
            (None, _) => matched.path = PathMatch::Otherwise,
            (Some(path), PathReading::StringPrefix | PathReading::Pattern) => {
                matched.place = Some(self.place(&path.path, reading))
            }
            (Some(_), PathReading::AsTyped | PathReading::Closed) => {}
        }
        if let Some(header) = header {
            let conditions = Arc::make_mut(matched.conditions.get_or_insert_default());
            conditions.headers.push(header);
        }
    }

    /// With a host and no backend, its redirects and guards are for what no path of another takes.
    fn answers_without_paths(&self, is_guarded: bool) -> bool {
        let reading = &self.ingress.reading;
        let is_answer = |ask: &Ask| matches!(ask, Ask::Filter(Filter::Answer(_)));
        let decides = is_guarded
            || reading.stake() == Stake::Ingress
            || self.ingress.object.meta.annotation(ACCESS_POLICY).is_some()
            || reading.annotated.asks.iter().any(is_answer);
        decides && !self.host.is_empty() && self.paths.is_empty() && self.default_backend.is_none()
    }

    pub(super) fn push(&self, mut rule: Rule, binding: &mut Binding) {
        if rule.matches.is_empty() {
            binding.lost_matches.push((self.index, Match::whole_host()));
        }
        if self.host.starts_with("*.") {
            for matched in &mut rule.matches {
                let conditions = Arc::make_mut(matched.conditions.get_or_insert_default());
                conditions.labels = Some(self.host.split('.').count());
            }
        }
        binding.rules.push(Arc::new(rule));
    }

    /// By an annotation, or by a TrafficPolicy of its own.
    pub(super) fn is_guarded(&self, cx: &Context<'_>) -> bool {
        let written = RouteRule {
            filters: filters(&self.ingress.object.meta),
            ..RouteRule::default()
        };
        let nowhere = Place {
            gateway: &Name::default(),
            listeners: Default::default(),
        };
        let key = Key::new(Kind::Ingress, self.ingress.name());
        let policies = cx.traffic.of_rule(&key, &nowhere, &written);
        let mut policies = policies.values();
        let asks = &self.ingress.reading.annotated.asks;
        asks.iter().any(Ask::is_guard)
            || policies.any(|it| it.asks.is_err() || it.guards_its_rule())
    }

    /// `None` if the path is to answer 500.
    fn asks(
        &self,
        path: Option<&HttpPath>,
        reading: PathReading,
        binding: &mut Binding,
    ) -> Option<Vec<Ask>> {
        let annotated = &self.ingress.reading.annotated;
        if self.ingress.reading.stake() > Stake::Nothing {
            return None;
        }
        let part = Part::Rule(self.index);
        let text = path.map_or("/", text_of);
        if reading != PathReading::Pattern && path.is_some_and(looks_like_pattern) {
            let problem = Problem::unsupported(format!("path {text:?} is taken as a plain prefix"));
            binding.note_degraded(part, problem.cure("set use-regex for a pattern"));
        }
        let mut asks = Vec::from_iter(self.filters_without_a_host().into_iter().map(Ask::Filter));
        asks.extend_from_slice(&annotated.asks);
        if let Some(rewrite) = annotated.rewrite.as_ref().filter(|it| it.changes(text)) {
            // Its rule has matched already, and a plain path has no groups.
            let pattern = match reading {
                PathReading::Pattern => text,
                _ => "",
            };
            if let Err(why) = rewrite.add_to(&mut asks, pattern) {
                binding.note_unresolved(part, Problem::unsupported(why));
                return None;
            }
        }
        Some(asks)
    }

    /// The last takes all that is left.
    fn branches(
        &self,
        cx: &Context<'_>,
        class: &ClassSettings,
        path: Option<&HttpPath>,
        backend: &IngressBackend,
    ) -> Vec<Branch> {
        let only = |backend, header| Branch {
            header,
            backends: [reference(backend).into()].into(),
        };
        let found = path
            .filter(|_| class.has_proxy())
            .and_then(|path| self.canary_of(cx, path));
        let Some((_, canary, HttpPath { backend: other, .. })) = found else {
            return vec![only(backend, None)];
        };
        let chosen = canary.choices.iter().map(|(name, wanted, takes)| {
            let chosen = if *takes { other } else { backend };
            only(chosen, Some((name.clone(), wanted.clone())))
        });
        let shares = [
            (backend, canary.total - canary.weight),
            (other, canary.weight),
        ];
        let shared = Branch {
            header: None,
            backends: shares
                .map(|(it, weight)| BackendRef::weighted(reference(it), weight))
                .into(),
        };
        chosen.chain([shared]).collect()
    }
}

/// Our own annotations stand for ExtensionRef filters.
fn filters(meta: &Meta) -> Box<[WrittenFilter]> {
    let kinds = [
        (ORIGIN_SETTINGS, Kind::OriginSettings),
        (ACCESS_POLICY, Kind::AccessPolicy),
        (TRAFFIC_POLICY, Kind::TrafficPolicy),
    ];
    let filters = kinds.into_iter().filter_map(|(key, kind)| {
        let reference = Reference {
            group: Some(OUR_GROUP.into()),
            kind: Some(kind.name().into()),
            name: meta.annotation(key)?.trim().into(),
            ..Reference::default()
        };
        Some(WrittenFilter {
            r#type: "ExtensionRef".into(),
            extension_ref: Some(reference.into()),
            ..WrittenFilter::default()
        })
    });
    filters.collect()
}

fn reference(backend: &IngressBackend) -> Reference {
    match &backend.resource {
        Some(resource) => Reference {
            group: Some(resource.api_group.clone()),
            kind: Some(resource.kind.clone()),
            name: resource.name.clone(),
            ..Reference::default()
        },
        None => Reference {
            name: backend.service.name.clone(),
            port: backend.service.port.number,
            section_name: backend.service.port.name.clone(),
            ..Reference::default()
        },
    }
}
