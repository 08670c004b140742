//! Sends a request to its backend, as often as its rule allows.

use std::{mem, pin::pin, time::Duration};

use futures::FutureExt;
use http::{
    HeaderMap, HeaderName, HeaderValue, Method, Request, Response, StatusCode, header::HOST,
};
use tokio::time::sleep;

use super::{
    body::{Body, Watch},
    deadline, grpc, hops,
    original_url::OriginalUrl,
    outage::{self, Outage},
    replay::Replay,
    upstream::{Failure, Upstream},
    websocket::{self, Handshake},
};
use crate::routing::{Origin, Retry, Rule};

const FORWARDED_HOST: HeaderName = HeaderName::from_static("x-forwarded-host");

pub async fn forward(
    upstream: &Upstream,
    rule: &Rule,
    origin: &Origin,
    visit: &OriginalUrl,
    request: &mut Request<Body>,
    handshake: Option<Handshake>,
) -> Response<Body> {
    address(request.headers_mut(), origin, visit);
    if handshake.is_some() {
        websocket::announce(request.headers_mut());
    }
    let mut response = match &rule.retry {
        Some(retry) => {
            persist(upstream, rule, retry, origin, request)
                .boxed()
                .await
        }
        None => {
            let limit = rule.timeouts.backend_request;
            send(upstream, &rule.id.route, origin, request, limit).await
        }
    };
    if response.status() == StatusCode::SWITCHING_PROTOCOLS {
        match handshake {
            Some(handshake) => handshake.complete(&mut response),
            None => {
                let failure = Failure::Broken("it switched protocols unasked".into());
                return outage::report(&rule.id.route, &origin.service, failure);
            }
        }
    }
    grpc::restore_trailers(&mut response);
    response
}

/// Applies the origin's `Host`, unless a filter has set one. As with cloudflared, a backend that gets
/// another host than the visitor's finds that in `X-Forwarded-Host`.
pub fn address(headers: &mut HeaderMap, origin: &Origin, visit: &OriginalUrl) {
    let is_visitors = |headers: &HeaderMap| headers.get(HOST) == Some(&visit.authority);
    if let Some(host) = &origin.options.host_header
        && !host.is_empty()
        && is_visitors(headers)
        && let Ok(host) = HeaderValue::from_str(host)
    {
        headers.insert(HOST, host);
    }
    if !is_visitors(headers) {
        headers.insert(FORWARDED_HOST, visit.authority.clone());
    }
}

/// One request and its response, within `limit`. A failure becomes the proxy's own answer.
pub async fn send(
    upstream: &Upstream,
    route: &str,
    origin: &Origin,
    request: &mut Request<Body>,
    limit: Option<Duration>,
) -> Response<Body> {
    let report = |failure| outage::report(route, &origin.service, failure);
    let upload = Watch::over(request.body_mut());
    let exchange = async {
        match upstream.send(origin, request).await {
            Ok(mut response) => {
                hops::strip_response(&mut response);
                response
            }
            Err(_) if upload.is_some_and(|upload| upload.has_failed()) => report(Failure::Upload),
            Err(failure) => report(failure),
        }
    };
    let response = deadline::within(limit, pin!(exchange)).await;
    match response {
        Some(response) => response,
        // A connection that takes the request leaves an empty one in its place.
        None if request.headers().is_empty() => report(Failure::Timeout),
        None => report(Failure::TimeoutUnsent),
    }
}

/// When the retries run out, the last response stands.
async fn persist(
    upstream: &Upstream,
    rule: &Rule,
    retry: &Retry,
    origin: &Origin,
    request: &mut Request<Body>,
) -> Response<Body> {
    let (head, body) = mem::take(request).into_parts();
    let attempt = |body| Request::from_parts(head.clone(), body);
    let (route, limit) = (&rule.id.route, rule.timeouts.backend_request);
    let (replay, body) = Replay::record(body);
    let mut response = send(upstream, route, origin, &mut attempt(body), limit).await;
    for _ in 0..retry.attempts {
        if !calls_for_retry(&response, retry, &head.method) {
            break;
        }
        let Some(body) = replay.again() else {
            break;
        };
        drop(response);
        sleep(retry.backoff).await;
        response = send(upstream, route, origin, &mut attempt(body), limit).await;
    }
    response
}

/// The listed codes are the backend's. Our own 502 does not say that a payment was not made.
fn calls_for_retry(response: &Response<Body>, retry: &Retry, method: &Method) -> bool {
    match Outage::of(response) {
        Some(outage) => method.is_idempotent() || !outage.failure.may_have_arrived(),
        None => retry.codes.contains(&response.status().as_u16()),
    }
}
