//! Gives a request the form that each version of HTTP wants.

use http::{
    HeaderValue, Method, Request, Uri, Version,
    header::{CONTENT_LENGTH, HOST, TRANSFER_ENCODING},
    uri::Authority,
};
use hyper::body::Body as _;

use super::failure::Failure;
use crate::{
    proxy::body::Body,
    routing::{OriginOptions, Scheme},
};

pub fn authority(host: &HeaderValue) -> Result<Authority, Failure> {
    Authority::try_from(host.as_bytes()).map_err(|_| Failure::NoHost)
}

pub fn as_http1(request: &mut Request<Body>, host: &HeaderValue, options: &OriginOptions) {
    // An HTTP/2 connection can hand a request back unsent.
    if request.version() == Version::HTTP_2 {
        *request.version_mut() = Version::HTTP_11;
        if let Some(target) = request.uri().path_and_query() {
            *request.uri_mut() = target.clone().into();
        }
        request.headers_mut().insert(HOST, host.clone());
    }
    let stated = match options.no_chunked_encoding {
        Some(true) => request.headers().get(CONTENT_LENGTH).cloned(),
        _ => None,
    };
    if state_length(request) {
        return;
    }
    if let Some(length) = stated {
        // hyper writes no more than this, and fails if there is less.
        request.headers_mut().insert(CONTENT_LENGTH, length);
    } else {
        // Without this, hyper drops the body of a GET.
        let chunked = HeaderValue::from_static("chunked");
        request.headers_mut().insert(TRANSFER_ENCODING, chunked);
    }
}

pub fn as_http2(
    request: &mut Request<Body>,
    host: &HeaderValue,
    scheme: Scheme,
) -> Result<(), Failure> {
    let mut uri = request.uri().clone().into_parts();
    uri.authority = Some(authority(host)?);
    uri.scheme = Some(match scheme {
        Scheme::Http => http::uri::Scheme::HTTP,
        Scheme::Https => http::uri::Scheme::HTTPS,
    });
    *request.uri_mut() = Uri::from_parts(uri).map_err(|_| Failure::NoHost)?;
    *request.version_mut() = Version::HTTP_2;
    request.headers_mut().remove(HOST);
    state_length(request);
    Ok(())
}

/// Makes the headers agree with the body, whatever a filter did to them. False if the length is
/// unknown.
fn state_length(request: &mut Request<Body>) -> bool {
    let length = if request.body().is_end_stream() {
        Some(0)
    } else {
        request.body().size_hint().exact()
    };
    // Some servers answer 411 to these methods without a length, so Go always states one.
    let expects_body = matches!(
        *request.method(),
        Method::POST | Method::PUT | Method::PATCH
    );
    let headers = request.headers_mut();
    headers.remove(TRANSFER_ENCODING);
    let is_stated = headers.contains_key(CONTENT_LENGTH);
    match length {
        Some(0) if !is_stated && !expects_body => {}
        Some(length) => {
            headers.insert(CONTENT_LENGTH, length.into());
        }
        None => {
            headers.remove(CONTENT_LENGTH);
        }
    }
    length.is_some()
}
