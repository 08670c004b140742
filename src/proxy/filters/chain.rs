//! Runs a rule's filters in order, and then those of the backend that was chosen.

use std::ops::ControlFlow;

use futures::FutureExt;
use http::{HeaderMap, Request, Response, StatusCode};

use super::{cors, external_auth, headers, mirror::Mirrors, private, redirect, rewrite};
use crate::{
    proxy::{answer, body::Body, upstream::Upstream, visit::Visit},
    routing::{
        Backend, Found, PathMatch,
        filter::{Cors, Filter},
    },
};

pub struct Chain<'a> {
    of_rule: &'a [Filter],
    of_backend: &'a [Filter],
    matched: &'a PathMatch,
    visit: &'a Visit,
    /// The last CORS filter, with what the visitor asked before any filter ran.
    cors: Option<(&'a Cors, cors::Asked)>,
}

impl<'a> Chain<'a> {
    pub fn new(
        found: &Found<'a>,
        backend: Option<&'a Backend>,
        visit: &'a Visit,
        request: &Request<Body>,
    ) -> Self {
        let mut chain = Self {
            of_rule: &found.rule.filters,
            of_backend: backend.map_or(&[], |backend| &backend.filters),
            matched: &found.matched.path,
            visit,
            cors: None,
        };
        for filter in chain.filters() {
            if let Filter::Cors(cors) = filter {
                chain.cors = Some((cors, cors::Asked::by(request)));
            }
        }
        chain
    }

    /// Breaks with the answer of a filter.
    pub async fn request(
        &self,
        request: &mut Request<Body>,
        upstream: &Upstream,
        mirrors: &Mirrors,
    ) -> ControlFlow<Response<Body>> {
        // A browser sends no credentials with a preflight, so it could not pass ExternalAuth.
        if let Some((_, asked)) = &self.cors
            && asked.is_preflight()
        {
            return ControlFlow::Break(answer::empty(StatusCode::NO_CONTENT));
        }
        for filter in self.filters() {
            match filter {
                Filter::RequestHeaders(changes) => headers::change(changes, request.headers_mut()),
                Filter::Redirect(to) => {
                    return ControlFlow::Break(redirect::answer(to, self.matched, self.visit));
                }
                Filter::Rewrite(to) => {
                    if let Err(status) = rewrite::apply(to, self.matched, self.visit, request) {
                        return ControlFlow::Break(answer::refusal(status));
                    }
                }
                Filter::Mirror(mirror) => mirrors.copy(mirror, self.visit, request),
                Filter::ExternalAuth(auth) => {
                    let check = external_auth::check(auth, upstream, self.visit, request);
                    check.boxed().await?;
                }
                Filter::ResponseHeaders(_) | Filter::Cors(_) => {}
            }
        }
        ControlFlow::Continue(())
    }

    /// For every response under the rule, whether a backend, a filter or the proxy gave it.
    pub fn response(&self, response: &mut HeaderMap) {
        if let Some((cors, asked)) = &self.cors {
            cors::decorate(cors, asked, response);
        }
        for filter in self.filters() {
            if let Filter::ResponseHeaders(changes) = filter {
                headers::change(changes, response);
            }
        }
        let is_auth = |filter| matches!(filter, &Filter::ExternalAuth(_));
        if self.filters().any(is_auth) {
            private::mark(response);
        }
    }

    fn filters(&self) -> impl Iterator<Item = &'a Filter> + use<'a> {
        self.of_rule.iter().chain(self.of_backend)
    }
}
