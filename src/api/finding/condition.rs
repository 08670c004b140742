//! Conditions without their time and generation, which are stamped when a status is written.

use std::borrow::Cow;

use super::{problem::Problem, reason::Reason};

/// The condition types that we write.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    strum::Display,
    strum::EnumIter,
    strum::EnumString,
    strum::IntoStaticStr,
)]
pub enum ConditionType {
    Accepted,
    Programmed,
    ResolvedRefs,
    SupportedVersion,
    Valid,
    SecretsResolved,
    #[strum(serialize = "tunnelgate.dev/Adopted")]
    Adopted,
    #[strum(serialize = "tunnelgate.dev/ConnectorReady")]
    ConnectorReady,
    #[strum(serialize = "tunnelgate.dev/DNSReady")]
    DnsReady,
    PartiallyInvalid,
    Conflicted,
    #[strum(serialize = "OverlappingTLSConfig")]
    OverlappingTls,
    #[strum(serialize = "InsecureFrontendValidationMode")]
    InsecureFrontend,
    #[strum(serialize = "tunnelgate.dev/Degraded")]
    Degraded,
}

impl ConditionType {
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    pub fn healthy_truth(self) -> Truth {
        self.healthy_reason().map_or(Truth::False, |_| Truth::True)
    }

    /// The reason while all is well. `None` for a type that is present only while something is wrong.
    fn healthy_reason(self) -> Option<Reason> {
        match self {
            Self::Accepted => Some(Reason::Accepted),
            Self::Programmed => Some(Reason::Programmed),
            Self::ResolvedRefs => Some(Reason::ResolvedRefs),
            Self::SupportedVersion => Some(Reason::SupportedVersion),
            Self::Valid => Some(Reason::Valid),
            Self::SecretsResolved => Some(Reason::SecretsResolved),
            Self::Adopted => Some(Reason::Adopted),
            Self::ConnectorReady => Some(Reason::ConnectorReady),
            Self::DnsReady => Some(Reason::DnsReady),
            Self::PartiallyInvalid
            | Self::Conflicted
            | Self::OverlappingTls
            | Self::InsecureFrontend
            | Self::Degraded => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::IntoStaticStr)]
pub enum Truth {
    True,
    False,
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub kind: ConditionType,
    pub status: Truth,
    pub reason: Reason,
    pub message: Cow<'static, str>,
}

impl Condition {
    /// The condition that says that all is well.
    pub fn holds(kind: ConditionType, message: impl Into<Cow<'static, str>>) -> Self {
        let (status, reason) = match kind.healthy_reason() {
            Some(reason) => (Truth::True, reason),
            None => (Truth::False, Reason::Valid),
        };
        Self {
            kind,
            status,
            reason,
            message: message.into(),
        }
    }

    /// The condition that reports a problem.
    pub fn reports(kind: ConditionType, problem: &Problem) -> Self {
        let status = kind.healthy_reason().map_or(Truth::True, |_| Truth::False);
        Self {
            kind,
            status,
            reason: problem.reason,
            message: problem.to_string().into(),
        }
    }

    pub fn unless(kind: ConditionType, problem: Option<&Problem>, message: &'static str) -> Self {
        match problem {
            Some(problem) => Self::reports(kind, problem),
            None => Self::holds(kind, message),
        }
    }

    /// A standby is as it should be.
    pub fn is_problem(&self) -> bool {
        self.kind.healthy_reason() != Some(self.reason) && self.reason != Reason::Standby
    }
}
