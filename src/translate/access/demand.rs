//! Whether a policy's claim on a rule holds, and which applications it then needs.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::domain;
use crate::{
    api::{
        Key, Name,
        finding::{Problem, Reason},
    },
    routing::{Hostname, Match, PathMatch, Rule},
    translate::{
        logins::{Domain, PolicySpec},
        memory::Memory,
        resolve::{Attachment, Binding, Claim, Resolved},
    },
};

/// A claim that holds, with all that it must cover.
pub struct Demand {
    pub terms: Arc<PolicySpec>,
    pub paths: Vec<ProtectedPath>,
    /// Why requests for the rule's hostnames do not come to it.
    pub unserved: Option<Problem>,
}

/// One match of a rule, under one hostname.
pub struct ProtectedPath {
    pub hostname: Hostname,
    pub matched: usize,
    pub domain: Domain,
    /// The older route of another namespace that gets these requests. An application would lock its visitors out.
    pub taken_by: Option<Key>,
}

pub struct Judge<'a> {
    resolved: &'a Resolved,
    memory: &'a Memory,
    residents: HashMap<&'a Hostname, Residents<'a>>,
    /// The bindings that take all requests of a path, oldest first.
    takers: HashMap<(&'a Hostname, &'a PathMatch), Vec<&'a Binding>>,
    /// The policies that govern some rule of each hostname.
    policies: HashMap<&'a Hostname, HashSet<&'a Name>>,
}

/// The bindings that are served under one hostname.
#[derive(Default)]
struct Residents<'a> {
    /// The oldest of the namespace that holds the record, or else of all.
    host: Option<&'a Binding>,
    /// Each namespace, with each tunnel that it has one on.
    tenants: HashSet<(&'a str, Option<usize>)>,
    /// For each tunnel, the policies that claim every one there.
    common_policies: HashMap<Option<usize>, Vec<&'a Name>>,
}

impl<'a> Residents<'a> {
    /// They must come oldest first.
    fn add(&mut self, binding: &'a Binding, record_holder: Option<&str>) {
        let holds = |it: &Binding| record_holder == Some(it.tenant());
        if self.host.is_none_or(|host| holds(binding) && !holds(host)) {
            self.host = Some(binding);
        }
        self.tenants.insert((binding.tenant(), binding.tunnel));
        let own = || binding.claims.iter().map(|claim| &claim.policy);
        self.common_policies
            .entry(binding.tunnel)
            .or_insert_with(|| own().collect())
            .retain(|policy| own().any(|it| it == *policy));
    }
}

impl<'a> Judge<'a> {
    pub fn new(resolved: &'a Resolved, bindings: &'a [Binding], memory: &'a Memory) -> Self {
        let mut judge = Self {
            resolved,
            memory,
            residents: HashMap::default(),
            takers: HashMap::default(),
            policies: HashMap::default(),
        };
        // It is asked only about the hostnames of claims.
        let claiming = bindings.iter().filter(|it| !it.claims.is_empty());
        let claimed: HashSet<_> = claiming.flat_map(Binding::served_hostnames).collect();
        for binding in bindings.iter().filter(|binding| binding.is_accepted()) {
            for hostname in binding.served_hostnames().filter(|it| claimed.contains(it)) {
                judge.add(binding, hostname);
            }
        }
        judge
    }

    fn add(&mut self, binding: &'a Binding, hostname: &'a Hostname) {
        let rules = || binding.rules.iter().filter(|it| !it.is_https_redirect());
        if rules().next().is_some() {
            let holder = self.record_holder(hostname);
            let residents = self.residents.entry(hostname).or_default();
            residents.add(binding, holder);
        }
        for claim in &binding.claims {
            if claim.rule.is_some() && claim.terms.is_ok() {
                let policies = self.policies.entry(hostname).or_default();
                policies.insert(&claim.policy);
            }
        }
        for matched in rules().flat_map(|rule| &rule.matches) {
            if matched.conditions.is_none() {
                let takers = self.takers.entry((hostname, &matched.path)).or_default();
                takers.push(binding);
            }
        }
    }

    pub fn demand(&self, binding: &Binding, claim: &Claim) -> Result<Demand, Problem> {
        let mut demand = Demand {
            terms: claim.terms.clone()?,
            paths: Vec::new(),
            unserved: None,
        };
        if let Some(class) = self.resolved.class_without_access(&binding.gateway) {
            let cause = format!("GatewayClass {class} may not make Access applications");
            let cure = "set access.enabled in its GatewayClassConfig";
            return Err(Problem::new(Reason::NotAllowed, cause).cure(cure));
        }
        let Some(rule) = governed_rule(binding, claim) else {
            return Ok(demand);
        };
        if rule.guard.is_some() {
            let cause = "The class or an OriginSettings sets access for the rule, and a policy cannot replace that";
            return Err(Problem::new(Reason::Conflicted, cause).cure("use one of the two"));
        }
        let group = self.resolved.tunnel_of(&binding.gateway);
        let Some(group) = group.filter(|_| binding.is_accepted()) else {
            let cause = format!("{} is not served", binding.route);
            // A Gateway's policy is in force whatever is wrong with one route.
            demand.unserved = (!claim.is_inherited)
                .then(|| Problem::new(Reason::Invalid, cause).cure("see its status"));
            return Ok(demand);
        };
        for (hostname, attachments) in Attachment::by_hostname(&binding.attachments) {
            if group.tunnel.desired.unmanaged.contains(hostname) {
                let cause = format!("{hostname} is in unmanagedHostnames, so it is not protected");
                demand.unserved =
                    Some(Problem::new(Reason::Invalid, cause).cure("take it off that list"));
            } else if attachments.iter().any(Attachment::is_served) {
                for (index, matched) in rule.matches.iter().enumerate() {
                    let domain = self.domain(binding, claim, hostname, matched)?;
                    let rival = self.rival(binding, hostname, matched);
                    let taken_by = rival
                        .filter(|rival| !(claim.is_inherited && is_governed_by(rival, claim)))
                        .or_else(|| self.host_elsewhere(binding, claim, hostname, &domain));
                    demand.paths.push(ProtectedPath {
                        hostname: hostname.clone(),
                        matched: index,
                        domain,
                        taken_by: taken_by.map(|it| it.route.clone()),
                    });
                }
            }
        }
        Ok(demand)
    }

    /// A Gateway's policy takes whole hostnames, where no other policy needs a part, and no route lies outside it.
    fn domain(
        &self,
        binding: &Binding,
        claim: &Claim,
        hostname: &Hostname,
        matched: &Match,
    ) -> Result<Domain, Problem> {
        let own = domain::of(hostname, &matched.path);
        let is_shared = self.policies.get(hostname).is_some_and(|all| all.len() > 1);
        let residents = self.residents.get(hostname);
        let common = residents.and_then(|it| it.common_policies.get(&binding.tunnel));
        let claims_all = common.is_none_or(|all| all.contains(&&claim.policy));
        if claim.is_inherited && (own.is_err() || !is_shared) && claims_all {
            return domain::of(hostname, &PathMatch::WholeHost);
        }
        own
    }

    fn record_holder(&self, hostname: &Hostname) -> Option<&'a str> {
        self.memory.holders.records.get(hostname).map(|it| &**it)
    }

    /// A route on another tunnel gets no requests for a hostname whose record this namespace holds.
    fn rival(
        &self,
        binding: &Binding,
        hostname: &Hostname,
        matched: &Match,
    ) -> Option<&'a Binding> {
        let holds_record = self.record_holder(hostname) == Some(binding.tenant());
        let mut takers = self.takers.get(&(hostname, &matched.path))?.iter();
        let senior = takers.find(|taker| taker.tunnel == binding.tunnel || !holds_record)?;
        (matched.conditions.is_none() && senior.tenant() != binding.tenant()).then_some(senior)
    }

    /// The route of another namespace that has the hostname, if that is not served on this tunnel. An application
    /// that exists stays, since the two may be in the middle of a move.
    fn host_elsewhere(
        &self,
        binding: &Binding,
        claim: &Claim,
        hostname: &Hostname,
        domain: &Domain,
    ) -> Option<&'a Binding> {
        let residents = self.residents.get(hostname)?;
        let host = residents.host?;
        let known = self.memory.applications.get(domain);
        let is_its_own = residents.tenants.contains(&(host.tenant(), binding.tunnel))
            || known.is_some_and(|it| it.policy == claim.policy.as_str());
        (!is_its_own).then_some(host)
    }
}

fn is_governed_by(binding: &Binding, claim: &Claim) -> bool {
    let mut claims = binding.claims.iter();
    claims.any(|it| it.policy == claim.policy && it.rule.is_some())
}

/// A redirect to HTTPS reaches no backend, and needs no login.
pub fn governed_rule<'a>(binding: &'a Binding, claim: &Claim) -> Option<&'a Arc<Rule>> {
    let rule = binding.rules.get(claim.rule?)?;
    (!rule.is_https_redirect()).then_some(rule)
}
