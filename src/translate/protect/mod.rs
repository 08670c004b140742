//! Puts logins on the rules that AccessPolicies claim.
//!
//! Each hostname and path of such a rule needs an Access application. Where that is in force, the rule is guarded by its
//! audience. Everywhere else it answers 503, so that it is never served without the check.

mod domain;
mod notes;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{
    memory::Memory,
    options::{Options, ProxyUse},
    rank::only_upgrades,
    resolve::{Attachment, Binding, Claim, Resolved},
};
use crate::{
    access::{Admits, Domain, InForce, Terms},
    api::{Key, Name},
    finding::{Part, Problem, Reason},
    routing::{Access, Hostname, Rule},
};

#[derive(Default)]
pub struct Protection {
    pub applications: BTreeMap<Domain, Application>,
    /// By AccessPolicy, and then by Gateway.
    pub uses: BTreeMap<Name, BTreeMap<Name, Use>>,
}

/// An application that should exist.
pub struct Application {
    pub terms: Arc<Terms>,
    /// The index of each tunnel that serves it, with the uid of the Gateway.
    pub hosts: BTreeSet<(usize, Arc<str>)>,
}

/// What has become of a policy on one Gateway.
#[derive(Default)]
pub struct Use {
    pub tunnel: Option<usize>,
    pub refusal: Option<Problem>,
    pub routes: BTreeSet<Key>,
    /// Each with whether the rules are guarded by it yet.
    pub domains: BTreeMap<Domain, bool>,
}

/// One match of a rule, under one hostname.
struct Entrance {
    hostname: Hostname,
    matched: usize,
    domain: Domain,
}

/// A claim that holds, with all that it must cover.
struct Demand {
    terms: Arc<Terms>,
    entrances: Vec<Entrance>,
}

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
    let mut judged = Vec::new();
    for (index, binding) in bindings.iter_mut().enumerate() {
        for claim in std::mem::take(&mut binding.claims) {
            let demand = protector.judge(binding, &claim);
            demand.iter().for_each(|demand| protector.bid(demand));
            judged.push((index, claim, demand));
        }
    }
    let mut governed = BTreeSet::new();
    for (index, claim, demand) in judged {
        governed.extend(claim.rule.map(|rule| (index, rule)));
        protector.apply(&mut bindings[index], &claim, demand);
    }
    for (index, binding) in bindings.iter_mut().enumerate() {
        notes::add(binding, &protector.protection.applications, |rule| {
            governed.contains(&(index, rule))
        });
    }
    protector.protection
}

impl Protector<'_> {
    fn judge(&self, binding: &Binding, claim: &Claim) -> Result<Demand, Problem> {
        let terms = claim.terms.clone()?;
        let of_gateway = self
            .resolved
            .gateways
            .get(&binding.gateway)
            .and_then(|it| it.settings.as_ref());
        let group = binding
            .tunnel
            .and_then(|index| self.resolved.tunnels.get(index));
        let mut classes = of_gateway
            .into_iter()
            .chain(group.map(|group| &group.settings));
        if let Some(class) = classes.find(|class| !class.spec.access.enabled) {
            let cause = format!(
                "GatewayClass {} may not make Access applications",
                class.class
            );
            return Err(Problem::new(Reason::NotAllowed, cause)
                .cure("set access.enabled in its GatewayClassConfig"));
        }
        let mut entrances = Vec::new();
        let Some(rule) = governed_rule(binding, claim) else {
            return Ok(Demand { terms, entrances });
        };
        if rule.guard.is_some() {
            let cause = "The class or an OriginSettings sets access for the rule, and a policy cannot replace that";
            return Err(Problem::new(Reason::Conflicted, cause).cure("use one of the two"));
        }
        for (hostname, attachments) in Attachment::by_hostname(&binding.attachments) {
            let is_managed =
                group.is_some_and(|group| !group.tunnel.desired.unmanaged.contains(hostname));
            if binding.is_accepted()
                && is_managed
                && attachments.iter().any(|it| it.listener.serves(hostname))
            {
                for (matched, each) in rule.matches.iter().enumerate() {
                    entrances.push(Entrance {
                        hostname: hostname.clone(),
                        matched,
                        domain: domain::of(hostname, &each.path)?,
                    });
                }
            }
        }
        Ok(Demand { terms, entrances })
    }

    /// A domain has one application. It stays with the policy that has it, and else goes to the oldest.
    fn bid(&mut self, Demand { terms, entrances }: &Demand) {
        for Entrance { domain, .. } in entrances {
            let holder = self
                .memory
                .applications
                .get(domain)
                .map(|known| known.policy.as_str());
            let rank = |terms: &Terms| {
                (
                    holder != Some(terms.policy.as_str()),
                    terms.created,
                    terms.policy.clone(),
                )
            };
            let new = || Application {
                terms: terms.clone(),
                hosts: BTreeSet::new(),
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
        if let Err(problem) = &demand {
            usage.refusal.get_or_insert_with(|| problem.clone());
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
        for entrance in &demand.entrances {
            match self.in_force(binding, &entrance.domain, &demand.terms, usage) {
                // One token check has one team, as one account has.
                Ok(known) if guard.as_ref().is_none_or(|guard| guard.team == known.team) => {
                    guard
                        .get_or_insert(Access {
                            team: known.team,
                            audiences: Vec::new(),
                        })
                        .audiences
                        .push(known.audience);
                }
                other => {
                    let matches = vec![rule.matches[entrance.matched].clone()];
                    closed.push((entrance.hostname.clone(), Arc::new(rule.closed(matches))));
                    note_closed(
                        binding,
                        rule,
                        &demand.terms.policy,
                        other.err().unwrap_or_else(|| awaited(&entrance.domain)),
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
        domain: &Domain,
        terms: &Terms,
        usage: &mut Use,
    ) -> Result<InForce, Problem> {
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

    /// Files cannot know an audience, so a preview makes one up. A proxy that serves them must not.
    fn imagined(&self, domain: &Domain, terms: &Terms) -> Option<InForce> {
        (self.options.offline && self.options.proxy != ProxyUse::Alone).then(|| InForce {
            policy: terms.policy.to_string(),
            team: "TEAM".to_owned(),
            audience: format!("AUDIENCE OF {domain}"),
        })
    }
}

/// A redirect to HTTPS reaches no backend, and needs no login.
fn governed_rule<'a>(binding: &'a Binding, claim: &Claim) -> Option<&'a Arc<Rule>> {
    binding
        .rules
        .get(claim.rule?)
        .filter(|rule| !only_upgrades(rule))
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
