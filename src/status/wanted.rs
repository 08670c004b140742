//! The status that we want an object to have.

use std::sync::Arc;

use super::{
    address::Address,
    claim::{WantedCondition, claims},
};
use crate::api::{
    Kind, Reference,
    finding::{Condition, Reason},
};

#[derive(Clone, Debug, PartialEq)]
pub enum Status {
    /// For an object that is all ours.
    Whole(Box<Whole>),
    /// For a route or policy, which has one entry for each Gateway and controller.
    Entries(Vec<Entry>),
    /// An Ingress stores only an address. Its entries are for Events, metrics and the commands.
    Ingress(Address, Vec<Entry>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Whole {
    pub(super) conditions: Vec<WantedCondition>,
    /// These are set as they are. A null removes the field.
    pub(super) fields: Vec<(&'static str, serde_json::Value)>,
    /// `None` leaves them as they are.
    pub(super) listeners: Option<Vec<ListenerStatus>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ListenerStatus {
    pub(super) name: String,
    pub(super) kinds: Vec<Kind>,
    pub(super) attached_routes: usize,
    pub(super) conditions: Vec<WantedCondition>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub(super) gateway: Arc<Reference>,
    /// `None` leaves the entry as it is.
    pub(super) conditions: Option<Box<[WantedCondition]>>,
}

impl Status {
    /// Whether this is a route's, and an answer from Cloudflare is about to change it.
    pub fn is_provisional(&self) -> bool {
        matches!(self, Self::Entries(_)) && self.conditions().any(|it| it.reason == Reason::Pending)
    }

    /// The object's conditions, without those of listeners.
    pub fn conditions(&self) -> impl Iterator<Item = &Condition> {
        let (own, entries) = match self {
            Self::Whole(whole) => (&whole.conditions[..], &[][..]),
            Self::Entries(entries) | Self::Ingress(_, entries) => (&[][..], &entries[..]),
        };
        let of_entries = entries.iter().flat_map(|it| it.conditions.iter().flatten());
        let claims = own.iter().chain(of_entries);
        claims.filter_map(|claim| match claim {
            WantedCondition::Is(it) | WantedCondition::Presumed(it) => Some(it),
            WantedCondition::KeptOr(_) | WantedCondition::Kept(_) => None,
        })
    }
}

impl Whole {
    pub(super) fn of(conditions: &[Condition]) -> Self {
        Self {
            conditions: claims(conditions),
            ..Self::default()
        }
    }
}

impl From<Whole> for Status {
    fn from(whole: Whole) -> Self {
        Self::Whole(whole.into())
    }
}
