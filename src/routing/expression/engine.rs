//! Compiles and runs patterns, in time that is linear in the text.

use regex_automata::{meta::Regex, nfa::thompson::WhichCaptures};
use regex_syntax::hir::{Hir, Look};

use super::syntax;

/// The nesting of a user's expression.
pub const DEEPEST_EXPRESSION: u32 = 250;
/// The nesting of a pattern that is built around users' expressions.
pub const DEEPEST_PATTERN: u32 = 300;
/// For a pattern that nobody has measured. Several expressions of the largest size fit.
const MOST_BYTES: usize = 64 << 20;

/// Whether the pattern matches anywhere in the text, or why it cannot be run.
pub fn search(pattern: &str, text: &str) -> Result<bool, String> {
    let tree = syntax::read(pattern, DEEPEST_PATTERN)?;
    let body = syntax::translate(pattern, &tree)?;
    let regex = build(&body, Some(MOST_BYTES), WhichCaptures::Implicit)?;
    Ok(regex.is_match(text))
}

/// Compiles an expression to match whole texts. It has no limit to run into: its size is the bound.
pub fn compile_measured(pattern: &str, captures: WhichCaptures) -> Result<Regex, String> {
    let tree = syntax::read(pattern, DEEPEST_EXPRESSION)?;
    let body = syntax::translate(pattern, &tree)?;
    let whole = Hir::concat(vec![Hir::look(Look::Start), body, Hir::look(Look::End)]);
    build(&whole, None, captures)
}

/// Only the forward NFA is built. A DFA needs a reverse one too, which is several times as large
/// for a Unicode class, and a cache for each thread.
fn build(
    pattern: &Hir,
    most_bytes: Option<usize>,
    captures: WhichCaptures,
) -> Result<Regex, String> {
    let config = Regex::config()
        .which_captures(captures)
        .auto_prefilter(false)
        .dfa(false)
        .hybrid(false)
        .onepass(false)
        .nfa_size_limit(most_bytes);
    Regex::builder()
        .configure(config)
        .build_from_hir(pattern)
        .map_err(|_| "it is too large to compile".to_owned())
}
