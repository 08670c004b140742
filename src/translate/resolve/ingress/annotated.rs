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
        faults.extend(
            meta.annotations
                .iter()
                .filter_map(|(key, value)| foreign(key, value)),
        );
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
        return fault(
            Stake::Ingress,
            format!("it is unknown; use one of {}", OURS.join(", ")),
        );
    }
    let of_nginx = key.strip_prefix(NGINX_PREFIX);
    if of_nginx.and_then(catalogue::find).is_some() || key.starts_with(STRRL_PREFIX) {
        return None;
    }
    let (stake, what, cure) = match annotations::demand(key, value)? {
        Demand::Login => (
            Stake::Ingress,
            "a login",
            "an AccessPolicy or a TrafficPolicy",
        ),
        Demand::AllowList => (Stake::Ingress, "an address list", "a TrafficPolicy"),
        Demand::Snippet if key.ends_with("/server-snippets") => (
            Stake::Host,
            "settings that may hold a login",
            "a TrafficPolicy",
        ),
        Demand::Snippet => (
            Stake::Ingress,
            "settings that may hold a login",
            "an AccessPolicy or a TrafficPolicy",
        ),
        Demand::Rewrite => (
            Stake::Ingress,
            "a rewrite",
            "an HTTPRoute's URLRewrite filter",
        ),
        Demand::Regex => (
            Stake::Ingress,
            "regular expressions",
            "an HTTPRoute's RegularExpression match",
        ),
        // ingress-nginx itself passes over what it does not know.
        Demand::Refinement if of_nginx.is_some() => return None,
        Demand::Refinement => (
            Stake::Nothing,
            "other answers than the backend's",
            "an HTTPRoute's filters",
        ),
    };
    fault(
        stake,
        format!("it asks another controller for {what}; replace it with {cure}"),
    )
}

fn read_strrl(meta: &Meta, origin: &mut OriginSettingsSpec) -> Result<(), Fault> {
    let text = |name| Strrl(meta).get(name, |it| Ok(it.to_owned()));
    let switch = |name| Strrl(meta).get(name, nginx::switch);
    let request = &mut origin.request;
    if let Some(scheme) = Strrl(meta).parsed("backend-protocol")? {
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
    request.keep_alive_connections = Strrl(meta).parsed("keepalive-connections")?;
    request.no_happy_eyeballs = switch("no-happy-eyeballs")?;
    request.disable_chunked_encoding = switch("disable-chunked-encoding")?;
    request.http2_origin = switch("http2-origin")?;
    Ok(())
}

struct Strrl<'a>(&'a Meta);

impl Strrl<'_> {
    fn get<T>(
        &self,
        name: &str,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Option<T>, Fault> {
        let mut all = self.0.annotations.iter();
        let found = all.find(|(key, _)| key.strip_prefix(STRRL_PREFIX) == Some(name));
        let read = |(key, value): (&String, &String)| {
            parse(value).map_err(|cause| Fault {
                annotation: key.clone(),
                stake: Stake::Ingress,
                cause,
            })
        };
        found.map(read).transpose()
    }

    fn parsed<T: FromStr>(&self, name: &str) -> Result<Option<T>, Fault> {
        self.get(name, |text| {
            text.parse()
                .map_err(|_| format!("it is {text:?}; mend or remove it"))
        })
    }
}
