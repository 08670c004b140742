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
        resolve::{Attachment, Binding, Claim, Resolved, TunnelGroup},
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
    /// The bindings that are served under each hostname, oldest first.
    residents: HashMap<&'a Hostname, Vec<&'a Binding>>,
    /// The bindings that take all requests of a path, oldest first.
    takers: HashMap<(&'a Hostname, &'a PathMatch), Vec<&'a Binding>>,
    /// The policies that govern some rule of each hostname.
    policies: HashMap<&'a Hostname, HashSet<&'a Name>>,
}

impl<'a> Judge<'a> {
    pub fn new(resolved: &'a Resolved, bindings: &'a [Binding], memory: &'a Memory) -> Self {
        let mut takers: HashMap<_, Vec<_>> = HashMap::default();
        let mut policies: HashMap<_, HashSet<_>> = HashMap::default();
        let mut residents: HashMap<_, Vec<_>> = HashMap::default();
        for binding in bindings.iter().filter(|binding| binding.is_accepted()) {
            if !binding.rules.iter().all(|rule| rule.is_https_redirect()) {
                for hostname in binding.served_hostnames() {
                    residents.entry(hostname).or_default().push(binding);
                }
            }
            for claim in binding
                .claims
                .iter()
                .filter(|it| it.rule.is_some() && it.terms.is_ok())
            {
                for hostname in binding.served_hostnames() {
                    policies.entry(hostname).or_default().insert(&claim.policy);
                }
            }
            let rules = binding
                .rules
                .iter()
                .filter(|rule| !rule.is_https_redirect());
            let matches = rules.flat_map(|rule| &rule.matches);
            for matched in matches.filter(|matched| matched.conditions.is_none()) {
                for Attachment {
                    hostname, listener, ..
                } in &binding.attachments
                {
                    if listener.serves(hostname) {
                        takers
                            .entry((hostname, &matched.path))
                            .or_default()
                            .push(binding);
                    }
                }
            }
        }
        Self {
            resolved,
            memory,
            residents,
            takers,
            policies,
        }
    }

    pub fn demand(&self, binding: &Binding, claim: &Claim) -> Result<Demand, Problem> {
        let mut demand = Demand {
            terms: claim.terms.clone()?,
            paths: Vec::new(),
            unserved: None,
        };
        let group = binding
            .tunnel
            .and_then(|index| self.resolved.tunnels.get(index));
        self.check_consent(binding, group)?;
        let Some(rule) = governed_rule(binding, claim) else {
            return Ok(demand);
        };
        if rule.guard.is_some() {
            let cause = "The class or an OriginSettings sets access for the rule, and a policy cannot replace that";
            return Err(Problem::new(Reason::Conflicted, cause).cure("use one of the two"));
        }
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
            } else if attachments.iter().any(|it| it.listener.serves(hostname)) {
                for (index, matched) in rule.matches.iter().enumerate() {
                    let domain = self.domain(binding, claim, hostname, matched)?;
                    let rival = self.rival(binding, hostname, matched);
                    let taken_by = rival
                        .filter(|rival| !(claim.is_inherited && is_governed_by(rival, claim)))
                        .or_else(|| self.host_elsewhere(binding, claim, &domain));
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
        let is_below = |other: &Binding| other.claims.iter().any(|it| it.policy == claim.policy);
        let mut neighbours = self
            .residents(hostname)
            .filter(|it| it.tunnel == binding.tunnel);
        if claim.is_inherited && (own.is_err() || !is_shared) && neighbours.all(is_below) {
            return domain::of(hostname, &PathMatch::WholeHost);
        }
        own
    }

    /// Both the Gateway's class and the one that governs its tunnel must have given it.
    fn check_consent(&self, binding: &Binding, group: Option<&TunnelGroup>) -> Result<(), Problem> {
        let gateway = self.resolved.gateways.get(&binding.gateway);

        let classes = [
            gateway.and_then(|it| it.settings.as_ref()),
            group.map(|it| &it.settings),
        ];
        let Some(class) = classes
            .into_iter()
            .flatten()
            .find(|class| !class.spec.access.enabled)
        else {
            return Ok(());
        };
        let cause = format!(
            "GatewayClass {} may not make Access applications",
            class.class
        );
        Err(Problem::new(Reason::NotAllowed, cause)
            .cure("set access.enabled in its GatewayClassConfig"))
    }

    fn residents(&self, hostname: &Hostname) -> impl Iterator<Item = &'a Binding> + Clone {
        self.residents.get(hostname).into_iter().flatten().copied()
    }

    fn record_holder(&self, hostname: &Hostname) -> Option<&str> {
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
        domain: &Domain,
    ) -> Option<&'a Binding> {
        let hostname = domain.hostname();
        let residents = self.residents(&hostname);
        let holder = self.record_holder(&hostname);
        let host = residents.clone().find(|it| Some(it.tenant()) == holder);
        let host = host.or_else(|| residents.clone().next())?;
        let mut of_host = residents.filter(|it| it.tenant() == host.tenant());
        let known = self.memory.applications.get(domain);
        let is_its_own = of_host.any(|it| it.tunnel == binding.tunnel)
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
    binding
        .rules
        .get(claim.rule?)
        .filter(|rule| !rule.is_https_redirect())
}
