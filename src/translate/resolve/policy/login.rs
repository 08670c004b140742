//! AccessPolicies: which are valid, and which one governs each rule.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use foldhash::HashMap;

use crate::{
    api::{
        Key, Kind, Name, Object,
        access_policy::{AccessPolicySpec, LONGEST_ENTRY, MOST_ENTRIES, TargetRef},
        finding::{Problem, Reason},
        route::RouteRule,
        snapshot::Snapshot,
    },
    translate::logins::{Admits, AllowList, PolicySpec},
};

const USUAL_SESSION: Duration = Duration::from_secs(24 * 3600);

type Policy = Object<AccessPolicySpec>;

/// An AccessPolicy's claim on one rule.
#[derive(Clone)]
pub struct Claim {
    pub policy: Name,
    /// The position among the binding's rules. Absent where another policy governs the rule.
    pub rule: Option<usize>,
    /// An error closes the rule.
    pub terms: Result<Arc<PolicySpec>, Problem>,
}

pub struct Logins<'a> {
    snapshot: &'a Snapshot,
    terms: HashMap<&'a Name, Result<Arc<PolicySpec>, Problem>>,
    /// The policies that target each route, with the rule if they name one.
    by_route: HashMap<Key, Vec<(&'a Policy, Option<&'a str>)>>,
}

/// How closely a policy aims at a rule. Lower wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Aim<'a> {
    Rule,
    /// It names a rule that the route lacks, which could be any of them.
    Astray(&'a str),
    Route,
}

impl<'a> Logins<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        let mut logins = Self {
            snapshot,
            terms: HashMap::default(),
            by_route: HashMap::default(),
        };
        for (name, policy) in &snapshot.access_policies {
            logins.terms.insert(name, terms(policy).map(Arc::new));
            for target in &policy.spec.target_refs {
                if let Some(route) = target_key(name, target) {
                    logins
                        .by_route
                        .entry(route)
                        .or_default()
                        .push((policy, target.section_name.as_deref()));
                }
            }
        }
        logins
    }

    /// `position` is the place of the rule among those of its binding.
    pub fn claims(&self, route: &Key, position: usize, written: &RouteRule) -> Vec<Claim> {
        let named = named_policies(route, written);
        let mut rivals = self.rivals(route, written, &named).into_iter();
        let mut claims = Vec::new();
        let winner = rivals.next();
        if let Some((aim, policy)) = winner {
            let name = &policy.meta.name;
            let terms = match aim {
                Aim::Astray(section) => {
                    let cause = format!("{} has no rule named {section:?}", route);
                    Err(Problem::new(Reason::TargetNotFound, cause).cure("mend sectionName"))
                }
                Aim::Rule | Aim::Route => self.terms[name].clone(),
            };
            claims.push(Claim {
                policy: name.clone(),
                rule: Some(position),
                terms,
            });
        }
        for (aim, policy) in rivals {
            let name = &policy.meta.name;
            let Some((best, winner)) = winner.filter(|(_, winner)| winner.meta.name != *name)
            else {
                continue;
            };
            // A route's policy that gives way to a rule's has not lost anything.
            let terms = if aim == best {
                Err(conflict(&winner.meta.name, route))
            } else {
                self.terms[name].clone()
            };
            // A rule is never served under another policy than the one that it names.
            claims.push(Claim {
                policy: name.clone(),
                rule: named.contains(name).then_some(position),
                terms,
            });
        }
        for name in named.iter().filter(|name| !self.terms.contains_key(name)) {
            claims.push(Claim {
                policy: name.clone(),
                rule: Some(position),
                terms: Err(missing(name)),
            });
        }
        claims
    }

    /// The policies that bear on a rule, the winner first. Naming one in a filter is as good as its targeting the rule.
    fn rivals(
        &self,
        route: &Key,
        written: &RouteRule,
        named: &BTreeSet<Name>,
    ) -> Vec<(Aim<'a>, &'a Policy)> {
        let has_rule = |wanted: &str| {
            let mut rules = self
                .snapshot
                .route(route)
                .into_iter()
                .flat_map(|route| &route.spec.rules);
            rules.any(|rule| rule.name.as_deref() == Some(wanted))
        };
        let named = named
            .iter()
            .filter_map(|name| self.snapshot.access_policies.get(name));
        let mut rivals: Vec<(Aim<'_>, &Policy)> =
            named.map(|policy| (Aim::Rule, &**policy)).collect();
        for (policy, section) in self.by_route.get(route).into_iter().flatten() {
            let aim = match *section {
                None => Aim::Route,
                Some(section) if written.name.as_deref() == Some(section) => Aim::Rule,
                Some(section) if has_rule(section) => continue,
                Some(section) => Aim::Astray(section),
            };
            rivals.push((aim, policy));
        }
        rivals.sort_by_key(|(aim, policy)| (*aim, policy.meta.seniority()));
        rivals
    }
}

/// The group is not compared: a policy that gets it wrong still means to protect the route.
pub fn target_key(policy: &Name, target: &TargetRef) -> Option<Key> {
    let kind = Kind::ALL
        .into_iter()
        .find(|kind| kind.is_route() && kind.name() == target.kind)?;
    Some(Key::new(kind, &Name::new(policy.namespace(), &target.name)))
}

pub fn missing(policy: &Name) -> Problem {
    Problem::new(
        Reason::BackendNotFound,
        format!("AccessPolicy {policy} does not exist"),
    )
    .cure("create it")
}

fn conflict(winner: &Name, route: &Key) -> Problem {
    let cause = format!("The older AccessPolicy {winner} has the same target in {route}");
    Problem::new(Reason::Conflicted, cause).cure("remove one")
}

/// One on a backend counts for its whole rule.
fn named_policies(route: &Key, written: &RouteRule) -> BTreeSet<Name> {
    let of_backends = written
        .backend_refs
        .iter()
        .flat_map(|backend| &backend.filters);
    let references = written
        .filters
        .iter()
        .chain(of_backends)
        .filter_map(|filter| filter.extension_ref.as_deref());
    let policies = references.filter(|reference| reference.names(Kind::AccessPolicy));
    policies
        .map(|reference| Name::new(route.name.namespace(), &reference.name))
        .collect()
}

/// Checks what the CRD's schema also does, since files get past it.
fn terms(policy: &Policy) -> Result<PolicySpec, Problem> {
    let invalid = |cause: String| Problem::new(Reason::Invalid, cause);
    if let Some(why) = &policy.unreadable {
        return Err(invalid(why.clone()));
    }
    let spec = &policy.spec;
    if let Some(target) = spec
        .target_refs
        .iter()
        .find(|it| !Kind::find(&it.group, &it.kind).is_some_and(Kind::is_route))
    {
        let cause = format!(
            "targetRefs has a {:?} of the group {:?}",
            target.kind, target.group
        );
        return Err(
            invalid(cause).cure("name an HTTPRoute, a GRPCRoute or an Ingress, with its group")
        );
    }
    let allow = spec.allow.clone().unwrap_or_default();
    let entries = |field: &str, written: Option<Vec<String>>| {
        let written = written.unwrap_or_default();
        if written.len() <= MOST_ENTRIES
            && written
                .iter()
                .all(|entry| (1..=LONGEST_ENTRY).contains(&entry.len()))
        {
            Ok(written.into_iter())
        } else {
            Err(invalid(format!(
                "{field} may have {MOST_ENTRIES} entries, of 1 to {LONGEST_ENTRY} bytes"
            )))
        }
    };
    let allowed = AllowList {
        emails: entries("allow.emails", allow.emails)?
            .map(|it| it.to_lowercase())
            .collect(),
        email_domains: entries("allow.emailDomains", allow.email_domains)?
            .map(|it| it.to_lowercase())
            .collect(),
        groups: entries("allow.groups", allow.groups)?.collect(),
        service_tokens: entries("allow.serviceTokens", allow.service_tokens)?.collect(),
        policies: entries("policies", spec.policies.clone())?.collect(),
    };
    let admits = match (spec.public == Some(true), allowed == AllowList::default()) {
        (true, true) => Admits::Everyone,
        (false, false) => Admits::Listed(allowed),
        _ => {
            return Err(invalid("It must say who may enter".to_owned())
                .cure("set allow or policies, or else public"));
        }
    };
    let session = match &spec.session_duration {
        Some(text) => humantime::parse_duration(text).map_err(|_| {
            invalid(format!("sessionDuration is {text:?}")).cure("write a duration, such as 12h")
        })?,
        None => USUAL_SESSION,
    };
    Ok(PolicySpec {
        policy: policy.meta.name.clone(),
        created: policy.meta.created,
        admits,
        session,
    })
}
