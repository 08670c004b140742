//! The wanted domains by policy and hostname, each such group with the applications that it has.

use std::{collections::BTreeMap, sync::Arc};

use foldhash::HashMap;

use super::{
    goal::{Goal, Record, Want},
    label::{Label, TAG},
    state::State,
};
use crate::{
    api::finding::{Problem, Reason},
    cloudflare::access::{Application, Policy},
    routing::Hostname,
    translate::logins::{Domain, InForce, PolicySpec},
};

/// What one policy wants on one hostname.
pub struct Group<'a> {
    /// Its first domain, which stands for it.
    pub key: &'a Domain,
    pub spec: &'a Arc<PolicySpec>,
    pub wants: BTreeMap<&'a Domain, &'a Want>,
    pub applications: Vec<&'a Application>,
}

impl Group<'_> {
    /// What its rules check for an application. `None` if that has no audience.
    pub fn in_force(&self, application: &Application, team: &str) -> Option<InForce> {
        Some(InForce {
            policy: self.spec.policy.to_string(),
            team: team.to_owned(),
            audience: application.aud.clone()?,
            id: Some(application.id.clone()),
        })
    }
}

/// The place of each group, by its hostname and policy.
type Index<'a> = HashMap<(Hostname, &'a str), usize>;

pub struct Inventory<'a> {
    pub groups: Vec<Group<'a>>,
    /// The ids of the applications that are ours, wanted or not, by destination.
    ours: HashMap<&'a str, Vec<&'a str>>,
    foreign: Vec<&'a Application>,
    pub policies_by_id: HashMap<&'a str, &'a Policy>,
    pub policies_by_name: HashMap<&'a str, &'a Policy>,
}

impl<'a> Inventory<'a> {
    pub fn new(state: &'a State, goal: &'a Goal) -> Self {
        let (mut groups, index) = gather(goal);
        // A remembered audience also finds one whose name or tag was edited by hand.
        let mut by_audience = HashMap::default();
        for (domain, known) in goal.peers.known.iter() {
            if let Some(place) = index.get(&(domain.hostname(), known.policy.as_str())) {
                by_audience.insert(known.audience.as_str(), *place);
            }
        }
        let (mut ours, mut foreign) = (HashMap::<_, Vec<_>>::default(), Vec::new());
        for application in &state.applications {
            let label = Label::of(application.name.as_deref()).filter(|it| {
                application.has_tag(TAG)
                    && (goal.peers.made(&it.mark) || fails_over(goal, application))
            });
            let remembered = application
                .aud
                .as_deref()
                .and_then(|audience| by_audience.get(audience).copied());
            let owner = remembered.or_else(|| heir(goal, &index, application, label.as_ref()?));
            if let Some(owner) = owner {
                groups[owner].applications.push(application);
            }
            if owner.is_some() || label.is_some() {
                for uri in application.uris() {
                    ours.entry(uri).or_default().push(application.id.as_str());
                }
            } else if application.r#type.as_deref() != Some("bookmark") {
                foreign.push(application);
            }
        }
        // Of two policies with one name, the choice must not follow the order of the listing.
        let mut policies: Vec<&Policy> = state.policies.iter().collect();
        policies.sort_by_key(|policy| &policy.id);
        Self {
            groups,
            ours,
            foreign,
            policies_by_id: policies.iter().map(|it| (it.id.as_str(), *it)).collect(),
            policies_by_name: policies
                .iter()
                .filter_map(|it| Some((it.name.as_deref()?, *it)))
                .collect(),
        }
    }

    /// The most specific application decides alone, so ours would override one that covers its path.
    pub fn check_vacant(&self, domain: &Domain, own: Option<&Application>) -> Result<(), Problem> {
        let covers = |other: &&&Application| other.uris().iter().any(|uri| domain.lies_under(uri));
        if let Some(other) = self.foreign.iter().find(covers) {
            let name = other.name.as_deref().unwrap_or_default();
            let cause = format!("The Access application {name:?} covers {domain}, and is not ours");
            let cure = "delete or narrow it, or use its audience in an OriginSettings in place of this policy";
            return Err(Problem::new(Reason::ApplicationConflict, cause).cure(cure));
        }
        let mut holders = self.ours.get(domain.as_str()).into_iter().flatten();
        if holders.any(|id| own.is_none_or(|own| own.id != *id)) {
            let cause = format!("The application for {domain} is still that of another policy");
            return Err(Problem::new(Reason::Pending, cause).cure("it goes when its rules have"));
        }
        Ok(())
    }

    pub fn policies_of(&self, application: Option<&Application>) -> Vec<&'a Policy> {
        let ids = application.into_iter().flat_map(Application::policy_ids);
        ids.filter_map(|id| self.policies_by_id.get(id).copied())
            .collect()
    }
}

/// The groups, as yet without their applications.
fn gather(goal: &Goal) -> (Vec<Group<'_>>, Index<'_>) {
    let (mut groups, mut index) = (Vec::new(), Index::default());
    for (domain, want) in &goal.wanted {
        let key = (domain.hostname(), want.terms.policy.as_str());
        let place = *index.entry(key).or_insert(groups.len());
        if place == groups.len() {
            groups.push(Group {
                key: domain,
                spec: &want.terms,
                wants: BTreeMap::new(),
                applications: Vec::new(),
            });
        }
        groups[place].wants.insert(domain, want);
    }
    (groups, index)
}

/// Whether it is for a hostname that clusters pass between them.
fn fails_over(goal: &Goal, application: &Application) -> bool {
    let uris = application.uris();
    let mut wants = uris
        .iter()
        .filter_map(|uri| goal.wanted.get(&Domain::of(uri)));
    wants.any(|want| matches!(want.record, Record::Held | Record::Standby(_)))
}

/// A group of its namespace that wants one of its destinations, unless another policy's rule may come back to it.
fn heir(
    goal: &Goal,
    index: &Index<'_>,
    application: &Application,
    label: &Label<'_>,
) -> Option<usize> {
    let domains: Vec<Domain> = application.uris().into_iter().map(Domain::of).collect();
    let (domain, policy) = domains.iter().find_map(|domain| {
        let policy = &goal.wanted.get(domain)?.terms.policy;
        (policy.namespace() == label.scope).then_some((domain, policy))
    })?;
    let is_anothers = |domain: &Domain| {
        let known = goal.peers.known.get(domain);
        goal.is_dormant(domain) && known.is_some_and(|it| it.policy != policy.as_str())
    };
    if domains.iter().any(is_anothers) {
        return None;
    }
    index.get(&(domain.hostname(), policy.as_str())).copied()
}
