//! What is known of one account's private routes, and how each event changes that.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    cloudflare::networks::{Route, Target},
    reconcile::task::{Conflicts, Freshness},
};

#[derive(Default)]
pub struct State {
    /// As last listed, with our changes since.
    pub(super) routes: Option<Vec<Route>>,
    pub(super) freshness: Freshness,
    /// The id of each virtual network that has been looked for, if it exists.
    pub(super) networks: BTreeMap<String, Option<String>>,
    /// Cloudflare has said that the default virtual network has these already.
    pub(super) taken: BTreeSet<Target>,
    /// It has objected to the last write for these.
    pub(super) refused: BTreeSet<Target>,
    pub(super) conflicts: Conflicts<Target>,
}

pub enum Event {
    Listed(Vec<Route>),
    NetworkSought(String, Option<String>),
    Saved(Route),
    Deleted(Route),
    Taken(Target),
    Refused(Target),
    /// A write has failed, so the listing may be wrong.
    Invalidated,
    Aged,
    ReadBackDue,
}

impl State {
    pub(super) fn observe(&mut self, event: Event) {
        match event {
            Event::Listed(routes) => {
                // Of several routes to one target, the one that has gone may be the one that stood in the way.
                let (now, earlier) = (count(&routes), count(self.routes.iter().flatten()));
                self.taken
                    .retain(|it| now.contains_key(it) && now.get(it) >= earlier.get(it));
                (self.routes, self.freshness) = (Some(routes), Freshness::JustRead);
            }
            Event::NetworkSought(name, id) => drop(self.networks.insert(name, id)),
            Event::Saved(route) => {
                self.refused.remove(&route.target);
                let routes = self.routes.get_or_insert_default();
                routes.retain(|it| it.id != route.id);
                routes.push(route);
            }
            Event::Deleted(route) => {
                let routes = self.routes.get_or_insert_default();
                routes.retain(|it| it.id != route.id);
            }
            Event::Taken(target) => drop(self.taken.insert(target)),
            Event::Refused(target) => drop(self.refused.insert(target)),
            Event::Invalidated => self.freshness = Freshness::Stale,
            Event::Aged => self.freshness.age(),
            Event::ReadBackDue => {
                self.freshness = Freshness::Stale;
                self.networks.clear();
            }
        }
    }
}

fn count<'a>(routes: impl IntoIterator<Item = &'a Route>) -> BTreeMap<&'a Target, usize> {
    let mut counts = BTreeMap::new();
    for route in routes {
        *counts.entry(&route.target).or_default() += 1;
    }
    counts
}
