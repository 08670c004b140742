//! Sends a request to its backend, as often as its rule allows.

use std::{mem, pin::pin};

use futures::FutureExt;
use http::{HeaderMap, HeaderName, HeaderValue, Request, Response, StatusCode, header::HOST};
use tokio::time::sleep;

use super::{
    answer,
    body::{Body, Watch},
    deadline, grpc, hops,
    replay::Replay,
    upstream::Upstream,
    visit::Visit,
    websocket::{self, Handshake},
};
use crate::routing::{Origin, Retry, Rule};

const FORWARDED_HOST: HeaderName = HeaderName::from_static("x-forwarded-host");

pub async fn forward(
    upstream: &Upstream,
    rule: &Rule,
    origin: &Origin,
    visit: &Visit,
    request: &mut Request<Body>,
    handshake: Option<Handshake>,
) -> Response<Body> {
    address(request.headers_mut(), origin, visit);
    if handshake.is_some() {
        websocket::announce(request.headers_mut());
    }
    let upload = Watch::over(request.body_mut());
    let mut response = match &rule.retry {
        Some(retry) => {
            persist(upstream, rule, retry, origin, request)
                .boxed()
                .await
        }
        None => try_once(upstream, rule, origin, request).await,
    };
    if answer::is_refusal(&response) && upload.is_some_and(|upload| upload.has_failed()) {
        return answer::refusal(StatusCode::BAD_REQUEST);
    }
    if response.status() == StatusCode::SWITCHING_PROTOCOLS {
        match handshake {
            Some(handshake) => handshake.complete(&mut response),
            None => return answer::refusal(StatusCode::BAD_GATEWAY),
        }
    }
    grpc::restore_trailers(&mut response);
    response
}

/// Applies the origin's `Host`, unless a filter has set one. As with cloudflared, a backend that gets
/// another host than the visitor's finds that in `X-Forwarded-Host`.
pub fn address(headers: &mut HeaderMap, origin: &Origin, visit: &Visit) {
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

/// One request and its response. A failure becomes the proxy's own answer.
pub async fn send(
    upstream: &Upstream,
    origin: &Origin,
    request: &mut Request<Body>,
) -> Response<Body> {
    match upstream.send(origin, request).await {
        Ok(mut response) => {
            hops::strip_response(&mut response);
            response
        }
        Err(failure) => {
            tracing::debug!(backend = %origin.service, %failure, "a backend gave no response");
            answer::refusal(failure.status())
        }
    }
}

async fn try_once(
    upstream: &Upstream,
    rule: &Rule,
    origin: &Origin,
    request: &mut Request<Body>,
) -> Response<Body> {
    let exchange = pin!(send(upstream, origin, request));
    let response = deadline::within(rule.timeouts.backend_request, exchange).await;
    response.unwrap_or_else(|| answer::refusal(StatusCode::GATEWAY_TIMEOUT))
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
    let (replay, body) = Replay::record(body);
    let mut response = try_once(upstream, rule, origin, &mut attempt(body)).await;
    for _ in 0..retry.attempts {
        let has_failed =
            answer::is_refusal(&response) || retry.codes.contains(&response.status().as_u16());
        if !has_failed {
            break;
        }
        let Some(body) = replay.again() else {
            break;
        };
        drop(response);
        sleep(retry.backoff).await;
        response = try_once(upstream, rule, origin, &mut attempt(body)).await;
    }
    response
}
