//! Path matches, and the order in which they are tried.

use std::{cmp::Reverse, iter, sync::Arc};

use crate::ingress::expression;

/// Lower sorts first, among the matches of one hostname (Gateway API, "Matching precedence"). Ties go to the older
/// route, then to `namespace/name`, then to the earlier rule, which is the order that matches are collected in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PathRank {
    GrpcService { service: Reverse<usize>, method: Reverse<usize> },
    Exact,
    Expression,
    Prefix(Reverse<usize>),
    GrpcAnyService { method: Reverse<usize> },
}

#[derive(Clone, Debug)]
pub struct PathMatch {
    pub rank: PathRank,
    /// For cloudflared. Empty for every path.
    pub pattern: Arc<str>,
    /// The decoded text that every matching path starts with, up to a `/` or its end. Empty where none is known.
    stem: Box<str>,
}

/// A gRPC service or method: the pattern for it, and how many characters the user wrote.
pub struct GrpcPart {
    pub pattern: String,
    pub length: usize,
}

impl PathMatch {
    pub fn exact(path: &str) -> Self {
        Self { rank: PathRank::Exact, pattern: format!("^{}$", expression::literal(path)).into(), stem: path.into() }
    }

    /// Matches whole path elements, and ignores a trailing slash.
    pub fn prefix(path: &str) -> Self {
        let stem = path.trim_end_matches('/');
        let pattern = if stem.is_empty() { String::new() } else { format!("^{}(/|$)", expression::literal(stem)) };
        Self { rank: PathRank::Prefix(Reverse(stem.chars().count())), pattern: pattern.into(), stem: stem.into() }
    }

    /// `group` comes from [`expression::group`], and must match the whole path.
    pub fn expression(group: &str) -> Self {
        Self { rank: PathRank::Expression, pattern: format!("^{group}$").into(), stem: "".into() }
    }

    pub fn grpc(service: &GrpcPart, method: &GrpcPart) -> Self {
        let pattern = format!("^/{}/{}$", service.pattern, method.pattern).into();
        let rank = match (Reverse(service.length), Reverse(method.length)) {
            (Reverse(0), method) => PathRank::GrpcAnyService { method },
            (service, method) => PathRank::GrpcService { service, method },
        };
        Self { rank, pattern, stem: "".into() }
    }

    /// The prefix, if this is a prefix match.
    pub(super) fn as_prefix(&self) -> Option<&str> {
        matches!(self.rank, PathRank::Prefix(_)).then_some(&self.stem)
    }

    /// The prefixes that match every path that this does, shortest first.
    pub(super) fn covering_prefixes(&self) -> impl Iterator<Item = &str> {
        let shorter = self.stem.match_indices('/').filter_map(|(at, _)| self.stem.get(..at));
        shorter.chain(iter::once(&*self.stem))
    }
}
