//! Keeps a response behind a guarding filter out of the edge's cache, which would hand it to anyone.

use http::{HeaderMap, HeaderValue, header::CACHE_CONTROL};

use crate::proxy::hops::members;

/// The edge obeys these before `Cache-Control`.
const FOR_THE_EDGE: [&str; 3] = [
    "cloudflare-cdn-cache-control",
    "cdn-cache-control",
    "surrogate-control",
];

/// What a browser's own cache obeys. The rest is for shared caches.
const KEPT: [&str; 8] = [
    "immutable",
    "max-age",
    "must-revalidate",
    "no-cache",
    "no-store",
    "no-transform",
    "stale-if-error",
    "stale-while-revalidate",
];

pub fn mark(response: &mut HeaderMap) {
    let mut directives = vec!["private"];
    for directive in members(response, CACHE_CONTROL) {
        let (name, argument) = directive.split_once('=').unwrap_or((directive, ""));
        if KEPT.iter().any(|kept| kept.eq_ignore_ascii_case(name)) {
            // A quoted argument may have been cut at a comma. `no-cache` is only stricter without.
            let is_quoted = argument.starts_with('"');
            directives.push(if is_quoted { name } else { directive });
        }
    }
    let value = HeaderValue::try_from(directives.join(", "));
    response.insert(
        CACHE_CONTROL,
        value.unwrap_or(HeaderValue::from_static("private")),
    );
    for name in FOR_THE_EDGE {
        response.remove(name);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_visitors_own_cache_may_keep_the_response() {
        for (sent, expected) in [
            ("", "private"),
            ("Public, max-age=60, s-maxage=600", "private, max-age=60"),
            ("no-store", "private, no-store"),
            (r#"private="a, b", no-cache="c, d""#, "private, no-cache"),
        ] {
            let mut response = HeaderMap::new();
            response.insert(CACHE_CONTROL, HeaderValue::from_static(sent));
            response.insert("cdn-cache-control", HeaderValue::from_static("max-age=9"));
            mark(&mut response);
            assert_eq!(response[CACHE_CONTROL], expected);
            assert_eq!(response.len(), 1);
        }
    }
}
