//! One match of a rule: a path, and conditions on the host, method, headers and query. All must hold.

use std::{cmp::Reverse, fmt, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{
    expression::Expression,
    header::FieldName,
    path::{PathMatch, PathRank},
    request::Request,
};

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Match {
    /// Its position in the rule as written.
    pub index: usize,
    pub path: PathMatch,
    /// Absent where the path alone decides.
    pub conditions: Option<Arc<Conditions>>,
    /// Absent where its kind of path decides.
    pub place: Option<Place>,
}

/// Where a match is tried, among those of its hostname.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub enum Place {
    /// Just after the prefixes of this length. Of equals, the lower `turn` is first.
    AmongPrefixes {
        length: u16,
        turn: u16,
        /// What its paths begin with, in some case.
        start: Box<str>,
    },
    /// It is content with what all others leave.
    Last,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Conditions {
    /// How many labels the host has, which holds a wildcard to one.
    pub labels: Option<usize>,
    pub method: Option<Box<str>>,
    pub headers: Vec<(FieldName, TextMatch)>,
    pub query: Vec<(Box<str>, TextMatch)>,
}

/// A test of a whole value.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum TextMatch {
    Exact(Box<str>),
    Expression(Expression),
}

/// Lower sorts first, among the matches of one hostname (Gateway API, "Matching precedence").
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Precedence {
    path: PathRank,
    has_method: Reverse<bool>,
    headers: Reverse<usize>,
    query_parameters: Reverse<usize>,
}

impl Match {
    pub fn whole_host() -> Self {
        Self::of(PathMatch::WholeHost)
    }

    pub fn of(path: PathMatch) -> Self {
        Self {
            index: 0,
            path,
            conditions: None,
            place: None,
        }
    }

    pub fn matches(&self, request: &Request<'_>) -> bool {
        let conditions = self.conditions.as_deref();
        self.path.matches(request.path) && conditions.is_none_or(|all| all.hold(request))
    }

    /// Whether it is known to take every request that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        self.path.covers(&other.path)
            && (self.conditions.is_none() || self.conditions == other.conditions)
    }

    /// What its paths begin with, if it is ranked among prefixes.
    pub fn start(&self) -> Option<&str> {
        match (&self.place, &self.path) {
            (Some(Place::AmongPrefixes { start, .. }), _) | (None, PathMatch::Prefix(start)) => {
                Some(start)
            }
            _ => None,
        }
    }

    /// Whether a pattern begins with less than `other` does.
    pub fn starts_before(&self, other: &Self) -> bool {
        let (Some(own), Some(theirs)) = (self.start(), other.start()) else {
            return false;
        };
        self.place.is_some() && own.len() < theirs.len() && begins_with(theirs, own)
    }

    /// As if it were no longer than its start.
    pub fn precedence_of_start(&self) -> Precedence {
        let length = self.start().unwrap_or_default().len();
        Precedence {
            path: PathRank::Prefix(Reverse(length), Some(0)),
            ..self.precedence()
        }
    }

    /// The spellings of a path that a pattern takes for the same, as it ignores case.
    pub(super) fn other_cases(&self, path: &str) -> Vec<String> {
        let Some(Place::AmongPrefixes { start, .. }) = &self.place else {
            return Vec::new();
        };
        let as_written =
            begins_with(path, start).then(|| format!("{start}{}", &path[start.len()..]));
        let all = as_written.into_iter().chain([path.to_lowercase()]);
        all.filter(|it| it != path && self.path.matches(it))
            .collect()
    }

    pub fn precedence(&self) -> Precedence {
        let conditions = self.conditions.as_deref();
        Precedence {
            path: match self.place {
                None => self.path.rank(),
                Some(Place::AmongPrefixes { length, turn, .. }) => {
                    PathRank::Prefix(Reverse(length.into()), Some(turn))
                }
                Some(Place::Last) => PathRank::Last,
            },
            has_method: Reverse(conditions.is_some_and(|all| all.method.is_some())),
            headers: Reverse(conditions.map_or(0, |all| all.headers.len())),
            query_parameters: Reverse(conditions.map_or(0, |all| all.query.len())),
        }
    }
}

impl Conditions {
    pub(super) fn hold(&self, request: &Request<'_>) -> bool {
        let (mut headers, mut query) = (self.headers.iter(), self.query.iter());
        let has_labels = |labels| request.host.split('.').count() == labels;
        self.labels.is_none_or(has_labels)
            && self.method.as_deref().is_none_or(|it| it == request.method)
            && headers.all(|(name, wanted)| has_header(request, name, wanted))
            && query.all(|(name, wanted)| has_parameter(request, name, wanted))
    }
}

fn begins_with(text: &str, start: &str) -> bool {
    text.get(..start.len())
        .is_some_and(|it| it.eq_ignore_ascii_case(start))
}

/// A header that repeats is one value, joined by commas (RFC 9110, section 5.3).
fn has_header(request: &Request<'_>, name: &FieldName, wanted: &TextMatch) -> bool {
    let mut lines = request.headers.get_all(&**name).iter();
    let Some(first) = lines.next() else {
        return false;
    };
    let mut value = String::from_utf8_lossy(first.as_bytes());
    for line in lines {
        value = format!("{value},{}", String::from_utf8_lossy(line.as_bytes())).into();
    }
    wanted.matches(&value)
}

/// Of a parameter that repeats, the first counts.
fn has_parameter(request: &Request<'_>, name: &str, wanted: &TextMatch) -> bool {
    let mut parameters = form_urlencoded::parse(request.query.as_bytes());
    let first = parameters.find(|(key, _)| key == name);
    first.is_some_and(|(_, value)| wanted.matches(&value))
}

impl fmt::Display for TextMatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exact(text) => write!(f, "= {text}"),
            Self::Expression(expression) => write!(f, "~ {}", expression.as_str()),
        }
    }
}

impl TextMatch {
    pub fn matches(&self, value: &str) -> bool {
        match self {
            Self::Exact(exact) => value == &**exact,
            Self::Expression(expression) => expression.is_match(value),
        }
    }
}

#[cfg(test)]
mod tests {
    use http::{HeaderMap, HeaderValue};

    use super::{super::origin::Scheme, *};

    #[test]
    fn every_condition_must_hold() {
        let version = TextMatch::Expression(Expression::parse("v[0-9]").unwrap());
        let conditions = Conditions {
            labels: None,
            method: Some("PUT".into()),
            headers: vec![(FieldName::parse("X-Version").unwrap(), version)],
            query: vec![("animal".into(), TextMatch::Exact("blue whale".into()))],
        };
        for (method, versions, query, expected) in [
            ("PUT", &["v2"][..], "x=1&animal=blue+whale", true),
            ("PUT", &["v2"], "animal=blue%20whale&animal=cat", true),
            ("PUT", &["v2"], "animal=cat&animal=blue+whale", false),
            ("PUT", &["v2"], "ANIMAL=blue+whale", false),
            ("PUT", &["v22"], "animal=blue+whale", false),
            ("PUT", &["v2", "v3"], "animal=blue+whale", false),
            ("PUT", &[], "animal=blue+whale", false),
            ("GET", &["v2"], "animal=blue+whale", false),
        ] {
            let mut headers = HeaderMap::new();
            for version in versions {
                headers.append("x-version", HeaderValue::from_static(version));
            }
            let request = Request {
                scheme: Scheme::Https,
                host: "a.com",
                port: None,
                path: "/",
                query,
                method,
                headers: &headers,
            };
            assert_eq!(
                conditions.hold(&request),
                expected,
                "{method} {versions:?} {query}"
            );
        }
    }
}
