//! A request, put to one tunnel's table.

use http::StatusCode;

use super::request::Request;
use crate::{
    cli::table::Handling,
    routing::{self, Found, Hostname, Matcher, RuleId, Scheme, Table, Verdict},
    translate::Tunnel,
};

pub struct Trial<'a> {
    asked: &'a Request,
    is_proxied: bool,
    matcher: Matcher,
}

impl<'a> Trial<'a> {
    pub fn new(asked: &'a Request, tunnel: &Tunnel) -> Self {
        let rules = &tunnel.desired.rules;
        let is_proxied = matches!(asked.first_match(rules), Ok(Some(rule)) if rule.is_to_proxy());
        Self {
            asked,
            is_proxied,
            matcher: Matcher::new(tunnel.desired.table.clone()),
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
            port: self.asked.port,
            path: &self.asked.path,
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
        if !self.is_proxied {
            return None;
        }
        let verdict = self.matcher.judge(&self.request(), &self.asked.sent);
        Some(match verdict {
            Verdict::Serve(found) => Handling::of(found.rule),
            Verdict::RedirectToHttps => Handling::answer(StatusCode::PERMANENT_REDIRECT),
            Verdict::AmbiguousPath => Handling::answer(StatusCode::BAD_REQUEST),
            Verdict::NotFound => Handling::answer(StatusCode::NOT_FOUND),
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
        self.matcher.table_for(&routing::Request {
            scheme,
            ..self.request()
        })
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
