//! The limits on one tunnel's config and table.

use crate::{
    api::finding::{Problem, Reason},
    cloudflare::cloudflared::Size,
};

/// Cloudflare's limit is 1 MB. The rest is for the document around the rules.
const MOST_BYTES: usize = 999_000;
const MOST_EXPRESSIONS: usize = 250_000;
const MOST_ENTRIES: usize = 100_000;
/// A Secret holds 1 MiB.
const MOST_PACKED: usize = 900_000;

/// What some rules take of a tunnel.
#[derive(Clone, Copy, Default)]
pub struct Load {
    pub size: Size,
    /// Those of the table.
    pub entries: usize,
    /// Bytes of the table's Secret. They are counted only once all else fits.
    pub packed: usize,
}

impl From<Size> for Load {
    fn from(size: Size) -> Self {
        Self {
            size,
            ..Self::default()
        }
    }
}

#[derive(Clone, Copy)]
pub enum Limit {
    Rules,
    Bytes,
    Expressions,
    Entries,
    Packed,
}

impl Limit {
    pub fn of(self, load: Load) -> usize {
        match self {
            Self::Rules => load.size.rules,
            Self::Bytes => load.size.bytes,
            Self::Expressions => load.size.expressions,
            Self::Entries => load.entries,
            Self::Packed => load.packed,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Budget {
    most: Load,
    /// What others' rules and keys take.
    foreign: Size,
}

impl Budget {
    pub fn new(most_rules: usize, foreign: Size) -> Self {
        Self {
            most: Load {
                size: Size {
                    rules: most_rules,
                    bytes: MOST_BYTES,
                    expressions: MOST_EXPRESSIONS,
                },
                entries: MOST_ENTRIES,
                packed: MOST_PACKED,
            },
            foreign,
        }
    }

    pub fn unlimited() -> Self {
        Self {
            most: Load {
                size: Size {
                    rules: usize::MAX,
                    bytes: usize::MAX,
                    expressions: usize::MAX,
                },
                entries: usize::MAX,
                packed: usize::MAX,
            },
            foreign: Size::default(),
        }
    }

    pub fn is_limited(&self) -> bool {
        self.most.entries < usize::MAX
    }

    /// What our rules may take.
    pub fn room(&self, limit: Limit) -> usize {
        limit
            .of(self.most)
            .saturating_sub(limit.of(self.foreign.into()))
    }

    pub fn exceeded_by(&self, load: Load) -> Option<Limit> {
        [
            Limit::Rules,
            Limit::Bytes,
            Limit::Expressions,
            Limit::Entries,
            Limit::Packed,
        ]
        .into_iter()
        .find(|limit| limit.of(load) > self.room(*limit))
    }

    /// What a route that has to go is told.
    pub fn refusal(&self, limit: Limit) -> Problem {
        let (cause, cure) = match limit {
            Limit::Rules => (
                format!("The tunnel is limited to {} rules", self.most.size.rules),
                "raise CF_MAX_RULES, let the proxy serve the tunnel, or use another tunnel",
            ),
            Limit::Bytes => (
                "Cloudflare limits the tunnel's config to 1 MB".to_owned(),
                "let the proxy serve the tunnel, or use another tunnel",
            ),
            Limit::Entries => (
                format!(
                    "The tunnel is limited to {MOST_ENTRIES} matches, counted under each hostname"
                ),
                "use another tunnel",
            ),
            Limit::Packed => (
                format!(
                    "The proxy's table must pack into {MOST_PACKED} bytes, to fit in its Secret"
                ),
                "use another tunnel",
            ),
            Limit::Expressions => (
                format!(
                    "The tunnel's expressions are limited to a size of {MOST_EXPRESSIONS} together"
                ),
                "write smaller ones, or use another tunnel",
            ),
        };
        Problem::new(Reason::TooManyRules, cause).cure(cure)
    }
}
