//! Rules for SSH and TCP. The client sends no path and no header of its own, so such a rule takes a whole hostname.

use super::attachment::Attachment;
use crate::{
    api::finding::Problem,
    routing::{Breadth, PathMatch, Port, RouteKind, Rule, Timeouts},
};

/// For a rule that has a stream.
pub fn check(rule: &Rule, attachments: &[Attachment]) -> Result<(), Problem> {
    let takes_everything = rule
        .matches
        .iter()
        .all(|matched| matched.path == PathMatch::prefix("/") && matched.conditions.is_none());
    let is_plain = rule.all_filters().next().is_none()
        && rule.timeouts == Timeouts::default()
        && rule.retry.is_none();
    let needs = [
        (rule.id.kind != RouteKind::Grpc, "an HTTPRoute"),
        (rule.backends().len() == 1, "exactly one backend"),
        (
            takes_everything,
            "no match on a path, header, query or method",
        ),
        (
            is_plain,
            "no timeouts, no retry, and no filter but an OriginSettings or an AccessPolicy",
        ),
        (
            rule.origins()
                .all(|origin| matches!(origin.port, Port::Number(_))),
            "a targetPort that is a number",
        ),
        (
            attachments
                .iter()
                .all(|it| it.hostname.breadth() == Breadth::Exact),
            "hostnames with no wildcard",
        ),
    ];
    match needs.iter().find(|(holds, _)| !holds) {
        Some((_, need)) => Err(Problem::unsupported(
            "a rule for SSH or TCP takes a whole hostname",
        )
        .cure(format!("it needs {need}"))),
        None => Ok(()),
    }
}
