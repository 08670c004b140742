//! Path matches, and the order in which they are tried.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::expression::Expression;

/// All text is percent-decoded.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum PathMatch {
    /// Every request to the hostname, ahead of all other matches.
    WholeHost,
    Exact(Box<str>),
    /// Whole path elements. It has no trailing slash, so it is empty for every path.
    Prefix(Box<str>),
    Expression(Expression),
    /// A gRPC call: `/service/method`.
    Call(Box<[CallPart; 2]>),
    /// Every request to the hostname that no other match takes.
    Otherwise,
}

/// What a gRPC match asks of the service, or of the method.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum CallPart {
    Any,
    Exact(Box<str>),
    Expression(Expression),
}

/// Lower sorts first (Gateway API, "Matching precedence").
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum PathRank {
    WholeHost,
    NamedService {
        service: Reverse<usize>,
        method: Reverse<usize>,
    },
    Exact,
    Expression,
    Prefix(Reverse<usize>, Option<u16>),
    AnyService {
        method: Reverse<usize>,
    },
    Otherwise,
    Last,
}

impl PathMatch {
    pub fn prefix(path: &str) -> Self {
        Self::Prefix(path.trim_end_matches('/').into())
    }

    pub fn call(service: CallPart, method: CallPart) -> Self {
        Self::Call(Box::new([service, method]))
    }

    /// The service and the method, if a path has the form of a gRPC call.
    pub fn split_call(path: &str) -> Option<(&str, &str)> {
        let (service, method) = path.strip_prefix('/')?.split_once('/')?;
        let is_call = !service.is_empty() && !method.is_empty() && !method.contains('/');
        is_call.then_some((service, method))
    }

    pub fn is_everything(&self) -> bool {
        match self {
            Self::WholeHost | Self::Otherwise => true,
            Self::Prefix(prefix) => prefix.is_empty(),
            Self::Exact(_) | Self::Expression(_) | Self::Call(_) => false,
        }
    }

    /// Whether it is known to take every path that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            _ if self.is_everything() || self == other => true,
            (Self::Prefix(_), Self::Prefix(path) | Self::Exact(path)) => self.matches(path),
            _ => false,
        }
    }

    /// False only where no path can match both, however it is spelled.
    pub fn may_overlap(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Exact(path), plain @ (Self::Exact(_) | Self::Prefix(_)))
            | (plain @ Self::Prefix(_), Self::Exact(path)) => plain.matches(path),
            (Self::Prefix(_), Self::Prefix(_)) => self.covers(other) || other.covers(self),
            _ => true,
        }
    }

    pub fn matches(&self, path: &str) -> bool {
        match self {
            Self::WholeHost | Self::Otherwise => true,
            Self::Exact(exact) => path == &**exact,
            Self::Prefix(prefix) => match path.strip_prefix(&**prefix) {
                Some(rest) => prefix.is_empty() || rest.is_empty() || rest.starts_with('/'),
                None => false,
            },
            Self::Expression(expression) => expression.is_match(path),
            Self::Call(parts) => {
                let [service, method] = &**parts;
                Self::split_call(path)
                    .is_some_and(|call| service.matches(call.0) && method.matches(call.1))
            }
        }
    }

    /// The size of the expressions in it, once their repeats are expanded.
    pub fn expression_size(&self) -> usize {
        match self {
            Self::WholeHost | Self::Otherwise | Self::Exact(_) | Self::Prefix(_) => 0,
            Self::Expression(expression) => expression.size(),
            Self::Call(parts) => parts.iter().map(CallPart::expression_size).sum(),
        }
    }

    pub(super) fn rank(&self) -> PathRank {
        match self {
            Self::WholeHost => PathRank::WholeHost,
            Self::Otherwise => PathRank::Otherwise,
            Self::Exact(_) => PathRank::Exact,
            Self::Prefix(prefix) => PathRank::Prefix(Reverse(prefix.chars().count()), None),
            Self::Expression(_) => PathRank::Expression,
            Self::Call(parts) => match &**parts {
                [CallPart::Any, method] => PathRank::AnyService {
                    method: method.length(),
                },
                [service, method] => PathRank::NamedService {
                    service: service.length(),
                    method: method.length(),
                },
            },
        }
    }
}

impl CallPart {
    fn matches(&self, name: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Exact(exact) => name == &**exact,
            Self::Expression(expression) => expression.is_match(name),
        }
    }

    fn expression_size(&self) -> usize {
        match self {
            Self::Any | Self::Exact(_) => 0,
            Self::Expression(expression) => expression.size(),
        }
    }

    fn length(&self) -> Reverse<usize> {
        let written = match self {
            Self::Any => "",
            Self::Exact(name) => name,
            Self::Expression(expression) => expression.as_str(),
        };
        Reverse(written.chars().count())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_takes_whole_elements() {
        for (prefix, path, expected) in [
            ("/", "/", true),
            ("/", "/a", true),
            ("/a", "/a", true),
            ("/a/", "/a", true),
            ("/a", "/a/", true),
            ("/a", "/a/b", true),
            ("/a", "/ab", false),
            ("/a", "/A", false),
            ("/a", "/b/a", false),
        ] {
            assert_eq!(
                PathMatch::prefix(prefix).matches(path),
                expected,
                "{prefix} {path}"
            );
        }
    }

    #[test]
    fn a_call_is_two_elements_matched_apart() {
        let service = CallPart::Expression(Expression::parse(r"shop\..+").unwrap());
        let call = PathMatch::call(service, CallPart::Any);
        for (path, expected) in [
            ("/shop.Cart/Get", true),
            ("/shop.Cart/", false),
            ("/shop.Cart/a/Get", false),
            ("/my.shop.Cart/Get", false),
        ] {
            assert_eq!(call.matches(path), expected, "{path}");
        }
    }
}
