//! Runs a rule's filters in order, and then those of the backend that was chosen.

use std::{mem, ops::ControlFlow, sync::Arc};

use futures::FutureExt;
use http::{HeaderMap, HeaderName, HeaderValue, Request, Response, StatusCode, header::SET_COOKIE};
use parking_lot::Mutex;

use super::{
    cors, external_auth, headers,
    mirror::{Draft, Mirrors},
    private, redirect, rewrite,
};
use crate::{
    proxy::{answer, body::Body, original_url::OriginalUrl, upstream::Upstream},
    routing::{
        Backend, PathMatch, Rule,
        filter::{Cors, Filter},
    },
};

pub struct Chain<'a> {
    route: &'a Arc<str>,
    of_rule: &'a [Filter],
    of_backend: &'a [Filter],
    matched: &'a PathMatch,
    visit: &'a OriginalUrl,
    /// The last CORS filter, with what the visitor asked before any filter ran.
    cors: Option<(&'a Cors, cors::Asked)>,
    /// What login services have set for the visitor.
    cookies: Mutex<Vec<HeaderValue>>,
}

impl<'a> Chain<'a> {
    pub fn new(
        rule: &'a Rule,
        matched: &'a PathMatch,
        backend: Option<&'a Backend>,
        visit: &'a OriginalUrl,
        request: &Request<Body>,
    ) -> Self {
        let mut chain = Self {
            route: &rule.id.route,
            of_rule: &rule.filters,
            of_backend: backend.map_or(&[], |backend| &backend.filters),
            matched,
            visit,
            cors: None,
            cookies: Mutex::default(),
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
        let mut drafts = Vec::new();
        for (position, filter) in self.filters().enumerate() {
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
                Filter::Mirror(mirror) => drafts.extend(Draft::draw(mirror, self.visit, request)),
                Filter::ExternalAuth(auth) => {
                    let ours = self.headers_set_before(position);
                    let check = external_auth::check(
                        auth, upstream, self.route, self.visit, &ours, request,
                    );
                    let admission = check.boxed().await?;
                    admission.stamp(request.headers_mut());
                    for draft in &mut drafts {
                        admission.stamp(draft.head.headers_mut());
                    }
                    self.cookies.lock().extend(admission.cookies());
                }
                Filter::ResponseHeaders(_) | Filter::Cors(_) => {}
            }
            // A mirror gets only what every guard admits.
            if !drafts.is_empty() && !self.filters().skip(position + 1).any(is_guard) {
                for draft in drafts.drain(..) {
                    mirrors.send(draft, self.route, request.body_mut());
                }
            }
        }
        ControlFlow::Continue(())
    }

    /// For every response under the rule, whether a backend, a filter or the proxy gave it.
    pub fn response(&self, response: &mut HeaderMap) {
        let is_guarded = self.filters().any(is_guard);
        if is_guarded {
            self.set_cookies(response);
        }
        if let Some((cors, asked)) = &self.cors {
            cors::decorate(cors, asked, response);
        }
        for filter in self.filters() {
            if let Filter::ResponseHeaders(changes) = filter {
                headers::change(changes, response);
            }
        }
        if is_guarded {
            private::mark(response);
        }
    }

    /// The response's own come last and so prevail, as when a backend ends the session.
    fn set_cookies(&self, response: &mut HeaderMap) {
        let mut cookies = mem::take(&mut *self.cookies.lock());
        cookies.extend(response.get_all(SET_COOKIE).iter().cloned());
        response.remove(SET_COOKIE);
        for cookie in cookies {
            response.append(SET_COOKIE, cookie);
        }
    }

    fn headers_set_before(&self, position: usize) -> Vec<&'a HeaderName> {
        let mut names = Vec::new();
        for filter in self.filters().take(position) {
            if let Filter::RequestHeaders(changes) = filter {
                names.extend(changes.set.iter().map(|(name, _)| &**name));
            }
        }
        names
    }

    fn filters(&self) -> impl Iterator<Item = &'a Filter> + use<'a> {
        self.of_rule.iter().chain(self.of_backend)
    }
}

fn is_guard(filter: &Filter) -> bool {
    matches!(filter, Filter::ExternalAuth(_))
}
