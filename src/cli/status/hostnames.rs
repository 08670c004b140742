//! Each hostname with its routes, their guards and its record.

use serde::Serialize;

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
            let mut own: Vec<HostnameRow> = Vec::new();
            let entries = table.entries(host);
            for (rule, matched) in entries.filter(|(rule, _)| !rule.is_https_redirect()) {
                let new = row(view, tunnel, &host.hostname, rule, &matched.path);
                let is_alike = |it: &&mut HostnameRow| it.key == new.key && it.guards == new.guards;
                match own.iter_mut().find(is_alike) {
                    Some(same) if same.paths.ends_with(&new.paths) => {}
                    Some(same) => same.paths.extend(new.paths),
                    None => own.push(new),
                }
            }
            rows.extend(own);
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
    let is_ours = tunnel.dns.iter().any(|it| it.names.contains_key(hostname));
    match view.stored_condition(route, ConditionType::DnsReady) {
        Some(ready) if ready.truth == Truth::True => "ready".to_owned(),
        Some(other) => other.reason,
        None if is_ours => "not reported".to_owned(),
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
            let deciding = Domain::deciding_privately(target, &view.translation.applications);
            let mut guards = vec!["an enrolled device".to_owned()];
            guards.extend(deciding.map(|(_, application)| guards::login(application)));
            rows.push(HostnameRow {
                key: route.key.clone(),
                hostname: target.to_string(),
                paths: Vec::new(),
                route: route.key.to_string(),
                guards,
                record: "private".to_owned(),
            });
        }
    }
    rows
}
