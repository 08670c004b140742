//! Tries every telling request on a list of rules, by the model of cloudflared.

use std::{collections::HashMap, sync::LazyLock};

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::cluster::{PROBE_HOSTS, PROBE_PATHS};
use crate::{cloudflared, objects::text};

/// One request, and what a list of rules does with it.
pub struct Probe<'a> {
    pub host: &'static str,
    /// As sent, so percent-encoded.
    pub path: &'static str,
    /// The indices of the rules that match it. The first takes it.
    pub matching: Vec<usize>,
    /// The Service that gets it, or the status that answers it.
    pub answer: &'a str,
}

pub fn probe(rules: &[Value]) -> Vec<Probe<'_>> {
    probe_with(
        rules,
        PROBE_HOSTS,
        &Vec::from_iter(PROBE_PATHS.iter().map(|path| (*path, *path))),
    )
}

/// Each path on each host. A path is given as it is sent, and as cloudflared matches it.
pub(super) fn probe_with<'a>(
    rules: &'a [Value],
    hosts: &[&'static str],
    paths: &[(&'static str, &'static str)],
) -> Vec<Probe<'a>> {
    let by_path: Vec<_> = paths
        .iter()
        .map(|(sent, matched)| (*sent, passing(rules, "path", matched)))
        .collect();
    let mut probes = Vec::new();
    for host in hosts {
        let by_host = passing(rules, "hostname", host);
        for (path, by_path) in &by_path {
            let matching: Vec<usize> = (0..rules.len())
                .filter(|index| by_host[*index] && by_path[*index])
                .collect();
            let answer = matching
                .first()
                .map_or("404", |index| destination(&rules[*index]));
            probes.push(Probe {
                host,
                path,
                matching,
                answer,
            });
        }
    }
    probes
}

/// For each rule, whether this one field lets the URL through. The model compiles an expression
/// each time that it is asked, so its answers are kept.
fn passing(rules: &[Value], field: &'static str, url: &'static str) -> Vec<bool> {
    type Answers = HashMap<(String, &'static str), bool>;
    static ANSWERS: LazyLock<Mutex<Answers>> = LazyLock::new(Mutex::default);
    let passes = |rule: &Value| {
        let ask = || cloudflared::first_match(&[json!({field: rule[field]})], url).is_some();
        *ANSWERS
            .lock()
            .entry((text(&rule[field]).to_owned(), url))
            .or_insert_with(ask)
    };
    rules.iter().map(passes).collect()
}

fn destination(rule: &Value) -> &str {
    let service = text(&rule["service"]);
    let rest = service
        .trim_start_matches("http_status:")
        .trim_start_matches("http://");
    rest.split_once('.').map_or(rest, |(name, _)| name)
}
