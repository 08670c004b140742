//! A guard belongs to its hostname and path, and not to the tunnel that serves its route.
//!
//! Wherever a guarded rule is not served, be it detached, refused, too large or on another tunnel, a 503 stands
//! in for it if a wider rule would otherwise get its requests. That binds the rules of its own namespace, and
//! those of another only if it was admitted beside them. So no stranger can close a site.

mod admissions;
mod stand_in;

use std::{collections::BTreeSet, sync::Arc};

pub use admissions::remember;
pub use stand_in::{Closing, Exposure, StandIn};

use super::{
    memory::{Admissions, ByHostname},
    resolve::Binding,
};
use crate::routing::{Hostname, Match, Rule};

/// The guarded rules of one binding.
pub struct Guard<'a> {
    pub binding: &'a Binding,
    pub hostnames: BTreeSet<&'a Hostname>,
    admitted: Option<&'a ByHostname>,
}

/// Those of the bindings that are judged, and of those that wait with no tunnel.
pub fn all<'a>(
    bindings: &'a [Binding],
    waiting: &'a [Binding],
    admissions: &'a Admissions,
) -> Vec<Guard<'a>> {
    let unjudged = waiting.iter().filter(|binding| binding.tunnel.is_none());
    let all = bindings.iter().chain(unjudged);
    all.filter_map(|it| Guard::of(it, admissions)).collect()
}

impl<'a> Guard<'a> {
    /// `None` if it has no such rule.
    pub fn of(binding: &'a Binding, admissions: &'a Admissions) -> Option<Self> {
        guarded_rules(binding).next()?;
        let admitted = admissions.of(&binding.route);
        let attached = || binding.attachments.iter().map(|it| &it.hostname);
        let is_named =
            |hostname: &&Hostname| binding.hostnames.iter().any(|own| own.covers(hostname));
        let earlier = admitted.into_iter().flat_map(|all| all.keys());
        let is_detached = |own: &&Hostname| !attached().any(|it| own.covers(it));
        let detached = binding.hostnames.iter().filter(is_detached);
        Some(Self {
            binding,
            hostnames: attached()
                .chain(earlier.filter(is_named))
                .chain(detached)
                .collect(),
            admitted,
        })
    }

    /// The matches as they are served.
    fn matches(&self) -> impl Iterator<Item = (&'a Arc<Rule>, &'a Match)> + use<'a> {
        guarded_rules(self.binding)
            .flat_map(|rule| rule.matches.iter().map(move |matched| (rule, matched)))
    }

    /// For each match that was dropped, a wider one.
    fn lost_matches(&self) -> impl Iterator<Item = (&'a Arc<Rule>, &'a Match)> + use<'a> {
        let binding = self.binding;
        binding.lost_matches.iter().filter_map(|(index, cover)| {
            let rule = guarded_rules(binding).find(|rule| rule.id.index == *index)?;
            Some((rule, cover))
        })
    }
}

fn guarded_rules(binding: &Binding) -> impl Iterator<Item = &Arc<Rule>> {
    let rules = binding.rules.iter();
    rules.filter(|rule| rule.is_guarded() && !rule.is_https_redirect())
}
