//! From cloudflared's path, a pattern that may match anywhere, to a route's match of the whole path.

use regex_syntax::{
    ast::{AssertionKind, Ast, parse::Parser},
    hir::HirKind,
};

use crate::{
    cloudflare::cloudflared::expression,
    routing::{Expression, PathMatch},
};

const ANYTHING: &str = "(?s:.*)";
/// The usual ways to write "every path".
const EVERYTHING: [&str; 9] = ["", "/", "^/", "^", ".*", "^.*", "/.*", "^/.*", "/*"];

/// Never a gRPC call, nor one of the matches that only we make.
#[derive(Clone, PartialEq)]
pub struct Path(pub PathMatch);

impl Path {
    pub fn everything() -> Self {
        Self(PathMatch::prefix("/"))
    }

    pub fn is_everything(&self) -> bool {
        *self == Self::everything()
    }

    pub fn read(pattern: &str) -> Result<Self, String> {
        if EVERYTHING.contains(&pattern) {
            return Ok(Self::everything());
        }
        let between = |end: &str| plain_path(pattern.strip_prefix('^')?.strip_suffix(end)?);
        if let Some(prefix) = between("(/|$)")
            .or_else(|| between("($|/)"))
            .filter(|it| !it.ends_with('/'))
        {
            return Ok(Self(PathMatch::prefix(&prefix)));
        }
        if let Some(exact) = between("$") {
            return Ok(Self(PathMatch::Exact(exact.into())));
        }
        as_expression(pattern).map_err(|why| format!("its path cannot be used: {why}"))
    }

    /// The same requests, but ranked as an expression.
    pub fn to_expression(&self) -> Self {
        match &self.0 {
            PathMatch::Prefix(prefix) => {
                as_expression(&format!("^{}(/|$)", expression::literal(prefix)))
                    .unwrap_or_else(|_| self.clone())
            }
            _ => self.clone(),
        }
    }

    /// Whether it is certain to take every request that `later` would.
    pub fn covers(&self, later: &Self) -> bool {
        match (&self.0, &later.0) {
            _ if self.is_everything() || self == later => true,
            (_, PathMatch::Exact(path)) | (PathMatch::Prefix(_), PathMatch::Prefix(path)) => {
                self.0.matches(path)
            }
            _ => false,
        }
    }
}

/// The text of a pattern that is one literal, if an HTTPRoute can have it as a path.
fn plain_path(pattern: &str) -> Option<String> {
    let HirKind::Literal(literal) = regex_syntax::parse(pattern).ok()?.into_kind() else {
        return None;
    };
    let path = String::from_utf8(literal.0.into()).ok()?;
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-/._~!$&'()*+,;=:@".contains(c);
    let is_clean =
        !path.contains("//") && !path.split('/').any(|segment| matches!(segment, "." | ".."));
    // A pattern with a bar can still be one literal, though its anchors belong to different branches.
    (path.starts_with('/') && path.chars().all(is_allowed) && is_clean && !pattern.contains('|'))
        .then_some(path)
}

fn as_expression(pattern: &str) -> Result<Path, String> {
    expression::check(pattern)?;
    let tree = Parser::new()
        .parse(pattern)
        .map_err(|error| error.kind().to_string())?;
    let unless_anchored = |end: Option<&Ast>, kind| match end {
        Some(Ast::Assertion(anchor)) if anchor.kind == kind => "",
        _ => ANYTHING,
    };
    let whole = match (&tree, leading_flags(&tree)) {
        (_, Some(end)) => {
            let (flags, rest) = pattern.split_at(end);
            let opening = flags.trim_end_matches(')');
            format!("{ANYTHING}{opening}:{rest}){ANYTHING}")
        }
        (Ast::Concat(all), None) => {
            let before = unless_anchored(all.asts.first(), AssertionKind::StartLine);
            let after = unless_anchored(all.asts.last(), AssertionKind::EndLine);
            format!("{before}{pattern}{after}")
        }
        _ => format!("{ANYTHING}(?:{pattern}){ANYTHING}"),
    };
    let whole = Expression::parse(&whole)?;
    expression::group(&whole)?;
    Ok(Path(PathMatch::Expression(whole)))
}

/// Where flags such as `(?i)` end, if the pattern starts with some.
fn leading_flags(tree: &Ast) -> Option<usize> {
    match tree {
        Ast::Flags(flags) => Some(flags.span.end.offset),
        Ast::Concat(all) => leading_flags(all.asts.first()?),
        Ast::Alternation(either) => leading_flags(either.asts.first()?),
        _ => None,
    }
}
