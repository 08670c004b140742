//! What a tunnel has served, by which a move is told from a deletion.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use crate::{
    routing::{Action, Hostname, Match, Table},
    translate::pattern::path_pattern,
};

/// What a tunnel has served until now.
#[derive(Clone)]
pub enum Past {
    Table(Arc<Table>),
    /// After a restart, direct rules tell only each hostname's paths, as patterns.
    Paths(Arc<BTreeMap<Hostname, Vec<Arc<str>>>>),
}

/// A path that was served, and for which namespace if that is known.
type Served<'a> = (Option<&'a str>, String);

impl Past {
    pub fn has(&self, hostname: &Hostname) -> bool {
        !self.paths(hostname).is_empty()
    }

    pub fn hostnames(&self) -> BTreeSet<&Hostname> {
        match self {
            Self::Table(table) => table.served_hostnames().collect(),
            Self::Paths(paths) => paths.keys().collect(),
        }
    }

    pub fn paths(&self, hostname: &Hostname) -> Vec<Served<'_>> {
        match self {
            Self::Table(table) => {
                let over_http = table.over_http.iter().map(|variant| &variant.table);
                let entries = over_http
                    .chain([table])
                    .flat_map(|table| table.entries_of(hostname));
                let served = entries.filter(|(rule, _)| rule.action != Action::Closed);
                served
                    .map(|(rule, matched)| (Some(rule.id.namespace()), pattern(matched)))
                    .collect()
            }
            Self::Paths(paths) => {
                let patterns = paths.get(hostname).into_iter().flatten();
                patterns
                    .map(|pattern| (None, pattern.to_string()))
                    .collect()
            }
        }
    }
}

/// The one form of a path that both kinds of [`Past`] have.
pub fn pattern(matched: &Match) -> String {
    path_pattern(&matched.path).unwrap_or_default()
}
