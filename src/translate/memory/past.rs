//! What a tunnel has served, by which a move is told from a deletion.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use crate::{
    routing::{Action, Hostname, Match, Rule, Table},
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
        match self {
            Self::Table(table) => served(table, hostname).next().is_some(),
            Self::Paths(paths) => paths.get(hostname).is_some_and(|it| !it.is_empty()),
        }
    }

    pub fn hostnames(&self) -> BTreeSet<&Hostname> {
        match self {
            Self::Table(table) => table.served_hostnames().collect(),
            Self::Paths(paths) => paths.keys().collect(),
        }
    }

    pub fn paths(&self, hostname: &Hostname) -> Vec<Served<'_>> {
        match self {
            Self::Table(table) => served(table, hostname)
                .map(|(rule, matched)| (Some(rule.id.namespace()), pattern(matched)))
                .collect(),
            Self::Paths(paths) => {
                let patterns = paths.get(hostname).into_iter().flatten();
                patterns.map(|it| (None, it.to_string())).collect()
            }
        }
    }
}

fn served<'t>(
    table: &'t Arc<Table>,
    hostname: &Hostname,
) -> impl Iterator<Item = (&'t Arc<Rule>, &'t Match)> {
    let tables = table.over_http.iter().map(|it| &it.table).chain([table]);
    let entries = tables.flat_map(move |table| table.entries_of(hostname));
    entries.filter(|(rule, _)| rule.action != Action::Closed)
}

/// The one form of a path that both kinds of [`Past`] have.
pub fn pattern(matched: &Match) -> String {
    path_pattern(&matched.path).unwrap_or_default()
}
