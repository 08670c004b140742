//! Finds a backend's addresses.

use std::{
    collections::HashMap,
    net::SocketAddr,
    sync::{Arc, OnceLock},
    time::Duration,
};

use futures::future::join_all;
use hickory_resolver::{TokioResolver, net::NetError, proto::rr::RData};
use parking_lot::Mutex;
use tokio::time::{Instant, timeout};

use super::failure::{Failure, describe};
use crate::routing::{
    Dial, Origin, Port,
    network::{is_local, is_private},
};

const FRESH_FOR: Duration = Duration::from_secs(1);
/// Caps a record's own time to live, since pods come and go faster.
const LONGEST_TTL: Duration = Duration::from_secs(2);
/// How long a request waits for DNS when it could use the last answer.
const REFRESH_TIMEOUT: Duration = Duration::from_millis(500);

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Takes the place of DNS for a host and port. These addresses may always be on loopback.
    pub connect_to: HashMap<(String, u16), SocketAddr>,
    /// Whether any other backend may be on loopback, where the proxy and cloudflared listen.
    pub allows_loopback: bool,
}

pub struct Resolver {
    settings: Settings,
    /// Made at first use, so that `connect_to` works on a machine with no DNS.
    dns: OnceLock<Result<TokioResolver, NetError>>,
}

impl Resolver {
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            dns: OnceLock::new(),
        }
    }

    #[cfg(test)]
    pub fn with_dns(settings: Settings, dns: TokioResolver) -> Self {
        Self {
            settings,
            dns: OnceLock::from(Ok(dns)),
        }
    }

    /// Empty when DNS says that there are none, and an error when it does not say.
    pub async fn look_up(&self, origin: &Origin) -> Result<Vec<SocketAddr>, NetError> {
        if let Some(address) = self.override_for(origin) {
            return Ok(vec![address]);
        }
        let found = match (origin.dial, &origin.port) {
            (Dial::Pod(address), _) => Ok(vec![address]),
            (_, Port::Number(port)) => self.host(&origin.host, *port).await,
            (_, Port::Named(name)) => self.pods(&origin.host, name).await,
        };
        let mut addresses = match found {
            Err(error) if error.is_no_records_found() => Vec::new(),
            other => other?,
        };
        addresses.retain(|address| self.settings.allows_loopback || !is_local(address.ip()));
        addresses.retain(|address| origin.dial != Dial::Public || !is_private(address.ip()));
        addresses.sort_unstable();
        addresses.dedup();
        Ok(addresses)
    }

    /// A named port has no number to go by, so it takes the host's lowest.
    fn override_for(&self, origin: &Origin) -> Option<SocketAddr> {
        let fits = |host: &str, port: u16| match (origin.dial, &origin.port) {
            (Dial::Pod(pod), _) => host.parse() == Ok(pod.ip()) && port == pod.port(),
            (_, Port::Number(number)) => *host == *origin.host && port == *number,
            (_, Port::Named(_)) => *host == *origin.host,
        };
        let overrides = self.settings.connect_to.iter();
        let fitting = overrides.filter(|((host, port), _)| fits(host, *port));
        fitting.min().map(|(_, address)| *address)
    }

    async fn host(&self, host: &str, port: u16) -> Result<Vec<SocketAddr>, NetError> {
        if let Ok(ip) = host.trim_matches(['[', ']']).parse() {
            return Ok(vec![SocketAddr::new(ip, port)]);
        }
        let found = self.dns()?.lookup_ip(absolute(host)).await?;
        Ok(found.iter().map(|ip| SocketAddr::new(ip, port)).collect())
    }

    async fn pods(&self, host: &str, port_name: &str) -> Result<Vec<SocketAddr>, NetError> {
        // An unnamed port is its Service's only one, which CoreDNS lists under the bare name.
        let name = match port_name {
            "" => host.to_owned(),
            _ => format!("_{port_name}._tcp.{host}"),
        };
        let found = self.dns()?.srv_lookup(absolute(&name)).await?;
        let mut lookups = Vec::new();
        for record in found.answers() {
            if let RData::SRV(pod) = &record.data {
                lookups.push(async { self.host(&pod.target.to_ascii(), pod.port).await });
            }
        }
        let mut addresses = Vec::new();
        for lookup in join_all(lookups).await {
            match lookup {
                Ok(found) => addresses.extend(found),
                // The pod went between the two questions.
                Err(error) if error.is_no_records_found() => {}
                Err(error) => return Err(error),
            }
        }
        Ok(addresses)
    }

    fn dns(&self) -> Result<&TokioResolver, NetError> {
        let made = self.dns.get_or_init(|| {
            let mut builder = TokioResolver::builder_tokio()?;
            let options = builder.options_mut();
            options.positive_max_ttl = Some(LONGEST_TTL);
            options.negative_max_ttl = Some(LONGEST_TTL);
            builder.build()
        });
        made.as_ref().map_err(Clone::clone)
    }
}

/// Keeps a Service's full name out of the search list. A failure of DNS would otherwise lead on to
/// names that do not exist, and read as a Service with no address.
fn absolute(name: &str) -> String {
    if name.contains(".svc.") {
        format!("{}.", name.trim_end_matches('.'))
    } else {
        name.to_owned()
    }
}

#[derive(Clone)]
struct Answer {
    addresses: Arc<[SocketAddr]>,
    asked: Instant,
}

/// One backend's last answer, which stays in use while DNS is away.
#[derive(Clone, Default)]
pub struct Addresses(Arc<Mutex<Option<Answer>>>);

impl Addresses {
    pub async fn get(
        &self,
        resolver: &Arc<Resolver>,
        origin: &Origin,
    ) -> Result<Arc<[SocketAddr]>, Failure> {
        let last = self.0.lock().clone();
        match last {
            Some(last) if last.asked.elapsed() < FRESH_FOR => return Ok(last.addresses),
            Some(last) => {
                // Other requests go on with the last answer meanwhile.
                self.keep(last.addresses);
                // A task, so that an answer too slow for this request still serves later ones.
                let refresh = tokio::spawn(self.clone().refresh(resolver.clone(), origin.clone()));
                let _ = timeout(REFRESH_TIMEOUT, refresh).await;
            }
            None => Box::pin(self.clone().refresh(resolver.clone(), origin.clone())).await?,
        }
        let answer = self.0.lock().clone().ok_or(Failure::NoEndpoint)?;
        Ok(answer.addresses)
    }

    async fn refresh(self, resolver: Arc<Resolver>, origin: Origin) -> Result<(), Failure> {
        let found = resolver.look_up(&origin).await.map_err(|error| {
            tracing::debug!(backend = %origin.service, %error, "cannot look up a backend");
            Failure::Dns(describe(error))
        })?;
        self.keep(found.into());
        Ok(())
    }

    fn keep(&self, addresses: Arc<[SocketAddr]>) {
        let asked = Instant::now();
        *self.0.lock() = (!addresses.is_empty()).then_some(Answer { addresses, asked });
    }
}
