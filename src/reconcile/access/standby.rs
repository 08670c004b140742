//! A standby writes no application. It checks the tokens of the holder's, so that logins outlast a switch.

use super::{
    inventory::Group,
    layout::{Layout, covers},
    presence::{Presence, Verdict},
    state::{Listing, State},
};
use crate::{
    api::finding::{Problem, Reason},
    cloudflare::access::Collection,
    translate::logins::Domain,
};

/// `unread` says why it is not known who holds the hostname.
pub(super) fn follow<'a>(
    state: &State,
    group: &Group<'_>,
    layout: &Layout<'a>,
    unread: Option<&Problem>,
) -> Vec<(&'a Domain, Verdict)> {
    let is_listed = state.has_read(Listing::Team) && state.has_read(Listing::Of(Collection::Apps));
    let judge = |destination: &Domain| {
        let shared = group.applications.iter().find(|it| covers(it, destination));
        match shared.and_then(|it| group.in_force(it, &state.team)) {
            _ if !is_listed => (Presence::Unsettled, None),
            Some(known) => (Presence::InForce(known), unread.cloned()),
            None => {
                let problem = unread.cloned().unwrap_or_else(|| lack(destination));
                (Presence::Lacking, Some(problem))
            }
        }
    };
    let all = layout.destinations.iter();
    all.map(|(domain, destination)| (*domain, judge(destination)))
        .collect()
}

fn lack(destination: &Domain) -> Problem {
    let cause =
        format!("The cluster that holds the hostname has made no application for {destination}");
    Problem::new(Reason::Pending, cause).cure("give it the same AccessPolicy")
}
