//! For random clusters, the table's matcher, cloudflared's rules and a naive matcher written from the
//! spec send every request to the same place, past the same guard.

use std::{collections::BTreeSet, sync::Arc};

use http::{HeaderMap, HeaderValue};
use percent_encoding::percent_decode_str;
use proptest::{prelude::*, sample::select};
use serde_json::{Value, json};
use testbed::{
    cloudflared,
    objects::{items, text},
    random::{
        self, Cluster, Conditions, Probe, Reading, Respelled, TUNNELS,
        naive::{self, Answer},
    },
};

use super::{Memory, Options, Tunnel, translate};
use crate::{
    api::files::Manifests,
    routing::{Backend, Matcher, Request, Scheme, Table, Verdict, filter::Filter, is_ambiguous},
};

fn tunnels(cluster: &Cluster, mode: &str) -> Vec<Tunnel> {
    let mut objects = random::objects(cluster);
    for object in &mut objects {
        if object["kind"] == "GatewayClassConfig" {
            object["spec"]["cloudflared"] = json!({});
            object["spec"]["proxy"] = json!({"mode": mode, "image": "proxy"});
        }
    }
    let mut files = Manifests::default();
    let yaml = random::documents(&objects);
    files.add_text("cluster", &yaml).unwrap();
    let options = Options::default();
    translate(&files.snapshot, &options, &Memory::default()).tunnels
}

/// A tunnel's table and config. One that no Gateway uses serves nothing.
fn served(tunnels: &[Tunnel], id: &str) -> (Arc<Table>, Value) {
    let Some(tunnel) = tunnels.iter().find(|tunnel| tunnel.key.to_string() == id) else {
        return (Arc::default(), json!({"ingress": []}));
    };
    let config = json!({"ingress": tunnel.desired.rules});
    assert_eq!(cloudflared::validate(&config), Ok(()));
    (tunnel.desired.table.clone(), config)
}

fn through_json(table: &Table) -> Table {
    serde_json::from_str(&serde_json::to_string(table).unwrap()).unwrap()
}

/// What a request has beside its hostname and path.
#[derive(Clone, Copy, Debug)]
struct Visitor {
    scheme: Scheme,
    has: Conditions,
}

impl Visitor {
    fn over_https(has: Conditions) -> Self {
        Self {
            scheme: Scheme::Https,
            has,
        }
    }
}

/// One that meets no condition, one that meets all, and one at random.
fn visitors() -> impl Strategy<Value = [Visitor; 3]> {
    random::conditions(0.5)
        .prop_map(|some| [Conditions::default(), Conditions::ALL, some].map(Visitor::over_https))
}

fn plain_host(probe: &Probe<'_>) -> String {
    probe.host.trim_end_matches('.').to_ascii_lowercase()
}

fn judge<'a>(
    matcher: &'a Matcher,
    probe: &Probe<'_>,
    Visitor { scheme, has }: Visitor,
) -> Verdict<'a> {
    let mut headers = HeaderMap::new();
    if has.header {
        headers.insert("x-admin", HeaderValue::from_static("1"));
    }
    let request = Request {
        scheme,
        host: &plain_host(probe),
        port: None,
        path: &percent_decode_str(probe.path).decode_utf8_lossy(),
        query: if has.query { "a=1&v=2" } else { "v=22" },
        method: if has.method { "PUT" } else { "POST" },
        headers: &headers,
    };
    matcher.judge(&request, probe.path)
}

/// What the proxy does with a request.
fn answer(matcher: &Matcher, probe: &Probe<'_>, visitor: Visitor) -> Answer {
    let rule = match judge(matcher, probe, visitor) {
        Verdict::Serve(found) => found.rule,
        Verdict::RedirectToHttps => return Answer::new("to https", None),
        Verdict::AmbiguousPath => return Answer::new("400", None),
        Verdict::NotFound => return Answer::new("404", None),
    };
    let guard = rule.guard.as_ref().map(|it| it.audiences[0].as_str());
    if let [Filter::Redirect(redirect)] = &rule.filters[..] {
        let target = redirect.hostname.as_ref().map_or("https", |it| it.as_str());
        return Answer::new(&format!("to {target}"), guard);
    }
    if rule.backends().is_empty() {
        return Answer::new(rule.action.failure().as_str(), guard);
    }
    let share = |backend: &Backend| {
        let origin = backend.origin.as_ref();
        let name = origin.map_or("500", |it| it.service.split_once('/').unwrap().1);
        (name.to_owned(), backend.weight)
    };
    Answer::split(&Vec::from_iter(rule.backends().iter().map(share)), guard)
}

/// The one of cloudflared's rules that takes a request, or null.
fn taker<'a>(config: &'a Value, probe: &Probe<'_>) -> &'a Value {
    probe
        .matching
        .first()
        .map_or(&Value::Null, |index| &config["ingress"][*index])
}

fn reaches_proxy(config: &Value, probe: &Probe<'_>) -> bool {
    text(&taker(config, probe)["service"]).contains("://127.0.0.1:")
}

/// As [`answer`], with cloudflared in front.
fn answer_of_both(
    config: &Value,
    matcher: &Matcher,
    probe: &Probe<'_>,
    visitor: Visitor,
) -> Answer {
    let access = &taker(config, probe)["originRequest"]["access"];
    let guard = access["audTag"][0]
        .as_str()
        .filter(|_| access["required"] == true);
    if !reaches_proxy(config, probe) {
        return Answer::new(probe.answer, guard);
    }
    assert_eq!(guard, None, "a rule to the proxy has a guard in {config:#}");
    answer(matcher, probe, visitor)
}

/// Each spelling of a guarded request must meet the same guard, or be refused. Where a direct rule reads
/// it as a request for something else, it may go there.
fn check_guards(
    cluster: &Cluster,
    mode: &str,
    reading: Reading,
    visitors: [Visitor; 3],
) -> Result<(), TestCaseError> {
    let tunnels = tunnels(cluster, mode);
    for id in BTreeSet::from(TUNNELS) {
        let (table, config) = served(&tunnels, id);
        let (naive, matcher) = (naive::Tunnel::with_proxy(cluster, id), Matcher::new(table));
        let direct = naive::Tunnel::new(cluster, id);
        for Respelled {
            host,
            path,
            spellings,
        } in random::respell(items(&config["ingress"]), reading)
        {
            for visitor in visitors {
                let expected = naive.answer_with(host, path, visitor.has);
                if expected.guard.is_none() {
                    continue;
                }
                // A route that direct rules cannot serve holds no hostname, and so binds no other namespace.
                let is_unserved = cluster.exclusive_hostnames
                    && direct.answer(host, path) != expected.destination;
                for probe in &spellings {
                    let answer = answer_of_both(&config, &matcher, probe, visitor);
                    let is_misread =
                        probe.host != host || (reading == Reading::Cleaned && is_ambiguous(path));
                    let is_excused = mode == "Never" && (is_misread || is_unserved);
                    prop_assert!(
                        answer.is_refusal() || answer.guard == expected.guard || is_excused,
                        "{}{} gets {:?} in place of {:?}, for {:?} with {:#}",
                        probe.host,
                        probe.path,
                        answer,
                        expected,
                        visitor,
                        config
                    );
                }
            }
        }
    }
    Ok(())
}

proptest! {
    #![proptest_config(random::config())]

    #[test]
    fn the_table_and_its_valid_rules_send_every_request_where_the_spec_says(
        cluster in random::cluster(),
    ) {
        let tunnels = tunnels(&cluster, "Never");
        let visitor = Visitor::over_https(Conditions::ALL);
        for id in BTreeSet::from(TUNNELS) {
            let (table, config) = served(&tunnels, id);
            let naive = naive::Tunnel::new(&cluster, id);
            let reread = Matcher::new(Arc::new(through_json(&table)));
            let matcher = Matcher::new(table);
            for probe in random::probe(items(&config["ingress"])) {
                let expected = naive.answer(probe.host, probe.path);
                for (judge, answer) in [
                    ("the table", answer(&matcher, &probe, visitor).destination),
                    ("the table read from JSON", answer(&reread, &probe, visitor).destination),
                    ("the rules", probe.answer.to_owned()),
                ] {
                    prop_assert_eq!(
                        &answer, &expected,
                        "{}{} by {}, with {:#}", probe.host, probe.path, judge, config
                    );
                }
            }
        }
    }

    #[test]
    fn cloudflared_and_the_proxy_together_send_every_request_where_the_spec_says(
        cluster in random::guarded_cluster(),
        visitors in visitors(),
    ) {
        let tunnels = tunnels(&cluster, "Auto");
        for id in BTreeSet::from(TUNNELS) {
            let (table, config) = served(&tunnels, id);
            let naive = naive::Tunnel::with_proxy(&cluster, id);
            let matcher = Matcher::new(Arc::new(through_json(&table)));
            for probe in random::probe(items(&config["ingress"])) {
                for visitor in visitors {
                    let answer = answer_of_both(&config, &matcher, &probe, visitor);
                    if answer.destination == "503" && naive.has_stray_guard() {
                        continue;
                    }
                    prop_assert_eq!(
                        answer,
                        naive.answer_with(probe.host, probe.path, visitor.has),
                        "{}{} for {:?}, with {:#}", probe.host, probe.path, visitor, config
                    );
                }
            }
        }
    }

    #[test]
    fn no_spelling_of_a_path_or_host_passes_a_guard(
        cluster in random::guarded_cluster(),
        mode in select(&["Auto", "Never"][..]),
        visitors in visitors(),
    ) {
        for reading in [Reading::Literal, Reading::Cleaned] {
            check_guards(&cluster, mode, reading, visitors)?;
        }
    }
}
