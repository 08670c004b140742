//! One request to the API, as it is logged and as endpoints read it.

use std::{collections::BTreeMap, fmt, sync::Arc, time::Instant};

use axum::http::request::Parts;
use reqwest::Url;
use serde_json::Value;

use super::state::Access;

pub(super) const BASE_PATH: &str = "/client/v4";

#[derive(Clone, Debug)]
pub struct Call {
    pub at: Instant,
    pub method: String,
    /// Below the base URL, such as `/zones`.
    pub path: String,
    pub query: BTreeMap<String, String>,
    pub token: String,
    /// Null unless JSON was sent, and declared as such.
    pub body: Arc<Value>,
    /// `None` until it is answered, which a fault may prevent.
    pub status: Option<u16>,
}

impl Call {
    pub(super) fn new(head: &Parts, body: &[u8]) -> Self {
        let header = |name| {
            head.headers
                .get(name)
                .and_then(|value| value.to_str().ok())
                .unwrap_or_default()
        };
        let url = Url::parse(&format!(
            "http://localhost/?{}",
            head.uri.query().unwrap_or_default()
        ));
        let json = header("content-type")
            .starts_with("application/json")
            .then(|| serde_json::from_slice(body).ok());
        Self {
            at: Instant::now(),
            method: head.method.to_string(),
            path: head
                .uri
                .path()
                .strip_prefix(BASE_PATH)
                .unwrap_or_default()
                .into(),
            query: url
                .map(|url| url.query_pairs().into_owned().collect())
                .unwrap_or_default(),
            token: header("authorization")
                .strip_prefix("Bearer ")
                .unwrap_or_default()
                .into(),
            body: Arc::new(json.flatten().unwrap_or_default()),
            status: None,
        }
    }

    /// Whether it has this method and its path holds `path_part`. An empty string matches anything.
    pub fn is(&self, method: &str, path_part: &str) -> bool {
        (method.is_empty() || self.method == method) && self.path.contains(path_part)
    }

    pub fn is_write(&self) -> bool {
        self.method != "GET"
    }

    /// The right that its method takes.
    pub(super) fn needs(&self) -> Access {
        if self.is_write() {
            Access::Edit
        } else {
            Access::Read
        }
    }

    pub(super) fn parameter(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str)
    }

    /// Whether the filter `name` is absent or asks for `value`.
    pub(super) fn admits(&self, name: &str, value: &str) -> bool {
        self.parameter(name)
            .is_none_or(|wanted| wanted.eq_ignore_ascii_case(value))
    }
}

impl fmt::Display for Call {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let query: Vec<_> = self
            .query
            .iter()
            .map(|(name, value)| format!(" {name}={value}"))
            .collect();
        let answer = self
            .status
            .map_or("no answer".into(), |status| status.to_string());
        write!(
            out,
            "{} {}{}: {answer}",
            self.method,
            self.path,
            query.concat()
        )
    }
}
