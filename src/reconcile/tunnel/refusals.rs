//! Finds the rule that makes Cloudflare refuse a list, by halving, and serves the rest without it.
//!
//! A trial writes the current rules, then a rule that takes every request, and then some suspects. So
//! Cloudflare judges the suspects, and no request ever reaches them.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::{
    api::finding::Problem,
    cloudflare::cloudflared::{Rule, Rules},
    routing::Hostname,
};

/// Matches every path, and tells the end of the real rules.
const BARRIER: &str = "^(?:tunnelgate-trial)?";

#[derive(Clone, Default)]
pub struct Refusals {
    pub refused: HashMap<Arc<Rule>, Problem>,
    /// What Cloudflare said of the last list that it refused.
    pub last_cause: Option<Problem>,
    phase: Phase,
    /// Those that have passed a trial since the last real write.
    cleared: HashSet<Arc<Rule>>,
}

#[derive(Clone, Default)]
enum Phase {
    #[default]
    Avoiding,
    /// The next write has the refused rules again, in case Cloudflare has changed its mind.
    Retrying,
    Searching(Search),
}

#[derive(Clone)]
struct Search {
    /// One of them is at fault, if any rule is.
    suspects: Rules,
    /// A trial of just these has been refused.
    is_confirmed: bool,
    /// Some trial has passed, so Cloudflare does not refuse everything.
    has_passed: bool,
    cause: Problem,
}

/// Whether a refusal leads anywhere.
#[derive(Debug, PartialEq)]
pub enum Progress {
    Made,
    Stalled,
}

impl Refusals {
    /// The suspects to try next, while a search is on.
    pub fn next_trial(&self) -> Option<&[Arc<Rule>]> {
        let Phase::Searching(search) = &self.phase else {
            return None;
        };
        let count = match search.suspects.len() {
            1 if search.is_confirmed => 0,
            count => count.div_ceil(2),
        };
        search.suspects.get(..count)
    }

    pub fn retry(&mut self) {
        if matches!(self.phase, Phase::Avoiding) && !self.refused.is_empty() {
            self.phase = Phase::Retrying;
        }
    }

    pub fn write_passed(&mut self, rules: &Rules) {
        for rule in rules {
            self.refused.remove(rule);
        }
        self.cleared.clear();
        self.phase = Phase::Avoiding;
    }

    pub fn write_refused(
        &mut self,
        rules: &Rules,
        is_published: impl Fn(&Rule) -> bool,
        cause: Problem,
    ) -> Progress {
        self.last_cause = Some(cause.clone());
        if matches!(std::mem::take(&mut self.phase), Phase::Retrying) {
            return Progress::Made;
        }
        let is_suspect = |rule: &&Arc<Rule>| {
            !rule.is_catch_all() && !is_published(rule) && !self.cleared.contains(*rule)
        };
        let suspects = rules.iter().filter(is_suspect).cloned().collect();
        self.go_on(Search {
            suspects,
            is_confirmed: false,
            has_passed: !self.cleared.is_empty(),
            cause,
        })
    }

    pub fn trial_passed(&mut self) -> Progress {
        let Some((mut search, tried)) = self.end_trial() else {
            return Progress::Stalled;
        };
        self.cleared.extend(search.suspects.drain(..tried));
        search.is_confirmed &= tried == 0;
        search.has_passed = true;
        self.go_on(search)
    }

    pub fn trial_refused(&mut self) -> Progress {
        let Some((mut search, tried)) = self.end_trial() else {
            return Progress::Stalled;
        };
        search.suspects.truncate(tried);
        search.is_confirmed = true;
        self.go_on(search)
    }

    fn end_trial(&mut self) -> Option<(Search, usize)> {
        let tried = self.next_trial()?.len();
        match std::mem::take(&mut self.phase) {
            Phase::Searching(search) => Some((search, tried)),
            Phase::Avoiding | Phase::Retrying => None,
        }
    }

    fn go_on(&mut self, search: Search) -> Progress {
        match search.suspects.as_slice() {
            [] => {
                self.cleared.clear();
                return Progress::Stalled;
            }
            [culprit] if search.is_confirmed && search.has_passed => {
                self.refused.insert(culprit.clone(), search.cause);
            }
            _ => self.phase = Phase::Searching(search),
        }
        Progress::Made
    }

    /// Forgets the refusals that no wanted rule could meet.
    pub fn keep_only(&mut self, wanted: &Rules) {
        if !self.refused.is_empty() {
            let hostnames: HashSet<&Hostname> = wanted.iter().map(|rule| &rule.hostname).collect();
            self.refused
                .retain(|rule, _| hostnames.contains(&rule.hostname));
        }
    }

    /// The wanted rules, each refused one replaced by the best that Cloudflare takes.
    pub fn avoid(&self, wanted: &Rules, remote: &Rules) -> Rules {
        if self.refused.is_empty() || matches!(self.phase, Phase::Retrying) {
            return wanted.clone();
        }
        let replace = |rule: &Arc<Rule>| {
            if !self.refused.contains_key(rule) {
                return Some(rule.clone());
            }
            let is_earlier_version = |old: &&Arc<Rule>| {
                (&old.hostname, &old.path, old.access())
                    == (&rule.hostname, &rule.path, rule.access())
            };
            let earlier = remote.iter().find(is_earlier_version).cloned();
            let is_guarded = rule.access().is_some() || rule.is_closed();
            let whole_host = is_guarded.then(|| Rule::whole_host(rule.hostname.clone(), 503));
            let stand_ins = [earlier, Some(rule.answering(503)), whole_host];
            let mut stand_ins = stand_ins.into_iter().flatten();
            stand_ins.find(|stand_in| !self.refused.contains_key(stand_in))
        };
        wanted.iter().filter_map(replace).collect()
    }
}

/// A list that serves as `remote` does, and holds the suspects too.
pub fn trial(remote: &Rules, suspects: &[Arc<Rule>]) -> Rules {
    let mut rules = remote.clone();
    let last = rules
        .pop()
        .unwrap_or_else(|| Rule::not_found(Hostname::default()));
    rules.push(Arc::new(Rule {
        path: BARRIER.into(),
        verbatim: None,
        ..Rule::clone(&last)
    }));
    rules.extend_from_slice(suspects);
    rules.push(last);
    rules
}

/// Takes what a trial has left out of a list. Returns whether there was any.
pub fn remove_trial(rules: &mut Rules) -> bool {
    let barrier = rules
        .iter()
        .position(|rule| &*rule.path == BARRIER && rule.hostname.is_any());
    let Some(start) = barrier else { return false };
    rules.drain(start..(rules.len() - 1).max(start));
    true
}
