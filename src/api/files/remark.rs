//! What is worth saying about the input, beside the statuses of its objects.

use crate::api::Key;

#[derive(Clone)]
pub struct Remark {
    pub topic: Topic,
    pub text: String,
}

/// Remarks on one topic are shown together, and cut short.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    NoKind,
    UnknownKind,
    Link,
    Template,
    Kustomization,
    Assumed,
    SetAside,
    Encrypted,
    Replaced,
    PathReading,
    NoDefaultGateway,
    ForeignIngress,
    // These are problems: something that the user wrote is not in the result.
    Skipped,
    Erased,
    NoClass,
    NoParent,
    Absent(Key),
}

impl Topic {
    pub fn is_problem(&self) -> bool {
        *self >= Self::Skipped
    }

    pub fn says(self, text: String) -> Remark {
        Remark { topic: self, text }
    }
}
