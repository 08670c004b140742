//! Looks up what a policy or an annotation names, and so makes its filters.

use super::{Health, RuleResolver, backends::Role, sticky};
use crate::{
    api::{
        Key, Kind, MOST_HEADER_DATA, Name, Reference,
        finding::{Problem, Reason},
        route::BackendRef,
    },
    routing::{
        Dial, FieldName, FieldValue, Hostname, Origin, Port, Rule, Scheme,
        check::{Basic, Check, ForwardAuth, LoginService},
        filter::{Edit, Filter},
        template::Template,
    },
    translate::resolve::ask::{Ask, Guard, LoginUrl},
};

impl RuleResolver<'_, '_> {
    /// An error must close the rule.
    pub(super) fn grant(
        &mut self,
        from: &Key,
        ask: &Ask,
        rule: &Rule,
        backends: &[BackendRef],
    ) -> Result<Vec<Filter>, Problem> {
        Ok(match ask {
            Ask::Filter(filter) => vec![filter.clone()],
            Ask::Guard(guard) => {
                let check = self.check(from, guard)?;
                if let Some(problem) = private_ranges(&check) {
                    self.degraded(problem);
                }
                vec![check.into()]
            }
            Ask::Headers(name) => match self.headers(from, name) {
                // They would be left out anyway.
                Err(problem) if !self.class.has_proxy() => {
                    self.unresolved(problem);
                    Vec::new()
                }
                headers => headers?,
            },
            Ask::Fallback(service) => Vec::from_iter(self.fallback(service)),
            Ask::Sticky(sticky) => {
                if self.cx.snapshot.withheld.contains(&Kind::EndpointSlice) {
                    let problem = Problem::unsupported(
                        "sessions do not stick, as EndpointSlices cannot be listed",
                    );
                    self.degraded(problem.cure("grant list and watch on them"));
                }
                vec![sticky::affinity(
                    self.cx, self.class, sticky, rule, backends,
                )]
            }
        })
    }

    pub(super) fn close(&mut self, problem: Problem) {
        self.unresolved(problem);
        self.health = Health::Closed;
    }

    fn check(&mut self, from: &Key, guard: &Guard) -> Result<Check, Problem> {
        Ok(match guard {
            Guard::Ready(check) => check.clone(),
            Guard::Any(all) => Check::Any(
                all.iter()
                    .map(|it| self.check(from, it))
                    .collect::<Result<_, _>>()?,
            ),
            Guard::Basic {
                secret,
                format,
                challenge,
            } => {
                let list = self.cx.users(secret, *format)?;
                if let Some(fault) = list.fault {
                    self.degraded(
                        Problem::unsupported(format!("Secret {secret}: {fault}"))
                            .cure("use htpasswd -B"),
                    );
                }
                Check::Basic(Basic {
                    challenge: challenge.clone(),
                    users: list.users,
                })
            }
            Guard::Forward(url, question) => Check::Forward(Box::new(ForwardAuth {
                service: self
                    .login_service(from, url)
                    .map_err(|it| it.within("the login service"))?,
                question: (**question).clone(),
            })),
        })
    }

    fn login_service(&mut self, from: &Key, url: &LoginUrl) -> Result<LoginService, Problem> {
        let LoginUrl::At { scheme, host, port } = url else {
            return Ok(LoginService::SameHost(self.cx.trusted_by(from)));
        };
        if let Some(service) = self.service_at(from, *scheme, host) {
            let reference = Reference {
                port: Some((*port).into()),
                ..Reference::to(Kind::Service, &service)
            };
            let mut settings = self.class_settings();
            settings.scheme = Some(*scheme);
            return self
                .try_origin(from, &service, &reference, &settings, Role::Authorize)
                .map(LoginService::Backend);
        }
        if *scheme == Scheme::Http && !self.cx.is_routed(host) {
            let cause = format!("{host} is neither a Service nor a route's hostname");
            let problem = Problem::new(Reason::RefNotPermitted, cause);
            return Err(problem.cure("name a Service, or use https"));
        }
        let public = Origin {
            service: (**host).into(),
            host: (**host).into(),
            port: Port::Number(*port),
            scheme: Scheme::Https,
            stream: None,
            needs_http2: false,
            options: Default::default(),
            verification: None,
            is_headless: false,
            client_certificate: None,
            dial: Dial::Public,
        };
        Ok(LoginService::Named {
            hostname: Hostname::lenient(host),
            trusted: self.cx.trusted_by(from),
            public: (*scheme == Scheme::Https).then_some(public),
        })
    }

    /// `name.namespace` could be a public name too, and is taken so over HTTPS.
    fn service_at(&self, from: &Key, scheme: Scheme, host: &str) -> Option<Name> {
        let domain = format!(".{}", self.cx.options.cluster_domain);
        let short = host
            .strip_suffix(&domain)
            .or(host.strip_suffix(".cluster.local"))
            .unwrap_or(host);
        match short.split('.').collect::<Vec<_>>()[..] {
            [name] if Hostname::is_label(name) => Some(Name::new(from.name.namespace(), name)),
            [name, namespace] if scheme == Scheme::Http => Some(Name::new(namespace, name))
                .filter(|it| self.cx.service(it).is_some() || !self.cx.is_routed(host)),
            [name, namespace, "svc"] => Some(Name::new(namespace, name)),
            _ => None,
        }
    }

    fn headers(&self, from: &Key, name: &Name) -> Result<Vec<Filter>, Problem> {
        let asker = (from.kind, from.name.namespace());
        self.cx.permit(asker, (Kind::ConfigMap.name(), name))?;
        let unusable =
            |why: String| Problem::new(Reason::BackendNotFound, format!("ConfigMap {name} {why}"));
        let data = self
            .cx
            .config_map(name)
            .ok_or_else(|| unusable("does not exist".to_owned()).cure("create it"))?;
        if data.headers.is_empty() {
            return Err(unusable(format!(
                "has no headers, or over {MOST_HEADER_DATA} bytes"
            )));
        }
        let edit = |name: &str, value: &str| {
            FieldValue::parse(value)?;
            let edit = Edit::Set(Template::text(value));
            Ok(Filter::ResponseEdit(FieldName::parse(name)?, edit))
        };
        let edits = data.headers.iter().map(|(name, it)| edit(name, it.trim()));
        edits
            .collect::<Result<_, String>>()
            .map_err(|why| unusable(format!("cannot be used: {why}")))
    }

    fn fallback(&mut self, service: &Name) -> Option<Filter> {
        let first_port = self
            .cx
            .service(service)
            .and_then(|it| it.spec.ports.first());
        let reference = Reference {
            port: first_port.map(|it| it.port),
            ..Reference::to(Kind::Service, service)
        };
        let origin = self.side_origin(&reference, Role::Serve)?;
        Some(Filter::Fallback(Box::new(origin)))
    }
}

/// What to tell the author of a list that shuts everybody out.
pub fn private_ranges(check: &Check) -> Option<Problem> {
    let Check::Addresses(addresses) = check else {
        return None;
    };
    let cause = "it allows only private addresses, which no visitor through a tunnel has, so it answers 403 to all";
    let problem = || Problem::unsupported(cause).cure("list public ranges, or use a login");
    addresses.admit_only_private().then(problem)
}
