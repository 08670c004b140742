//! Shares a group's destinations out among as few applications as will hold them. One stays where it is.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use super::{goal::Goal, inventory::Group};
use crate::{
    cloudflare::access::Application,
    translate::logins::{Domain, MOST_DESTINATIONS},
};

pub struct Layout<'a> {
    /// The destination that decides for each wanted domain.
    pub destinations: BTreeMap<&'a Domain, Domain>,
    pub slots: Vec<Slot<'a>>,
    /// Those that are to be merged into the slots. A slot gets their destinations once they are gone.
    pub surplus: Vec<&'a Application>,
}

/// One application that should be.
pub struct Slot<'a> {
    pub existing: Option<&'a Application>,
    pub destinations: BTreeSet<Domain>,
}

pub fn covers(application: &Application, domain: &Domain) -> bool {
    application.uris().contains(&domain.as_str())
}

impl<'a> Layout<'a> {
    /// The other wanted domains that a destination decides for.
    pub fn below(&self, destination: &Domain) -> impl Iterator<Item = &'a Domain> {
        let all = self.destinations.iter();
        all.filter_map(move |(domain, own)| {
            (own == destination && *domain != own).then_some(*domain)
        })
    }

    pub fn new(group: &Group<'a>, goal: &Goal) -> Self {
        let is_own = |domain: &Domain| {
            let is_claimed = goal.peers.claimed.contains_key(domain);
            is_claimed.then(|| group.wants.contains_key(domain))
        };
        let wanted = group.wants.keys();
        let destinations = BTreeMap::from_iter(wanted.map(|it| (*it, it.destination(is_own))));
        let present = group.applications.iter().flat_map(|it| it.uris());
        let dormant = present.map(Domain::of).filter(|it| goal.is_dormant(it));
        let mut unplaced = BTreeSet::from_iter(dormant.chain(destinations.values().cloned()));
        let mut applications = group.applications.clone();
        applications.sort_by_key(|it| {
            let covered = unplaced.iter().filter(|domain| covers(it, domain)).count();
            (Reverse(covered), it.uris(), &it.id)
        });
        let count = unplaced.len().div_ceil(MOST_DESTINATIONS);
        let surplus = applications.split_off(count.min(applications.len()));
        let mut slots = Vec::new();
        for position in 0..count {
            let existing = applications.get(position).copied();
            let own =
                unplaced.extract_if(.., |domain| existing.is_some_and(|it| covers(it, domain)));
            slots.push(Slot {
                existing,
                destinations: own.take(MOST_DESTINATIONS).collect(),
            });
        }
        for slot in &mut slots {
            let room = MOST_DESTINATIONS - slot.destinations.len();
            slot.destinations
                .extend(unplaced.extract_if(.., |_| true).take(room));
            slot.destinations
                .retain(|domain| !surplus.iter().any(|it| covers(it, domain)));
        }
        Self {
            destinations,
            slots,
            surplus,
        }
    }
}
