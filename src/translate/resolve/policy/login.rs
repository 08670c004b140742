//! AccessPolicies: which are valid, and which one governs each rule.

use std::{collections::BTreeSet, sync::Arc};

use foldhash::HashMap;

use super::{
    login_spec,
    targets::{Place, Targets},
};
use crate::{
    api::{
        Key, Kind, Name, Object,
        access_policy::AccessPolicySpec,
        finding::{Problem, Reason},
        route::RouteRule,
        snapshot::Snapshot,
    },
    translate::logins::{Admits, PolicySpec},
};

type Policy = Object<AccessPolicySpec>;

/// An AccessPolicy's claim on one rule.
#[derive(Clone)]
pub struct Claim {
    pub policy: Name,
    /// The position among the binding's rules. Absent where another policy governs the rule.
    pub rule: Option<usize>,
    /// An error closes the rule.
    pub terms: Result<Arc<PolicySpec>, Problem>,
    /// It targets the rule's Gateway, listener or ListenerSet.
    pub is_inherited: bool,
}

impl Claim {
    /// A Gateway's `public` says nothing of one route.
    pub fn is_about_its_rule(&self) -> bool {
        let is_public = self
            .terms
            .as_ref()
            .is_ok_and(|it| it.admits == Admits::Everyone);
        self.rule.is_some() && !(self.is_inherited && is_public)
    }
}

pub struct Logins<'a> {
    snapshot: &'a Snapshot,
    terms: HashMap<&'a Name, Result<Arc<PolicySpec>, Problem>>,
    pub targets: Targets<'a, AccessPolicySpec>,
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
        let policies = &snapshot.access_policies;
        let terms = policies
            .iter()
            .map(|(name, policy)| (name, login_spec::check(policy).map(Arc::new)));
        Self {
            snapshot,
            terms: terms.collect(),
            targets: Targets::new(policies, |spec| &spec.target_refs),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    pub fn problem(&self, policy: &Name) -> Option<Problem> {
        self.terms.get(policy)?.clone().err()
    }

    /// `position` is the place of the rule among those of its binding.
    pub fn claims(
        &self,
        route: &Key,
        place: &Place<'_>,
        position: usize,
        written: &RouteRule,
    ) -> Vec<Claim> {
        let mut own = self.own_claims(route, position, written);
        let (governor, mut claims) = self.inherit(place, position);
        if let Some(wider) = governor {
            let is_replaced = own.iter().any(|claim| claim.rule.is_some());
            for claim in own.iter_mut().filter(|claim| claim.rule.is_some()) {
                if let Err(problem) = check_replacement(wider, &claim.policy) {
                    claim.terms = Err(problem);
                }
            }
            claims.push(self.inherited(wider, (!is_replaced).then_some(position), None));
        }
        claims.append(&mut own);
        claims
    }

    /// The policy that a place puts on its routes, and the claims of those that lost to it.
    fn inherit(&self, place: &Place<'_>, position: usize) -> (Option<&'a Policy>, Vec<Claim>) {
        let gateway = Key::new(Kind::Gateway, place.gateway);
        let owners = place.listeners.iter().map(|(owner, _)| *owner);
        let sets: BTreeSet<&Key> = owners.filter(|it| **it != gateway).collect();
        // From the widest: the Gateway, its sets, and single listeners.
        let (mut claims, mut levels) = (Vec::new(), [const { Vec::new() }; 3]);
        for owner in [&gateway].into_iter().chain(sets) {
            for &(policy, section) in self.targets.of(owner) {
                match section {
                    None => levels[usize::from(*owner != gateway)].push((policy, section)),
                    Some(name) if place.listeners.contains(&(owner, name)) => {
                        levels[2].push((policy, section))
                    }
                    Some(name) if self.snapshot.has_section(owner, name) => {}
                    Some(name) => {
                        let cause = format!("{owner} has no listener named {name:?}");
                        let astray =
                            Problem::new(Reason::TargetNotFound, cause).cure("mend sectionName");
                        claims.push(self.inherited(policy, Some(position), Some(astray)));
                    }
                }
            }
        }
        let mut governor: Option<&Policy> = None;
        for mut level in levels {
            level.sort_by_key(|(policy, _)| policy.meta.seniority());
            let Some((winner, its_section)) = level.first().copied() else {
                continue;
            };
            level.retain(|(policy, _)| policy.meta.name != winner.meta.name);
            for (policy, section) in level {
                let (rule, problem) = match section == its_section {
                    true => (None, conflict(&winner.meta.name, &gateway)),
                    false => (Some(position), on_two_listeners(&winner.meta.name)),
                };
                claims.push(self.inherited(policy, rule, Some(problem)));
            }
            match governor.map_or(Ok(()), |wider| check_replacement(wider, &winner.meta.name)) {
                Ok(()) => {
                    let replaced = governor.replace(winner);
                    claims.extend(replaced.map(|wider| self.inherited(wider, None, None)));
                }
                Err(problem) => claims.push(self.inherited(winner, Some(position), Some(problem))),
            }
        }
        (governor, claims)
    }

    fn inherited(&self, policy: &Policy, rule: Option<usize>, fault: Option<Problem>) -> Claim {
        let name = &policy.meta.name;
        Claim {
            policy: name.clone(),
            rule,
            terms: fault.map_or_else(|| self.terms[name].clone(), Err),
            is_inherited: true,
        }
    }

    fn own_claims(&self, route: &Key, position: usize, written: &RouteRule) -> Vec<Claim> {
        let named = written.policies(Kind::AccessPolicy, route.name.namespace());
        let claim = |policy: &Name, governs: bool, terms| Claim {
            policy: policy.clone(),
            rule: governs.then_some(position),
            terms,
            is_inherited: false,
        };
        let mut claims = Vec::new();
        if let [(best, winner), losers @ ..] = &self.rivals(route, written, &named)[..] {
            let winner = &winner.meta.name;
            let terms = match best {
                Aim::Astray(section) => {
                    let cause = format!("{route} has no rule named {section:?}");
                    Err(Problem::new(Reason::TargetNotFound, cause).cure("mend sectionName"))
                }
                Aim::Rule | Aim::Route => self.terms[winner].clone(),
            };
            claims.push(claim(winner, true, terms));
            for (aim, loser) in losers.iter().filter(|(_, it)| it.meta.name != *winner) {
                let name = &loser.meta.name;
                // A route's policy that gives way to a rule's has not lost anything.
                let terms = if aim == best {
                    Err(conflict(winner, route))
                } else {
                    self.terms[name].clone()
                };
                // A rule is never served under another policy than the one that it names.
                claims.push(claim(name, named.contains(name), terms));
            }
        }
        for name in named.iter().filter(|name| !self.terms.contains_key(name)) {
            claims.push(claim(name, true, Err(missing(name))));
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
        let named = named
            .iter()
            .filter_map(|name| self.snapshot.access_policies.get(name));
        let mut rivals: Vec<(Aim<'_>, &Policy)> =
            named.map(|policy| (Aim::Rule, &**policy)).collect();
        for (policy, section) in self.targets.of(route) {
            let aim = match *section {
                None => Aim::Route,
                Some(section) if written.name.as_deref() == Some(section) => Aim::Rule,
                Some(section) if self.snapshot.has_section(route, section) => continue,
                Some(section) => Aim::Astray(section),
            };
            rivals.push((aim, policy));
        }
        rivals.sort_by_key(|(aim, policy)| (*aim, policy.meta.seniority()));
        rivals
    }
}

pub fn missing(policy: &Name) -> Problem {
    let cause = format!("AccessPolicy {policy} does not exist");
    Problem::new(Reason::BackendNotFound, cause).cure("create it")
}

fn conflict(winner: &Name, route: &Key) -> Problem {
    let cause = format!("The older AccessPolicy {winner} has the same target in {route}");
    Problem::new(Reason::Conflicted, cause).cure("remove one")
}

fn on_two_listeners(other: &Name) -> Problem {
    let cause = format!("A route is also on a listener of AccessPolicy {other}");
    Problem::new(Reason::Conflicted, cause).cure("split it into a route for each listener")
}

fn check_replacement(wider: &Policy, narrower: &Name) -> Result<(), Problem> {
    let name = &wider.meta.name;
    if name.namespace() == narrower.namespace() || wider.spec.overridable == Some(true) {
        return Ok(());
    }
    let cause = format!("It would replace AccessPolicy {name}, of another namespace");
    Err(Problem::new(Reason::NotAllowed, cause)
        .cure("remove it")
        .or_cure("have overridable set there"))
}
