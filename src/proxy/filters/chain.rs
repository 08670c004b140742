//! Runs a rule's filters in order, and then those of the backend that was chosen.

use std::{mem, ops::ControlFlow, sync::Arc};

use futures::FutureExt;
use http::{HeaderMap, HeaderName, Request, Response, StatusCode, header::SET_COOKIE};
use http_body_util::BodyExt;

use super::{
    admission::Admission,
    check::{self, Checker, Head},
    cors, external_auth, headers,
    limits::Seat,
    mirror::Draft,
    private, redirect, rewrite, templated,
    tools::Tools,
};
use crate::{
    proxy::{answer, body::Body, original_url::OriginalUrl, values::Values},
    routing::{
        Backend, PathMatch, Rule,
        check::Check,
        filter::{Cors, Edit, Filter},
    },
};

/// Breaks with the answer of a filter.
type Flow = ControlFlow<Response<Body>>;

pub struct Chain<'a> {
    route: &'a Arc<str>,
    of_rule: &'a [Filter],
    of_backend: &'a [Filter],
    matched: &'a PathMatch,
    visit: &'a OriginalUrl,
    /// The last CORS filter, with what the visitor asked before any filter ran.
    cors: Option<(&'a Cors, cors::Asked)>,
    /// The request as it came, where a header of the response is made from it.
    head: Option<Box<Head>>,
    admissions: Vec<Admission>,
    /// How many of those have been stamped on the request.
    stamped: usize,
    seats: Vec<Seat>,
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
            head: None,
            admissions: Vec::new(),
            stamped: 0,
            seats: Vec::new(),
        };
        for filter in chain.filters() {
            match filter {
                Filter::Cors(cors) => chain.cors = Some((cors, cors::Asked::by(request))),
                Filter::ResponseEdit(..) if chain.head.is_none() => {
                    let mut head = Head::new(());
                    head.method_mut().clone_from(request.method());
                    head.headers_mut().clone_from(request.headers());
                    chain.head = Some(Box::new(head));
                }
                _ => {}
            }
        }
        chain
    }

    pub async fn request(&mut self, request: &mut Request<Body>, tools: Tools<'_>) -> Flow {
        // A browser sends no credentials with a preflight, so it could not pass a login.
        if let Some((cors, asked)) = &self.cors
            && asked.is_preflight(cors)
        {
            return ControlFlow::Break(answer::empty(StatusCode::NO_CONTENT));
        }
        let mut drafts = Vec::new();
        for (position, filter) in self.filters().enumerate() {
            let mut later = self.filters().skip(position + 1);
            match filter {
                Filter::Mirror(mirror) => drafts.extend(Draft::draw(mirror, self.visit, request)),
                Filter::ExternalAuth(auth) => {
                    let ours = self.headers_set_before(position);
                    let check = external_auth::check(
                        auth,
                        tools.upstream,
                        self.route,
                        self.visit,
                        &ours,
                        request,
                    );
                    self.admissions.push(check.boxed().await?);
                    self.stamp(request, &mut drafts);
                }
                Filter::Check(check) => {
                    self.check(check, request, tools).await?;
                    // Each check sees what the visitor sent, such as the password that two of them ask for.
                    if !later.clone().any(|it| matches!(it, Filter::Check(_))) {
                        self.stamp(request, &mut drafts);
                    }
                }
                Filter::Limit(limit) => match tools.limiter.admit(limit, request) {
                    Ok(seat) => self.seats.extend(seat),
                    Err(refusal) => return ControlFlow::Break(*refusal),
                },
                _ => self.change(filter, request)?,
            }
            // A mirror gets only what every guard admits.
            if !drafts.is_empty() && !later.any(Filter::is_guard) {
                for draft in drafts.drain(..) {
                    tools.mirrors.send(draft, self.route, request.body_mut());
                }
            }
        }
        ControlFlow::Continue(())
    }

    /// The filters that need nothing but the request.
    fn change(&self, filter: &Filter, request: &mut Request<Body>) -> Flow {
        let changed = match filter {
            Filter::Redirect(to) => {
                return ControlFlow::Break(redirect::answer(to, self.matched, self.visit));
            }
            Filter::Answer(answer) => {
                let answer = templated::answer(answer, self.values(request));
                return answer.map_or(ControlFlow::Continue(()), ControlFlow::Break);
            }
            Filter::Rewrite(to) => rewrite::apply(to, self.matched, self.visit, request),
            Filter::Replace(replace) => templated::replace(replace, self.values(request))
                .map(|target| *request.uri_mut() = target),
            Filter::RequestHeaders(changes) => {
                headers::change(changes, request.headers_mut());
                Ok(())
            }
            Filter::RequestEdit(name, edit) => {
                let filled = headers::fill(edit, self.values(request));
                headers::edit_request(name, filled, request.headers_mut());
                Ok(())
            }
            _ => Ok(()),
        };
        match changed {
            Ok(()) => ControlFlow::Continue(()),
            Err(status) => ControlFlow::Break(answer::refusal(status)),
        }
    }

    async fn check(
        &mut self,
        check: &Check,
        request: &mut Request<Body>,
        tools: Tools<'_>,
    ) -> Flow {
        let mut head = Head::new(());
        head.method_mut().clone_from(request.method());
        mem::swap(head.headers_mut(), request.headers_mut());
        let checker = Checker {
            tools,
            route: self.route,
            visit: self.visit,
            head: &head,
        };
        let verdict = checker.run(check).await;
        mem::swap(head.headers_mut(), request.headers_mut());
        match verdict {
            Ok(verdict) => self.admissions.extend(check::admission(check, verdict)),
            Err(refusal) => return ControlFlow::Break(*refusal),
        }
        ControlFlow::Continue(())
    }

    fn stamp(&mut self, request: &mut Request<Body>, drafts: &mut [Draft<'_>]) {
        for admission in &self.admissions[self.stamped..] {
            admission.stamp(request.headers_mut());
            for draft in &mut *drafts {
                admission.stamp(draft.head.headers_mut());
            }
        }
        self.stamped = self.admissions.len();
    }

    /// For every response under the rule, whether a backend, a filter or the proxy gave it.
    pub fn response(mut self, response: &mut Response<Body>) {
        let is_error = response.status().as_u16() >= 400;
        let headers = response.headers_mut();
        self.set_cookies(headers);
        if let Some((cors, asked)) = &self.cors {
            cors::decorate(cors, asked, headers);
        }
        for filter in self.filters() {
            match (filter, self.head.as_deref()) {
                (Filter::ResponseHeaders(changes), _) => headers::change(changes, headers),
                (Filter::ResponseEdit(_, Edit::AddOnSuccess(_)), _) if is_error => {}
                (Filter::ResponseEdit(name, edit), Some(head)) => {
                    headers::edit(name, headers::fill(edit, self.values(head)), headers);
                }
                _ => {}
            }
        }
        if self.filters().any(Filter::is_guard) {
            private::mark(headers);
        }
        if !self.seats.is_empty() {
            // The body owns this closure, and so keeps the seats until it is dropped.
            let seats = mem::take(&mut self.seats);
            let holding_seats = move |error| {
                let _held = &seats;
                error
            };
            *response.body_mut() = mem::take(response.body_mut())
                .map_err(holding_seats)
                .boxed_unsync();
        }
    }

    /// The response's own come last and so prevail, as when a backend ends the session.
    fn set_cookies(&self, response: &mut HeaderMap) {
        let mut cookies = Vec::from_iter(self.admissions.iter().flat_map(Admission::cookies));
        if cookies.is_empty() {
            return;
        }
        cookies.extend(response.get_all(SET_COOKIE).iter().cloned());
        response.remove(SET_COOKIE);
        for cookie in cookies {
            response.append(SET_COOKIE, cookie);
        }
    }

    fn values<'v, B>(&'v self, request: &'v Request<B>) -> Values<'v> {
        let mut verdicts = self.admissions.iter().map(|it| &it.verdict);
        Values {
            verdict: verdicts.rfind(|it| !it.is_empty()),
            ..Values::new(self.visit, request)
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

    fn filters(&self) -> impl Iterator<Item = &'a Filter> + Clone + use<'a> {
        self.of_rule.iter().chain(self.of_backend)
    }
}
