//! Access applications, their reusable policies, and what those refer to.

use foldhash::HashSet;
use k8s_openapi::jiff::Timestamp;
use reqwest::Method;
use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::{Map, Value};

use super::{
    client::Session,
    error::{Error, ErrorKind},
    networks::Target,
};
use crate::routing::Hostname;

const PAGE_SIZE: usize = 1000;

/// Cloudflare gives null for some empty lists, and leaves others out.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Application {
    pub id: String,
    pub aud: Option<String>,
    pub name: Option<String>,
    pub r#type: Option<String>,
    domain: Option<String>,
    destinations: Option<Vec<Destination>>,
    self_hosted_domains: Option<Vec<Value>>,
    pub tags: Option<Vec<String>>,
    policies: Option<Vec<Link>>,
    pub session_duration: Option<String>,
    #[serde(flatten)]
    pub others: Map<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "StoredDestination")]
struct Destination {
    uri: Option<String>,
}

#[derive(Deserialize)]
struct StoredDestination {
    uri: Option<String>,
    cidr: Option<String>,
    hostname: Option<String>,
}

impl From<StoredDestination> for Destination {
    fn from(stored: StoredDestination) -> Self {
        let private = stored
            .cidr
            .into_iter()
            .chain(stored.hostname)
            .find(|it| !it.is_empty());
        Self {
            uri: private.map(|it| Target::of(&it).uri()).or(stored.uri),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
struct Link {
    id: String,
    precedence: Option<u32>,
}

impl Application {
    /// The hostnames and paths that it stands before.
    pub fn uris(&self) -> Vec<&str> {
        let destinations = self
            .destinations
            .iter()
            .flatten()
            .filter_map(|it| it.uri.as_deref());
        let deprecated = self
            .self_hosted_domains
            .iter()
            .flatten()
            .filter_map(Value::as_str);
        let mut uris: Vec<&str> = destinations
            .chain(deprecated)
            .chain(self.domain.as_deref().filter(|it| !it.is_empty()))
            .collect();
        uris.sort_unstable();
        uris.dedup();
        uris
    }

    pub fn has_tag(&self, tag: &str) -> bool {
        self.tags.iter().flatten().any(|own| own == tag)
    }

    /// In the order that they are tried.
    pub fn policy_ids(&self) -> Vec<&str> {
        let mut links: Vec<&Link> = self.policies.iter().flatten().collect();
        links.sort_by_key(|link| link.precedence);
        links.into_iter().map(|link| link.id.as_str()).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Policy {
    pub id: String,
    pub name: Option<String>,
    pub decision: Option<String>,
    pub include: Option<Vec<Value>>,
    pub require: Option<Vec<Value>>,
    pub session_duration: Option<String>,
    #[serde(flatten)]
    pub others: Map<String, Value>,
}

pub struct Organization {
    /// The first label of `<team>.cloudflareaccess.com`.
    pub team: String,
    /// A hostname with no application gets error 1050.
    pub denies_by_default: bool,
}

/// A group, an identity provider, a service token, or a tag, which has no id.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Named {
    pub id: String,
    pub name: Option<String>,
    enabled: Option<bool>,
    expires_at: Option<Timestamp>,
}

impl Named {
    pub fn has_lapsed(&self, now: Timestamp) -> bool {
        self.enabled == Some(false) || self.expires_at.is_some_and(|end| end < now)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Collection {
    Apps,
    Policies,
    Groups,
    IdentityProviders,
    ServiceTokens,
    Tags,
}

impl Collection {
    /// The names of listing, saving and deleting.
    fn actions(self) -> [&'static str; 3] {
        match self {
            Self::Apps => [
                "list Access applications",
                "save an Access application",
                "delete an Access application",
            ],
            Self::Policies => [
                "list Access policies",
                "save an Access policy",
                "delete an Access policy",
            ],
            Self::Groups => ["list Access groups"; 3],
            Self::IdentityProviders => ["list identity providers"; 3],
            Self::ServiceTokens => ["list service tokens"; 3],
            Self::Tags => [
                "list Access tags",
                "create an Access tag",
                "delete an Access tag",
            ],
        }
    }
}

impl Session {
    async fn access_path(&self, part: &str) -> Result<String, Error> {
        self.account_path(&format!("access/{part}")).await
    }

    pub async fn organization(&self) -> Result<Organization, Error> {
        const ACTION: &str = "read the Zero Trust organization";
        let request = self.request(Method::GET, &self.access_path("organizations").await?);
        let organization: Value = self.call(ACTION, request).await?;
        let team = organization["auth_domain"]
            .as_str()
            .and_then(|domain| domain.strip_suffix(".cloudflareaccess.com"));
        let team = team
            .filter(|team| Hostname::is_label(team))
            .map(str::to_owned);
        Ok(Organization {
            team: team.ok_or_else(|| {
                Error::new(ErrorKind::AccessNotEnabled, ACTION, "it has no team domain")
            })?,
            denies_by_default: organization["deny_unmatched_requests"] == true,
        })
    }

    /// A token that lacks the right can get a short list, so one that should be in it is asked for by its id.
    pub async fn applications(&self, expected: &[&str]) -> Result<Vec<Application>, Error> {
        const ACTION: &str = "read an Access application";
        let all: Vec<Application> = self.list_access(Collection::Apps).await?;
        let listed: HashSet<&str> = all.iter().map(|it| it.id.as_str()).collect();
        for id in expected.iter().filter(|id| !listed.contains(**id)) {
            let request =
                self.request(Method::GET, &self.access_path(&format!("apps/{id}")).await?);
            match self.call::<IgnoredAny>(ACTION, request).await {
                Err(error) if error.failure == ErrorKind::NotFound => {}
                Err(error) => return Err(error),
                Ok(_) => {
                    return Err(Error::new(
                        ErrorKind::Forbidden,
                        Collection::Apps.actions()[0],
                        "the list leaves out one that exists",
                    ));
                }
            }
        }
        Ok(all)
    }

    /// Ends every login of an application.
    pub async fn revoke_sessions(&self, id: &str) -> Result<(), Error> {
        let path = self
            .access_path(&format!("apps/{id}/revoke_tokens"))
            .await?;
        let revoked = self.call("revoke Access sessions", self.request(Method::POST, &path));
        revoked.await.map(|IgnoredAny| ())
    }

    pub async fn list_access<T: DeserializeOwned>(
        &self,
        collection: Collection,
    ) -> Result<Vec<T>, Error> {
        self.list(
            collection.actions()[0],
            &self.access_path(collection.into()).await?,
            &[],
            PAGE_SIZE,
        )
        .await
    }

    /// Replaces the item of that id, or else creates one.
    pub async fn save_access<T: DeserializeOwned>(
        &self,
        collection: Collection,
        id: Option<&str>,
        body: &Value,
    ) -> Result<T, Error> {
        let path = self.access_path(collection.into()).await?;
        let request = match id {
            Some(id) => self.request(Method::PUT, &format!("{path}/{id}")),
            None => self.request(Method::POST, &path),
        };
        self.call(collection.actions()[1], request.json(body)).await
    }

    /// One that is gone already counts as deleted.
    pub async fn delete_access(&self, collection: Collection, id: &str) -> Result<(), Error> {
        let request = self.request(
            Method::DELETE,
            &format!("{}/{id}", self.access_path(collection.into()).await?),
        );
        match self
            .call::<IgnoredAny>(collection.actions()[2], request)
            .await
        {
            Err(error) if error.failure != ErrorKind::NotFound => Err(error),
            _ => Ok(()),
        }
    }
}
