//! Signed tokens, and a key server on loopback.

use std::sync::{
    LazyLock,
    atomic::{AtomicUsize, Ordering},
};

use aws_lc_rs::{
    rand::SystemRandom,
    rsa::{KeyPair, KeySize, PublicKeyComponents},
    signature::{KeyPair as _, RSA_PKCS1_SHA256},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use jsonwebtoken::get_current_timestamp as now;
use parking_lot::Mutex;
use serde_json::{Value, json};
use testbed::objects::With;
use tokio::{net::TcpListener, task::JoinHandle};

use super::*;

static OLD: LazyLock<Signer> = LazyLock::new(|| Signer::new("old"));
static NEW: LazyLock<Signer> = LazyLock::new(|| Signer::new("new"));

struct Signer {
    id: &'static str,
    pair: KeyPair,
}

impl Signer {
    fn new(id: &'static str) -> Self {
        let pair = KeyPair::generate(KeySize::Rsa2048).unwrap();
        Self { id, pair }
    }

    fn published(&self) -> Value {
        let PublicKeyComponents::<Vec<u8>> { n, e } = self.pair.public_key().into();
        json!({"kid": self.id, "kty": "RSA", "n": BASE64.encode(n), "e": BASE64.encode(e)})
    }

    fn sign(&self, message: &str) -> String {
        let mut signature = vec![0; self.pair.public_modulus_len()];
        let (random, bytes) = (SystemRandom::new(), message.as_bytes());
        let signed = self
            .pair
            .sign(&RSA_PKCS1_SHA256, &random, bytes, &mut signature);
        signed.unwrap();
        format!("{message}.{}", BASE64.encode(signature))
    }

    fn token(&self, change: Value) -> String {
        self.sign(&message("RS256", self.id, change))
    }
}

/// A header, and good claims under a merge patch.
fn message(algorithm: &str, key_id: &str, change: Value) -> String {
    let header = json!({"alg": algorithm, "kid": key_id});
    let claims =
        json!({"iss": "https://acme.cloudflareaccess.com", "aud": ["shop"], "exp": now() + 3600});
    let parts = [header, claims.with(change)].map(|part| BASE64.encode(part.to_string()));
    parts.join(".")
}

struct Rig {
    verifier: Verifier,
    published: Arc<Mutex<Value>>,
    fetches: Arc<AtomicUsize>,
    server: JoinHandle<std::io::Result<()>>,
}

impl Rig {
    /// It publishes the old key, and one of a kind that Access does not sign with.
    async fn new() -> Self {
        let keys = json!([{"kid": "curve", "kty": "EC"}, OLD.published()]);
        let (published, fetches) = (Arc::new(Mutex::new(keys)), Arc::new(AtomicUsize::new(0)));
        let (keys, count) = (published.clone(), fetches.clone());
        let routes = axum::Router::new().fallback(async move || {
            count.fetch_add(1, Ordering::Relaxed);
            json!({"keys": *keys.lock()}).to_string()
        });
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/certs", listener.local_addr().unwrap());
        Self {
            verifier: Verifier::new(Some(url)),
            published,
            fetches,
            server: tokio::spawn(axum::serve(listener, routes).into_future()),
        }
    }

    async fn admits_to(&self, audiences: &[&str], tokens: &[&str]) -> bool {
        let guard = Access {
            team: "acme".to_owned(),
            audiences: audiences.iter().map(|it| it.to_string()).collect(),
        };
        let mut headers = HeaderMap::new();
        for token in tokens {
            headers.append(TOKEN_HEADER, token.parse().unwrap());
        }
        self.verifier.admits(&guard, &headers).await
    }

    async fn admits(&self, token: &str) -> bool {
        self.admits_to(&["other", "shop"], &[token]).await
    }

    async fn stop_the_server(&mut self) {
        self.server.abort();
        (&mut self.server).await.unwrap_err();
    }
}

async fn skip(time: Duration) {
    tokio::time::pause();
    tokio::time::advance(time).await;
    tokio::time::resume();
}

#[tokio::test]
async fn every_claim_must_be_right() {
    let rig = Rig::new().await;
    for good in [
        json!({}),
        json!({"aud": "shop"}),
        json!({"nbf": now() + 20}),
    ] {
        assert!(rig.admits(&OLD.token(good.clone())).await, "{good}");
    }
    for bad in [
        json!({"aud": ["blog"]}),
        json!({"aud": []}),
        json!({"aud": 1}),
        json!({"aud": null}),
        json!({"iss": "https://evil.cloudflareaccess.com"}),
        json!({"iss": null}),
        json!({"exp": now() - 2}),
        json!({"exp": null}),
        json!({"nbf": now() + 600}),
    ] {
        assert!(!rig.admits(&OLD.token(bad.clone())).await, "{bad}");
    }
    assert_eq!(rig.fetches.load(Ordering::Relaxed), 1);
}

#[tokio::test]
async fn it_takes_one_token_and_a_guard_with_an_audience() {
    let (rig, good) = (Rig::new().await, OLD.token(json!({})));
    assert!(rig.admits_to(&["shop"], &[&good]).await);
    assert!(!rig.admits_to(&["shop"], &[]).await);
    assert!(!rig.admits_to(&["shop"], &[&good, "forged"]).await);
    assert!(!rig.admits_to(&[], &[&good]).await);
    assert!(!rig.admits_to(&[], &[&OLD.token(json!({"aud": []}))]).await);
}

#[tokio::test]
async fn only_the_published_keys_own_signature_counts() {
    let rig = Rig::new().await;
    let unsigned = |algorithm| message(algorithm, OLD.id, json!({}));
    let public = OLD.pair.public_key().as_ref();
    let secret = aws_lc_rs::hmac::Key::new(aws_lc_rs::hmac::HMAC_SHA256, public);
    let symmetric = unsigned("HS256");
    let tag = BASE64.encode(aws_lc_rs::hmac::sign(&secret, symmetric.as_bytes()));
    assert!(rig.admits(&OLD.sign(&unsigned("RS256"))).await);
    for forged in [
        format!("{}.", unsigned("none")),
        format!("{}.", unsigned("RS256")),
        format!("{symmetric}.{tag}"),
        NEW.sign(&unsigned("RS256")),
        "..".to_owned(),
    ] {
        assert!(!rig.admits(&forged).await, "{forged}");
    }
}

#[tokio::test]
async fn a_new_key_is_fetched_when_a_token_names_it() {
    let (rig, old, new) = (Rig::new().await, OLD.token(json!({})), NEW.token(json!({})));
    let strangers = futures::future::join_all((0..20).map(|_| rig.admits(&new))).await;
    assert!(!strangers.contains(&true));
    assert_eq!(rig.fetches.load(Ordering::Relaxed), 1);

    *rig.published.lock() = json!([NEW.published()]);
    skip(FETCH_PAUSE).await;
    assert!(rig.admits(&new).await);
    assert!(!rig.admits(&old).await);
}

#[tokio::test]
async fn a_withdrawn_key_is_dropped_though_no_token_names_another() {
    let (rig, old) = (Rig::new().await, OLD.token(json!({})));
    assert!(rig.admits(&old).await);
    *rig.published.lock() = json!([NEW.published()]);
    skip(REFRESH_AFTER).await;
    assert!(rig.admits(&old).await, "a refresh holds up no request");
    drop(rig.verifier.team("acme").unwrap().last_fetch.lock().await);
    assert!(!rig.admits(&old).await);
}

#[tokio::test]
async fn without_the_key_server_only_known_keys_admit() {
    let (old, new) = (OLD.token(json!({})), NEW.token(json!({})));
    let mut cold = Rig::new().await;
    cold.stop_the_server().await;
    assert!(!cold.admits(&old).await);

    let mut warm = Rig::new().await;
    assert!(warm.admits(&old).await);
    warm.stop_the_server().await;
    skip(REFRESH_AFTER).await;
    assert!(!warm.admits(&new).await);
    assert!(warm.admits(&old).await);
}

#[test]
fn keys_come_only_from_a_teams_own_domain() {
    let verifier = Verifier::new(None);
    assert_eq!(
        verifier.team("Acme").unwrap().certs_url,
        "https://acme.cloudflareaccess.com/cdn-cgi/access/certs"
    );
    for name in ["", "example.com/", "a.b", "user@a"] {
        assert!(verifier.team(name).is_none(), "{name}");
    }
}
