//! Restates an Ingress as the rules of HTTPRoutes: one [`Site`] for each of its hosts.

pub mod annotated;

use std::sync::Arc;

use self::annotated::Annotated;
use super::{
    context::Context,
    policy::tls_policy::Policies,
    route::{
        binding::{Binding, PlainHttp},
        rule::RuleResolver,
    },
};
use crate::{
    api::{
        Kind, Meta, OUR_GROUP, Object, Reference,
        filter::Filter,
        finding::{Part, Problem},
        ingress::{
            HttpPath, IngressBackend, IngressSpec,
            annotations::{ACCESS_POLICY, ORIGIN_SETTINGS},
        },
        route::{self, RouteRule, ValueMatch},
    },
    routing::{Match, PathMatch},
    translate::settings::ClassSettings,
};

/// What makes a path look like a pattern.
const PATTERN_SIGNS: [char; 9] = ['(', '[', '*', '+', '?', '|', '^', '$', '\\'];

/// One of an Ingress's rules.
pub struct Site<'a> {
    /// Empty for every host.
    pub host: &'a str,
    index: usize,
    paths: &'a [HttpPath],
    default_backend: Option<&'a IngressBackend>,
    /// `spec.tls` covers its host.
    has_tls: bool,
    meta: &'a Meta,
}

/// The default backend serves the hosts that are named, and every host only if none is.
pub fn sites(ingress: &Object<IngressSpec>) -> Vec<Site<'_>> {
    let Object { meta, spec, .. } = ingress;
    let default_backend = spec.default_backend.as_deref();
    if spec.rules.is_empty() {
        return vec![Site {
            host: "",
            index: 0,
            paths: &[],
            default_backend,
            has_tls: spec.has_tls_for(""),
            meta,
        }];
    }
    let names_a_host = spec.rules.iter().any(|rule| !rule.host.is_empty());
    let sites = spec.rules.iter().enumerate().map(|(index, rule)| Site {
        host: &rule.host,
        index,
        paths: &rule.http.paths,
        default_backend: default_backend.filter(|_| !names_a_host || !rule.host.is_empty()),
        has_tls: spec.has_tls_for(&rule.host),
        meta,
    });
    sites.collect()
}

impl Site<'_> {
    pub fn add_rules<'a>(
        &self,
        cx: &Context<'a>,
        policies: &mut Policies<'a>,
        class: &ClassSettings,
        binding: &mut Binding,
    ) {
        if let Some(problem) = annotated::canary(self.meta) {
            binding.refusal.get_or_insert(problem);
            return;
        }
        binding.plain_http = match annotated::ssl_redirect(self.meta) {
            Some(false) => PlainHttp::Served,
            _ if self.has_tls => PlainHttp::Redirected,
            _ => PlainHttp::AsListenersSay,
        };
        let annotated = Annotated::read(self.meta);
        if annotated.is_ok() {
            self.note_patterns(binding);
        }
        let paths = self.paths.iter().map(|path| (Some(path), &path.backend));
        for (path, backend) in paths.chain(self.default_backend.map(|backend| (None, backend))) {
            let written = RouteRule {
                matches: path
                    .map(|path| path_match(path, annotated.is_err() && self.nginx_takes_more(path)))
                    .into_iter()
                    .collect(),
                filters: filters(self.meta),
                backend_refs: [reference(backend).into()].into(),
                ..RouteRule::default()
            };
            let resolver = RuleResolver::new(cx, policies, class, binding, self.index);
            let mut rule = resolver.resolve_annotated(&written, &annotated);
            if rule.matches.is_empty() {
                binding.lost_matches.push((self.index, Match::whole_host()));
            }
            for matched in &mut rule.matches {
                if path.is_none() {
                    matched.path = PathMatch::Otherwise;
                }
                if self.host.starts_with("*.") {
                    Arc::make_mut(matched.conditions.get_or_insert_default()).labels =
                        Some(self.host.split('.').count());
                }
            }
            binding.rules.push(Arc::new(rule));
        }
    }

    /// Whether ingress-nginx sends a path more than the requests with that prefix.
    fn nginx_takes_more(&self, path: &HttpPath) -> bool {
        let is_plain_text =
            ["Exact", "Prefix"].contains(&&*path.path_type) && !looks_like_pattern(path);
        path.path.len() > 1 && (!is_plain_text || annotated::asks_for_patterns(self.meta))
    }

    fn note_patterns(&self, binding: &mut Binding) {
        for path in self.paths.iter().filter(|path| looks_like_pattern(path)) {
            let problem =
                Problem::unsupported(format!("path {:?} is taken as a plain prefix", path.path));
            let problem = problem.cure("use an HTTPRoute for a pattern");
            binding
                .degraded
                .add(&binding.route, Part::Rule(self.index), problem);
        }
    }
}

fn looks_like_pattern(path: &HttpPath) -> bool {
    &*path.path_type != "Exact" && path.path.contains(PATTERN_SIGNS)
}

/// An Ingress that is refused must answer all that its controller would have sent it, or an open route could
/// take those requests. So its patterns are read as ingress-nginx reads them.
fn path_match(path: &HttpPath, is_pattern: bool) -> route::Match {
    let text = if path.path.is_empty() {
        "/"
    } else {
        &path.path
    };
    let (r#type, value) = match &*path.path_type {
        _ if is_pattern => ("RegularExpression", format!("(?is)(?:{text}).*").into()),
        "Prefix" | "ImplementationSpecific" | "" => ("PathPrefix", text.into()),
        other => (other, text.into()),
    };
    let path = ValueMatch {
        r#type: Some(r#type.into()),
        value: Some(value),
        ..ValueMatch::default()
    };
    route::Match {
        path: Some(path),
        ..route::Match::default()
    }
}

/// Our own annotations stand for ExtensionRef filters.
fn filters(meta: &Meta) -> Box<[Filter]> {
    let kinds = [
        (ORIGIN_SETTINGS, Kind::OriginSettings.name()),
        (ACCESS_POLICY, Kind::AccessPolicy.name()),
    ];
    let filters = kinds.into_iter().filter_map(|(key, kind)| {
        let reference = Reference {
            group: Some(OUR_GROUP.into()),
            kind: Some(kind.into()),
            name: meta.annotation(key)?.trim().into(),
            ..Reference::default()
        };
        Some(Filter {
            r#type: "ExtensionRef".into(),
            extension_ref: Some(reference.into()),
            ..Filter::default()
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
