//! ExternalAuth over HTTP. Only a 200 admits.

use std::{future, mem, ops::ControlFlow};

use bytes::Bytes;
use http::{
    HeaderMap, HeaderName, Request, Response, StatusCode,
    header::{AUTHORIZATION, CONTENT_LENGTH, HOST},
};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Body as _;

use super::{
    admission::{Admission, drain},
    claims::{Claim, FORWARDED_FOR},
    path,
};
use crate::{
    proxy::{
        answer,
        body::{self, Body},
        forward,
        hops::is_framing,
        original_url::OriginalUrl,
        upstream::Upstream,
    },
    routing::filter::ExternalAuth,
};

/// Breaks with what a visitor who is not admitted gets. `ours` are the headers that earlier filters
/// have set, and that the visitor therefore has not.
pub async fn check(
    auth: &ExternalAuth,
    upstream: &Upstream,
    route: &str,
    visit: &OriginalUrl,
    ours: &[&HeaderName],
    request: &mut Request<Body>,
) -> ControlFlow<Response<Body>, Admission> {
    let refuse = |status| ControlFlow::Break(answer::refusal(status));
    let Some(origin) = &auth.origin else {
        return refuse(StatusCode::INTERNAL_SERVER_ERROR);
    };
    let content = match read_body(request.body_mut(), auth.body_limit).await {
        Ok(content) => content,
        Err(status) => return refuse(status),
    };
    let Some(mut question) = question(auth, visit, ours, request, content) else {
        return refuse(StatusCode::BAD_REQUEST);
    };
    forward::address(question.headers_mut(), origin, visit);
    let verdict = forward::send(upstream, route, origin, &mut question, None).await;
    match verdict.status().as_u16() {
        200 => {
            let (head, body) = verdict.into_parts();
            drain(body);
            ControlFlow::Continue(Admission::new(&auth.response_headers, head.headers))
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

fn question<B>(
    auth: &ExternalAuth,
    visit: &OriginalUrl,
    ours: &[&HeaderName],
    request: &Request<B>,
    content: Bytes,
) -> Option<Request<Body>> {
    let is_sent = |name: &HeaderName| {
        let is_listed = auth.request_headers.iter().any(|listed| **listed == *name);
        name == HOST || name == AUTHORIZATION || (is_listed && !is_framing(name))
    };
    let mut headers = HeaderMap::new();
    for (name, value) in request.headers().iter().filter(|(name, _)| is_sent(name)) {
        headers.append(name, value.clone());
    }
    let listed = auth.request_headers.iter().map(|name| &**name);
    for name in listed.chain([&FORWARDED_FOR]) {
        let Some(claim) = Claim::made_by(name) else {
            continue;
        };
        let value = if ours.contains(&name) {
            request.headers().get(name).cloned()
        } else {
            claim.truth(visit, request)
        };
        match value {
            Some(value) => headers.insert(name, value),
            None => headers.remove(name),
        };
    }
    headers.insert(CONTENT_LENGTH, content.len().into());
    let mut question = Request::new(body::full(content));
    *question.method_mut() = request.method().clone();
    *question.uri_mut() = path::prepend(&auth.path_prefix, request.uri())?;
    *question.headers_mut() = headers;
    Some(question)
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
        let visit = OriginalUrl::of("https://a.com/x?q");
        let question = question(&auth, &visit, &[], &request, Bytes::new()).unwrap();
        assert_eq!(question.method(), "PUT");
        assert_eq!(question.uri(), "/check/x?q");
        let mut expected = headers(&sent);
        expected.insert(CONTENT_LENGTH, 0.into());
        assert_eq!(question.headers(), &expected);
    }

    #[test]
    fn the_service_is_told_the_truth_or_nothing_about_who_asked_for_what() {
        let visit = OriginalUrl::of("https://a.com/x?q");
        for (name, told) in [
            ("x-forwarded-for", Some("203.0.113.9")),
            ("x-real-ip", Some("203.0.113.9")),
            ("x-forwarded-host", Some("a.com")),
            ("x-forwarded-proto", Some("https")),
            ("x-forwarded-method", Some("PUT")),
            ("x-forwarded-uri", Some("/x?q")),
            ("x-original-url", Some("https://a.com/x?q")),
            ("x-forwarded-port", None),
            ("forwarded", None),
        ] {
            let mut request = Request::put("/x?q").body(()).unwrap();
            *request.headers_mut() =
                headers(&[("cf-connecting-ip", "203.0.113.9"), (name, "sent")]);
            let ask = |ours: &[&HeaderName]| {
                question(&auth(&[name]), &visit, ours, &request, Bytes::new()).unwrap()
            };
            let asked = ask(&[]);
            let value = asked
                .headers()
                .get(name)
                .map(|value| value.to_str().unwrap());
            assert_eq!(value, told, "{name}");
            assert_eq!(asked.headers()[FORWARDED_FOR], "203.0.113.9");
            assert_eq!(
                ask(&[&HeaderName::from_static(name)]).headers()[name],
                "sent"
            );
        }
    }

    #[test]
    fn without_the_edges_word_the_service_gets_no_address() {
        let request = Request::get("/").header(FORWARDED_FOR, "10.0.0.1").body(());
        let (auth, visit) = (
            auth(&["x-forwarded-for"]),
            OriginalUrl::of("https://a.com/"),
        );
        let asked = question(&auth, &visit, &[], &request.unwrap(), Bytes::new()).unwrap();
        assert!(!asked.headers().contains_key(FORWARDED_FOR));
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
