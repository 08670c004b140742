//! Sends a request to one backend, on a pooled connection or a new one.

use std::{
    error::Error as _,
    mem,
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use http::{
    HeaderValue, Request, Response,
    header::{HOST, UPGRADE},
};
use http_body_util::BodyExt;
use hyper::{body::Body as _, client::conn::TrySendError};
use parking_lot::Mutex;

use super::{
    addresses::{Addresses, Resolver},
    dial::{Dialler, Http1, Protocol, Sender},
    failure::{Failure, describe},
    length, message,
    pool::{Connection, Peer, Pool},
    retry_copy::RetryCopy,
};
use crate::{
    proxy::{
        body::{self, Body, BoxError},
        trailers,
    },
    routing::{Origin, Scheme},
};

/// How often a request that a backend did not take is offered on a new connection.
const MOST_RESENDS: usize = 3;

pub struct Backend {
    pub origin: Origin,
    addresses: Addresses,
    dialler: Dialler,
    pool: Arc<Mutex<Pool>>,
    turn: AtomicUsize,
}

enum Outcome {
    Answered(Response<Body>),
    /// The connection had closed before any of it was written, and the request is back in its place.
    Unsent(Failure),
    /// An HTTP/2 backend has said that it did not act on it.
    Unprocessed(Failure),
    /// The backend may have read it.
    Lost(Failure),
    /// The fault is the message's, so another connection would do no better.
    Invalid(Failure),
}

impl Backend {
    pub fn new(origin: &Origin) -> Self {
        Self {
            origin: origin.clone(),
            addresses: Addresses::default(),
            dialler: Dialler::new(origin),
            pool: Arc::new(Mutex::new(Pool::new(origin))),
            turn: AtomicUsize::new(fastrand::u16(..).into()),
        }
    }

    /// Closes the connections that are past their time, and says whether any is left.
    pub fn sweep(&self) -> bool {
        self.pool.lock().sweep();
        self.dialler.has_connections()
    }

    pub async fn send(
        &self,
        resolver: &Arc<Resolver>,
        request: &mut Request<Body>,
    ) -> Result<Response<Body>, Failure> {
        let host = request.headers().get(HOST).ok_or(Failure::NoHost)?.clone();
        let protocol = self.protocol(request);
        let mut peer = Peer {
            pod: self.next_pod(resolver).await?,
            server_name: self.server_name_from(&host)?,
        };
        let mut pooled = self.pooled(&peer, protocol);
        let mut resends = 0..MOST_RESENDS;
        loop {
            // A pooled connection may have closed unseen, and this request does no harm twice.
            let is_repeatable = pooled.is_some()
                && request.method().is_idempotent()
                && request.body().is_end_stream();
            let connection = match pooled.take() {
                Some(connection) => connection,
                // Boxed, so that the many requests that dial nothing do not carry its state.
                None => Box::pin(self.dial(resolver, &mut peer, protocol)).await?,
            };
            let needs_spare = is_repeatable || matches!(connection, Connection::Http2(..));
            let spare = needs_spare.then(|| RetryCopy::of(request));
            let outcome = self.exchange(connection, &peer, &host, request).await;
            let may_resend = resends.next().is_some();
            let failure = match outcome {
                Outcome::Answered(response) => return Ok(response),
                Outcome::Unsent(_) if may_resend => continue,
                Outcome::Unprocessed(failure) if may_resend => failure,
                Outcome::Lost(failure) if is_repeatable => failure,
                Outcome::Unsent(failure)
                | Outcome::Unprocessed(failure)
                | Outcome::Lost(failure)
                | Outcome::Invalid(failure) => return Err(failure),
            };
            *request = spare.and_then(RetryCopy::restore).ok_or(failure)?;
        }
    }

    fn protocol(&self, request: &Request<Body>) -> Protocol {
        let origin = &self.origin;
        if request.headers().contains_key(UPGRADE) {
            Protocol::Http1
        } else if origin.needs_http2 {
            Protocol::Http2
        } else if origin.scheme == Scheme::Https && origin.options.offer_http2 == Some(true) {
            Protocol::Either
        } else {
            Protocol::Http1
        }
    }

    async fn next_pod(&self, resolver: &Arc<Resolver>) -> Result<Option<SocketAddr>, Failure> {
        if !self.origin.is_headless {
            return Ok(None);
        }
        let pods = Box::pin(self.addresses.get(resolver, &self.origin)).await?;
        let turn = self.turn.fetch_add(1, Ordering::Relaxed);
        Ok(turn
            .checked_rem(pods.len())
            .and_then(|index| pods.get(index))
            .copied())
    }

    fn server_name_from(&self, host: &HeaderValue) -> Result<Option<Box<str>>, Failure> {
        let follows_host = self.origin.scheme == Scheme::Https
            && self.origin.verification.is_none()
            && self.origin.options.server_name_from_host == Some(true);
        if !follows_host {
            return Ok(None);
        }
        Ok(Some(message::authority(host)?.host().into()))
    }

    fn server_name<'a>(&'a self, peer: &'a Peer) -> &'a str {
        if let Some(verification) = &self.origin.verification {
            return &verification.hostname;
        }
        let configured = self.origin.options.server_name.as_deref();
        let configured = configured.filter(|name| !name.is_empty());
        peer.server_name
            .as_deref()
            .or(configured)
            .unwrap_or(&self.origin.host)
    }

    fn pooled(&self, peer: &Peer, protocol: Protocol) -> Option<Connection> {
        let mut pool = self.pool.lock();
        match protocol {
            Protocol::Http1 => pool.take_http1(peer),
            Protocol::Http2 => pool.take_http2(peer),
            Protocol::Either => pool.take_http2(peer).or_else(|| pool.take_http1(peer)),
        }
    }

    /// If the peer's pod does not answer, another takes its place.
    async fn dial(
        &self,
        resolver: &Arc<Resolver>,
        peer: &mut Peer,
        protocol: Protocol,
    ) -> Result<Connection, Failure> {
        let origin = &self.origin;
        let mut addresses = self.addresses.get(resolver, origin).await?.to_vec();
        let first = addresses.iter().position(|pod| Some(*pod) == peer.pod);
        addresses.rotate_left(first.unwrap_or(0));
        let name = self.server_name(peer);
        let (sender, address) = self
            .dialler
            .dial(origin, &addresses, name, protocol)
            .await?;
        peer.pod = origin.is_headless.then_some(address);
        Ok(match sender {
            Sender::Http1(link) => Connection::Http1(link),
            Sender::Http2(sender) => self.pool.lock().add_http2(peer, sender),
        })
    }

    async fn exchange(
        &self,
        connection: Connection,
        peer: &Peer,
        host: &HeaderValue,
        request: &mut Request<Body>,
    ) -> Outcome {
        let sent = match connection {
            Connection::Http1(mut link) => {
                let options = &self.origin.options;
                if options.no_chunked_encoding == Some(true)
                    && length::is_unknown(request)
                    && let Err(failure) = Box::pin(length::measure(request)).await
                {
                    return Outcome::Invalid(failure);
                }
                message::as_http1(request, host, options);
                link.cue.expect_response();
                let sent = link.sender.try_send_request(mem::take(request)).await;
                sent.map(|response| {
                    self.give_back(peer.clone(), link);
                    response.map(body::incoming)
                })
            }
            Connection::Http2(mut sender, load) => {
                if let Err(failure) = message::as_http2(request, host, self.origin.scheme) {
                    return Outcome::Invalid(failure);
                }
                // The body owns this closure, and so counts as load until it is dropped.
                let holding_load = move |error| {
                    let _held = &load;
                    BoxError::from(error)
                };
                let sent = sender.try_send_request(mem::take(request)).await;
                sent.map(|response| response.map(|body| body.map_err(holding_load).boxed_unsync()))
                    .map(trailers::make_room)
            }
        };
        sent.map_or_else(|error| judge(error, request), Outcome::Answered)
    }

    /// Pools the connection once both bodies have ended, unless it has closed or was upgraded.
    fn give_back(&self, peer: Peer, mut link: Http1) {
        if link.sender.is_ready() {
            return self.pool.lock().put_http1(peer, link);
        }
        let pool = self.pool.clone();
        tokio::spawn(async move {
            if link.sender.ready().await.is_ok() {
                pool.lock().put_http1(peer, link);
            }
        });
    }
}

fn judge(mut failed: TrySendError<Request<Body>>, request: &mut Request<Body>) -> Outcome {
    if let Some(unsent) = failed.take_message() {
        *request = unsent;
        return Outcome::Unsent(Failure::Unprocessed(describe(failed.into_error())));
    }
    let error = failed.into_error();
    if is_unprocessed(&error) {
        Outcome::Unprocessed(Failure::Unprocessed(describe(error)))
    } else if error.is_parse() || error.is_user() {
        Outcome::Invalid(Failure::Broken(describe(error)))
    } else {
        Outcome::Lost(Failure::Broken(describe(error)))
    }
}

/// RFC 9113, section 8.7. h2 fails with a GOAWAY only the streams above the last one that it names.
fn is_unprocessed(error: &hyper::Error) -> bool {
    let cause = error
        .source()
        .and_then(|cause| cause.downcast_ref::<h2::Error>());
    cause.is_some_and(|cause| {
        let is_refused = cause.reason() == Some(h2::Reason::REFUSED_STREAM);
        cause.is_remote() && (cause.is_go_away() || is_refused)
    })
}
