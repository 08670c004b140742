//! Text with gaps, which are filled from a request.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{header::FieldName, matches::TextMatch};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Template(pub Vec<Piece>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Piece {
    Text(Box<str>),
    /// Of the expression that matched last.
    Group(usize),
    Variable(Variable),
}

/// Each is of the request as the visitor sent it. One that is absent is empty.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
pub enum Variable {
    Scheme,
    /// In lower case, without a port.
    Host,
    Authority,
    Port,
    /// The path and query as sent.
    Target,
    /// The same, fit to be a query parameter.
    EscapedTarget,
    /// Decoded, with no empty or `.` segment.
    Path,
    Query,
    /// `?`, if there is a query.
    QueryMark,
    Method,
    /// The visitor's.
    Address,
    RequestId,
    Header(FieldName),
    Cookie(Box<str>),
    Parameter(Box<str>),
    /// A header of the login service's answer.
    Verdict(FieldName),
}

/// A condition on a request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Test {
    pub subject: Template,
    pub wanted: TextMatch,
    pub is_negated: bool,
}

impl Template {
    pub fn text(text: &str) -> Self {
        Self(vec![Piece::Text(text.into())])
    }

    /// All that comes before its first gap.
    pub fn start(&self) -> &str {
        match self.0.first() {
            Some(Piece::Text(text)) => text,
            _ => "",
        }
    }

    /// `None` if it has a gap.
    pub fn as_text(&self) -> Option<&str> {
        matches!(self.0[..], [] | [Piece::Text(_)]).then(|| self.start())
    }

    pub fn has_text(&self, sought: &str) -> bool {
        let mut pieces = self.0.iter();
        pieces.any(|piece| matches!(piece, Piece::Text(text) if text.contains(sought)))
    }

    /// Text joins the text before it.
    pub fn push(&mut self, piece: Piece) {
        match (self.0.last_mut(), piece) {
            (_, Piece::Text(text)) if text.is_empty() => {}
            (Some(Piece::Text(last)), Piece::Text(text)) => {
                *last = [&**last, &text].concat().into()
            }
            (_, piece) => self.0.push(piece),
        }
    }
}

impl From<Variable> for Template {
    fn from(variable: Variable) -> Self {
        Self(vec![Piece::Variable(variable)])
    }
}

impl Test {
    pub fn for_root() -> Self {
        Self::that(Variable::Path, TextMatch::Exact("/".into()))
    }

    pub fn that(variable: Variable, wanted: TextMatch) -> Self {
        Self {
            subject: variable.into(),
            wanted,
            is_negated: false,
        }
    }
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|piece| match piece {
            Piece::Text(text) => f.write_str(text),
            Piece::Group(number) => write!(f, "{{{number}}}"),
            Piece::Variable(variable) => {
                let kind: &str = variable.into();
                match variable {
                    Variable::Header(name) | Variable::Verdict(name) => {
                        write!(f, "{{{kind} {}}}", name.as_str())
                    }
                    Variable::Cookie(name) | Variable::Parameter(name) => {
                        write!(f, "{{{kind} {name}}}")
                    }
                    _ => write!(f, "{{{kind}}}"),
                }
            }
        })
    }
}

impl fmt::Display for Test {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let not = if self.is_negated { "!" } else { "" };
        write!(f, "{} {not}{}", self.subject, self.wanted)
    }
}
