//! The request that is asked about.

use std::sync::Arc;

use anyhow::{Context, ensure};
use http::{HeaderMap, HeaderName, HeaderValue, Method, header::HOST};
use idna::AsciiDenyList;
use percent_encoding::percent_decode_str;

use crate::{
    cloudflare::cloudflared::{self, Rule, Undecided},
    routing::{Hostname, Scheme},
};

/// A request as cloudflared sees it.
pub struct Request {
    pub scheme: Scheme,
    pub host: Hostname,
    pub port: Option<u16>,
    /// Percent-decoded, and not cleaned of `..`.
    pub path: String,
    pub query: String,
    pub method: Method,
    pub headers: HeaderMap,
    /// The path as it stands in the URL.
    pub sent: String,
}

impl Request {
    pub fn parse(url: &str, method: &Method, headers: &[String]) -> anyhow::Result<Self> {
        let (scheme, rest) = url
            .split_once("://")
            .filter(|(scheme, _)| !scheme.contains('/'))
            .unwrap_or(("https", url));
        let rest = rest.split('#').next().unwrap_or_default();
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        let host = host_of(authority).with_context(|| {
            format!("{url:?} has no hostname; give a URL such as https://shop.example.com/cart")
        })?;
        let sent = format!("/{path}");
        let is_plain = ["http", "ws"]
            .iter()
            .any(|plain| scheme.eq_ignore_ascii_case(plain));
        Ok(Self {
            scheme: if is_plain {
                Scheme::Http
            } else {
                Scheme::Https
            },
            host,
            port: authority
                .rsplit_once(':')
                .and_then(|(_, port)| port.parse().ok()),
            path: percent_decode_str(&sent).decode_utf8_lossy().into_owned(),
            query: query.to_owned(),
            method: method.clone(),
            headers: headers
                .iter()
                .map(|line| header(line))
                .collect::<anyhow::Result<_>>()?,
            sent,
        })
    }

    pub fn first_match<'a>(
        &self,
        rules: &'a [Arc<Rule>],
    ) -> Result<Option<&'a Arc<Rule>>, Undecided> {
        cloudflared::first_match(rules, &self.host, &self.path)
    }
}

fn header(line: &str) -> anyhow::Result<(HeaderName, HeaderValue)> {
    let parsed = line.split_once(':').and_then(|(name, value)| {
        Some((
            HeaderName::try_from(name).ok()?,
            HeaderValue::try_from(value.trim()).ok()?,
        ))
    });
    let (name, value) =
        parsed.with_context(|| format!("{line:?} is not a header; write -H 'Name: value'"))?;
    ensure!(
        name != HOST,
        "-H cannot set Host; put the hostname in the URL"
    );
    Ok((name, value))
}

/// The host in lower-case ASCII, without user info or port.
fn host_of(authority: &str) -> Option<Hostname> {
    // Under `https`, a name that ends in a number would be read as an IPv4 address.
    let url = reqwest::Url::parse(&format!("opaque://{authority}")).ok()?;
    let host = url.host_str()?;
    if host.starts_with('[') {
        return Some(Hostname::lenient(host));
    }
    let decoded: Vec<u8> = percent_decode_str(host).collect();
    let name = idna::domain_to_ascii_cow(&decoded, AsciiDenyList::URL).ok()?;
    (!name.is_empty() && !name.contains('*')).then(|| Hostname::lenient(&name))
}
