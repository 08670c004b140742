//! All of one Ingress's annotations: ours, ingress-nginx's, and those of other controllers.

use std::str::FromStr;

use crate::{
    api::{
        Meta, OUR_GROUP,
        ingress::annotations::{
            self, ACCESS_POLICY, Demand, NGINX_PREFIX, ORIGIN_SETTINGS, STRRL_PREFIX,
            TRAFFIC_POLICY,
        },
        origin::{OriginSettingsSpec, Scheme},
    },
    translate::resolve::nginx::{
        self, Annotated, Fault, Reader,
        catalogue::{self, Stake},
    },
};

pub const OURS: [&str; 3] = [ORIGIN_SETTINGS, ACCESS_POLICY, TRAFFIC_POLICY];

pub struct Reading {
    pub annotated: Annotated,
    pub faults: Vec<Fault>,
}

impl Reading {
    pub fn of(meta: &Meta) -> Self {
        let mut reader = Reader::new(meta);
        let mut annotated = nginx::read(&mut reader);
        let mut faults = reader.faults;
        faults.extend(read_strrl(meta, &mut annotated.origin).err());
        for (key, value) in &meta.annotations {
            faults.extend(foreign(key, value));
        }
        faults.sort_by_key(|fault| std::cmp::Reverse(fault.stake));
        Self { annotated, faults }
    }

    /// What answers 500.
    pub fn stake(&self) -> Stake {
        self.faults
            .first()
            .map_or(Stake::Nothing, |fault| fault.stake)
    }
}

fn foreign(key: &str, value: &str) -> Option<Fault> {
    let fault = |stake, cause: String| {
        Some(Fault {
            annotation: key.to_owned(),
            stake,
            cause,
        })
    };
    // One of ours that we do not know may have been meant as the login.
    if key.starts_with(OUR_GROUP) && !OURS.contains(&key) {
        let cause = format!("it is unknown; use one of {}", OURS.join(", "));
        return fault(Stake::Ingress, cause);
    }
    let of_nginx = key.strip_prefix(NGINX_PREFIX);
    if of_nginx.and_then(catalogue::find).is_some() || key.starts_with(STRRL_PREFIX) {
        return None;
    }
    let replace = |stake, what: &str, cure: &str| {
        let cause = format!("it asks another controller for {what}; replace it with {cure}");
        fault(stake, cause)
    };
    let policies = "an AccessPolicy or a TrafficPolicy";
    let snippet = "settings that may hold a login";
    match annotations::demand(key, value)? {
        Demand::Login => replace(Stake::Ingress, "a login", policies),
        Demand::AllowList => replace(Stake::Ingress, "an address list", "a TrafficPolicy"),
        Demand::Snippet if key.ends_with("/server-snippets") => {
            replace(Stake::Host, snippet, "a TrafficPolicy")
        }
        Demand::Snippet => replace(Stake::Ingress, snippet, policies),
        Demand::Rewrite => replace(
            Stake::Ingress,
            "a rewrite",
            "an HTTPRoute's URLRewrite filter",
        ),
        Demand::Regex => replace(
            Stake::Ingress,
            "regular expressions",
            "an HTTPRoute's RegularExpression match",
        ),
        // ingress-nginx itself passes over what it does not know.
        Demand::Refinement if of_nginx.is_some() => None,
        Demand::Refinement => replace(
            Stake::Nothing,
            "other answers than the backend's",
            "an HTTPRoute's filters",
        ),
    }
}

fn read_strrl(meta: &Meta, origin: &mut OriginSettingsSpec) -> Result<(), Fault> {
    let text = |name| strrl(meta, name, |it| Ok(it.to_owned()));
    let switch = |name| strrl(meta, name, nginx::switch);
    let request = &mut origin.request;
    if let Some(scheme) = strrl(meta, "backend-protocol", parsed)? {
        origin.scheme = Some(scheme);
        // That controller too checks a certificate only on request.
        request.no_tls_verify = (scheme == Scheme::Https).then_some(true);
    }
    let skips_check = switch("proxy-ssl-verify")?.map(|verifies| !verifies);
    request.no_tls_verify = switch("no-tls-verify")?
        .or(skips_check)
        .or(request.no_tls_verify);
    request.origin_server_name = text("origin-server-name")?.or(request.origin_server_name.take());
    request.http_host_header = text("http-host-header")?.or(request.http_host_header.take());
    request.connect_timeout = text("connect-timeout")?.or(request.connect_timeout.take());
    request.tls_timeout = text("tls-timeout")?;
    request.tcp_keep_alive = text("tcp-keepalive")?;
    request.keep_alive_timeout = text("keepalive-timeout")?;
    request.keep_alive_connections = strrl(meta, "keepalive-connections", parsed)?;
    request.no_happy_eyeballs = switch("no-happy-eyeballs")?;
    request.disable_chunked_encoding = switch("disable-chunked-encoding")?;
    request.http2_origin = switch("http2-origin")?;
    Ok(())
}

fn strrl<T>(
    meta: &Meta,
    name: &str,
    parse: impl Fn(&str) -> Result<T, String>,
) -> Result<Option<T>, Fault> {
    let mut all = meta.annotations.iter();
    let Some((key, value)) = all.find(|(key, _)| key.strip_prefix(STRRL_PREFIX) == Some(name))
    else {
        return Ok(None);
    };
    parse(value).map(Some).map_err(|cause| Fault {
        annotation: key.clone(),
        stake: Stake::Ingress,
        cause,
    })
}

fn parsed<T: FromStr>(text: &str) -> Result<T, String> {
    text.parse()
        .map_err(|_| format!("it is {text:?}; mend or remove it"))
}
