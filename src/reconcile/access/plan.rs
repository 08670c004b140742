//! From what is known of an account's applications and what is wanted of them, to the next calls.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{
    calls::{Call, Calls, INVENTORY, RetryKey},
    cleanup::{self, Deletion},
    goal::{Goal, Record},
    inventory::{Group, Inventory},
    layout::{Layout, Slot, covers},
    presence::{ApplicationState, Presence},
    standby,
    state::{self, Listing, State},
    step::{Planner, Step},
};
use crate::{
    api::finding::{Problem, Reason},
    cloudflare::access::{Application, Collection},
    reconcile::tunnel::Freshness,
    translate::logins::{Admits, Domain},
};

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

type Verdict = (Presence, Option<Problem>);

pub struct Steps {
    /// The most urgent first.
    pub calls: Vec<(RetryKey, Call)>,
    pub report: Report,
}

struct Decision<'a> {
    state: &'a State,
    goal: &'a Goal,
    failures: &'a BTreeMap<RetryKey, Problem>,
    planner: Planner<'a>,
    calls: Calls,
    /// The ids of the applications that some domain has.
    kept: BTreeSet<&'a str>,
}

/// `failures` says why the last call of each key failed.
pub fn decide(state: &State, goal: &Goal, failures: &BTreeMap<RetryKey, Problem>) -> Steps {
    let inventory = Inventory::new(state, goal);
    let mut decision = Decision {
        state,
        goal,
        failures,
        planner: Planner {
            state,
            inventory: &inventory,
            needed: BTreeSet::new(),
        },
        calls: Calls::default(),
        kept: BTreeSet::new(),
    };
    decision.read_what_is_stale();
    let had_turn = inventory
        .groups
        .partition_point(|group| Some(group.key) <= state.last_failed.as_ref());
    let (earlier, later) = inventory.groups.split_at(had_turn);
    let applications = later
        .iter()
        .chain(earlier)
        .flat_map(|group| decision.pursue(group));
    let mut report = Report {
        applications: Arc::new(applications.collect()),
        ..Report::default()
    };
    decision.clean_up(&mut report);
    Steps {
        calls: decision.calls.by_urgency(state),
        report,
    }
}

impl<'a> Decision<'a> {
    fn read_what_is_stale(&mut self) {
        let sought = [
            Collection::Groups,
            Collection::IdentityProviders,
            Collection::ServiceTokens,
        ]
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
                self.calls.read(listing);
            }
        }
    }

    fn pursue(&mut self, group: &Group<'a>) -> Vec<(Domain, ApplicationState)> {
        let layout = Layout::new(group, self.goal);
        if let Some(Record::Standby(why)) = group.wants.get(group.key).map(|it| &it.record) {
            self.kept
                .extend(group.applications.iter().map(|it| it.id.as_str()));
            return standby::follow(self.state, group, &layout, why.as_ref());
        }
        let mut verdicts = BTreeMap::new();
        for slot in &layout.slots {
            verdicts.extend(self.fill(group, &layout, slot));
        }
        self.merge(group, &layout, &verdicts);
        let states = layout.destinations.iter().map(|(domain, destination)| {
            let is_merging = layout.surplus.iter().any(|it| covers(it, domain));
            let verdict = verdicts.get(*domain).or(verdicts.get(destination));
            let verdict = verdict.filter(|_| !is_merging).cloned();
            let (presence, problem) =
                verdict.unwrap_or_else(|| (Presence::Unsettled, self.failure(RetryKey::Cleanup)));
            (
                (*domain).clone(),
                ApplicationState {
                    terms: group.spec.clone(),
                    presence,
                    problem,
                },
            )
        });
        states.collect()
    }

    /// The verdict on each of the slot's destinations.
    fn fill(
        &mut self,
        group: &Group<'a>,
        layout: &Layout<'a>,
        slot: &Slot<'a>,
    ) -> BTreeMap<Domain, Verdict> {
        let (existing, mut verdicts, mut destinations) =
            (slot.existing, BTreeMap::new(), Vec::new());
        let is_present = |domain: &Domain| existing.is_some_and(|it| covers(it, domain));
        self.kept.extend(existing.map(|it| it.id.as_str()));
        if slot
            .destinations
            .iter()
            .any(|it| !is_present(it) && !self.state.was_sought(Collection::Apps, it.as_str()))
        {
            self.planner.reserve_policies(group, existing);
            let verdict = (
                Presence::Unsettled,
                self.read(Listing::Of(Collection::Apps)),
            );
            return slot
                .destinations
                .iter()
                .map(|it| (it.clone(), verdict.clone()))
                .collect();
        }
        let mut untried = slot.destinations.clone();
        while let Some(domain) = untried.pop_first() {
            // A login of ours that works is kept. A bypass must not undo one that someone has put above it since.
            let stays = is_present(&domain) && group.spec.admits != Admits::Everyone;
            match (!stays).then(|| self.check_new(group, &domain, existing)) {
                None | Some(Ok(())) => destinations.push(domain),
                Some(Err(problem)) => {
                    // What it was to replace stays.
                    untried.extend(layout.below(&domain).filter(|it| is_present(it)).cloned());
                    verdicts.insert(domain, (Presence::Lacking, problem));
                }
            }
        }
        if destinations.is_empty() {
            self.planner.reserve_policies(group, existing);
            if let Some(useless) = existing {
                self.calls.delete(Deletion::of(useless));
            }
            return verdicts;
        }
        let verdict = self.advance(group, destinations.clone(), existing, &layout.surplus);
        for domain in destinations {
            let is_refused = verdict.0 == Presence::Outdated && !is_present(&domain);
            verdicts.insert(
                domain,
                if is_refused {
                    (Presence::Lacking, verdict.1.clone())
                } else {
                    verdict.clone()
                },
            );
        }
        verdicts
    }

    /// Whether a destination may be added, and else why not, if there is more to say than that it waits.
    fn check_new(
        &self,
        group: &Group<'_>,
        domain: &Domain,
        existing: Option<&Application>,
    ) -> Result<(), Option<Problem>> {
        match group
            .wants
            .get(domain)
            .map(|want| &want.record)
            .filter(|_| existing.is_none())
        {
            Some(Record::Unread(why) | Record::Standby(why)) => Err(why.clone()),
            Some(Record::Foreign(problem)) => Err(Some(
                problem
                    .clone()
                    .within("No application is made for someone else's site"),
            )),
            Some(Record::Ours | Record::Held) | None => self
                .planner
                .inventory
                .check_vacant(domain, existing)
                .map_err(Some),
        }
    }

    fn advance(
        &mut self,
        group: &Group<'_>,
        destinations: Vec<Domain>,
        existing: Option<&'a Application>,
        surplus: &[&Application],
    ) -> Verdict {
        let planned = self.planner.plan(group, destinations, existing, surplus);
        let (key, on_its_way, stuck) = match (existing, planned.is_too_wide) {
            (None, _) => (RetryKey::Creations, Presence::Lacking, Presence::Lacking),
            (Some(_), true) => (RetryKey::Updates, Presence::Unsettled, Presence::Lacking),
            (Some(_), false) => (RetryKey::Updates, Presence::Unsettled, Presence::Outdated),
        };
        match planned.next.map(|it| group.in_force(it, &self.state.team)) {
            Ok(Some(known)) => (Presence::InForce(known), planned.lapsed),
            Ok(None) => {
                let cause = format!("The application for {} has no audience", group.key);
                (
                    Presence::Lacking,
                    Some(Problem::new(Reason::BadResponse, cause)),
                )
            }
            Err(Step::Blocked(problem)) => (stuck, Some(problem)),
            Err(Step::Read(listing)) => (on_its_way, self.read(listing)),
            Err(Step::Write(write)) => {
                let refusal = self.state.refusals.get(group.key);
                if refusal.is_none_or(|refusal| refusal.is_due_again) {
                    self.calls.write(key, group.key, write);
                }
                match refusal {
                    Some(refusal) => (stuck, Some(refusal.problem.clone())),
                    None => (on_its_way, self.failure(key)),
                }
            }
        }
    }

    /// A surplus application goes once the rules below it take the tokens of those that stay.
    fn merge(
        &mut self,
        group: &Group<'_>,
        layout: &Layout<'a>,
        verdicts: &BTreeMap<Domain, Verdict>,
    ) {
        let takes = |domain: &Domain, audience: &String| {
            let is_guarded =
                self.goal.peers.known.contains_key(domain) && group.spec.admits != Admits::Everyone;
            !is_guarded
                || group
                    .wants
                    .get(domain)
                    .is_some_and(|want| want.checked.contains(audience))
        };
        let is_ready = |domain: &Domain| {
            let mut wanted = verdicts
                .iter()
                .filter(|(it, _)| group.wants.contains_key(it));
            wanted.all(|(_, (presence, _))| matches!(presence, Presence::InForce(it) if takes(domain, &it.audience)))
        };
        let mut due = None;
        for application in &layout.surplus {
            let mut decided = group
                .wants
                .keys()
                .filter(|domain| covers(application, domain))
                .peekable();
            if decided.peek().is_some() {
                self.kept.insert(&application.id);
                due = due.or(decided
                    .all(|domain| is_ready(domain))
                    .then(|| Deletion::of(application)));
            }
        }
        if let Some(deletion) = due {
            self.calls.delete(deletion);
        }
    }

    /// Gives why the last such read failed.
    fn read(&mut self, listing: Listing) -> Option<Problem> {
        self.calls.read(listing);
        self.failures.get(&RetryKey::Reading(listing)).cloned()
    }

    fn failure(&self, key: RetryKey) -> Option<Problem> {
        let readings = INVENTORY.map(|it| RetryKey::Reading(Listing::Of(it)));
        [key]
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
        for deletion in cleanup::due(state, goal, &kept) {
            self.calls.delete(deletion);
        }
    }
}
