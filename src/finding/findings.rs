//! A problem together with the object that has it, and the bounded list that makes one condition.

use std::fmt;

use super::{
    list::{MOST_SHOWN, list_with_more},
    problem::Problem,
};
use crate::api::Key;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Finding {
    pub object: Key,
    pub part: Part,
    pub problem: Problem,
}

/// Where in an object's spec a problem lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Whole,
    Rule(usize),
    Match { rule: usize, index: usize },
}

impl Part {
    pub fn is_match_of(self, wanted: usize) -> bool {
        matches!(self, Self::Match { rule, .. } if rule == wanted)
    }

    /// Sorts as the spec is written.
    fn position(self) -> (Option<usize>, Option<usize>) {
        match self {
            Self::Whole => (None, None),
            Self::Rule(rule) => (Some(rule), None),
            Self::Match { rule, index } => (Some(rule), Some(index)),
        }
    }
}

impl Finding {
    pub fn new(object: &Key, part: Part, problem: Problem) -> Self {
        Self {
            object: object.clone(),
            part,
            problem,
        }
    }
}

/// Leaves the object out, since a status or an Event stands beside its name.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let problem = &self.problem;
        match self.part {
            Part::Whole => write!(f, "{problem}"),
            Part::Rule(rule) => write!(f, "rules[{rule}]: {problem}"),
            Part::Match { rule, index } => write!(f, "rules[{rule}].matches[{index}]: {problem}"),
        }
    }
}

/// Keeps the first few distinct findings and counts the rest, so that they take bounded memory.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    shown: Vec<Finding>,
    more: usize,
}

impl Findings {
    pub fn add(&mut self, object: &Key, part: Part, problem: Problem) {
        self.add_with(|| Finding::new(object, part, problem));
    }

    /// Makes the finding only if there is room for it.
    pub fn add_with(&mut self, make: impl FnOnce() -> Finding) {
        if self.shown.len() >= MOST_SHOWN {
            self.more += 1;
            return;
        }
        let finding = make();
        if !self.shown.contains(&finding) {
            self.shown.push(finding);
        }
    }

    pub fn append(&mut self, other: Self) {
        self.more += other.more;
        for finding in other.shown {
            self.add_with(|| finding);
        }
    }

    /// Puts what several stages found in the order of the spec.
    pub fn sort(&mut self) {
        self.shown.sort_by_key(|finding| finding.part.position());
    }

    pub fn is_empty(&self) -> bool {
        self.shown.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Finding> {
        self.shown.iter()
    }

    /// All as one problem, under the reason of the first.
    pub fn merge(&self) -> Option<Problem> {
        let reason = self.shown.first()?.problem.reason;
        Some(Problem::new(reason, self.to_string()))
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&list_with_more(&self.shown, "; ", self.more))
    }
}
