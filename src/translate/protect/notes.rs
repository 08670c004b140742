//! What the author of a rule with no AccessPolicy should know about logins.

use std::collections::BTreeMap;

use super::{Application, domain};
use crate::{
    access::{Admits, Domain},
    finding::{Part, Problem, Reason},
    routing::{Hostname, PathMatch, Rule},
    translate::{rank::only_upgrades, resolve::Binding},
};

/// `is_governed` says whether the rule at a position has a policy of its own.
pub fn add(
    binding: &mut Binding,
    applications: &BTreeMap<Domain, Application>,
    is_governed: impl Fn(usize) -> bool,
) {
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
        if applications.is_empty() || is_governed(position) || only_upgrades(rule) {
            continue;
        }
        for attachment in &binding.attachments {
            if let Some(domain) = login_above(rule, &attachment.hostname, applications) {
                let cause =
                    format!("it lies below {domain}, so its visitors get that login page too");
                note(
                    Problem::new(Reason::Shadowed, cause)
                        .cure("give it an AccessPolicy of its own, which may be public"),
                );
            }
        }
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
        let (domain, application) = own
            .covering()
            .find_map(|wider| applications.get_key_value(&wider))?;
        (application.terms.admits != Admits::Everyone).then(|| domain.clone())
    })
}
