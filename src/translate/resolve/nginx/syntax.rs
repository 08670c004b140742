//! nginx's configuration syntax: words, quotes, comments and blocks.

use std::{iter::Peekable, str::Chars};

/// No snippet that we serve is nested further.
const DEEPEST: usize = 4;

#[derive(Debug, PartialEq)]
pub struct Directive {
    /// Never empty.
    pub words: Vec<String>,
    pub block: Option<Vec<Directive>>,
}

#[derive(Debug, PartialEq)]
enum Token {
    Word(String),
    Semicolon,
    Open,
    Close,
}

struct Tokens<'a>(Peekable<Chars<'a>>);

pub fn parse(text: &str) -> Result<Vec<Directive>, String> {
    block(&mut Tokens(text.chars().peekable()), 0)
}

fn block(tokens: &mut Tokens<'_>, depth: usize) -> Result<Vec<Directive>, String> {
    let (mut directives, mut words) = (Vec::new(), Vec::new());
    loop {
        let block = match (tokens.next()?, words.first()) {
            (Some(Token::Word(word)), _) => {
                words.push(word);
                continue;
            }
            (Some(Token::Semicolon), Some(_)) => None,
            (Some(Token::Open), Some(_)) if depth < DEEPEST => Some(block(tokens, depth + 1)?),
            (Some(Token::Open), Some(_)) => {
                return Err("its blocks are nested too deeply".to_owned());
            }
            (Some(Token::Close) | None, Some(name)) => {
                return Err(format!("{name:?} lacks its semicolon"));
            }
            (Some(Token::Close), None) if depth > 0 => return Ok(directives),
            (None, None) if depth == 0 => return Ok(directives),
            (None, None) => return Err("a block is not closed".to_owned()),
            (Some(_), None) => return Err("it has a stray semicolon or brace".to_owned()),
        };
        let words = std::mem::take(&mut words);
        directives.push(Directive { words, block });
    }
}

fn is_space(sign: char) -> bool {
    matches!(sign, ' ' | '\t' | '\r' | '\n')
}

impl Tokens<'_> {
    /// A quote, `#` and `}` have their meaning only at the start of a word.
    fn next(&mut self) -> Result<Option<Token>, String> {
        loop {
            return Ok(Some(match self.0.next() {
                None => return Ok(None),
                Some(sign) if is_space(sign) => continue,
                Some('#') => {
                    self.0.find(|sign| *sign == '\n');
                    continue;
                }
                Some(';') => Token::Semicolon,
                Some('{') => Token::Open,
                Some('}') => Token::Close,
                Some(quote @ ('"' | '\'')) => Token::Word(self.quoted(quote)?),
                Some(first) => Token::Word(self.bare(first)),
            }));
        }
    }

    fn quoted(&mut self, quote: char) -> Result<String, String> {
        let mut word = String::new();
        loop {
            match self.0.next().ok_or("a quote is not closed")? {
                sign if sign == quote => break,
                sign => self.take(sign, &mut word),
            }
        }
        match self.0.peek() {
            Some(next) if !is_space(*next) && !matches!(next, ';' | '{' | ')') => {
                Err(format!("{next:?} follows a quote"))
            }
            _ => Ok(word),
        }
    }

    fn bare(&mut self, first: char) -> String {
        let (mut word, mut sign) = (String::new(), first);
        loop {
            self.take(sign, &mut word);
            let goes_on =
                |next: &char| !is_space(*next) && *next != ';' && (*next != '{' || sign == '$');
            match self.0.next_if(goes_on) {
                Some(next) => sign = next,
                None => return word,
            }
        }
    }

    /// A backslash hides the next character, and stays unless the two are an escape.
    fn take(&mut self, sign: char, word: &mut String) {
        if sign != '\\' {
            return word.push(sign);
        }
        match self.0.next() {
            Some(plain @ ('"' | '\'' | '\\')) => word.push(plain),
            Some('t') => word.push('\t'),
            Some('r') => word.push('\r'),
            Some('n') => word.push('\n'),
            other => word.extend([sign].into_iter().chain(other)),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use testbed::random;

    use super::*;

    fn show(directives: &[Directive]) -> String {
        let one = |it: &Directive| match &it.block {
            Some(block) => format!("{}<{}>", it.words.join("|"), show(block)),
            None => it.words.join("|"),
        };
        Vec::from_iter(directives.iter().map(one)).join(" & ")
    }

    #[test]
    fn words_end_where_nginx_ends_them() {
        for (text, expected) in [
            ("a b;c;", "a|b & c"),
            ("a \"b; deny all;\" 'c\"';", "a|b; deny all;|c\""),
            ("# deny all;\r\na b#c;", "a|b#c"),
            (r#"a "\"\\\.\n" b\;c d\ e;"#, "a|\"\\\\.\n|b\\;c|d\\ e"),
            ("a ${b}c d}e f\"g;", "a|${b}c|d}e|f\"g"),
            ("if ($a = 'b'){c;}d{}", "if|($a|=|b|)<c> & d<>"),
            ("a '';", "a|"),
            ("", ""),
        ] {
            assert_eq!(show(&parse(text).unwrap()), expected, "{text}");
        }
    }

    #[test]
    fn what_nginx_refuses_is_refused() {
        for text in [
            "a",
            "a {",
            "a { b }",
            "}",
            ";",
            "{}",
            "a \"b;",
            "a 'b'c;",
            "a;;",
            &"a{".repeat(100_000),
        ] {
            assert!(parse(text).is_err(), "{text:.20}");
        }
    }

    proptest! {
        #![proptest_config(random::config())]

        #[test]
        fn a_quoted_word_is_read_whole_whatever_it_holds(words in prop::collection::vec(r#"[a; {}#'"\\$\né]{0,8}"#, 1..5)) {
            let quoted = words.iter().map(|it| format!("\"{}\"", it.replace('\\', r"\\").replace('"', "\\\"")));
            let text = format!("{};", Vec::from_iter(quoted).join(" "));
            prop_assert_eq!(parse(&text), Ok(vec![Directive { words, block: None }]));
        }
    }
}
