//! Gathers one goal for each set of credentials.

use std::{collections::BTreeMap, sync::Arc};

use crate::{api::identity::Credentials, reconcile::task::Assignment};

/// By the fingerprint of their credentials.
pub type Assignments<G> = BTreeMap<String, Option<Assignment<G>>>;

#[derive(Default)]
pub struct Accounts<G>(BTreeMap<String, (Credentials, G)>);

impl<G: Default> Accounts<G> {
    pub fn goal(&mut self, credentials: &Credentials) -> &mut G {
        let entry = self.0.entry(credentials.fingerprint());
        let (_, goal) = entry.or_insert_with(|| (credentials.clone(), G::default()));
        goal
    }

    pub fn into_assignments(self) -> Assignments<G> {
        let mut assignments = BTreeMap::new();
        for (key, (credentials, goal)) in self.0 {
            let goal = Arc::new(goal);
            assignments.insert(key, Some(Assignment { credentials, goal }));
        }
        assignments
    }
}
