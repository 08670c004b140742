//! The domains that a policy has on one hostname. They share an application, as a hostname has one login cookie.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::outcome::Application;
use crate::{
    api::Name,
    routing::Hostname,
    translate::logins::{Applications, Domain},
};

#[derive(Default)]
pub struct Kin {
    /// Sorted.
    pub domains: Vec<Domain>,
    /// Of those that are in force.
    pub audiences: BTreeSet<String>,
}

/// By hostname and policy.
pub type Kinship = HashMap<(Hostname, Name), Kin>;

pub fn group(wanted: &BTreeMap<Domain, Application>, known: &Applications) -> Kinship {
    let mut all = Kinship::default();
    for (domain, application) in wanted {
        let policy = &application.terms.policy;
        let kin = all.entry((domain.hostname(), policy.clone())).or_default();
        kin.domains.push(domain.clone());
        let in_force = known.get(domain).filter(|it| it.policy == policy.as_str());
        kin.audiences.extend(in_force.map(|it| it.audience.clone()));
    }
    all
}
