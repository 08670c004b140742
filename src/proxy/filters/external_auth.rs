//! ExternalAuth over HTTP. Only a 200 admits.

use std::{future, mem, ops::ControlFlow, time::Duration};

use bytes::Bytes;
use http::{
    HeaderMap, HeaderName, Request, Response, StatusCode,
    header::{AUTHORIZATION, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, HOST, TRAILER},
};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Body as _;
use tokio::time::timeout;

use super::path;
use crate::{
    proxy::{
        answer,
        body::{self, Body},
        forward,
        hops::is_framing,
        upstream::Upstream,
        visit::Visit,
    },
    routing::filter::ExternalAuth,
};

/// For the unused body of a 200, which is read so that its connection can be used again.
const DRAIN_TIME: Duration = Duration::from_secs(1);

/// Breaks with what a visitor who is not admitted gets.
pub async fn check(
    auth: &ExternalAuth,
    upstream: &Upstream,
    visit: &Visit,
    request: &mut Request<Body>,
) -> ControlFlow<Response<Body>> {
    let refuse = |status| ControlFlow::Break(answer::refusal(status));
    let Some(origin) = &auth.origin else {
        return refuse(StatusCode::INTERNAL_SERVER_ERROR);
    };
    let content = match read_body(request.body_mut(), auth.body_limit).await {
        Ok(content) => content,
        Err(status) => return refuse(status),
    };
    let Some(mut question) = question(auth, request, content) else {
        return refuse(StatusCode::BAD_REQUEST);
    };
    forward::address(question.headers_mut(), origin, visit);
    let verdict = forward::send(upstream, origin, &mut question).await;
    match verdict.status().as_u16() {
        200 => {
            copy_headers(auth, verdict.headers(), request.headers_mut());
            drain(verdict.into_body());
            ControlFlow::Continue(())
        }
        // Relayed, so that a redirect to a login page works.
        300.. => ControlFlow::Break(verdict),
        // It would look like success.
        _ => refuse(StatusCode::FORBIDDEN),
    }
}

/// Leaves the body for the backend. A longer one is refused: the service would judge only its start.
async fn read_body(body: &mut Body, limit: u16) -> Result<Bytes, StatusCode> {
    if limit == 0 || body.is_end_stream() {
        return Ok(Bytes::new());
    }
    let limited: Body = Limited::new(mem::take(body), limit.into()).boxed_unsync();
    let whole = match limited.collect().await {
        Ok(whole) => whole,
        Err(error) if error.is::<LengthLimitError>() => return Err(StatusCode::PAYLOAD_TOO_LARGE),
        Err(_) => return Err(StatusCode::BAD_REQUEST),
    };
    let trailers = whole.trailers().cloned();
    let content = whole.to_bytes();
    *body = body::full(content.clone());
    if let Some(trailers) = trailers {
        let trailers = future::ready(Some(Ok(trailers)));
        *body = mem::take(body).with_trailers(trailers).boxed_unsync();
    }
    Ok(content)
}

fn question<B>(auth: &ExternalAuth, request: &Request<B>, content: Bytes) -> Option<Request<Body>> {
    let is_sent = |name: &HeaderName| {
        let is_listed = auth.request_headers.iter().any(|listed| **listed == *name);
        name == HOST || name == AUTHORIZATION || (is_listed && !is_framing(name))
    };
    let mut headers = HeaderMap::new();
    for (name, value) in request.headers().iter().filter(|(name, _)| is_sent(name)) {
        headers.append(name, value.clone());
    }
    headers.insert(CONTENT_LENGTH, content.len().into());
    let mut question = Request::new(body::full(content));
    *question.method_mut() = request.method().clone();
    *question.uri_mut() = path::prepend(&auth.path_prefix, request.uri())?;
    *question.headers_mut() = headers;
    Some(question)
}

/// A listed header comes from the service or not at all, so that no visitor can forge it.
fn copy_headers(auth: &ExternalAuth, verdict: &HeaderMap, request: &mut HeaderMap) {
    const OF_ITS_OWN_BODY: [HeaderName; 3] = [CONTENT_TYPE, CONTENT_ENCODING, TRAILER];
    let names: Vec<&HeaderName> = if auth.response_headers.is_empty() {
        let all = verdict.keys();
        all.filter(|name| !OF_ITS_OWN_BODY.contains(name)).collect()
    } else {
        auth.response_headers.iter().map(|name| &**name).collect()
    };
    for name in names {
        if name != HOST && !is_framing(name) {
            request.remove(name);
            for value in verdict.get_all(name) {
                request.append(name, value.clone());
            }
        }
    }
}

fn drain(mut body: Body) {
    if !body.is_end_stream() {
        tokio::spawn(timeout(DRAIN_TIME, async move {
            while let Some(Ok(_)) = body.frame().await {}
        }));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::routing::FieldName;

    fn auth(listed: &[&str]) -> ExternalAuth {
        let names = listed.iter().map(|name| FieldName::parse(name).unwrap());
        ExternalAuth {
            origin: None,
            path_prefix: "/check/".into(),
            request_headers: names.clone().collect(),
            response_headers: names.collect(),
            body_limit: 0,
        }
    }

    fn headers(lines: &[(&str, &str)]) -> HeaderMap {
        let parse = |line: &(&str, &str)| (line.0.parse().unwrap(), line.1.parse().unwrap());
        lines.iter().map(parse).collect()
    }

    #[test]
    fn the_service_sees_the_listed_headers_and_a_true_length() {
        let sent = [
            ("host", "a.com"),
            ("authorization", "key"),
            ("x-team", "ops"),
        ];
        let mut request = Request::put("/x?q").body(()).unwrap();
        *request.headers_mut() = headers(&[("x-other", "1"), ("content-length", "9")]);
        request.headers_mut().extend(headers(&sent));
        let auth = auth(&["x-team", "content-length"]);
        let question = question(&auth, &request, Bytes::new()).unwrap();
        assert_eq!(question.method(), "PUT");
        assert_eq!(question.uri(), "/check/x?q");
        let mut expected = headers(&sent);
        expected.insert(CONTENT_LENGTH, 0.into());
        assert_eq!(question.headers(), &expected);
    }

    #[test]
    fn a_visitor_cannot_forge_a_listed_header() {
        let mut request = headers(&[("x-user", "root"), ("x-role", "admin")]);
        let verdict = headers(&[("x-user", "ann"), ("x-unlisted", "1")]);
        copy_headers(&auth(&["x-user", "x-role"]), &verdict, &mut request);
        assert_eq!(request, headers(&[("x-user", "ann")]));
    }

    #[test]
    fn with_no_list_all_is_copied_but_the_host_and_what_describes_a_body() {
        let verdict = headers(&[
            ("x-user", "ann"),
            ("host", "b.com"),
            ("content-length", "2"),
            ("content-type", "text/plain"),
        ]);
        let mut request = HeaderMap::new();
        copy_headers(&auth(&[]), &verdict, &mut request);
        assert_eq!(request, headers(&[("x-user", "ann")]));
    }

    #[tokio::test]
    async fn a_body_within_the_limit_reaches_both() {
        let mut body = body::full("order");
        assert_eq!(read_body(&mut body, 5).await.unwrap(), "order");
        assert_eq!(body.collect().await.unwrap().to_bytes(), "order");
        let refused = read_body(&mut body::full("order"), 4).await;
        assert_eq!(refused, Err(StatusCode::PAYLOAD_TOO_LARGE));
    }
}
