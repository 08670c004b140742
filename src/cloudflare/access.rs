//! Access applications, their reusable policies, and what those refer to.

use reqwest::Method;
use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::Value;

use super::{
    client::Session,
    error::{Error, ErrorKind},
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
    tags: Option<Vec<String>>,
    policies: Option<Vec<Link>>,
    pub session_duration: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
struct Destination {
    uri: Option<String>,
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
            .chain(self.domain.as_deref())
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
}

/// A group, a service token, or a tag, which has no id.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Named {
    pub id: String,
    pub name: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Collection {
    Apps,
    Policies,
    Groups,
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
        Ok(format!("/accounts/{}/access/{part}", self.account().await?))
    }

    /// The first label of `<team>.cloudflareaccess.com`.
    pub async fn team(&self) -> Result<String, Error> {
        const ACTION: &str = "read the Zero Trust organization";
        let request = self.request(Method::GET, &self.access_path("organizations").await?);
        let organization: Value = self.call(ACTION, request).await?;
        let team = organization["auth_domain"]
            .as_str()
            .and_then(|domain| domain.strip_suffix(".cloudflareaccess.com"));
        let team = team
            .filter(|team| Hostname::is_label(team))
            .map(str::to_owned);
        team.ok_or_else(|| Error::new(ErrorKind::AccessNotEnabled, ACTION, "it has no team domain"))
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
