//! A rule's backends, and those of its filters.

use std::{cmp::Reverse, sync::Arc};

use super::{RuleResolver, settings::Settings};
use crate::{
    api::{
        Key, Name, Reference,
        finding::{Problem, Reason},
        route::BackendRef,
    },
    routing::{Access, Backend, Dial, Origin, RouteKind, Scheme},
    translate::resolve::service::backend,
};

/// What a backend is asked for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// The rule's requests, or copies of them.
    Serve,
    Authorize,
}

impl RuleResolver<'_, '_> {
    /// The backends that get traffic, heaviest first, and the guard that they share.
    pub(super) fn backends(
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
                    origin: origin.map(Arc::new),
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

    /// The origin of a filter's backend. The rule's OriginSettings are not meant for it.
    pub(super) fn side_origin(&mut self, reference: &Reference, role: Role) -> Option<Origin> {
        let name = reference.target(self.binding.route.name.namespace());
        self.origin(&name, reference, &self.class_settings(), role)
    }

    fn origin(
        &mut self,
        name: &Name,
        reference: &Reference,
        settings: &Settings,
        role: Role,
    ) -> Option<Origin> {
        let origin = self.try_origin(&self.binding.route.clone(), name, reference, settings, role);
        origin.map_err(|problem| self.unresolved(problem)).ok()
    }

    /// `from` is the object that names the backend.
    pub(super) fn try_origin(
        &mut self,
        from: &Key,
        name: &Name,
        reference: &Reference,
        settings: &Settings,
        role: Role,
    ) -> Result<Origin, Problem> {
        backend::permit(self.cx, from, name, reference)?;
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
            dial: Dial::ByName,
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
}
