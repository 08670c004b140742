//! A rule's filters, or a backend's.

use super::{RuleResolver, backends::Role, settings::Settings};
use crate::{
    api::{
        self, Kind, Name, Reference,
        finding::{Problem, Reason},
    },
    routing::filter::Filter,
    translate::resolve::{policy::login, route::filter},
};

impl RuleResolver<'_, '_> {
    /// An OriginSettings is no filter of the table's. It goes into `settings`.
    pub(super) fn filters(
        &mut self,
        written: &[api::filter::Filter],
        settings: &mut Settings,
    ) -> Vec<Filter> {
        let mut filters = Vec::new();
        for written in written {
            if written.r#type == "ExtensionRef"
                && let Some(reference) = &written.extension_ref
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
        let typed = match written.r#type.as_str() {
            "RequestHeaderModifier" if let Some(changes) = &written.request_header_modifier => {
                filter::header_changes(changes).map(Filter::RequestHeaders)
            }
            "ResponseHeaderModifier" if let Some(changes) = &written.response_header_modifier => {
                filter::header_changes(changes).map(Filter::ResponseHeaders)
            }
            "RequestRedirect" if let Some(redirect) = &written.request_redirect => {
                filter::redirect(redirect).map(Filter::Redirect)
            }
            "URLRewrite" if let Some(rewrite) = &written.url_rewrite => {
                filter::rewrite(rewrite).map(Filter::Rewrite)
            }
            "CORS" if let Some(cors) = &written.cors => {
                filter::cors(cors).map(Box::new).map(Filter::Cors)
            }
            "RequestMirror" if let Some(mirror) = &written.request_mirror => {
                let origin = self.side_origin(&mirror.backend_ref, Role::Serve);
                Ok(Filter::Mirror(Box::new(filter::mirror(mirror, origin))))
            }
            "ExternalAuth" if let Some(auth) = &written.external_auth => {
                let origin = self.side_origin(&auth.backend_ref, Role::Authorize);
                let auth = self.required(filter::external_auth(auth, origin))?;
                Ok(Filter::ExternalAuth(Box::new(auth)))
            }
            kind => {
                let cause = format!("filter {kind:?} is unknown or incomplete");
                return self.required(Err(
                    Problem::new(Reason::InvalidKind, cause).cure("remove it")
                ));
            }
        };
        self.valid(typed)
    }

    fn extend(&mut self, settings: &mut Settings, reference: &Reference) -> Result<(), Problem> {
        let name = Name::new(self.binding.route.name.namespace(), &reference.name);
        if reference.names(Kind::AccessPolicy) {
            if !self.cx.snapshot.access_policies.contains_key(&name) {
                self.unresolved(login::missing(&name));
            }
            return Ok(());
        }
        if reference.names(Kind::TrafficPolicy) {
            return Ok(());
        }
        let kind = reference.describe_kind();
        if kind != "OriginSettings.tunnelgate.dev" {
            let problem = Problem::new(
                Reason::InvalidKind,
                format!("the ExtensionRef names a {kind}"),
            );
            return Err(problem.cure(
                "only OriginSettings, AccessPolicy and TrafficPolicy of tunnelgate.dev are known",
            ));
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
}
