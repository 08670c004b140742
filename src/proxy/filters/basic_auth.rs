//! Basic authentication. A slow hash is worked out off the serving threads, and the routes take turns at that.

use std::{
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use aws_lc_rs::digest::{Digest, SHA256, digest};
use base64::{
    Engine,
    alphabet::STANDARD,
    engine::{GeneralPurpose, general_purpose::PAD},
};
use foldhash::HashMap;
use http::{
    HeaderMap, Response, StatusCode,
    header::{AUTHORIZATION, WWW_AUTHENTICATE},
};
use parking_lot::{Mutex, RwLock};
use tokio::sync::Semaphore;

use super::{background, password};
use crate::{
    proxy::{answer, body::Body},
    routing::{check::Basic, users::PasswordHash},
};

const REMEMBERED_FOR: Duration = Duration::from_secs(300);
/// The time of some hashes grows with the square of this.
const LONGEST_PASSWORD: usize = 256;
/// For each route.
const MOST_WAITING: usize = 100;
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    PAD.with_decode_padding_mode(base64::engine::DecodePaddingMode::Indifferent),
);

/// All threads share it.
pub struct Logins {
    /// A digest of the password that last fitted each hash. Only a right one adds to it.
    remembered: RwLock<HashMap<Box<str>, (Digest, Instant)>>,
    /// One permit for each route that has a request waiting.
    turns: Mutex<HashMap<Box<str>, Arc<Semaphore>>>,
    workers: Arc<Semaphore>,
}

impl Default for Logins {
    fn default() -> Self {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        Self {
            remembered: RwLock::default(),
            turns: Mutex::default(),
            workers: Arc::new(Semaphore::new(cores.div_ceil(4))),
        }
    }
}

impl Logins {
    pub async fn check(
        &self,
        basic: &Basic,
        route: &str,
        headers: &HeaderMap,
    ) -> Result<(), Box<Response<Body>>> {
        let credentials = decode(headers).unwrap_or_default();
        let is_right = match find(basic, &credentials) {
            None => Some(false),
            Some((hash, password)) if !hash.is_slow() => Some(password::fits(hash, password)),
            Some((hash, password)) if self.remembers(hash, password) => Some(true),
            Some((hash, password)) => Box::pin(self.verify(route, hash, password)).await,
        };
        match is_right {
            Some(true) => Ok(()),
            Some(false) => {
                let mut refusal = answer::refusal(StatusCode::UNAUTHORIZED);
                refusal
                    .headers_mut()
                    .insert(WWW_AUTHENTICATE, (*basic.challenge).clone());
                Err(Box::new(refusal))
            }
            None => Err(Box::new(answer::refusal(StatusCode::SERVICE_UNAVAILABLE))),
        }
    }

    fn remembers(&self, hash: &PasswordHash, password: &[u8]) -> bool {
        let remembered = self.remembered.read();
        remembered.get(&hash.text).is_some_and(|(known, at)| {
            at.elapsed() < REMEMBERED_FOR && known.as_ref() == digest(&SHA256, password).as_ref()
        })
    }

    /// `None` if too many wait already.
    async fn verify(&self, route: &str, hash: &PasswordHash, password: &[u8]) -> Option<bool> {
        let turn = self.queue(route)?.acquire_owned().await.ok()?;
        // A browser asks for a page's files all at once.
        if self.remembers(hash, password) {
            return Some(true);
        }
        let worker = self.workers.clone().acquire_owned().await.ok()?;
        let (its_hash, its_password) = (hash.clone(), password.to_vec());
        // The work holds the worker, as it goes on when the visitor hangs up.
        let work = background::run(move || (password::fits(&its_hash, &its_password), worker));
        let (is_right, _) = work.await?;
        if is_right {
            let mut remembered = self.remembered.write();
            remembered.retain(|_, (_, at)| at.elapsed() < REMEMBERED_FOR);
            remembered.insert(
                hash.text.clone(),
                (digest(&SHA256, password), Instant::now()),
            );
        }
        drop(turn);
        Some(is_right)
    }

    fn queue(&self, route: &str) -> Option<Arc<Semaphore>> {
        let mut turns = self.turns.lock();
        turns.retain(|_, turn| Arc::strong_count(turn) > 1);
        let turn = turns
            .entry(route.into())
            .or_insert_with(|| Arc::new(Semaphore::new(1)));
        (Arc::strong_count(turn) <= MOST_WAITING).then(|| turn.clone())
    }
}

/// `user:password`.
fn decode(headers: &HeaderMap) -> Option<Vec<u8>> {
    let header = headers.get(AUTHORIZATION)?.as_bytes();
    let (scheme, encoded) = header.split_at_checked("Basic ".len())?;
    if !scheme.eq_ignore_ascii_case(b"Basic ") {
        return None;
    }
    BASE64.decode(encoded.trim_ascii()).ok()
}

fn find<'a>(basic: &'a Basic, credentials: &'a [u8]) -> Option<(&'a PasswordHash, &'a [u8])> {
    let mut parts = credentials.splitn(2, |byte| *byte == b':');
    let (user, password) = parts.next().zip(parts.next())?;
    let hash = basic.users.get(str::from_utf8(user).ok()?)?;
    (password.len() <= LONGEST_PASSWORD).then_some((hash, password))
}
