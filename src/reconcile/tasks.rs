//! The tasks: one for each tunnel, and for each account one each for its records, Access applications and private routes.
//! Each works toward the newest goal, so that none waits for another.

use std::sync::Arc;

use tokio::time::Instant;

use super::{
    access, dns,
    gateway::{Reports, Steps},
    private,
    task::{Shared, TaskSet},
    tunnel::apply::{TunnelSync, rechecks},
};

pub struct Tasks {
    shared: Arc<Shared>,
    tunnels: TaskSet<TunnelSync>,
    accounts: TaskSet<dns::State>,
    access: TaskSet<access::State>,
    private: TaskSet<private::State>,
    /// Until when a former leader's write may land, if there was one.
    handover_ends: Option<Instant>,
}

impl Tasks {
    pub fn new(shared: Shared) -> Self {
        let shared = Arc::new(shared);
        Self {
            tunnels: TaskSet::new(shared.clone()),
            accounts: TaskSet::new(shared.clone()),
            access: TaskSet::new(shared.clone()),
            private: TaskSet::new(shared.clone()),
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
        let is_handover = self.is_handover();
        let metrics = self.shared.metrics.clone();
        self.tunnels.assign(&steps.tunnels, since, |key| {
            let (key, metrics) = (key.clone(), metrics.clone());
            move || TunnelSync::new(key, &metrics, is_handover)
        });
        self.accounts.assign(&steps.accounts, None, |_| {
            let failovers = metrics.failovers.clone();
            move || dns::State::counting(failovers)
        });
        self.access
            .assign(&steps.access, None, |_| access::State::default);
        self.private
            .assign(&steps.private, None, |_| private::State::default);
    }

    pub fn reports(&self) -> Reports {
        Reports {
            tunnels: self.tunnels.reports(),
            accounts: self.accounts.reports(),
            access: self.access.reports(),
            private: self.private.reports(),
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
            self.access.finish(),
            self.private.finish()
        );
        let reports = self.tunnels.reports();
        !self.is_handover() && !reports.values().any(|report| report.fears_late_write)
    }

    fn is_handover(&self) -> bool {
        self.handover_ends.is_some_and(|end| Instant::now() < end)
    }
}
