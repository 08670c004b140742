//! Zones and DNS records.

use std::{collections::HashMap, fmt};

use reqwest::Method;
use serde::{Deserialize, Deserializer, de::IgnoredAny};
use serde_json::{Value, json};

use super::{Error, ErrorKind, Session};
use crate::{
    api::identity::TunnelId,
    routing::{Hostname, ascii_domain},
};

/// The most changes in one batch, on the Free plan.
pub const BATCH_LIMIT: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
pub struct Zone {
    pub id: String,
    #[serde(deserialize_with = "ascii_name")]
    pub name: String,
    pub status: Option<String>,
    #[serde(default)]
    pub paused: bool,
    pub r#type: Option<String>,
}

/// Cloudflare gives some international names in Unicode, and routes have them in ASCII.
fn ascii_name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    String::deserialize(deserializer).map(|name| ascii_domain(&name))
}

impl Zone {
    /// Its name servers are elsewhere, and each of its names gets a certificate of its own.
    pub fn is_partial(&self) -> bool {
        self.r#type.as_deref() == Some("partial")
    }

    pub fn is_active(&self) -> bool {
        self.status.as_deref() == Some("active")
    }
}

/// Zones by name. Of two with one name, an active one counts.
pub struct ZoneIndex<'a>(HashMap<&'a str, &'a Zone>);

impl<'a> ZoneIndex<'a> {
    pub fn new(zones: &'a [Zone]) -> Self {
        let active_last = zones
            .iter()
            .chain(zones.iter().filter(|zone| zone.is_active()));
        Self(active_last.map(|zone| (zone.name.as_str(), zone)).collect())
    }

    /// The zone that answers for a name: the longest match, among the active zones if any of those matches.
    pub fn home_of(&self, name: &Hostname) -> Option<&'a Zone> {
        let matches = name
            .domains()
            .filter_map(|domain| self.0.get(domain).copied());
        matches.max_by_key(|zone| (zone.is_active(), zone.name.len()))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Record {
    pub id: String,
    pub r#type: String,
    #[serde(deserialize_with = "ascii_name")]
    pub name: String,
    pub content: Option<String>,
    pub proxied: Option<bool>,
    pub comment: Option<String>,
}

impl Record {
    /// Whether it sends its name's traffic to this tunnel address.
    pub fn leads_to(&self, address: &str) -> bool {
        self.r#type == "CNAME"
            && self.proxied == Some(true)
            && self.content.as_deref() == Some(address)
    }

    pub fn cname_target(&self) -> Option<&str> {
        self.content.as_deref().filter(|_| self.r#type == "CNAME")
    }

    /// Whether a CNAME cannot stand beside it. A TXT or MX record can, as can the apex's NS records.
    pub fn excludes_cname(&self, zone: &Zone) -> bool {
        matches!(self.r#type.as_str(), "A" | "AAAA" | "CNAME")
            || (self.r#type == "NS" && self.name != zone.name)
    }
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let content = self.content.as_deref().unwrap_or_default();
        write!(f, "{} {content}", self.r#type)?;
        if self.proxied == Some(true) {
            f.write_str(" (proxied)")?;
        }
        Ok(())
    }
}

/// A proxied CNAME.
#[derive(Clone, Debug, PartialEq)]
pub struct NewRecord {
    pub name: Hostname,
    pub content: String,
    pub comment: String,
}

impl NewRecord {
    fn body(&self) -> Value {
        json!({
            "type": "CNAME",
            "name": self.name.as_str(),
            "content": self.content,
            "comment": self.comment,
            "proxied": true,
            "ttl": 1,
        })
    }
}

/// It has no id until it is listed.
impl From<&NewRecord> for Record {
    fn from(new: &NewRecord) -> Self {
        Self {
            id: String::new(),
            r#type: "CNAME".to_owned(),
            name: new.name.to_string(),
            content: Some(new.content.clone()),
            proxied: Some(true),
            comment: Some(new.comment.clone()),
        }
    }
}

impl Session {
    /// Only the account's own zones can point at its tunnels.
    pub async fn zones(&self) -> Result<Vec<Zone>, Error> {
        let account = self.account().await?.to_string();
        self.list("list zones", "/zones", &[("account.id", &account)], 50)
            .await
    }

    pub async fn records(&self, zone: &Zone) -> Result<Vec<Record>, Error> {
        let path = format!("/zones/{}/dns_records", zone.id);
        self.list("list DNS records", &path, &[], 5000).await
    }

    /// Where no record can be seen, any hostname may lead to the tunnel.
    pub async fn names_leading_to(&self, id: &TunnelId) -> Result<Vec<Hostname>, Error> {
        let listing = async {
            let (address, mut names) = (id.address(), Vec::new());
            for zone in self.zones().await? {
                let records = self.records(&zone).await?;
                let leading = records.iter().filter(|record| record.leads_to(&address));
                names.extend(leading.map(|record| Hostname::lenient(&record.name)));
            }
            Ok::<_, Error>(names)
        };
        match listing.await {
            Ok(names) if !names.is_empty() => Ok(names),
            Err(error) if error.failure != ErrorKind::Forbidden => Err(error),
            Ok(_) | Err(_) => Ok(vec![Hostname::default()]),
        }
    }

    /// One transaction, deletions first.
    pub async fn change_records(
        &self,
        zone: &Zone,
        delete: &[&str],
        create: &[&NewRecord],
    ) -> Result<(), Error> {
        let deletes: Vec<Value> = delete.iter().map(|id| json!({"id": id})).collect();
        let posts: Vec<Value> = create.iter().map(|record| record.body()).collect();
        let path = format!("/zones/{}/dns_records/batch", zone.id);
        let body = json!({"deletes": deletes, "posts": posts});
        let request = self.request(Method::POST, &path).json(&body);
        let IgnoredAny = self.call("change DNS records", request).await?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_goes_to_the_longest_active_zone_that_holds_it() {
        let zone = |name: &str, status: &str| Zone {
            id: name.into(),
            name: name.into(),
            status: Some(status.into()),
            ..Zone::default()
        };
        let zones = [
            zone("a.com", "active"),
            zone("eu.a.com", "active"),
            zone("eu.a.com", "pending"),
            zone("new.a.com", "pending"),
            zone("b.com", "pending"),
        ];
        for (name, expected) in [
            ("a.com", Some("a.com")),
            ("*.a.com", Some("a.com")),
            ("x.eu.a.com", Some("eu.a.com")),
            ("xeu.a.com", Some("a.com")),
            ("x.new.a.com", Some("a.com")),
            ("x.b.com", Some("b.com")),
            ("nota.com", None),
            ("*.com", None),
        ] {
            assert_eq!(
                ZoneIndex::new(&zones)
                    .home_of(&Hostname::lenient(name))
                    .map(|zone| zone.name.as_str()),
                expected,
                "{name}"
            );
        }
    }
}
