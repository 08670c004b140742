//! Starts, feeds and stops the tasks of one kind.

use std::{collections::BTreeMap, sync::Arc};

use tokio::{sync::watch, task::JoinHandle, time::Instant};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::{
    machine::{Assignment, Job, Machine},
    run::{Shared, Task},
};

pub struct TaskSet<M: Machine> {
    shared: Arc<Shared>,
    members: BTreeMap<M::Key, Member<M>>,
}

struct Member<M: Machine> {
    jobs: watch::Sender<Job<M::Goal>>,
    report: watch::Receiver<M::Report>,
    stop: CancellationToken,
    handle: JoinHandle<()>,
    /// Its subject is no longer in use, so what it knew no longer counts.
    is_retired: bool,
}

impl<M: Machine> TaskSet<M> {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self {
            shared,
            members: BTreeMap::new(),
        }
    }

    /// A key without an assignment has no task, but keeps its last report.
    pub fn assign<B: FnOnce() -> M + Send + 'static>(
        &mut self,
        assignments: &BTreeMap<M::Key, Option<Assignment<M::Goal>>>,
        since: Option<Instant>,
        builder: impl Fn(&M::Key) -> B,
    ) {
        self.members.retain(|key, member| {
            member.is_retired |= !assignments.contains_key(key);
            if assignments.get(key).is_none_or(Option::is_none) {
                member.stop.cancel();
            }
            !(member.is_retired && member.handle.is_finished())
        });
        for (key, assignment) in assignments {
            let Some(assignment) = assignment else {
                continue;
            };
            match self
                .members
                .get(key)
                .filter(|member| !member.stop.is_cancelled())
            {
                Some(member) => drop(
                    member
                        .jobs
                        .send_if_modified(|job| job.update(assignment, since)),
                ),
                None => self.start(key, Job::new(assignment, since), builder(key)),
            }
        }
    }

    fn start(
        &mut self,
        key: &M::Key,
        job: Job<M::Goal>,
        build: impl FnOnce() -> M + Send + 'static,
    ) {
        let predecessor = self.members.remove(key).map(|member| member.handle);
        let (jobs, inbox) = watch::channel(job);
        let (outbox, report) = watch::channel(M::Report::default());
        let stop = CancellationToken::new();
        let (shared, own_stop) = (self.shared.clone(), stop.clone());
        let work = async move {
            // It may still have a write in flight.
            if let Some(predecessor) = predecessor {
                predecessor.await.ok();
            }
            Task::new(build(), shared, own_stop, inbox)
                .run(outbox)
                .await;
        };
        let handle = tokio::spawn(work.instrument(M::span(key)));
        self.members.insert(
            key.clone(),
            Member {
                jobs,
                report,
                stop,
                handle,
                is_retired: false,
            },
        );
    }

    pub fn reports(&self) -> BTreeMap<M::Key, M::Report> {
        let current = self.members.iter().filter(|(_, member)| !member.is_retired);
        current
            .map(|(key, member)| (key.clone(), member.report.borrow().clone()))
            .collect()
    }

    pub async fn finish(&mut self) {
        self.members
            .values()
            .for_each(|member| member.stop.cancel());
        for member in self.members.values_mut() {
            (&mut member.handle).await.ok();
        }
    }
}
