//! The result of one thing that `check` or `explain` has looked into.

use std::fmt::Display;

use anstyle::Style;
use serde::Serialize;

use super::output::{BAD, CAUTION, GOOD};

#[derive(Serialize)]
pub struct Finding {
    check: &'static str,
    result: Verdict,
    message: String,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Ok,
    Warning,
    Failed,
}

impl Finding {
    fn new(check: &'static str, result: Verdict, message: impl Display) -> Self {
        Self {
            check,
            result,
            message: message.to_string(),
        }
    }

    pub fn ok(check: &'static str, message: impl Display) -> Self {
        Self::new(check, Verdict::Ok, message)
    }

    /// It may be as intended, or could not be looked into.
    pub fn warning(check: &'static str, message: impl Display) -> Self {
        Self::new(check, Verdict::Warning, message)
    }

    pub fn failed(check: &'static str, message: impl Display) -> Self {
        Self::new(check, Verdict::Failed, message)
    }

    pub fn of(check: &'static str, result: Result<String, String>) -> Self {
        match result {
            Ok(message) => Self::ok(check, message),
            Err(message) => Self::failed(check, message),
        }
    }

    pub fn has_failed(&self) -> bool {
        self.result == Verdict::Failed
    }

    pub fn row(&self) -> (Style, [String; 3]) {
        let (style, word) = match self.result {
            Verdict::Ok => (GOOD, "ok"),
            Verdict::Warning => (CAUTION, "warn"),
            Verdict::Failed => (BAD, "FAIL"),
        };
        (style, [word, self.check, &self.message].map(String::from))
    }
}
