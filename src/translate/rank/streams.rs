//! A rule for SSH or TCP takes a whole hostname, so it cannot share one with an older route.

use std::sync::Arc;

use foldhash::HashMap;

use crate::{
    api::{
        Key,
        finding::{Part, Problem, Reason},
    },
    routing::Action,
    translate::resolve::Binding,
};

/// Drops each such rule that would take a hostname from an older route. `bindings` are in order of age, and
/// have lost the hostnames that another namespace holds.
pub fn yield_to_older_routes(bindings: &mut [Binding]) {
    if !bindings.iter().any(has_stream) {
        return;
    }
    // The positions of those that lead to a backend, by tunnel and hostname.
    let mut users: HashMap<_, Vec<usize>> = HashMap::default();
    for index in 0..bindings.len() {
        let binding = &bindings[index];
        let names = binding.attachments.iter().map(|it| it.hostname.clone());
        let keys: Vec<_> = names.map(|name| (binding.tunnel, name)).collect();
        let older = keys.iter().filter_map(|key| users.get(key)).flatten();
        let rivals = older.filter(|it| bindings[**it].route != binding.route);
        if has_stream(binding)
            && let Some(oldest) = rivals.min()
        {
            let holder = bindings[*oldest].route.clone();
            drop_streams(&mut bindings[index], &holder);
        }
        let binding = &bindings[index];
        if binding.is_accepted() && binding.rules.iter().any(|it| !it.backends().is_empty()) {
            for key in keys {
                users.entry(key).or_default().push(index);
            }
        }
    }
}

fn has_stream(binding: &Binding) -> bool {
    binding.rules.iter().any(|rule| rule.stream().is_some())
}

fn drop_streams(binding: &mut Binding, holder: &Key) {
    let cause =
        format!("a rule for SSH or TCP takes a whole hostname, and the older {holder} uses it");
    let problem = Problem::new(Reason::Conflicted, cause).cure("use another hostname");
    for rule in binding.rules.iter_mut().filter(|it| it.stream().is_some()) {
        let part = Part::Rule(rule.id.index);
        binding.dropped.add(&binding.route, part, problem.clone());
        let rule = Arc::make_mut(rule);
        rule.matches.clear();
        rule.action = Action::Invalid;
    }
    if binding.is_accepted() && !binding.has_matches() {
        binding.refuse_for_dropped_rules();
    }
}
