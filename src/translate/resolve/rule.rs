//! From one rule of a route to a typed one, with its filters, backends and settings resolved.

use std::{cmp::Reverse, fmt::Display, sync::Arc, time::Duration};

use super::{
    backend,
    binding::{Binding, route_kind},
    context::Context,
    filter,
    ingress::Annotated,
    login, matches, origin_settings, stream,
    tls_policy::Policies,
};
use crate::{
    api::{
        self, Kind, Name, Reference,
        origin::OriginSettingsSpec,
        route::{self, BackendRef, RouteRule},
    },
    finding::{Part, Problem, Reason},
    routing::{
        Access, Action, Backend, Match, Origin, OriginOptions, Retry, RouteKind, Rule, RuleId,
        Scheme, Stream, Timeouts, filter::Filter,
    },
    translate::settings::ClassSettings,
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

/// What the class and the OriginSettings so far say, each over the last.
#[derive(Clone)]
struct Settings {
    scheme: Option<Scheme>,
    stream: Option<Stream>,
    needs_http2: bool,
    options: Arc<OriginOptions>,
    guard: Option<Arc<Access>>,
}

/// What a backend is asked for.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// The rule's requests, or copies of them.
    Serve,
    Authorize,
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
        if let (None, Some(problem)) = (&guard, &self.class.unchecked_tags) {
            self.degraded(problem.clone());
        }
        let timeouts = written
            .timeouts
            .as_deref()
            .and_then(|written| self.valid(timeouts(written)));
        let retry = written
            .retry
            .as_deref()
            .and_then(|written| self.valid(retry(written)));
        self.binding
            .claims
            .extend(self.cx.logins.claims(self.binding, written));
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
        rule
    }

    fn kind(&self) -> RouteKind {
        route_kind(self.binding.route.kind)
    }

    fn class_settings(&self) -> Settings {
        Settings {
            scheme: None,
            stream: None,
            needs_http2: false,
            options: self.class.origin_options.clone(),
            guard: self.class.guard.clone(),
        }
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

    /// The backends that get traffic, heaviest first, and the guard that they share.
    fn backends(
        &mut self,
        written: &[BackendRef],
        of_rule: &Settings,
    ) -> (Vec<Backend>, Option<Arc<Access>>) {
        let mut resolved = Vec::with_capacity(written.len());
        for backend in written {
            let name = backend
                .reference
                .target(self.binding.route.name.namespace());
            if backend.weight() == 0 {
                // It gets no traffic, but its reference shows in status.
                self.origin(&name, &backend.reference, of_rule, Role::Serve);
                continue;
            }
            let mut settings = of_rule.clone();
            let filters = self.filters(&backend.filters, &mut settings);
            let origin = self.origin(&name, &backend.reference, &settings, Role::Serve);
            resolved.push((
                Backend {
                    name: (&name).into(),
                    weight: backend.weight(),
                    filters,
                    origin,
                },
                settings.guard,
            ));
        }
        resolved.sort_by_key(|(backend, _)| Reverse(backend.weight));

        let guard = resolved
            .first()
            .map_or(&of_rule.guard, |(_, guard)| guard)
            .clone();
        let mut backends = Vec::with_capacity(resolved.len());
        for (mut backend, its_guard) in resolved {
            if its_guard != guard {
                let cause = format!(
                    "backend {} has other access settings than the heaviest",
                    backend.name
                );
                self.unresolved(
                    Problem::new(Reason::InvalidParameters, cause).cure("set them on the rule"),
                );
                backend.origin = None;
            }
            backends.push(backend);
        }
        (backends, guard)
    }

    fn origin(
        &mut self,
        name: &Name,
        reference: &Reference,
        settings: &Settings,
        role: Role,
    ) -> Option<Origin> {
        let origin = self.try_origin(name, reference, settings, role);
        origin.map_err(|problem| self.unresolved(problem)).ok()
    }

    fn try_origin(
        &mut self,
        name: &Name,
        reference: &Reference,
        settings: &Settings,
        role: Role,
    ) -> Result<Origin, Problem> {
        backend::permit(self.cx, &self.binding.route, name, reference)?;
        let gateway = self.binding.is_accepted().then_some(&self.binding.gateway);
        if let Some(gateway) = gateway {
            self.policies.note_use(self.cx, name, gateway);
        }
        let address = backend::locate(self.cx, self.class, name, reference)?;
        let mut origin = Origin {
            service: name.into(),
            host: address.host.into(),
            port: address.port,
            scheme: Scheme::Http,
            stream: settings.stream,
            needs_http2: false,
            options: settings.options.clone(),
            verification: None,
            is_headless: address.is_headless,
            client_certificate: None,
        };
        if origin.stream.is_some() {
            return Ok(origin);
        }
        let protocol = address.protocol?;
        origin.verification =
            self.policies
                .verification(self.class, name, address.port_name, gateway)?;
        // A BackendTLSPolicy is the Service owner's, and outranks the settings of the class and the route.
        origin.scheme = match origin.verification {
            Some(_) => Scheme::Https,
            None => settings.scheme.unwrap_or(protocol.scheme),
        };
        if origin.scheme == Scheme::Https {
            origin.client_certificate = self.binding.client_certificate.clone();
        }
        let carries_calls = role == Role::Serve && self.kind() == RouteKind::Grpc;
        origin.needs_http2 = protocol.needs_http2 || settings.needs_http2 || carries_calls;
        Ok(origin)
    }

    /// An OriginSettings is no filter of the table's. It goes into `settings`.
    fn filters(&mut self, written: &[api::filter::Filter], settings: &mut Settings) -> Vec<Filter> {
        let mut filters = Vec::new();
        for written in written {
            if let ("ExtensionRef", Some(reference)) =
                (written.r#type.as_str(), &written.extension_ref)
            {
                let extended = self.extend(settings, reference);
                self.required(extended);
            } else {
                filters.extend(self.filter(written));
            }
        }
        filters
    }

    fn filter(&mut self, written: &api::filter::Filter) -> Option<Filter> {
        use api::filter::Filter as Written;
        let typed = match (written.r#type.as_str(), written) {
            (
                "RequestHeaderModifier",
                Written {
                    request_header_modifier: Some(changes),
                    ..
                },
            ) => filter::header_changes(changes).map(Filter::RequestHeaders),
            (
                "ResponseHeaderModifier",
                Written {
                    response_header_modifier: Some(changes),
                    ..
                },
            ) => filter::header_changes(changes).map(Filter::ResponseHeaders),
            (
                "RequestRedirect",
                Written {
                    request_redirect: Some(redirect),
                    ..
                },
            ) => filter::redirect(redirect).map(Filter::Redirect),
            (
                "URLRewrite",
                Written {
                    url_rewrite: Some(rewrite),
                    ..
                },
            ) => filter::rewrite(rewrite).map(Filter::Rewrite),
            (
                "CORS",
                Written {
                    cors: Some(cors), ..
                },
            ) => filter::cors(cors).map(|cors| Filter::Cors(Box::new(cors))),
            (
                "RequestMirror",
                Written {
                    request_mirror: Some(mirror),
                    ..
                },
            ) => {
                let origin = self.side_origin(&mirror.backend_ref, Role::Serve);
                Ok(Filter::Mirror(Box::new(filter::mirror(mirror, origin))))
            }
            (
                "ExternalAuth",
                Written {
                    external_auth: Some(auth),
                    ..
                },
            ) => {
                let origin = self.side_origin(&auth.backend_ref, Role::Authorize);
                let auth = self.required(filter::external_auth(auth, origin))?;
                Ok(Filter::ExternalAuth(Box::new(auth)))
            }
            (other, _) => {
                let cause = format!("filter {other:?} is unknown or incomplete");
                return self.required(Err(
                    Problem::new(Reason::InvalidKind, cause).cure("remove it")
                ));
            }
        };
        self.valid(typed)
    }

    /// The origin of a filter's backend. The rule's OriginSettings are not meant for it.
    fn side_origin(&mut self, reference: &Reference, role: Role) -> Option<Origin> {
        let name = reference.target(self.binding.route.name.namespace());
        self.origin(&name, reference, &self.class_settings(), role)
    }

    fn extend(&mut self, settings: &mut Settings, reference: &Reference) -> Result<(), Problem> {
        let name = Name::new(self.binding.route.name.namespace(), &reference.name);
        if reference.names(Kind::AccessPolicy) {
            if !self.cx.snapshot.access_policies.contains_key(&name) {
                self.unresolved(login::missing(&name));
            }
            return Ok(());
        }
        let kind = reference.describe_kind();
        if kind != "OriginSettings.tunnelgate.dev" {
            let problem = Problem::new(
                Reason::InvalidKind,
                format!("the ExtensionRef names a {kind}"),
            );
            return Err(
                problem.cure("only OriginSettings and AccessPolicy of tunnelgate.dev are known")
            );
        }
        let Some(object) = self.cx.snapshot.origin_settings.get(&name) else {
            let cause = format!("OriginSettings {name} does not exist");
            return Err(Problem::new(Reason::BackendNotFound, cause).cure("create it"));
        };
        let applied = match &object.unreadable {
            Some(why) => Err(Problem::new(Reason::InvalidParameters, why)),
            None => self.apply(
                settings,
                &format_args!("OriginSettings {name}"),
                &object.spec,
            ),
        };
        applied.map_err(|problem| problem.within(format_args!("OriginSettings {name}")))
    }

    fn apply(
        &mut self,
        settings: &mut Settings,
        source: &dyn Display,
        spec: &OriginSettingsSpec,
    ) -> Result<(), Problem> {
        settings.options = Arc::new(origin_settings::overlay(
            &settings.options,
            &spec.request,
            "",
        )?);
        (settings.scheme, settings.stream) = match spec.scheme {
            Some(api::origin::Scheme::Http) => (Some(Scheme::Http), None),
            Some(api::origin::Scheme::Https) => (Some(Scheme::Https), None),
            Some(api::origin::Scheme::Ssh) => (None, Some(Stream::Ssh)),
            Some(api::origin::Scheme::Tcp) => (None, Some(Stream::Tcp)),
            Some(api::origin::Scheme::Rdp) => (None, Some(Stream::Rdp)),
            Some(api::origin::Scheme::Smb) => (None, Some(Stream::Smb)),
            None => (settings.scheme, settings.stream),
        };
        let Some(access) = &spec.request.access else {
            return Ok(());
        };
        let guard = origin_settings::guard(access, "")?;
        let is_as_strict =
            |class: &Arc<Access>| guard.as_ref().is_some_and(|own| own.is_within(class));
        if self.class.guard.as_ref().is_none_or(is_as_strict) {
            settings.guard = guard.map(Arc::new);
            if let Some(problem) = origin_settings::unchecked_tags(access, "") {
                self.degraded(problem.within(source));
            }
        } else {
            self.degraded(Problem::unsupported(format!(
                "{source} cannot weaken the class's access, which applies"
            )));
        }
        Ok(())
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

fn timeouts(written: &route::Timeouts) -> Result<Timeouts, Problem> {
    Ok(Timeouts {
        request: duration("timeouts.request", written.request.as_deref())?,
        backend_request: duration(
            "timeouts.backendRequest",
            written.backend_request.as_deref(),
        )?,
    })
}

fn retry(written: &route::Retry) -> Result<Retry, Problem> {
    Ok(Retry {
        codes: written.codes.clone(),
        attempts: written.attempts.unwrap_or(1),
        backoff: duration("retry.backoff", written.backoff.as_deref())?.unwrap_or_default(),
    })
}

fn duration(field: &str, text: Option<&str>) -> Result<Option<Duration>, Problem> {
    let Some(text) = text else { return Ok(None) };
    match humantime::parse_duration(text) {
        Ok(duration) => Ok(Some(duration)),
        Err(_) => Err(Problem::unsupported(format!("{field} is {text:?}"))
            .cure("write a duration, such as 500ms or 10s")),
    }
}
