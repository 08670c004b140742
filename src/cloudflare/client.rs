//! Sends calls: paced per token, with a timeout, and only while we may.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use anyhow::Context;
use parking_lot::Mutex;
use reqwest::{Method, Request, RequestBuilder, StatusCode, header::RETRY_AFTER};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use super::{
    Error, ErrorKind,
    error::ApiError,
    pacer::{Pace, Pacer, Urgency},
};
use crate::{
    api::identity::{AccountId, Credentials, fingerprint},
    process::{leadership::Leadership, telemetry::Counters},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const CALL_TIMEOUT: Duration = Duration::from_secs(15);
/// Ends the paging of a server that never stops.
const MOST_PAGES: usize = 1000;

pub struct Client {
    http: reqwest::Client,
    base_url: String,
    pace: Pace,
    requests: Counters<2>,
    /// By the token's fingerprint.
    tokens: Mutex<HashMap<String, Arc<PerToken>>>,
}

pub(super) struct PerToken {
    pacer: Pacer,
    pub only_account: OnceCell<AccountId>,
}

/// Lets a session write.
#[derive(Clone)]
pub struct Permit {
    pub leadership: Leadership,
    /// Ends waits and reads at once. A write in flight finishes.
    pub stop: CancellationToken,
}

pub struct Session {
    pub credentials: Credentials,
    pub(super) shared: Arc<PerToken>,
    client: Arc<Client>,
    /// `None` for a session that only reads.
    permit: Option<Permit>,
    has_turn: AtomicBool,
    /// That of its next calls.
    pub urgency: Urgency,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    success: Option<bool>,
    errors: Option<Vec<ApiError>>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    result_info: Option<Paging>,
}

#[derive(Default, Deserialize)]
struct Paging {
    per_page: Option<usize>,
    total_count: Option<usize>,
}

impl Client {
    pub fn new(base_url: &str, pace: Pace, requests: Counters<2>) -> anyhow::Result<Arc<Self>> {
        let http = reqwest::Client::builder()
            .user_agent(concat!("tunnelgate/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(CALL_TIMEOUT)
            .build()
            .context("cannot set up HTTPS; install the system's CA certificates")?;
        let base_url = base_url.trim_end_matches('/').to_owned();
        Ok(Arc::new(Self {
            http,
            base_url,
            pace,
            requests,
            tokens: Mutex::default(),
        }))
    }

    pub fn session(self: &Arc<Self>, credentials: Credentials, permit: Option<Permit>) -> Session {
        let new = || {
            Arc::new(PerToken {
                pacer: Pacer::new(self.pace),
                only_account: OnceCell::new(),
            })
        };
        let key = fingerprint(&[credentials.token.expose()]);
        let shared = self.tokens.lock().entry(key).or_insert_with(new).clone();
        Session {
            credentials,
            shared,
            client: self.clone(),
            permit,
            has_turn: AtomicBool::new(false),
            urgency: Urgency::Pressing,
        }
    }
}

impl Session {
    /// Waits for the next call's turn ahead of time, so that the caller can decide on the call afterwards.
    /// Returns whether Cloudflare had told the token to wait.
    pub async fn wait_for_turn(&self) -> bool {
        let mut was_paused = self.is_paused();
        if !self.has_turn.load(Ordering::Relaxed) {
            self.shared.pacer.take_turn(self.urgency).await;
            self.has_turn.store(true, Ordering::Relaxed);
        }
        was_paused |= self.is_paused();
        self.shared.pacer.wait_out_pause().await;
        was_paused
    }

    /// Takes the next call's turn at once, on credit: later turns wait longer. A pause still applies.
    pub fn skip_queue(&self) {
        if !self.has_turn.swap(true, Ordering::Relaxed) {
            self.shared.pacer.count_call();
        }
    }

    fn is_paused(&self) -> bool {
        self.shared.pacer.paused_until().is_some()
    }

    pub fn has_turn(&self) -> bool {
        self.has_turn.load(Ordering::Relaxed) && !self.is_paused()
    }

    /// A turn that was kept through a rest would let the rate be exceeded.
    pub fn give_up_turn(&self) {
        self.has_turn.store(false, Ordering::Relaxed);
    }

    pub(super) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client
            .http
            .request(method, format!("{}{path}", self.client.base_url))
            .bearer_auth(self.credentials.token.expose())
    }

    /// `action` completes "Cannot …", and labels the call's metric.
    pub(super) async fn call<T: DeserializeOwned>(
        &self,
        action: &'static str,
        request: RequestBuilder,
    ) -> Result<T, Error> {
        Ok(self.exchange(action, request).await?.0)
    }

    pub(super) async fn list<T: DeserializeOwned>(
        &self,
        action: &'static str,
        path: &str,
        query: &[(&str, &str)],
        per_page: usize,
    ) -> Result<Vec<T>, Error> {
        let mut all = Vec::new();
        for page in 1..=MOST_PAGES {
            let request = self
                .request(Method::GET, path)
                .query(query)
                .query(&[("page", page), ("per_page", per_page)]);
            let (items, paging): (Vec<T>, _) = self.exchange(action, request).await?;
            let is_short = items.is_empty() || items.len() < paging.per_page.unwrap_or(per_page);
            all.extend(items);
            if is_short || paging.total_count.is_some_and(|total| all.len() >= total) {
                return Ok(all);
            }
        }
        Err(Error::bad_response(action, "the list has no end"))
    }

    async fn exchange<T: DeserializeOwned>(
        &self,
        action: &'static str,
        request: RequestBuilder,
    ) -> Result<(T, Paging), Error> {
        let stopped = || Error::new(ErrorKind::Stopped, action, "this process may not write");
        let request = request
            .build()
            .map_err(|error| Error::transport(action, &error))?;
        let is_read = request.method() == Method::GET;
        let turn = async {
            self.wait_for_turn().await;
            self.give_up_turn();
        };
        self.unless_stopped(turn).await.ok_or_else(stopped)?;
        let may_send = match &self.permit {
            Some(permit) => permit.leadership.borrow().holds(),
            None => is_read,
        };
        if !may_send {
            return Err(stopped());
        }

        let answer = self.send(action, request);
        let result = if is_read {
            self.unless_stopped(answer).await.ok_or_else(stopped)?
        } else {
            answer.await
        };
        let outcome = result
            .as_ref()
            .map_or_else(|error| error.failure.reason().as_str(), |_| "Success");
        tracing::debug!(action, outcome, "called Cloudflare");
        self.client
            .requests
            .get_or_create(&[("action", action.into()), ("result", outcome.into())])
            .inc();
        result
    }

    async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        match &self.permit {
            Some(permit) if permit.stop.is_cancelled() => None,
            Some(permit) => permit.stop.run_until_cancelled(work).await,
            None => Some(work.await),
        }
    }

    async fn send<T: DeserializeOwned>(
        &self,
        action: &'static str,
        request: Request,
    ) -> Result<(T, Paging), Error> {
        let broken = |error| Error::transport(action, &error);
        let response = self.client.http.execute(request).await.map_err(broken)?;
        let status = response.status();
        let seconds = response
            .headers()
            .get(RETRY_AFTER)
            .and_then(|value| value.to_str().ok()?.trim().parse().ok());
        if status == StatusCode::TOO_MANY_REQUESTS
            || (status.is_server_error() && seconds.is_some())
        {
            self.shared
                .pacer
                .rate_limited(seconds.map(Duration::from_secs));
        } else {
            self.shared.pacer.let_through();
        }
        let body = response.bytes().await.map_err(broken)?;
        let failed =
            |errors| Error::answered(action, status.as_u16(), errors, &self.credentials.token);
        let envelope: Envelope<'_> = serde_json::from_slice(&body).map_err(|_| failed(None))?;
        match (status.is_success(), envelope.success) {
            // A parser's error could quote a secret from the body, so it is not passed on.
            (true, Some(true)) => {
                serde_json::from_str(envelope.result.map_or("null", RawValue::get))
                    .map(|result| (result, envelope.result_info.unwrap_or_default()))
                    .map_err(|_| failed(None))
            }
            (true, None) => Err(failed(None)),
            _ => Err(failed(Some(envelope.errors.as_deref().unwrap_or_default()))),
        }
    }
}
