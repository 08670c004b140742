//! Keeps a response behind a guarding filter out of the edge's cache, which would hand it to anyone.

use http::{HeaderMap, HeaderName, HeaderValue, header::CACHE_CONTROL};

use crate::proxy::hops::members;

/// The edge obeys these before `Cache-Control`.
static FOR_THE_EDGE: [HeaderName; 3] = [
    HeaderName::from_static("cloudflare-cdn-cache-control"),
    HeaderName::from_static("cdn-cache-control"),
    HeaderName::from_static("surrogate-control"),
];
const PRIVATE: &str = "private";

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
    let value = with_directives_kept(response).unwrap_or(HeaderValue::from_static(PRIVATE));
    response.insert(CACHE_CONTROL, value);
    for name in &FOR_THE_EDGE {
        response.remove(name);
    }
}

/// `None` if there is none to keep.
fn with_directives_kept(response: &HeaderMap) -> Option<HeaderValue> {
    let mut kept = members(response, CACHE_CONTROL).filter_map(for_a_browser);
    let mut value = format!("{PRIVATE}, {}", kept.next()?);
    value.extend(kept.flat_map(|directive| [", ", directive]));
    value.try_into().ok()
}

fn for_a_browser(directive: &str) -> Option<&str> {
    let (name, argument) = directive.split_once('=').unwrap_or((directive, ""));
    let is_kept = KEPT.iter().any(|kept| kept.eq_ignore_ascii_case(name));
    // A quoted argument may have been cut at a comma. `no-cache` is only stricter without.
    let is_quoted = argument.starts_with('"');
    is_kept.then_some(if is_quoted { name } else { directive })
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
