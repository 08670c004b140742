//! What is known of one account's Access objects, and how each event changes that.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use k8s_openapi::jiff::Timestamp;

use super::goal::Goal;
use crate::{
    api::finding::Problem,
    cloudflare::access::{Application, Collection, Named, Policy},
    reconcile::task::{Conflicts, Freshness},
    translate::logins::{Domain, PolicySpec},
};

/// What one call reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Listing {
    Team,
    Of(Collection),
}

#[derive(Default)]
pub struct State {
    /// A listing that is absent has never been read.
    pub(super) freshness: BTreeMap<Listing, Freshness>,
    pub(super) team: String,
    pub(super) applications: Vec<Application>,
    pub(super) policies: Vec<Policy>,
    pub(super) named: BTreeMap<Collection, Vec<Named>>,
    /// The domains and names that have been wanted ever since each listing. Only their absence from it means anything.
    pub(super) sought: BTreeMap<Collection, BTreeSet<String>>,
    pub(super) refusals: BTreeMap<Domain, Refusal>,
    /// Other groups go before it, so that it holds up none.
    pub(super) last_failed: Option<Domain>,
    /// The ids of the service tokens that admit nobody.
    pub(super) lapsed: BTreeSet<String>,
    /// The ids of the applications whose sessions were revoked since they were last written.
    pub(super) revoked: BTreeSet<String>,
    /// The domains whose application another cluster is to make.
    pub(super) awaited: Conflicts<Domain>,
}

/// Cloudflare's objection to what a group's policy calls for.
pub(super) struct Refusal {
    pub terms: Arc<PolicySpec>,
    pub problem: Problem,
    pub is_due_again: bool,
}

pub enum Event {
    /// There is a new goal.
    GoalChanged,
    GotTeam(String),
    GotApplications(Vec<Application>),
    GotPolicies(Vec<Policy>),
    GotNamed(Collection, Vec<Named>, Timestamp),
    Revoked(String),
    SavedApplication(Domain, Box<Application>),
    SavedPolicy(Policy),
    SavedTag(Named),
    Deleted(String),
    Refused(Domain, Problem),
    WriteFailed(Domain),
    /// A write has failed, so the listing may be wrong.
    Invalidated(Collection),
    /// Someone else may have written since the last listings.
    Aged,
    ReadBackDue,
}

impl State {
    pub fn observe(&mut self, event: Event, goal: &Goal) {
        match event {
            Event::GoalChanged => {
                for (collection, names) in &mut self.sought {
                    let wanted = sought(goal, *collection);
                    names.retain(|name| wanted.contains(name));
                }
                self.refusals.retain(|domain, old| {
                    goal.wanted
                        .get(domain)
                        .is_some_and(|want| want.terms == old.terms)
                });
            }
            Event::GotTeam(team) => {
                self.team = team;
                self.freshness.insert(Listing::Team, Freshness::JustRead);
            }
            Event::GotApplications(all) => {
                self.applications = all;
                self.listed(Collection::Apps, goal);
            }
            Event::GotPolicies(all) => {
                self.policies = all;
                self.listed(Collection::Policies, goal);
            }
            Event::Revoked(id) => drop(self.revoked.insert(id)),
            Event::GotNamed(collection, all, now) => {
                if collection == Collection::ServiceTokens {
                    let lapsed = all.iter().filter(|it| it.has_lapsed(now));
                    self.lapsed = lapsed.map(|it| it.id.clone()).collect();
                }
                self.named.insert(collection, all);
                self.listed(collection, goal);
            }
            Event::SavedApplication(domain, saved) => {
                self.refusals.remove(&domain);
                self.revoked.remove(&saved.id);
                self.applications.retain(|other| other.id != saved.id);
                self.applications.push(*saved);
            }
            Event::SavedPolicy(saved) => {
                self.policies.retain(|other| other.id != saved.id);
                self.policies.push(saved);
            }
            Event::SavedTag(tag) => self.named.entry(Collection::Tags).or_default().push(tag),
            Event::Deleted(id) => {
                self.applications.retain(|other| other.id != id);
                self.policies.retain(|other| other.id != id);
                // It may have made room.
                self.retry_refusals();
            }
            Event::Refused(domain, problem) => {
                if let Some(want) = goal.wanted.get(&domain) {
                    // One objection can be a passing one.
                    let is_due_again = !self.refusals.contains_key(&domain);
                    let refusal = Refusal {
                        terms: want.terms.clone(),
                        problem,
                        is_due_again,
                    };
                    self.refusals.insert(domain, refusal);
                }
            }
            Event::WriteFailed(domain) => self.last_failed = Some(domain),
            Event::Invalidated(collection) => {
                self.freshness
                    .entry(Listing::Of(collection))
                    .and_modify(|it| *it = Freshness::Stale);
            }
            Event::Aged => self.freshness.values_mut().for_each(Freshness::age),
            Event::ReadBackDue => {
                self.freshness
                    .values_mut()
                    .for_each(|it| *it = Freshness::Stale);
                self.retry_refusals();
            }
        }
    }

    pub(super) fn ids_named(&self, collection: Collection, name: &str) -> Vec<&str> {
        let policies = self
            .policies
            .iter()
            .filter(|_| collection == Collection::Policies);
        let others = self.named.get(&collection).into_iter().flatten();
        let all = policies
            .map(|it| (&it.id, &it.name))
            .chain(others.map(|it| (&it.id, &it.name)));
        all.filter(|(_, own)| own.as_deref() == Some(name))
            .map(|(id, _)| id.as_str())
            .collect()
    }

    pub(super) fn has_read(&self, listing: Listing) -> bool {
        self.freshness.contains_key(&listing)
    }

    pub(super) fn was_sought(&self, collection: Collection, name: &str) -> bool {
        self.sought
            .get(&collection)
            .is_some_and(|names| names.contains(name))
    }

    pub fn count(&self, collection: Collection) -> usize {
        match collection {
            Collection::Apps => self.applications.len(),
            Collection::Policies => self.policies.len(),
            other => self.named.get(&other).map_or(0, Vec::len),
        }
    }

    pub(super) fn freshness(&self, collection: Collection) -> Freshness {
        self.freshness
            .get(&Listing::Of(collection))
            .copied()
            .unwrap_or_default()
    }

    fn listed(&mut self, collection: Collection, goal: &Goal) {
        self.freshness
            .insert(Listing::Of(collection), Freshness::JustRead);
        self.sought.insert(collection, sought(goal, collection));
    }

    fn retry_refusals(&mut self) {
        self.refusals
            .values_mut()
            .for_each(|refusal| refusal.is_due_again = true);
    }
}

/// What a goal looks for in a collection.
pub(super) fn sought(goal: &Goal, collection: Collection) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for (domain, want) in &goal.wanted {
        let lists = want.terms.lists();
        match collection {
            Collection::Apps => names.extend([domain.to_string()]),
            Collection::Policies => names.extend(lists.flat_map(|it| &it.policies).cloned()),
            Collection::Groups => names.extend(lists.flat_map(|it| &it.groups).cloned()),
            Collection::ServiceTokens => {
                names.extend(lists.flat_map(|it| &it.service_tokens).cloned())
            }
            Collection::IdentityProviders => {
                names.extend(want.terms.identity_providers.iter().cloned())
            }
            Collection::Tags => {}
        }
    }
    names
}
