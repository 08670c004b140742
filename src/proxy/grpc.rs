//! Puts a gRPC call's status in real trailers, since cloudflared passes it on from nowhere else.

use std::{future, mem};

use futures::stream;
use http::{
    HeaderMap, HeaderName, HeaderValue, Response, StatusCode,
    header::{CONTENT_LENGTH, CONTENT_TYPE, DATE, TRAILER},
};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;

use super::body::Body;

const STATUS: HeaderName = HeaderName::from_static("grpc-status");
const MESSAGE: HeaderName = HeaderName::from_static("grpc-message");

/// gRPC-Web is not: it has no trailers.
pub fn is_call(headers: &HeaderMap) -> bool {
    let content_type = headers.get(CONTENT_TYPE).map(HeaderValue::as_bytes);
    let rest = content_type.and_then(|text| text.strip_prefix(b"application/grpc"));
    matches!(rest, Some([] | [b'+' | b';', ..]))
}

/// One of the proxy's own errors, as a gRPC client expects it.
pub fn refusal(mut response: Response<Body>) -> Response<Body> {
    let status = mem::replace(response.status_mut(), StatusCode::OK);
    let reason = status.canonical_reason().unwrap_or_default();
    let grpc = HeaderValue::from_static("application/grpc");
    response.headers_mut().insert(CONTENT_TYPE, grpc);
    let trailers = [
        (STATUS, HeaderValue::from(code(status))),
        (MESSAGE, HeaderValue::from_static(reason)),
    ];
    end_with(&mut response, HeaderMap::from_iter(trailers));
    response
}

/// A backend that fails a call at once sends its trailers as the headers.
pub fn restore_trailers(response: &mut Response<Body>) {
    let headers = response.headers_mut();
    if !headers.contains_key(STATUS) || !is_call(headers) {
        return;
    }
    let mut trailers = mem::take(headers);
    trailers.remove(CONTENT_LENGTH);
    trailers.remove(TRAILER);
    for name in [CONTENT_TYPE, DATE] {
        if let Some(value) = trailers.remove(&name) {
            headers.insert(name, value);
        }
    }
    end_with(response, trailers);
}

fn end_with(response: &mut Response<Body>, trailers: HeaderMap) {
    // A sender should announce them (RFC 9110, section 6.6.2).
    for name in trailers.keys() {
        response.headers_mut().append(TRAILER, name.clone().into());
    }
    let frames = stream::once(future::ready(Ok(Frame::trailers(trailers))));
    *response.body_mut() = StreamBody::new(frames).boxed_unsync();
}

fn code(status: StatusCode) -> u16 {
    const DEADLINE_EXCEEDED: u16 = 4;
    const PERMISSION_DENIED: u16 = 7;
    const RESOURCE_EXHAUSTED: u16 = 8;
    const UNIMPLEMENTED: u16 = 12;
    const INTERNAL: u16 = 13;
    const UNAVAILABLE: u16 = 14;
    match status {
        StatusCode::BAD_REQUEST => INTERNAL,
        StatusCode::FORBIDDEN => PERMISSION_DENIED,
        StatusCode::NOT_FOUND => UNIMPLEMENTED,
        StatusCode::PAYLOAD_TOO_LARGE => RESOURCE_EXHAUSTED,
        StatusCode::GATEWAY_TIMEOUT => DEADLINE_EXCEEDED,
        _ => UNAVAILABLE,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::proxy::{answer, body};

    async fn trailers(response: Response<Body>) -> HeaderMap {
        assert_eq!(response.status(), StatusCode::OK);
        assert!(is_call(response.headers()) && !response.headers().contains_key(STATUS));
        let body = response.into_body().collect().await.unwrap();
        body.trailers().unwrap().clone()
    }

    #[tokio::test]
    async fn our_errors_become_trailers() {
        for (status, code) in [
            (404, "12"),
            (500, "14"),
            (503, "14"),
            (403, "7"),
            (504, "4"),
        ] {
            let response = refusal(answer::refusal(status.try_into().unwrap()));
            assert_eq!(trailers(response).await[STATUS], code);
        }
    }

    #[tokio::test]
    async fn a_backends_status_moves_to_the_trailers_with_its_metadata() {
        let mut response = Response::builder()
            .header(CONTENT_TYPE, "application/grpc+proto")
            .header(STATUS, "5")
            .header("detail", "no such order")
            .body(body::empty())
            .unwrap();
        restore_trailers(&mut response);
        let trailers = trailers(response).await;
        assert_eq!(trailers[STATUS], "5");
        assert_eq!(trailers["detail"], "no such order");
    }

    #[test]
    fn grpc_web_is_plain_http() {
        let web = HeaderValue::from_static("application/grpc-web");
        assert!(!is_call(&HeaderMap::from_iter([(CONTENT_TYPE, web)])));
    }
}
