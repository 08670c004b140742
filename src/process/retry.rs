//! Exponential back-off with jitter.

use std::time::Duration;

use tokio::time::Instant;

const FIRST: Duration = Duration::from_millis(500);
const LONGEST: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, Default)]
pub struct Retry {
    failures: u32,
    not_before: Option<Instant>,
}

impl Retry {
    /// Notes a failure, and returns how long to wait.
    pub fn fail(&mut self) -> Duration {
        let doubled = FIRST
            .saturating_mul(2u32.saturating_pow(self.failures))
            .min(LONGEST.mul_f64(0.8));
        let delay = doubled.mul_f64(1.0 + fastrand::f64() / 4.0);
        self.failures = self.failures.saturating_add(1);
        self.not_before = Some(Instant::now() + delay);
        delay
    }

    pub fn reset(&mut self) {
        *self = Self::default();
    }

    /// The end of the wait, while it lasts.
    pub fn waiting_until(&self) -> Option<Instant> {
        self.not_before.filter(|end| *end > Instant::now())
    }

    pub fn is_due(&self) -> bool {
        self.waiting_until().is_none()
    }
}

/// Sleeps until `end`, or for ever.
pub async fn sleep_until(end: Option<Instant>) {
    match end {
        Some(end) => tokio::time::sleep_until(end).await,
        None => std::future::pending().await,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_grow_from_half_a_second_to_a_minute() {
        let mut retry = Retry::default();
        let waits: Vec<_> = (0..100).map(|_| retry.fail()).collect();
        assert!(waits[0] >= FIRST && waits[0] < FIRST * 2);
        assert!(waits[..7].is_sorted());
        assert!(
            waits[7..]
                .iter()
                .all(|wait| (LONGEST / 2..=LONGEST).contains(wait))
        );
    }
}
