//! Whether this process may write. Leadership is a claim with an expiry, checked before each write, so that a leader
//! which is cut off from the cluster stops by itself.

use tokio::{sync::watch, time::Instant};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tenure {
    Standby,
    Until(Instant),
    /// There is no election.
    Uncontested,
}

impl Tenure {
    pub fn holds(self) -> bool {
        match self {
            Self::Standby => false,
            Self::Until(expiry) => Instant::now() < expiry,
            Self::Uncontested => true,
        }
    }
}

pub type Leadership = watch::Receiver<Tenure>;
