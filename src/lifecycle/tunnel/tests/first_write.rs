//! What stands in the way of an adoption.

use std::collections::BTreeSet;

use super::{desired, rule};
use crate::{
    cloudflare::Config, cloudflared::Rules, lifecycle::tunnel::adoption, routing::Hostname,
};

/// `host` forwards, and `host!` answers 404.
fn rules(text: &str) -> Rules {
    let read = |word: &str| match word.strip_suffix('!') {
        Some(hostname) => rule(hostname, "http_status:404"),
        None => rule(word, "http://web"),
    };
    text.split_whitespace().map(read).collect()
}

#[test]
fn a_first_write_waits_while_a_hostname_would_be_lost() {
    for (remote, ours, unmanaged, waits) in [
        ("", "", "", false),
        ("a.com! *!", "", "", false),
        ("a.com *!", "a.com", "", false),
        ("a.com *!", "", "a.com", false),
        ("*", "", "*", false),
        ("*", "*", "", false),
        ("a.com *!", "", "", true),
        ("a.com *!", "a.com!", "", true),
        ("x.a.com *!", "*.a.com", "", true),
        ("x.a.com *!", "", "*.a.com", true),
        ("*", "a.com", "", true),
    ] {
        let config = Config {
            rules: rules(remote),
            ..Config::default()
        };
        for adopt in [false, true] {
            let mut desired = desired(rules(ours), false, adopt);
            desired.unmanaged = unmanaged
                .split_whitespace()
                .map(Hostname::lenient)
                .collect();
            let obstacle = adoption::obstacle(&config, &desired, &BTreeSet::new());
            assert_eq!(
                obstacle.is_some(),
                waits && !adopt,
                "{remote} | {ours} | {unmanaged}"
            );
        }
    }
}
