//! What is known of a visitor, and how it fills the gaps of a template.

use std::{borrow::Cow, net::IpAddr};

use http::{HeaderMap, HeaderName, Method, header::COOKIE};
use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use super::original_url::OriginalUrl;
use crate::routing::{
    Scheme, TextMatch, is_ambiguous, readings,
    template::{Piece, Template, Test, Variable},
};

/// The edge always overwrites it.
pub const CONNECTING_IP: HeaderName = HeaderName::from_static("cf-connecting-ip");
/// What no URL holds as it is.
pub const IN_URL: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'\\')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');
const IN_PATH: &AsciiSet = &IN_URL.add(b'%').add(b'?').add(b'#');
const IN_PARAMETER: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

#[derive(Clone, Copy)]
pub struct Values<'a> {
    pub visit: &'a OriginalUrl,
    pub method: &'a Method,
    pub headers: &'a HeaderMap,
    /// The headers of the login services' answers.
    pub verdict: Option<&'a HeaderMap>,
    pub groups: Option<&'a Groups>,
    /// Stands for the visitor's path.
    pub reading: Option<&'a str>,
}

/// What an expression took of a text.
#[derive(Default)]
pub struct Groups {
    pub taken: Vec<String>,
    /// So they must be escaped again to stand in a URL.
    pub are_decoded: bool,
}

pub fn client_address(headers: &HeaderMap) -> Option<IpAddr> {
    let address: IpAddr = headers.get(CONNECTING_IP)?.to_str().ok()?.parse().ok()?;
    Some(address.to_canonical())
}

/// The values of the cookies with this name.
pub fn cookies<'a>(headers: &'a HeaderMap, name: &'a str) -> impl Iterator<Item = &'a [u8]> {
    let lines = headers.get_all(COOKIE).into_iter();
    let pairs = lines.flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
    pairs.filter_map(|pair| {
        pair.trim_ascii()
            .strip_prefix(name.as_bytes())?
            .strip_prefix(b"=")
    })
}

/// Decoded, with no empty or `.` segment. A folder keeps its last slash.
pub fn plain_path(visit: &OriginalUrl) -> Vec<u8> {
    let decoded: Vec<u8> = percent_decode_str(visit.target.path()).collect();
    let (mut path, mut is_folder) = (Vec::new(), false);
    for segment in decoded.split(|byte| *byte == b'/') {
        is_folder = matches!(segment, [] | [b'.']);
        if !is_folder {
            path.push(b'/');
            path.extend_from_slice(segment);
        }
    }
    if is_folder {
        path.push(b'/');
    }
    path
}

impl<'a> Values<'a> {
    pub fn new<B>(visit: &'a OriginalUrl, request: &'a http::Request<B>) -> Self {
        Self {
            visit,
            method: request.method(),
            headers: request.headers(),
            verdict: None,
            groups: None,
            reading: None,
        }
    }

    pub fn text(&self, template: &Template) -> Vec<u8> {
        let pieces = template.0.iter().map(|piece| self.piece(piece));
        pieces.collect::<Vec<_>>().concat()
    }

    /// What a visitor has sent stays within its part of the URL.
    pub fn url(&self, template: &Template) -> String {
        let mut url = String::new();
        for piece in &template.0 {
            let is_decoded = match piece {
                Piece::Group(_) => self.groups.is_some_and(|it| it.are_decoded),
                piece => *piece == Piece::Variable(Variable::Path),
            };
            let is_a_header = matches!(
                piece,
                Piece::Variable(Variable::Header(_) | Variable::Cookie(_) | Variable::Verdict(_))
            );
            let escaped = match url.contains('?') {
                true if is_decoded || is_a_header => IN_PARAMETER,
                false if is_decoded => IN_PATH,
                _ => IN_URL,
            };
            url.extend(percent_encode(&self.piece(piece), escaped));
        }
        url
    }

    /// Whether all hold for some way in which a backend could read the path.
    pub fn may_hold(&self, tests: &[Test]) -> bool {
        let sent = self.visit.target.path();
        let holds_as = |path: &String| {
            let reading = Some(path.as_str());
            Values { reading, ..*self }.test(tests).is_some()
        };
        self.test(tests).is_some()
            || (is_ambiguous(sent) && readings(sent).is_none_or(|all| all.iter().any(holds_as)))
    }

    /// `None` unless all hold. Then it has the groups of the last expression.
    pub fn test(&self, tests: &[Test]) -> Option<Groups> {
        let mut groups = Groups::default();
        for test in tests {
            let subject = self.text(&test.subject);
            let subject = String::from_utf8_lossy(&subject);
            match &test.wanted {
                TextMatch::Expression(expression) if !test.is_negated => {
                    groups = Groups {
                        taken: expression.groups(&subject)?,
                        are_decoded: test.subject == Variable::Path.into(),
                    }
                }
                wanted if wanted.matches(&subject) == test.is_negated => return None,
                _ => {}
            }
        }
        Some(groups)
    }

    fn piece<'p>(&'p self, piece: &'p Piece) -> Cow<'p, [u8]> {
        match piece {
            Piece::Text(text) => text.as_bytes().into(),
            Piece::Group(number) => {
                let taken = self.groups.and_then(|it| it.taken.get(*number));
                taken.map_or("", String::as_str).as_bytes().into()
            }
            Piece::Variable(variable) => self.variable(variable).unwrap_or_default(),
        }
    }

    fn variable<'p>(&'p self, variable: &'p Variable) -> Option<Cow<'p, [u8]>> {
        let (visit, headers) = (self.visit, self.headers);
        let target = || Some(visit.target.path_and_query()?.as_str().as_bytes());
        let query = || visit.target.query();
        Some(match variable {
            Variable::Scheme => <&str>::from(visit.scheme).as_bytes().into(),
            Variable::Host => visit.host.as_bytes().into(),
            Variable::Authority => visit.authority.as_bytes().into(),
            Variable::Port => match (visit.port, visit.scheme) {
                (Some(port), _) => port.to_string().into_bytes().into(),
                (None, Scheme::Http) => b"80".into(),
                (None, Scheme::Https) => b"443".into(),
            },
            Variable::Target => target()?.into(),
            Variable::EscapedTarget => {
                let escaped = percent_encode(target()?, IN_PARAMETER);
                escaped.to_string().into_bytes().into()
            }
            Variable::Path => match self.reading {
                Some(reading) => reading.as_bytes().into(),
                None => plain_path(visit).into(),
            },
            Variable::Query => query()?.as_bytes().into(),
            Variable::QueryMark if query()?.is_empty() => return None,
            Variable::QueryMark => b"?".into(),
            Variable::Method => self.method.as_str().as_bytes().into(),
            Variable::Address => headers.get(CONNECTING_IP)?.as_bytes().into(),
            Variable::RequestId => {
                let id = headers.get("x-request-id").or(headers.get("cf-ray"))?;
                id.as_bytes().into()
            }
            Variable::Header(name) => headers.get(&**name)?.as_bytes().into(),
            Variable::Cookie(name) => cookies(headers, name).next()?.into(),
            Variable::Parameter(name) => {
                let mut pairs = query()?.split('&').filter_map(|pair| pair.split_once('='));
                let (_, value) = pairs.find(|(key, _)| key.eq_ignore_ascii_case(name))?;
                value.as_bytes().into()
            }
            Variable::Verdict(name) => self.verdict?.get(&**name)?.as_bytes().into(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_read_as_a_server_would() {
        for (sent, plain) in [
            ("/", "/"),
            ("//a///b", "/a/b"),
            ("/a/./b/.", "/a/b/"),
            ("/a%2Fb%20/", "/a/b /"),
        ] {
            let visit = OriginalUrl::of(&format!("https://a.example.com{sent}"));
            assert_eq!(plain_path(&visit), plain.as_bytes(), "{sent}");
        }
    }

    #[test]
    fn what_a_visitor_sends_stays_within_its_part_of_a_url() {
        let visit = OriginalUrl::of("https://a.example.com/a%3Fb%0D%0A%25&c?d=e%20");
        let request = http::Request::new(());
        for (start, variable, url) in [
            ("/x", Variable::Path, "/x/a%3Fb%0D%0A%25&c"),
            ("/x?p=", Variable::Path, "/x?p=%2Fa%3Fb%0D%0A%25%26c"),
            ("/x", Variable::Target, "/x/a%3Fb%0D%0A%25&c?d=e%20"),
            (
                "?",
                Variable::EscapedTarget,
                "?%2Fa%253Fb%250D%250A%2525%26c%3Fd%3De%2520",
            ),
            ("/x y?", Variable::Parameter("D".into()), "/x%20y?e%20"),
        ] {
            let template = Template(vec![Piece::Text(start.into()), Piece::Variable(variable)]);
            assert_eq!(Values::new(&visit, &request).url(&template), url);
        }
    }
}
