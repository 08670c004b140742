//! Limits on one client's requests. Each connector counts by itself.

use std::{hash::BuildHasher, mem, net::IpAddr, sync::Arc, time::Duration};

use foldhash::{HashMap, quality::RandomState};
use http::{HeaderMap, Request, Response, StatusCode, header::RETRY_AFTER};
use http_body_util::{BodyExt, Limited};
use hyper::body::Body as _;
use ipnet::IpNet;
use parking_lot::Mutex;

use super::rates::Rates;
use crate::{
    proxy::{answer, body::Body, values::client_address},
    routing::limit::{Limit, Meter},
};

type InFlight = Arc<Mutex<HashMap<u64, u32>>>;

/// All threads share it.
#[derive(Default)]
pub struct Limiter {
    /// Seeded at random, so that nobody can aim at another's count.
    hasher: RandomState,
    rates: Rates,
    in_flight: InFlight,
}

/// A request counts as in flight until this is dropped.
pub struct Seat(InFlight, u64);

impl Limiter {
    pub fn admit(
        &self,
        limit: &Limit,
        request: &mut Request<Body>,
    ) -> Result<Option<Seat>, Box<Response<Body>>> {
        match limit {
            Limit::Body(most) => limit_body(*most, request).map(|()| None),
            Limit::Rate(rate, meter) => {
                let Some(client) = client(meter, request.headers()) else {
                    return Ok(None);
                };
                let key = self.hasher.hash_one((&meter.owner, rate, client));
                let taken = self.rates.take(rate, key);
                taken.map(|()| None).map_err(|wait| refusal(meter, wait))
            }
            Limit::Concurrency(most, meter) => {
                let Some(client) = client(meter, request.headers()) else {
                    return Ok(None);
                };
                let seat = self.seat(*most, self.hasher.hash_one((&meter.owner, client)));
                seat.map(Some).ok_or_else(|| refusal(meter, Duration::ZERO))
            }
        }
    }

    fn seat(&self, most: u32, key: u64) -> Option<Seat> {
        let mut in_flight = self.in_flight.lock();
        let count = in_flight.entry(key).or_default();
        (*count < most).then(|| {
            *count += 1;
            Seat(self.in_flight.clone(), key)
        })
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut in_flight = self.0.lock();
        match in_flight.get_mut(&self.1) {
            Some(count @ 2..) => *count -= 1,
            _ => drop(in_flight.remove(&self.1)),
        }
    }
}

/// `None` if it is exempt. One IPv6 client has a whole /64, and all with no address count as one.
fn client(meter: &Meter, headers: &HeaderMap) -> Option<IpNet> {
    match client_address(headers) {
        Some(address) if meter.exempt.iter().any(|range| range.contains(&address)) => None,
        Some(address @ IpAddr::V4(_)) => Some(address.into()),
        Some(address @ IpAddr::V6(_)) => Some(IpNet::new_assert(address, 64).trunc()),
        None => Some(IpNet::default()),
    }
}

fn refusal(meter: &Meter, wait: Duration) -> Box<Response<Body>> {
    let mut refusal = answer::refusal(answer::status(meter.status));
    refusal
        .headers_mut()
        .insert(RETRY_AFTER, (wait.as_secs() + 1).into());
    Box::new(refusal)
}

/// A body of no stated length fails where it passes the limit.
fn limit_body(most: u64, request: &mut Request<Body>) -> Result<(), Box<Response<Body>>> {
    let body = request.body_mut();
    match body.size_hint().exact() {
        Some(length) if length > most => {
            return Err(Box::new(answer::refusal(StatusCode::PAYLOAD_TOO_LARGE)));
        }
        Some(_) => {}
        None => {
            let most = most.try_into().unwrap_or(usize::MAX);
            *body = Limited::new(mem::take(body), most).boxed_unsync();
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroU32;

    use super::*;
    use crate::{proxy::body, routing::limit::Rate};

    fn meter(owner: &str) -> Meter {
        Meter {
            owner: owner.into(),
            exempt: vec!["192.0.2.0/24".parse().unwrap()],
            status: 429,
        }
    }

    fn from(address: &str) -> Request<Body> {
        let request = Request::builder().header("cf-connecting-ip", address);
        request.body(body::empty()).unwrap()
    }

    #[test]
    fn a_rate_is_counted_for_each_owner_and_client() {
        let (limiter, one) = (Limiter::default(), NonZeroU32::MIN);
        let rate = Rate {
            requests: one,
            per: Duration::from_secs(3600),
            burst: one,
        };
        for (owner, address, passes) in [
            ("a", "203.0.113.1", true),
            ("a", "203.0.113.1", false),
            ("a", "::ffff:203.0.113.1", false),
            ("b", "203.0.113.1", true),
            ("a", "203.0.113.2", true),
            ("a", "2001:db8::1", true),
            ("a", "2001:db8::2", false),
            ("a", "2001:db8:0:1::1", true),
            ("a", "192.0.2.1", true),
            ("a", "192.0.2.1", true),
            ("a", "nonsense", true),
            ("a", "other nonsense", false),
        ] {
            let verdict = limiter.admit(&Limit::Rate(rate, meter(owner)), &mut from(address));
            assert_eq!(verdict.is_ok(), passes, "{owner} {address}");
        }
    }

    #[test]
    fn a_request_that_ends_makes_room_and_leaves_nothing_behind() {
        let (limiter, limit) = (Limiter::default(), Limit::Concurrency(2, meter("a")));
        let enter = || limiter.admit(&limit, &mut from("203.0.113.1")).ok();
        let mut seats = vec![enter().unwrap(), enter().unwrap()];
        assert!(enter().is_none());
        seats.pop();
        assert!(enter().is_some());
        seats.clear();
        assert!(limiter.in_flight.lock().is_empty());
    }
}
