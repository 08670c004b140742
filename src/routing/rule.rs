//! A route's rule: its matches, and what becomes of a request that one of them takes.

use std::{fmt, sync::Arc, time::Duration};

use http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{
    filter::Filter,
    guard::Access,
    matches::Match,
    origin::{Origin, Stream},
};

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub id: RuleId,
    pub matches: Vec<Match>,
    pub guard: Option<Arc<Access>>,
    pub filters: Vec<Filter>,
    pub action: Action,
    pub timeouts: Timeouts,
    pub retry: Option<Box<Retry>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RuleId {
    pub kind: RouteKind,
    /// `namespace/name`.
    pub route: Arc<str>,
    /// Its position in the route as written. The paths of one rule of an Ingress share it.
    pub index: usize,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::IntoStaticStr,
)]
pub enum RouteKind {
    #[strum(serialize = "HTTPRoute")]
    Http,
    #[strum(serialize = "GRPCRoute")]
    Grpc,
    Ingress,
}

/// A rule that cannot be served keeps its place and answers with an error, so that no wider rule takes
/// its requests.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    /// To one of these, by weight, unless a filter answers first. With none, it answers 500.
    Forward(Vec<Backend>),
    /// One of its filters does not resolve. It answers 500.
    Unresolved,
    /// It cannot be served as written. It answers 500.
    Invalid,
    /// It has a guard, and is not served for now. It answers 503.
    Closed,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Backend {
    /// `namespace/name`.
    pub name: Arc<str>,
    /// Never 0.
    pub weight: u32,
    /// They run after the rule's.
    pub filters: Vec<Filter>,
    /// Absent where the reference does not resolve. Its share of the requests then gets a 500.
    pub origin: Option<Arc<Origin>>,
}

/// Zero, like none, is no limit.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Timeouts {
    /// For the whole exchange, retries included.
    pub request: Option<Duration>,
    /// For one try.
    pub backend_request: Option<Duration>,
    /// For each wait in which no byte passes, either way.
    pub silence: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Retry {
    /// The statuses to try again on, beside a failed connection.
    pub codes: Vec<u16>,
    /// How many tries may follow the first.
    pub attempts: u32,
    pub backoff: Duration,
}

impl Rule {
    pub fn backends(&self) -> &[Backend] {
        match &self.action {
            Action::Forward(backends) => backends,
            Action::Unresolved | Action::Invalid | Action::Closed => &[],
        }
    }

    /// Those of its backends that resolve.
    pub fn origins(&self) -> impl Iterator<Item = &Origin> {
        self.backends().iter().filter_map(|it| it.origin.as_deref())
    }

    /// Whether it has more than an error for every request that it admits.
    pub fn can_answer(&self) -> bool {
        let Action::Forward(backends) = &self.action else {
            return false;
        };
        let answers = self.filters.iter().any(|it| it.final_status().is_some());
        answers || (!backends.is_empty() && backends.iter().all(|it| it.origin.is_some()))
    }

    pub fn stream(&self) -> Option<Stream> {
        self.origins().find_map(|origin| origin.stream)
    }

    /// Its own filters, and those of all its backends.
    pub fn all_filters(&self) -> impl Iterator<Item = &Filter> {
        let of_backends = self.backends().iter().flat_map(|backend| &backend.filters);
        self.filters.iter().chain(of_backends)
    }

    /// Whether it sends the visitor to the same URL over HTTPS, where it would loop.
    pub fn redirects_to_https(&self) -> bool {
        let redirects =
            |filter: &Filter| matches!(filter, Filter::Redirect(to) if to.is_to_https());
        matches!(self.action, Action::Forward(_)) && self.filters.iter().any(redirects)
    }

    /// Whether it does nothing else, and so learns nothing of a request and changes nothing of an answer.
    pub fn is_https_redirect(&self) -> bool {
        self.redirects_to_https() && self.all_filters().count() == 1
    }

    /// What is closed, or does not resolve, admits nobody.
    fn is_shut(&self) -> bool {
        matches!(self.action, Action::Unresolved | Action::Closed)
    }

    fn guard_filters(&self) -> impl Iterator<Item = &Filter> {
        self.all_filters().filter(|filter| filter.is_guard())
    }

    /// Whether it has a guard that is known to be one.
    pub fn has_guard(&self) -> bool {
        self.guard.is_some()
            || self.action == Action::Closed
            || self.guard_filters().next().is_some()
    }

    /// Whether it admits only some. A filter that does not resolve may be a guard.
    pub fn is_guarded(&self) -> bool {
        self.has_guard() || self.is_shut()
    }

    /// Whether both admit the same requests.
    pub fn has_same_guards(&self, other: &Self) -> bool {
        self.guard == other.guard
            && self.is_shut() == other.is_shut()
            && self.guard_filters().eq(other.guard_filters())
    }

    /// A rule that stands in for this one, and answers 503 to these matches.
    pub fn closed(&self, matches: Vec<Match>) -> Self {
        Self {
            id: self.id.clone(),
            matches,
            guard: None,
            filters: Vec::new(),
            action: Action::Closed,
            timeouts: Timeouts::default(),
            retry: None,
        }
    }
}

impl Action {
    /// The answer where no backend is reached.
    pub fn failure(&self) -> StatusCode {
        match self {
            Self::Forward(_) | Self::Unresolved | Self::Invalid => {
                StatusCode::INTERNAL_SERVER_ERROR
            }
            Self::Closed => StatusCode::SERVICE_UNAVAILABLE,
        }
    }
}

impl RuleId {
    pub fn namespace(&self) -> &str {
        self.route
            .split_once('/')
            .map_or("", |(namespace, _)| namespace)
    }

    pub fn has_same_route(&self, other: &Self) -> bool {
        self.kind == other.kind && self.route == other.route
    }
}

impl fmt::Display for RuleId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} rules[{}]", self.kind, self.route, self.index)
    }
}
