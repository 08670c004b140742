//! Tunnels, and their configs. A config is one document, replaced whole, with no compare-and-swap.

use reqwest::{Method, RequestBuilder};
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::{Map, Value, json};

use super::{
    Error, ErrorKind, Session,
    cloudflared::{OriginRequest, Rules},
    error::READ_TUNNEL,
};
use crate::api::identity::{Token, TunnelId};

/// Answers a deleted tunnel, and sometimes a live one that never had a config.
const NO_CONFIG: i64 = 1055;

#[derive(Clone, Default)]
pub struct Config {
    pub rules: Rules,
    /// Every key but `ingress`. They are not ours, and go back as they came.
    pub others: Map<String, Value>,
    /// Rises with each write. 0 if there never was one.
    pub version: u64,
    /// Its connectors take their rules from a file.
    pub is_local: bool,
}

impl Config {
    /// The settings of the whole tunnel, which each rule inherits.
    pub fn origin_request(&self) -> OriginRequest {
        let fields = self.others.get("originRequest").and_then(Value::as_object);
        fields.cloned().unwrap_or_default().into()
    }

    pub fn has_private_routes(&self) -> bool {
        self.others
            .get("warp-routing")
            .is_some_and(|routing| routing["enabled"] == true)
    }
}

#[derive(Deserialize)]
struct Stored {
    config: Option<Document<Option<Rules>, Map<String, Value>>>,
    version: Option<u64>,
    source: Option<String>,
}

#[derive(Deserialize, Serialize)]
struct Document<R, O> {
    ingress: R,
    #[serde(flatten)]
    others: O,
}

#[derive(Serialize)]
struct Replacement<'a> {
    config: Document<&'a Rules, &'a Map<String, Value>>,
}

#[derive(Deserialize)]
struct Versioned {
    version: Option<u64>,
}

#[derive(Deserialize)]
pub struct TunnelInfo {
    id: String,
    #[serde(default)]
    pub name: String,
    deleted_at: Option<String>,
    config_src: Option<String>,
}

impl TunnelInfo {
    pub fn is_local(&self) -> bool {
        self.config_src.as_deref() == Some("local")
    }

    fn id(&self, action: &'static str) -> Result<TunnelId, Error> {
        TunnelId::parse(&self.id).map_err(|why| Error::bad_response(action, why))
    }
}

impl Session {
    pub(super) async fn tunnels_path(&self) -> Result<String, Error> {
        self.account_path("cfd_tunnel").await
    }

    async fn about(
        &self,
        method: Method,
        id: &TunnelId,
        part: &str,
    ) -> Result<RequestBuilder, Error> {
        let tunnels = self.tunnels_path().await?;
        Ok(self.request(method, &format!("{tunnels}/{id}{part}")))
    }

    /// Fails for a deleted tunnel, which the API still answers with 200.
    pub async fn tunnel(&self, id: &TunnelId) -> Result<TunnelInfo, Error> {
        let request = self.about(Method::GET, id, "").await?;
        let info: TunnelInfo = self.call(READ_TUNNEL, request).await?;
        if info.deleted_at.is_some() {
            let detail = format!("tunnel {id} is deleted");
            return Err(Error::new(ErrorKind::TunnelDeleted, READ_TUNNEL, detail));
        }
        Ok(info)
    }

    pub async fn find_tunnel(&self, name: &str) -> Result<Option<TunnelId>, Error> {
        const ACTION: &str = "list tunnels";
        let query = [("name", name), ("is_deleted", "false")];
        let path = self.tunnels_path().await?;
        let listed: Vec<TunnelInfo> = self.list(ACTION, &path, &query, 1000).await?;
        let mut live = listed.iter().filter(|it| it.deleted_at.is_none());
        let found = live.find(|it| it.name == name);
        found.map(|it| it.id(ACTION)).transpose()
    }

    pub async fn create_tunnel(&self, name: &str) -> Result<TunnelId, Error> {
        const ACTION: &str = "create the tunnel";
        let body = json!({"name": name, "config_src": "cloudflare"});
        let request = self
            .request(Method::POST, &self.tunnels_path().await?)
            .json(&body);
        self.call::<TunnelInfo>(ACTION, request).await?.id(ACTION)
    }

    pub async fn config(&self, id: &TunnelId) -> Result<Config, Error> {
        let request = self.about(Method::GET, id, "/configurations").await?;
        let stored: Stored = match self.call("read the tunnel's config", request).await {
            Err(error) if error.failure == ErrorKind::NotFound => {
                let is_local = self.tunnel(id).await?.is_local();
                return if error.has_code(NO_CONFIG) {
                    Ok(Config {
                        is_local,
                        ..Config::default()
                    })
                } else {
                    Err(error)
                };
            }
            stored => stored?,
        };
        let (rules, others) = stored
            .config
            .map(|it| (it.ingress.unwrap_or_default(), it.others))
            .unwrap_or_default();
        let is_local = stored.source.as_deref() == Some("local");
        Ok(Config {
            rules,
            others,
            version: stored.version.unwrap_or_default(),
            is_local,
        })
    }

    /// Returns the new version, if Cloudflare gives one.
    pub async fn put_config(&self, id: &TunnelId, config: &Config) -> Result<Option<u64>, Error> {
        let body = Replacement {
            config: Document {
                ingress: &config.rules,
                others: &config.others,
            },
        };
        let request = self.about(Method::PUT, id, "/configurations").await?;
        let request = request.json(&body);
        let answer: Option<Versioned> = self.call("write the tunnel's config", request).await?;
        Ok(answer.and_then(|it| it.version))
    }

    pub async fn tunnel_token(&self, id: &TunnelId) -> Result<Token, Error> {
        const ACTION: &str = "read the tunnel's token";
        let text: String = self
            .call(ACTION, self.about(Method::GET, id, "/token").await?)
            .await?;
        Token::parse(&text).map_err(|why| Error::bad_response(ACTION, why))
    }

    pub async fn count_connectors(&self, id: &TunnelId) -> Result<usize, Error> {
        let request = self.about(Method::GET, id, "/connections").await?;
        let all: Option<Vec<IgnoredAny>> = self.call("list connectors", request).await?;
        Ok(all.map_or(0, |all| all.len()))
    }

    pub async fn delete_tunnel(&self, id: &TunnelId) -> Result<(), Error> {
        let request = self.about(Method::DELETE, id, "").await?;
        let IgnoredAny = self.call("delete the tunnel", request).await?;
        Ok(())
    }
}
