//! How far a proxy's Secret is behind its tunnel's table.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::{
    cloudflared,
    routing::{Hostname, Rule, Table},
};

/// What the proxy's Secret does not have yet.
#[derive(Default)]
pub struct Lag {
    routes: HashSet<Arc<str>>,
    hostnames: HashSet<Hostname>,
}

impl Lag {
    pub(super) fn between(old: &Table, new: &Table) -> Self {
        let (before, known) = (
            rules_by_route(old),
            old.served_hostnames().collect::<HashSet<_>>(),
        );
        let changed = rules_by_route(new)
            .into_iter()
            .filter(|(route, rules)| before.get(route) != Some(rules));
        Self {
            routes: changed.map(|(route, _)| route.clone()).collect(),
            hostnames: new
                .served_hostnames()
                .filter(|hostname| !known.contains(hostname))
                .cloned()
                .collect(),
        }
    }

    pub fn concerns(&self, rule: &cloudflared::Rule) -> bool {
        self.hostnames.contains(&rule.hostname)
            || rule
                .author
                .as_ref()
                .is_some_and(|author| self.routes.contains(&author.route))
    }
}

fn rules_by_route(table: &Table) -> HashMap<&Arc<str>, Vec<&Rule>> {
    let mut by_route: HashMap<_, Vec<&Rule>> = HashMap::default();
    for rule in table.all_rules() {
        by_route.entry(&rule.id.route).or_default().push(rule);
    }
    by_route
}
