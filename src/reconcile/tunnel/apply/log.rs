//! Log lines about changes, which a dry run words as intentions.

use std::sync::Arc;

use foldhash::HashSet;

use crate::{
    cloudflare::{
        Config,
        cloudflared::{Rule, Rules},
    },
    reconcile::task::Mode,
};

/// How many of a write's changes are logged at `info`. The rest are at `debug`.
const LOGGED_CHANGES: usize = 20;

pub fn rules_written(mode: Mode, old: &Rules, new: &Config) {
    let (added, removed) = (missing_from(old, &new.rules), missing_from(&new.rules, old));
    tracing::info!(
        rules = new.rules.len(),
        added = added.len(),
        removed = removed.len(),
        version = new.version,
        "{} the rules",
        mode.of("write", "wrote")
    );
    let (foreign, removed): (Vec<_>, Vec<_>) = removed
        .into_iter()
        .partition(|rule| rule.verbatim.is_some());
    for rule in foreign {
        tracing::warn!(
            rule = rule.to_json(),
            "{} a rule that this process did not write",
            mode.of("replace", "replaced")
        );
    }
    let (add, remove) = (mode.of("add", "added"), mode.of("remove", "removed"));
    let added = added.into_iter().map(|rule| (&add, rule));
    let removed = removed.into_iter().map(|rule| (&remove, rule));
    for (number, (did, rule)) in added.chain(removed).enumerate() {
        if number < LOGGED_CHANGES || mode == Mode::DryRun {
            tracing::info!(%rule, "{did} a rule");
        } else {
            tracing::debug!(%rule, "{did} a rule");
        }
    }
}

fn missing_from<'a>(list: &Rules, rules: &'a Rules) -> Vec<&'a Arc<Rule>> {
    let list: HashSet<&Arc<Rule>> = list.iter().collect();
    rules.iter().filter(|rule| !list.contains(rule)).collect()
}
