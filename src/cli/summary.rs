//! The last lines of `render`: what would be public, and how many routes are served how well.

use std::net::Ipv4Addr;

use super::{
    output::{CAUTION, HEADING, aside},
    preview::Preview,
};
use crate::{
    api::files::Topic,
    routing::{Action, Rule, check::Check, filter::Filter},
    translate::{Member, ParentState, PrivateState, Publication, RouteReport},
};

pub fn report(preview: &Preview) {
    let (manifests, translation) = (&preview.manifests, &preview.translation);
    let (mut served, mut degraded, mut refused, mut assumed) = (0, 0, 0, 0);
    let routes = translation.routes.iter();
    for route in routes.filter(|route| !route.parents.is_empty()) {
        if !serves_something(route) {
            refused += 1;
        } else if route.conditions().any(|condition| condition.is_problem()) {
            degraded += 1;
        } else if manifests.assumed.contains(&route.key) {
            assumed += 1;
        } else {
            served += 1;
        }
    }
    for route in &translation.private_routes {
        match route.state {
            PrivateState::Routed { .. } => served += 1,
            _ => refused += 1,
        }
    }
    let snapshot = &manifests.snapshot;
    let all = snapshot.routes().count() + snapshot.ingresses.len() + snapshot.private_routes.len();
    let remarks = manifests.remarks.iter();
    let skipped = remarks.filter(|it| it.topic == Topic::Skipped).count();
    let mut text = format!("{served} served, {degraded} degraded, {refused} refused");
    for (count, what) in [
        (assumed, "served if what is assumed is there"),
        (all - served - degraded - refused - assumed, "not ours"),
        (skipped, "skipped"),
    ] {
        if count > 0 {
            text += &format!(", {count} {what}");
        }
    }
    aside(HEADING, "summary", text);
}

/// Another controller's Gateway may be internal. Ours never is.
pub fn report_exposure(preview: &Preview, classes: &[String]) {
    let is_tried = |member: &Member| {
        let gateway = preview.manifests.snapshot.gateways.get(&member.name);
        gateway.is_some_and(|it| classes.contains(&it.spec.gateway_class_name))
    };
    let tunnels = preview.translation.tunnels.iter();
    for tunnel in tunnels.filter(|it| it.gateways().any(is_tried)) {
        let gateways = tunnel.gateway_names().join(", ");
        let table = &tunnel.desired.table;
        let (open, others): (Vec<_>, Vec<_>) = table
            .hosts
            .iter()
            .partition(|host| table.entries(host).any(|(rule, _)| is_open(rule)));
        for (hosts, how) in [
            (open, "to anyone"),
            (others, "behind a guard, or with no backend"),
        ] {
            if !hosts.is_empty() {
                let names =
                    Vec::from_iter(hosts.iter().map(|it| it.hostname.to_string())).join(", ");
                let text = format!("Gateway {gateways} would publish {how}: {names}");
                aside(CAUTION, "public", text);
            }
        }
    }
}

/// A list of denials keeps few out.
fn is_open(rule: &Rule) -> bool {
    let admits_a_stranger = |filter: &Filter| match filter {
        Filter::Check(check) => match &**check {
            Check::Addresses(addresses) => addresses.admit(Ipv4Addr::new(192, 0, 2, 1).into()),
            Check::Countries(countries) => countries.allow.is_empty(),
            Check::When(..) => true,
            Check::Basic(_) | Check::Forward(_) | Check::Any(_) | Check::Refusal(_) => false,
        },
        other => !other.is_guard(),
    };
    rule.origins().next().is_some()
        && rule.guard.is_none()
        && rule.all_filters().all(admits_a_stranger)
}

fn serves_something(route: &RouteReport) -> bool {
    route.parents.iter().any(|parent| match &parent.state {
        ParentState::Judged {
            publication: Ok(own),
            ..
        } => is_only_a_name(own) || own.ranked.iter().any(|rule| works(rule)),
        _ => false,
    })
}

/// As a canary is, or a host with no paths.
fn is_only_a_name(publication: &Publication) -> bool {
    publication.ranked.is_empty()
}

/// One with no backend answers by itself, as it is written to.
fn works(rule: &Rule) -> bool {
    let Action::Forward(backends) = &rule.action else {
        return false;
    };
    !rule.matches.is_empty() && (backends.is_empty() || rule.origins().next().is_some())
}
