//! Which requests a canary takes from its main Ingress.

use super::{
    reader::Reader,
    variables::{self, Case},
};
use crate::{
    routing::{FieldName, TextMatch},
    translate::resolve::ask::cookie_text,
};

const LEAST_TOTAL: u32 = 100;

pub struct Canary {
    /// In order, each with whether the canary gets the request.
    pub choices: Vec<(FieldName, TextMatch, bool)>,
    /// Of the other requests.
    pub weight: u32,
    pub total: u32,
}

/// A switch that cannot be read counts as on, so that it never competes with its main Ingress.
pub fn read(reader: &mut Reader<'_>) -> Option<Canary> {
    reader.text("canary")?;
    if reader.switch("canary") == Some(false) {
        return None;
    }
    let mut choices = Vec::new();
    if let Some(header) = reader.get("canary-by-header", FieldName::parse) {
        let value = reader
            .text("canary-by-header-value")
            .map(|it| TextMatch::Exact(it.into()));
        let pattern = reader.get("canary-by-header-pattern", |it| {
            variables::search(it, Case::Kept)
        });
        match value.or(pattern.map(TextMatch::Expression)) {
            Some(wanted) => choices.push((header, wanted, true)),
            None => choices.extend(
                WORDS.map(|(word, takes)| (header.clone(), TextMatch::Exact(word.into()), takes)),
            ),
        }
    }
    choices.extend(
        reader
            .get("canary-by-cookie", by_cookie)
            .unwrap_or_default(),
    );
    let total = reader
        .number("canary-weight-total")
        .unwrap_or(0)
        .max(LEAST_TOTAL);
    Some(Canary {
        choices,
        weight: reader.number("canary-weight").unwrap_or(0).min(total),
        total,
    })
}

const WORDS: [(&str, bool); 2] = [("always", true), ("never", false)];

fn by_cookie(name: &str) -> Result<Vec<(FieldName, TextMatch, bool)>, String> {
    let name = regex_syntax::escape(&cookie_text(name)?);
    let choice = |(word, takes)| {
        let expression = variables::search(&format!("(?:^|; *){name}={word}(?:;|$)"), Case::Kept)?;
        Ok((
            FieldName::parse("cookie")?,
            TextMatch::Expression(expression),
            takes,
        ))
    };
    WORDS.into_iter().map(choice).collect()
}
