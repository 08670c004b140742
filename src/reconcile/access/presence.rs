//! Where the application of one wanted domain stands.

use std::sync::Arc;

use crate::{
    api::finding::Problem,
    translate::logins::{InForce, PolicySpec},
};

pub type Verdict = (Presence, Option<Problem>);

#[derive(Clone, PartialEq)]
pub struct ApplicationState {
    /// Those that this is about.
    pub terms: Arc<PolicySpec>,
    pub presence: Presence,
    pub problem: Option<Problem>,
}

#[derive(Clone, PartialEq)]
pub enum Presence {
    InForce(InForce),
    /// It is missing, or cannot be made to follow its policy. Its rules answer 503.
    Lacking,
    /// It is not known, or is being updated. Its rules stay as they are.
    Unsettled,
    /// It lacks an edit that shuts nobody out, so its rules stay as they are.
    Outdated,
}
