//! Puts logins on the rules that AccessPolicies claim.
//!
//! Each hostname and path of such a rule needs an Access application to cover it. Where that is in force, the rule is guarded by its
//! audience. Everywhere else it answers 503, so that it is never served without the check.

mod demand;
mod domain;
mod dormant;
mod notes;
mod outcome;
mod private;

use std::{
    cell::LazyCell,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use self::{
    demand::{Demand, Judge, ProtectedPath, governed_rule},
    outcome::kin,
};
pub use self::{
    dormant::protect_as_last_known,
    outcome::{Application, Protection, Use},
    private::protect_private_routes,
};
use super::{
    logins::{Admits, Domain, InForce, PolicySpec},
    memory::Memory,
    options::{Options, ProxyUse},
    resolve::{Binding, Claim, Resolved},
};
use crate::{
    api::{
        Name,
        finding::{Part, Problem, Reason},
    },
    routing::{Access, PathMatch, Rule},
};

struct Protector<'a> {
    resolved: &'a Resolved,
    options: &'a Options,
    memory: &'a Memory,
    protection: Protection,
}

pub fn protect(
    bindings: &mut [Binding],
    resolved: &Resolved,
    options: &Options,
    memory: &Memory,
) -> Protection {
    let mut protector = Protector {
        resolved,
        options,
        memory,
        protection: Protection::default(),
    };
    let judged = judge_claims(bindings, resolved, memory);
    for demand in judged
        .iter()
        .filter_map(|(_, _, demand)| demand.as_ref().ok())
    {
        protector.bid(demand);
    }
    let mut governors = BTreeMap::new();
    for (index, claim, demand) in judged {
        if !bindings[index].is_accepted() {
            protector.protection.dormant.extend(dormant::applications(
                &bindings[index],
                &claim,
                &memory.applications,
            ));
        }
        protector.apply(&mut bindings[index], &claim, demand);
        governors.extend(claim.rule.map(|rule| ((index, rule), claim.policy)));
    }
    let notes = notes::Notes::new(&protector.protection.applications);
    for (index, binding) in bindings.iter_mut().enumerate() {
        notes.add(binding, |rule| governors.get(&(index, rule)));
    }
    protector.protection
}

/// Each claim, with the index of its binding.
fn judge_claims(
    bindings: &[Binding],
    resolved: &Resolved,
    memory: &Memory,
) -> Vec<(usize, Claim, Result<Demand, Problem>)> {
    let judge = LazyCell::new(|| Judge::new(resolved, bindings, memory));
    let mut judged = Vec::new();
    for (index, binding) in bindings.iter().enumerate() {
        for claim in &binding.claims {
            judged.push((index, claim.clone(), judge.demand(binding, claim)));
        }
    }
    judged
}

impl Protector<'_> {
    /// A domain has one application. It stays with the policy that has it, and else goes to the oldest.
    fn bid(&mut self, demand: &Demand) {
        let (terms, paths) = (&demand.terms, &demand.paths);
        for ProtectedPath { domain, .. } in paths.iter().filter(|it| it.taken_by.is_none()) {
            let holder = self
                .memory
                .applications
                .get(domain)
                .map(|known| known.policy.as_str());
            let rank = |terms: &PolicySpec| {
                (
                    holder != Some(terms.policy.as_str()),
                    terms.created,
                    terms.policy.clone(),
                )
            };
            let new = || Application {
                terms: terms.clone(),
                hosts: BTreeSet::new(),
                is_for_exact_paths: true,
                answers_preflights: false,
                audiences: BTreeSet::new(),
            };
            let application = self
                .protection
                .applications
                .entry(domain.clone())
                .or_insert_with(new);
            if rank(terms) < rank(&application.terms) {
                *application = new();
            }
        }
    }

    fn apply(&mut self, binding: &mut Binding, claim: &Claim, demand: Result<Demand, Problem>) {
        let uses = self
            .protection
            .uses
            .entry(claim.policy.clone())
            .or_default();
        let mut usage = uses.remove(&binding.gateway).unwrap_or_default();
        usage.tunnel = binding.tunnel;
        usage.routes.insert(binding.route.clone());
        match &demand {
            Ok(demand) => usage.unserved = usage.unserved.or_else(|| demand.unserved.clone()),
            // What is wrong with one route is told to that route.
            Err(problem)
                if claim.is_inherited
                    && claim.terms.is_ok()
                    && problem.reason != Reason::NotAllowed => {}
            Err(problem) => usage.refusal = usage.refusal.or_else(|| Some(problem.clone())),
        }
        if let Some((position, rule)) = claim.rule.zip(governed_rule(binding, claim).cloned()) {
            binding.rules[position] = Arc::new(match demand {
                Ok(demand) => self.guard(binding, &rule, &demand, &mut usage),
                Err(problem) => {
                    note_closed(binding, &rule, &claim.policy, problem);
                    rule.closed(rule.matches.clone())
                }
            });
        }
        self.protection
            .uses
            .entry(claim.policy.clone())
            .or_default()
            .insert(binding.gateway.clone(), usage);
    }

    /// The rule with its guard. Where only some of its applications are in force, 503s stand in for the rest.
    fn guard(
        &mut self,
        binding: &mut Binding,
        rule: &Rule,
        demand: &Demand,
        usage: &mut Use,
    ) -> Rule {
        let (mut guard, mut closed) = (None::<Access>, Vec::new());
        for path in &demand.paths {
            match self.in_force(binding, rule, path, &demand.terms, usage) {
                // One token check has one team, as one account has.
                Ok(known) if guard.as_ref().is_none_or(|guard| guard.team == known.team) => {
                    guard
                        .get_or_insert(Access {
                            team: known.team,
                            audiences: Vec::new(),
                        })
                        .audiences
                        .extend(self.audiences(path, &demand.terms, known.audience));
                }
                other => {
                    let matches = vec![rule.matches[path.matched].clone()];
                    closed.push((path.hostname.clone(), Arc::new(rule.closed(matches))));
                    note_closed(
                        binding,
                        rule,
                        &demand.terms.policy,
                        other.err().unwrap_or_else(|| awaited(&path.domain)),
                    );
                }
            }
        }
        let Some(mut guard) = guard else {
            return rule.closed(rule.matches.clone());
        };
        binding.closed.append(&mut closed);
        guard.audiences.sort_unstable();
        guard.audiences.dedup();
        // The edge issues no token for a public path.
        Rule {
            guard: (demand.terms.admits != Admits::Everyone).then(|| Arc::new(guard)),
            ..rule.clone()
        }
    }

    fn in_force(
        &mut self,
        binding: &Binding,
        rule: &Rule,
        path: &ProtectedPath,
        terms: &PolicySpec,
        usage: &mut Use,
    ) -> Result<InForce, Problem> {
        let domain = &path.domain;
        if let Some(route) = &path.taken_by {
            let cause =
                format!("The older {route} serves {domain}, and would get the login page too");
            let problem =
                Problem::new(Reason::Conflicted, cause).cure("use another hostname or path");
            usage.refusal.get_or_insert_with(|| problem.clone());
            return Err(problem);
        }
        let application = self.protection.applications.get_mut(domain);
        let Some(application) = application.filter(|it| it.terms.policy == terms.policy) else {
            let cause = format!(
                "Another AccessPolicy has the application for {domain}, and there can be only one"
            );
            let problem = Problem::new(Reason::Conflicted, cause)
                .cure("use one policy for both, or another path");
            usage.refusal.get_or_insert_with(|| problem.clone());
            return Err(problem);
        };
        application.is_for_exact_paths &= matches!(&rule.matches[path.matched].path, PathMatch::Exact(exact) if Domain::new(&path.hostname, exact) == *domain);
        application.answers_preflights |= rule.all_filters().any(|it| it.cors().is_some());
        let gateway = self.resolved.gateways.get(&binding.gateway);
        application
            .hosts
            .extend(binding.tunnel.zip(gateway.map(|it| it.uid.clone())));
        let known = self
            .memory
            .applications
            .get(domain)
            .filter(|known| known.policy == terms.policy.as_str());
        let known = known.cloned().or_else(|| self.imagined(domain, terms));
        usage.domains.insert(domain.clone(), known.is_some());
        known.ok_or_else(|| awaited(domain))
    }

    /// A rule takes the tokens of all its policy's applications on its hostname, so that those can be merged under it.
    fn audiences(
        &mut self,
        path: &ProtectedPath,
        terms: &PolicySpec,
        own: String,
    ) -> BTreeSet<String> {
        let applications = &mut self.protection.applications;
        let known = kin(applications, &path.hostname, &terms.policy)
            .filter_map(|it| self.memory.applications.get(it));
        let known = known.filter(|it| it.policy == terms.policy.as_str());
        let audiences: BTreeSet<String> =
            known.map(|it| it.audience.clone()).chain([own]).collect();
        if let Some(application) = applications.get_mut(&path.domain) {
            application.audiences.clone_from(&audiences);
        }
        audiences
    }

    /// Files cannot know an audience, so a preview makes one up. A proxy that serves them must not.
    fn imagined(&self, domain: &Domain, terms: &PolicySpec) -> Option<InForce> {
        let first = kin(
            &self.protection.applications,
            &domain.hostname(),
            &terms.policy,
        )
        .next()?;
        (self.options.offline && self.options.proxy != ProxyUse::Alone).then(|| InForce {
            policy: terms.policy.to_string(),
            team: "TEAM".to_owned(),
            audience: format!("AUDIENCE OF {first}"),
            id: None,
        })
    }
}

fn awaited(domain: &Domain) -> Problem {
    Problem::new(
        Reason::Pending,
        format!("it has no application for {domain}"),
    )
    .cure("see its Programmed condition")
}

fn note_closed(binding: &mut Binding, rule: &Rule, policy: &Name, problem: Problem) {
    let problem = problem.within(format_args!(
        "it answers 503 until AccessPolicy {policy} is in force"
    ));
    binding
        .degraded
        .add(&binding.route, Part::Rule(rule.id.index), problem);
}
