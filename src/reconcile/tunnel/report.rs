//! What a tunnel's task tells the rest of the daemon.

use std::{collections::BTreeSet, sync::Arc};

use foldhash::HashMap;

use super::{
    published::Published,
    state::{Adoption, Existence, State},
};
use crate::{
    api::{finding::Problem, identity::Token},
    cloudflare::cloudflared::Size,
    translate::Plane,
};

/// `None` is "not known", which is never taken for bad news.
#[derive(Clone, Default, PartialEq)]
pub struct Report {
    pub existence: Existence,
    /// Cloudflare has called the tunnel of this id deleted.
    pub is_deleted: bool,
    pub adoption: Adoption,
    pub published: Option<Arc<Published>>,
    /// The routes of which Cloudflare refuses a rule.
    pub refused: HashMap<Arc<str>, Problem>,
    /// Its rules serve a hostname that is moving to another tunnel.
    pub serves_moving: bool,
    /// Absent where its class decides, or it is not known yet.
    pub plane: Option<Plane>,
    /// What rules and keys that come from no route take of the config. Known once it has been read.
    pub foreign: Option<Size>,
    /// The uids of the Gateways whose rules Cloudflare has had.
    pub served: BTreeSet<Arc<str>>,
    /// The uids of the deleted Gateways whose rules are gone, but for those that are moving.
    pub withdrawn: BTreeSet<Arc<str>>,
    pub token: Option<Result<Token, Problem>>,
    /// A write that had no answer may yet land.
    pub fears_late_write: bool,
    /// Why the tunnel or its rules cannot be synced now.
    pub failure: Option<Problem>,
    /// Its rules do not stay as we write them.
    pub contest: Option<Problem>,
}

impl Report {
    pub fn new(state: &State, failure: Option<&Problem>, token_failure: Option<&Problem>) -> Self {
        let settled = state.settled.as_deref();
        let served = settled.filter(|_| state.is_adopted());
        let token = state.token.clone().map(Ok);
        let refused = state.refusals.refused.iter();
        Self {
            existence: state.existence.clone(),
            is_deleted: state.is_deleted,
            adoption: state.adoption.clone(),
            published: state.published.clone(),
            refused: refused
                .filter_map(|(rule, why)| Some((rule.author.as_ref()?.route.clone(), why.clone())))
                .collect(),
            serves_moving: settled.is_some_and(|goal| !goal.desired.leaving.is_empty()),
            plane: state.plane,
            foreign: state.foreign,
            served: served.map(|goal| goal.staying.clone()).unwrap_or_default(),
            withdrawn: settled.map(|goal| goal.leaving.clone()).unwrap_or_default(),
            token: token.or_else(|| token_failure.cloned().map(Err)),
            fears_late_write: false,
            failure: failure.cloned(),
            contest: state.contest(),
        }
    }

    pub fn is_adopted(&self) -> bool {
        self.adoption == Adoption::Adopted
    }

    /// Whether Cloudflare has had the desired rules at some time.
    pub fn has_synced(&self) -> bool {
        self.is_adopted() && !(self.served.is_empty() && self.withdrawn.is_empty())
    }

    /// Why changes do not reach the tunnel, if they do not.
    pub fn obstacle(&self) -> Option<&Problem> {
        match &self.adoption {
            Adoption::Refused(problem) if self.failure.is_none() => Some(problem),
            _ => self.failure.as_ref().or(self.contest.as_ref()),
        }
    }
}
