//! One thing that is wrong: its reason, its cause and its cure.

use std::{borrow::Cow, fmt};

use super::{list::list, reason::Reason};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Problem {
    pub reason: Reason,
    cause: String,
    /// Absent where the cause says it all.
    cure: Option<Cow<'static, str>>,
}

impl Problem {
    pub fn new(reason: Reason, cause: impl Into<String>) -> Self {
        Self {
            reason,
            cause: cause.into(),
            cure: None,
        }
    }

    /// A value that is not valid, or that cannot be served.
    pub fn unsupported(cause: impl Into<String>) -> Self {
        Self::new(Reason::UnsupportedValue, cause)
    }

    pub fn cure(self, cure: impl Into<Cow<'static, str>>) -> Self {
        Self {
            cure: Some(cure.into()),
            ..self
        }
    }

    /// Offers one more cure.
    pub fn or_cure(self, other: &'static str) -> Self {
        match &self.cure {
            Some(cure) => {
                let both = format!("{cure}, or {other}");
                self.cure(both)
            }
            None => self.cure(other),
        }
    }

    /// The same problem, as the condition of another object words it.
    pub fn with_reason(self, reason: Reason) -> Self {
        Self { reason, ..self }
    }

    /// Says where the problem lies, or what follows from it: `context: cause`.
    pub fn within(self, context: impl fmt::Display) -> Self {
        Self {
            cause: format!("{context}: {}", self.cause),
            ..self
        }
    }

    /// Several as one, under the reason of the first.
    pub fn merge(problems: &[Self]) -> Option<Self> {
        Some(Self::new(problems.first()?.reason, list(problems, "; ")))
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.cure {
            Some(cure) => write!(f, "{}; {cure}", self.cause),
            None => f.write_str(&self.cause),
        }
    }
}
