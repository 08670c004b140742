//! Whether this process may write. Leadership is a claim with an expiry, checked before each write, so that a leader
//! which is cut off from the cluster stops by itself.

use tokio::{sync::watch, time::Instant};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tenure {
    Standby,
    Elected {
        until: Instant,
        follows_another: bool,
    },
    /// There is no election.
    Uncontested,
}

impl Tenure {
    pub fn holds(self) -> bool {
        match self {
            Self::Standby => false,
            Self::Elected { until, .. } => Instant::now() < until,
            Self::Uncontested => true,
        }
    }

    /// Whether a former holder's write may yet land, as it did not leave with all of them answered.
    pub fn follows_another(self) -> bool {
        matches!(
            self,
            Self::Elected {
                follows_another: true,
                ..
            }
        )
    }
}

pub type Leadership = watch::Receiver<Tenure>;
