//! Takes one request through the table: its match, its guard, its filters and its backend.

use std::{ops::ControlFlow, pin::pin, sync::Arc};

use arc_swap::ArcSwap;
use futures::future::BoxFuture;
use http::{HeaderName, HeaderValue, Request, Response, StatusCode};

use super::{
    access::Verifier,
    answer,
    body::Body,
    course::Course,
    deadline,
    filters::{self, Chain, Limiter, Logins, Mirrors, Tools},
    forward::forward,
    grpc, hops,
    observe::{Exchange, Observer},
    original_url::OriginalUrl,
    outage,
    routed::{self, Routed, Unrouted},
    upstream::{self, Failure, Upstream},
    websocket::Handshake,
};
use crate::routing::{Action, Matcher};

/// The edge puts it before `Cache-Control`, and no browser sees it.
const EDGE_CACHE_CONTROL: HeaderName = HeaderName::from_static("cloudflare-cdn-cache-control");

/// What all threads have in common.
pub struct Shared {
    pub matcher: ArcSwap<Matcher>,
    pub dialling: upstream::Settings,
    pub access: Verifier,
    pub limiter: Limiter,
    pub logins: Logins,
    pub observer: Observer,
}

/// Each thread has its own.
pub struct Handler {
    shared: Arc<Shared>,
    upstream: Upstream,
    mirrors: Mirrors,
}

impl Handler {
    pub fn new(shared: Arc<Shared>) -> Self {
        let upstream = Upstream::new(shared.dialling.clone());
        Self {
            shared,
            mirrors: Mirrors::new(upstream.clone()),
            upstream,
        }
    }

    pub async fn handle(&self, request: &mut Request<Body>) -> Response<Body> {
        let arrival = self.shared.observer.arrival(request);
        let is_call = grpc::is_call(request.headers());
        let visit = OriginalUrl::read(request);

        let (mut rule, mut backend) = (None, None);
        let routed;
        let mut response = match self.route(visit.as_ref(), request) {
            Ok((visit, found)) => {
                routed = found;
                rule = Some(&routed.rule.id);
                let inside = |routed, url, question| self.serve_inside(routed, url, question);
                let tools = Tools {
                    inside: Some(&inside),
                    ..self.tools()
                };
                self.admit(&routed, visit, request, tools, &mut backend)
                    .await
            }
            Err(answer) => *answer,
        };
        let is_refusal = answer::is_refusal(&response);
        if is_refusal {
            keep_from_edge_cache(&mut response);
        }
        self.shared.observer.record(Exchange {
            arrival,
            host: visit.as_ref().map_or("", |visit| &visit.host),
            rule,
            backend,
            response: &response,
        });
        if is_call && is_refusal {
            grpc::refusal(response)
        } else {
            response
        }
    }

    /// Fails with the answer, where no rule is to serve the request.
    fn route<'v>(
        &self,
        visit: Option<&'v OriginalUrl>,
        request: &Request<Body>,
    ) -> Result<(&'v OriginalUrl, Routed), Box<Response<Body>>> {
        let refuse = |status| Box::new(answer::refusal(status));
        let visit = visit.ok_or_else(|| refuse(StatusCode::BAD_REQUEST))?;
        match routed::route(&self.shared.matcher.load(), visit, request) {
            Ok((routed, _)) => Ok((visit, routed)),
            Err(Unrouted::NeedsHttps) => Err(Box::new(filters::redirect_to_https(visit))),
            Err(Unrouted::Refused(status)) => Err(refuse(status)),
        }
    }

    fn tools(&self) -> Tools<'_> {
        Tools {
            upstream: &self.upstream,
            mirrors: &self.mirrors,
            limiter: &self.shared.limiter,
            logins: &self.shared.logins,
            matcher: &self.shared.matcher,
            inside: None,
        }
    }

    fn serve_inside(
        &self,
        routed: Routed,
        url: OriginalUrl,
        mut request: Request<Body>,
    ) -> BoxFuture<'_, Response<Body>> {
        Box::pin(async move {
            self.admit(&routed, &url, &mut request, self.tools(), &mut None)
                .await
        })
    }

    /// Sets `chosen` to the name of the backend, if the request comes that far.
    async fn admit<'r>(
        &self,
        routed: &'r Routed,
        visit: &OriginalUrl,
        request: &mut Request<Body>,
        tools: Tools<'_>,
        chosen: &mut Option<&'r str>,
    ) -> Response<Body> {
        let rule = &*routed.rule;
        if let Some(guard) = &rule.guard
            && !Box::pin(self.shared.access.admits(guard, request.headers())).await
        {
            return filters::answer_preflight(rule, request)
                .unwrap_or_else(|| answer::refusal(StatusCode::FORBIDDEN));
        }
        if !matches!(rule.action, Action::Forward(_)) {
            return answer::refusal(rule.action.failure());
        }
        let course = Course::new(rule, visit, request);
        *chosen = course.backend.map(|backend| &*backend.name);
        let mut response = serve(&course, routed.matched, visit, request, tools).await;
        if routed.varies_by_header || rule.is_guarded() {
            keep_from_edge_cache(&mut response);
        }
        response
    }
}

/// Runs the filters around the exchange with the backend, within the rule's timeout.
async fn serve(
    course: &Course<'_>,
    matched: usize,
    visit: &OriginalUrl,
    request: &mut Request<Body>,
    tools: Tools<'_>,
) -> Response<Body> {
    let Course { rule, backend, .. } = *course;
    let handshake = Handshake::take(request);
    // Before the filters, or a visitor could name a filter's header to be rid of it.
    hops::strip_request(request);
    let mut chain = Chain::new(rule, &rule.matches[matched].path, backend, visit, request);
    let response = {
        let exchange = pin!(async {
            match chain.request(request, tools).await {
                ControlFlow::Break(response) => response,
                ControlFlow::Continue(()) => {
                    forward(tools.upstream, course, visit, request, handshake).await
                }
            }
        });
        deadline::within(rule.timeouts.request, exchange).await
    };
    let mut response = response.unwrap_or_else(|| {
        let backend = backend.map_or("", |backend| &backend.name);
        outage::report(&rule.id.route, backend, Failure::Timeout)
    });
    chain.response(&mut response);
    response
}

/// The edge caches by the URL alone, so it would give everybody what one visitor got.
fn keep_from_edge_cache(response: &mut Response<Body>) {
    let no_store = HeaderValue::from_static("no-store");
    response.headers_mut().insert(EDGE_CACHE_CONTROL, no_store);
}
