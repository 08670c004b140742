//! Lays OriginSettings over those of the class.

use std::{fmt::Display, sync::Arc};

use super::RuleResolver;
use crate::{
    api::{self, finding::Problem, origin::OriginSettingsSpec},
    routing::{Access, OriginOptions, Scheme, Stream},
    translate::resolve::policy::origin_settings,
};

/// What the class and the OriginSettings so far say, each over the last.
#[derive(Clone)]
pub(super) struct Settings {
    pub scheme: Option<Scheme>,
    pub stream: Option<Stream>,
    pub needs_http2: bool,
    pub options: Arc<OriginOptions>,
    pub guard: Option<Arc<Access>>,
}

impl RuleResolver<'_, '_> {
    pub(super) fn class_settings(&self) -> Settings {
        Settings {
            scheme: None,
            stream: None,
            needs_http2: false,
            options: self.class.origin_options.clone(),
            guard: self.class.guard.clone(),
        }
    }

    pub(super) fn apply(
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
        } else {
            self.degraded(Problem::unsupported(format!(
                "{source} cannot weaken the class's access, which applies"
            )));
        }
        Ok(())
    }
}
