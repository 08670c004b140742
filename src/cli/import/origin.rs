//! From a rule's `service` and `originRequest` to a backend and its OriginSettings.

use std::net::IpAddr;

use serde_json::{Map, Value, json};

use crate::{
    api::{
        Kind, Name, files,
        origin::{OriginSettingsSpec, Scheme},
    },
    cloudflare::cloudflared::Rule,
    routing::{Breadth, Hostname},
    translate::Options,
};

const DURATIONS: [&str; 4] = [
    "connectTimeout",
    "tlsTimeout",
    "tcpKeepAlive",
    "keepAliveTimeout",
];
/// What cloudflared acts on, and an OriginSettings cannot say. `caPool` has a cure of its own.
const UNSUPPORTED: [&str; 3] = ["bastionMode", "proxyType", "ipRules"];
/// A name of two labels is a Service and its namespace, unless it ends in one of these.
const DOMAINS: [&str; 22] = [
    "lan",
    "local",
    "localdomain",
    "home",
    "internal",
    "intranet",
    "corp",
    "private",
    "box",
    "com",
    "net",
    "org",
    "io",
    "co",
    "me",
    "eu",
    "de",
    "fr",
    "nl",
    "uk",
    "us",
    "xyz",
];

pub enum Destination {
    Origin(Box<Origin>),
    Status(u16),
}

pub struct Origin {
    pub scheme: Scheme,
    /// As the config has it.
    pub host: String,
    pub port: u16,
    pub place: Place,
    /// The spec of an OriginSettings. Empty where none is needed.
    pub settings: Map<String, Value>,
}

pub enum Place {
    Service(Name),
    Address(IpAddr),
    /// A DNS name outside the cluster.
    Name,
}

impl Destination {
    /// A Service that is named without a namespace is in that of the `options`.
    pub fn read(rule: &Rule, options: &Options) -> Result<Self, String> {
        if let Some(code) = rule.service.strip_prefix("http_status:") {
            return code
                .parse()
                .map(Self::Status)
                .map_err(|_| "its status is not a number".to_owned());
        }
        let url = reqwest::Url::parse(&rule.service)
            .ok()
            .filter(|url| matches!(url.path(), "" | "/"));
        let Some((url, host)) = url.as_ref().and_then(|url| Some((url, url.host_str()?))) else {
            return Err(
                "its service is not a host and port that a Service can stand for".to_owned(),
            );
        };
        let (scheme, usual_port) = match url.scheme() {
            "http" | "ws" => (Scheme::Http, 80),
            "https" | "wss" => (Scheme::Https, 443),
            "ssh" => (Scheme::Ssh, 22),
            "tcp" => (Scheme::Tcp, 7864),
            "rdp" => (Scheme::Rdp, 3389),
            "smb" => (Scheme::Smb, 445),
            other => return Err(format!("the scheme {other} is not served")),
        };
        let takes_whole_host = rule.path.is_empty() && rule.hostname.breadth() == Breadth::Exact;
        if !matches!(scheme, Scheme::Http | Scheme::Https) && !takes_whole_host {
            return Err(format!(
                "a rule for {scheme} needs a hostname with no wildcard, and no path"
            ));
        }
        let host = host.trim_matches(['[', ']']);
        let mut origin = Origin {
            scheme,
            host: host.trim_end_matches('.').to_owned(),
            port: url.port().unwrap_or(usual_port),
            place: place(host, options)?,
            settings: Map::new(),
        };
        origin.settings = settings(rule, &origin)?;
        Ok(Self::Origin(origin.into()))
    }

    pub fn origin(&self) -> Option<&Origin> {
        match self {
            Self::Origin(origin) => Some(origin),
            Self::Status(_) => None,
        }
    }
}

fn place(written: &str, options: &Options) -> Result<Place, String> {
    let host = written.trim_end_matches('.');
    // With a final dot, the cluster's search domains are not tried.
    let is_relative = host == written;
    let is_cluster = |domain: &[&str]| {
        ["", "cluster.local", &options.cluster_domain].contains(&&*domain.join("."))
    };
    let own_machine = || {
        Err(format!(
            "{host} is the machine that cloudflared ran on; give its address on the network"
        ))
    };
    if let Ok(address) = host.parse::<IpAddr>() {
        let address = address.to_canonical();
        let is_link_local = match address {
            IpAddr::V4(address) => address.is_link_local(),
            IpAddr::V6(address) => address.is_unicast_link_local(),
        };
        return if address.is_loopback() || address.is_unspecified() || is_link_local {
            own_machine()
        } else {
            Ok(Place::Address(address))
        };
    }
    let labels: Vec<&str> = host.split('.').collect();
    match labels[..] {
        _ if !labels.iter().copied().all(Hostname::is_label) => Err(format!(
            "{host} is not a name that a Service can have or stand for"
        )),
        [.., "localhost"] | ["host", "docker", "internal"] => own_machine(),
        [name] if is_relative => Ok(Place::Service(Name::new(&options.namespace, name))),
        [name, namespace] if is_relative && !DOMAINS.contains(&namespace) => {
            Ok(Place::Service(Name::new(namespace, name)))
        }
        [name, namespace, "svc", ref domain @ ..] if is_cluster(domain) => {
            Ok(Place::Service(Name::new(namespace, name)))
        }
        _ => Ok(Place::Name),
    }
}

fn settings(rule: &Rule, origin: &Origin) -> Result<Map<String, Value>, String> {
    let mut written = json!({"spec": rule.origin_request.fields().cloned().unwrap_or_default()});
    files::normalise(&mut written, Kind::OriginSettings);
    let written = &mut written["spec"];
    for key in DURATIONS {
        if let Some(value) = written.get_mut(key) {
            *value = whole_seconds(value)
                .ok_or_else(|| format!("originRequest.{key} is not a whole number of seconds"))?
                .into();
        }
    }
    let verifies = origin.scheme == Scheme::Https && written["noTLSVerify"] != true;
    let is_set = |key: &str| rule.origin_request.significant().any(|(set, _)| set == key);
    if verifies && is_set("caPool") {
        return Err(
            "caPool names a file; put the CA in a ConfigMap, with a BackendTLSPolicy".to_owned(),
        );
    }
    if let Some(key) = UNSUPPORTED.into_iter().find(|key| is_set(key)) {
        return Err(format!("originRequest.{key} is not supported"));
    }
    let environment = written["access"]["environment"].as_str();
    if environment.is_some_and(|it| !it.is_empty()) {
        return Err("originRequest.access.environment is not supported".to_owned());
    }
    let mut spec: OriginSettingsSpec = serde_json::from_value(written.take())
        .map_err(|error| format!("originRequest is not valid: {error}"))?;
    // To cloudflared, a check that does not say `required` is off.
    spec.request
        .access
        .take_if(|access| access.required != Some(true));
    spec.scheme = (origin.scheme != Scheme::Http || origin.port == 443).then_some(origin.scheme);
    // The certificate was checked against the name in the URL, which is about to change.
    let keeps_name = matches!(origin.place, Place::Name) || origin.host.contains(".svc.");
    let server_name = &mut spec.request.origin_server_name;
    if verifies && !keeps_name && server_name.as_deref().is_none_or(str::is_empty) {
        *server_name = Some(origin.host.clone());
    }
    let mut fields = json!(spec).as_object().cloned().unwrap_or_default();
    fields.retain(|_, value| !value.is_null());
    Ok(fields)
}

/// A file has durations such as `1m30s`, and a remote config has seconds.
fn whole_seconds(value: &Value) -> Option<String> {
    let seconds = match value {
        Value::String(text) => humantime::parse_duration(text)
            .ok()
            .filter(|it| it.subsec_nanos() == 0)?
            .as_secs(),
        other => other.as_u64()?,
    };
    // The CRD takes six digits.
    (seconds < 1_000_000).then(|| format!("{seconds}s"))
}
