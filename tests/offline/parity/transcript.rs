//! The result of a visit, as lines: `>` for what the backend saw, and `<` for what the visitor got.

use std::hash::{DefaultHasher, Hash, Hasher};

use similar::{Algorithm, ChangeTag, utils::diff_slices};
use testbed::wire::{Fields, Message, decode};

use super::backend::DATE;

const LONGEST_LINE: usize = 120;
const DIGEST: &str = ", digest ";

#[derive(Debug, PartialEq)]
pub struct Transcript(pub Vec<String>);

impl Transcript {
    pub fn new(requests: &[Message], response: &Message) -> Self {
        let mut transcript = Self(Vec::new());
        for request in requests {
            transcript.add('>', request);
        }
        transcript.add('<', response);
        transcript
    }

    /// The lines that only this one has, after a `-`, and those that only the other has, after a `+`.
    pub fn changes_to(&self, other: &Self) -> Vec<String> {
        let mut changes = Vec::new();
        for (tag, lines) in diff_slices(Algorithm::Myers, &self.0, &other.0) {
            if tag != ChangeTag::Equal {
                changes.extend(lines.iter().map(|line| format!("{tag}{line}")));
            }
        }
        changes
    }

    fn add(&mut self, side: char, message: &Message) {
        let mut lines = vec![message.start.clone()];
        lines.extend(field_lines(&message.headers));
        if !message.body.is_empty() {
            lines.push(format!("body {}", decode(&message.body)));
        }
        lines.extend(field_lines(&message.trailers).map(|line| format!("trailer {line}")));
        if message.is_cut_off {
            lines.push("cut off".to_owned());
        }
        let lines = lines.into_iter().map(abridge);
        self.0.extend(lines.map(|line| format!("{side} {line}")));
    }
}

/// Sorted, since only the order within one name has a meaning.
fn field_lines(fields: &Fields) -> impl Iterator<Item = String> {
    let mut fields = fields.0.clone();
    fields.sort_by_key(|(name, _)| name.to_ascii_lowercase());
    fields.into_iter().filter_map(|(name, value)| {
        match (name.to_ascii_lowercase().as_str(), value.as_str()) {
            // The id of a cloudflared process, and what HTTP/1.1 means anyway.
            ("cf-warp-tag-id", _) | ("connection", "keep-alive") => None,
            ("date", date) if date != DATE => Some(format!("{name}: now")),
            _ => Some(format!("{name}: {value}")),
        }
    })
}

fn abridge(line: String) -> String {
    if line.len() <= LONGEST_LINE {
        return line;
    }
    let mut hasher = DefaultHasher::new();
    line.hash(&mut hasher);
    let start: String = line.chars().take(LONGEST_LINE / 2).collect();
    format!("{start}… {} bytes{DIGEST}{:x}", line.len(), hasher.finish())
}

/// For a case to name a long line, whose digest may change with the compiler.
pub fn without_digest(line: &str) -> &str {
    line.rsplit_once(DIGEST).map_or(line, |(start, _)| start)
}
