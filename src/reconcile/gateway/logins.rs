//! Joins the Access machines to the rest: their goals, and what a translation learns from their reports.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{
    Policy,
    accounts::{Accounts, Assignments},
    goals,
    history::History,
    observed::{Observed, TunnelView},
};
use crate::{
    api::{
        Name,
        finding::{Problem, Reason},
        identity::{Credentials, TunnelId},
    },
    cloudflare::networks::{Route, Target},
    reconcile::{
        access::{Goal, Peers, Presence, Record, Report, Want},
        dns::{Lead, Readiness, RecordState},
        owner_tag,
    },
    routing::Hostname,
    translate::{Application, GatewayPhase, GatewayState, Translation, Tunnel, logins::Domain},
};

pub fn assign(observed: &Observed<'_>, history: &History, policy: Policy) -> Assignments<Goal> {
    if observed.tunnels.iter().all(|it| credentials(it).is_none()) {
        return Assignments::new();
    }
    let peers = Arc::new(peers(observed, history));
    let mut accounts = Accounts::<Goal>::default();
    for view in &observed.tunnels {
        let Some(credentials) = credentials(view) else {
            continue;
        };
        let goal = accounts.goal(credentials);
        goal.peers = peers.clone();
        if view.is_adopted() {
            goal.tunnels.extend(view.tunnel.key.id().cloned());
        }
        let leaving = view
            .tunnel
            .leaving()
            .filter(|_| goals::has_lost_its_rules(view));
        goal.leaving.extend(leaving.map(|it| it.uid.clone()));
    }
    for (domain, application) in &observed.translation.applications {
        if let Some((credentials, want)) = want(observed, domain, application, policy) {
            let goal = accounts.goal(credentials);
            goal.wanted.insert(domain.clone(), want);
        }
    }
    accounts.into_assignments()
}

fn credentials<'a>(view: &TunnelView<'a>) -> Option<&'a Credentials> {
    view.tunnel
        .credentials
        .as_ref()
        .filter(|_| view.tunnel.has_access && view.tunnel.hold.is_none())
}

/// Nothing is made for a tunnel that is not ours yet, or a Gateway without our finalizer. The credentials are those of
/// the first tunnel that is left.
fn want<'a>(
    observed: &Observed<'a>,
    domain: &Domain,
    application: &Application,
    policy: Policy,
) -> Option<(&'a Credentials, Want)> {
    let (mut first, mut marks) = (None, Vec::new());
    let (hostname, mut is_published, mut record) = (domain.hostname(), true, Record::Ours);
    for (index, uid) in &application.hosts {
        let view = observed.tunnels.get(*index)?;
        is_published &= view.readiness(&hostname) >= Readiness::AllRules;
        let dns = view.tunnel.dns.as_ref();
        if dns.is_some_and(|dns| dns.names.contains_key(&hostname)) {
            let state = view.record(&hostname);
            record = if view.has_failover() {
                whose_under_failover(state)
            } else {
                whose(state)
            };
        }
        if let Some(target) = domain.private_target() {
            record = whose_route(view, &target);
        }
        let mut members = view.tunnel.members.iter();
        let is_held =
            members.any(|it| it.uid == *uid && policy.standing(it) == GatewayPhase::Accepted);
        if is_held
            && view.is_adopted()
            && let Some((id, credentials)) = view.tunnel.key.id().zip(credentials(view))
        {
            first.get_or_insert(credentials);
            marks.push(owner_tag::comment(id, uid));
        }
    }
    let checked = application.audiences.iter().filter(|_| is_published);
    let want = Want {
        terms: application.terms.clone(),
        marks,
        answers_preflights: application.answers_preflights,
        checked: checked.cloned().collect(),
        record,
    };
    Some((first?, want))
}

fn whose(state: Option<&RecordState>) -> Record {
    match state.map(|state| (&state.lead, &state.verdict)) {
        None => Record::Unread(None),
        Some((_, Err(problem))) if problem.reason == Reason::RecordConflict => {
            Record::Foreign(problem.clone())
        }
        // A token that may not read the zone never will, and the login must not wait for that.
        Some((Lead::Unknown, Err(problem))) if problem.reason != Reason::Forbidden => {
            Record::Unread(Some(problem.clone()))
        }
        Some(_) => Record::Ours,
    }
}

/// Until it is known to be ours, it may be another cluster's.
fn whose_under_failover(state: Option<&RecordState>) -> Record {
    match state.map(|state| (&state.lead, state.verdict.as_ref().err())) {
        None => Record::Standby(None),
        Some((Lead::Unknown | Lead::NoZone, problem)) => Record::Standby(problem.cloned()),
        Some((_, Some(problem))) if problem.reason == Reason::Standby => Record::Standby(None),
        Some((_, Some(problem))) if problem.reason == Reason::RecordConflict => {
            Record::Foreign(problem.clone())
        }
        Some(_) => Record::Held,
    }
}

/// An application covers its target on every tunnel, and in every virtual network.
fn whose_route(view: &TunnelView<'_>, target: &Target) -> Record {
    let Some(others) = view.private.and_then(|it| it.others.as_ref()) else {
        return Record::Unread(view.private.and_then(|it| it.failure.clone()));
    };
    let is_elsewhere = |route: &Route| {
        view.tunnel
            .key
            .id()
            .is_none_or(|own| own.to_string() != route.tunnel)
    };
    let overlaps = |route: &Route| route.target.covers(target) || target.covers(&route.target);
    match others
        .iter()
        .find(|it| it.target == *target || (overlaps(it) && is_elsewhere(it)))
    {
        Some(other) => {
            let cause = format!(
                "{} has a route that is not ours ({}, to tunnel {})",
                other.target, other.id, other.tunnel
            );
            Record::Foreign(
                Problem::new(Reason::RouteConflict, cause).cure("delete it in Cloudflare"),
            )
        }
        None => Record::Ours,
    }
}

/// The hostnames that we have given up, and whose holder has not been looked up since. `None` while that could be any.
fn unsettled_hostnames(observed: &Observed<'_>) -> Option<BTreeSet<Hostname>> {
    let mut names = BTreeSet::new();
    for view in observed
        .tunnels
        .iter()
        .filter(|it| it.has_failover() && it.is_adopted() && it.tunnel.hold.is_none())
    {
        names.extend(view.account?.failing_over.as_ref()?.iter().cloned());
    }
    let mut goals = Vec::from_iter(
        observed
            .tunnels
            .iter()
            .filter_map(|it| it.tunnel.dns.as_ref()),
    );
    goals.retain(|it| it.failover.is_some());
    names.retain(|name| !goals.iter().any(|it| it.names.contains_key(name)));
    Some(names)
}

fn peers(observed: &Observed<'_>, history: &History) -> Peers {
    let translation = observed.translation;
    let claimed = translation
        .applications
        .iter()
        .map(|(domain, it)| (domain.clone(), it.terms.policy.namespace().to_owned()));
    // The application of a private route goes after the route.
    let still_routed = translation
        .memory
        .applications
        .iter()
        .filter_map(|(domain, it)| {
            let target = domain.private_target()?;
            let may_be_routed = observed
                .tunnels
                .iter()
                .any(|view| view.may_still_route(&target));
            may_be_routed.then(|| (domain.clone(), Name::of(&it.policy).namespace().to_owned()))
        });
    let judged = translation
        .gateways
        .iter()
        .filter(|it| !matches!(it.state, GatewayState::Frozen(_)));
    let mut peers = Peers {
        claimed: translation
            .dormant_applications
            .clone()
            .into_iter()
            .chain(still_routed)
            .chain(claimed)
            .collect(),
        known: translation.memory.applications.clone(),
        tunnels: observed
            .tunnels
            .iter()
            .filter_map(|view| view.tunnel.key.id().cloned())
            .collect(),
        held: translation.held.clone(),
        unsettled: unsettled_hostnames(observed),
        held_by_others: observed
            .accounts()
            .flat_map(|it| it.held_by_others.iter().cloned())
            .collect(),
        gateways: judged.map(|gateway| gateway.uid.clone()).collect(),
        ..Peers::default()
    };
    for id in history.known.keys() {
        if let Some(audiences) = audiences(observed, id) {
            peers.audiences.extend(audiences);
        } else {
            peers.unread.insert(id.clone());
        }
    }
    peers
}

/// Those that a tunnel's rules and its proxy check, if its rules are known.
fn audiences(observed: &Observed<'_>, id: &TunnelId) -> Option<BTreeSet<String>> {
    let published = observed.report(id).published.as_ref()?;
    let mut audiences: BTreeSet<String> = published.audiences().collect();
    let state = observed.table(id).filter(|_| published.uses_proxy);
    let live = state.and_then(|it| it.live.as_ref()).map(|it| &it.table);
    for table in state.map(|it| &it.wanted).into_iter().chain(live) {
        let guards = table.rules.iter().filter_map(|rule| rule.guard.as_ref());
        audiences.extend(guards.flat_map(|guard| guard.audiences.iter().cloned()));
    }
    Some(audiences)
}

/// Notes which applications are in force. Returns whether the next translation would differ from the last.
pub fn learn(reports: &BTreeMap<String, Report>, translation: &mut Translation) -> bool {
    let mut known = (*translation.memory.applications).clone();
    let mut is_news = false;
    for (domain, state) in reports
        .values()
        .flat_map(|report| report.applications.iter())
    {
        if translation
            .applications
            .get(domain)
            .is_some_and(|wanted| wanted.terms == state.terms)
        {
            is_news |= match &state.presence {
                Presence::InForce(now) => {
                    known.insert(domain.clone(), now.clone()).as_ref() != Some(now)
                }
                Presence::Lacking => known.remove(domain).is_some(),
                Presence::Unsettled | Presence::Outdated => false,
            };
        }
    }
    // One that no policy has is remembered until it is gone, as its route may only be frozen.
    let may_have = |tunnel: &Tunnel, audience: &String| {
        let report = tunnel
            .credentials
            .as_ref()
            .and_then(|it| reports.get(&it.fingerprint()));
        tunnel.has_access
            && report
                .and_then(|it| it.audiences.as_ref())
                .is_none_or(|all| all.contains(audience))
    };
    let is_kept = |domain: &Domain, audience: &String| {
        translation.applications.contains_key(domain)
            || !translation.held.is_empty()
            || translation
                .tunnels
                .iter()
                .any(|tunnel| may_have(tunnel, audience))
    };
    known.retain(|domain, it| is_kept(domain, &it.audience));
    if known != *translation.memory.applications {
        translation.memory.applications = Arc::new(known);
    }
    is_news
}
