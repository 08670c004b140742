//! Looks at each hop between a visitor and the backend: the DNS record, the remote rule, a connector and an endpoint.

use k8s_openapi::api::discovery::v1::{Endpoint, EndpointSlice};
use kube::{Api, Client, api::ListParams};
use serde_json::{Value, json};

use super::{request::Request, trial::Trial};
use crate::{
    api::{endpoints::SERVICE_LABEL, identity::TunnelId},
    cli::{finding::Finding, live},
    cloudflare::{Config, Error, Record, Session, Zone, ZoneIndex, cloudflared::Rule},
    cluster::request,
    routing::{Hostname, Matcher},
    translate::{DnsGoal, Tunnel},
};

const NOT_YET: &str = "it does not exist yet; see the Gateway's status";

/// What a probe has found. One that could not look has an error in its place.
enum Sighting {
    Sound(String),
    Faulty(String),
}

pub struct Probed {
    pub findings: Vec<Finding>,
    /// The tunnel's own, if it has one.
    pub origin_request: Option<Value>,
}

pub async fn run(
    client: &Client,
    session: Result<Session, String>,
    tunnel: &Tunnel,
    request: &Request,
    rule: &Rule,
) -> Probed {
    let mut origin_request = None;
    let mut findings = match (session, tunnel.key.id()) {
        (Ok(session), Some(id)) => match session.tunnel(id).await {
            Ok(_) => {
                let config = session.config(id).await.map_err(|error| error.to_string());
                if let Ok(config) = &config {
                    origin_request = config.origin_request().fields().map(|it| json!(it));
                }
                let record = record(&session, id, &request.host, tunnel.dns.as_ref()).await;
                let remote_rule = config.and_then(|it| remote_rule(&it, request, rule));
                vec![
                    finding("DNS record", record),
                    finding("remote rule", remote_rule),
                    finding("connector", connector(&session, id).await),
                ]
            }
            Err(error) if error.means_no_tunnel() => vec![Finding::failed("tunnel", error)],
            Err(error) => vec![Finding::warning("Cloudflare", error)],
        },
        (Ok(_), None) => vec![Finding::failed("tunnel", NOT_YET)],
        (Err(why), _) => vec![Finding::warning("Cloudflare", why)],
    };
    let trial = Trial::new(request, tunnel);
    let origins = match trial.handling() {
        Some(handling) => {
            let stored = proxy_table(client, tunnel, &trial).await;
            findings.push(finding("proxy table", stored));
            let backends = handling.backends.into_iter();
            backends.filter_map(|backend| backend.origin).collect()
        }
        None => vec![rule.service.to_string()],
    };
    for (name, namespace) in origins.iter().filter_map(|origin| service_of(origin)) {
        findings.push(finding("endpoint", endpoint(client, namespace, name).await));
    }
    Probed {
        findings,
        origin_request,
    }
}

fn finding(check: &'static str, looked: Result<Sighting, impl ToString>) -> Finding {
    match looked {
        Ok(Sighting::Sound(text)) => Finding::ok(check, text),
        Ok(Sighting::Faulty(text)) => Finding::failed(check, text),
        Err(why) => Finding::warning(check, why.to_string()),
    }
}

async fn record(
    session: &Session,
    tunnel: &TunnelId,
    host: &Hostname,
    goal: Option<&DnsGoal>,
) -> Result<Sighting, String> {
    let zones = session.zones().await.map_err(|error| error.to_string())?;
    let Some(zone) = ZoneIndex::new(&zones).home_of(host) else {
        // A token needs no rights over names that are left to someone else.
        return match goal.filter(|goal| goal.zones.concern(host)) {
            Some(_) => Ok(Sighting::Faulty(format!(
                "the token sees no zone for {host}; add the zone to the account and the token"
            ))),
            None => Err(format!(
                "not looked for, as the token sees no zone for {host}"
            )),
        };
    };
    let records = session.records(zone).await.map_err(|it| it.to_string())?;
    let address = tunnel.address();
    Ok(match answering(&records, zone, host) {
        Some(record) if record.leads_to(&address) => {
            Sighting::Sound(format!("{} points at the tunnel", record.name))
        }
        Some(record) if record.excludes_cname(zone) => {
            let Record { r#type, name, .. } = record;
            let content = record.content.as_deref().unwrap_or_default();
            Sighting::Faulty(format!(
                "{name} is {type} {content}; it must be a proxied CNAME to {address}"
            ))
        }
        Some(Record { r#type, name, .. }) => Sighting::Faulty(format!(
            "the {type} record of {name} hides the wildcard; add a proxied CNAME from {host} to {address}"
        )),
        None if goal.is_some_and(|goal| goal.names.keys().any(|name| name.covers(host))) => {
            Sighting::Faulty(format!(
                "{host} has none yet; see the route's DNSReady condition, and whether the daemon runs"
            ))
        }
        None if goal.is_some_and(|goal| goal.zones.concern(host)) => {
            Sighting::Faulty(format!("{host} has none, as no route names it"))
        }
        None => Sighting::Faulty(format!(
            "{host} has none; turn on dns for its zone, or add a proxied CNAME to {address}"
        )),
    })
}

/// The record that decides where a name leads. One of any type, even a TXT, hides a wildcard from its name and below.
fn answering<'a>(records: &'a [Record], zone: &Zone, host: &Hostname) -> Option<&'a Record> {
    let named = |key: &str| {
        records
            .iter()
            .find(|it| it.excludes_cname(zone) && Hostname::lenient(&it.name).key() == key)
    };
    let (depth, nearest) = host
        .covering_keys()
        .enumerate()
        .find_map(|(depth, key)| Some((depth, named(key)?)))?;
    let passed: Vec<&str> = host.domains().take(depth).collect();
    records
        .iter()
        .find(|record| passed.contains(&record.name.as_str()))
        .or(Some(nearest))
}

fn remote_rule(config: &Config, request: &Request, rule: &Rule) -> Result<Sighting, String> {
    let remote = request
        .first_match(&config.rules)
        .map_err(|doubt| doubt.to_string())?;
    Ok(match remote {
        Some(remote) if **remote == *rule => Sighting::Sound("Cloudflare has this rule".to_owned()),
        Some(remote) => Sighting::Faulty(format!(
            "Cloudflare's is {remote}; see `tunnelgate diff` and the Gateway's status"
        )),
        None => Sighting::Faulty("the tunnel has no rules; see the Gateway's status".to_owned()),
    })
}

async fn proxy_table(
    client: &Client,
    tunnel: &Tunnel,
    trial: &Trial<'_>,
) -> Result<Sighting, String> {
    let Some(table) = live::stored_table(client, tunnel).await? else {
        return Ok(Sighting::Faulty(NOT_YET.to_owned()));
    };
    let matcher = Matcher::new(table);
    let [stored, desired] = [matcher.find(&trial.request()), trial.winner()];
    if stored.map(|found| found.rule) == desired.map(|found| found.rule) {
        return Ok(Sighting::Sound("its Secret has this rule".to_owned()));
    }
    let text = "its Secret has another rule; see `tunnelgate diff` and the Gateway's status";
    Ok(Sighting::Faulty(text.to_owned()))
}

async fn connector(session: &Session, tunnel: &TunnelId) -> Result<Sighting, Error> {
    Ok(match session.count_connectors(tunnel).await? {
        0 => Sighting::Faulty("no cloudflared is connected to the tunnel; see its pods".to_owned()),
        count => Sighting::Sound(format!("{count} connected")),
    })
}

/// The name and namespace in an origin that is a Service of the cluster.
fn service_of(origin: &str) -> Option<(&str, &str)> {
    let (name, rest) = origin.split_once("://")?.1.split_once('.')?;
    rest.split_once('.')
        .filter(|(_, domain)| domain.starts_with("svc."))
        .map(|(namespace, _)| (name, namespace))
}

async fn endpoint(
    client: &Client,
    namespace: &str,
    name: &str,
) -> Result<Sighting, request::Error> {
    let api = Api::<EndpointSlice>::namespaced(client.clone(), namespace);
    let of_service = ListParams::default().labels(&format!("{SERVICE_LABEL}={name}"));
    let slices = request::within(request::TIMEOUT, api.list(&of_service)).await?;
    let endpoints = slices.iter().flat_map(|slice| &slice.endpoints);
    let is_ready = |it: &&Endpoint| it.conditions.as_ref().and_then(|it| it.ready) != Some(false);
    Ok(match endpoints.filter(is_ready).count() {
        0 => Sighting::Faulty(format!(
            "Service {namespace}/{name} has none that is ready; see its selector and pods"
        )),
        count => Sighting::Sound(format!("Service {namespace}/{name} has {count} ready")),
    })
}
