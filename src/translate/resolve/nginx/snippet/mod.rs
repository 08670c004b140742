//! The directives of snippets that we serve. One that is not understood fails its whole snippet.

mod answers;
mod edits;
mod location;

use ipnet::IpNet;

pub use self::location::{Location, decides};
use self::{
    answers::{answer, condition_of},
    edits::edits,
};
use super::{
    reader::Reader,
    syntax::{self, Directive},
    variables::{self, Scope},
};
use crate::routing::{
    check::{Addresses, Check, Entrance},
    filter::Filter,
    network::parse_range,
    template::{Piece, Template},
};

/// With any arguments, these change nothing here: bodies are streamed, and the cache is the edge's.
const IDLE: &str = "access_log error_log log_not_found rewrite_log client_body_buffer_size client_header_buffer_size \
    large_client_header_buffers http2_max_field_size http2_max_header_size keepalive_timeout keepalive_requests \
    proxy_buffering proxy_buffers proxy_buffer_size proxy_busy_buffers_size proxy_request_buffering \
    proxy_max_temp_file_size proxy_temp_file_write_size proxy_headers_hash_max_size proxy_headers_hash_bucket_size \
    proxy_http_version proxy_socket_keepalive proxy_pass_header server_tokens \
    proxy_cache proxy_cache_background_update proxy_cache_bypass proxy_cache_key proxy_cache_lock proxy_cache_methods \
    proxy_cache_min_uses proxy_cache_revalidate proxy_cache_use_stale proxy_cache_valid proxy_ignore_headers proxy_no_cache \
    chunked_transfer_encoding sendfile tcp_nodelay tcp_nopush underscores_in_headers ignore_invalid_headers \
    gzip gzip_types gzip_vary gzip_proxied gzip_comp_level gzip_min_length brotli";
/// These are idle with this one argument.
const IDLE_AS: [[&str; 2]; 5] = [
    ["proxy_intercept_errors", "off"],
    ["proxy_redirect", "off"],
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
    if ranges.iter().all(|(it, _)| *it == Entrance::Allow) {
        return None;
    }
    if ranges.starts_with(&everyone(Entrance::Deny)) {
        return Some(Check::Refusal(403));
    }
    let otherwise = Entrance::Allow;
    Some(Check::Addresses(Addresses { ranges, otherwise }.into()))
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
            (["proxy_pass_request_body", "off"], None, Within::Login) => {}
            // ingress-nginx sets request headers in each location, which hides the server's.
            (["proxy_set_header" | "grpc_set_header", _, value], None, Within::Server)
                if !value.is_empty() => {}
            (["internal"], None, Within::Location) => {
                block.answers.push(Check::Refusal(404).into())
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
