//! One backend's open connections.

use std::{collections::VecDeque, net::SocketAddr, sync::Arc, time::Duration};

use hyper::client::conn::http2;
use tokio::time::Instant;

use super::dial::{Http1, MOST_STREAMS, retirement, time_limit};
use crate::{proxy::body::Body, routing::Origin};

/// A Service balances connections, so several of them spread the calls over its pods.
pub const HTTP2_CONNECTIONS: usize = 4;

/// What must be the same for two requests to one backend to share a connection.
#[derive(Clone, PartialEq)]
pub struct Peer {
    /// Only for a headless Service.
    pub pod: Option<SocketAddr>,
    /// Only where it follows the request's host.
    pub server_name: Option<Box<str>>,
}

/// Each request in flight on an HTTP/2 connection holds a clone.
pub type Load = Arc<()>;

pub enum Connection {
    Http1(Http1),
    Http2(http2::SendRequest<Body>, Load),
}

struct Idle {
    peer: Peer,
    link: Http1,
    since: Instant,
}

struct Multiplexed {
    peer: Peer,
    sender: http2::SendRequest<Body>,
    load: Load,
    retires: Instant,
}

impl Multiplexed {
    fn streams(&self) -> usize {
        Arc::strong_count(&self.load) - 1
    }

    fn has_room_for(&self, peer: &Peer) -> bool {
        self.peer == *peer && self.streams() < MOST_STREAMS
    }
}

pub struct Pool {
    /// Oldest first.
    idle: VecDeque<Idle>,
    multiplexed: Vec<Multiplexed>,
    most_idle: usize,
    idle_timeout: Duration,
    http2_connections: usize,
}

impl Pool {
    pub fn new(origin: &Origin) -> Self {
        Self {
            idle: VecDeque::new(),
            multiplexed: Vec::new(),
            // As in cloudflared, whose HTTP client reads zero as two, and less as none.
            most_idle: match origin.options.idle_connections.unwrap_or(100) {
                0 => 2,
                count => usize::try_from(count).unwrap_or(0),
            },
            idle_timeout: time_limit(origin.options.idle_timeout, 90),
            http2_connections: if origin.is_headless {
                1
            } else {
                HTTP2_CONNECTIONS
            },
        }
    }

    pub fn take_http1(&mut self, peer: &Peer) -> Option<Connection> {
        loop {
            let newest = self.idle.iter().rposition(|idle| idle.peer == *peer)?;
            let idle = self.idle.remove(newest)?;
            if idle.link.sender.is_ready() && idle.since.elapsed() < self.idle_timeout {
                return Some(Connection::Http1(idle.link));
            }
        }
    }

    /// One that is past its age closes.
    pub fn put_http1(&mut self, peer: Peer, link: Http1) {
        let since = Instant::now();
        if since >= link.retires {
            return;
        }
        self.idle.push_back(Idle { peer, link, since });
        if self.idle.len() > self.most_idle {
            self.idle.pop_front();
        }
    }

    /// The least busy connection, or none while the pool wants another. Equals take turns.
    pub fn take_http2(&mut self, peer: &Peer) -> Option<Connection> {
        self.retire_http2();
        if self.wants_http2(peer) {
            return None;
        }
        let all = self.multiplexed.iter().enumerate();
        let usable = all.filter(|(_, link)| link.has_room_for(peer));
        let (index, _) = usable.min_by_key(|(_, link)| link.streams())?;
        let link = self.multiplexed.remove(index);
        let connection = Connection::Http2(link.sender.clone(), link.load.clone());
        self.multiplexed.push(link);
        Some(connection)
    }

    /// One that the pool does not want closes after its first request.
    pub fn add_http2(&mut self, peer: &Peer, sender: http2::SendRequest<Body>) -> Connection {
        let load = Load::default();
        if self.wants_http2(peer) {
            self.multiplexed.push(Multiplexed {
                peer: peer.clone(),
                sender: sender.clone(),
                load: load.clone(),
                retires: retirement(),
            });
        }
        Connection::Http2(sender, load)
    }

    pub fn sweep(&mut self) {
        let limit = self.idle_timeout;
        self.idle
            .retain(|idle| !idle.link.sender.is_closed() && idle.since.elapsed() < limit);
        self.retire_http2();
    }

    fn wants_http2(&self, peer: &Peer) -> bool {
        let all = self.multiplexed.iter();
        all.filter(|link| link.has_room_for(peer)).count() < self.http2_connections
    }

    /// The requests in flight on a retired connection go on to their end.
    fn retire_http2(&mut self) {
        let now = Instant::now();
        self.multiplexed
            .retain(|link| !link.sender.is_closed() && now < link.retires);
    }
}
