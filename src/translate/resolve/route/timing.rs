//! A rule's timeouts and retries.

use std::time::Duration;

use crate::{
    api::{finding::Problem, route},
    routing::{Retry, Timeouts},
};

pub fn timeouts(written: &route::Timeouts) -> Result<Timeouts, Problem> {
    Ok(Timeouts {
        request: duration("timeouts.request", written.request.as_deref())?,
        backend_request: duration(
            "timeouts.backendRequest",
            written.backend_request.as_deref(),
        )?,
        silence: None,
    })
}

pub fn retry(written: &route::Retry) -> Result<Retry, Problem> {
    Ok(Retry {
        codes: written.codes.clone(),
        attempts: written.attempts.unwrap_or(1),
        backoff: duration("retry.backoff", written.backoff.as_deref())?.unwrap_or_default(),
    })
}

pub fn duration(field: &str, text: Option<&str>) -> Result<Option<Duration>, Problem> {
    let Some(text) = text else { return Ok(None) };
    match humantime::parse_duration(text) {
        Ok(duration) => Ok(Some(duration)),
        Err(_) => Err(Problem::unsupported(format!("{field} is {text:?}"))
            .cure("write a duration, such as 500ms or 10s")),
    }
}
