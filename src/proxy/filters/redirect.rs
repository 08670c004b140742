//! RequestRedirect.

use http::{Response, StatusCode};

use super::path;
use crate::{
    proxy::{answer, body::Body, original_url::OriginalUrl},
    routing::{Hostname, PathMatch, Scheme, filter::Redirect},
};

pub fn answer(redirect: &Redirect, matched: &PathMatch, visit: &OriginalUrl) -> Response<Body> {
    let Ok(status) = StatusCode::from_u16(redirect.status) else {
        return answer::refusal(StatusCode::INTERNAL_SERVER_ERROR);
    };
    match location(redirect, matched, visit) {
        Some(url) => answer::redirect(status, url),
        None => answer::refusal(StatusCode::BAD_REQUEST),
    }
}

/// The same URL over HTTPS, with the same method.
pub fn to_https(visit: &OriginalUrl) -> Response<Body> {
    let redirect = Redirect {
        status: StatusCode::PERMANENT_REDIRECT.as_u16(),
        scheme: Some(Scheme::Https),
        hostname: None,
        port: None,
        path: None,
    };
    answer(&redirect, &PathMatch::WholeHost, visit)
}

fn location(redirect: &Redirect, matched: &PathMatch, visit: &OriginalUrl) -> Option<String> {
    let scheme = redirect.scheme.unwrap_or(visit.scheme);
    let host = redirect.hostname.as_ref();
    let host = host.map_or(visit.host.as_str(), Hostname::as_str);
    // A filter that names a scheme means that scheme's port, not the visitor's.
    let visitors_port = visit.port.filter(|_| redirect.scheme.is_none());
    let port = match (scheme, redirect.port.or(visitors_port)) {
        (_, None) | (Scheme::Http, Some(80)) | (Scheme::Https, Some(443)) => String::new(),
        (_, Some(port)) => format!(":{port}"),
    };
    let target = match &redirect.path {
        Some(change) => path::change(change, matched, &visit.target)?,
        None => visit.target.clone(),
    };
    let scheme: &str = scheme.into();
    Some(format!("{scheme}://{host}{port}{target}"))
}

#[cfg(test)]
mod tests {
    use http::{HeaderValue, header::LOCATION};

    use super::*;
    use crate::routing::filter::PathChange;

    const BARE: Redirect = Redirect {
        status: 301,
        scheme: None,
        hostname: None,
        port: None,
        path: None,
    };

    fn sent_to(redirect: &Redirect, url: &str) -> HeaderValue {
        let response = answer(redirect, &PathMatch::prefix("/"), &OriginalUrl::of(url));
        assert_eq!(response.status(), 301);
        response.headers()[LOCATION].clone()
    }

    #[test]
    fn the_port_is_the_filters_or_its_schemes_or_the_visitors() {
        let https = Some(Scheme::Https);
        for (scheme, port, url, expected) in [
            (None, None, "https://a.com/x?q", "https://a.com/x?q"),
            (None, None, "http://a.com:8080/", "http://a.com:8080/"),
            (None, Some(80), "http://a.com:8080/", "http://a.com/"),
            (https, None, "http://a.com:8080/", "https://a.com/"),
            (https, Some(443), "http://a.com/", "https://a.com/"),
            (https, Some(80), "http://a.com/", "https://a.com:80/"),
        ] {
            assert_eq!(
                sent_to(
                    &Redirect {
                        scheme,
                        port,
                        ..BARE
                    },
                    url
                ),
                expected
            );
        }
    }

    #[test]
    fn a_new_host_and_path_keep_the_query() {
        let redirect = Redirect {
            hostname: Some(Hostname::lenient("b.com")),
            path: Some(PathChange::Full("/one".into())),
            ..BARE
        };
        assert_eq!(sent_to(&redirect, "http://a.com/x?q"), "http://b.com/one?q");
    }
}
