//! Sends a request to its backend, as often as its rule allows.
//!
//! The usual request goes straight to `try_once`. Each function on the way there adds one thing that a rule can ask for.

use std::{mem, pin::pin, time::Duration};

use futures::FutureExt;
use http::{
    HeaderMap, HeaderName, HeaderValue, Method, Request, Response, StatusCode, header::HOST,
};
use tokio::time::sleep;

use super::{
    answer,
    body::{Body, Fault, Watch},
    course::Course,
    deadline, grpc, hops,
    original_url::OriginalUrl,
    outage::{self, Outage},
    replay::Replay,
    silence::Silence,
    upstream::{Failure, Upstream},
    websocket::{self, Handshake},
};
use crate::routing::{Origin, Retry};

const FORWARDED_HOST: HeaderName = HeaderName::from_static("x-forwarded-host");

pub async fn forward(
    upstream: &Upstream,
    course: &Course<'_>,
    visit: &OriginalUrl,
    request: &mut Request<Body>,
    handshake: Option<Handshake>,
) -> Response<Body> {
    let rule = course.rule;
    let Some(origin) = course.origin() else {
        return answer::refusal(rule.action.failure());
    };
    address(request.headers_mut(), origin, visit);
    if handshake.is_some() {
        websocket::announce(request.headers_mut());
    }
    // Boxed, so that the usual request does not carry the state of the others.
    let mut response = match &rule.retry {
        None if course.is_plain() => try_once(upstream, &rule.id.route, origin, request).await,
        None => {
            send_until_silent(upstream, course, origin, request)
                .boxed()
                .await
        }
        Some(retry) => {
            persist(upstream, course, retry, origin, request)
                .boxed()
                .await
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

/// When the retries run out, the last response stands.
async fn persist(
    upstream: &Upstream,
    course: &Course<'_>,
    retry: &Retry,
    origin: &Origin,
    request: &mut Request<Body>,
) -> Response<Body> {
    let (head, body) = mem::take(request).into_parts();
    let attempt = |body| Request::from_parts(head.clone(), body);
    let (replay, body) = Replay::record(body);
    let mut response = send_until_silent(upstream, course, origin, &mut attempt(body)).await;
    for _ in 0..retry.attempts {
        if !calls_for_retry(&response, retry, &head.method) {
            break;
        }
        let Some(body) = replay.again() else {
            break;
        };
        drop(response);
        sleep(retry.backoff).await;
        response = send_until_silent(upstream, course, origin, &mut attempt(body)).await;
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

/// One try, which ends when the backend falls silent.
async fn send_until_silent(
    upstream: &Upstream,
    course: &Course<'_>,
    origin: &Origin,
    request: &mut Request<Body>,
) -> Response<Body> {
    let limit = course.rule.timeouts.silence;
    let silence = limit.map(|limit| Silence::over(limit, request.body_mut()));
    let sending = pin!(send_to_first_reached(upstream, course, origin, request));
    let Some(silence) = silence else {
        return sending.await;
    };
    let route = &course.rule.id.route;
    let response = silence.watch(sending).await;
    response.unwrap_or_else(|| outage::report(route, &origin.service, Failure::Timeout))
}

/// Of the session's pods, the Service and the fallback.
async fn send_to_first_reached(
    upstream: &Upstream,
    course: &Course<'_>,
    origin: &Origin,
    request: &mut Request<Body>,
) -> Response<Body> {
    let (route, limit) = (&course.rule.id.route, course.rule.timeouts.backend_request);
    if let Some((session, backend)) = course.session.as_ref().zip(course.backend) {
        for pod in session.pods(backend) {
            let origin = origin.at(pod.address);
            let mut response = send(upstream, route, &origin, request, limit).await;
            if !is_unreached(&response) {
                session.remember(pod, response.headers_mut());
                return response;
            }
        }
    }
    let response = send(upstream, route, origin, request, limit).await;
    match course.fallback() {
        Some(fallback) if is_unreached(&response) => {
            send(upstream, route, fallback, request, limit).await
        }
        _ => response,
    }
}

fn is_unreached(response: &Response<Body>) -> bool {
    Outage::of(response).is_some_and(|outage| outage.failure.is_unreached())
}

/// One request and its response, within `limit`.
pub async fn send(
    upstream: &Upstream,
    route: &str,
    origin: &Origin,
    request: &mut Request<Body>,
    limit: Option<Duration>,
) -> Response<Body> {
    let response = deadline::within(limit, pin!(try_once(upstream, route, origin, request))).await;
    response.unwrap_or_else(|| {
        // A connection that takes the request leaves an empty one in its place.
        let failure = match request.headers().is_empty() {
            true => Failure::Timeout,
            false => Failure::TimeoutUnsent,
        };
        outage::report(route, &origin.service, failure)
    })
}

/// A failure becomes the proxy's own answer.
async fn try_once(
    upstream: &Upstream,
    route: &str,
    origin: &Origin,
    request: &mut Request<Body>,
) -> Response<Body> {
    let upload = Watch::over(request.body_mut());
    let failure = match upstream.send(origin, request).await {
        Ok(mut response) => {
            hops::strip_response(&mut response);
            return response;
        }
        Err(failure) => match upload.and_then(|upload| upload.fault()) {
            Some(Fault::Broken) => Failure::Upload,
            Some(Fault::OverLimit) => Failure::OverLimit,
            None => failure,
        },
    };
    outage::report(route, &origin.service, failure)
}
