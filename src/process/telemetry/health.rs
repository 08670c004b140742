//! What the probes answer.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// The loop turns every 30 s even at rest.
const STUCK_AFTER: Duration = Duration::from_secs(120);

pub struct Health {
    last_turn: Mutex<Instant>,
    missing: Mutex<Vec<String>>,
}

impl Default for Health {
    fn default() -> Self {
        Self {
            last_turn: Instant::now().into(),
            missing: vec!["starting".to_owned()].into(),
        }
    }
}

impl Health {
    pub fn beat(&self) {
        *self.last_turn.lock() = Instant::now();
    }

    /// One line for each cache that has not been filled yet.
    pub fn set_missing(&self, missing: Vec<String>) {
        *self.missing.lock() = missing;
    }

    pub fn liveness(&self) -> Result<(), String> {
        let idle = self.last_turn.lock().elapsed();
        if idle < STUCK_AFTER {
            Ok(())
        } else {
            Err(format!("the loop has not turned for {} s", idle.as_secs()))
        }
    }

    pub fn readiness(&self) -> Result<(), String> {
        let missing = self.missing.lock();
        if missing.is_empty() {
            Ok(())
        } else {
            Err(missing.join("\n"))
        }
    }
}
