//! Makes the calls of an account's machine, and turns their answers into its events.

use tokio::time::Instant;
use tracing::Span;

use super::{
    goal::Goal,
    plan::{Call, Report, RetryKey, decide},
    state::{Event, State},
};
use crate::{
    api::finding::Problem,
    cloudflare::{
        Error, ErrorKind, Session, Urgency,
        networks::{ROUTE_RIGHT, Route},
    },
    reconcile::task::{Backoffs, Effect, Failure, Job, Machine, Mode, Notice},
};

impl Machine for State {
    type Key = String;
    type Goal = Goal;
    type Report = Report;
    type RetryKey = RetryKey;
    type Call = Call;

    fn span(_: &String) -> Span {
        tracing::error_span!("private")
    }

    fn decide(
        &mut self,
        job: &Job<Goal>,
        backoffs: &mut Backoffs<RetryKey>,
    ) -> (Vec<(RetryKey, Call)>, Report) {
        if self.conflicts.take_due(Instant::now()).is_some() {
            self.observe(Event::Invalidated);
        }
        let steps = decide(self, &job.goal, &backoffs.problems);
        let routes = steps.report.routes.iter();
        let in_conflict = routes.filter(|(_, state)| state.is_in_conflict());
        let targets = in_conflict.map(|(target, _)| target.clone()).collect();
        self.conflicts.note(targets, Instant::now());
        (steps.calls, steps.report)
    }

    async fn perform(
        &mut self,
        session: &Session,
        _: &Goal,
        call: Call,
    ) -> Result<Effect, Failure> {
        let event = match call {
            Call::List => Event::Listed(session.private_routes(None).await.map_err(failure)?),
            Call::FindNetwork(name) => {
                let id = session.find_virtual_network(&name).await.map_err(failure)?;
                Event::NetworkSought(name, id)
            }
            Call::Save(route) => {
                let result = session.save_private_route(&route).await;
                let id = result.map_err(|error| self.write_failed(&route, error))?;
                self.saved(Mode::Live, Route { id, ..route });
                return Ok(Effect::Changed);
            }
            Call::Delete(route) => {
                let result = session.delete_private_route(&route).await;
                result.map_err(|error| self.write_failed(&route, error))?;
                self.deleted(Mode::Live, route);
                return Ok(Effect::Changed);
            }
        };
        self.observe(event);
        Ok(Effect::Learned)
    }

    fn pretend(&mut self, _: &Goal, call: Call) -> Option<Call> {
        match call {
            Call::List | Call::FindNetwork(_) => return Some(call),
            Call::Save(mut route) => {
                if route.id.is_empty() {
                    route.id = route.target.to_string();
                }
                self.saved(Mode::DryRun, route);
            }
            Call::Delete(route) => self.deleted(Mode::DryRun, route),
        }
        None
    }

    fn notice(&mut self, notice: Notice<Goal>, _: &Goal) {
        match notice {
            Notice::GoalChanged(_) => {}
            Notice::Aged => self.observe(Event::Aged),
            Notice::ReadBackDue => self.observe(Event::ReadBackDue),
        }
    }

    /// The address of a deleted Service can be another's at any moment.
    fn urgency(&self, _: &Goal, _: &Call) -> Urgency {
        Urgency::Pressing
    }

    fn wake_at(&self) -> Option<Instant> {
        self.conflicts.due_at
    }
}

impl State {
    fn write_failed(&mut self, route: &Route, error: Error) -> Failure {
        if error.is_already_routed() {
            self.observe(Event::Taken(route.target.clone()));
        }
        if error.is_objection() {
            self.observe(Event::Refused(route.target.clone()));
        }
        let may_be_outdated = error.may_have_landed()
            || error.is_already_routed()
            || error.failure == ErrorKind::NotFound;
        self.observe(if may_be_outdated {
            Event::Invalidated
        } else {
            Event::Aged
        });
        failure(error)
    }

    fn saved(&mut self, mode: Mode, route: Route) {
        tracing::info!(to = %route.target, tunnel = route.tunnel, "{} a private route", mode.of("set", "set"));
        self.observe(Event::Saved(route));
    }

    fn deleted(&mut self, mode: Mode, route: Route) {
        tracing::info!(to = %route.target, "{} a private route", mode.of("delete", "deleted"));
        self.observe(Event::Deleted(route));
    }
}

fn failure(error: Error) -> Failure {
    match error.failure {
        ErrorKind::Forbidden | ErrorKind::Unauthorized => {
            Failure::Failed(Problem::from(&error).cure(ROUTE_RIGHT))
        }
        _ => error.into(),
    }
}
