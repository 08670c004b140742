//! Whether a policy's claim on a rule holds, and which applications it then needs.

use std::sync::Arc;

use foldhash::HashMap;

use super::domain;
use crate::{
    access::{Domain, Terms},
    api::Key,
    finding::{Problem, Reason},
    routing::{Hostname, Match, PathMatch, Rule},
    translate::{
        rank::only_upgrades,
        resolve::{Attachment, Binding, Claim, Resolved},
    },
};

/// A claim that holds, with all that it must cover.
pub struct Demand {
    pub terms: Arc<Terms>,
    pub entrances: Vec<Entrance>,
    /// Why requests for the rule's hostnames do not come to it.
    pub unserved: Option<Problem>,
}

/// One match of a rule, under one hostname.
pub struct Entrance {
    pub hostname: Hostname,
    pub matched: usize,
    pub domain: Domain,
    /// The older route of another namespace that gets these requests. An application would lock its visitors out.
    pub taken_by: Option<Key>,
}

pub struct Judge<'a> {
    resolved: &'a Resolved,
    /// The first binding to take all requests of a path.
    seniors: HashMap<(&'a Hostname, &'a PathMatch), &'a Binding>,
}

impl<'a> Judge<'a> {
    pub fn new(resolved: &'a Resolved, bindings: &'a [Binding]) -> Self {
        let mut seniors = HashMap::default();
        for binding in bindings.iter().filter(|binding| binding.is_accepted()) {
            let rules = binding.rules.iter().filter(|rule| !only_upgrades(rule));
            let matches = rules.flat_map(|rule| &rule.matches);
            for matched in matches.filter(|matched| matched.conditions.is_none()) {
                for attachment in &binding.attachments {
                    seniors
                        .entry((&attachment.hostname, &matched.path))
                        .or_insert(binding);
                }
            }
        }
        Self { resolved, seniors }
    }

    pub fn demand(&self, binding: &Binding, claim: &Claim) -> Result<Demand, Problem> {
        let mut demand = Demand {
            terms: claim.terms.clone()?,
            entrances: Vec::new(),
            unserved: None,
        };
        self.check_consent(binding)?;
        let Some(rule) = governed_rule(binding, claim) else {
            return Ok(demand);
        };
        if rule.guard.is_some() {
            let cause = "The class or an OriginSettings sets access for the rule, and a policy cannot replace that";
            return Err(Problem::new(Reason::Conflicted, cause).cure("use one of the two"));
        }
        let group = binding
            .tunnel
            .and_then(|index| self.resolved.tunnels.get(index));
        let Some(group) = group.filter(|_| binding.is_accepted()) else {
            let cause = format!("{} is not served", binding.route);
            demand.unserved = Some(Problem::new(Reason::Invalid, cause).cure("see its status"));
            return Ok(demand);
        };
        for (hostname, attachments) in Attachment::by_hostname(&binding.attachments) {
            if group.tunnel.desired.unmanaged.contains(hostname) {
                let cause = format!("{hostname} is in unmanagedHostnames, so it is not protected");
                demand.unserved =
                    Some(Problem::new(Reason::Invalid, cause).cure("take it off that list"));
            } else if attachments.iter().any(|it| it.listener.serves(hostname)) {
                for (index, matched) in rule.matches.iter().enumerate() {
                    demand.entrances.push(Entrance {
                        hostname: hostname.clone(),
                        matched: index,
                        domain: domain::of(hostname, &matched.path)?,
                        taken_by: self.rival(binding, hostname, matched),
                    });
                }
            }
        }
        Ok(demand)
    }

    /// Both the Gateway's class and the one that governs its tunnel must have given it.
    fn check_consent(&self, binding: &Binding) -> Result<(), Problem> {
        let gateway = self.resolved.gateways.get(&binding.gateway);
        let group = binding
            .tunnel
            .and_then(|index| self.resolved.tunnels.get(index));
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

    fn rival(&self, binding: &Binding, hostname: &Hostname, matched: &Match) -> Option<Key> {
        let senior = self.seniors.get(&(hostname, &matched.path))?;
        (matched.conditions.is_none() && senior.tenant() != binding.tenant())
            .then(|| senior.route.clone())
    }
}

/// A redirect to HTTPS reaches no backend, and needs no login.
pub fn governed_rule<'a>(binding: &'a Binding, claim: &Claim) -> Option<&'a Arc<Rule>> {
    binding
        .rules
        .get(claim.rule?)
        .filter(|rule| !only_upgrades(rule))
}
