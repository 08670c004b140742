//! Makes the calls of an account's Access machine, and turns their answers into its events.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tracing::Span;

use super::{
    log::Mood,
    task::{Effect, Job, Machine},
    troubles::{Setback, Troubles},
};
use crate::{
    access::Domain,
    cloudflare::{Error, Failure, Session, access::Collection},
    finding::{Problem, Reason},
    identity::fingerprint,
    lifecycle::access::{Call, Concern, Event, Goal, Listing, Report, State, Write, decide},
};

/// Of applications, and of reusable policies. Cloudflare can raise it, so it only explains a refusal.
const USUAL_QUOTA: usize = 500;
const ALREADY_EXISTS: i64 = 11010;
const RIGHTS: &str = "give the token the Access rights that `tunnelgate check` names";

#[derive(Default)]
pub struct AccessSync {
    state: State,
    goal: Arc<Goal>,
    report: Report,
}

impl Machine for AccessSync {
    type Key = String;
    type Goal = Goal;
    type Report = Report;
    type Concern = Concern;
    type Call = Call;

    fn span(_: &String) -> Span {
        tracing::error_span!("access")
    }

    fn decide(
        &mut self,
        job: &Job<Goal>,
        troubles: &mut Troubles<Concern>,
    ) -> Vec<(Concern, Call)> {
        if !Arc::ptr_eq(&self.goal, &job.goal) {
            self.goal = job.goal.clone();
            self.state.observe(Event::Aimed, &job.goal);
        }
        let steps = decide(&self.state, &job.goal, &troubles.problems);
        self.report = steps.report;
        steps.calls
    }

    fn report(&self, _: &Troubles<Concern>) -> Report {
        self.report.clone()
    }

    async fn perform(
        &mut self,
        session: &Session,
        goal: &Goal,
        call: Call,
    ) -> Result<Effect, Setback> {
        match call {
            Call::Read(listing) => {
                self.state
                    .observe(read(session, listing).await.map_err(setback)?, goal);
                Ok(Effect::Learned)
            }
            Call::Write(domain, write) => {
                let (collection, id, body) = request(&write);
                let effect = match session.save_access(collection, id, &body).await {
                    Ok(stored) => self.saved(Mood::Did, goal, domain.clone(), &write, stored),
                    Err(error) => self.not_saved(goal, domain.clone(), collection, error),
                };
                if effect.is_err() {
                    self.state.observe(Event::WriteFailed(domain), goal);
                }
                effect
            }
            Call::Delete(deletion) => {
                if let Err(error) = session
                    .delete_access(deletion.collection, &deletion.id)
                    .await
                {
                    self.doubt_all(goal);
                    return Err(setback(error));
                }
                tracing::info!(name = deletion.name, "deleted from Access");
                self.state.observe(Event::Deleted(deletion.id), goal);
                Ok(Effect::Changed)
            }
        }
    }

    fn pretend(&mut self, goal: &Goal, call: Call) -> Option<Call> {
        match call {
            Call::Read(_) => return Some(call),
            Call::Write(domain, write) => {
                let (_, id, mut stored) = request(&write);
                let made_up = format!("dry-run-{}", fingerprint(&[&stored.to_string()]));
                stored["id"] = id.unwrap_or(&made_up).into();
                stored["aud"] = goal
                    .peers
                    .known
                    .get(&domain)
                    .map_or(made_up, |known| known.audience.clone())
                    .into();
                self.saved(Mood::Would, goal, domain, &write, stored).ok();
            }
            Call::Delete(deletion) => {
                tracing::info!(name = deletion.name, "would delete from Access");
                self.state.observe(Event::Deleted(deletion.id), goal);
            }
        }
        None
    }

    fn age(&mut self, goal: &Goal) {
        self.state.observe(Event::Aged, goal);
    }

    fn read_back(&mut self, goal: &Goal) {
        self.state.observe(Event::ReadBackDue, goal);
    }
}

impl AccessSync {
    /// A write that Cloudflare stores otherwise than it was sent backs off, or it would be repeated without end.
    fn saved(
        &mut self,
        mood: Mood,
        goal: &Goal,
        domain: Domain,
        write: &Write,
        stored: Value,
    ) -> Result<Effect, Setback> {
        tracing::info!(%domain, name = stored["name"].as_str(), "{} in Access", mood.of("save", "saved"));
        let event = match write {
            Write::Tag(_) => parsed(stored).map(Event::SavedTag),
            Write::Policy { draft, .. } => parsed(stored)
                .filter(|it| draft.is_met_by(it))
                .map(Event::SavedPolicy),
            Write::Application { draft, .. } => parsed(stored)
                .filter(|it| draft.is_met_by(it))
                .map(|it| Event::SavedApplication(domain.clone(), Box::new(it))),
        };
        let Some(event) = event else {
            self.doubt_all(goal);
            let cause = format!("Cloudflare did not store what was sent for {domain}");
            return Err(Setback::Failed(
                Problem::new(Reason::BadResponse, cause).cure("it is retried"),
            ));
        };
        self.state.observe(event, goal);
        Ok(Effect::Changed)
    }

    /// An objection concerns one domain, and the others go on.
    fn not_saved(
        &mut self,
        goal: &Goal,
        domain: Domain,
        collection: Collection,
        error: Error,
    ) -> Result<Effect, Setback> {
        let is_full = self.state.count(collection) >= USUAL_QUOTA;
        if !error.is_objection() {
            self.doubt_all(goal);
            return Err(setback(error));
        }
        let problem = if is_full {
            Problem::new(
                Reason::QuotaExceeded,
                format!("{domain}: the account's quota of {USUAL_QUOTA} is used up. {error}"),
            )
        } else {
            Problem::new(Reason::Refused, format!("{domain}: {error}"))
        };
        tracing::warn!(%domain, "{error}");
        // An earlier write of ours may have landed since the listing.
        if error.has_code(ALREADY_EXISTS) {
            self.doubt_all(goal);
        }
        self.state.observe(Event::Refused(domain, problem), goal);
        Ok(Effect::Learned)
    }

    fn doubt_all(&mut self, goal: &Goal) {
        for collection in [Collection::Apps, Collection::Policies, Collection::Tags] {
            self.state.observe(Event::Doubted(collection), goal);
        }
    }
}

async fn read(session: &Session, listing: Listing) -> Result<Event, Error> {
    Ok(match listing {
        Listing::Team => Event::GotTeam(session.team().await?),
        Listing::Of(apps @ Collection::Apps) => {
            Event::GotApplications(session.list_access(apps).await?)
        }
        Listing::Of(policies @ Collection::Policies) => {
            Event::GotPolicies(session.list_access(policies).await?)
        }
        Listing::Of(other) => Event::GotNamed(other, session.list_access(other).await?),
    })
}

fn request(write: &Write) -> (Collection, Option<&str>, Value) {
    match write {
        Write::Tag(name) => (Collection::Tags, None, json!({"name": name})),
        Write::Policy { id, draft } => (Collection::Policies, id.as_deref(), draft.body()),
        Write::Application { id, draft } => (Collection::Apps, id.as_deref(), draft.body()),
    }
}

fn parsed<T: DeserializeOwned>(stored: Value) -> Option<T> {
    serde_json::from_value(stored).ok()
}

fn setback(error: Error) -> Setback {
    match error.failure {
        Failure::Forbidden => Setback::Failed(Problem::from(&error).cure(RIGHTS)),
        _ => error.into(),
    }
}
