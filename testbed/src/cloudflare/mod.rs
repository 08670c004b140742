//! A simulated Cloudflare API, with the limits of the Free plan.
//!
//! It follows Cloudflare's documentation and other people's recordings, and has never been compared
//! with the real service. Where those leave room, it takes the reading that is hardest on a client.

mod access;
mod accounts;
mod call;
mod dns;
mod fault;
mod networks;
mod reply;
mod server;
mod state;
#[cfg(test)]
mod tests;
mod tunnels;

use std::sync::Arc;

pub use call::Call;
pub use fault::Fault;
use serde_json::Value;
use server::Shared;
pub use state::{Access, Record, Revision, State, TEAM, Token, Tunnel, ZeroTrust, Zone};

use crate::{loopback, objects::items};

/// May do anything in [`ACCOUNT`].
pub const TOKEN: &str = "simulated-api-token";
pub const ACCOUNT: &str = "0123456789abcdef0123456789abcdef";
/// The one zone that [`ACCOUNT`] starts with.
pub const ZONE: &str = "example.com";
/// The id of the tunnel that [`World::new`](crate::World::new) adds.
pub const TUNNEL: &str = "11111111-1111-4111-8111-111111111111";
/// An id for a second tunnel, which a test adds itself.
pub const OTHER_TUNNEL: &str = "22222222-2222-4222-8222-222222222222";

pub struct Cloudflare {
    shared: Arc<Shared>,
    server: loopback::Server,
}

impl Cloudflare {
    /// Serves [`ACCOUNT`], [`TOKEN`] and [`ZONE`] until dropped.
    pub fn start() -> Self {
        let shared = Arc::<Shared>::default();
        let cloudflare = Self {
            server: loopback::Server::start(server::router(shared.clone())),
            shared,
        };
        cloudflare.add_token(TOKEN, Token::default());
        cloudflare.add_zone(ZONE, ACCOUNT);
        cloudflare
    }

    /// The value for `CF_API_BASE_URL`.
    pub fn url(&self) -> String {
        format!("http://{}{}", self.server.address, call::BASE_PATH)
    }

    /// Reads or changes anything, as the dashboard would. `access` must not call back into `self`.
    pub fn state<T>(&self, access: impl FnOnce(&mut State) -> T) -> T {
        access(&mut server::lock(&self.shared.state))
    }

    pub fn add_token(&self, secret: &str, token: Token) {
        self.state(|state| state.tokens.insert(secret.into(), token));
    }

    /// Returns the zone's id.
    pub fn add_zone(&self, name: &str, account: &str) -> String {
        self.state(|state| {
            let id = state.next_id();
            state.zones.push(Zone {
                id: id.clone(),
                name: name.into(),
                account: account.into(),
                status: "active",
                paused: false,
                forbidden: false,
                quota: 200,
            });
            id
        })
    }

    /// Reads or changes the zone of that name.
    #[track_caller]
    pub fn zone<T>(&self, name: &str, access: impl FnOnce(&mut Zone) -> T) -> T {
        self.state(|state| {
            let zone = state.zones.iter_mut().find(|zone| zone.name == name);
            access(zone.expect("no such zone"))
        })
    }

    pub fn add_tunnel(&self, tunnel: Tunnel) {
        self.state(|state| state.tunnels.push(tunnel));
    }

    /// Adds someone else's record, unproxied and with no comment, to the zone of that name.
    #[track_caller]
    pub fn add_record(&self, zone: &str, kind: &str, name: &str, content: &str) -> Record {
        self.state(|state| {
            let zone = state
                .zones
                .iter()
                .find(|known| known.name == zone)
                .expect("no such zone")
                .id
                .clone();
            let (id, kind, name, content) =
                (state.next_id(), kind.into(), name.into(), content.into());
            let record = Record {
                id,
                zone,
                kind,
                name,
                content,
                proxied: false,
                ttl: 1,
                comment: None,
            };
            state.records.push(record.clone());
            record
        })
    }

    /// Reads or changes one tunnel, which may be a deleted one.
    #[track_caller]
    pub fn tunnel<T>(&self, id: &str, access: impl FnOnce(&mut Tunnel) -> T) -> T {
        self.state(|state| {
            access(
                state
                    .tunnels
                    .iter_mut()
                    .find(|tunnel| tunnel.id == id)
                    .expect("no such tunnel"),
            )
        })
    }

    /// Replaces a tunnel's config as another writer would: it is neither validated nor in the history.
    pub fn set_config(&self, tunnel: &str, config: Value) {
        self.tunnel(tunnel, |tunnel| tunnel.store(config));
    }

    pub fn rules(&self, tunnel: &str) -> Vec<Value> {
        self.tunnel(tunnel, |tunnel| items(&tunnel.config["ingress"]).to_vec())
    }

    /// The tunnels that are not deleted.
    pub fn tunnels(&self) -> Vec<Tunnel> {
        self.state(|state| {
            state
                .tunnels
                .iter()
                .filter(|tunnel| !tunnel.deleted)
                .cloned()
                .collect()
        })
    }

    /// The records of all zones, by name.
    pub fn records(&self) -> Vec<Record> {
        let mut records = self.state(|state| state.records.clone());
        records.sort_by(|a, b| a.name.cmp(&b.name));
        records
    }

    /// Adds someone else's route to a network or a hostname.
    pub fn add_private_route(&self, tunnel: &str, target: &str) {
        let field = if target.contains('/') {
            "network"
        } else {
            "hostname"
        };
        let body = serde_json::json!({field: target, "tunnel_id": tunnel, "comment": "by hand"});
        assert!(
            self.state(|state| networks::create(state, field, &body))
                .is_ok()
        );
    }

    /// Those that are not deleted.
    pub fn private_routes(&self) -> Vec<Value> {
        let mut routes = self.state(|state| state.private_routes.clone());
        routes.retain(|it| it["deleted_at"].is_null());
        routes
    }

    pub fn zero_trust(&self) -> ZeroTrust {
        self.state(|state| state.zero_trust.clone())
    }

    /// Every config that was written through the API, oldest first.
    pub fn history(&self) -> Vec<Revision> {
        self.state(|state| state.history.clone())
    }

    /// Every call, in the order of arrival.
    pub fn calls(&self) -> Vec<Call> {
        server::lock(&self.shared.calls).clone()
    }

    /// How many calls satisfy [`Call::is`].
    pub fn count(&self, method: &str, path_part: &str) -> usize {
        server::lock(&self.shared.calls)
            .iter()
            .filter(|call| call.is(method, path_part))
            .count()
    }

    /// How many calls satisfy [`Call::is_write`].
    pub fn count_writes(&self) -> usize {
        server::lock(&self.shared.calls)
            .iter()
            .filter(|call| call.is_write())
            .count()
    }

    /// Asks `choose` what goes wrong with each call from now on, in place of any earlier choice.
    pub fn inject(&self, choose: impl FnMut(&Call) -> Option<Fault> + Send + 'static) {
        *server::lock(&self.shared.faults) = Some(Box::new(choose));
    }

    /// Fails the next `times` calls that satisfy [`Call::is`].
    pub fn fail(&self, method: &'static str, path_part: &'static str, times: usize, fault: Fault) {
        let mut faults = std::iter::repeat_n(fault, times);
        self.inject(move |call| {
            if call.is(method, path_part) {
                faults.next()
            } else {
                None
            }
        });
    }

    /// Lets the calls that met [`Fault::LandLate`] take effect, and returns how many they were.
    pub fn land_late_calls(&self) -> usize {
        let late = std::mem::take(&mut *server::lock(&self.shared.late));
        for call in &late {
            server::perform(&self.shared, call);
        }
        late.len()
    }

    /// Shows `observe` the state after each write, before anything else can change it. It must not
    /// call back into `self`.
    pub fn observe_writes(&self, observe: impl FnMut(&State, &Call) + Send + 'static) {
        *server::lock(&self.shared.observer) = Some(Box::new(observe));
    }

    /// Injects no more faults, and lets hung calls go on if their callers are still there.
    pub fn heal(&self) {
        *server::lock(&self.shared.faults) = None;
        self.shared.healed.notify_waiters();
    }
}
