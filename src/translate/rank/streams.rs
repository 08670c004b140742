//! A rule for SSH or TCP takes a whole hostname, so it cannot share one with an older route.

use std::sync::Arc;

use crate::{
    api::finding::{Part, Problem, Reason},
    routing::Action,
    translate::resolve::{Attachment, Binding},
};

/// Drops each such rule that would take a hostname from an older route. `bindings` are in order of age, and
/// have lost the hostnames that another namespace holds.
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
        if binding.is_accepted() && !binding.has_matches() {
            binding.refuse_for_dropped_rules();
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
