//! What the author of a rule should know about logins.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use super::{domain, kin::Kinship, outcome::Application};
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
    /// The [`Hostname::key`] of each application.
    hostnames: HashSet<String>,
    /// The logins that cover more than their Exact paths, with their policies.
    overreaching: HashMap<Hostname, Vec<(&'a Domain, &'a Name)>>,
    /// Each hostname on which a policy has too many prefixes for one application.
    split: HashSet<(&'a Hostname, &'a Name)>,
}

impl<'a> Notes<'a> {
    pub fn new(applications: &'a BTreeMap<Domain, Application>, kinship: &'a Kinship) -> Self {
        let mut overreaching: HashMap<_, Vec<_>> = HashMap::default();
        for (domain, it) in applications {
            if it.is_for_exact_paths && it.terms.admits != Admits::Everyone {
                let on_host = overreaching.entry(domain.hostname()).or_default();
                on_host.push((domain, &it.terms.policy));
            }
        }
        let mut split = HashSet::default();
        for ((hostname, policy), kin) in kinship {
            let is_own = |domain: &Domain| Some(applications.get(domain)?.terms.policy == *policy);
            let destinations = kin.domains.iter().map(|it| it.destination(is_own));
            if BTreeSet::from_iter(destinations).len() > MOST_DESTINATIONS {
                split.insert((hostname, policy));
            }
        }
        let hostnames = applications.keys().map(|it| it.hostname().key().to_owned());
        Self {
            applications,
            hostnames: hostnames.collect(),
            overreaching,
            split,
        }
    }

    /// `policy_of` gives the policy of the rule at a position.
    pub fn add<'p>(&self, binding: &mut Binding, policy_of: impl Fn(usize) -> Option<&'p Name>) {
        for (position, rule) in binding.rules.iter().enumerate() {
            let (part, policy) = (Part::Rule(rule.id.index), policy_of(position));
            let mut note = |problem| binding.degraded.add(&binding.route, part, problem);
            if rule.stream().is_some() && !rule.is_guarded() {
                let cause = "it has no login, so anyone with cloudflared can connect";
                note(Problem::unsupported(cause).cure("add an AccessPolicy"));
            }
            let is_an_ingress_answer =
                rule.id.kind == RouteKind::Ingress && rule.backends().is_empty();
            if self.applications.is_empty() || rule.is_https_redirect() || is_an_ingress_answer {
                continue;
            }
            if rule.id.kind == RouteKind::Grpc && policy.is_some() && rule.guard.is_some() {
                let cause =
                    "Access ignores gRPC and issues no token for it, so its calls are refused";
                let cure = "guard it with ExternalAuth, or in the server";
                note(Problem::unsupported(cause).cure(cure));
            }
            for hostname in binding.attachments.iter().map(|it| &it.hostname) {
                if let Some(policy) = policy
                    && self.split.contains(&(hostname, policy))
                {
                    note(several_applications(hostname, policy));
                }
                if let Some(problem) = self.foreign_login(rule, hostname, policy) {
                    note(problem);
                }
            }
        }
    }

    /// Only then can [`Domain::deciding`] find one, and asking that costs much more.
    fn has_application_at_or_above(&self, hostname: &Hostname) -> bool {
        hostname
            .covering_keys()
            .any(|key| self.hostnames.contains(key))
    }

    fn foreign_login(
        &self,
        rule: &Rule,
        hostname: &Hostname,
        policy: Option<&Name>,
    ) -> Option<Problem> {
        if !self.has_application_at_or_above(hostname) {
            return None;
        }
        if policy.is_none()
            && let Some(domain) = login_above(rule, hostname, self.applications)
        {
            let cause = format!("it lies below {domain}, so its visitors get that login page too");
            let cure = "give it an AccessPolicy of its own, which may be public";
            return Some(Problem::new(Reason::Shadowed, cause).cure(cure));
        }
        let is_own = |domain: &Domain| {
            let below = format!("{}/", domain.path());
            rule.matches.iter().any(|it| it.path.matches(&below))
        };
        let mut on_host = self.overreaching.get(hostname)?.iter();
        let (domain, other) =
            on_host.find(|(domain, other)| policy != Some(other) && is_own(domain))?;
        let outcome = if rule.is_guarded() {
            ", and then 403"
        } else {
            ""
        };
        let cause = format!(
            "Access has no exact paths, so its visitors below {domain} get the login page of AccessPolicy {other}{outcome}"
        );
        let cure = "give that policy's rule a PathPrefix, or another path";
        Some(Problem::new(Reason::Shadowed, cause).cure(cure))
    }
}

fn several_applications(hostname: &Hostname, policy: &Name) -> Problem {
    let cause = format!(
        "AccessPolicy {policy} has over {MOST_DESTINATIONS} prefixes on {hostname}, which take several applications, so a page of one cannot fetch from another"
    );
    Problem::unsupported(cause).cure("protect a prefix that they share")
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
