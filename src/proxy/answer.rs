//! The proxy's own answers. They name no backend and no address.

use bytes::Bytes;
use http::{
    HeaderValue, Response, StatusCode,
    header::{CONTENT_TYPE, LOCATION},
};

use super::body::{self, Body};

/// Tells our errors from a backend's.
#[derive(Clone)]
struct Refusal;

/// One that the table gives.
pub fn status(code: u16) -> StatusCode {
    StatusCode::from_u16(code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
}

pub fn empty(status: StatusCode) -> Response<Body> {
    let mut response = Response::new(body::empty());
    *response.status_mut() = status;
    response
}

pub fn text(status: StatusCode, content: impl Into<Bytes>) -> Response<Body> {
    let mut response = Response::new(body::full(content));
    *response.status_mut() = status;
    let text = HeaderValue::from_static("text/plain; charset=utf-8");
    response.headers_mut().insert(CONTENT_TYPE, text);
    response
}

/// A URL that no header can hold is the visitor's fault.
pub fn redirect(status: StatusCode, url: String) -> Response<Body> {
    let Ok(location) = HeaderValue::try_from(url) else {
        return refusal(StatusCode::BAD_REQUEST);
    };
    let mut response = empty(status);
    response.headers_mut().insert(LOCATION, location);
    response
}

pub fn refusal(status: StatusCode) -> Response<Body> {
    let mut response = text(status, format!("{status}\n"));
    response.extensions_mut().insert(Refusal);
    response
}

pub fn is_refusal(response: &Response<Body>) -> bool {
    response.extensions().get::<Refusal>().is_some()
}
