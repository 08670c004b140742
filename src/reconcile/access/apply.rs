//! Makes the calls of an account's Access machine, and turns their answers into its events.

use foldhash::HashSet;
use k8s_openapi::jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::Instant;
use tracing::Span;

use super::{
    Presence, Record,
    calls::{Call, RetryKey},
    goal::Goal,
    plan::{Report, decide},
    state::{Event, Listing, State},
    step::Write,
};
use crate::{
    api::{
        finding::{Problem, Reason},
        identity::fingerprint,
    },
    cloudflare::{Error, ErrorKind, Session, Urgency, access::Collection},
    reconcile::task::{Backoffs, Effect, Failure, Job, Machine, Mode, Notice},
    translate::logins::Domain,
};

/// Of applications, and of reusable policies. Cloudflare can raise it, so it only explains a refusal.
const USUAL_QUOTA: usize = 500;
const ALREADY_EXISTS: i64 = 11010;
const RIGHTS: &str = "give the token the Access rights that `tunnelgate check` names";

impl Machine for State {
    type Key = String;
    type Goal = Goal;
    type Report = Report;
    type RetryKey = RetryKey;
    type Call = Call;

    fn span(_: &String) -> Span {
        tracing::error_span!("access")
    }

    fn decide(
        &mut self,
        job: &Job<Goal>,
        backoffs: &mut Backoffs<RetryKey>,
    ) -> (Vec<(RetryKey, Call)>, Report) {
        if self.awaited.take_due(Instant::now()).is_some() {
            self.observe(Event::Invalidated(Collection::Apps), &job.goal);
        }
        let steps = decide(self, &job.goal, &backoffs.problems);
        let is_awaited = |domain: &&Domain| {
            let application = steps.report.applications.get(domain);
            matches!(job.goal.wanted[*domain].record, Record::Standby(_))
                && application.is_some_and(|it| it.presence == Presence::Lacking)
        };
        let awaited = job.goal.wanted.keys().filter(is_awaited).cloned();
        self.awaited.note(awaited.collect(), Instant::now());
        (steps.calls, steps.report)
    }

    async fn perform(
        &mut self,
        session: &Session,
        goal: &Goal,
        call: Call,
    ) -> Result<Effect, Failure> {
        match call {
            Call::Read(listing) => {
                let event = self.read(session, goal, listing).await.map_err(failure)?;
                self.observe(event, goal);
                Ok(Effect::Learned)
            }
            Call::Write(domain, write) => {
                let effect = match send(session, &write).await {
                    Ok(stored) => self.saved(Mode::Live, goal, domain.clone(), &write, stored),
                    Err(error) => self.not_saved(goal, domain.clone(), request(&write).0, error),
                };
                if effect.is_err() {
                    self.observe(Event::WriteFailed(domain), goal);
                }
                effect
            }
            Call::Delete(deletion) => {
                let deleting = session.delete_access(deletion.collection, &deletion.id);
                if let Err(error) = deleting.await {
                    self.invalidate(goal);
                    return Err(failure(error));
                }
                tracing::info!(name = deletion.name, "deleted from Access");
                self.observe(Event::Deleted(deletion.id), goal);
                Ok(Effect::Changed)
            }
        }
    }

    fn is_independent(call: &Call) -> bool {
        !matches!(call, Call::Read(_))
    }

    fn pretend(&mut self, goal: &Goal, call: Call) -> Option<Call> {
        match call {
            Call::Read(_) => return Some(call),
            Call::Write(domain, write) => {
                let (_, id, mut stored) = request(&write);
                let made_up = format!("dry-run-{}", fingerprint(&[&stored.to_string()]));
                stored["id"] = id.unwrap_or(&made_up).into();
                let known = goal.peers.known.get(&domain);
                stored["aud"] = known.map_or(made_up, |it| it.audience.clone()).into();
                self.saved(Mode::DryRun, goal, domain, &write, stored).ok();
            }
            Call::Delete(deletion) => {
                tracing::info!(name = deletion.name, "would delete from Access");
                self.observe(Event::Deleted(deletion.id), goal);
            }
        }
        None
    }

    fn urgency(&self, _: &Goal, _: &Call) -> Urgency {
        Urgency::Pressing
    }

    fn wake_at(&self) -> Option<Instant> {
        self.awaited.due_at
    }

    fn notice(&mut self, notice: Notice<Goal>, goal: &Goal) {
        let event = match notice {
            Notice::GoalChanged(_) => Event::GoalChanged,
            Notice::Aged => Event::Aged,
            Notice::ReadBackDue => Event::ReadBackDue,
        };
        self.observe(event, goal);
    }
}

impl State {
    async fn read(&self, session: &Session, goal: &Goal, listing: Listing) -> Result<Event, Error> {
        Ok(match listing {
            Listing::Team => Event::GotTeam(session.organization().await?.team),
            Listing::Of(Collection::Apps) => {
                Event::GotApplications(session.applications(&self.expected(goal)).await?)
            }
            Listing::Of(policies @ Collection::Policies) => {
                Event::GotPolicies(session.list_access(policies).await?)
            }
            Listing::Of(other) => {
                Event::GotNamed(other, session.list_access(other).await?, Timestamp::now())
            }
        })
    }

    /// The ids of the applications that are in force, as far as those were in the last listing or there was none.
    fn expected<'g>(&self, goal: &'g Goal) -> Vec<&'g str> {
        let is_first = !self.has_read(Listing::Of(Collection::Apps));
        let listed: HashSet<&str> = self.applications.iter().map(|it| it.id.as_str()).collect();
        let known = goal.peers.known.values();
        let ids: HashSet<&str> = known.filter_map(|it| it.id.as_deref()).collect();
        ids.into_iter()
            .filter(|id| is_first || listed.contains(id))
            .collect()
    }

    /// A write that Cloudflare stores otherwise than it was sent backs off, or it would be repeated without end.
    fn saved(
        &mut self,
        mode: Mode,
        goal: &Goal,
        domain: Domain,
        write: &Write,
        stored: Value,
    ) -> Result<Effect, Failure> {
        match write {
            Write::Revocation(_) => {
                tracing::info!(%domain, "{} the sessions", mode.of("revoke", "revoked"))
            }
            _ => {
                tracing::info!(%domain, name = stored["name"].as_str(), "{} in Access", mode.of("save", "saved"))
            }
        }
        let event = match write {
            Write::Revocation(id) => Some(Event::Revoked(id.clone())),
            Write::Tag(_) => parsed(stored).map(Event::SavedTag),
            Write::Policy { draft, .. } => parsed(stored)
                .filter(|it| draft.is_met_by(it))
                .map(Event::SavedPolicy),
            Write::Application { draft, .. } => parsed(stored)
                .filter(|it| draft.is_met_by(it))
                .map(|it| Event::SavedApplication(domain.clone(), Box::new(it))),
        };
        let Some(event) = event else {
            self.invalidate(goal);
            let cause = format!("Cloudflare did not store what was sent for {domain}");
            return Err(Failure::Failed(
                Problem::new(Reason::BadResponse, cause).cure("it is retried"),
            ));
        };
        self.observe(event, goal);
        Ok(Effect::Changed)
    }

    /// An objection concerns one domain, and the others go on.
    fn not_saved(
        &mut self,
        goal: &Goal,
        domain: Domain,
        collection: Collection,
        error: Error,
    ) -> Result<Effect, Failure> {
        let is_full = self.count(collection) >= USUAL_QUOTA;
        if !error.is_objection() {
            self.invalidate(goal);
            return Err(failure(error));
        }
        let problem = if is_full {
            let cause =
                format!("{domain}: the account's quota of {USUAL_QUOTA} is used up. {error}");
            Problem::new(Reason::QuotaExceeded, cause)
        } else {
            Problem::new(Reason::Refused, format!("{domain}: {error}"))
        };
        tracing::warn!(%domain, "{error}");
        // An earlier write of ours may have landed since the listing.
        if error.has_code(ALREADY_EXISTS) {
            self.invalidate(goal);
        }
        self.observe(Event::Refused(domain, problem), goal);
        Ok(Effect::Learned)
    }

    fn invalidate(&mut self, goal: &Goal) {
        for collection in [Collection::Apps, Collection::Policies, Collection::Tags] {
            self.observe(Event::Invalidated(collection), goal);
        }
    }
}

async fn send(session: &Session, write: &Write) -> Result<Value, Error> {
    if let Write::Revocation(id) = write {
        return session.revoke_sessions(id).await.map(|()| Value::Null);
    }
    let (collection, id, body) = request(write);
    session.save_access(collection, id, &body).await
}

fn request(write: &Write) -> (Collection, Option<&str>, Value) {
    match write {
        Write::Revocation(id) => (Collection::Apps, Some(id), json!({})),
        Write::Tag(name) => (Collection::Tags, None, json!({"name": name})),
        Write::Policy { id, draft } => (Collection::Policies, id.as_deref(), draft.body()),
        Write::Application { id, draft } => (Collection::Apps, id.as_deref(), draft.body()),
    }
}

fn parsed<T: DeserializeOwned>(stored: Value) -> Option<T> {
    serde_json::from_value(stored).ok()
}

fn failure(error: Error) -> Failure {
    match error.failure {
        ErrorKind::Forbidden => Failure::Failed(Problem::from(&error).cure(RIGHTS)),
        _ => error.into(),
    }
}
