//! Hostname patterns. Any two either nest or are disjoint.

use std::{borrow::Borrow, cmp::Reverse, fmt, iter, net::Ipv4Addr, sync::Arc};

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// An exact name, a wildcard (`*.example.com`, which covers any depth but not `example.com`), or every host.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Hostname(Arc<str>);

/// It keeps the order of insertion, so a walk over thousands of names goes through memory in order.
pub type HostnameMap<T> = IndexMap<Hostname, T, RandomState>;

/// Lower sorts first: a pattern comes before every pattern that covers it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Breadth {
    Exact,
    Wildcard(Reverse<usize>),
    Any,
}

impl Hostname {
    /// Takes a hostname that the Gateway API allows.
    pub fn parse(text: &str) -> Result<Self, String> {
        let name = text.strip_prefix("*.").unwrap_or(text);
        if name.parse::<Ipv4Addr>().is_ok() {
            Err(format!(
                "hostname {text:?} is an IP address; use a DNS name"
            ))
        } else if text.len() > 253 || !name.split('.').all(Self::is_label) {
            Err(format!(
                "hostname {text:?} is not a lower-case DNS name, optionally starting with \"*.\""
            ))
        } else {
            Ok(Self(text.into()))
        }
    }

    /// Takes a hostname unchecked, and with `*` for every host.
    pub fn lenient(text: &str) -> Self {
        if text == "*" {
            Self::default()
        } else {
            Self(text.into())
        }
    }

    pub fn is_label(text: &str) -> bool {
        (1..=63).contains(&text.len())
            && text
                .bytes()
                .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
            && !text.starts_with('-')
            && !text.ends_with('-')
    }

    /// Empty for every host.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_any(&self) -> bool {
        self.0.is_empty()
    }

    pub fn breadth(&self) -> Breadth {
        match self.as_str() {
            "" => Breadth::Any,
            text if text.starts_with("*.") => Breadth::Wildcard(Reverse(text.len())),
            _ => Breadth::Exact,
        }
    }

    /// That of a table's hosts.
    pub fn order(&self) -> (Breadth, &str) {
        (self.breadth(), self.as_str())
    }

    /// Whether every host that `other` matches is one of ours.
    pub fn covers(&self, other: &Self) -> bool {
        match self.breadth() {
            Breadth::Exact => self == other,
            Breadth::Wildcard(_) | Breadth::Any => other.0.ends_with(self.key()),
        }
    }

    /// The narrower of two patterns, if they overlap.
    pub fn intersect<'a>(&'a self, other: &'a Self) -> Option<&'a Self> {
        if self.covers(other) {
            Some(other)
        } else {
            other.covers(self).then_some(self)
        }
    }

    /// A map key under which [`Self::covering_keys`] finds this pattern without allocating.
    pub fn key(&self) -> &str {
        self.0
            .strip_prefix('*')
            .filter(|rest| rest.starts_with('.'))
            .unwrap_or(&self.0)
    }

    /// The keys of all patterns that cover this one, narrowest first, starting with its own.
    pub fn covering_keys(&self) -> impl Iterator<Item = &str> {
        covering_keys(self.key())
    }

    /// The DNS names that it is at or under, longest first: one for each of [`Self::covering_keys`].
    pub fn domains(&self) -> impl Iterator<Item = &str> {
        self.covering_keys().map(|key| key.trim_start_matches('.'))
    }
}

/// The keys of the patterns that cover a name or key, narrowest first.
pub(super) fn covering_keys(name: &str) -> impl Iterator<Item = &str> {
    iter::successors(Some(name), |key| {
        let rest = key.get(1..)?;
        // The set-up of `find` costs more than scanning a label.
        let dot = rest.bytes().position(|byte| byte == b'.');
        rest.get(dot.unwrap_or(rest.len())..)
    })
}

impl Borrow<str> for Hostname {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Hostname {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if self.is_any() { "*" } else { &self.0 })
    }
}

/// The form that DNS has a name in. What is no domain name stays as it is.
pub fn ascii_domain(name: &str) -> String {
    idna::domain_to_ascii(name).unwrap_or_else(|_| name.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intersection_keeps_the_narrower_pattern() {
        for (one, other, expected) in [
            ("*", "*", Some("*")),
            ("*", "a.com", Some("a.com")),
            ("*.a.com", "x.y.a.com", Some("x.y.a.com")),
            ("*.a.com", "*.b.a.com", Some("*.b.a.com")),
            ("*.a.com", "*.com", Some("*.a.com")),
            ("*.a.com", "a.com", None),
            ("*.a.com", "xa.com", None),
            ("a.com", "x.a.com", None),
        ] {
            let (one, other) = (Hostname::lenient(one), Hostname::lenient(other));
            let expected = expected.map(Hostname::lenient);
            assert_eq!(
                one.intersect(&other),
                expected.as_ref(),
                "{one} and {other}"
            );
            assert_eq!(
                other.intersect(&one),
                expected.as_ref(),
                "{other} and {one}"
            );
        }
    }

    #[test]
    fn covering_keys_run_from_narrow_to_wide() {
        let keys = |text| {
            Hostname::lenient(text)
                .covering_keys()
                .collect::<Vec<_>>()
                .join("|")
        };
        assert_eq!(keys("x.a.com"), "x.a.com|.a.com|.com|");
        assert_eq!(keys("*.a.com"), ".a.com|.com|");
        assert_eq!(keys("*"), "");
    }

    #[test]
    fn only_gateway_api_hostnames_parse() {
        for bad in [
            "", "*", "A.com", "a..com", "a.com.", "a.*.com", "*a.com", "a.com:80", "10.0.0.1",
            "-a.com",
        ] {
            assert!(Hostname::parse(bad).is_err(), "{bad}");
        }
    }
}
