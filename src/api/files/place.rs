//! Where in the input something is.

use std::{fmt, sync::Arc};

/// Where an object begins.
#[derive(Clone)]
pub struct Place {
    pub(super) file: Arc<str>,
    pub(super) line: u64,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// What is wrong at a line of a file.
pub struct Fault {
    pub line: u64,
    pub why: String,
}
