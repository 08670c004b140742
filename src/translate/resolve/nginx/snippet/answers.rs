//! `return` and `rewrite`, and the conditions that they stand under.

use super::{fixed, unknown};
use crate::{
    routing::{
        TextMatch,
        check::Check,
        filter::{Answer, Content, Filter},
        template::{Piece, Template, Test, Variable},
    },
    translate::resolve::nginx::{
        syntax::Directive,
        variables::{self, Case, Scope},
    },
};

pub fn answer(directive: &Directive, scope: &Scope) -> Result<Filter, String> {
    let words = Vec::from_iter(directive.words.iter().map(String::as_str));
    let is_url = |text: &str| {
        ["http://", "https://", "$scheme"]
            .iter()
            .any(|it| text.starts_with(it))
    };
    let status = |code: &str| code.parse::<u16>().ok();
    let plain = |status, content| Answer {
        when: Vec::new(),
        status,
        content,
    };
    let rewrite = |pattern, url: &str, status| {
        let content = match url.strip_suffix('?') {
            Some(url) => Content::Location(scope.template(url)?),
            None => Content::LocationWithQuery(scope.template(url)?),
        };
        let test = Test::that(
            Variable::Path,
            TextMatch::Expression(variables::search(pattern, Case::Kept)?),
        );
        Ok::<_, String>(Answer {
            when: vec![test],
            status,
            content,
        })
    };
    let answer = match words[..] {
        _ if directive.block.is_some() => return Err(unknown(&words)),
        // 444 hangs up, which cloudflared would report as our fault.
        ["return", "444"] => return Ok(Check::Refusal(403).into()),
        ["return", code] | ["return", code, _] if let Some(code @ 400..600) = status(code) => {
            return Ok(Check::Refusal(code).into());
        }
        ["return", code, url] if let Some(code @ (301..=303 | 307 | 308)) = status(code) => {
            plain(code, Content::Location(scope.template(url)?))
        }
        ["return", code @ ("200" | "204")] => plain(
            status(code).unwrap_or_default(),
            Content::Text(Template::default()),
        ),
        ["return", "200", text] => plain(200, Content::Text(scope.template(text)?)),
        ["return", url] if is_url(url) => plain(302, Content::Location(scope.template(url)?)),
        ["rewrite", pattern, url, "permanent"] => rewrite(pattern, url, 301)?,
        ["rewrite", pattern, url, "redirect"] => rewrite(pattern, url, 302)?,
        ["rewrite", pattern, url] | ["rewrite", pattern, url, "last" | "break"] if is_url(url) => {
            rewrite(pattern, url, 302)?
        }
        _ => return Err(unknown(&words)),
    };
    Ok(answer.into())
}

pub fn condition_of(words: &[&str], scope: &Scope) -> Result<Test, String> {
    let failure = || format!("the condition {:?} is not served", words.join(" "));
    let mut bare = words.to_vec();
    let first = bare.first_mut().ok_or_else(failure)?;
    *first = first.strip_prefix('(').ok_or_else(failure)?;
    let last = bare.last_mut().ok_or_else(failure)?;
    *last = last.strip_suffix(')').ok_or_else(failure)?;
    // Only a bracket that stood alone leaves an empty word at either end.
    let bare = bare.strip_prefix(&[""]).unwrap_or(&bare);
    let bare = bare.strip_suffix(&[""]).unwrap_or(bare);
    let (subject, operator, value) = match *bare {
        [subject] => (subject, "!~", "^0?$"),
        [subject, operator, value] => (subject, operator, value),
        _ => return Err(failure()),
    };
    let wanted = match operator.strip_prefix('!').unwrap_or(operator) {
        "=" => TextMatch::Exact(scope.template(value)?.as_text().ok_or_else(failure)?.into()),
        "~" => TextMatch::Expression(variables::search(value, Case::Kept)?),
        "~*" => TextMatch::Expression(variables::search(value, Case::Ignored)?),
        _ => return Err(failure()),
    };
    // It is tested before any login has answered.
    let is_early = |piece: &Piece| !matches!(piece, Piece::Variable(Variable::Verdict(_)));
    let subject = Some(fixed(scope.template(subject)?)?)
        .filter(|it| subject.starts_with('$') && it.0.iter().all(is_early));
    Ok(Test {
        subject: subject.ok_or_else(failure)?,
        wanted,
        is_negated: operator.starts_with('!'),
    })
}
