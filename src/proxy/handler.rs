//! Takes one request through the table: its match, its guard, its filters and its backend.

use std::{ops::ControlFlow, pin::pin, sync::Arc};

use arc_swap::ArcSwap;
use http::{HeaderName, HeaderValue, Request, Response, StatusCode};
use percent_encoding::percent_decode_str;

use super::{
    access::Verifier,
    answer,
    body::Body,
    deadline,
    filters::{self, Chain, Mirrors},
    forward::forward,
    grpc, hops,
    observe::{Exchange, Observer},
    original_url::OriginalUrl,
    outage,
    upstream::{self, Failure, Upstream},
    websocket::Handshake,
};
use crate::routing::{self, Backend, Matcher, PathMatch, Rule, Verdict};

/// Unlike `Cache-Control`, no cache rule of the zone overrides it, and no browser sees it.
const EDGE_CACHE_CONTROL: HeaderName = HeaderName::from_static("cloudflare-cdn-cache-control");

/// What all threads have in common.
pub struct Shared {
    pub matcher: Arc<ArcSwap<Matcher>>,
    pub dialling: upstream::Settings,
    pub access: Verifier,
    pub observer: Observer,
}

/// Each thread has its own.
pub struct Handler {
    shared: Arc<Shared>,
    upstream: Upstream,
    mirrors: Mirrors,
}

/// What a request keeps of the table, which can be replaced and freed while it waits.
struct Routed {
    rule: Arc<Rule>,
    matched: usize,
    varies_by_header: bool,
}

impl Handler {
    pub fn new(shared: Arc<Shared>) -> anyhow::Result<Self> {
        let upstream = Upstream::new(shared.dialling.clone())?;
        Ok(Self {
            shared,
            mirrors: Mirrors::new(upstream.clone()),
            upstream,
        })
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
                self.admit(&routed, visit, request, &mut backend).await
            }
            Err(answer) => *answer,
        };
        if answer::is_refusal(&response) {
            keep_from_edge_cache(&mut response);
        }
        self.shared.observer.record(Exchange {
            arrival,
            host: visit.as_ref().map_or("", |visit| &visit.host),
            rule,
            backend,
            response: &response,
        });
        if is_call && answer::is_refusal(&response) {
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
        let sent = visit.target.path();
        let asked = routing::Request {
            scheme: visit.scheme,
            host: &visit.host,
            port: visit.port,
            path: &percent_decode_str(sent).decode_utf8_lossy(),
            query: visit.target.query().unwrap_or_default(),
            method: request.method().as_str(),
            headers: request.headers(),
        };
        match self.shared.matcher.load().judge(&asked, sent) {
            Verdict::Serve(found) => Ok((
                visit,
                Routed {
                    rule: found.rule.clone(),
                    matched: found.entry.matched,
                    varies_by_header: found.varies_by_header,
                },
            )),
            Verdict::RedirectToHttps => Err(Box::new(filters::redirect_to_https(visit))),
            Verdict::AmbiguousPath => Err(refuse(StatusCode::BAD_REQUEST)),
            Verdict::NotFound => Err(refuse(StatusCode::NOT_FOUND)),
        }
    }

    /// Sets `chosen` to the name of the backend, if the request comes that far.
    async fn admit<'r>(
        &self,
        routed: &'r Routed,
        visit: &OriginalUrl,
        request: &mut Request<Body>,
        chosen: &mut Option<&'r str>,
    ) -> Response<Body> {
        let rule = &*routed.rule;
        if let Some(guard) = &rule.guard
            && !Box::pin(self.shared.access.admits(guard, request.headers())).await
        {
            return filters::answer_preflight(rule, request)
                .unwrap_or_else(|| answer::refusal(StatusCode::FORBIDDEN));
        }
        let routing::Action::Forward(backends) = &rule.action else {
            return answer::refusal(rule.action.failure());
        };
        let backend = choose(backends, |total| fastrand::u64(..total));
        *chosen = backend.map(|backend| &*backend.name);
        let matched = &rule.matches[routed.matched].path;
        let mut response = self.serve(rule, matched, backend, visit, request).await;
        if routed.varies_by_header || rule.is_guarded() {
            keep_from_edge_cache(&mut response);
        }
        response
    }

    async fn serve(
        &self,
        rule: &Rule,
        matched: &PathMatch,
        backend: Option<&Backend>,
        visit: &OriginalUrl,
        request: &mut Request<Body>,
    ) -> Response<Body> {
        let handshake = Handshake::take(request);
        // Before the filters, or a visitor could name a filter's header to be rid of it.
        hops::strip_request(request);
        let chain = Chain::new(rule, matched, backend, visit, request);
        let exchange = async {
            let filtered = chain.request(request, &self.upstream, &self.mirrors).await;
            if let ControlFlow::Break(response) = filtered {
                return response;
            }
            let origin = backend.and_then(|backend| backend.origin.as_ref());
            match origin.filter(|origin| origin.stream.is_none()) {
                Some(origin) => {
                    forward(&self.upstream, rule, origin, visit, request, handshake).await
                }
                None => answer::refusal(rule.action.failure()),
            }
        };
        let response = deadline::within(rule.timeouts.request, pin!(exchange)).await;
        let mut response = response.unwrap_or_else(|| {
            let backend = backend.map_or("", |backend| &backend.name);
            outage::report(&rule.id.route, backend, Failure::Timeout)
        });
        chain.response(response.headers_mut());
        response
    }
}

/// The edge caches by the URL alone, so it would give everybody what one visitor got.
fn keep_from_edge_cache(response: &mut Response<Body>) {
    let no_store = HeaderValue::from_static("no-store");
    response.headers_mut().insert(EDGE_CACHE_CONTROL, no_store);
}

/// Picks by weight. `draw` gives a number below the one that it is given.
fn choose(backends: &[Backend], draw: impl FnOnce(u64) -> u64) -> Option<&Backend> {
    let weight = |backend: &Backend| u64::from(backend.weight);
    let total: u64 = backends.iter().map(weight).sum();
    let drawn = (total > 0).then(|| draw(total))?;
    let mut passed = 0;
    backends.iter().find(|backend| {
        passed += weight(backend);
        drawn < passed
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_backend_gets_as_many_draws_as_its_weight() {
        let backends = [("a", 2), ("b", 1), ("c", 3)].map(|(name, weight)| Backend {
            name: name.into(),
            weight,
            filters: Vec::new(),
            origin: None,
        });
        let chosen: String = (0..6)
            .map(|drawn| &*choose(&backends, |_| drawn).unwrap().name)
            .collect();
        assert_eq!(chosen, "aabccc");
        assert_eq!(choose(&[], |total| fastrand::u64(..total)), None);
    }
}
