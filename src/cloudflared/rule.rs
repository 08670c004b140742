//! One ingress rule. cloudflared tries a tunnel's rules from the top, and the first match wins.

use std::{
    collections::BTreeSet,
    fmt,
    hash::{Hash, Hasher},
    sync::Arc,
};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error, ser::SerializeMap};
use serde_json::{Map, Value, value::RawValue};

use super::{expression, origin_request::OriginRequest};
use crate::routing::{Hostname, RuleId, ports};

/// cloudflared tries it on the decoded path, so it covers the escaped spellings too.
const CLIMBING: &str = r"[/\\]\.\.([/\\;]|$)";

/// Takes the place of no path, in a rule that has no hostname and is not the last.
pub const EVERY_PATH: &str = "^/";

pub type Rules = Vec<Arc<Rule>>;

/// Rules are equal when cloudflared would treat them alike: `author` and `verbatim` do not count.
#[derive(Clone, Debug, Default)]
pub struct Rule {
    pub hostname: Hostname,
    /// A Go regular expression, tried unanchored on the decoded path. Empty for every path.
    pub path: Arc<str>,
    pub service: Arc<str>,
    pub origin_request: OriginRequest,
    /// The route's rule that it was made from.
    pub author: Option<RuleId>,
    /// The rule as Cloudflare sent it. It goes back like this, with any keys that we do not know.
    pub verbatim: Option<Box<RawValue>>,
}

/// A rule's pattern is one that Go may run, and we cannot.
#[derive(Debug, thiserror::Error)]
#[error("cannot tell whether {rule} matches: {why}; compare the rule with the URL by hand")]
pub struct Undecided {
    rule: String,
    why: String,
}

/// The rule that takes a request. `path` is the one that cloudflared matches this list against.
pub fn first_match<'a>(
    rules: &'a [Arc<Rule>],
    host: &Hostname,
    path: &str,
) -> Result<Option<&'a Arc<Rule>>, Undecided> {
    for rule in rules {
        if rule.matches(host, path)? {
            return Ok(Some(rule));
        }
    }
    Ok(None)
}

impl Rule {
    /// Answers 404 for all of a hostname.
    pub fn not_found(hostname: Hostname) -> Arc<Self> {
        Self::whole_host(hostname, 404)
    }

    pub fn whole_host(hostname: Hostname, status: u16) -> Arc<Self> {
        Self {
            hostname,
            ..Self::default()
        }
        .answering(status)
    }

    /// A rule that takes the same requests, and answers them with a status.
    pub fn answering(&self, status: u16) -> Arc<Self> {
        Arc::new(Self {
            hostname: self.hostname.clone(),
            path: self.path.clone(),
            service: format!("http_status:{status}").into(),
            author: self.author.clone(),
            ..Self::default()
        })
    }

    /// Answers 400 to a `..` segment on any hostname. It is the first rule of a list that has it.
    pub fn against_climbing() -> Arc<Self> {
        Self {
            path: CLIMBING.into(),
            ..Self::default()
        }
        .answering(400)
    }

    pub fn is_against_climbing(&self) -> bool {
        self.hostname.is_any() && &*self.path == CLIMBING
    }

    /// Whether it belongs to whoever has these hostnames.
    pub fn is_among(&self, unmanaged: &BTreeSet<Hostname>) -> bool {
        unmanaged.contains(&self.hostname) && !self.is_against_climbing()
    }

    /// Sends all of a hostname to the proxy beside cloudflared.
    pub fn to_proxy(hostname: Hostname) -> Self {
        Self {
            hostname,
            service: format!("http://127.0.0.1:{}", ports::PLAIN).into(),
            ..Self::default()
        }
    }

    pub fn is_to_proxy(&self) -> bool {
        let port = self
            .service
            .split_once("://127.0.0.1:")
            .and_then(|(_, port)| port.parse().ok());
        matches!(port, Some(ports::PLAIN | ports::TLS))
    }

    /// Whether it stands in for a rule that must not be served without its guard.
    pub fn is_closed(&self) -> bool {
        &*self.service == "http_status:503"
    }

    pub fn is_catch_all(&self) -> bool {
        self.hostname.is_any() && self.path.is_empty()
    }

    /// Whether it sends requests on, as opposed to answering with a status.
    pub fn forwards(&self) -> bool {
        !self.service.starts_with("http_status:")
    }

    /// Whether its origin speaks something other than HTTP.
    pub fn is_stream(&self) -> bool {
        !self.service.starts_with("http")
    }

    /// The Access check that cloudflared makes, if any.
    pub fn access(&self) -> Option<&Value> {
        self.origin_request
            .get("access")
            .filter(|access| access["required"] == true)
    }

    /// `path` is percent-decoded.
    pub fn matches(&self, host: &Hostname, path: &str) -> Result<bool, Undecided> {
        if !self.hostname.covers(host) {
            return Ok(false);
        }
        expression::is_match(&self.path, path).map_err(|why| Undecided {
            rule: self.to_string(),
            why,
        })
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    fn identity(&self) -> (&Hostname, &str, &str) {
        (&self.hostname, &self.path, &self.service)
    }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity() && self.origin_request == other.origin_request
    }
}

impl Eq for Rule {}

impl Hash for Rule {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gap = if self.path.is_empty() { "" } else { " " };
        write!(f, "{}{gap}{} -> {}", self.hostname, self.path, self.service)?;
        self.author
            .iter()
            .try_for_each(|author| write!(f, " ({author})"))
    }
}

impl Serialize for Rule {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if let Some(verbatim) = &self.verbatim {
            return verbatim.serialize(serializer);
        }
        let mut map = serializer.serialize_map(None)?;
        let (hostname, path, service) = self.identity();
        for (key, text) in [
            ("hostname", hostname.as_str()),
            ("path", path),
            ("service", service),
        ] {
            if !text.is_empty() {
                map.serialize_entry(key, text)?;
            }
        }
        if let Some(fields) = self.origin_request.fields() {
            map.serialize_entry("originRequest", fields)?;
        }
        map.end()
    }
}

impl<'de> Deserialize<'de> for Rule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Known {
            hostname: Option<String>,
            path: Option<String>,
            service: Option<String>,
            origin_request: Option<Map<String, Value>>,
        }
        let verbatim = Box::<RawValue>::deserialize(deserializer)?;
        let known: Known = serde_json::from_str(verbatim.get()).map_err(D::Error::custom)?;
        Ok(Self {
            hostname: Hostname::lenient(&known.hostname.unwrap_or_default()),
            path: known.path.unwrap_or_default().into(),
            service: known.service.unwrap_or_default().into(),
            origin_request: known.origin_request.unwrap_or_default().into(),
            author: None,
            verbatim: Some(verbatim),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rule(json: &str) -> Rule {
        serde_json::from_str(json).unwrap()
    }

    #[test]
    fn empty_fields_and_unknown_keys_are_no_difference() {
        let plain = rule(r#"{"service":"http://a"}"#);
        for echo in [
            r#"{"service":"http://a","hostname":"","path":null,"originRequest":{}}"#,
            r#"{"service":"http://a","hostname":"*","id":"7"}"#,
            r#"{"service":"http://a","originRequest":{"noTLSVerify":false,"caPool":"","access":{"audTag":[]}}}"#,
        ] {
            assert_eq!(rule(echo), plain, "{echo}");
        }
        assert_ne!(
            rule(r#"{"service":"http://a","originRequest":{"noTLSVerify":true}}"#),
            plain
        );
        assert_ne!(
            plain,
            rule(r#"{"service":"http://a","originRequest":{"access":{"required":true}}}"#)
        );
    }

    #[test]
    fn a_rule_that_was_read_goes_back_verbatim() {
        let json = r#"{"service":"ssh://b:22","id":"7","originRequest":{}}"#;
        assert_eq!(rule(json).to_json(), json);
    }
}
