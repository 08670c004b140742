//! Picks a visitor's pod. All connectors pick alike, from the table alone.

use std::{
    cmp::Reverse,
    time::{Duration, SystemTime},
};

use aws_lc_rs::digest::{SHA256, digest};
use http::{HeaderMap, HeaderValue, header::SET_COOKIE};

use super::values::{Values, cookies};
use crate::routing::{
    Backend, Scheme,
    affinity::{Affinity, AffinityKey, Carrier, Pod},
};

/// Before the Service is dialled.
const MOST_TRIES: usize = 3;

/// One request's place in an affinity.
pub struct Session<'a> {
    affinity: &'a Affinity,
    /// The pod that the visitor has been given.
    pub known: Option<&'a Pod>,
    /// It puts the pods in an order of its own.
    seed: u64,
    scheme: Scheme,
}

impl<'a> Session<'a> {
    pub fn new(affinity: &'a Affinity, values: Values<'_>) -> Self {
        let pod_of = |value: &[u8]| {
            let token = token(str::from_utf8(value).ok()?)?;
            affinity.pods.iter().find(|pod| pod.token == token)
        };
        let (known, seed) = match &affinity.key {
            AffinityKey::Hash(template) => (None, hash(&values.text(template))),
            AffinityKey::Session { carrier, .. } => {
                let known = match carrier {
                    Carrier::Cookie { name, .. } => cookies(values.headers, name).find_map(pod_of),
                    Carrier::Header(name) => values
                        .headers
                        .get(&**name)
                        .and_then(|it| pod_of(it.as_bytes())),
                };
                (known, fastrand::u64(..))
            }
        };
        Self {
            affinity,
            known,
            seed,
            scheme: values.visit.scheme,
        }
    }

    /// In the order to try them. A pod that comes or goes moves only its own visitors (rendezvous hashing).
    pub fn pods(&self, backend: &Backend) -> Vec<&'a Pod> {
        let all = self.affinity.pods.iter();
        let mut pods: Vec<&Pod> = all.filter(|pod| pod.backend == backend.name).collect();
        pods.sort_by_key(|pod| {
            let is_new = Some(*pod) != self.known;
            (is_new, Reverse(mix(self.seed ^ pod.token)))
        });
        pods.truncate(MOST_TRIES);
        pods
    }

    /// Gives the visitor the pod that has answered, unless they have it.
    pub fn remember(&self, pod: &Pod, response: &mut HeaderMap) {
        let AffinityKey::Session { carrier, lifetime } = &self.affinity.key else {
            return;
        };
        if self.known == Some(pod) {
            return;
        }
        let end = lifetime.map(|it| format!("-{:x}", now().saturating_add(it).as_secs()));
        let value = format!("{:016x}{}", pod.token, end.unwrap_or_default());
        let (name, value) = match carrier {
            Carrier::Header(name) => ((**name).clone(), value),
            Carrier::Cookie { name, attributes } => {
                let mut cookie = format!("{name}={value}{attributes}; HttpOnly");
                if self.scheme == Scheme::Https {
                    cookie.push_str("; Secure");
                }
                (SET_COOKIE, cookie)
            }
        };
        if let Ok(value) = HeaderValue::try_from(value) {
            response.append(name, value);
        }
    }
}

/// `None` once the session has ended.
fn token(value: &str) -> Option<u64> {
    let mut numbers = value.split('-').map(|it| u64::from_str_radix(it, 16));
    let token = numbers.next()?.ok()?;
    let end = numbers.next().unwrap_or(Ok(u64::MAX)).ok()?;
    (now().as_secs() < end).then_some(token)
}

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

fn hash(value: &[u8]) -> u64 {
    let sum = digest(&SHA256, value);
    sum.as_ref()
        .first_chunk()
        .copied()
        .map_or(0, u64::from_be_bytes)
}

/// The last step of SplitMix64. Unlike a library's hasher, it is the same in every release.
fn mix(number: u64) -> u64 {
    let number = (number ^ (number >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let number = (number ^ (number >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    number ^ (number >> 31)
}
