//! Takes one request through the table: its match, its guard, its filters and its backend.

use std::{ops::ControlFlow, pin::pin, sync::Arc};

use arc_swap::ArcSwap;
use http::{Request, Response, StatusCode};

use percent_encoding::percent_decode_str;

use super::{
    access::Verifier,
    answer,
    body::Body,
    deadline,
    filters::{Chain, Mirrors},
    forward::forward,
    grpc, hops,
    observe::{Exchange, Observer},
    outage,
    upstream::{self, Failure, Upstream},
    visit::Visit,
    websocket::Handshake,
};
use crate::routing::{self, Backend, Found, Matcher, RuleId, is_ambiguous};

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

/// How far a request came.
#[derive(Default)]
struct Reached<'t> {
    rule: Option<&'t RuleId>,
    backend: Option<&'t str>,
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
        let matcher = self.shared.matcher.load_full();
        let arrival = self.shared.observer.arrival(request);
        let is_call = grpc::is_call(request.headers());

        let mut reached = Reached::default();
        let visit = Visit::read(request);
        let response = match &visit {
            Some(visit) => self.route(&matcher, visit, request, &mut reached).await,
            None => answer::refusal(StatusCode::BAD_REQUEST),
        };
        self.shared.observer.record(Exchange {
            arrival,
            host: visit.as_ref().map_or("", |visit| &visit.host),
            rule: reached.rule,
            backend: reached.backend,
            response: &response,
        });
        if is_call && answer::is_refusal(&response) {
            grpc::refusal(response)
        } else {
            response
        }
    }

    async fn route<'t>(
        &self,
        matcher: &'t Matcher,
        visit: &Visit,
        request: &mut Request<Body>,
        reached: &mut Reached<'t>,
    ) -> Response<Body> {
        let path = visit.target.path();
        if is_ambiguous(path) && matcher.guards_differ(visit.scheme, &visit.host) {
            return answer::refusal(StatusCode::BAD_REQUEST);
        }
        let found = matcher.find(&routing::Request {
            scheme: visit.scheme,
            host: &visit.host,
            path: &percent_decode_str(path).decode_utf8_lossy(),
            query: visit.target.query().unwrap_or_default(),
            method: request.method().as_str(),
            headers: request.headers(),
        });
        let Some(found) = found else {
            return answer::refusal(StatusCode::NOT_FOUND);
        };
        reached.rule = Some(&found.rule.id);
        if let Some(guard) = &found.rule.guard
            && !Box::pin(self.shared.access.admits(guard, request.headers())).await
        {
            return answer::refusal(StatusCode::FORBIDDEN);
        }
        let routing::Action::Forward(backends) = &found.rule.action else {
            return answer::refusal(found.rule.action.failure());
        };
        let backend = choose(backends, |total| fastrand::u64(..total));
        reached.backend = backend.map(|backend| &*backend.name);
        self.serve(&found, backend, visit, request).await
    }

    async fn serve(
        &self,
        found: &Found<'_>,
        backend: Option<&Backend>,
        visit: &Visit,
        request: &mut Request<Body>,
    ) -> Response<Body> {
        let rule = found.rule;
        let handshake = Handshake::take(request);
        // Before the filters, or a visitor could name a filter's header to be rid of it.
        hops::strip_request(request);
        let chain = Chain::new(found, backend, visit, request);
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
