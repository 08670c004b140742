//! The proxy's table as the commands show it.

use http::StatusCode;
use serde::Serialize;

use super::filters::{filter, origin};
use crate::{
    routing::{Backend, Match, Rule, Table, Unmatched, filter::Filter},
    translate::path_pattern,
};

/// One match under one hostname.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    /// It is for visitors who came over `http`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub over_http: bool,
    /// It is for visitors whose `Host` has this port.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub port: Option<u16>,
    /// Visitors who came over `http` are redirected.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub https_only: bool,
    pub hostname: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub path: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<String>,
    pub route: Option<String>,
    #[serde(flatten)]
    pub handling: Handling,
}

/// What the proxy does with a request.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Handling {
    /// Of its own answer, where no backend gets the request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// The Access check, timeouts and retries.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub settings: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub filters: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub backends: Vec<Share>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Share {
    pub name: String,
    pub weight: u32,
    /// Null where the reference does not resolve.
    pub origin: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub filters: Vec<String>,
}

impl Entry {
    /// Its hostname, with the scheme and port where it is for one alone.
    pub fn site(&self) -> String {
        let scheme = match (self.over_http, self.https_only) {
            (true, _) => "http://",
            (false, true) => "https://",
            (false, false) => "",
        };
        let port = self.port.map(|port| format!(":{port}")).unwrap_or_default();
        format!("{scheme}{}{port}", self.hostname)
    }
}

/// In the order that they are tried.
pub fn entries(table: &Table) -> Vec<Entry> {
    let mut all = Vec::new();
    for (port, variant) in &table.by_port {
        let mark = |entry| Entry {
            port: Some(*port),
            ..entry
        };
        all.extend(entries(&variant.table).into_iter().map(mark));
    }
    if let Some(over_http) = &table.over_http {
        let mark = |entry| Entry {
            over_http: true,
            ..entry
        };
        all.extend(entries(&over_http.table).into_iter().map(mark));
    }
    for host in &table.hosts {
        let not_found = Entry {
            over_http: false,
            port: None,
            https_only: false,
            hostname: host.hostname.to_string(),
            path: String::new(),
            conditions: Vec::new(),
            route: None,
            handling: Handling::answer(StatusCode::NOT_FOUND),
        };
        for (entry, (rule, matched)) in host.entries.iter().zip(table.entries(host)) {
            all.push(Entry {
                https_only: entry.https_only,
                path: path_pattern(&matched.path).unwrap_or_default().to_string(),
                conditions: conditions(matched),
                route: Some(rule.id.to_string()),
                handling: Handling::of(rule),
                ..not_found.clone()
            });
        }
        if host.unmatched == Unmatched::NotFound {
            all.push(not_found);
        }
    }
    all
}

/// What a match asks for beside the path.
pub fn conditions(matched: &Match) -> Vec<String> {
    let Some(asked) = matched.conditions.as_deref() else {
        return Vec::new();
    };
    let mut all = Vec::from_iter(asked.labels.map(|it| format!("a host of {it} labels")));
    all.extend(asked.method.iter().map(|method| format!("method {method}")));
    for (name, wanted) in &asked.headers {
        all.push(format!("header {} {wanted}", name.as_str()));
    }
    for (name, wanted) in &asked.query {
        all.push(format!("query {name} {wanted}"));
    }
    all
}

impl Handling {
    pub fn answer(status: StatusCode) -> Self {
        Self {
            status: Some(status.as_u16()),
            ..Self::default()
        }
    }

    pub fn of(rule: &Rule) -> Self {
        Self {
            status: own_answer(rule),
            settings: settings(rule),
            filters: rule.filters.iter().map(filter).collect(),
            backends: rule.backends().iter().map(Share::of).collect(),
        }
    }

    /// Each fact with its label.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let mut facts = Vec::new();
        facts.extend(self.settings.iter().map(|text| ("setting", text.clone())));
        facts.extend(self.filters.iter().map(|text| ("filter", text.clone())));
        let total: f64 = self.backends.iter().map(|it| f64::from(it.weight)).sum();
        for share in &self.backends {
            let Share { name, weight, .. } = share;
            let percent = (f64::from(*weight) * 1000.0 / total).round() / 10.0;
            let origin = share.origin.as_deref().unwrap_or("answers 500");
            let text = format!("{name} weight {weight} ({percent}%) {origin}");
            facts.push(("backend", text));
            for text in &share.filters {
                facts.push(("filter", format!("for {name}: {text}")));
            }
        }
        facts
    }
}

impl Share {
    fn of(backend: &Backend) -> Self {
        Self {
            name: backend.name.to_string(),
            weight: backend.weight,
            origin: backend.origin.as_deref().map(origin),
            filters: backend.filters.iter().map(filter).collect(),
        }
    }
}

fn own_answer(rule: &Rule) -> Option<u16> {
    let failure = rule.action.failure().as_u16();
    let first_answer = |filters: &[Filter]| {
        filters.iter().find_map(|filter| match filter {
            Filter::ExternalAuth(auth) if auth.origin.is_none() => Some(failure),
            _ => filter.final_status(),
        })
    };
    let of_backend = |backend: &Backend| {
        first_answer(&backend.filters).or(backend.origin.is_none().then_some(failure))
    };
    first_answer(&rule.filters).or_else(|| {
        let answers = rule.backends().iter().map(of_backend);
        let answers: Vec<u16> = answers.collect::<Option<_>>()?;
        Some(answers.first().copied().unwrap_or(failure))
    })
}

fn settings(rule: &Rule) -> Vec<String> {
    let time = humantime::format_duration;
    let mut all = Vec::new();
    if let Some(access) = &rule.guard {
        let (team, audiences) = (&access.team, &access.audiences);
        all.push(format!("Access for team {team}, audiences {audiences:?}"));
    }
    for (name, limit) in [
        ("request", rule.timeouts.request),
        ("backendRequest", rule.timeouts.backend_request),
        ("silence", rule.timeouts.silence),
    ] {
        all.extend(limit.map(|it| format!("{name} timeout {}", time(it))));
    }
    if let Some(retry) = &rule.retry {
        let (attempts, backoff, codes) = (retry.attempts, time(retry.backoff), &retry.codes);
        all.push(format!(
            "retry {attempts} times, after {backoff}, also on {codes:?}"
        ));
    }
    all
}
