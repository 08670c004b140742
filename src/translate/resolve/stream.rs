//! Rules for SSH and TCP. The client sends no path and no header of its own, so such a rule takes a whole hostname.

use std::sync::Arc;

use super::{attachment::Attachment, binding::Binding};
use crate::{
    finding::{Part, Problem, Reason},
    routing::{Action, Breadth, PathMatch, Port, RouteKind, Rule, Timeouts},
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

/// Drops each such rule that would take a hostname from an older route. `bindings` are in order of age.
pub fn yield_to_older_routes(bindings: &mut [Binding]) {
    for index in 0..bindings.len() {
        let (older, [binding, ..]) = bindings.split_at_mut(index) else {
            return;
        };
        if !binding.rules.iter().any(|rule| rule.stream().is_some()) {
            continue;
        }
        let Some(holder) = older.iter().find(|other| shares_a_hostname(other, binding)) else {
            continue;
        };
        for rule in binding
            .rules
            .iter_mut()
            .filter(|rule| rule.stream().is_some())
        {
            let cause = format!(
                "a rule for SSH or TCP takes a whole hostname, and the older {} uses it",
                holder.route
            );
            let problem = Problem::new(Reason::Conflicted, cause).cure("use another hostname");
            binding
                .dropped
                .add(&binding.route, Part::Rule(rule.id.index), problem);
            let rule = Arc::make_mut(rule);
            rule.matches.clear();
            rule.action = Action::Invalid;
        }
    }
}

fn shares_a_hostname(older: &Binding, binding: &Binding) -> bool {
    let has = |own: &Attachment| {
        older
            .attachments
            .iter()
            .any(|it| it.hostname == own.hostname)
    };
    older.route != binding.route
        && older.tunnel == binding.tunnel
        && older.is_accepted()
        && older.rules.iter().any(|rule| !rule.backends().is_empty())
        && binding.attachments.iter().any(has)
}
