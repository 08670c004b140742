//! Runs slow work on a thread that gives way to the serving threads, also on their own core.

use std::thread;

use tokio::sync::oneshot;

/// `None` if no thread can be started, or the work panics.
pub async fn run<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    let (done, outcome) = oneshot::channel();
    // Not one of a pool, since a priority cannot be raised again.
    let thread = thread::Builder::new().name("background".to_owned());
    let started = thread.spawn(move || {
        #[cfg(target_os = "linux")]
        give_way();
        done.send(work()).ok();
    });
    started.ok()?;
    outcome.await.ok()
}

/// A nice value is not enough: a serving thread that wakes would wait for the end of this one's time slice.
#[cfg(target_os = "linux")]
fn give_way() {
    use thread_priority::{NormalThreadSchedulePolicy, ThreadPriority, ThreadSchedulePolicy};

    let idle = ThreadSchedulePolicy::Normal(NormalThreadSchedulePolicy::Idle);
    let thread = thread_priority::thread_native_id();
    // If that is refused, the work is still done.
    thread_priority::set_thread_priority_and_policy(thread, ThreadPriority::Min, idle).ok();
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use thread_priority::{
        NormalThreadSchedulePolicy::Idle, ThreadSchedulePolicy::Normal, thread_schedule_policy,
    };

    #[tokio::test]
    async fn only_the_work_has_the_lowest_priority() {
        let policy = || thread_schedule_policy().unwrap();
        let before = policy();
        assert_eq!(super::run(policy).await, Some(Normal(Idle)));
        assert_eq!(policy(), before);
    }
}
