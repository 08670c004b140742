//! Removes what concerns one connection alone (RFC 9110, section 7.6.1).

use http::{
    HeaderMap, HeaderName, HeaderValue, Method, Request, Response, StatusCode, Version,
    header::{CONNECTION, CONTENT_LENGTH, EXPECT, HOST, TE, TRANSFER_ENCODING},
};

fn is_hop_by_hop(name: &HeaderName) -> bool {
    matches!(
        name.as_str(),
        "connection" | "keep-alive" | "proxy-connection" | "te" | "transfer-encoding" | "upgrade"
    )
}

/// Whether a header says where a message ends or how it travels. No filter may change these.
pub fn is_framing(name: &HeaderName) -> bool {
    name == CONTENT_LENGTH || is_hop_by_hop(name)
}

/// The members of a header that is a list.
pub fn members(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &str> {
    let lines = headers.get_all(name).into_iter();
    lines
        .filter_map(|line| line.to_str().ok())
        .flat_map(|line| line.split(','))
        .map(str::trim)
        .filter(|member| !member.is_empty())
}

pub fn lists(headers: &HeaderMap, name: HeaderName, wanted: &str) -> bool {
    members(headers, name).any(|member| member.eq_ignore_ascii_case(wanted))
}

pub fn strip_request<B>(request: &mut Request<B>) {
    *request.version_mut() = Version::HTTP_11;
    let is_get = request.method() == Method::GET;
    let headers = request.headers_mut();
    if strip_usual(headers) {
        return;
    }
    let takes_trailers = lists(headers, TE, "trailers");
    let is_chunked = headers.contains_key(TRANSFER_ENCODING);
    strip(headers);
    // The server answers it when the body is first read.
    headers.remove(EXPECT);
    if takes_trailers {
        headers.insert(TE, HeaderValue::from_static("trailers"));
    }
    // hyper chunks other methods' bodies by itself, but would drop this one's.
    if is_get && is_chunked {
        headers.insert(TRANSFER_ENCODING, HeaderValue::from_static("chunked"));
    }
}

pub fn strip_response<B>(response: &mut Response<B>) {
    *response.version_mut() = Version::HTTP_11;
    let has_no_body = matches!(
        response.status(),
        StatusCode::NO_CONTENT | StatusCode::NOT_MODIFIED
    );
    let headers = response.headers_mut();
    if !strip_usual(headers) {
        strip(headers);
    }
    // Over HTTP/2, cloudflared holds even a 304 to its length, and passes a doubled one on as it is.
    if has_no_body {
        headers.remove(CONTENT_LENGTH);
    } else if headers.len() > headers.keys_len()
        && let Some(length) = headers.get(CONTENT_LENGTH).cloned()
    {
        headers.insert(CONTENT_LENGTH, length);
    }
}

/// Most messages have nothing to remove but `Connection: keep-alive`. For any other, it does nothing and says no.
fn strip_usual(headers: &mut HeaderMap) -> bool {
    let mut is_kept_alive = false;
    for (name, value) in &*headers {
        if name == CONNECTION && value == "keep-alive" {
            is_kept_alive = true;
        } else if name == EXPECT || is_hop_by_hop(name) {
            return false;
        }
    }
    if is_kept_alive {
        headers.remove(CONNECTION);
    }
    true
}

fn strip(headers: &mut HeaderMap) {
    let present = headers.keys().filter(|name| is_hop_by_hop(name));
    let mut unwanted: Vec<HeaderName> = present.cloned().collect();
    if unwanted.contains(&TRANSFER_ENCODING) {
        unwanted.push(CONTENT_LENGTH);
    }
    let named = members(headers, CONNECTION)
        .filter(|name| headers.contains_key(*name))
        .filter_map(|name| HeaderName::try_from(name).ok());
    unwanted.extend(named.filter(|name| name != HOST && !is_framing(name)));
    for name in unwanted {
        headers.remove(name);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn connection_removes_what_it_names_but_the_host_and_length() {
        let mut request = Request::post("/")
            .header(CONNECTION, "X-Hop, host, Content-Length")
            .header("x-hop", "1")
            .header("keep-alive", "timeout=5")
            .header(HOST, "a.com")
            .header(CONTENT_LENGTH, "2")
            .header(TE, "gzip, trailers")
            .body(())
            .unwrap();
        strip_request(&mut request);
        let mut left: Vec<_> = request.headers().keys().map(HeaderName::as_str).collect();
        left.sort_unstable();
        assert_eq!(left, ["content-length", "host", "te"]);
        assert_eq!(request.headers()[TE], "trailers");
    }

    #[test]
    fn a_chunked_response_loses_its_length() {
        let mut response = Response::builder()
            .header(TRANSFER_ENCODING, "chunked")
            .header(CONTENT_LENGTH, "2")
            .body(())
            .unwrap();
        strip_response(&mut response);
        assert!(response.headers().is_empty());
    }
}
