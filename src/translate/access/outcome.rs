//! The applications that should exist, and what has become of each policy.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use crate::{
    api::{Key, Name, finding::Problem},
    translate::logins::{Domain, PolicySpec},
};

#[derive(Default)]
pub struct Protection {
    pub applications: BTreeMap<Domain, Application>,
    /// Those that exist for rules which are not served now, each with its policy's namespace. They stay as they are.
    pub dormant: BTreeMap<Domain, String>,
    /// By AccessPolicy, and then by Gateway.
    pub uses: BTreeMap<Name, BTreeMap<Name, Use>>,
}

/// What a domain needs of its application.
pub struct Application {
    pub terms: Arc<PolicySpec>,
    /// The index of each tunnel that serves it, with the uid of the Gateway.
    pub hosts: BTreeSet<(usize, Arc<str>)>,
    /// Only Exact matches need it, so other rules get the requests below it.
    pub is_for_exact_paths: bool,
    /// One of its rules has a CORS filter.
    pub answers_preflights: bool,
    /// Those that its rules check.
    pub audiences: BTreeSet<String>,
}

impl Application {
    /// As it is before any rule needs it.
    pub fn new(terms: &Arc<PolicySpec>) -> Self {
        Self {
            terms: terms.clone(),
            hosts: BTreeSet::new(),
            is_for_exact_paths: true,
            answers_preflights: false,
            audiences: BTreeSet::new(),
        }
    }
}

/// What has become of a policy on one Gateway.
#[derive(Default)]
pub struct Use {
    pub tunnel: Option<usize>,
    pub refusal: Option<Problem>,
    /// Why a target is not ours to protect.
    pub unserved: Option<Problem>,
    pub routes: BTreeSet<Key>,
    /// Each with whether the rules are guarded by it yet.
    pub domains: BTreeMap<Domain, bool>,
}
