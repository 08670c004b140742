//! The directives of snippets that we serve. One that is not understood fails its whole snippet.

use ipnet::IpNet;

use super::{
    reader::Reader,
    syntax::{self, Directive},
    variables::{self, Case, Scope},
};
use crate::routing::{
    FieldName, TextMatch,
    check::{Addresses, Check, Entrance},
    filter::{Answer, Content, Edit, Filter},
    network::parse_range,
    template::{Piece, Template, Test, Variable},
};

/// With any arguments, these change nothing that a visitor or a backend sees here.
const IDLE: &str = "access_log error_log log_not_found rewrite_log client_body_buffer_size client_header_buffer_size \
    large_client_header_buffers http2_max_field_size http2_max_header_size keepalive_timeout keepalive_requests \
    proxy_buffering proxy_buffers proxy_buffer_size proxy_busy_buffers_size proxy_request_buffering \
    proxy_max_temp_file_size proxy_temp_file_write_size proxy_headers_hash_max_size proxy_headers_hash_bucket_size \
    proxy_http_version proxy_socket_keepalive proxy_cache_bypass proxy_no_cache proxy_pass_header server_tokens \
    chunked_transfer_encoding sendfile tcp_nodelay tcp_nopush underscores_in_headers ignore_invalid_headers \
    gzip gzip_types gzip_vary gzip_proxied gzip_comp_level gzip_min_length brotli";
/// These are idle with this one argument.
const IDLE_AS: [[&str; 2]; 6] = [
    ["proxy_intercept_errors", "off"],
    ["proxy_redirect", "off"],
    ["proxy_cache", "off"],
    ["auth_basic", "off"],
    ["client_max_body_size", "0"],
    ["proxy_pass_request_headers", "on"],
];

pub struct Snippets {
    /// With the variables that they define.
    pub scope: Scope,
    pub of_host: Block,
    pub of_paths: Block,
    pub of_login: Block,
}

#[derive(Default)]
pub struct Block {
    /// Those of `return` and `rewrite`, which come before any login.
    pub answers: Vec<Filter>,
    pub ranges: Vec<(Entrance, IpNet)>,
    pub edits: Vec<Filter>,
    pub method: Option<Box<str>>,
    locations: Vec<Location>,
}

/// A path of the host that has a guard, and no backend.
pub struct Location {
    pub path: TextMatch,
    /// Present for a prefix, which yields to a longer one.
    pub length: Option<usize>,
    pub filters: Vec<Filter>,
}

#[derive(Clone, Copy, PartialEq)]
enum Within {
    Server,
    Location,
    Login,
}

impl Snippets {
    pub fn read(reader: &mut Reader<'_>) -> Self {
        let mut scope = Scope::of_ingress(reader.name());
        let mut read = |name, within| {
            let block = reader.get(name, |text| {
                block(&syntax::parse(text)?, within, &mut scope)
            });
            block.unwrap_or_default()
        };
        Self {
            of_host: read("server-snippet", Within::Server),
            of_login: read("auth-snippet", Within::Login),
            of_paths: read("configuration-snippet", Within::Location),
            scope,
        }
    }
}

impl Block {
    pub fn into_host_filters(mut self) -> (Vec<Filter>, Vec<Location>) {
        let locations = std::mem::take(&mut self.locations);
        // ingress-nginx sets request headers in each location, which hides the server's.
        self.edits
            .retain(|edit| !matches!(edit, Filter::RequestEdit(_, Edit::Set(_))));
        (self.into_filters(), locations)
    }

    fn into_filters(self) -> Vec<Filter> {
        let ranges = addresses(self.ranges).map(Filter::from);
        self.answers
            .into_iter()
            .chain(ranges)
            .chain(self.edits)
            .collect()
    }
}

/// `None` where they keep nobody out.
pub fn addresses(ranges: Vec<(Entrance, IpNet)>) -> Option<Check> {
    let mut denials = ranges
        .iter()
        .filter(|(entrance, _)| *entrance == Entrance::Deny);
    denials.next()?;
    Some(match ranges.first() {
        Some((Entrance::Deny, _)) if ranges.starts_with(&everyone(Entrance::Deny)) => {
            Check::Refusal(403)
        }
        _ => Check::Addresses(
            Addresses {
                ranges,
                otherwise: Entrance::Allow,
            }
            .into(),
        ),
    })
}

pub fn everyone(entrance: Entrance) -> [(Entrance, IpNet); 2] {
    [IpNet::V4(Default::default()), IpNet::V6(Default::default())].map(|range| (entrance, range))
}

fn block(directives: &[Directive], within: Within, scope: &mut Scope) -> Result<Block, String> {
    let mut block = Block::default();
    for directive in directives {
        let words = Vec::from_iter(directive.words.iter().map(String::as_str));
        match (&words[..], &directive.block, within) {
            (["proxy_method", method], None, Within::Login) => {
                block.method = Some(super::guards::method(method)?)
            }
            (["set", name, value], None, _) => {
                scope.define(name, fixed(scope.template(value)?)?)?
            }
            (["auth_request_set", name, value], None, _) => {
                scope.define(name, variables::verdict_header(value)?)?
            }
            ([name, ..], None, _)
                if IDLE.split_whitespace().any(|it| it == *name)
                    || IDLE_AS.iter().any(|it| *it == *words) => {}
            (_, None, _) if let Some(edits) = edits(&words, scope) => block.edits.extend(edits?),
            (_, _, Within::Login) => return Err(unknown(&words)),
            (["allow", range], None, _) => block.ranges.extend(ranges(Entrance::Allow, range)?),
            (["deny", range], None, _) => block.ranges.extend(ranges(Entrance::Deny, range)?),
            (["if", condition @ ..], Some(inner), _) => {
                let test = condition_of(condition, scope)?;
                for directive in inner {
                    block.answers.push(answer(directive, scope)?.only_if(&test));
                }
            }
            (["location", path @ ..], Some(inner), _) => {
                block.add_location(path, inner, within, scope)?
            }
            _ => block.answers.push(answer(directive, scope)?),
        }
    }
    Ok(block)
}

/// A group would later be read from another expression.
fn fixed(value: Template) -> Result<Template, String> {
    match value.0.iter().any(|piece| matches!(piece, Piece::Group(_))) {
        true => Err("a variable that is set from a group is not served".to_owned()),
        false => Ok(value),
    }
}

fn unknown(words: &[&str]) -> String {
    format!(
        "the directive {:.80} is not served",
        format!("{:?}", words.join(" "))
    )
}

fn ranges(entrance: Entrance, text: &str) -> Result<Vec<(Entrance, IpNet)>, String> {
    match text {
        "all" => Ok(everyone(entrance).into()),
        _ => Ok(vec![(entrance, parse_range(text)?)]),
    }
}

/// `None` if the directive is not about headers.
fn edits(words: &[&str], scope: &Scope) -> Option<Result<Vec<Filter>, String>> {
    type Side = fn(FieldName, Edit) -> Filter;
    let one = |side: Side, name: &str, edit: fn(Template) -> Edit, value: &str| {
        if name.starts_with('-') || name.contains('*') || value.contains(['\r', '\n']) {
            return Err(unknown(words));
        }
        let edit = if value.is_empty() {
            Edit::Remove
        } else {
            edit(fixed(scope.template(value)?)?)
        };
        Ok(side(FieldName::parse(name.trim())?, edit))
    };
    let lines = |side: Side, lines: &[&str], keeps_value: bool| {
        let split = lines
            .iter()
            .map(|line| line.split_once(':').unwrap_or((line, "")));
        split
            .map(|(name, value)| {
                one(
                    side,
                    name,
                    Edit::Set,
                    if keeps_value { value.trim() } else { "" },
                )
            })
            .collect()
    };
    let (request, response): (Side, Side) = (Filter::RequestEdit, Filter::ResponseEdit);
    Some(match *words {
        // The proxy passes a WebSocket's own on by itself.
        ["proxy_set_header", name, _]
            if ["connection", "upgrade"].contains(&&*name.to_ascii_lowercase()) =>
        {
            Ok(Vec::new())
        }
        ["add_header", _, ""] | ["add_header", _, "", "always"] => Ok(Vec::new()),
        ["proxy_set_header" | "grpc_set_header", name, value] => {
            one(request, name, Edit::Set, value).map(|it| vec![it])
        }
        ["add_header", name, value] => {
            one(response, name, Edit::AddOnSuccess, value).map(|it| vec![it])
        }
        ["add_header", name, value, "always"] => {
            one(response, name, Edit::Add, value).map(|it| vec![it])
        }
        ["more_set_headers", ref all @ ..] => lines(response, all, true),
        ["more_clear_headers" | "proxy_hide_header", ref all @ ..] => lines(response, all, false),
        ["more_set_input_headers", ref all @ ..] => lines(request, all, true),
        ["more_clear_input_headers", ref all @ ..] => lines(request, all, false),
        _ => return None,
    })
}

fn answer(directive: &Directive, scope: &Scope) -> Result<Filter, String> {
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

fn condition_of(words: &[&str], scope: &Scope) -> Result<Test, String> {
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

impl Block {
    fn add_location(
        &mut self,
        words: &[&str],
        inner: &[Directive],
        within: Within,
        scope: &Scope,
    ) -> Result<(), String> {
        let failure = || format!("location {} is not served", words.join(" "));
        let (wanted, length) = match *words {
            ["=", path] => (TextMatch::Exact(path.into()), None),
            ["~", pattern] => (
                TextMatch::Expression(variables::search(pattern, Case::Kept)?),
                None,
            ),
            ["~*", pattern] => (
                TextMatch::Expression(variables::search(pattern, Case::Ignored)?),
                None,
            ),
            ["^~", prefix] | [prefix] if prefix.starts_with('/') => {
                let expression = variables::start(&regex_syntax::escape(prefix), Case::Kept)?;
                (TextMatch::Expression(expression), Some(prefix.len()))
            }
            _ => return Err(failure()),
        };
        let mut filters = block(inner, Within::Location, &mut scope.clone())?.into_filters();
        let has_guard = filters.iter().any(Filter::is_guard);
        // No backend is behind it.
        if filters.iter().all(|it| it.final_status().is_none()) {
            filters.push(Answer::not_found().into());
        }
        // Headers are of no use on a refusal.
        filters.retain(|it| !has_guard || matches!(it, Filter::Answer(_) | Filter::Check(_)));
        if has_guard && within == Within::Server {
            self.locations.push(Location {
                path: wanted,
                length,
                filters,
            });
        } else if filters
            .iter()
            .all(|it| matches!(it, Filter::Answer(_) | Filter::Check(_)))
        {
            let test = Test::that(Variable::Path, wanted);
            self.answers
                .extend(filters.into_iter().map(|it| it.only_if(&test)));
        } else {
            return Err(failure());
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use testbed::random;

    use super::*;

    fn read(text: &str) -> Result<Block, String> {
        block(&syntax::parse(text)?, Within::Server, &mut Scope::default())
    }

    #[test]
    fn what_is_not_wholly_understood_is_refused() {
        for text in [
            "add_header A b; access_by_lua_block { }",
            "more_set_headers -s 404 'A: b';",
            "more_clear_headers 'X-*';",
            "add_header A $ssl_client_s_dn;",
            "add_header A \"b\\nc\";",
            "rewrite ^/a /b break;",
            "if ($a) { return 403; }",
            "if ($host = a) { set $a 1; }",
            "if (-f $uri) { return 403; }",
            "if ($uri ~ (?!a)) { return 403; }",
            "location /a { proxy_pass http://b; }",
            "location @named { deny all; }",
            "proxy_intercept_errors on;",
            "deny unix:;",
            "return 301;",
        ] {
            assert!(read(text).is_err(), "{text}");
        }
    }

    const PARTS: &[&str] = &[
        "deny all;",
        "return 403;",
        "allow",
        "if (",
        "$uri",
        "~",
        "=",
        ")",
        "{",
        "}",
        ";",
        "location",
        "/a",
        "'",
        "\"",
        "\\",
        "#",
        "\n",
        "$",
        "${",
        "é",
        "add_header",
        "set",
        "rewrite",
        "permanent",
        "more_set_headers",
        "A:",
        "(",
        "$1",
        "",
    ];

    proptest! {
        #![proptest_config(random::config())]

        /// Whatever is served before a denial leaves it in force.
        #[test]
        fn no_text_panics_or_swallows_a_guard(parts in prop::collection::vec(prop::sample::select(PARTS), 0..12)) {
            let text = parts.join(" ");
            if read(&text).is_ok() {
                let whole = read(&format!("{text}\ndeny all;")).unwrap();
                prop_assert!(whole.ranges.ends_with(&everyone(Entrance::Deny)), "{}", text);
            }
        }
    }
}
