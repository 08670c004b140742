//! The new path of a rewrite or a redirect. What the visitor sent keeps its encoding.

use http::Uri;
use percent_encoding::{AsciiSet, utf8_percent_encode};

use crate::{
    proxy::{original_url::with_path, values::IN_URL},
    routing::{PathMatch, climbs, filter::PathChange},
};

/// What a path cannot hold as it is.
const ESCAPED: &AsciiSet = &IN_URL.add(b'#').add(b'?');

/// The query stays. `None` if the path would climb out of its new prefix, or grows too long.
pub fn change(change: &PathChange, matched: &PathMatch, target: &Uri) -> Option<Uri> {
    let path = match change {
        PathChange::Full(path) => absolute(path),
        PathChange::Prefix(replacement) => {
            let prefix = match matched {
                PathMatch::Prefix(prefix) => prefix,
                _ => "",
            };
            let replacement = absolute(replacement);
            match below(prefix, target.path()) {
                Some(rest) if climbs(rest) => return None,
                Some(rest) => format!("{}/{rest}", replacement.trim_end_matches('/')),
                None => absolute(replacement.trim_end_matches('/')),
            }
        }
    };
    with_path(target, &path)
}

/// Puts a prefix before the whole path. `None` as for [`change`].
pub fn prepend(prefix: &str, target: &Uri) -> Option<Uri> {
    if prefix.trim_matches('/').is_empty() {
        return Some(target.clone());
    }
    let to = PathChange::Prefix(prefix.to_owned());
    change(&to, &PathMatch::WholeHost, target)
}

fn absolute(text: &str) -> String {
    let relative = text.strip_prefix('/').unwrap_or(text);
    format!("/{}", utf8_percent_encode(relative, ESCAPED))
}

/// What follows the slash after the prefix. The prefix matched the decoded path, so its length says
/// nothing here, but its number of slashes does.
fn below<'p>(prefix: &str, sent: &'p str) -> Option<&'p str> {
    let mut after_slashes = sent.match_indices(['/', '%']).filter_map(|(at, _)| {
        let rest = sent.get(at..)?;
        ["/", "%2F", "%2f"]
            .iter()
            .find_map(|slash| rest.strip_prefix(slash))
    });
    after_slashes.nth(prefix.matches('/').count())
}

#[cfg(test)]
mod tests {
    use percent_encoding::percent_decode_str;
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn swap(prefix: &str, replacement: &str, target: &str) -> Option<Uri> {
        let to = PathChange::Prefix(replacement.into());
        change(&to, &PathMatch::prefix(prefix), &target.parse().unwrap())
    }

    #[test]
    fn a_prefix_is_replaced_by_whole_segments() {
        for (prefix, replacement, target, expected) in [
            ("/old", "/new", "/old/x?q=1", "/new/x?q=1"),
            ("/old/", "/new/", "/old/x", "/new/x"),
            ("/old", "/new/", "/old", "/new"),
            ("/old", "/new", "/old/", "/new/"),
            ("/old", "", "/old/x", "/x"),
            ("/old", "/", "/old?q", "/?q"),
            ("/", "/new", "/x", "/new/x"),
            ("/old", "/new", "/%6Fld/a%2Fb%20", "/new/a%2Fb%20"),
            ("/old", "/", "/old%2fx", "/x"),
            ("/old", "a b?c#d", "/old/x", "/a%20b%3Fc%23d/x"),
        ] {
            assert_eq!(swap(prefix, replacement, target).unwrap(), expected);
        }
    }

    #[test]
    fn no_path_climbs_out_of_its_new_prefix() {
        for rest in ["..", "../x", "a/%2e%2E/x", "..%2Fx", "..%5Cx", "..;a/x"] {
            assert_eq!(
                swap("/old", "/new", &format!("/old/{rest}")),
                None,
                "{rest}"
            );
        }
        assert!(swap("/old", "/new", "/old/..x/a..").is_some());
    }

    /// Encodes the characters whose bit is set, and those that must be.
    fn spell(path: &str, bits: u64) -> String {
        let spell_byte = |(at, byte): (usize, u8)| {
            let is_chosen = at > 0 && bits >> (at % 64) & 1 == 1;
            if is_chosen || !(byte.is_ascii_alphanumeric() || byte == b'/') {
                format!("%{byte:02X}")
            } else {
                char::from(byte).to_string()
            }
        };
        path.bytes().enumerate().map(spell_byte).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn every_spelling_gives_the_same_decoded_path(
            prefix in "(/[ab2Fé% ]{1,3}){0,3}",
            rest in "(/[ab2Fé%? ]{0,3}){1,3}",
            replacement in "(/[xé?# ]{1,3}){0,2}",
            bits: u64,
        ) {
            let sent = spell(&format!("{prefix}{rest}"), bits);
            let changed = swap(&prefix, &replacement, &format!("{sent}?q=/..")).unwrap();
            let decoded = percent_decode_str(changed.path()).decode_utf8().unwrap();
            prop_assert_eq!(decoded, format!("{replacement}{rest}"));
            prop_assert_eq!(changed.query(), Some("q=/.."));
        }

        #[test]
        fn any_replacement_stays_a_path(text in "(?s).{0,12}", sent in "/[a/%2F;]{0,12}") {
            let target = format!("{sent}?q").parse().unwrap();
            for to in [PathChange::Full(text.clone()), PathChange::Prefix(text.clone())] {
                let changed = change(&to, &PathMatch::prefix("/a"), &target).unwrap();
                prop_assert!(changed.path().starts_with('/') && changed.authority().is_none());
                prop_assert!(changed.path().bytes().all(|byte| byte.is_ascii_graphic()));
                prop_assert_eq!(changed.query(), Some("q"));
            }
        }
    }
}
