//! CORS. The filter's headers replace the backend's.

use http::{
    HeaderMap, HeaderName, HeaderValue, Method, Request, Response, StatusCode,
    header::{
        ACCESS_CONTROL_ALLOW_CREDENTIALS as ALLOW_CREDENTIALS,
        ACCESS_CONTROL_ALLOW_HEADERS as ALLOW_HEADERS,
        ACCESS_CONTROL_ALLOW_METHODS as ALLOW_METHODS, ACCESS_CONTROL_ALLOW_ORIGIN as ALLOW_ORIGIN,
        ACCESS_CONTROL_EXPOSE_HEADERS as EXPOSE_HEADERS, ACCESS_CONTROL_MAX_AGE as MAX_AGE,
        ACCESS_CONTROL_REQUEST_HEADERS as REQUEST_HEADERS,
        ACCESS_CONTROL_REQUEST_METHOD as REQUEST_METHOD, ORIGIN, VARY,
    },
};

use crate::{
    proxy::{answer, body::Body, hops::lists},
    routing::{
        FieldValue, Rule,
        filter::{Cors, Filter},
    },
};

/// What a request asks of CORS.
pub struct Asked {
    origin: Option<HeaderValue>,
    is_options: bool,
    preflight: Option<Preflight>,
}

struct Preflight {
    method: HeaderValue,
    headers: Option<HeaderValue>,
}

impl Asked {
    pub fn by<B>(request: &Request<B>) -> Self {
        let headers = request.headers();
        let origin = headers.get(ORIGIN).cloned();
        let is_options = request.method() == Method::OPTIONS;
        let may_be_preflight = is_options && origin.is_some();
        let method = headers.get(REQUEST_METHOD).filter(|_| may_be_preflight);
        let preflight = method.map(|method| {
            let lines = headers.get_all(REQUEST_HEADERS).iter();
            Preflight {
                method: method.clone(),
                headers: join(lines.map(HeaderValue::as_bytes)),
            }
        });
        Self {
            origin,
            is_options,
            preflight,
        }
    }

    pub fn is_preflight(&self, cors: &Cors) -> bool {
        match cors.is_verbatim {
            true => self.is_options && verbatim_origin(cors, self).is_some(),
            false => self.preflight.is_some(),
        }
    }
}

/// For a request that the rule's guard has not admitted. A browser sends no credentials with a preflight.
pub fn answer_preflight(rule: &Rule, request: &Request<Body>) -> Option<Response<Body>> {
    let cors = rule.all_filters().filter_map(Filter::cors).last()?;
    let asked = Asked::by(request);
    if !asked.is_preflight(cors) {
        return None;
    }
    let mut response = answer::empty(StatusCode::NO_CONTENT);
    decorate(cors, &asked, response.headers_mut());
    Some(response)
}

pub fn decorate(cors: &Cors, asked: &Asked, response: &mut HeaderMap) {
    if cors.is_verbatim {
        return decorate_verbatim(cors, asked, response);
    }
    for name in [
        ALLOW_ORIGIN,
        ALLOW_CREDENTIALS,
        ALLOW_METHODS,
        ALLOW_HEADERS,
        EXPOSE_HEADERS,
        MAX_AGE,
    ] {
        response.remove(name);
    }
    vary_by_origin(response);
    let Some(origin) = asked.origin.as_ref().filter(|origin| allows(cors, origin)) else {
        return;
    };
    // With credentials, a browser takes `*` for a name.
    let exposed = if cors.credentials && has_wildcard(&cors.exposed_headers) {
        let names = response.keys().map(|name| name.as_str().as_bytes());
        join(names).filter(|_| asked.preflight.is_none())
    } else {
        list(&cors.exposed_headers)
    };
    response.insert(ALLOW_ORIGIN, origin.clone());
    set(response, ALLOW_CREDENTIALS, credentials(cors));
    set(response, EXPOSE_HEADERS, exposed);
    if let Some(preflight) = &asked.preflight {
        let methods = list_or_echo(&cors.methods, Some(&preflight.method));
        let headers = list_or_echo(&cors.headers, preflight.headers.as_ref());
        set(response, ALLOW_METHODS, methods);
        set(response, ALLOW_HEADERS, headers);
        response.insert(MAX_AGE, cors.max_age.into());
    }
}

fn decorate_verbatim(cors: &Cors, asked: &Asked, response: &mut HeaderMap) {
    let origin = verbatim_origin(cors, asked);
    if origin.as_ref().is_none_or(|it| it != "*") {
        vary_by_origin(response);
    }
    let Some(origin) = origin else { return };
    response.insert(ALLOW_ORIGIN, origin);
    set(response, ALLOW_CREDENTIALS, credentials(cors));
    set(response, ALLOW_METHODS, list(&cors.methods));
    set(response, ALLOW_HEADERS, list(&cors.headers));
    set(response, EXPOSE_HEADERS, list(&cors.exposed_headers));
    response.insert(MAX_AGE, cors.max_age.into());
}

fn vary_by_origin(response: &mut HeaderMap) {
    if !lists(response, VARY, "origin") {
        response.append(VARY, HeaderValue::from_static("Origin"));
    }
}

fn set(response: &mut HeaderMap, name: HeaderName, value: Option<HeaderValue>) {
    if let Some(value) = value {
        response.insert(name, value);
    }
}

fn credentials(cors: &Cors) -> Option<HeaderValue> {
    cors.credentials.then(|| HeaderValue::from_static("true"))
}

/// A browser takes no credentials with `*`, so sending the visitor's origin for it would allow more.
fn verbatim_origin(cors: &Cors, asked: &Asked) -> Option<HeaderValue> {
    if cors.origins.iter().any(|pattern| pattern == "*") {
        return Some(HeaderValue::from_static("*"));
    }
    let origin = asked.origin.as_ref()?;
    let text = origin.to_str().ok()?.to_ascii_lowercase();
    let dots = |text: &str| text.matches('.').count();
    let mut patterns = cors.origins.iter().map(|it| it.to_ascii_lowercase());
    patterns
        .any(|pattern| covers(&pattern, &text) && dots(&pattern) == dots(&text))
        .then(|| origin.clone())
}

fn allows(cors: &Cors, origin: &HeaderValue) -> bool {
    let origin = origin.to_str().unwrap_or_default().to_ascii_lowercase();
    let mut patterns = cors.origins.iter();
    patterns.any(|pattern| pattern == "*" || covers(&pattern.to_ascii_lowercase(), &origin))
}

fn covers(pattern: &str, origin: &str) -> bool {
    let (Some(pattern), Some(origin)) = (Site::parse(pattern), Site::parse(origin)) else {
        return false;
    };
    let has_host = match pattern.host.strip_prefix('*') {
        Some(suffix) => origin.host.len() > suffix.len() && origin.host.ends_with(suffix),
        None => origin.host == pattern.host,
    };
    has_host && origin.scheme == pattern.scheme && origin.port == pattern.port
}

struct Site<'a> {
    scheme: &'a str,
    host: &'a str,
    port: u16,
}

impl<'a> Site<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (scheme, authority) = text.split_once("://")?;
        let (host, port) = match authority.rsplit_once(':') {
            Some((host, port)) => (host, port.parse().ok()?),
            None if scheme == "https" => (authority, 443),
            None => (authority, 80),
        };
        Some(Self { scheme, host, port })
    }
}

fn has_wildcard(values: &[FieldValue]) -> bool {
    values.iter().any(|value| **value == "*")
}

fn list_or_echo(allowed: &[FieldValue], asked: Option<&HeaderValue>) -> Option<HeaderValue> {
    if has_wildcard(allowed) {
        asked.cloned()
    } else {
        list(allowed)
    }
}

fn list(values: &[FieldValue]) -> Option<HeaderValue> {
    join(values.iter().map(|value| value.as_bytes()))
}

fn join<'a>(members: impl Iterator<Item = &'a [u8]>) -> Option<HeaderValue> {
    let joined = members.collect::<Vec<_>>().join(&b", "[..]);
    HeaderValue::try_from(joined)
        .ok()
        .filter(|value| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(texts: &[&str]) -> Vec<FieldValue> {
        texts
            .iter()
            .map(|text| FieldValue::parse(text).unwrap())
            .collect()
    }

    /// The backend's own answer allows everybody.
    fn decorated(cors: &Cors, method: Method) -> HeaderMap {
        let request = Request::builder()
            .method(method)
            .header(ORIGIN, "https://a.com")
            .header(REQUEST_METHOD, "PUT")
            .body(());
        let mut response = HeaderMap::from_iter([(ALLOW_ORIGIN, HeaderValue::from_static("*"))]);
        decorate(cors, &Asked::by(&request.unwrap()), &mut response);
        response
    }

    #[test]
    fn origins_compare_by_scheme_host_and_port() {
        for (pattern, origin, expected) in [
            ("https://a.com", "https://a.com:443", true),
            ("https://a.com", "http://a.com:443", false),
            ("https://a.com", "https://a.com:8443", false),
            ("https://a.com", "https://a.com.b.com", false),
            ("https://*.a.com", "https://x.y.a.com", true),
            ("https://*.a.com", "https://a.com", false),
            ("https://*.a.com", "https://xa.com", false),
            ("https://*", "https://b.com", true),
            ("https://*", "null", false),
        ] {
            assert_eq!(covers(pattern, origin), expected, "{pattern} {origin}");
        }
    }

    #[test]
    fn only_a_preflight_gets_the_lists() {
        let cors = Cors {
            origins: vec!["https://a.com".into()],
            methods: values(&["GET", "PUT"]),
            max_age: 60,
            ..Cors::default()
        };
        let preflight = decorated(&cors, Method::OPTIONS);
        assert_eq!(preflight[ALLOW_METHODS], "GET, PUT");
        assert_eq!(preflight[MAX_AGE], "60");
        let plain = decorated(&cors, Method::GET);
        assert_eq!(plain[ALLOW_ORIGIN], "https://a.com");
        assert!(!plain.contains_key(ALLOW_METHODS) && !plain.contains_key(ALLOW_CREDENTIALS));
    }

    #[test]
    fn no_wildcard_is_sent_with_credentials() {
        let cors = Cors {
            is_verbatim: false,
            origins: vec!["*".into()],
            methods: values(&["*"]),
            headers: values(&["*"]),
            exposed_headers: values(&["*"]),
            credentials: true,
            max_age: 5,
        };
        for method in [Method::OPTIONS, Method::GET] {
            let response = decorated(&cors, method);
            assert_eq!(response[ALLOW_CREDENTIALS], "true");
            assert!(response.values().all(|value| value != "*"), "{response:?}");
        }
        assert_eq!(decorated(&cors, Method::OPTIONS)[ALLOW_METHODS], "PUT");
    }

    #[test]
    fn a_refused_origin_loses_the_backends_leave_too() {
        let response = decorated(&Cors::default(), Method::GET);
        assert_eq!(response.keys().collect::<Vec<_>>(), [VARY]);
    }
}
