//! Gathers the calls of one decision. The writes under one key do not depend on each other.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    cleanup::Deletion,
    state::{Listing, State},
    step::Write,
};
use crate::{
    cloudflare::access::Collection, reconcile::task::Freshness, translate::logins::Domain,
};

/// What every write rests on.
pub const INVENTORY: [Collection; 2] = [Collection::Apps, Collection::Policies];

#[derive(Debug, PartialEq)]
pub enum Call {
    Read(Listing),
    Write(Domain, Box<Write>),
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

/// A decision has one write for each at most.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Subject {
    /// The applications of the group that has this key.
    Group(Domain),
    /// A tag or a policy of this name, which several groups may want.
    Shared(String),
    Deleted(String),
}

#[derive(Default)]
pub struct Calls {
    reads: BTreeSet<Listing>,
    writes: BTreeMap<RetryKey, Vec<Call>>,
    subjects: BTreeSet<(RetryKey, Subject)>,
    /// It waits until every application that shares the policy has noted its revocation.
    mend: Option<(RetryKey, Call)>,
}

impl Calls {
    pub fn read(&mut self, listing: Listing) {
        self.reads.insert(listing);
    }

    pub fn write(&mut self, key: RetryKey, group: &Domain, write: Box<Write>) {
        let subject = match &*write {
            Write::Policy { id: Some(_), .. } => {
                self.mend
                    .get_or_insert((key, Call::Write(group.clone(), write)));
                return;
            }
            Write::Policy { id: None, draft } => Subject::Shared(draft.name.clone()),
            Write::Tag(name) => Subject::Shared((*name).to_owned()),
            Write::Application { .. } | Write::Revocation(_) => Subject::Group(group.clone()),
        };
        self.add(key, subject, Call::Write(group.clone(), write));
    }

    pub fn delete(&mut self, deletion: Deletion) {
        let subject = Subject::Deleted(deletion.id.clone());
        self.add(RetryKey::Cleanup, subject, Call::Delete(deletion));
    }

    fn add(&mut self, key: RetryKey, subject: Subject, call: Call) {
        if self.subjects.insert((key, subject)) {
            self.writes.entry(key).or_default().push(call);
        }
    }

    /// A listing that is not fresh is read in place of the writes, and backs off with them.
    pub fn by_urgency(mut self, state: &State) -> Vec<(RetryKey, Call)> {
        if let Some((key, mend)) = self.mend {
            self.writes.entry(key).or_insert(vec![mend]);
        }
        let old = INVENTORY
            .into_iter()
            .find(|it| state.freshness(*it) != Freshness::JustRead);
        let reads = self.reads.into_iter();
        let mut all = Vec::from_iter(reads.map(|it| (RetryKey::Reading(it), Call::Read(it))));
        for (key, writes) in self.writes {
            match old {
                Some(old) => all.push((key, Call::Read(Listing::Of(old)))),
                None => all.extend(writes.into_iter().map(|call| (key, call))),
            }
        }
        all
    }
}
