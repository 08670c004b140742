//! What we can say of a condition, given that we may not know.

use std::borrow::Cow;

use strum::IntoEnumIterator;

use crate::api::finding::{Condition, ConditionType, Problem, Reason, Truth};

/// What we can say of one condition. One of our types that is not claimed is removed.
#[derive(Clone, Debug, PartialEq)]
pub enum WantedCondition {
    Is(Condition),
    /// We do not know. A stored condition stands if it is about this generation; else this one is written.
    Presumed(Condition),
    /// We do not know. A stored condition stands whatever its age; else this one is written.
    KeptOr(Condition),
    /// We do not know. A stored condition stands, and none is added.
    Kept(ConditionType),
}

impl WantedCondition {
    pub fn kind(&self) -> ConditionType {
        match self {
            Self::Is(it) | Self::Presumed(it) | Self::KeptOr(it) => it.kind,
            Self::Kept(kind) => *kind,
        }
    }

    pub fn is_healthy(&self) -> bool {
        matches!(self, Self::Is(condition) if !condition.is_problem())
    }
}

pub fn claims(conditions: &[Condition]) -> Vec<WantedCondition> {
    Vec::from_iter(conditions.iter().cloned().map(WantedCondition::Is))
}

pub fn holds(kind: ConditionType, message: impl Into<Cow<'static, str>>) -> WantedCondition {
    WantedCondition::Is(Condition::holds(kind, message))
}

pub fn fails(kind: ConditionType, problem: &Problem) -> WantedCondition {
    WantedCondition::Is(Condition::reports(kind, problem))
}

pub fn pending(kind: ConditionType) -> Condition {
    Condition {
        kind,
        status: Truth::False,
        reason: Reason::Pending,
        message: "Waiting for Cloudflare".into(),
    }
}

/// Keeps every condition but `Accepted` and `Programmed`, which the caller speaks for.
pub fn keep_the_rest() -> impl Iterator<Item = WantedCondition> {
    ConditionType::iter()
        .filter(|kind| ![ConditionType::Accepted, ConditionType::Programmed].contains(kind))
        .map(WantedCondition::Kept)
}

pub fn pending_acceptance(cause: &Problem) -> WantedCondition {
    WantedCondition::KeptOr(Condition {
        kind: ConditionType::Accepted,
        status: Truth::Unknown,
        reason: Reason::Pending,
        message: cause.to_string().into(),
    })
}
