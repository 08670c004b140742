//! Each hostname with its routes, their guards and its record.

use serde::Serialize;

use super::problems::stored_conditions;
use crate::{
    api::{
        Key, Kind, Name,
        finding::{ConditionType, Truth, list},
    },
    cli::{guards, view::View},
    routing::{Hostname, PathMatch, RouteKind, Rule, RuleId},
    translate::{PrivateState, Tunnel, logins::Domain},
};

/// The paths of one route under one hostname that have the same guards.
#[derive(Serialize)]
pub struct HostnameRow {
    #[serde(skip)]
    pub key: Key,
    hostname: String,
    paths: Vec<String>,
    route: String,
    /// In the order that a request meets them. Empty for none.
    guards: Vec<String>,
    record: String,
}

impl HostnameRow {
    pub const HEADINGS: [&str; 5] = ["HOSTNAME", "PATHS", "ROUTE", "RECORD", "GUARD"];

    /// `no_guard` is what to say of an empty list.
    pub fn cells(&self, no_guard: &str) -> [String; 5] {
        let guards = match &self.guards[..] {
            [] => no_guard.to_owned(),
            all => all.join("; then "),
        };
        [
            self.hostname.clone(),
            list(&self.paths, " "),
            self.route.clone(),
            self.record.clone(),
            guards,
        ]
    }
}

pub fn find(view: &View) -> Vec<HostnameRow> {
    let mut rows = Vec::new();
    for tunnel in &view.translation.tunnels {
        let table = &tunnel.desired.table;
        for host in &table.hosts {
            let first = rows.len();
            for (rule, matched) in table
                .entries(host)
                .filter(|(rule, _)| !rule.is_https_redirect())
            {
                let new = row(view, tunnel, &host.hostname, rule, &matched.path);
                match rows[first..]
                    .iter_mut()
                    .find(|it: &&mut HostnameRow| (&it.key, &it.guards) == (&new.key, &new.guards))
                {
                    Some(same) if same.paths.ends_with(&new.paths) => {}
                    Some(same) => same.paths.extend(new.paths),
                    None => rows.push(new),
                }
            }
        }
    }
    rows.sort_by(|one, other| one.hostname.cmp(&other.hostname));
    rows.extend(private_rows(view));
    rows
}

fn row(
    view: &View,
    tunnel: &Tunnel,
    hostname: &Hostname,
    rule: &Rule,
    path: &PathMatch,
) -> HostnameRow {
    let (prefix, shown) = match path {
        PathMatch::Prefix(prefix) if !prefix.is_empty() => (&**prefix, prefix.to_string()),
        PathMatch::Exact(path) => (&**path, format!("={path}")),
        PathMatch::Expression(expression) => ("", format!("~{}", expression.as_str())),
        PathMatch::Call(_) => ("", "gRPC".to_owned()),
        PathMatch::Prefix(_) | PathMatch::WholeHost | PathMatch::Otherwise => ("", "/".to_owned()),
    };
    let key = key_of(&rule.id);
    HostnameRow {
        hostname: hostname.to_string(),
        paths: vec![shown],
        route: key.to_string(),
        guards: guards::on_the_way(&view.translation, hostname, prefix, Some(rule)),
        record: record(view, tunnel, hostname, &key),
        key,
    }
}

fn key_of(rule: &RuleId) -> Key {
    let kind = match rule.kind {
        RouteKind::Http => Kind::HttpRoute,
        RouteKind::Grpc => Kind::GrpcRoute,
        RouteKind::Ingress => Kind::Ingress,
    };
    Key::new(kind, &Name::of(&rule.route))
}

/// A route has one condition for all its hostnames.
fn record(view: &View, tunnel: &Tunnel, hostname: &Hostname, route: &Key) -> String {
    let conditions = stored_conditions(view, route);
    match conditions
        .into_iter()
        .find(|it| it.kind == ConditionType::DnsReady)
    {
        Some(ready) if ready.truth == Truth::True => "ready".to_owned(),
        Some(other) => other.reason,
        None if tunnel
            .dns
            .as_ref()
            .is_some_and(|it| it.names.contains_key(hostname)) =>
        {
            "not reported".to_owned()
        }
        None => "not ours".to_owned(),
    }
}

fn private_rows(view: &View) -> Vec<HostnameRow> {
    let mut rows = Vec::new();
    for route in &view.translation.private_routes {
        let PrivateState::Routed { targets, .. } = &route.state else {
            continue;
        };
        for target in targets {
            let application = Domain::deciding_privately(target, &view.translation.applications)
                .map(|(_, it)| it);
            let login = application.map(|it| {
                format!(
                    "a login for {} (AccessPolicy {})",
                    it.terms, it.terms.policy
                )
            });
            rows.push(HostnameRow {
                key: route.key.clone(),
                hostname: target.to_string(),
                paths: Vec::new(),
                route: route.key.to_string(),
                guards: ["an enrolled device".to_owned()]
                    .into_iter()
                    .chain(login)
                    .collect(),
                record: "private".to_owned(),
            });
        }
    }
    rows
}
