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
    presence::{ApplicationState, Presence, Verdict},
    standby,
    state::{self, Listing, State},
    step::{Planner, Step},
};
use crate::{
    api::finding::{Problem, Reason},
    cloudflare::access::{Application, Collection},
    reconcile::task::Freshness,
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
    let mut applications = BTreeMap::new();
    for group in later.iter().chain(earlier) {
        for (domain, (presence, problem)) in decision.pursue(group) {
            let terms = group.spec.clone();
            applications.insert(
                domain.clone(),
                ApplicationState {
                    terms,
                    presence,
                    problem,
                },
            );
        }
    }
    let mut report = Report {
        applications: Arc::new(applications),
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
        let mut listings = Vec::from(INVENTORY.map(Listing::Of));
        for collection in [
            Collection::Groups,
            Collection::IdentityProviders,
            Collection::ServiceTokens,
        ] {
            if !state::sought(self.goal, collection).is_empty() {
                listings.push(Listing::Of(collection));
            }
        }
        if !self.goal.wanted.is_empty() {
            listings.push(Listing::Team);
        }
        for listing in listings {
            let freshness = self.state.freshness.get(&listing);
            if freshness.is_none_or(|it| *it == Freshness::Stale) {
                self.calls.read(listing);
            }
        }
    }

    /// The verdict on each of the group's domains.
    fn pursue(&mut self, group: &Group<'a>) -> Vec<(&'a Domain, Verdict)> {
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
            let waiting = || (Presence::Unsettled, self.failure(RetryKey::Cleanup));
            (*domain, verdict.unwrap_or_else(waiting))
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
        let existing = slot.existing;
        let is_present = |domain: &Domain| existing.is_some_and(|it| covers(it, domain));
        self.kept.extend(existing.map(|it| it.id.as_str()));
        let is_unsought = |domain: &Domain| {
            !is_present(domain) && !self.state.was_sought(Collection::Apps, domain.as_str())
        };
        if slot.destinations.iter().any(is_unsought) {
            self.planner.reserve_policies(group, existing);
            let failure = self.read(Listing::Of(Collection::Apps));
            let unsettled = |it: &Domain| (it.clone(), (Presence::Unsettled, failure.clone()));
            return slot.destinations.iter().map(unsettled).collect();
        }
        let (mut verdicts, mut destinations) = (BTreeMap::new(), Vec::new());
        let mut untried = slot.destinations.clone();
        while let Some(domain) = untried.pop_first() {
            // A login of ours that works is kept. A bypass must not undo one that someone has put above it since.
            let stays = is_present(&domain) && group.spec.admits != Admits::Everyone;
            if !stays && let Err(problem) = self.check_new(group, &domain, existing) {
                // What it was to replace stays.
                untried.extend(layout.below(&domain).filter(|it| is_present(it)).cloned());
                verdicts.insert(domain, (Presence::Lacking, problem));
            } else {
                destinations.push(domain);
            }
        }
        if destinations.is_empty() {
            self.planner.reserve_policies(group, existing);
            if let Some(useless) = existing {
                self.calls.delete(Deletion::of(useless));
            }
            return verdicts;
        }
        let (presence, problem) =
            self.advance(group, destinations.clone(), existing, &layout.surplus);
        for domain in destinations {
            let presence = match &presence {
                Presence::Outdated if !is_present(&domain) => Presence::Lacking,
                other => other.clone(),
            };
            verdicts.insert(domain, (presence, problem.clone()));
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
        let record = group.wants.get(domain).map(|want| &want.record);
        match record.filter(|_| existing.is_none()) {
            Some(Record::Unread(why) | Record::Standby(why)) => Err(why.clone()),
            Some(Record::Foreign(problem)) => {
                let outcome = "No application is made for someone else's site";
                Err(Some(problem.clone().within(outcome)))
            }
            Some(Record::Ours | Record::Held) | None => {
                let inventory = self.planner.inventory;
                inventory.check_vacant(domain, existing).map_err(Some)
            }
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
                let problem = Problem::new(Reason::BadResponse, cause);
                (Presence::Lacking, Some(problem))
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
            let want = group.wants.get(domain);
            !is_guarded || want.is_some_and(|want| want.checked.contains(audience))
        };
        let is_ready = |domain: &Domain| {
            let mut wanted = verdicts
                .iter()
                .filter(|(it, _)| group.wants.contains_key(it));
            wanted.all(|(_, (presence, _))| match presence {
                Presence::InForce(it) => takes(domain, &it.audience),
                _ => false,
            })
        };
        let mut due = None;
        for application in &layout.surplus {
            let domains = group.wants.keys().copied();
            let decided = Vec::from_iter(domains.filter(|domain| covers(application, domain)));
            if decided.is_empty() {
                continue;
            }
            self.kept.insert(&application.id);
            if due.is_none() && decided.into_iter().all(is_ready) {
                due = Some(Deletion::of(application));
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
        let mut keys = [key].into_iter().chain(readings);
        keys.find_map(|it| self.failures.get(&it)).cloned()
    }

    fn clean_up(&mut self, report: &mut Report) {
        let (state, goal) = (self.state, self.goal);
        report.failure = self.failure(RetryKey::Cleanup);
        if !INVENTORY.iter().all(|it| state.has_read(Listing::Of(*it))) {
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
        let audiences = state.applications.iter().filter_map(|it| it.aud.clone());
        report.audiences = Some(Arc::new(audiences.collect()));
        let is_stale = |it: &Collection| state.freshness(*it) == Freshness::Stale;
        if !INVENTORY.iter().any(is_stale) {
            report.cleaned_up = cleanup::cleaned_up(state, goal);
        }
        let kept = self.kept.union(&self.planner.needed).copied().collect();
        for deletion in cleanup::due(state, goal, &kept) {
            self.calls.delete(deletion);
        }
    }
}
