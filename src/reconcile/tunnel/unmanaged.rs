//! The rules of `unmanagedHostnames`, which stay among ours as their owner wrote them.

use std::{collections::BTreeSet, sync::Arc};

use foldhash::{HashMap, HashSet};

use crate::{
    cloudflare::{
        Config,
        cloudflared::{Rule, Rules, Size, json_length},
    },
    routing::{Breadth, Hostname},
    translate::Desired,
};

/// Our rules, with the remote rules of unmanaged hostnames among them: each after our rules for narrower hostnames,
/// and before the rest.
pub fn merge(remote: &Rules, ours: &Rules, unmanaged: &BTreeSet<Hostname>) -> Rules {
    let is_theirs = |rule: &&Arc<Rule>| rule.is_among(unmanaged);
    let (their_last, mut theirs): (Vec<_>, Vec<_>) = remote
        .iter()
        .filter(is_theirs)
        .partition(|it| it.is_catch_all());
    let Some((our_last, ours)) = ours.split_last() else {
        return Vec::new();
    };
    // Their order is kept, unless that would put one of ours ahead of a narrower one of theirs.
    let (mut merged, shadows_theirs) = weave(ours, &theirs);
    if shadows_theirs {
        theirs.sort_by_key(|rule| rule.hostname.breadth());
        (merged, _) = weave(ours, &theirs);
    }
    merged.sort_by_key(|rule| !rule.is_against_climbing());
    merged.push(their_last.last().copied().unwrap_or(our_last).clone());
    merged
}

/// Puts each of ours ahead of the first wildcard of theirs that covers it, or else at the end. Also returns whether
/// one of ours now covers a later one of theirs.
fn weave(ours: &[Arc<Rule>], theirs: &[&Arc<Rule>]) -> (Rules, bool) {
    let mut wildcards = HashMap::default();
    for (place, rule) in theirs.iter().enumerate() {
        if rule.hostname.breadth() != Breadth::Exact {
            wildcards.entry(rule.hostname.key()).or_insert(place);
        }
    }
    let mut ahead_of: HashMap<Option<usize>, Vec<&Arc<Rule>>> = HashMap::default();
    for rule in ours {
        let keys = rule.hostname.covering_keys();
        let place = keys.filter_map(|key| wildcards.get(key).copied()).min();
        ahead_of.entry(place).or_default().push(rule);
    }
    let (mut merged, mut placed, mut shadows_theirs) = (Vec::new(), HashSet::default(), false);
    for (place, rule) in theirs.iter().enumerate() {
        let mut keys = rule.hostname.covering_keys();
        shadows_theirs |= keys.any(|key| placed.contains(key));
        for narrower in ahead_of.remove(&Some(place)).unwrap_or_default() {
            placed.insert(narrower.hostname.key());
            merged.push(narrower.clone());
        }
        merged.push(Arc::clone(rule));
    }
    merged.extend(ahead_of.remove(&None).into_iter().flatten().cloned());
    (merged, shadows_theirs)
}

/// What unmanaged rules and the config's other keys take. Small keys have room anyway.
pub fn size(remote: &Config, desired: &Desired) -> Size {
    const SMALL: usize = 900;
    let mut size = Size {
        bytes: json_length(&remote.others).saturating_sub(SMALL),
        ..Size::default()
    };
    for rule in &remote.rules {
        // Their last rule stands in for ours.
        if rule.is_among(&desired.unmanaged) {
            size.rules += usize::from(!rule.is_catch_all());
            size.bytes += json_length(rule) + ",".len();
        }
    }
    size
}

/// Whether cloudflared would treat `rules` as it does the remote ones.
pub fn is_same(remote: &Config, rules: &Rules) -> bool {
    // An empty field is as good as none, except where it overrides a default of the whole tunnel.
    let defaults = remote.origin_request();
    let overrides_alike = |(theirs, ours): (&Arc<Rule>, &Arc<Rule>)| {
        defaults.significant().all(|(key, _)| {
            theirs.origin_request.overrides(key) == ours.origin_request.overrides(key)
        })
    };
    remote.rules == *rules && remote.rules.iter().zip(rules).all(overrides_alike)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// `host` forwards, and `host!` answers 404. Paths tell apart rules that have no hostname.
    fn rules(text: &str, service: &str) -> Rules {
        let rule = |word: &str| {
            let (hostname, path) = word
                .trim_end_matches('!')
                .split_once('/')
                .unwrap_or((word.trim_end_matches('!'), ""));
            let service = if word.ends_with('!') {
                "http_status:404"
            } else {
                service
            };
            Arc::new(Rule {
                hostname: Hostname::lenient(hostname),
                path: path.into(),
                service: service.into(),
                ..Rule::default()
            })
        };
        text.split_whitespace().map(rule).collect()
    }

    fn case(remote: &str, ours: &str, unmanaged: &str) -> (Config, Desired) {
        let unmanaged = unmanaged
            .split_whitespace()
            .map(Hostname::lenient)
            .collect();
        (
            Config {
                rules: rules(remote, "http://theirs"),
                ..Config::default()
            },
            Desired {
                rules: rules(ours, "http://ours"),
                unmanaged,
                ..Desired::default()
            },
        )
    }

    #[test]
    fn unmanaged_rules_rank_by_hostname_and_a_second_merge_changes_nothing() {
        for (remote, ours, unmanaged, expected) in [
            ("old.com *!", "a.com *!", "", "a.com *"),
            (
                "ssh.a.com *!",
                "x.a.com *.a.com *!",
                "ssh.a.com",
                "ssh.a.com x.a.com *.a.com *",
            ),
            (
                "*.a.com *!",
                "b.com x.a.com *.com */x *!",
                "*.a.com",
                "x.a.com *.a.com b.com *.com * *",
            ),
            (
                "*.a.com/p x.a.com *!",
                "y.a.com *!",
                "*.a.com x.a.com",
                "y.a.com *.a.com x.a.com *",
            ),
            (
                "*.a.com/p x.b.a.com *!",
                "*.b.a.com *!",
                "*.a.com x.b.a.com",
                "x.b.a.com *.b.a.com *.a.com *",
            ),
            ("*/p *", "a.com *!", "*", "a.com * *"),
        ] {
            let (mut config, desired) = case(remote, ours, unmanaged);
            config.rules = merge(&config.rules, &desired.rules, &desired.unmanaged);
            assert_eq!(
                config
                    .rules
                    .iter()
                    .map(|it| it.hostname.to_string())
                    .collect::<Vec<_>>()
                    .join(" "),
                expected
            );
            assert_eq!(config.rules.last().unwrap().forwards(), unmanaged == "*");
            assert_eq!(
                merge(&config.rules, &desired.rules, &desired.unmanaged),
                config.rules
            );
        }
    }

    #[test]
    fn empty_differs_from_absent_only_under_a_tunnel_wide_value() {
        for (key, empty, value) in [
            ("noTLSVerify", json!(false), json!(true)),
            ("caPool", json!(""), json!("/etc/ca.pem")),
            ("keepAliveConnections", json!(0), json!(5)),
            ("access", json!({}), json!({"required": true})),
        ] {
            let absent = rules("a.com", "http://a");
            let mut explicit = absent.clone();
            Arc::make_mut(&mut explicit[0])
                .origin_request
                .set(key, empty.clone());
            for (defaults, same) in [
                (json!({}), true),
                (json!({key: empty}), true),
                (json!({"http2Origin": true}), true),
                (json!({key: value}), false),
            ] {
                let mut config = Config::default();
                config.others.insert("originRequest".into(), defaults);
                config.rules = absent.clone();
                assert_eq!(is_same(&config, &explicit), same, "{key}");
                config.rules = explicit.clone();
                assert_eq!(is_same(&config, &absent), same, "{key}");
                assert!(is_same(&config, &explicit), "{key}");
            }
        }
    }
}
