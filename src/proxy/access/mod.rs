//! Verifies the token that Cloudflare Access puts on a request, with the team's published keys.

use std::{collections::HashMap, sync::Arc, time::Duration};

use anyhow::ensure;
use arc_swap::ArcSwap;
use http::HeaderMap;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde::{Deserialize, de::IgnoredAny};
use tokio::{sync::OwnedMutexGuard, time::Instant};

use super::throttle;
use crate::routing::{Access, Hostname};

const TOKEN_HEADER: &str = "cf-access-jwt-assertion";
/// How soon a key that the team has withdrawn stops being trusted.
const REFRESH_AFTER: Duration = Duration::from_secs(600);
/// Anyone can send a token with an unknown key, so fetches are spaced out.
const FETCH_PAUSE: Duration = Duration::from_secs(1);
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
const LARGEST_KEY_SET: usize = 1 << 20;

pub struct Verifier {
    certs_url: Option<String>,
    /// By the name that a guard gives. They outlast a table, and so do their keys.
    teams: ArcSwap<HashMap<String, Arc<Team>>>,
}

struct Team {
    issuer: String,
    certs_url: String,
    /// They stay in force while newer ones cannot be fetched.
    keys: ArcSwap<Keys>,
    /// When the last fetch ended. It is locked for the length of a fetch.
    last_fetch: Arc<tokio::sync::Mutex<Option<Instant>>>,
}

struct Keys {
    by_id: HashMap<String, Arc<DecodingKey>>,
    fetched: Instant,
}

impl Verifier {
    /// `certs_url` stands in for every team's own.
    pub fn new(certs_url: Option<String>) -> Self {
        Self {
            certs_url,
            teams: ArcSwap::default(),
        }
    }

    pub async fn admits(&self, guard: &Access, headers: &HeaderMap) -> bool {
        self.verify(guard, headers).await.is_some()
    }

    async fn verify(&self, guard: &Access, headers: &HeaderMap) -> Option<()> {
        // Of two tokens, a backend might believe the one that was not verified.
        let mut tokens = headers.get_all(TOKEN_HEADER).iter();
        let (Some(token), None) = (tokens.next(), tokens.next()) else {
            return None;
        };
        let key_id = jsonwebtoken::decode_header(token).ok()?.kid?;
        let team = self.team(&guard.team)?;
        let key = team.key(&key_id).await?;

        let mut validation = Validation::new(Algorithm::RS256);
        validation.set_required_spec_claims(&["exp", "iss", "aud"]);
        validation.set_issuer(&[&team.issuer]);
        validation.set_audience(&guard.audiences);
        // The leeway would cover `nbf` and `exp` alike, and is only wanted for a new token.
        validation.validate_nbf = true;
        let token = jsonwebtoken::decode::<Expiry>(token, &key, &validation).ok()?;
        (token.claims.exp >= jsonwebtoken::get_current_timestamp()).then_some(())
    }

    fn team(&self, name: &str) -> Option<Arc<Team>> {
        if let Some(known) = self.teams.load().get(name) {
            return Some(known.clone());
        }
        let team = Arc::new(Team::new(name, self.certs_url.clone())?);
        self.teams.rcu(|teams| {
            let mut teams = HashMap::clone(teams);
            teams.entry(name.to_owned()).or_insert_with(|| team.clone());
            teams
        });
        self.teams.load().get(name).cloned()
    }
}

#[derive(Deserialize)]
struct Expiry {
    exp: u64,
}

impl Team {
    fn new(name: &str, certs_url: Option<String>) -> Option<Self> {
        let name = Some(name.to_ascii_lowercase()).filter(|name| Hostname::is_label(name))?;
        let issuer = format!("https://{name}.cloudflareaccess.com");
        Some(Self {
            certs_url: certs_url.unwrap_or_else(|| format!("{issuer}/cdn-cgi/access/certs")),
            issuer,
            keys: ArcSwap::from_pointee(Keys {
                by_id: HashMap::new(),
                fetched: Instant::now(),
            }),
            last_fetch: Arc::default(),
        })
    }

    /// Only a key that is not known makes a request wait. Each fetch is a task of its own, so that
    /// a visitor who leaves does not cut it short.
    async fn key(self: &Arc<Self>, id: &str) -> Option<Arc<DecodingKey>> {
        let keys = self.keys.load_full();
        if let Some(key) = keys.by_id.get(id) {
            if keys.fetched.elapsed() > REFRESH_AFTER
                && let Ok(turn) = self.last_fetch.clone().try_lock_owned()
            {
                tokio::spawn(self.clone().refresh(turn));
            }
            return Some(key.clone());
        }
        let turn = self.last_fetch.clone().lock_owned().await;
        tokio::spawn(self.clone().refresh(turn)).await.ok()?;
        self.keys.load().by_id.get(id).cloned()
    }

    async fn refresh(self: Arc<Self>, mut last_fetch: OwnedMutexGuard<Option<Instant>>) {
        if last_fetch.is_some_and(|at| at.elapsed() < FETCH_PAUSE) {
            return;
        }
        match fetch(&self.certs_url).await {
            Ok(keys) => self.keys.store(Arc::new(keys)),
            Err(error) if throttle::may_warn_of(&self.issuer) => tracing::warn!(
                issuer = self.issuer,
                error = format!("{error:#}"),
                "cannot fetch the Access keys; check the team's name and the pod's egress"
            ),
            Err(_) => {}
        }
        *last_fetch = Some(Instant::now());
    }
}

#[derive(Deserialize)]
struct KeySet {
    keys: Vec<PublishedKey>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum PublishedKey {
    Rsa { kid: String, n: String, e: String },
    Other(IgnoredAny),
}

async fn fetch(url: &str) -> anyhow::Result<Keys> {
    // Fetches are rare, and a kept connection would belong to one thread's runtime.
    let client = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .timeout(FETCH_TIMEOUT)
        .build()?;
    let mut response = client.get(url).send().await?.error_for_status()?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        ensure!(body.len() <= LARGEST_KEY_SET, "the answer is too large");
    }
    let mut by_id = HashMap::new();
    for key in serde_json::from_slice::<KeySet>(&body)?.keys {
        if let PublishedKey::Rsa { kid, n, e } = key {
            by_id.insert(kid, Arc::new(DecodingKey::from_rsa_components(&n, &e)?));
        }
    }
    Ok(Keys {
        by_id,
        fetched: Instant::now(),
    })
}

#[cfg(test)]
mod tests;
