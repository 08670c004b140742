//! What the author of a rule should know about logins.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    domain,
    outcome::{Application, kin},
};
use crate::{
    api::{
        Name,
        finding::{Part, Problem, Reason},
    },
    routing::{Hostname, PathMatch, RouteKind, Rule},
    translate::{
        logins::{Admits, Domain, MOST_DESTINATIONS},
        resolve::Binding,
    },
};

pub struct Notes<'a> {
    applications: &'a BTreeMap<Domain, Application>,
    /// The logins that cover more than their Exact paths, with their policies.
    overreaching: Vec<(&'a Domain, &'a Name)>,
}

impl<'a> Notes<'a> {
    pub fn new(applications: &'a BTreeMap<Domain, Application>) -> Self {
        let overreaching = applications
            .iter()
            .filter(|(_, it)| it.is_for_exact_paths && it.terms.admits != Admits::Everyone)
            .map(|(domain, it)| (domain, &it.terms.policy));
        Self {
            applications,
            overreaching: overreaching.collect(),
        }
    }

    /// `policy_of` gives the policy of the rule at a position.
    pub fn add<'p>(&self, binding: &mut Binding, policy_of: impl Fn(usize) -> Option<&'p Name>) {
        for (position, rule) in binding.rules.iter().enumerate() {
            let mut note = |problem| {
                binding
                    .degraded
                    .add(&binding.route, Part::Rule(rule.id.index), problem)
            };
            if rule.stream().is_some() && !rule.is_guarded() {
                note(
                    Problem::unsupported("it has no login, so anyone with cloudflared can connect")
                        .cure("add an AccessPolicy"),
                );
            }
            let is_an_ingress_answer =
                rule.id.kind == RouteKind::Ingress && rule.backends().is_empty();
            if self.applications.is_empty() || rule.is_https_redirect() || is_an_ingress_answer {
                continue;
            }
            if rule.id.kind == RouteKind::Grpc
                && policy_of(position).is_some()
                && rule.guard.is_some()
            {
                let cause =
                    "Access ignores gRPC and issues no token for it, so its calls are refused";
                note(
                    Problem::unsupported(cause)
                        .cure("guard it with ExternalAuth, or in the server"),
                );
            }
            for attachment in &binding.attachments {
                if let Some(problem) =
                    policy_of(position).and_then(|policy| self.split(&attachment.hostname, policy))
                {
                    note(problem);
                }
                if let Some(problem) =
                    self.foreign_login(rule, &attachment.hostname, policy_of(position))
                {
                    note(problem);
                }
            }
        }
    }

    fn split(&self, hostname: &Hostname, policy: &Name) -> Option<Problem> {
        let is_own = |domain: &Domain| {
            self.applications
                .get(domain)
                .map(|it| it.terms.policy == *policy)
        };
        let destinations: BTreeSet<_> = kin(self.applications, hostname, policy)
            .map(|it| it.destination(is_own))
            .collect();
        (destinations.len() > MOST_DESTINATIONS).then(|| {
            let cause = format!(
                "AccessPolicy {policy} has over {MOST_DESTINATIONS} prefixes on {hostname}, which take several applications, so a page of one cannot fetch from another"
            );
            Problem::unsupported(cause).cure("protect a prefix that they share")
        })
    }

    fn foreign_login(
        &self,
        rule: &Rule,
        hostname: &Hostname,
        policy: Option<&Name>,
    ) -> Option<Problem> {
        if policy.is_none()
            && let Some(domain) = login_above(rule, hostname, self.applications)
        {
            let cause = format!("it lies below {domain}, so its visitors get that login page too");
            return Some(
                Problem::new(Reason::Shadowed, cause)
                    .cure("give it an AccessPolicy of its own, which may be public"),
            );
        }
        let is_own = |domain: &Domain| {
            let below = format!("{}/", domain.path());
            domain.hostname() == *hostname
                && rule
                    .matches
                    .iter()
                    .any(|matched| matched.path.matches(&below))
        };
        let (domain, other) = self
            .overreaching
            .iter()
            .find(|(domain, other)| policy != Some(other) && is_own(domain))?;
        let outcome = if rule.is_guarded() {
            ", and then 403"
        } else {
            ""
        };
        let cause = format!(
            "Access has no exact paths, so its visitors below {domain} get the login page of AccessPolicy {other}{outcome}"
        );
        Some(
            Problem::new(Reason::Shadowed, cause)
                .cure("give that policy's rule a PathPrefix, or another path"),
        )
    }
}

fn login_above(
    rule: &Rule,
    hostname: &Hostname,
    applications: &BTreeMap<Domain, Application>,
) -> Option<Domain> {
    rule.matches.iter().find_map(|matched| {
        let own = domain::of(hostname, &matched.path)
            .or_else(|_| domain::of(hostname, &PathMatch::WholeHost))
            .ok()?;
        let (domain, application) = own.deciding(applications)?;
        (application.terms.admits != Admits::Everyone).then(|| domain.clone())
    })
}
