//! From what is known of an account's applications and what is wanted of them, to the next calls.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{
    cleanup::{self, Deletion},
    goal::{Goal, Want},
    state::{self, Listing, State},
    step::{Planner, Step, Write},
};
use crate::{
    api::finding::{Problem, Reason},
    cloudflare::access::Collection,
    reconcile::tunnel::Freshness,
    translate::logins::{Domain, InForce, PolicySpec},
};

/// What every write rests on.
const INVENTORY: [Collection; 2] = [Collection::Apps, Collection::Policies];

#[derive(Debug, PartialEq)]
pub enum Call {
    Read(Listing),
    Write(Domain, Write),
    Delete(Deletion),
}

/// What fails, and backs off, by itself. Domains share these, so that an outage costs a few calls and not one for each.
/// Earlier sorts more urgent: an update may be shutting someone out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RetryKey {
    Reading(Listing),
    Updates,
    Cleanup,
    Creations,
}

/// What an account's task tells the rest of the daemon.
#[derive(Clone, Default, PartialEq)]
pub struct Report {
    pub applications: Arc<BTreeMap<Domain, ApplicationState>>,
    /// Of all the account's applications, once they are listed.
    pub audiences: Option<Arc<BTreeSet<String>>>,
    /// The uids of the deleted Gateways whose applications are gone.
    pub cleaned_up: BTreeSet<Arc<str>>,
    /// Why what should go cannot.
    pub failure: Option<Problem>,
}

#[derive(Clone, PartialEq)]
pub struct ApplicationState {
    /// Those that this is about.
    pub terms: Arc<PolicySpec>,
    pub presence: Presence,
    pub problem: Option<Problem>,
}

#[derive(Clone, PartialEq)]
pub enum Presence {
    InForce(InForce),
    /// It is missing, or cannot be made to follow its policy. Its rules answer 503.
    Lacking,
    /// It is not known, or is being updated. Its rules stay as they are.
    Unsettled,
}

pub struct Steps {
    /// The most urgent first. Only one is made before the next decision.
    pub calls: Vec<(RetryKey, Call)>,
    pub report: Report,
}

struct Decision<'a> {
    state: &'a State,
    goal: &'a Goal,
    failures: &'a BTreeMap<RetryKey, Problem>,
    planner: Planner<'a>,
    /// The first of each concern.
    calls: BTreeMap<RetryKey, Call>,
    /// The ids of the applications that some domain has.
    kept: BTreeSet<&'a str>,
}

/// `failures` says why each concern's last call failed.
pub fn decide(state: &State, goal: &Goal, failures: &BTreeMap<RetryKey, Problem>) -> Steps {
    let mut decision = Decision {
        state,
        goal,
        failures,
        planner: Planner::new(state, goal),
        calls: BTreeMap::new(),
        kept: BTreeSet::new(),
    };
    decision.read_what_is_stale();
    let applications = state
        .in_turn(&goal.wanted)
        .map(|(domain, want)| (domain.clone(), decision.pursue(domain, want)));
    let mut report = Report {
        applications: Arc::new(applications.collect()),
        ..Report::default()
    };
    decision.clean_up(&mut report);
    Steps {
        calls: decision.calls.into_iter().collect(),
        report,
    }
}

impl Decision<'_> {
    fn read_what_is_stale(&mut self) {
        let sought = [Collection::Groups, Collection::ServiceTokens]
            .into_iter()
            .filter(|it| !state::sought(self.goal, *it).is_empty());
        let team = (!self.goal.wanted.is_empty()).then_some(Listing::Team);
        for listing in INVENTORY
            .into_iter()
            .chain(sought)
            .map(Listing::Of)
            .chain(team)
        {
            if self
                .state
                .freshness
                .get(&listing)
                .is_none_or(|it| *it == Freshness::Stale)
            {
                self.calls
                    .insert(RetryKey::Reading(listing), Call::Read(listing));
            }
        }
    }

    fn pursue(&mut self, domain: &Domain, want: &Want) -> ApplicationState {
        let existing = self.planner.existing(domain, want);
        let is_missing = matches!(existing, Ok(None));
        let found = existing.as_ref().ok().copied().flatten();
        let is_moving = found.is_some_and(|application| want.is_move_of(application));
        let planned = existing.and_then(|existing| {
            self.kept.extend(existing.map(|it| it.id.as_str()));
            self.planner.plan(domain, want, existing)
        });
        let on_its_way = if is_missing {
            Presence::Lacking
        } else {
            Presence::Unsettled
        };
        let (presence, problem) = match planned {
            Ok(application) => match application.aud.clone() {
                Some(audience) => {
                    let known = InForce {
                        policy: want.terms.policy.to_string(),
                        team: self.state.team.clone(),
                        audience,
                    };
                    (Presence::InForce(known), None)
                }
                None => (
                    Presence::Lacking,
                    Some(Problem::new(
                        Reason::BadResponse,
                        format!("The application for {domain} has no audience"),
                    )),
                ),
            },
            Err(Step::Blocked(problem)) => {
                // Only a bypass is blocked once it exists. It would open all that lies below its path.
                if let Some(bypass) =
                    found.filter(|_| problem.reason == Reason::ApplicationConflict)
                {
                    self.write(RetryKey::Cleanup, Call::Delete(Deletion::of(bypass)));
                }
                (Presence::Lacking, Some(problem))
            }
            Err(Step::Read(listing)) => {
                self.calls
                    .insert(RetryKey::Reading(listing), Call::Read(listing));
                (
                    on_its_way,
                    self.failures.get(&RetryKey::Reading(listing)).cloned(),
                )
            }
            Err(Step::Write(write)) => {
                let concern = if is_missing {
                    RetryKey::Creations
                } else {
                    RetryKey::Updates
                };
                let refusal = self.state.refusals.get(domain);
                if refusal.is_none_or(|refusal| refusal.is_due_again) {
                    self.write(concern, Call::Write(domain.clone(), write));
                }
                match refusal {
                    Some(refusal) if is_moving => {
                        (Presence::Unsettled, Some(refusal.problem.clone()))
                    }
                    Some(refusal) => (Presence::Lacking, Some(refusal.problem.clone())),
                    None => (on_its_way, self.failure(concern)),
                }
            }
        };
        ApplicationState {
            terms: want.terms.clone(),
            presence,
            problem,
        }
    }

    /// A listing that is not fresh is read first, and backs off with the write. A stale one is being read anyway.
    fn write(&mut self, concern: RetryKey, call: Call) {
        let old = INVENTORY
            .into_iter()
            .find(|it| self.state.freshness(*it) != Freshness::JustRead);
        self.calls
            .entry(concern)
            .or_insert(old.map_or(call, |old| Call::Read(Listing::Of(old))));
    }

    fn failure(&self, concern: RetryKey) -> Option<Problem> {
        let readings = INVENTORY.map(|it| RetryKey::Reading(Listing::Of(it)));
        [concern]
            .iter()
            .chain(&readings)
            .find_map(|it| self.failures.get(it))
            .cloned()
    }

    fn clean_up(&mut self, report: &mut Report) {
        let (state, goal) = (self.state, self.goal);
        report.failure = self.failure(RetryKey::Cleanup);
        if INVENTORY
            .iter()
            .any(|it| !state.freshness.contains_key(&Listing::Of(*it)))
        {
            // A token that may not look has made nothing, unless an application that we know of has lost its policy.
            let has_no_right =
                |it: &Problem| matches!(it.reason, Reason::Forbidden | Reason::AccessNotEnabled);
            let is_claimed = |domain| goal.peers.claimed.contains_key(domain);
            if goal.peers.known.keys().all(is_claimed)
                && report.failure.as_ref().is_some_and(has_no_right)
            {
                report.cleaned_up.extend(goal.leaving.iter().cloned());
            }
            return;
        }
        report.audiences = Some(Arc::new(
            state
                .applications
                .iter()
                .filter_map(|it| it.aud.clone())
                .collect(),
        ));
        if INVENTORY
            .iter()
            .all(|it| state.freshness(*it) != Freshness::Stale)
        {
            report.cleaned_up = cleanup::cleaned_up(state, goal);
        }
        let kept = self.kept.union(&self.planner.needed).copied().collect();
        if let Some(deletion) = cleanup::next(state, goal, &kept) {
            self.write(RetryKey::Cleanup, Call::Delete(deletion));
        }
    }
}
