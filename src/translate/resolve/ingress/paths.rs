//! Which requests a path of an Ingress takes.

use super::site::Site;
use crate::{
    api::{
        ingress::HttpPath,
        route::{self, ValueMatch},
    },
    routing::Place,
    translate::resolve::nginx::catalogue::Stake,
};

const PATTERN_SIGNS: [char; 9] = ['(', '[', '*', '+', '?', '|', '^', '$', '\\'];

#[derive(Clone, Copy, PartialEq)]
pub enum PathReading {
    /// By its `pathType`, with `ImplementationSpecific` as `Prefix`.
    AsTyped,
    /// `/a` takes `/ab`.
    StringPrefix,
    /// It ignores case, and is anchored only at the start.
    Pattern,
    /// The same, ahead of all prefixes. What is refused must answer all that its controller may have sent it.
    Closed,
}

impl Site<'_> {
    /// Only its own namespace can ask for them.
    pub fn has_patterns(&self) -> bool {
        self.neighbours
            .have_patterns(self.ingress.name().namespace())
    }

    /// How ingress-nginx reads it.
    pub fn nginx_reading(&self, path: &HttpPath) -> PathReading {
        if path.path.len() <= 1 && &*path.path_type != "Exact" {
            PathReading::AsTyped
        } else if self.has_patterns() {
            PathReading::Pattern
        } else if is_left_to_us(path) {
            PathReading::StringPrefix
        } else {
            PathReading::AsTyped
        }
    }

    /// A guard covers all that it did in nginx. An open path takes no more than it says, or its own namespace asks for.
    pub fn reading(&self, path: &HttpPath, is_guarded: bool) -> PathReading {
        match self.nginx_reading(path) {
            PathReading::AsTyped if !looks_like_pattern(path) => PathReading::AsTyped,
            _ if self.ingress.reading.stake() > Stake::Nothing => PathReading::Closed,
            reading if is_guarded => reading,
            PathReading::Pattern if is_left_to_us(path) || looks_like_pattern(path) => {
                PathReading::Pattern
            }
            _ => PathReading::AsTyped,
        }
    }

    pub fn place(&self, text: &str, reading: PathReading) -> Place {
        let signs = text.find(|sign| sign == '.' || PATTERN_SIGNS.contains(&sign));
        let end = signs.filter(|_| reading == PathReading::Pattern);
        Place::AmongPrefixes {
            start: text[..end.unwrap_or(text.len())].into(),
            length: text.len().try_into().unwrap_or(u16::MAX),
            turn: self.neighbours.turn_of(text).try_into().unwrap_or(u16::MAX),
        }
    }
}

fn is_left_to_us(path: &HttpPath) -> bool {
    ["ImplementationSpecific", ""].contains(&&*path.path_type)
}

pub fn looks_like_pattern(path: &HttpPath) -> bool {
    &*path.path_type != "Exact" && path.path.contains(PATTERN_SIGNS)
}

pub fn text_of(path: &HttpPath) -> &str {
    if path.path.is_empty() {
        "/"
    } else {
        &path.path
    }
}

pub fn written(path: &HttpPath, reading: PathReading) -> route::Match {
    let text = text_of(path);
    let (r#type, value) = match (reading, &*path.path_type) {
        // It may never have been meant as an expression.
        (PathReading::Closed, _) if looks_like_pattern(path) => (
            "RegularExpression",
            format!("(?is)(?:{text}|{}).*", regex_syntax::escape(text)),
        ),
        (PathReading::Pattern | PathReading::Closed, _) => {
            ("RegularExpression", format!("(?is)(?:{text}).*"))
        }
        (PathReading::StringPrefix, _) => (
            "RegularExpression",
            format!("(?s){}.*", regex_syntax::escape(text)),
        ),
        (PathReading::AsTyped, "Prefix" | "ImplementationSpecific" | "") => {
            ("PathPrefix", text.to_owned())
        }
        (PathReading::AsTyped, other) => (other, text.to_owned()),
    };
    let path = ValueMatch {
        r#type: Some(r#type.into()),
        value: Some(value.into()),
        ..ValueMatch::default()
    };
    route::Match {
        path: Some(path),
        ..route::Match::default()
    }
}
