//! cloudflared takes the first rule that matches. Routes go by the narrowest hostname and then by the kind of match, and
//! pass on to wider hostnames what they do not take. This lays rules out so that the two agree.

use std::collections::BTreeSet;

use super::{origin::Destination, path::Path};
use crate::routing::{Hostname, PathMatch};

/// One of the config's rules, in our terms.
pub struct Carried {
    pub index: usize,
    pub hostname: Hostname,
    pub path: Path,
    pub destination: Destination,
}

/// The rules of one hostname's routes, in order.
pub struct Site<'a> {
    pub hostname: &'a Hostname,
    pub entries: Vec<Entry<'a>>,
}

pub struct Entry<'a> {
    pub rule: &'a Carried,
    pub path: Path,
}

pub struct Plan<'a> {
    pub sites: Vec<Site<'a>>,
    /// The indices of the rules that no request gets to.
    pub unreached: Vec<usize>,
}

pub fn arrange(rules: &[Carried]) -> Plan<'_> {
    let mut plan = Plan {
        sites: Vec::new(),
        unreached: Vec::new(),
    };
    let hostnames: BTreeSet<&Hostname> = rules.iter().map(|rule| &rule.hostname).collect();
    for hostname in hostnames {
        let mut tried: Vec<&Carried> = Vec::new();
        let mut ends_in_not_found = true;
        for rule in rules.iter().filter(|rule| rule.hostname.covers(hostname)) {
            let is_own = rule.hostname == *hostname;
            let is_reached = !tried.iter().any(|earlier| earlier.path.covers(&rule.path));
            match (is_reached, is_own) {
                (true, _) => tried.push(rule),
                (false, true) => plan.unreached.push(rule.index),
                // A wider rule that this hostname's 404 keeps requests from.
                (false, false) => ends_in_not_found &= is_not_found(rule),
            }
        }
        // What no route takes gets a 404 anyway.
        while ends_in_not_found && tried.pop_if(|last| is_not_found(last)).is_some() {}
        // Wider rules that come first are repeated. Those that come last are reached by falling through.
        while tried.pop_if(|last| last.hostname != *hostname).is_some() {}
        if !tried.is_empty() {
            plan.sites.push(Site {
                hostname,
                entries: in_precedence(tried),
            });
        }
    }
    plan.unreached.sort_unstable();
    plan
}

fn is_not_found(rule: &Carried) -> bool {
    matches!(rule.destination, Destination::Status(404))
}

/// Exact paths rank first, expressions next and in their order, and prefixes last. None of these rules covers a
/// later one, so only a prefix that comes before an expression is out of place.
fn in_precedence(rules: Vec<&Carried>) -> Vec<Entry<'_>> {
    let last_expression = rules
        .iter()
        .rposition(|rule| matches!(rule.path.0, PathMatch::Expression(_)));
    let entries = rules.into_iter().enumerate().map(|(position, rule)| Entry {
        rule,
        path: if Some(position) < last_expression {
            rule.path.to_expression()
        } else {
            rule.path.clone()
        },
    });
    entries.collect()
}
