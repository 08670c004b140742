//! What each object's status should say. `compose` joins a translation's reports with the tunnels' outcomes, and
//! `merge` lays the result over the stored status. Both are pure.

mod compose;
mod conditions;
mod ingress;
mod merge;

use std::sync::Arc;

pub use compose::{Facts, compose, ingress_warnings};
pub use conditions::{Stamp, Transition};
pub use merge::merge;

use crate::{
    api::{Kind, Reference},
    finding::{Condition, ConditionType, Reason},
};

/// What we can say of one condition. One of our types that is not claimed is removed.
#[derive(Clone, Debug, PartialEq)]
pub enum Claim {
    Is(Condition),
    /// We do not know. A stored condition stands if it is about this generation; else this one is written.
    Presumed(Condition),
    /// We do not know. A stored condition stands whatever its age; else this one is written.
    KeptOr(Condition),
    /// We do not know. A stored condition stands, and none is added.
    Kept(ConditionType),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Status {
    /// For an object that is all ours.
    Whole(Box<Whole>),
    /// For a route or policy, which has one entry for each Gateway and controller.
    Entries(Vec<Entry>),
    /// An Ingress stores only an address. Its entries are for Events, metrics and the commands.
    Ingress(ingress::Address, Vec<Entry>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Whole {
    conditions: Vec<Claim>,
    /// These are set as they are. A null removes the field.
    fields: Vec<(&'static str, serde_json::Value)>,
    /// `None` leaves them as they are.
    listeners: Option<Vec<ListenerStatus>>,
}

#[derive(Clone, Debug, PartialEq)]
struct ListenerStatus {
    name: String,
    kinds: Vec<Kind>,
    attached_routes: usize,
    conditions: Vec<Claim>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    gateway: Arc<Reference>,
    /// `None` leaves the entry as it is.
    conditions: Option<Box<[Claim]>>,
}

impl Status {
    /// Whether this is a route's, and an answer from Cloudflare is about to change it.
    pub fn is_provisional(&self) -> bool {
        matches!(self, Self::Entries(_))
            && self
                .conditions()
                .any(|condition| condition.reason == Reason::Pending)
    }

    /// The object's conditions, without those of listeners.
    pub fn conditions(&self) -> impl Iterator<Item = &Condition> {
        let (own, entries) = match self {
            Self::Whole(whole) => (&whole.conditions[..], &[][..]),
            Self::Entries(entries) | Self::Ingress(_, entries) => (&[][..], &entries[..]),
        };
        let claims = own.iter().chain(
            entries
                .iter()
                .flat_map(|entry| entry.conditions.iter().flatten()),
        );
        claims.filter_map(|claim| match claim {
            Claim::Is(condition) | Claim::Presumed(condition) => Some(condition),
            Claim::KeptOr(_) | Claim::Kept(_) => None,
        })
    }
}
