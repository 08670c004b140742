//! cloudflared runs patterns with Go's `regexp`, whose dialect is not Rust's. A pattern passes only
//! if its syntax tree holds nothing but constructs that mean the same in both.

use regex_syntax::ast::{
    AssertionKind, Ast, ClassSet, ClassSetItem, ClassUnicode, ClassUnicodeKind, Flag, Flags,
    FlagsItemKind, GroupKind, HexLiteralKind, Literal, LiteralKind, Repetition, RepetitionKind,
    RepetitionRange, Span, parse::ParserBuilder,
};

use crate::routing::DEEPEST_PATTERN;

/// Go's limit on a repeat count, and on the product of nested counts.
const MOST_REPEATS: u32 = 1000;
const UNICODE_CLASSES: [&str; 27] = [
    "L", "Ll", "Lm", "Lo", "Lt", "Lu", "M", "Mn", "N", "Nd", "Nl", "No", "P", "Pd", "S", "Z", "Zs",
    "Arabic", "Cyrillic", "Greek", "Han", "Hangul", "Hebrew", "Hiragana", "Katakana", "Latin",
    "Thai",
];

/// Where a pattern will stand.
#[derive(Clone, Copy)]
pub enum Place {
    /// It is all of a rule's path.
    Rule,
    /// It is a user's expression, whose leading flags have moved to the group around it.
    Group,
}

pub fn check(pattern: &str, place: Place) -> Result<(), String> {
    Checker { pattern, place }.node(&parse(pattern)?, MOST_REPEATS)
}

/// The nesting limit is below Go's 1,000, and leaves room around any user's expression.
pub fn parse(pattern: &str) -> Result<Ast, String> {
    let mut parser = ParserBuilder::new().nest_limit(DEEPEST_PATTERN).build();
    parser
        .parse(pattern)
        .map_err(|error| error.kind().to_string())
}

pub fn text<'a>(pattern: &'a str, span: &Span) -> &'a str {
    pattern
        .get(span.start.offset..span.end.offset)
        .unwrap_or_default()
}

struct Checker<'a> {
    pattern: &'a str,
    place: Place,
}

impl Checker<'_> {
    fn require(&self, allowed: bool, span: &Span) -> Result<(), String> {
        let piece = text(self.pattern, span);
        allowed
            .then_some(())
            .ok_or_else(|| format!("{piece:?} is outside the syntax shared with Go's regexp"))
    }

    /// `repeats` is what enclosing counts have left of [`MOST_REPEATS`].
    fn node(&self, node: &Ast, repeats: u32) -> Result<(), String> {
        use AssertionKind::{
            EndLine, EndText, NotWordBoundary, StartLine, StartText, WordBoundary,
        };
        match node {
            Ast::Empty(_) | Ast::Dot(_) | Ast::ClassPerl(_) => Ok(()),
            Ast::Flags(set) => match self.place {
                Place::Rule => self.flags(&set.flags),
                Place::Group => {
                    Err("flags go at the very start, or in a group such as (?i:text)".to_owned())
                }
            },
            Ast::Literal(literal) => self.literal(literal),
            Ast::Assertion(at) => self.require(
                matches!(
                    at.kind,
                    StartLine | EndLine | StartText | EndText | WordBoundary | NotWordBoundary
                ),
                &at.span,
            ),
            Ast::ClassUnicode(class) => self.unicode(class),
            Ast::ClassBracketed(class) => match &class.kind {
                ClassSet::Item(item) if !text(self.pattern, &class.span).contains("--") => {
                    self.class_item(item)
                }
                _ => self.require(false, &class.span),
            },
            Ast::Repetition(repetition) => self.repetition(repetition, repeats),
            Ast::Group(group) => {
                match &group.kind {
                    GroupKind::CaptureIndex(_) => {}
                    GroupKind::CaptureName {
                        starts_with_p,
                        name,
                    } => {
                        let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
                        let plain = name.name.chars().all(is_word);
                        self.require(*starts_with_p && plain, &group.span)?;
                    }
                    GroupKind::NonCapturing(flags) => self.flags(flags)?,
                }
                self.node(&group.ast, repeats)
            }
            Ast::Alternation(either) => self.nodes(&either.asts, repeats),
            Ast::Concat(all) => self.nodes(&all.asts, repeats),
        }
    }

    fn nodes(&self, nodes: &[Ast], repeats: u32) -> Result<(), String> {
        nodes.iter().try_for_each(|node| self.node(node, repeats))
    }

    fn repetition(&self, repetition: &Repetition, repeats: u32) -> Result<(), String> {
        self.require(
            !matches!(*repetition.ast, Ast::Repetition(_)),
            &repetition.span,
        )?;
        let RepetitionKind::Range(range) = &repetition.op.kind else {
            return self.node(&repetition.ast, repeats);
        };
        // Go takes a count with spaces or leading zeros for literal text.
        let plain = |number: &str| {
            number.is_empty() || number.parse().is_ok_and(|n: u32| n.to_string() == number)
        };
        let counts = text(self.pattern, &repetition.op.span).trim_matches(['{', '}', '?']);
        self.require(counts.split(',').all(plain), &repetition.op.span)?;
        let (RepetitionRange::Exactly(count)
        | RepetitionRange::AtLeast(count)
        | RepetitionRange::Bounded(_, count)) = *range;
        if count > repeats {
            return Err(format!(
                "repeat counts, multiplied where they nest, may not exceed {MOST_REPEATS}"
            ));
        }
        self.node(&repetition.ast, repeats / count.max(1))
    }

    fn flags(&self, flags: &Flags) -> Result<(), String> {
        let foreign = [Flag::Unicode, Flag::CRLF, Flag::IgnoreWhitespace].map(FlagsItemKind::Flag);
        self.require(
            !flags.items.iter().any(|item| foreign.contains(&item.kind)),
            &flags.span,
        )
    }

    fn literal(&self, literal: &Literal) -> Result<(), String> {
        let allowed = match &literal.kind {
            LiteralKind::Verbatim
            | LiteralKind::Meta
            | LiteralKind::Superfluous
            | LiteralKind::Special(_) => true,
            LiteralKind::HexFixed(kind) | LiteralKind::HexBrace(kind) => *kind == HexLiteralKind::X,
            LiteralKind::Octal => false,
        };
        self.require(allowed, &literal.span)
    }

    fn unicode(&self, class: &ClassUnicode) -> Result<(), String> {
        let known = match &class.kind {
            ClassUnicodeKind::OneLetter(letter) => {
                UNICODE_CLASSES.contains(&letter.to_string().as_str())
            }
            ClassUnicodeKind::Named(name) => UNICODE_CLASSES.contains(&name.as_str()),
            ClassUnicodeKind::NamedValue { .. } => false,
        };
        self.require(known, &class.span)
    }

    fn class_item(&self, item: &ClassSetItem) -> Result<(), String> {
        match item {
            ClassSetItem::Ascii(_) | ClassSetItem::Perl(_) => Ok(()),
            // Go reads `[]-a]` as a range.
            ClassSetItem::Literal(literal)
                if literal.c == ']' && literal.kind == LiteralKind::Verbatim =>
            {
                self.require(false, &literal.span)
            }
            ClassSetItem::Literal(literal) => self.literal(literal),
            ClassSetItem::Range(range) => self
                .literal(&range.start)
                .and_then(|()| self.literal(&range.end)),
            ClassSetItem::Unicode(class) => self.unicode(class),
            ClassSetItem::Union(union) => union
                .items
                .iter()
                .try_for_each(|item| self.class_item(item)),
            ClassSetItem::Empty(_) | ClassSetItem::Bracketed(_) => self.require(false, item.span()),
        }
    }
}
