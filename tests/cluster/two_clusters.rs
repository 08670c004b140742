//! Two API servers and one Cloudflare account.

use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::Value;
use testbed::{Daemon, World};

use crate::world;

pub struct TwoClusters {
    /// Only its cluster is used.
    pub second: World,
    pub first: World,
    _turn: MutexGuard<'static, ()>,
}

impl TwoClusters {
    pub fn new() -> Self {
        // Tests that each held one cluster and waited for another could empty the pool.
        static TURN: Mutex<()> = Mutex::new(());
        Self {
            _turn: TURN.lock().unwrap_or_else(PoisonError::into_inner),
            first: world(),
            second: world(),
        }
    }

    pub fn start_second(
        &self,
        objects: impl IntoIterator<Item = Value>,
        settings: &[(&str, &str)],
    ) -> Daemon {
        let url = self.first.cloudflare.url();
        self.second
            .up_with(objects, &[settings, &[("CF_API_BASE_URL", &url)]].concat())
    }
}
