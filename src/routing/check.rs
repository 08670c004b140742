//! The guards that the proxy keeps by itself, with nothing at Cloudflare.

use std::{net::IpAddr, sync::Arc};

use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{
    filter::Edit,
    header::{FieldName, FieldValue},
    hostname::Hostname,
    network::is_private,
    origin::Origin,
    rule::Rule,
    template::{Template, Test},
    users::Users,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Check {
    Addresses(Arc<Addresses>),
    Countries(Countries),
    Basic(Basic),
    Forward(Box<ForwardAuth>),
    /// One of them is enough.
    Any(Vec<Check>),
    /// Only the requests for which all tests hold are checked.
    When(Vec<Test>, Box<Check>),
    /// Nobody is admitted, and this is the status.
    Refusal(u16),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Addresses {
    /// The first that has the address decides.
    pub ranges: Vec<(Entrance, IpNet)>,
    pub otherwise: Entrance,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Entrance {
    Allow,
    Deny,
}

/// Codes in upper case. An empty `allow` is every country.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Countries {
    pub allow: Vec<String>,
    pub deny: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Basic {
    /// The value of `WWW-Authenticate`.
    pub challenge: FieldValue,
    pub users: Arc<Users>,
}

/// Asks a login service about each request, with no body. Any 2xx admits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ForwardAuth {
    pub service: LoginService,
    pub question: Question,
}

/// How a login service is asked, and what is made of its answer.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Question {
    /// Its `Host`. Absent for the visitor's.
    pub authority: Option<FieldValue>,
    pub target: Template,
    pub method: Box<str>,
    pub edits: Vec<(FieldName, Edit)>,
    /// Where a 401 sends the visitor.
    pub sign_in: Option<Template>,
    /// Copied from the answer onto the request.
    pub response_headers: Vec<FieldName>,
    /// The service's cookies reach a visitor whom it refuses, too.
    pub always_sets_cookies: bool,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub enum LoginService {
    Backend(Origin),
    /// The rule that serves the question on the visitor's own hostname.
    SameHost(Vec<Trusted>),
    /// The rule that serves it under this very hostname, or else the public address.
    Named {
        hostname: Hostname,
        trusted: Vec<Trusted>,
        public: Option<Origin>,
    },
}

/// The rules that may answer for a login.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Trusted {
    pub namespace: Box<str>,
    /// `namespace/name`. Absent for all.
    pub service: Option<Arc<str>>,
}

impl Check {
    /// Itself, or those that it is made of.
    pub fn leaves(&self) -> Vec<&Self> {
        match self {
            Self::Any(all) => all.iter().flat_map(Self::leaves).collect(),
            Self::When(_, check) => check.leaves(),
            _ => vec![self],
        }
    }
}

impl Addresses {
    /// A denial comes first. With nothing in `allow`, all the rest are admitted.
    pub fn new(allow: &[IpNet], deny: &[IpNet]) -> Self {
        let denied = deny.iter().map(|range| (Entrance::Deny, *range));
        let allowed = allow.iter().map(|range| (Entrance::Allow, *range));
        Self {
            ranges: denied.chain(allowed).collect(),
            otherwise: match allow {
                [] => Entrance::Allow,
                _ => Entrance::Deny,
            },
        }
    }

    pub fn admit(&self, address: IpAddr) -> bool {
        let first = self.ranges.iter().find(|(_, it)| it.contains(&address));
        first.map_or(self.otherwise, |(entrance, _)| *entrance) == Entrance::Allow
    }

    /// Whether it allows some ranges, and no visitor from the internet is in one.
    pub fn admit_only_private(&self) -> bool {
        let allowed = || self.ranges.iter().filter(|(it, _)| *it == Entrance::Allow);
        let denies_the_rest = self.otherwise == Entrance::Deny
            || self.ranges.contains(&(Entrance::Deny, IpNet::default()));
        denies_the_rest
            && allowed().next().is_some()
            && allowed().all(|(_, range)| is_private(*range))
    }
}

impl Countries {
    pub fn admit(&self, country: &str) -> bool {
        let is_in = |list: &[String]| list.iter().any(|it| it.eq_ignore_ascii_case(country));
        !is_in(&self.deny) && (self.allow.is_empty() || is_in(&self.allow))
    }
}

impl Trusted {
    pub fn covers(&self, rule: &Rule) -> bool {
        let leads_to = |service: &Arc<str>| {
            let backends = rule.backends();
            !backends.is_empty() && backends.iter().all(|backend| backend.name == *service)
        };
        rule.id.namespace() == &*self.namespace && self.service.as_ref().is_none_or(leads_to)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_denial_outranks_a_permission_and_a_list_of_permissions_is_complete() {
        let ranges =
            |text: &str| Vec::from_iter(text.split_whitespace().map(|it| it.parse().unwrap()));
        for (allow, deny, address, is_admitted) in [
            ("203.0.113.0/24", "", "203.0.113.9", true),
            ("203.0.113.0/24", "", "203.0.114.9", false),
            ("203.0.113.0/24", "", "2001:db8::1", false),
            ("203.0.113.0/24", "203.0.113.9/32", "203.0.113.9", false),
            ("", "203.0.113.9/32", "203.0.113.8", true),
            ("", "2001:db8::/32", "2001:db8::1", false),
        ] {
            let list = Addresses::new(&ranges(allow), &ranges(deny));
            assert_eq!(
                list.admit(address.parse().unwrap()),
                is_admitted,
                "{address} {list:?}"
            );
        }
    }

    #[test]
    fn countries_are_judged_alike() {
        let codes = |text: &str| Vec::from_iter(text.split_whitespace().map(String::from));
        for (allow, deny, country, is_admitted) in [
            ("DE FR", "", "FR", true),
            ("DE FR", "", "XX", false),
            ("DE", "DE", "DE", false),
            ("", "T1", "T1", false),
            ("", "T1", "DE", true),
        ] {
            let list = Countries {
                allow: codes(allow),
                deny: codes(deny),
            };
            assert_eq!(list.admit(country), is_admitted, "{country} {list:?}");
        }
    }
}
