//! A user's regular expression: checked and measured when parsed, compiled when first run.

mod engine;
mod size;
mod syntax;

use std::{
    fmt,
    hash::{Hash, Hasher},
    sync::{Arc, OnceLock},
};

pub use engine::{DEEPEST_PATTERN, search};
use regex_automata::{meta::Regex, nfa::thompson::WhichCaptures};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

const LONGEST: usize = 1024;
const LARGEST: usize = 5000;

/// Clones share the compiled form. Two are equal when their texts are.
#[derive(Clone)]
pub struct Expression(Arc<Parsed>);

struct Parsed {
    text: Box<str>,
    size: usize,
    compiled: OnceLock<Regex>,
    /// It takes more memory, and few expressions need it.
    capturing: OnceLock<Regex>,
}

impl Expression {
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.len() > LONGEST {
            return Err(format!("it is longer than {LONGEST} bytes"));
        }
        let tree = syntax::read(text, engine::DEEPEST_EXPRESSION)?;
        let size = size::measure(text, &tree)?;
        if size > LARGEST {
            return Err(format!(
                "its size is {size} once its repeats are expanded, and may not exceed {LARGEST}; \
                 lower the repeat counts, or use + or * in their place"
            ));
        }
        Ok(Self(Arc::new(Parsed {
            text: text.into(),
            size,
            compiled: OnceLock::new(),
            capturing: OnceLock::new(),
        })))
    }

    pub fn as_str(&self) -> &str {
        &self.0.text
    }

    /// Its size once repeats are expanded. A character counts 1, and a large class more.
    pub fn size(&self) -> usize {
        self.0.size
    }

    /// Whether the whole text matches. Perl classes and word boundaries are ASCII, as in RE2.
    pub fn is_match(&self, text: &str) -> bool {
        self.compiled().is_match(text)
    }

    /// What each group took, if the whole text matches. The first is the whole.
    pub fn groups(&self, text: &str) -> Option<Vec<String>> {
        let compile = || self.compile(WhichCaptures::All);
        let regex = self.0.capturing.get_or_init(compile);
        let mut captures = regex.create_captures();
        regex.captures(text, &mut captures);
        let taken = captures
            .iter()
            .map(|span| span.map_or("", |span| &text[span]).to_owned());
        captures.is_match().then(|| taken.collect())
    }

    fn compiled(&self) -> &Regex {
        let compile = || self.compile(WhichCaptures::Implicit);
        self.0.compiled.get_or_init(compile)
    }

    fn compile(&self, captures: WhichCaptures) -> Regex {
        engine::compile_measured(self.as_str(), captures)
            .expect("parse has checked the syntax, every class and the size")
    }
}

impl fmt::Debug for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Expression").field(&self.as_str()).finish()
    }
}

impl PartialEq for Expression {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl Eq for Expression {}

impl Hash for Expression {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_str().hash(state);
    }
}

impl Serialize for Expression {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl<'de> Deserialize<'de> for Expression {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(&String::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_whole_text_must_match_as_in_re2() {
        for (pattern, text, expected) in [
            ("/a|/ab", "/ab", true),
            ("/a|/b", "/ab", false),
            ("/a", "/a\n", false),
            ("(?i)/é", "/É", true),
            (r"/\pL{1,255}", "/aé", true),
            (r"[\w/]+", "/a_1", true),
            (r"[\w/]+", "/é", false),
            (r"\d", "٣", false),
            (r"\D\W\S", "٣é\u{a0}", true),
            (r"\s", "\x0B", false),
            (r"a\bé", "aé", true),
            (r"a\Bé", "aé", false),
            (r"\\d", r"\d", true),
        ] {
            let found = Expression::parse(pattern).unwrap().is_match(text);
            assert_eq!(found, expected, "{pattern} on {text:?}");
        }
    }

    #[test]
    fn size_counts_expanded_repeats_classes_and_capture_slots() {
        for (pattern, size) in [
            ("/a.", 3),
            ("[^/]+", 2),
            ("(a{100}){10}", 1020),
            ("[a-z]{1,1000}", 1999),
            (r"\pL", 16),
            (&"(a)".repeat(16), 64),
        ] {
            let found = Expression::parse(pattern).unwrap().size();
            assert_eq!(found, size, "{pattern}");
        }
    }

    #[test]
    fn a_refusal_says_why() {
        let too_large = "may not exceed 5000; lower the repeat counts";
        for (pattern, why) in [
            ("a)|(b", "unopened group"),
            (&"a".repeat(1025), "longer than 1024 bytes"),
            (r"\p{Elvish}", "not found"),
            (r"(?-u:\xFF)", "no flag u"),
            (&format!("/(?:{}){{1000}}", "(a*)".repeat(250)), too_large),
            (&format!("{}(?:a*){{1000}}", "()".repeat(200)), too_large),
            (r"\pL{1000}", too_large),
            ("(?:){4000000000}", too_large),
            ("((a{4000000000}){4000000000}){4000000000}", too_large),
        ] {
            let error = Expression::parse(pattern).unwrap_err();
            assert!(error.contains(why), "{pattern}: {error}");
        }
    }

    #[test]
    fn the_largest_expressions_run_in_bounded_memory() {
        let scattered = |count: u32| {
            let members = (0..count).filter_map(|n| char::from_u32(0x10000 + n * 4161));
            format!("[{}]", members.collect::<String>())
        };
        for body in [
            "a*",
            ".",
            r"\W",
            r"\pL",
            r"[\pL\pN\pM]",
            r"(?i)\P{Lu}",
            r"(?i)[\x{100}-\x{2000}]",
            r"(?i)[^\x{2100}-\x{A7FF}]",
            &scattered(9),
            &scattered(250),
        ] {
            let copies = LARGEST / Expression::parse(body).unwrap().size();
            let largest = Expression::parse(&format!("(?:{body}){{{copies}}}")).unwrap();
            assert!(!largest.is_match("/"), "{body}");
            let bytes = largest.compiled().memory_usage();
            assert!(bytes < 8 << 20, "{body} takes {bytes} bytes");
        }
    }

    #[test]
    fn whatever_parses_also_compiles() {
        let pieces: Vec<&str> =
            r"a é . ( ) (?: (?i) (?x) (?R) (?-u) (?m: [ [^ ] - && | * ? {2} {0} ^ $ # \b \B
            \< \b{end} \d \W \s \pL \P{Any} \p{Elvish} \xFF [:^alpha:]"
                .split_whitespace()
                .collect();
        let mut random = fastrand::Rng::with_seed(1);
        let mut accepted = 0;
        for _ in 0..3000 {
            let pattern: String = (0..5)
                .filter_map(|_| random.choice(&pieces).copied())
                .collect();
            if Expression::parse(&pattern).is_ok() {
                assert!(
                    engine::compile_measured(&pattern, WhichCaptures::All).is_ok(),
                    "{pattern}"
                );
                accepted += 1;
            }
        }
        assert!(accepted > 300, "{accepted}");
    }

    #[test]
    fn it_is_stored_as_its_text_and_checked_when_read() {
        let expression = Expression::parse("/a+").unwrap();
        assert_eq!(serde_json::to_string(&expression).unwrap(), r#""/a+""#);
        assert_eq!(serde_json::from_str(r#""/a+""#).ok(), Some(expression));
        assert!(serde_json::from_str::<Expression>(r#""a{9999}""#).is_err());
    }
}
