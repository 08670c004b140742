//! The annotations of STRRL's Cloudflare Tunnel Ingress controller.

use std::str::FromStr;

use crate::{
    api::{
        Meta,
        ingress::annotations::STRRL_PREFIX,
        origin::{OriginSettingsSpec, Scheme},
    },
    translate::resolve::nginx::{self, Fault, catalogue::Stake},
};

/// Those that [`read`] knows.
const SERVED: [&str; 13] = [
    "backend-protocol",
    "proxy-ssl-verify",
    "no-tls-verify",
    "origin-server-name",
    "http-host-header",
    "connect-timeout",
    "tls-timeout",
    "tcp-keepalive",
    "keepalive-timeout",
    "keepalive-connections",
    "no-happy-eyeballs",
    "disable-chunked-encoding",
    "http2-origin",
];

pub fn is_served(key: &str) -> bool {
    key.strip_prefix(STRRL_PREFIX)
        .is_some_and(|name| SERVED.contains(&name))
}

pub fn disables_dns(key: &str, value: &str) -> bool {
    key.strip_prefix(STRRL_PREFIX) == Some("disable-dns-management")
        && nginx::switch(value) != Ok(false)
}

pub fn read(meta: &Meta, origin: &mut OriginSettingsSpec) -> Result<(), Fault> {
    let text = |name| value(meta, name, |it| Ok(it.to_owned()));
    let switch = |name| value(meta, name, nginx::switch);
    let request = &mut origin.request;
    if let Some(scheme) = value(meta, "backend-protocol", parsed)? {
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
    request.keep_alive_connections = value(meta, "keepalive-connections", parsed)?;
    request.no_happy_eyeballs = switch("no-happy-eyeballs")?;
    request.disable_chunked_encoding = switch("disable-chunked-encoding")?;
    request.http2_origin = switch("http2-origin")?;
    Ok(())
}

fn value<T>(
    meta: &Meta,
    name: &str,
    parse: impl Fn(&str) -> Result<T, String>,
) -> Result<Option<T>, Fault> {
    let mut all = meta.annotations.iter();
    let Some((key, text)) = all.find(|(key, _)| key.strip_prefix(STRRL_PREFIX) == Some(name))
    else {
        return Ok(None);
    };
    parse(text).map(Some).map_err(|cause| Fault {
        annotation: key.clone(),
        stake: Stake::Ingress,
        cause,
    })
}

fn parsed<T: FromStr>(text: &str) -> Result<T, String> {
    text.parse()
        .map_err(|_| format!("it is {text:?}; mend or remove it"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use testbed::objects::object;

    use super::*;
    use crate::api::files::Manifests;

    #[test]
    fn each_that_is_called_served_is_read() {
        for name in SERVED {
            let annotations = json!({format!("{STRRL_PREFIX}{name}"): "odd"});
            let mut files = Manifests::default();
            let ingress = object(
                "Ingress",
                "web",
                json!({"metadata": {"annotations": annotations}}),
            );
            files.imply([ingress]).unwrap();
            let meta = &files.snapshot.ingresses.values().next().unwrap().meta;
            let mut origin = OriginSettingsSpec::default();
            let is_refused = read(meta, &mut origin).is_err();
            assert!(
                is_refused || origin != OriginSettingsSpec::default(),
                "{name}"
            );
        }
    }
}
