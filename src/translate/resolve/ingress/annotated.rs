//! What an Ingress's annotations ask of its backends, or why it cannot be served with them.

use std::str::FromStr;

use crate::api::{
    Meta, OUR_GROUP,
    finding::{Problem, Reason},
    ingress::annotations::{
        self, ACCESS_POLICY, Demand, NGINX_CANARY, NGINX_PROTOCOL, NGINX_SERVER_NAME,
        NGINX_SSL_REDIRECT, NGINX_VERIFY, ORIGIN_SETTINGS, STRRL_PREFIX,
    },
    origin::{OriginSettingsSpec, Scheme},
};

#[derive(Default)]
pub struct Annotated {
    pub origin: OriginSettingsSpec,
    pub needs_http2: bool,
}

impl Annotated {
    pub fn read(meta: &Meta) -> Result<Self, Problem> {
        let refusals: Vec<Problem> = meta
            .annotations
            .iter()
            .filter_map(|(key, value)| misspelt(key).or_else(|| refusal(key, value)))
            .collect();
        if let Some(problem) = Problem::merge(&refusals) {
            return Err(problem.within("It answers 500"));
        }
        let mut annotated = Self::default();
        annotated.read_nginx(meta)?;
        annotated.read_strrl(meta)?;
        Ok(annotated)
    }

    fn read_nginx(&mut self, meta: &Meta) -> Result<(), Problem> {
        let Some(protocol) = meta.annotation(NGINX_PROTOCOL) else {
            return Ok(());
        };
        (self.origin.scheme, self.needs_http2) = match &*protocol.to_ascii_uppercase() {
            "HTTP" | "AUTO_HTTP" => (Some(Scheme::Http), false),
            "HTTPS" => (Some(Scheme::Https), false),
            "GRPC" => (Some(Scheme::Http), true),
            "GRPCS" => (Some(Scheme::Https), true),
            _ => {
                return Err(
                    invalid(NGINX_PROTOCOL, protocol).cure("use HTTP, HTTPS, GRPC or GRPCS")
                );
            }
        };
        if self.origin.scheme == Some(Scheme::Https) {
            // As in ingress-nginx, the certificate is checked only on request.
            let verifies = switch(meta, NGINX_VERIFY)?.unwrap_or(false);
            self.origin.request.no_tls_verify = Some(!verifies);
            self.origin.request.origin_server_name =
                meta.annotation(NGINX_SERVER_NAME).map(str::to_owned);
        }
        Ok(())
    }

    fn read_strrl(&mut self, meta: &Meta) -> Result<(), Problem> {
        let key = |name: &str| format!("{STRRL_PREFIX}{name}");
        let text = |name: &str| meta.annotation(&key(name)).map(str::to_owned);
        let request = &mut self.origin.request;
        if let Some(scheme) = parsed(meta, &key("backend-protocol"))? {
            self.origin.scheme = Some(scheme);
            // That controller too checks a certificate only on request.
            request.no_tls_verify = (scheme == Scheme::Https).then_some(true);
        }
        let skips_check = switch(meta, &key("proxy-ssl-verify"))?.map(|verifies| !verifies);
        request.no_tls_verify = switch(meta, &key("no-tls-verify"))?
            .or(skips_check)
            .or(request.no_tls_verify);
        request.origin_server_name =
            text("origin-server-name").or(request.origin_server_name.take());
        request.http_host_header = text("http-host-header");
        request.connect_timeout = text("connect-timeout");
        request.tls_timeout = text("tls-timeout");
        request.tcp_keep_alive = text("tcp-keepalive");
        request.keep_alive_timeout = text("keepalive-timeout");
        request.keep_alive_connections = parsed(meta, &key("keepalive-connections"))?;
        request.no_happy_eyeballs = switch(meta, &key("no-happy-eyeballs"))?;
        request.disable_chunked_encoding = switch(meta, &key("disable-chunked-encoding"))?;
        request.http2_origin = switch(meta, &key("http2-origin"))?;
        Ok(())
    }
}

/// A canary has the same paths as its main Ingress, and relies on that one's login. It must not compete for them.
pub fn canary(meta: &Meta) -> Option<Problem> {
    let is_canary = !matches!(switch(meta, NGINX_CANARY), Ok(None | Some(false)));
    let cause = format!("annotation {NGINX_CANARY} asks for a share of another Ingress's requests");
    let problem = Problem::new(Reason::InvalidAnnotation, cause);
    is_canary.then(|| problem.cure("use one HTTPRoute with weighted backendRefs"))
}

/// `None` also for a value that is neither, which ingress-nginx passes over.
pub fn ssl_redirect(meta: &Meta) -> Option<bool> {
    switch(meta, NGINX_SSL_REDIRECT).ok()?
}

/// Whether ingress-nginx would read every path as a regular expression.
pub fn asks_for_patterns(meta: &Meta) -> bool {
    let mut demands = meta
        .annotations
        .iter()
        .filter_map(|(key, value)| annotations::demand(key, value));
    demands.any(|demand| matches!(demand, Demand::Rewrite | Demand::Regex))
}

/// One of ours that we do not know may have been meant as the login.
fn misspelt(key: &str) -> Option<Problem> {
    let is_unknown = key.starts_with(OUR_GROUP) && ![ORIGIN_SETTINGS, ACCESS_POLICY].contains(&key);
    is_unknown.then(|| {
        Problem::new(
            Reason::InvalidAnnotation,
            format!("annotation {key} is unknown"),
        )
        .cure(format!("use {ORIGIN_SETTINGS} or {ACCESS_POLICY}"))
    })
}

fn refusal(key: &str, value: &str) -> Option<Problem> {
    let (what, cure) = match annotations::demand(key, value)? {
        Demand::Login => (
            "a login",
            "replace it with an AccessPolicy, or with an HTTPRoute's ExternalAuth filter",
        ),
        Demand::AllowList => (
            "an address list",
            "replace it with a WAF rule in the Cloudflare zone",
        ),
        Demand::Snippet => (
            "settings that may hold a login",
            "replace it with an AccessPolicy or an HTTPRoute's filters",
        ),
        Demand::Rewrite => ("a rewrite", "use an HTTPRoute with a URLRewrite filter"),
        Demand::Regex => (
            "regular expressions",
            "use an HTTPRoute with a RegularExpression match",
        ),
    };
    let cause = format!("annotation {key} asks another controller for {what}");
    Some(Problem::new(Reason::InvalidAnnotation, cause).cure(cure))
}

fn switch(meta: &Meta, key: &str) -> Result<Option<bool>, Problem> {
    let read = |value: &str| match &*value.to_ascii_lowercase() {
        "on" | "true" => Ok(true),
        "off" | "false" => Ok(false),
        _ => Err(invalid(key, value).cure("write true or false")),
    };
    meta.annotation(key).map(read).transpose()
}

fn parsed<T: FromStr>(meta: &Meta, key: &str) -> Result<Option<T>, Problem> {
    let read = |value: &str| {
        value
            .parse()
            .map_err(|_| invalid(key, value).cure("mend or remove it"))
    };
    meta.annotation(key).map(read).transpose()
}

fn invalid(key: &str, value: &str) -> Problem {
    Problem::new(
        Reason::InvalidAnnotation,
        format!("annotation {key} is {value:?}"),
    )
}
