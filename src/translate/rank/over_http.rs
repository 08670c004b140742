//! Where an HTTP listener redirects to HTTPS, visitors who came over `http` get that listener's rules.

use std::{rc::Rc, sync::Arc};

use foldhash::HashMap;

use super::{
    candidate::Candidate,
    layout::Scope,
    table::{Ranking, rank},
    variant::Selection,
};
use crate::{
    routing::{Hostname, Scheme, Variant},
    translate::resolve::{Attachment, Listener},
};

/// As [`rank`], with the table for `http` where a candidate calls for one.
pub fn rank_both_schemes(
    scope: Scope<'_>,
    candidates: &[Candidate<'_>],
    most_entries: usize,
) -> Ranking {
    let mut ranking = rank(scope, candidates, most_entries);
    let redirected: Vec<&Attachment> = candidates
        .iter()
        .filter(|candidate| has_upgrade(candidate))
        .flat_map(|candidate| candidate.attachments)
        .filter(|attachment| attachment.listener.is_cleartext)
        .collect();
    if redirected.is_empty() {
        return ranking;
    }
    let listeners = listeners(scope, &redirected);
    let hostnames = redirected.iter().map(|it| &it.hostname).collect();
    let is_chosen = |listener: &Listener| listeners.iter().any(|other| other.id == listener.id);
    let selection = Selection::new(candidates, &hostnames, is_chosen);
    let narrowed = selection.candidates(candidates);
    let scope = Scope {
        scheme: Scheme::Http,
        listeners: &listeners,
        ..scope
    };
    let second = rank(scope, &narrowed, most_entries);
    attach(&mut ranking, second, &selection, &narrowed);
    ranking
}

fn has_upgrade(candidate: &Candidate<'_>) -> bool {
    candidate.rules.iter().any(|rule| rule.redirects_to_https())
}

/// Those that redirect, and those to which they cede a hostname.
fn listeners(scope: Scope<'_>, redirected: &[&Attachment]) -> Vec<Rc<Listener>> {
    let redirecting: HashMap<_, _> = redirected
        .iter()
        .map(|it| (it.listener.id, &it.listener))
        .collect();
    let is_concerned = |listener: &&Rc<Listener>| {
        let cedes = |other: &&Rc<Listener>| {
            other.port == listener.port
                && listener.hostname.iter().any(|it| other.ceded.contains(it))
        };
        redirecting.contains_key(&listener.id) || redirecting.values().any(cedes)
    };
    let cleartext = scope.listeners.iter().filter(|it| it.is_cleartext);
    cleartext.filter(is_concerned).cloned().collect()
}

fn attach(
    ranking: &mut Ranking,
    second: Ranking,
    selection: &Selection,
    narrowed: &[Candidate<'_>],
) {
    selection.charge(ranking, &second);
    let mut hostnames: Vec<Hostname> = Vec::new();
    for host in &second.table.hosts {
        for entry in &host.entries {
            let author = second.authors[entry.rule];
            if second.table.rules[entry.rule].redirects_to_https()
                && narrowed[author].has_hostname(&host.hostname)
            {
                ranking.placements[selection.origin(author)].add(&host.hostname);
                hostnames.push(host.hostname.clone());
            }
        }
    }
    for (index, placement) in second.placements.into_iter().enumerate() {
        if has_upgrade(&narrowed[index]) {
            let first = &mut ranking.placements[selection.origin(index)];
            first.losses.append(placement.losses);
            first.shadowed_by.extend(placement.shadowed_by);
        }
    }
    hostnames.dedup();
    if !hostnames.is_empty() {
        let table = Arc::new(second.table);
        ranking.table.over_http = Some(Box::new(Variant { hostnames, table }));
    }
}
