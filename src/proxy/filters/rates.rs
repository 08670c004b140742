//! The state of all rate limits, in bounded memory.

use std::{mem, sync::Arc, time::Duration};

use foldhash::HashMap;
use governor::{
    Quota, RateLimiter,
    clock::{Clock, MonotonicClock},
    nanos::Nanos,
    state::StateStore,
};
use parking_lot::{Mutex, RwLock};

use crate::routing::limit::Rate;

const SHARDS: usize = 16;
/// What fits a table of 2^15 slots. All shards then take 17 MiB, and remember at least the last 450,000 clients.
const GENERATION: usize = 28_672;

#[derive(Default)]
pub struct Rates {
    limiters: RwLock<HashMap<Rate, RateLimiter<u64, Clients, MonotonicClock>>>,
    clients: Clients,
}

#[derive(Clone, Default)]
struct Clients(Arc<[Mutex<Shard>; SHARDS]>);

/// When `recent` is full it becomes `earlier`, and whoever was not seen meanwhile is forgotten.
#[derive(Default)]
struct Shard {
    recent: HashMap<u64, Nanos>,
    earlier: HashMap<u64, Nanos>,
}

impl Rates {
    /// Fails with the time until a request would pass.
    pub fn take(&self, rate: &Rate, key: u64) -> Result<(), Duration> {
        let check = |limiter: &RateLimiter<u64, Clients, MonotonicClock>| {
            limiter
                .check_key(&key)
                .map_err(|later| later.wait_time_from(MonotonicClock.now()))
        };
        if let Some(limiter) = self.limiters.read().get(rate) {
            return check(limiter);
        }
        let Some(quota) = Quota::with_period(rate.per / rate.requests.get()) else {
            return Ok(());
        };
        let new = || {
            RateLimiter::new(
                quota.allow_burst(rate.burst),
                self.clients.clone(),
                MonotonicClock,
            )
        };
        check(self.limiters.write().entry(*rate).or_insert_with(new))
    }
}

impl StateStore for Clients {
    type Key = u64;

    fn measure_and_replace<T, F, E>(&self, key: &u64, decide: F) -> Result<T, E>
    where
        F: Fn(Option<Nanos>) -> Result<(T, Nanos), E>,
    {
        let mut shard = self.0[*key as usize % SHARDS].lock();
        let last = shard
            .recent
            .get(key)
            .or_else(|| shard.earlier.get(key))
            .copied();
        let decision = decide(last);
        // One who is refused stays known too.
        if let Some(state) = decision.as_ref().map_or(last, |(_, next)| Some(*next)) {
            shard.put(*key, state);
        }
        decision.map(|(outcome, _)| outcome)
    }
}

impl Shard {
    fn put(&mut self, key: u64, state: Nanos) {
        if self.recent.len() == GENERATION {
            mem::swap(&mut self.recent, &mut self.earlier);
            self.recent.clear();
        }
        self.recent.insert(key, state);
    }
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroU32;

    use super::*;

    #[test]
    fn a_flood_of_clients_takes_bounded_room_and_frees_nobody_who_keeps_asking() {
        let (rates, one) = (Rates::default(), NonZeroU32::MIN);
        let rate = Rate {
            requests: one,
            per: Duration::from_secs(3600),
            burst: one,
        };
        assert_eq!(rates.take(&rate, 0), Ok(()));
        for other in 1..4 * GENERATION {
            assert_eq!(rates.take(&rate, (other * SHARDS) as u64), Ok(()));
            assert!(other % 10_000 != 0 || rates.take(&rate, 0).is_err());
        }
        let shard = rates.clients.0[0].lock();
        assert_eq!(
            shard.recent.capacity() + shard.earlier.capacity(),
            2 * GENERATION
        );
    }
}
