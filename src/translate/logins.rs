//! The values that pass between an AccessPolicy, its application at Cloudflare and the guard on a rule.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::Arc,
    time::Duration,
};

use ipnet::IpNet;
use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    api::{Name, finding::list},
    cloudflare::networks::{PRIVATE_URI, Target},
    routing::Hostname,
};

/// Of one application. Newer accounts may have more.
pub const MOST_DESTINATIONS: usize = 5;
pub const USUAL_SESSION: Duration = Duration::from_secs(24 * 3600);

/// What an application covers: `host` or `host/path`, with all that lies below. A wildcard host covers one label.
/// It can also be the target of a private route.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Domain(Arc<str>);

impl Domain {
    pub fn new(hostname: &Hostname, path: &str) -> Self {
        let parts = [hostname.as_str(), path.trim_end_matches('/')];
        Self(parts.concat().into())
    }

    pub fn of(destination: &str) -> Self {
        Self(destination.into())
    }

    pub fn private(target: &Target) -> Self {
        Self(target.uri().into())
    }

    pub fn private_target(&self) -> Option<Target> {
        Target::of_uri(&self.0)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn hostname(&self) -> Hostname {
        Hostname::lenient(split(&self.0).0)
    }

    pub fn path(&self) -> &str {
        split(&self.0).1
    }

    /// Of these applications, the one that decides for a request to this domain.
    pub fn deciding<'a, A>(
        &self,
        applications: &'a BTreeMap<Self, A>,
    ) -> Option<(&'a Self, &'a A)> {
        self.covering()
            .find_map(|wider| applications.get_key_value(&wider))
    }

    /// Of these applications, the narrowest that covers a private target.
    pub fn deciding_privately<'a, A>(
        target: &Target,
        applications: &'a BTreeMap<Self, A>,
    ) -> Option<(&'a Self, &'a A)> {
        let private = applications
            .range(Self::of(PRIVATE_URI)..)
            .map_while(|entry| Some((entry.0.private_target()?, entry)));
        let covering = private.filter(|(own, _)| own.covers(target));
        let narrowest =
            covering.reduce(|wide, other| if wide.0.covers(&other.0) { other } else { wide });
        narrowest.map(|(_, entry)| entry)
    }

    /// The destination that decides for it: the widest prefix of its own policy, with no other policy's between.
    /// `is_own` gives `None` for a domain that no policy has.
    pub fn destination(&self, is_own: impl Fn(&Self) -> Option<bool>) -> Self {
        let (host, _) = split(&self.0);
        let above = self
            .covering()
            .take_while(|wider| split(&wider.0).0 == host);
        let claimed = above.filter_map(|wider| Some((is_own(&wider)?, wider)));
        let widest = claimed.take_while(|(is_own, _)| *is_own).last();
        widest.map_or_else(|| self.clone(), |(_, widest)| widest)
    }

    /// This domain and those that cover it, the most specific first.
    fn covering(&self) -> impl Iterator<Item = Self> {
        let (host, path) = split(&self.0);
        let wildcard = host.split_once('.').map(|(_, rest)| format!("*.{rest}"));
        let hosts = [host.to_owned()].into_iter().chain(wildcard);
        hosts.flat_map(move |host| {
            let paths = std::iter::successors(Some(path), |path| Some(path.rsplit_once('/')?.0));
            paths.map(move |path| Self([&host, path].concat().into()))
        })
    }

    /// Whether another application's destination covers this domain. It may have a `*` in each label and in its path.
    pub fn lies_under(&self, destination: &str) -> bool {
        match (self.private_target(), Target::of_uri(destination)) {
            (None, None) => {}
            (own, wide) => return wide.zip(own).is_some_and(|(wide, own)| wide.covers(&own)),
        }
        let destination = destination.to_ascii_lowercase();
        let own = self.0.to_ascii_lowercase() + "/";
        let ((host, path), (wide_host, wide_path)) = (split(&own), split(&destination));
        let fits = |(label, pattern): (&str, &str)| match pattern.split_once('*') {
            Some((start, end)) => label.starts_with(start) && label.ends_with(end),
            None => label == pattern,
        };
        let stem = match wide_path.split_once('*') {
            Some((stem, _)) => stem.to_owned(),
            None => format!("{}/", wide_path.trim_end_matches('/')),
        };
        host.split('.').count() == wide_host.split('.').count()
            && host.split('.').zip(wide_host.split('.')).all(fits)
            && path.starts_with(&stem)
    }
}

fn split(domain: &str) -> (&str, &str) {
    domain.split_at(domain.find('/').unwrap_or(domain.len()))
}

impl fmt::Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// What a valid AccessPolicy asks of its applications.
#[derive(Debug, PartialEq)]
pub struct PolicySpec {
    pub policy: Name,
    pub created: Timestamp,
    pub admits: Admits,
    /// One entry of each of its lists must hold too.
    pub require: AllowList,
    /// By name. Empty for all.
    pub identity_providers: BTreeSet<String>,
    pub session: Duration,
}

#[derive(Debug, PartialEq)]
pub enum Admits {
    Everyone,
    Listed(AllowList),
}

/// Groups, tokens and policies are by name.
#[derive(Debug, Default, PartialEq)]
pub struct AllowList {
    pub emails: BTreeSet<String>,
    pub email_domains: BTreeSet<String>,
    pub groups: BTreeSet<String>,
    pub addresses: BTreeSet<IpNet>,
    pub service_tokens: BTreeSet<String>,
    /// In the order that they are tried.
    pub policies: Vec<String>,
}

impl PolicySpec {
    pub fn lists(&self) -> impl Iterator<Item = &AllowList> {
        let allowed = match &self.admits {
            Admits::Listed(allowed) => Some(allowed),
            Admits::Everyone => None,
        };
        allowed.into_iter().chain([&self.require])
    }
}

impl fmt::Display for PolicySpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Admits::Listed(allowed) = &self.admits else {
            return f.write_str("everyone, with no login");
        };
        allowed.fmt(f)?;
        if self.require != AllowList::default() {
            write!(f, " (requiring {})", self.require)?;
        }
        if !self.identity_providers.is_empty() {
            write!(f, " (through {})", list(&self.identity_providers, " or "))?;
        }
        Ok(())
    }
}

impl fmt::Display for AllowList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut all: Vec<String> = self.emails.iter().cloned().collect();
        for domain in &self.email_domains {
            all.push(format!("anyone at {domain}"));
        }
        all.extend(self.groups.iter().map(|it| format!("group {it:?}")));
        all.extend(self.addresses.iter().map(|it| format!("a login from {it}")));
        for token in &self.service_tokens {
            all.push(format!("service token {token:?}"));
        }
        for policy in &self.policies {
            all.push(format!("whoever policy {policy:?} admits"));
        }
        f.write_str(&list(all, ", "))
    }
}

/// An application that has been seen to follow an AccessPolicy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InForce {
    /// `namespace/name`.
    pub policy: String,
    pub team: String,
    pub audience: String,
    /// Absent from an earlier ledger.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
}

pub type Applications = BTreeMap<Domain, InForce>;

#[cfg(test)]
mod tests {
    use super::*;

    fn domain(text: &str) -> Domain {
        Domain(text.into())
    }

    #[test]
    fn a_destination_covers_its_path_and_what_lies_below() {
        for (destination, covers) in [
            ("a.example.com", true),
            ("A.example.com/Admin/", true),
            ("a.example.com/admin/users", true),
            ("*.example.com/admin/*", true),
            ("a*.example.com/adm*", true),
            ("a.example.com/adm", false),
            ("a.example.com/admin/users/1", false),
            ("b.example.com", false),
            ("*.com", false),
        ] {
            assert_eq!(
                domain("a.example.com/admin/users").lies_under(destination),
                covers,
                "{destination}"
            );
        }
    }

    #[test]
    fn a_private_destination_covers_its_range() {
        let address = Domain::private(&Target::of("10.96.0.5"));
        for (other, covers) in [
            ("private:10.96.0.0/16", true),
            ("private:10.97.0.0/16", false),
            ("*.96.0.5", false),
        ] {
            assert_eq!(address.lies_under(other), covers, "{other}");
        }
    }

    #[test]
    fn a_prefix_is_dropped_where_a_wider_one_of_its_policy_decides() {
        for (own, others, expected) in [
            ("a.com/x/y", "", "a.com/x/y"),
            ("a.com/x/y a.com/x a.com", "", "a.com"),
            ("a.com/x/y a.com", "a.com/x", "a.com/x/y"),
            ("a.com/x/y a.com/x", "a.com", "a.com/x"),
            ("a.com/x/y *.com", "", "a.com/x/y"),
        ] {
            let has = |list: &str, it: &Domain| list.split(' ').any(|word| word == it.as_str());
            let is_own = |it: &Domain| (has(own, it) || has(others, it)).then(|| has(own, it));
            assert_eq!(
                domain("a.com/x/y").destination(is_own),
                domain(expected),
                "{own}"
            );
        }
    }

    #[test]
    fn the_most_specific_domain_comes_first() {
        let all: Vec<Domain> = domain("a.com/x/y").covering().collect();
        assert_eq!(
            all,
            [
                "a.com/x/y",
                "a.com/x",
                "a.com",
                "*.com/x/y",
                "*.com/x",
                "*.com"
            ]
            .map(domain)
        );
    }
}
