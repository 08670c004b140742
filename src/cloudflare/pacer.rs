//! Keeps one token's calls inside the rate limit. Going over it blocks all of the token's calls for five minutes.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::{
    sync::MutexGuard,
    time::{Instant, sleep_until},
};

use crate::process::retry::Retry;

/// Cloudflare allows a user 1,200 calls in this time.
const WINDOW: Duration = Duration::from_secs(300);
/// Leaves room for the dashboard, and for turns that are taken on credit.
const SAFE_CALLS: f64 = 1000.0;
/// A bound on what a broken proxy's `Retry-After` can cost.
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

/// Routine calls leave one in this many of the burst to pressing ones.
const RESERVED_SHARE: u32 = 5;
/// For how many turns a routine call yields to pressing ones.
const MOST_YIELDS: u32 = 2;

/// How fast one token may call.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    /// The time between calls, once the burst is spent.
    pub interval: Duration,
    pub burst: u32,
}

impl Pace {
    /// For a pace that may reach Cloudflare's limit. It is obeyed, as an account's can be higher.
    pub fn warning(self) -> Option<String> {
        let calls = f64::from(self.burst) + WINDOW.div_duration_f64(self.interval);
        (calls > SAFE_CALLS).then(|| {
            format!(
                "CF_API_BURST and CF_API_RATE allow {calls:.0} calls in five minutes, and past 1200 \
                 Cloudflare blocks the token for five minutes; lower them to allow {SAFE_CALLS} or fewer"
            )
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Urgency {
    /// Someone waits for it.
    Pressing,
    /// A check for drift.
    Routine,
}

pub struct Pacer {
    pace: Pace,
    /// Its lock is fair.
    queue: tokio::sync::Mutex<()>,
    /// Routine calls join the queue one at a time, so that a pressing one waits behind one at most.
    routine: tokio::sync::Mutex<()>,
    /// When the calls so far would have ended at the steady rate.
    paid_until: Mutex<Instant>,
    pause: Mutex<Pause>,
}

struct Pause {
    until: Instant,
    /// For a 429 that does not say how long to wait.
    guess: Retry,
}

impl Pacer {
    pub fn new(pace: Pace) -> Self {
        let now = Instant::now();
        Self {
            pace,
            queue: tokio::sync::Mutex::default(),
            routine: tokio::sync::Mutex::default(),
            paid_until: now.into(),
            pause: Mutex::new(Pause {
                until: now,
                guess: Retry::default(),
            }),
        }
    }

    /// Waits until one more call may be made, and counts it.
    pub async fn take_turn(&self, urgency: Urgency) {
        let _next = match urgency {
            Urgency::Routine => Some(self.yield_to_pressing().await),
            Urgency::Pressing => None,
        };
        let _first = self.queue.lock().await;
        while let Some(until) = self.paused_until().or_else(|| self.spent_until(0)) {
            sleep_until(until).await;
        }
        self.count_call();
    }

    async fn yield_to_pressing(&self) -> MutexGuard<'_, ()> {
        let next = self.routine.lock().await;
        let latest = Instant::now() + self.pace.interval * MOST_YIELDS;
        while Instant::now() < latest
            && let Some(until) = self.spent_until(self.pace.burst / RESERVED_SHARE)
        {
            sleep_until(until.min(latest)).await;
        }
        next
    }

    /// Counts a call, whether or not it has waited.
    pub fn count_call(&self) {
        let mut paid_until = self.paid_until.lock();
        *paid_until = (*paid_until).max(Instant::now()) + self.pace.interval;
    }

    fn spent_until(&self, reserve: u32) -> Option<Instant> {
        let now = Instant::now();
        let ahead = self.paid_until.lock().saturating_duration_since(now);
        let wait =
            ahead.saturating_sub(self.pace.interval * self.pace.burst.saturating_sub(1 + reserve));
        (!wait.is_zero()).then(|| now + wait)
    }

    pub async fn wait_out_pause(&self) {
        while let Some(until) = self.paused_until() {
            sleep_until(until).await;
        }
    }

    pub fn paused_until(&self) -> Option<Instant> {
        Some(self.pause.lock().until).filter(|until| *until > Instant::now())
    }

    pub fn rate_limited(&self, retry_after: Option<Duration>) {
        let mut pause = self.pause.lock();
        let wait = retry_after
            .unwrap_or_else(|| pause.guess.fail())
            .min(LONGEST_PAUSE);
        pause.until = pause.until.max(Instant::now() + wait);
    }

    pub fn let_through(&self) {
        self.pause.lock().guess.reset();
    }
}

#[cfg(test)]
mod tests {
    use futures::future::join_all;
    use tokio::time::sleep;

    use super::*;

    fn pacer(burst: u32) -> Pacer {
        Pacer::new(Pace {
            interval: Duration::from_secs(1),
            burst,
        })
    }

    #[tokio::test(start_paused = true)]
    async fn a_call_on_credit_delays_one_that_is_already_waiting() {
        let (pacer, start) = (pacer(1), Instant::now());
        pacer.take_turn(Urgency::Pressing).await;
        tokio::join!(pacer.take_turn(Urgency::Pressing), async {
            pacer.count_call()
        });
        assert_eq!(start.elapsed().as_secs(), 2);
    }

    #[tokio::test(start_paused = true)]
    async fn a_pressing_call_waits_behind_one_routine_call_at_most() {
        let (pacer, start) = (pacer(1), Instant::now());
        pacer.count_call();
        let routine = join_all((0..20).map(|_| pacer.take_turn(Urgency::Routine)));
        let pressing = async {
            pacer.take_turn(Urgency::Pressing).await;
            start.elapsed().as_secs()
        };
        assert_eq!(tokio::join!(routine, pressing).1, 1);
    }

    #[tokio::test(start_paused = true)]
    async fn routine_calls_leave_a_fifth_of_the_burst_to_pressing_ones() {
        let (pacer, start) = (pacer(20), Instant::now());
        let routine = join_all((0..50).map(|_| pacer.take_turn(Urgency::Routine)));
        let pressing = async {
            sleep(Duration::from_millis(10_500)).await;
            join_all((0..4).map(|_| pacer.take_turn(Urgency::Pressing))).await;
            start.elapsed().as_millis()
        };
        assert_eq!(tokio::join!(routine, pressing).1, 10_500);
    }

    #[tokio::test(start_paused = true)]
    async fn a_routine_call_gets_its_turn_among_endless_pressing_ones() {
        let (pacer, start) = (pacer(1), Instant::now());
        let pressing = async {
            loop {
                pacer.take_turn(Urgency::Pressing).await;
            }
        };
        tokio::select! {
            biased;
            () = pressing => {}
            () = pacer.take_turn(Urgency::Routine) => assert!(start.elapsed().as_secs() <= 5),
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_burst_of_five_then_the_steady_rate_and_no_call_during_a_pause() {
        let (pacer, start) = (pacer(5), Instant::now());
        let mut seconds = Vec::new();
        for call in 0..9 {
            if call == 7 {
                pacer.rate_limited(Some(Duration::from_secs(30)));
            }
            pacer.take_turn(Urgency::Pressing).await;
            seconds.push(start.elapsed().as_secs());
        }
        assert_eq!(seconds, [0, 0, 0, 0, 0, 1, 2, 32, 32]);
    }
}
