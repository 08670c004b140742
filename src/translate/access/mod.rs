//! Puts logins on the rules that AccessPolicies claim.
//!
//! Each hostname and path of such a rule needs an Access application to cover it. Where that is in force, the rule is guarded by its
//! audience. Everywhere else it answers 503, so that it is never served without the check.

mod demand;
mod domain;
mod dormant;
mod kin;
mod notes;
mod outcome;
mod private;

use std::{collections::BTreeMap, sync::Arc};

use self::{
    demand::{Demand, Judge, ProtectedPath, governed_rule},
    kin::Kinship,
};
pub use self::{
    dormant::protect_as_last_known,
    outcome::{Application, Protection, Use},
    private::protect_private_routes,
};
use super::{
    logins::{Admits, Applications, Domain, PolicySpec},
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
    known: &'a Applications,
    /// Files cannot know an audience, so a preview makes one up. A proxy that serves them must not.
    is_preview: bool,
    applications: &'a mut BTreeMap<Domain, Application>,
    kinship: &'a Kinship,
}

pub fn protect(
    bindings: &mut [Binding],
    resolved: &Resolved,
    options: &Options,
    memory: &Memory,
) -> Protection {
    let known = &*memory.applications;
    let mut protection = Protection::default();
    let judged = judge_claims(bindings, resolved, memory);
    for demand in judged.iter().flat_map(|(_, _, demand)| demand) {
        bid(demand, known, &mut protection.applications);
    }
    let kinship = kin::group(&protection.applications, known);
    let mut protector = Protector {
        resolved,
        known,
        is_preview: options.offline && options.proxy != ProxyUse::Alone,
        applications: &mut protection.applications,
        kinship: &kinship,
    };
    let mut governors = BTreeMap::new();
    for (index, claim, demand) in judged {
        let binding = &mut bindings[index];
        if !binding.is_accepted() {
            let dormant = dormant::applications(binding, &claim, known);
            protection.dormant.extend(dormant);
        }
        let uses = protection.uses.entry(claim.policy.clone()).or_default();
        let usage = uses.entry(binding.gateway.clone()).or_default();
        protector.apply(binding, &claim, demand, usage);
        governors.extend(claim.rule.map(|rule| ((index, rule), claim.policy)));
    }
    let notes = notes::Notes::new(&protection.applications, &kinship);
    for (index, binding) in bindings.iter_mut().enumerate() {
        notes.add(binding, |rule| governors.get(&(index, rule)));
    }
    protection
}

/// Each claim, with the index of its binding.
fn judge_claims(
    bindings: &[Binding],
    resolved: &Resolved,
    memory: &Memory,
) -> Vec<(usize, Claim, Result<Demand, Problem>)> {
    let judge = Judge::new(resolved, bindings, memory);
    let mut judged = Vec::new();
    for (index, binding) in bindings.iter().enumerate() {
        for claim in &binding.claims {
            judged.push((index, claim.clone(), judge.demand(binding, claim)));
        }
    }
    judged
}

/// A domain has one application. It stays with the policy that has it, and else goes to the oldest.
fn bid(demand: &Demand, known: &Applications, wanted: &mut BTreeMap<Domain, Application>) {
    for path in demand.paths.iter().filter(|it| it.taken_by.is_none()) {
        let holder = known.get(&path.domain).map(|it| it.policy.as_str());
        let rank = |terms: &PolicySpec| {
            let is_new = holder != Some(terms.policy.as_str());
            (is_new, terms.created, terms.policy.clone())
        };
        let rival = wanted.get(&path.domain);
        if rival.is_none_or(|rival| rank(&demand.terms) < rank(&rival.terms)) {
            wanted.insert(path.domain.clone(), Application::new(&demand.terms));
        }
    }
}

impl Protector<'_> {
    fn apply(
        &mut self,
        binding: &mut Binding,
        claim: &Claim,
        demand: Result<Demand, Problem>,
        usage: &mut Use,
    ) {
        usage.tunnel = binding.tunnel;
        usage.routes.insert(binding.route.clone());
        match &demand {
            Ok(demand) => {
                usage.unserved = usage.unserved.take().or_else(|| demand.unserved.clone())
            }
            // What is wrong with one route is told to that route.
            Err(problem)
                if claim.is_inherited
                    && claim.terms.is_ok()
                    && problem.reason != Reason::NotAllowed => {}
            Err(problem) => usage.refusal = usage.refusal.take().or_else(|| Some(problem.clone())),
        }
        if let Some((position, rule)) = claim.rule.zip(governed_rule(binding, claim).cloned()) {
            binding.rules[position] = Arc::new(match demand {
                Ok(demand) => self.guard(binding, &rule, &demand, usage),
                Err(problem) => {
                    note_closed(binding, &rule, &claim.policy, problem);
                    rule.closed(rule.matches.clone())
                }
            });
        }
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
                Ok(access) if guard.as_ref().is_none_or(|it| it.team == access.team) => {
                    if let Some(application) = self.applications.get_mut(&path.domain) {
                        application.audiences = access.audiences.iter().cloned().collect();
                    }
                    match &mut guard {
                        Some(guard) => guard.audiences.extend(access.audiences),
                        None => guard = Some(access),
                    }
                }
                other => {
                    let matches = vec![rule.matches[path.matched].clone()];
                    closed.push((path.hostname.clone(), Arc::new(rule.closed(matches))));
                    let problem = other.err().unwrap_or_else(|| awaited(&path.domain));
                    note_closed(binding, rule, &demand.terms.policy, problem);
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

    /// The check that a path's requests must pass. Notes what the rule needs of its application.
    fn in_force(
        &mut self,
        binding: &Binding,
        rule: &Rule,
        path: &ProtectedPath,
        terms: &PolicySpec,
        usage: &mut Use,
    ) -> Result<Access, Problem> {
        let domain = &path.domain;
        let mut conflict = |cause: String, cure: &'static str| {
            let problem = Problem::new(Reason::Conflicted, cause).cure(cure);
            usage.refusal.get_or_insert_with(|| problem.clone());
            Err(problem)
        };
        if let Some(route) = &path.taken_by {
            let cause =
                format!("The older {route} serves {domain}, and would get the login page too");
            return conflict(cause, "use another hostname or path");
        }
        let application = self.applications.get_mut(domain);
        let Some(application) = application.filter(|it| it.terms.policy == terms.policy) else {
            let cause = format!(
                "Another AccessPolicy has the application for {domain}, and there can be only one"
            );
            return conflict(cause, "use one policy for both, or another path");
        };
        application.is_for_exact_paths &= match &rule.matches[path.matched].path {
            PathMatch::Exact(exact) => Domain::new(&path.hostname, exact) == *domain,
            _ => false,
        };
        application.answers_preflights |= rule.all_filters().any(|it| it.cors().is_some());
        let gateway = self.resolved.gateways.get(&binding.gateway);
        let host = binding.tunnel.zip(gateway.map(|it| it.uid.clone()));
        application.hosts.extend(host);
        let access = self.access(path, &terms.policy);
        usage.domains.insert(domain.clone(), access.is_some());
        access.ok_or_else(|| awaited(domain))
    }

    /// A rule takes the tokens of all its policy's applications on its hostname, so that those can be merged under it.
    fn access(&self, path: &ProtectedPath, policy: &Name) -> Option<Access> {
        let kin = self.kinship.get(&(path.hostname.clone(), policy.clone()))?;
        let mut audiences = Vec::from_iter(kin.audiences.iter().cloned());
        let team = match self.known.get(&path.domain) {
            Some(known) if known.policy == policy.as_str() => known.team.clone(),
            _ if self.is_preview => {
                audiences.push(format!("AUDIENCE OF {}", kin.domains.first()?));
                "TEAM".to_owned()
            }
            _ => return None,
        };
        Some(Access { team, audiences })
    }
}

fn awaited(domain: &Domain) -> Problem {
    let cause = format!("it has no application for {domain}");
    Problem::new(Reason::Pending, cause).cure("see its Programmed condition")
}

fn note_closed(binding: &mut Binding, rule: &Rule, policy: &Name, problem: Problem) {
    let outcome = format!("it answers 503 until AccessPolicy {policy} is in force");
    binding.note_degraded(Part::Rule(rule.id.index), problem.within(outcome));
}
