//! `location` blocks, which may deny or answer but lead to no backend.

use super::{Block, Within, block};
use crate::{
    routing::{
        TextMatch,
        filter::{Answer, Filter},
        template::{Test, Variable},
    },
    translate::resolve::nginx::{
        syntax::Directive,
        variables::{self, Case, Scope},
    },
};

/// A path of the host that has a guard, and no backend.
pub struct Location {
    pub path: TextMatch,
    /// Present for a prefix, which yields to a longer one.
    pub prefix: Option<Box<str>>,
    pub filters: Vec<Filter>,
}

impl Location {
    /// For a rule that takes other paths too.
    pub fn as_filters(&self) -> impl Iterator<Item = Filter> {
        let test = Test::that(Variable::Path, self.path.clone());
        self.filters.iter().map(move |it| it.clone().only_if(&test))
    }
}

/// Whether a filter can answer a request by itself.
pub fn decides(filter: &Filter) -> bool {
    matches!(filter, Filter::Answer(_) | Filter::Check(_))
}

impl Block {
    pub(super) fn add_location(
        &mut self,
        words: &[&str],
        inner: &[Directive],
        within: Within,
        scope: &Scope,
    ) -> Result<(), String> {
        let failure = || format!("location {} is not served", words.join(" "));
        let search = |pattern, case| variables::search(pattern, case).map(TextMatch::Expression);
        let (wanted, prefix) = match *words {
            ["=", path] => (TextMatch::Exact(path.into()), None),
            ["~", pattern] => (search(pattern, Case::Kept)?, None),
            ["~*", pattern] => (search(pattern, Case::Ignored)?, None),
            ["^~", prefix] | [prefix] if prefix.starts_with('/') => {
                let expression = variables::start(&regex_syntax::escape(prefix), Case::Kept)?;
                (TextMatch::Expression(expression), Some(prefix.into()))
            }
            _ => return Err(failure()),
        };
        let mut filters = block(inner, Within::Location, &mut scope.clone())?.into_filters();
        let has_guard = filters.iter().any(Filter::is_guard);
        // No backend is behind it.
        if filters.iter().all(|it| it.final_status().is_none()) {
            filters.push(Answer::not_found().into());
        }
        // Headers are of no use on a refusal.
        filters.retain(|it| !has_guard || decides(it));
        if has_guard && within == Within::Server {
            self.locations.push(Location {
                path: wanted,
                prefix,
                filters,
            });
        } else if filters.iter().all(decides) {
            let test = Test::that(Variable::Path, wanted);
            self.answers
                .extend(filters.into_iter().map(|it| it.only_if(&test)));
        } else {
            return Err(failure());
        }
        Ok(())
    }
}
