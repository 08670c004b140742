//! The last line of `render`: how many routes are served, and how well.

use super::{
    output::{HEADING, aside},
    preview::Preview,
};
use crate::{
    api::files::Topic,
    routing::{Action, Rule},
    translate::{ParentState, PrivateState, Publication, RouteReport},
};

pub fn report(
    Preview {
        manifests,
        translation,
        ..
    }: &Preview,
) {
    let (mut served, mut degraded, mut refused) = (0, 0, 0);
    for route in translation
        .routes
        .iter()
        .filter(|route| !route.parents.is_empty())
    {
        if !serves_something(route) {
            refused += 1;
        } else if route.conditions().any(|condition| condition.is_problem()) {
            degraded += 1;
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
    let skipped = manifests
        .remarks
        .iter()
        .filter(|it| it.topic == Topic::Skipped)
        .count();
    let mut text = format!("{served} served, {degraded} degraded, {refused} refused");
    for (count, what) in [
        (all - served - degraded - refused, "not ours"),
        (skipped, "skipped"),
    ] {
        if count > 0 {
            text += &format!(", {count} {what}");
        }
    }
    aside(HEADING, "summary", text);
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
