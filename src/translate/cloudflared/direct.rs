//! One of cloudflared's rules for each entry of a restricted table, in the same order.

use std::sync::Arc;

use super::{ambiguity, origin_request::OriginRequests};
use crate::{
    cloudflare::cloudflared::{self, Rules, Size},
    routing::{Hostname, Port, Rule, Table, Unmatched},
    translate::{pattern::path_pattern, resolve::Binding},
};

/// cloudflared tries it on the decoded path, so it covers the escaped spellings too.
const AMBIGUOUS: &str = r"//|;|\\|/\.\.?(/|$)";

pub fn rules(table: &Table) -> Rules {
    let mut requests = OriginRequests::default();
    let templates: Vec<_> = table
        .rules
        .iter()
        .map(|rule| templates(rule, &mut requests))
        .collect();
    let mut rules = Vec::new();
    // Where no rule has a path, there is nothing to climb out of.
    let mut entries = table.hosts.iter().flat_map(|host| table.entries(host));
    if entries.any(|(_, matched)| !matched.path.is_everything()) {
        rules.push(cloudflared::Rule::against_climbing());
    }
    let ways_round = ambiguity::hosts_with_a_way_round(table);
    for (host, has_a_way_round) in table.hosts.iter().zip(ways_round) {
        if has_a_way_round {
            rules.push(against_ambiguous_paths(&host.hostname));
        }
        for entry in &host.entries {
            rules.push(under(&host.hostname, &templates[entry.rule][entry.matched]));
        }
        if host.unmatched == Unmatched::NotFound {
            rules.push(cloudflared::Rule::not_found(host.hostname.clone()));
        }
    }
    rules.push(cloudflared::Rule::not_found(Hostname::default()));
    rules
}

pub fn estimate(binding: &Binding) -> Size {
    let mut requests = OriginRequests::default();
    let templates = binding
        .rules
        .iter()
        .flat_map(|rule| templates(rule, &mut requests));
    let bare: Size = templates.map(|template| Size::of(&template)).sum();
    let under_one = |hostname: &Hostname| Size {
        bytes: bare.bytes + bare.rules * (r#""hostname":"","#.len() + hostname.as_str().len()),
        ..bare
    };
    binding.served_hostnames().map(under_one).sum()
}

/// The rule for each match, which lacks only its hostname.
fn templates(rule: &Rule, requests: &mut OriginRequests) -> Vec<cloudflared::Rule> {
    let pathless = destination(rule, requests);
    let templates = rule
        .matches
        .iter()
        .map(|matched| match path_pattern(&matched.path) {
            Ok(pattern) => cloudflared::Rule {
                path: pattern.into(),
                ..pathless.clone()
            },
            // No restricted match has such a path. If one did, no request could be told from its own.
            Err(_) => Arc::unwrap_or_clone(pathless.answering(500)),
        });
    templates.collect()
}

/// Has neither a hostname nor a path.
pub(super) fn destination(rule: &Rule, requests: &mut OriginRequests) -> cloudflared::Rule {
    let mut lowered = cloudflared::Rule {
        author: Some(rule.id.clone()),
        ..cloudflared::Rule::default()
    };
    match rule.backends().first().and_then(|it| it.origin.as_deref()) {
        Some(origin) if let Port::Number(port) = origin.port => {
            lowered.service = format!("{}://{}:{port}", origin.scheme_name(), origin.host).into();
            lowered.origin_request = requests.of(rule, origin);
        }
        _ => lowered.service = format!("http_status:{}", rule.action.failure().as_u16()).into(),
    }
    lowered
}

/// Only the last rule may have neither a hostname nor a path.
pub(super) fn under(hostname: &Hostname, template: &cloudflared::Rule) -> Arc<cloudflared::Rule> {
    let mut rule = cloudflared::Rule {
        hostname: hostname.clone(),
        ..template.clone()
    };
    if rule.is_catch_all() {
        rule.path = cloudflared::EVERY_PATH.into();
    }
    Arc::new(rule)
}

fn against_ambiguous_paths(hostname: &Hostname) -> Arc<cloudflared::Rule> {
    let requests = cloudflared::Rule {
        hostname: hostname.clone(),
        path: AMBIGUOUS.into(),
        ..cloudflared::Rule::default()
    };
    requests.answering(400)
}
