//! Reads the URL that a visitor asked for, in whichever form the request gives it.

use std::net::Ipv6Addr;

use http::{
    HeaderMap, HeaderName, HeaderValue, Request, Uri, Version,
    header::{COOKIE, HOST, TRANSFER_ENCODING},
};

use crate::routing::Scheme;

const FORWARDED_PROTO: HeaderName = HeaderName::from_static("x-forwarded-proto");

/// No filter changes it.
pub struct OriginalUrl {
    pub scheme: Scheme,
    /// The host and port as sent.
    pub authority: HeaderValue,
    /// In lower case, without a port or a final dot.
    pub host: String,
    pub port: Option<u16>,
    /// The path and query as sent.
    pub target: Uri,
}

impl OriginalUrl {
    /// Also gives the request the form of HTTP/1.1: a path, one `Host` and one `Cookie`. `None` is a
    /// malformed request.
    pub fn read<B>(request: &mut Request<B>) -> Option<Self> {
        if !has_known_coding(request.headers()) {
            return None;
        }
        let authority = authority(request)?;
        let (host, port) = host_and_port(&authority)?;
        let target = origin_form(request.uri())?;

        if request.uri().authority().is_some() {
            *request.uri_mut() = target.clone();
            request.headers_mut().insert(HOST, authority.clone());
        }
        if request.version() == Version::HTTP_2 {
            join_cookies(request.headers_mut());
        }
        Some(Self {
            scheme: scheme(request.headers()),
            authority,
            host,
            port,
            target,
        })
    }

    #[cfg(test)]
    pub fn of(url: &str) -> Self {
        let uri: Uri = url.parse().unwrap();
        let request = Request::get(&uri).header(FORWARDED_PROTO, uri.scheme_str().unwrap());
        Self::read(&mut request.body(()).unwrap()).unwrap()
    }
}

/// A backend would get a body in any other coding with nothing to say so.
fn has_known_coding(headers: &HeaderMap) -> bool {
    let mut codings = headers.get_all(TRANSFER_ENCODING).iter();
    let first = codings.next();
    first.is_none_or(|coding| coding.as_bytes().eq_ignore_ascii_case(b"chunked"))
        && codings.next().is_none()
}

/// The target's outranks `Host` (RFC 9112, section 3.2.2).
fn authority<B>(request: &Request<B>) -> Option<HeaderValue> {
    let mut hosts = request.headers().get_all(HOST).iter();
    let (host, None) = (hosts.next(), hosts.next()) else {
        return None;
    };
    match request.uri().authority() {
        Some(authority) => HeaderValue::from_str(authority.as_str()).ok(),
        None => host.cloned(),
    }
}

fn host_and_port(sent: &HeaderValue) -> Option<(String, Option<u16>)> {
    let sent = str::from_utf8(sent.as_bytes()).ok()?;
    let length = match sent.strip_prefix('[') {
        Some(rest) => {
            let (address, _) = rest.split_once(']')?;
            address.parse::<Ipv6Addr>().ok()?;
            address.len() + "[]".len()
        }
        None => {
            let is_in_name =
                |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_');
            sent.bytes().take_while(is_in_name).count()
        }
    };
    let (host, rest) = sent.split_at_checked(length)?;
    let port = match rest {
        "" | ":" => None,
        _ if rest.starts_with(":+") => return None,
        _ => Some(rest.strip_prefix(':')?.parse().ok()?),
    };
    let host = host.trim_end_matches('.');
    (!host.is_empty()).then(|| (host.to_ascii_lowercase(), port))
}

fn origin_form(uri: &Uri) -> Option<Uri> {
    if !uri.path().starts_with('/') {
        None
    } else if uri.authority().is_none() {
        Some(uri.clone())
    } else {
        with_path(uri, uri.path())
    }
}

/// Another path, with the target's query.
pub fn with_path(target: &Uri, path: &str) -> Option<Uri> {
    match target.query() {
        Some(query) => Uri::try_from(format!("{path}?{query}")).ok(),
        None => Uri::try_from(path).ok(),
    }
}

fn scheme(headers: &HeaderMap) -> Scheme {
    match headers.get(FORWARDED_PROTO).map(HeaderValue::as_bytes) {
        Some(b"https" | b"wss") => Scheme::Https,
        _ => Scheme::Http,
    }
}

/// HTTP/1.1 allows one line of them (RFC 9113, section 8.2.3).
pub fn join_cookies(headers: &mut HeaderMap) {
    let lines = headers.get_all(COOKIE).iter().map(HeaderValue::as_bytes);
    let lines: Vec<&[u8]> = lines.collect();
    if lines.len() > 1
        && let Ok(joined) = HeaderValue::from_bytes(&lines.join(&b"; "[..]))
    {
        headers.insert(COOKIE, joined);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(target: &str, headers: &[(&str, &str)]) -> Request<()> {
        let mut request = Request::get(target);
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        request.body(()).unwrap()
    }

    #[test]
    fn every_spelling_of_a_host_reads_alike() {
        for sent in [
            "a.com",
            "A.Com",
            "a.com.",
            "a.com:80",
            "a.com.:8080",
            "a.com:",
        ] {
            let visit = OriginalUrl::read(&mut request("/", &[("host", sent)])).unwrap();
            assert_eq!(visit.host, "a.com", "{sent}");
        }
    }

    #[test]
    fn the_backend_gets_the_host_that_was_matched() {
        let mut request = request("http://a.com?q", &[("host", "b.com")]);
        assert_eq!(OriginalUrl::read(&mut request).unwrap().host, "a.com");
        assert_eq!(request.headers()[HOST], "a.com");
        assert_eq!(request.uri().to_string(), "/?q");
    }

    #[test]
    fn malformed_requests_are_refused() {
        for host in [
            "",
            ".",
            "u@a.com",
            "a.com/x",
            "a%2Ecom",
            "a.com:x",
            "a.com:99999",
            "a.com:+80",
            "a.com:80:80",
            "[a.com]",
            "[::1",
            "[::1]a",
        ] {
            let mut request = request("/", &[("host", host)]);
            assert!(OriginalUrl::read(&mut request).is_none(), "{host}");
        }
        let host = ("host", "a.com");
        for mut request in [
            request("/", &[]),
            request("/", &[host, host]),
            request("/", &[host, ("transfer-encoding", "gzip, chunked")]),
            request("*", &[host]),
            request("a.com:443", &[host]),
        ] {
            assert!(OriginalUrl::read(&mut request).is_none(), "{request:?}");
        }
    }

    #[test]
    fn the_cookies_of_http2_become_one_line() {
        let mut request = request("http://a.com/", &[("cookie", "a=1"), ("cookie", "b=2")]);
        *request.version_mut() = Version::HTTP_2;
        OriginalUrl::read(&mut request).unwrap();
        assert_eq!(request.headers()[COOKIE], "a=1; b=2");
    }
}
