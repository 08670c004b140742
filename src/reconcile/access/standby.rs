//! A standby writes no application. It checks the tokens of the holder's, so that logins outlast a switch.

use super::{
    inventory::Group,
    layout::{Layout, covers},
    presence::{ApplicationState, Presence},
    state::{Listing, State},
};
use crate::{
    api::finding::{Problem, Reason},
    cloudflare::access::Collection,
    translate::logins::Domain,
};

/// `unread` says why it is not known who holds the hostname.
pub(super) fn follow(
    state: &State,
    group: &Group<'_>,
    layout: &Layout<'_>,
    unread: Option<&Problem>,
) -> Vec<(Domain, ApplicationState)> {
    let is_listed = [Listing::Team, Listing::Of(Collection::Apps)]
        .iter()
        .all(|it| state.freshness.contains_key(it));
    let states = layout.destinations.iter().map(|(domain, destination)| {
        let shared = group.applications.iter().find(|it| covers(it, destination));
        let (presence, problem) = match shared.and_then(|it| group.in_force(it, &state.team)) {
            _ if !is_listed => (Presence::Unsettled, None),
            Some(known) => (Presence::InForce(known), unread.cloned()),
            None => (
                Presence::Lacking,
                Some(unread.cloned().unwrap_or_else(|| lack(destination))),
            ),
        };
        (
            (*domain).clone(),
            ApplicationState {
                terms: group.spec.clone(),
                presence,
                problem,
            },
        )
    });
    states.collect()
}

fn lack(destination: &Domain) -> Problem {
    let cause =
        format!("The cluster that holds the hostname has made no application for {destination}");
    Problem::new(Reason::Pending, cause).cure("give it the same AccessPolicy")
}
