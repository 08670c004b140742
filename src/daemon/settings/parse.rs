//! The forms that settings take. Each error says what would be right.

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs},
    time::Duration,
};

use tracing::Level;

use crate::{process::telemetry::logs::Format, routing::Hostname};

/// Keeps sums of instants and durations far from overflow.
const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);

/// The text itself, if it has the form.
fn check(text: &str, is_valid: bool, form: &str) -> Result<String, String> {
    expect(is_valid.then(|| text.to_owned()), form)
}

fn expect<T>(value: Option<T>, form: &str) -> Result<T, String> {
    value.ok_or_else(|| format!("use {form}"))
}

pub fn switch(text: &str) -> Result<bool, String> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "1" => Ok(true),
        "false" | "0" => Ok(false),
        _ => expect(None, "true or false"),
    }
}

pub fn count(text: &str) -> Result<usize, String> {
    let count = text.parse().ok().filter(|count| *count > 0);
    expect(count, "a whole number above 0")
}

pub fn burst(text: &str) -> Result<u32, String> {
    let calls = text.parse().ok().filter(|it| (1..=1_000_000).contains(it));
    expect(calls, "a whole number from 1 to 1000000")
}

pub fn duration(text: &str) -> Result<Duration, String> {
    let duration = humantime::parse_duration(text).ok();
    let form = "a duration such as 250ms, 30s or 5m, up to a year";
    expect(duration.filter(|it| *it <= LONGEST), form)
}

pub fn interval(text: &str) -> Result<Duration, String> {
    let interval = Some(duration(text)?).filter(|it| !it.is_zero());
    expect(interval, "a duration above 0")
}

/// Calls a second, as the time between two.
pub fn rate(text: &str) -> Result<Duration, String> {
    let rate = text.parse::<f64>().ok();
    let rate = rate.filter(|rate| rate.is_finite() && *rate >= 0.001);
    let interval = rate.map(|rate| Duration::from_secs_f64(rate.recip()));
    expect(interval, "a number of calls a second, 0.001 or more")
}

pub fn dns_label(text: &str) -> Result<String, String> {
    let form = "up to 63 lower-case letters, digits and hyphens";
    check(text, Hostname::is_label(text), form)
}

pub fn dns_name(text: &str) -> Result<String, String> {
    let is_name = text.len() <= 253
        && text
            .bytes()
            .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.'));
    let form = "a Kubernetes name: lower-case letters, digits, hyphens and dots";
    check(text, is_name, form)
}

pub fn dns_names(text: &str) -> Result<Vec<String>, String> {
    let names = text.split(',').map(str::trim);
    names
        .filter(|name| !name.is_empty())
        .map(dns_name)
        .collect()
}

pub fn image(text: &str) -> Result<String, String> {
    let is_reference = text.bytes().all(|byte| byte.is_ascii_graphic());
    let form = "an image such as registry.example.com/tunnelgate:1.0";
    check(text, is_reference, form)
}

pub fn domain(text: &str) -> Result<String, String> {
    let name = text.trim_end_matches('.').to_ascii_lowercase();
    let is_name = name.split('.').all(Hostname::is_label);
    check(&name, is_name, "a DNS name such as cluster.local")
}

/// The cluster domain that a pod's `resolv.conf` searches.
pub fn domain_in(resolv_conf: &str) -> Option<String> {
    let mut searched = resolv_conf
        .lines()
        .filter_map(|line| line.trim().strip_prefix("search"))
        .flat_map(str::split_whitespace);
    // A namespace that is itself called `svc` comes first, and looks the same.
    let last = searched.rfind(|name| name.starts_with("svc."))?;
    domain(last.strip_prefix("svc.")?).ok()
}

pub fn controller_name(text: &str) -> Result<String, String> {
    let is_plain = |path: &str| {
        !path.is_empty()
            && path
                .bytes()
                .all(|it| it.is_ascii_alphanumeric() || b"/-._~%".contains(&it))
    };
    let is_name = text
        .split_once('/')
        .is_some_and(|(host, path)| host.split('.').all(Hostname::is_label) && is_plain(path));
    let form = "a domain and a path, such as tunnelgate.dev/controller";
    check(text, is_name, form)
}

/// `:port` stands for all interfaces: both IP versions where the machine has them, else IPv4.
pub fn listen_address(text: &str) -> Result<Vec<SocketAddr>, String> {
    let addresses = match text.strip_prefix(':').map(str::parse::<u16>) {
        Some(port) => port.ok().map(|port| {
            vec![
                (Ipv6Addr::UNSPECIFIED, port).into(),
                (Ipv4Addr::UNSPECIFIED, port).into(),
            ]
        }),
        None => text.to_socket_addrs().ok().map(Iterator::collect),
    };
    expect(addresses, "an address such as :8080 or 127.0.0.1:8080")
}

pub fn base_url(text: &str) -> Result<String, String> {
    let url = reqwest::Url::parse(text).ok().filter(|url| {
        matches!(url.scheme(), "http" | "https")
            && url.query().is_none()
            && url.fragment().is_none()
    });
    expect(url.map(String::from), "an http or https URL")
}

pub fn log_level(text: &str) -> Result<Level, String> {
    expect(text.parse().ok(), "error, warn, info, debug or trace")
}

pub fn log_format(text: &str) -> Result<Format, String> {
    match text.to_ascii_lowercase().as_str() {
        "json" => Ok(Format::Json),
        "text" => Ok(Format::Text),
        _ => expect(None, "json or text"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cluster_domain_comes_from_the_search_list() {
        assert_eq!(
            domain_in("nameserver 10.0.0.10\nsearch svc.svc.corp.k8s svc.corp.k8s corp.k8s\n")
                .unwrap(),
            "corp.k8s"
        );
        assert_eq!(domain_in("search home.arpa\n"), None);
    }
}
