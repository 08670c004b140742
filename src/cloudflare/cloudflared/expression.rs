//! Writes and runs the patterns in cloudflared's rules.

use regex_syntax::ast::{AssertionKind, Ast, Span};

use super::dialect::{self, Place, parse, text};
use crate::routing::{self, Expression};

/// A pattern for exactly this text.
pub fn literal(text: &str) -> String {
    let escaped = regex_syntax::escape(text);
    if !escaped.contains(|c: char| c.is_ascii_control()) {
        return escaped;
    }
    let visible = |c: char| {
        if c.is_ascii_control() {
            format!("\\x{:02X}", u32::from(c))
        } else {
            c.to_string()
        }
    };
    escaped.chars().map(visible).collect()
}

/// A user's expression as a group that can stand inside a larger pattern. Its leading flags become
/// the group's. Its outer anchors go: they say nothing in a full match, and would be wrong in the
/// middle of a gRPC path.
pub fn group(expression: &Expression) -> Result<String, String> {
    let pattern = expression.as_str();
    let tree = parse(pattern)?;
    let mut flags = "";
    let mut bodies = Vec::new();
    for branch in branches(&tree) {
        let mut items = without_start_anchors(items(branch));
        if bodies.is_empty()
            && let [Ast::Flags(set), rest @ ..] = items
        {
            flags = text(pattern, &set.flags.span);
            items = without_start_anchors(rest);
        }
        let body: String = without_end_anchor(items)
            .iter()
            .map(|item| text(pattern, item.span()))
            .collect();
        bodies.push(body);
    }
    let grouped = format!("(?{flags}:{})", bodies.join("|"));
    dialect::check(&grouped, Place::Group)?;
    Ok(grouped)
}

fn branches(tree: &Ast) -> &[Ast] {
    match tree {
        Ast::Alternation(either) => &either.asts,
        only => std::slice::from_ref(only),
    }
}

fn items(branch: &Ast) -> &[Ast] {
    match branch {
        Ast::Concat(all) => &all.asts,
        only => std::slice::from_ref(only),
    }
}

fn without_start_anchors(mut items: &[Ast]) -> &[Ast] {
    while let [Ast::Assertion(anchor), rest @ ..] = items
        && matches!(
            anchor.kind,
            AssertionKind::StartLine | AssertionKind::StartText
        )
    {
        items = rest;
    }
    items
}

fn without_end_anchor(items: &[Ast]) -> &[Ast] {
    match items {
        [rest @ .., Ast::Assertion(anchor)]
            if matches!(anchor.kind, AssertionKind::EndLine | AssertionKind::EndText) =>
        {
            rest
        }
        _ => items,
    }
}

/// As [`group`], for one element of a path: `.` and negated classes stop at a `/`.
pub fn element_group(expression: &Expression) -> Result<String, String> {
    let mut grouped = group(expression)?;
    for (span, confined) in confinements(&grouped, &parse(&grouped)?).into_iter().rev() {
        grouped.replace_range(span.start.offset..span.end.offset, &confined);
    }
    Ok(grouped)
}

/// From left to right, each class that takes a `/` without naming it, and the same class less the `/`.
fn confinements(pattern: &str, node: &Ast) -> Vec<(Span, String)> {
    let within = |parts: &[Ast]| {
        parts
            .iter()
            .flat_map(|part| confinements(pattern, part))
            .collect()
    };
    let written = text(pattern, node.span());
    let excluded = match node {
        Ast::Dot(_) => String::new(),
        Ast::ClassPerl(class) if class.negated => written.to_lowercase(),
        Ast::ClassBracketed(class) if class.negated => {
            let items = text(pattern, class.kind.span());
            // After the `/`, a leading `-` would make a range.
            if items.starts_with('-') {
                format!("\\{items}")
            } else {
                items.to_owned()
            }
        }
        Ast::Repetition(repetition) => return confinements(pattern, &repetition.ast),
        Ast::Group(group) => return confinements(pattern, &group.ast),
        Ast::Alternation(either) => return within(&either.asts),
        Ast::Concat(all) => return within(&all.asts),
        _ => return Vec::new(),
    };
    vec![(*node.span(), format!("[^/{excluded}]"))]
}

/// Whether Go accepts a rule's finished pattern, and reads it as we do.
pub fn check(pattern: &str) -> Result<(), String> {
    dialect::check(pattern, Place::Rule)
}

/// Runs a rule's pattern as cloudflared would. An error says why we cannot tell.
pub fn is_match(pattern: &str, path: &str) -> Result<bool, String> {
    check(pattern)?;
    routing::search(pattern, path)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn group_of(pattern: &str) -> Result<String, String> {
        group(&Expression::parse(pattern)?)
    }

    #[test]
    fn refuses_what_go_refuses_or_reads_differently() {
        let refused = r"a{1001} (a{100}){11} a** a++ a{2}{3} (?x)a (?u)a (?-u)a (?R)a \u0041 \p{Script=Greek} \p{Emoji}
            (?P<a.b>x) [a&&b] [a--b] [--a] []-a] [a[b]] \< \b{start} a{01} a)|(b (?=a) \1 a(?i)b /users/{id} *";
        for pattern in refused.split_whitespace().chain(["a{1, 2}"]) {
            assert!(group_of(pattern).is_err(), "{pattern}");
        }
    }

    #[test]
    fn groups_what_both_read_alike() {
        for (pattern, grouped) in [
            (r"/img/\d+\.(png|jpe?g)", r"(?:/img/\d+\.(png|jpe?g))"),
            ("^/a$|^/b$", "(?:/a|/b)"),
            ("(?i)^/a|/b", "(?i:/a|/b)"),
            ("^(?i)^a|^|$|^b$c", "(?i:a|||b$c)"),
            ("(a{100}){10}", "(?:(a{100}){10})"),
            (
                r"[a-zA-Z0-9-_]+\pL[[:alpha:]]\$",
                r"(?:[a-zA-Z0-9-_]+\pL[[:alpha:]]\$)",
            ),
        ] {
            assert_eq!(group_of(pattern).as_deref(), Ok(grouped));
        }
    }

    #[test]
    fn an_element_does_not_reach_across_a_slash() {
        for (pattern, grouped) in [
            (r"shop\..+", r"(?:shop\.[^/]+)"),
            (r"(\S|[^.]é)*[.]\d", r"(?:([^/\s]|[^/.]é)*[.]\d)"),
            ("[^-a][^a-]", r"(?:[^/\-a][^/a-])"),
        ] {
            assert_eq!(
                element_group(&Expression::parse(pattern).unwrap()).as_deref(),
                Ok(grouped)
            );
        }
    }

    #[test]
    fn literal_text_stays_text() {
        let text: String = (0..128).map(char::from).chain(['é']).collect();
        let pattern = format!("^{}$", literal(&text));
        assert_eq!(check(&pattern), Ok(()));
        assert_eq!(is_match(&pattern, &text), Ok(true));
    }

    #[test]
    fn nested_counts_are_refused_in_gos_terms() {
        let error = group_of("/(a{100}){11}").unwrap_err();
        assert!(error.starts_with("repeat counts"), "{error}");
    }

    #[test]
    fn the_deepest_expression_makes_a_rule_that_passes_and_runs() {
        let nested = |depth| format!("{}.{}", "(".repeat(depth), ")".repeat(depth));
        assert!(Expression::parse(&nested(251)).is_err());
        let deepest = Expression::parse(&nested(250)).unwrap();
        assert!(deepest.is_match("a"));
        let pattern = format!("^/{}$", element_group(&deepest).unwrap());
        assert_eq!(is_match(&pattern, "/a"), Ok(true));
        assert!(check(&nested(1000)).is_err());
    }

    #[test]
    fn a_rule_matches_as_in_go_or_cannot_be_told() {
        for (pattern, path, expected) in [
            ("", "/a", Some(true)),
            ("/api", "/x/api2", Some(true)),
            ("(?i)^/api", "/API", Some(true)),
            (r"^[\w/]+$", "/a_1", Some(true)),
            (r"^[\w/]+$", "/é", Some(false)),
            (r"^/\pL{1,255}$", "/a", Some(true)),
            ("/users/{id}", "/a", None),
            (r"\Q/a\E", "/a", None),
            ("[a&&b]", "/a", None),
        ] {
            assert_eq!(is_match(pattern, path).ok(), expected, "{pattern}");
        }
    }
}
