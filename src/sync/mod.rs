//! Carries out what `lifecycle` decides about Cloudflare, and decides nothing itself.
//!
//! Each tunnel has a task, and each account one for its records and one for its Access applications. A task makes
//! one call at a time and always works toward the
//! newest goal, so that none waits for another.

mod access;
mod account;
mod fleet;
mod log;
mod rechecks;
mod task;
mod troubles;
mod tunnel;

use std::{sync::Arc, time::Duration};

use tokio::{sync::Notify, time::Instant};

use self::{access::AccessSync, account::AccountSync, fleet::Fleet, tunnel::TunnelSync};
use crate::{
    cloudflare::Client,
    leadership::Leadership,
    lifecycle::{Reports, Steps},
    telemetry::Metrics,
};

pub struct Shared {
    pub client: Arc<Client>,
    pub metrics: Arc<Metrics>,
    pub leadership: Leadership,
    pub resync_interval: Duration,
    pub dry_run: bool,
    /// Rings when a report has changed.
    pub news: Notify,
}

pub struct Tasks {
    shared: Arc<Shared>,
    tunnels: Fleet<TunnelSync>,
    accounts: Fleet<AccountSync>,
    access: Fleet<AccessSync>,
    /// Until when a former leader's write may land, if there was one.
    handover_ends: Option<Instant>,
}

impl Tasks {
    pub fn new(shared: Shared) -> Self {
        let shared = Arc::new(shared);
        Self {
            tunnels: Fleet::new(shared.clone()),
            accounts: Fleet::new(shared.clone()),
            access: Fleet::new(shared.clone()),
            handover_ends: None,
            shared,
        }
    }

    /// Stops every task, since what it knows does not hold in another term.
    pub fn change_term(&mut self) {
        self.assign(&Steps::default(), None);
        let follows_another = self.shared.leadership.borrow().follows_another();
        self.handover_ends = follows_another.then(|| Instant::now() + rechecks::HANDOVER);
    }

    /// `since` is when the oldest change came that led to these steps.
    pub fn assign(&mut self, steps: &Steps<'_>, since: Option<Instant>) {
        let is_handover = self.handover_ends.is_some_and(|end| Instant::now() < end);
        let metrics = self.shared.metrics.clone();
        self.tunnels.assign(&steps.tunnels, since, |key| {
            let (key, metrics) = (key.clone(), metrics.clone());
            move || TunnelSync::new(key, &metrics, is_handover)
        });
        self.accounts
            .assign(&steps.accounts, None, |_| AccountSync::default);
        self.access
            .assign(&steps.access, None, |_| AccessSync::default);
    }

    pub fn reports(&self) -> Reports {
        Reports {
            tunnels: self.tunnels.reports(),
            accounts: self.accounts.reports(),
            access: self.access.reports(),
        }
    }

    pub async fn news(&self) {
        self.shared.news.notified().await;
    }

    /// Stops every task, and waits for the writes in flight. Returns whether none can still land.
    pub async fn finish(&mut self) -> bool {
        tokio::join!(
            self.tunnels.finish(),
            self.accounts.finish(),
            self.access.finish()
        );
        let is_handover = self.handover_ends.is_some_and(|end| Instant::now() < end);
        !is_handover
            && !self
                .tunnels
                .reports()
                .values()
                .any(|report| report.fears_late_write)
    }
}
