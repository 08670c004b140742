//! Other ways to write a request, which some backend reads as the plain one.

use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::{
    cluster::PROBE_HOSTS,
    probe::{Probe, probe_with},
};

/// A backend that takes a path as it comes finds the last two under `/a`.
const PATHS: &[&str] = &[
    "/",
    "/n",
    "/a",
    "/a/1",
    "/a/b",
    "/ab",
    "/p.S/Get",
    "/a/../n",
    "/a/b/../..",
];

/// How cloudflared reads a path, which differs between its releases. It forwards it as it came.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reading {
    Literal,
    Cleaned,
}

/// A plain request, and what a list of rules does with each of its spellings, the plain one too.
pub struct Respelled<'a> {
    pub host: &'static str,
    pub path: &'static str,
    pub spellings: Vec<Probe<'a>>,
}

/// Each plain text with its spellings.
type Spellings<T> = LazyLock<Vec<(&'static str, Vec<T>)>>;

static OF_HOSTS: Spellings<String> = LazyLock::new(|| {
    PROBE_HOSTS
        .iter()
        .map(|host| (*host, of_host(host)))
        .collect()
});
/// As sent, and cleaned.
static OF_PATHS: Spellings<(String, String)> = LazyLock::new(|| {
    let with_cleaned = |sent: String| (sent.clone(), clean(&sent));
    let spell = |path| of_path(path).into_iter().map(with_cleaned).collect();
    PATHS.iter().map(|path| (*path, spell(path))).collect()
});

pub fn respell(rules: &[Value], reading: Reading) -> Vec<Respelled<'_>> {
    let mut all = Vec::new();
    for (host, hosts) in OF_HOSTS.iter() {
        let hosts = Vec::from_iter(hosts.iter().map(String::as_str));
        for (path, paths) in OF_PATHS.iter() {
            let paths = paths.iter().map(|(sent, cleaned)| match reading {
                Reading::Literal => (sent.as_str(), sent.as_str()),
                Reading::Cleaned => (sent.as_str(), cleaned.as_str()),
            });
            let spellings = probe_with(rules, &hosts, &Vec::from_iter(paths));
            all.push(Respelled {
                host,
                path,
                spellings,
            });
        }
    }
    all
}

/// Decoded, without parameters, dot segments, backslashes or repeated slashes.
fn clean(path: &str) -> String {
    let decoded = percent_decode_str(path).decode_utf8_lossy();
    let mut kept = Vec::new();
    for segment in decoded.split(['/', '\\']) {
        match segment.split_once(';').map_or(segment, |(name, _)| name) {
            "" | "." => {}
            ".." => drop(kept.pop()),
            name => kept.push(name),
        }
    }
    format!("/{}", kept.join("/"))
}

/// A wildcard takes a name in mixed case as long as its own labels are in lower case.
fn of_host(host: &str) -> Vec<String> {
    let capitals = host
        .match_indices('.')
        .map(|(dot, _)| dot)
        .chain([host.len()]);
    let mixed = capitals.map(|end| host[..end].to_uppercase() + &host[end..]);
    mixed.chain([host.to_owned(), format!("{host}.")]).collect()
}

fn of_path(path: &str) -> Vec<String> {
    let detours = [
        "",
        "/",
        "/.",
        "/n/..",
        "/a/..",
        "/a/%2e%2E",
        "/a%2F..",
        "/a/..;",
        "/a\\..",
    ];
    let rest = &path[1..];
    let others = [
        format!("{path};x"),
        format!("/%2f{rest}"),
        format!("/{}", rest.replace('/', "%2F")),
        path.replace('a', "%61"),
    ];
    let detoured = detours.iter().map(|detour| format!("{detour}{path}"));
    detoured.chain(others).collect()
}
