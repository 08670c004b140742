//! A filter as a TrafficPolicy or an annotation asks for it, before what it names has been looked up.

use std::time::Duration;

use http::uri::Authority;

use crate::{
    api::Name,
    routing::{
        FieldValue, Scheme,
        affinity::AffinityKey,
        check::{Check, Question},
        filter::Filter,
        template::{Piece, Template, Variable},
    },
};

#[derive(Clone)]
pub enum Ask {
    /// It names nothing.
    Filter(Filter),
    Guard(Guard),
    /// The response headers in a ConfigMap.
    Headers(Name),
    Fallback(Name),
    Sticky(Sticky),
}

#[derive(Clone)]
pub enum Guard {
    Ready(Check),
    Basic {
        secret: Name,
        format: UserFormat,
        challenge: FieldValue,
    },
    Forward(LoginUrl, Box<Question>),
    Any(Vec<Guard>),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum UserFormat {
    /// htpasswd's, in the key `auth`.
    File,
    /// A key for each user.
    Map,
}

#[derive(Clone)]
pub enum LoginUrl {
    SameHost,
    At {
        scheme: Scheme,
        host: String,
        port: u16,
    },
}

#[derive(Clone)]
pub enum Sticky {
    Key(AffinityKey),
    Cookie(SessionCookie),
}

#[derive(Clone)]
pub struct SessionCookie {
    pub name: String,
    /// That of the rule by default.
    pub path: Option<String>,
    pub attributes: String,
    pub lifetime: Option<Duration>,
}

impl Ask {
    pub fn is_guard(&self) -> bool {
        match self {
            Self::Filter(filter) => filter.is_guard(),
            Self::Guard(_) => true,
            Self::Headers(_) | Self::Fallback(_) | Self::Sticky(_) => false,
        }
    }
}

impl LoginUrl {
    /// Also gives a plain GET of it. No variable but the whole host can change who is asked.
    pub fn parse(url: &Template) -> Result<(Self, Question), String> {
        let failure = || {
            format!(
                "{:?} is not an http or https URL whose host is a name, or else $host",
                url.to_string()
            )
        };
        let (scheme, rest) = match &url.0[..] {
            [Piece::Variable(Variable::Scheme), Piece::Text(text), ..] => {
                (None, text.strip_prefix("://"))
            }
            _ if url.start().starts_with("http://") => {
                (Some(Scheme::Http), url.start().strip_prefix("http://"))
            }
            _ => (Some(Scheme::Https), url.start().strip_prefix("https://")),
        };
        let rest = rest.ok_or_else(failure)?;
        let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let later = &url.0[if scheme.is_some() { 1 } else { 2 }..];
        let (login, later) = match (scheme, authority, later) {
            (
                _,
                "",
                [
                    Piece::Variable(Variable::Host | Variable::Authority),
                    later @ ..,
                ],
            ) if path.is_empty() => (Self::SameHost, later),
            (Some(scheme), ..) => (Self::at(scheme, authority).ok_or_else(failure)?, later),
            (None, ..) => return Err(failure()),
        };
        let mut target = Template::default();
        for piece in [Piece::Text(path.into())].iter().chain(later) {
            target.push(piece.clone());
        }
        match target.0.first() {
            Some(Piece::Variable(Variable::Target | Variable::Path)) => {}
            Some(Piece::Text(text)) if text.starts_with('/') => {}
            Some(Piece::Text(text)) if text.starts_with('?') => {
                target.0.insert(0, Piece::Text("/".into()))
            }
            None => target = Template::text("/"),
            Some(_) => return Err(failure()),
        }
        let question = Question {
            authority: (!authority.is_empty())
                .then(|| FieldValue::parse(authority))
                .transpose()?,
            target,
            method: "GET".into(),
            edits: Vec::new(),
            sign_in: None,
            response_headers: Vec::new(),
            always_sets_cookies: true,
        };
        Ok((login, question))
    }

    fn at(scheme: Scheme, authority: &str) -> Option<Self> {
        let parsed: Authority = authority
            .parse()
            .ok()
            .filter(|_| !authority.contains('@'))?;
        let port = match (authority.strip_prefix(parsed.host())?, scheme) {
            ("", Scheme::Http) => 80,
            ("", Scheme::Https) => 443,
            _ => parsed.port_u16()?,
        };
        let host = parsed.host().trim_end_matches('.').to_ascii_lowercase();
        Some(Self::At { scheme, host, port })
    }
}

/// Unless it has that parameter, it gains it, with the visitor's URL.
pub fn sign_in(mut url: Template, parameter: &str) -> Template {
    if ["?", "&"]
        .iter()
        .all(|joint| !url.has_text(&format!("{joint}{parameter}=")))
    {
        let joint = if url.has_text("?") { '&' } else { '?' };
        let own = [
            Piece::Text(format!("{joint}{parameter}=").into()),
            Piece::Variable(Variable::Scheme),
            Piece::Text("://".into()),
            Piece::Variable(Variable::Authority),
            Piece::Variable(Variable::EscapedTarget),
        ];
        own.into_iter().for_each(|piece| url.push(piece));
    }
    url
}

pub fn challenge(realm: &str) -> Result<FieldValue, String> {
    let quoted = realm.replace('\\', "\\\\").replace('"', "\\\"");
    FieldValue::parse(&format!("Basic realm=\"{quoted}\""))
}

/// A cookie's name, or the value of an attribute.
pub fn cookie_text(text: &str) -> Result<String, String> {
    match text
        .bytes()
        .all(|byte| byte.is_ascii_graphic() && !b";,=\"".contains(&byte))
    {
        true => Ok(text.to_owned()),
        false => Err(format!("{text:?} cannot stand in a cookie")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::translate::resolve::nginx::variables::Scope;

    #[test]
    fn only_the_whole_host_of_a_login_may_come_from_the_visitor() {
        for (url, expected) in [
            (
                "http://Auth.shop.svc:9091/verify?rd=$host",
                Some("auth.shop.svc:9091 /verify?rd={host}"),
            ),
            ("https://sso.example.com", Some("sso.example.com:443 /")),
            (
                "https://sso.example.com$request_uri",
                Some("sso.example.com:443 {target}"),
            ),
            ("https://$host/oauth2/auth", Some("same /oauth2/auth")),
            ("$scheme://$http_host/a", Some("same /a")),
            ("https://sso.$host/a", None),
            ("https://$host.example.com/a", None),
            ("https://$host:8443/a", None),
            ("https://$http_x_login/a", None),
            ("https://sso.example.com$arg_a", None),
            ("https://user@sso.example.com/", None),
            ("https://sso.example.com:99999/", None),
            ("ftp://sso.example.com/", None),
            ("/verify", None),
        ] {
            let parsed = LoginUrl::parse(&Scope::default().template(url).unwrap());
            let shown = parsed.ok().map(|(login, question)| match login {
                LoginUrl::SameHost => format!("same {}", question.target),
                LoginUrl::At { host, port, .. } => format!("{host}:{port} {}", question.target),
            });
            assert_eq!(shown.as_deref(), expected, "{url}");
        }
    }
}
