//! Lists in messages. They are cut short, so that no input can make a message too long to store.

use std::fmt::Display;

pub(super) const MOST_SHOWN: usize = 16;

/// Joins the first few distinct items, and counts the rest.
pub fn list<T: Display>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    list_with_more(items, separator, 0)
}

/// As [`list`], where `more` items have been left out already.
pub(super) fn list_with_more<T: Display>(
    items: impl IntoIterator<Item = T>,
    separator: &str,
    mut more: usize,
) -> String {
    let mut shown = Vec::new();
    for item in items {
        let text = item.to_string();
        if shown.contains(&text) {
            continue;
        }
        if shown.len() < MOST_SHOWN {
            shown.push(text);
        } else {
            more += 1;
        }
    }
    if more > 0 {
        shown.push(format!("and {more} more"));
    }
    shown.join(separator)
}
