//! Turns a backend's failure into a warning, and into an answer that carries its cause.

use std::{fmt, sync::Arc};

use http::Response;

use super::{answer, body::Body, throttle, upstream::Failure};

/// It rides in the response, for retries and the access log.
#[derive(Clone)]
pub struct Outage {
    /// Not always the rule's own: it may be a login service.
    backend: Arc<str>,
    pub failure: Failure,
}

impl Outage {
    pub fn of(response: &Response<Body>) -> Option<&Self> {
        response.extensions().get()
    }
}

impl fmt::Display for Outage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.backend, self.failure)
    }
}

pub fn report(route: &str, backend: &str, failure: Failure) -> Response<Body> {
    let kind: &str = (&failure).into();
    let is_visitors_fault = matches!(failure, Failure::Upload | Failure::OverLimit);
    if !is_visitors_fault && throttle::may_warn_of(&format!("{route} {backend} {kind}")) {
        tracing::warn!(route, backend, cause = %failure, "a request to a backend failed");
    } else {
        tracing::debug!(route, backend, cause = %failure, "a request to a backend failed");
    }
    let mut response = answer::refusal(failure.status());
    let backend = backend.into();
    response
        .extensions_mut()
        .insert(Outage { backend, failure });
    response
}
