//! A request, put to one tunnel's table.

use std::borrow::Cow;

use http::StatusCode;

use super::request::Request;
use crate::{
    cli::table::Handling,
    routing::{self, Found, Hostname, Matcher, RuleId, Scheme, Table},
    translate::Tunnel,
};

pub struct Trial<'a> {
    asked: &'a Request,
    /// As whatever picks the rule reads it: the proxy, or else cloudflared.
    path: Cow<'a, str>,
    is_proxied: bool,
    matcher: Matcher,
}

impl<'a> Trial<'a> {
    pub fn new(asked: &'a Request, tunnel: &Tunnel) -> Self {
        let rules = &tunnel.desired.rules;
        let is_proxied = matches!(asked.first_match(rules), Ok(Some(rule)) if rule.is_to_proxy());
        Self {
            asked,
            path: if is_proxied {
                Cow::from(&asked.path)
            } else {
                asked.path_under(rules)
            },
            is_proxied,
            matcher: Matcher::new(tunnel.table.clone()),
        }
    }

    pub fn host(&self) -> &Hostname {
        &self.asked.host
    }

    pub fn request(&self) -> routing::Request<'_> {
        routing::Request {
            // cloudflared serves both schemes alike.
            scheme: if self.is_proxied {
                self.asked.scheme
            } else {
                Scheme::Https
            },
            host: self.asked.host.as_str(),
            path: &self.path,
            query: &self.asked.query,
            method: self.asked.method.as_str(),
            headers: &self.asked.headers,
        }
    }

    pub fn winner(&self) -> Option<Found<'_>> {
        self.matcher.find(&self.request())
    }

    /// What the proxy does with the request, if that passes it.
    pub fn handling(&self) -> Option<Handling> {
        let is_refused = routing::is_ambiguous(&self.asked.sent)
            && self
                .matcher
                .guards_differ(self.asked.scheme, self.host().as_str());
        self.is_proxied.then(|| match self.winner() {
            _ if is_refused => Handling::answer(StatusCode::BAD_REQUEST),
            Some(found) => Handling::of(found.rule),
            None => Handling::answer(StatusCode::NOT_FOUND),
        })
    }

    /// The hostnames under which the table that serves the request has a rule.
    pub fn hostnames_of(&self, rule: &RuleId) -> Vec<&Hostname> {
        hostnames_of(self.table_for(self.request().scheme), rule, self.host())
    }

    /// The scheme that a rule is kept for, if that is not the request's.
    pub fn other_scheme_of(&self, rule: &RuleId) -> Option<Scheme> {
        let has = |scheme| !hostnames_of(self.table_for(scheme), rule, self.host()).is_empty();
        let schemes = [Scheme::Http, Scheme::Https].into_iter();
        schemes
            .filter(|_| !has(self.request().scheme))
            .find(|scheme| has(*scheme))
    }

    fn table_for(&self, scheme: Scheme) -> &Table {
        let table = self.matcher.table();
        match &table.over_http {
            Some(over_http)
                if scheme == Scheme::Http
                    && over_http
                        .hostnames
                        .iter()
                        .any(|name| name.covers(self.host())) =>
            {
                &over_http.table
            }
            _ => table,
        }
    }
}

/// Those that cover `host`.
fn hostnames_of<'t>(table: &'t Table, rule: &RuleId, host: &Hostname) -> Vec<&'t Hostname> {
    let is_own = |entry: &routing::Entry| table.get(*entry).is_some_and(|(it, _)| it.id == *rule);
    let hosts = table
        .hosts
        .iter()
        .filter(|it| it.hostname.covers(host) && it.entries.iter().any(is_own));
    hosts.map(|it| &it.hostname).collect()
}
