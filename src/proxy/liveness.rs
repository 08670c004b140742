//! Tells whether the threads that serve requests still run their tasks.

use std::time::Duration;

use futures::future::join_all;
use parking_lot::Mutex;
use tokio::{runtime::Handle, time::timeout};

/// Less than the probe's own timeout, so that the kubelet's event has our reason.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Liveness(Mutex<Vec<Handle>>);

impl Liveness {
    pub fn watch(&self, runtime: Handle) {
        self.0.lock().push(runtime);
    }

    /// There is no thread before the first table, and one that has drained cancels the task at once.
    /// Both are alive.
    pub async fn is_alive(&self) -> bool {
        let turns = join_all(self.0.lock().iter().map(|runtime| runtime.spawn(async {})));
        timeout(PATIENCE, turns).await.is_ok()
    }
}

#[cfg(test)]
mod tests {
    use tokio::runtime::Builder;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_a_thread_that_runs_no_tasks_is_dead() {
        let liveness = Liveness::default();
        assert!(liveness.is_alive().await, "before the first thread");

        liveness.watch(Handle::current());
        assert!(liveness.is_alive().await, "while it serves");

        let stuck = Builder::new_current_thread().build().unwrap();
        liveness.watch(stuck.handle().clone());
        assert!(!liveness.is_alive().await, "while another is stuck");

        stuck.shutdown_background();
        assert!(liveness.is_alive().await, "once that has ended");
    }
}
