//! The requests that a hostname's entries have taken so far. A later match for only those would never be
//! reached. An expression is compared by its text alone.

use std::{borrow::Cow, iter};

use foldhash::HashMap;

use crate::routing::{CallPart, Conditions, Match, PathMatch};

/// A gRPC service and method, each `None` for any.
type Call<'a> = (Option<&'a str>, Option<&'a str>);

/// `W` says which entry has taken something.
pub struct Taken<'a, W> {
    whole_host: Option<W>,
    exact: HashMap<&'a str, W>,
    prefixes: HashMap<&'a str, W>,
    calls: HashMap<Call<'a>, W>,
    /// Matches with an expression or a condition, which cover only their equals.
    others: HashMap<(&'a PathMatch, Option<&'a Conditions>), W>,
}

impl<'a, W: Copy> Taken<'a, W> {
    pub fn new() -> Self {
        Self {
            whole_host: None,
            exact: HashMap::default(),
            prefixes: HashMap::default(),
            calls: HashMap::default(),
            others: HashMap::default(),
        }
    }

    pub fn add(&mut self, matched: &'a Match, winner: W) {
        let conditions = matched.conditions.as_deref();
        match (&matched.path, conditions, plain_call(&matched.path)) {
            (PathMatch::WholeHost | PathMatch::Otherwise, None, _) => {
                self.whole_host.replace(winner)
            }
            (PathMatch::Exact(path), None, _) => self.exact.insert(path, winner),
            (PathMatch::Prefix(prefix), None, _) => self.prefixes.insert(prefix, winner),
            (_, None, Some(call)) => self.calls.insert(call, winner),
            (path, _, _) => self.others.insert((path, conditions), winner),
        };
    }

    pub fn is_everything(&self) -> bool {
        self.whole_host.is_some() || self.prefixes.contains_key("")
    }

    /// An entry that takes every request that this match would.
    pub fn covering(&self, matched: &Match) -> Option<W> {
        let path = &matched.path;
        let stem = stem(path);
        let equal = |conditions| self.others.get(&(path, conditions)).copied();
        let exact = || self.exact.get(&*stem).filter(|_| is_one_path(path));
        self.whole_host
            .or_else(|| equal(matched.conditions.as_deref()))
            .or_else(|| equal(None))
            .or_else(|| exact().copied())
            .or_else(|| self.covering_prefix(&stem))
            .or_else(|| self.covering_call(path))
    }

    fn covering_prefix(&self, stem: &str) -> Option<W> {
        let shorter = stem.match_indices('/').filter_map(|(at, _)| stem.get(..at));
        shorter
            .chain(iter::once(stem))
            .find_map(|prefix| self.prefixes.get(prefix))
            .copied()
    }

    fn covering_call(&self, path: &PathMatch) -> Option<W> {
        let (service, method) = match path {
            _ if self.calls.is_empty() => return None,
            PathMatch::Exact(path) => {
                PathMatch::split_call(path).map(|call| (Some(call.0), Some(call.1)))?
            }
            other => plain_call(other)?,
        };
        let covering = [
            (service, method),
            (service, None),
            (None, method),
            (None, None),
        ];
        covering
            .iter()
            .find_map(|call| self.calls.get(call))
            .copied()
    }
}

/// A gRPC match that has no expression in it.
fn plain_call(path: &PathMatch) -> Option<Call<'_>> {
    fn plain(part: &CallPart) -> Option<Option<&str>> {
        match part {
            CallPart::Any => Some(None),
            CallPart::Exact(name) => Some(Some(name)),
            CallPart::Expression(_) => None,
        }
    }
    let PathMatch::Call(parts) = path else {
        return None;
    };
    let [service, method] = &**parts;
    plain(service).zip(plain(method))
}

fn is_one_path(path: &PathMatch) -> bool {
    matches!(path, PathMatch::Exact(_)) || matches!(plain_call(path), Some((Some(_), Some(_))))
}

/// The text that every matching path starts with, up to a `/` or its end. Empty where none is known.
fn stem(path: &PathMatch) -> Cow<'_, str> {
    match path {
        PathMatch::Exact(text) | PathMatch::Prefix(text) => Cow::Borrowed(text),
        PathMatch::Call(parts) => match &**parts {
            [CallPart::Exact(service), CallPart::Exact(method)] => {
                format!("/{service}/{method}").into()
            }
            [CallPart::Exact(service), _] => format!("/{service}").into(),
            _ => "".into(),
        },
        PathMatch::WholeHost | PathMatch::Otherwise | PathMatch::Expression(_) => "".into(),
    }
}
