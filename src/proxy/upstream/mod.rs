//! The proxy's HTTP client. Each thread has its own, so no lock here is contended.

mod addresses;
mod backend;
mod certificate;
mod dial;
mod failure;
mod length;
mod lenient;
mod message;
mod pool;
mod retry_copy;
mod status_line;
#[cfg(test)]
mod tests;
mod tls;

use std::{
    sync::{Arc, Once, Weak},
    time::Duration,
};

use foldhash::HashMap;
use http::{Request, Response};
use parking_lot::Mutex;

use self::{addresses::Resolver, backend::Backend};
pub use self::{addresses::Settings, failure::Failure};
use super::body::Body;
use crate::routing::Origin;

const SWEEP_EVERY: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Upstream(Arc<State>);

struct State {
    resolver: Arc<Resolver>,
    /// By host. Origins that differ in anything share no connection.
    backends: Mutex<HashMap<Arc<str>, Vec<Arc<Backend>>>>,
    sweeper: Once,
}

impl Upstream {
    pub fn new(settings: Settings) -> Self {
        Self::with_resolver(Resolver::new(settings))
    }

    fn with_resolver(resolver: Resolver) -> Self {
        Self(Arc::new(State {
            resolver: Arc::new(resolver),
            backends: Mutex::default(),
            sweeper: Once::new(),
        }))
    }

    /// Takes the request, which has an origin-form URI and a `Host` header. It stays in its place
    /// until a connection has it.
    pub async fn send(
        &self,
        origin: &Origin,
        request: &mut Request<Body>,
    ) -> Result<Response<Body>, Failure> {
        self.backend(origin).send(&self.0.resolver, request).await
    }

    fn backend(&self, origin: &Origin) -> Arc<Backend> {
        let mut backends = self.0.backends.lock();
        let mut of_host = backends.get(&origin.host).into_iter().flatten();
        if let Some(known) = of_host.find(|backend| backend.origin == *origin) {
            return known.clone();
        }
        self.0.sweeper.call_once(|| {
            tokio::spawn(sweep(Arc::downgrade(&self.0)));
        });
        let backend = Arc::new(Backend::new(origin));
        backends
            .entry(origin.host.clone())
            .or_default()
            .push(backend.clone());
        backend
    }
}

/// Forgets each backend that has neither a connection nor a request.
async fn sweep(state: Weak<State>) {
    loop {
        tokio::time::sleep(SWEEP_EVERY).await;
        let Some(state) = state.upgrade() else { return };
        state.backends.lock().retain(|_, of_host| {
            of_host.retain(|backend| backend.sweep() || Arc::strong_count(backend) > 1);
            !of_host.is_empty()
        });
    }
}
