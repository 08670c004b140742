//! Opens a connection to a backend: TCP, then TLS, then HTTP. The defaults are cloudflared's.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use futures::{StreamExt, stream::FuturesUnordered};
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::{ClientConfig, pki_types::ServerName};
use socket2::{SockRef, TcpKeepalive};
use tokio::{
    net::TcpStream,
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Instant, sleep, timeout},
};
use tokio_rustls::{TlsConnector, client::TlsStream};

use super::{
    failure::{Failure, describe},
    lenient::{Cue, Lenient},
    tls,
};
use crate::{
    proxy::{
        body::Body,
        socket::{Socket, Stream},
    },
    routing::{Dial, Origin, Scheme},
};

/// For each backend and thread. A WebSocket stops counting once it is open.
const MOST_CONNECTIONS: usize = 10_000;
/// Requests in flight on one HTTP/2 connection.
pub const MOST_STREAMS: usize = 100;
const STREAM_WINDOW: u32 = 512 * 1024;
const MOST_HEADERS: usize = 1000;
const MOST_HEADER_BYTES: u32 = 256 * 1024;
/// How long one address has before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(300);
/// The address of a pod that has gone is silent, and another can be tried.
const POD_CONNECT_TIME: Duration = Duration::from_secs(2);
/// The seconds for which a connection takes new requests. A Service balances only new connections,
/// so without an end to them a new pod would get no share.
const LIFE: std::ops::Range<u64> = 20..40;

#[derive(Clone, Copy, PartialEq)]
pub enum Protocol {
    Http1,
    Http2,
    /// The backend picks during the TLS handshake.
    Either,
}

pub enum Sender {
    Http1(Http1),
    Http2(http2::SendRequest<Body>),
}

pub struct Http1 {
    pub sender: http1::SendRequest<Body>,
    pub cue: Cue,
    pub retires: Instant,
}

pub struct Dialler {
    /// `None` for cleartext.
    tls: Option<Result<ClientConfig, Failure>>,
    permits: Arc<Semaphore>,
}

impl Dialler {
    pub fn new(origin: &Origin) -> Self {
        let tls = (origin.scheme == Scheme::Https).then(|| {
            tls::config(origin)
                .map_err(|error| Failure::Tls(describe(error.context("cannot set it up"))))
        });
        Self {
            tls,
            permits: Arc::new(Semaphore::new(MOST_CONNECTIONS)),
        }
    }

    pub fn has_connections(&self) -> bool {
        self.permits.available_permits() < MOST_CONNECTIONS
    }

    /// Also gives the address that answered.
    pub async fn dial(
        &self,
        origin: &Origin,
        addresses: &[SocketAddr],
        server_name: &str,
        protocol: Protocol,
    ) -> Result<(Sender, SocketAddr), Failure> {
        let permit = self.permits.clone().try_acquire_owned();
        let permit = permit.map_err(|_| Failure::Overloaded)?;
        let limit = match origin.dial {
            Dial::Pod(_) => POD_CONNECT_TIME,
            Dial::ByName | Dial::Public => time_limit(origin.options.connect_timeout, 30),
        };
        let connected = timeout(limit, connect(origin, addresses)).await;
        let (stream, address) = connected.map_err(|_| Failure::ConnectTimeout)??;
        let sender = match &self.tls {
            None => start(Stream::Left(stream), protocol == Protocol::Http2, permit).await,
            Some(config) => {
                let stream = secure(stream, origin, config.clone()?, server_name, protocol).await?;
                let chose_http2 = stream.get_ref().1.alpn_protocol() == Some(b"h2");
                let stream = Stream::Right(Box::new(stream.into()));
                start(stream, chose_http2 || protocol == Protocol::Http2, permit).await
            }
        };
        let sender = sender.map_err(|error| Failure::Unprocessed(describe(error)))?;
        Ok((sender, address))
    }
}

/// Drawn anew for each connection, so that those of one burst do not all end together.
pub fn retirement() -> Instant {
    Instant::now() + Duration::from_secs(fastrand::u64(LIFE))
}

/// Zero means no limit.
pub fn time_limit(seconds: Option<u32>, default: u32) -> Duration {
    match seconds.unwrap_or(default) {
        0 => Duration::MAX,
        seconds => Duration::from_secs(seconds.into()),
    }
}

/// Takes the first address that accepts.
async fn connect(
    origin: &Origin,
    addresses: &[SocketAddr],
) -> Result<(Socket, SocketAddr), Failure> {
    let may_race = origin.options.no_happy_eyeballs != Some(true);
    let mut untried = addresses.iter().copied();
    let mut attempts = FuturesUnordered::new();
    let mut failure = Failure::NoEndpoint;
    loop {
        if let Some(address) = untried.next() {
            attempts.push(async move { (open(origin, address).await, address) });
        }
        tokio::select! {
            ended = attempts.next() => match ended {
                Some((Ok(stream), address)) => return Ok((stream, address)),
                Some((Err(error), address)) => {
                    tracing::debug!(backend = %origin.service, %address, %error, "cannot connect");
                    failure = Failure::Connect(format!("{address}: {error}").into());
                }
                None => return Err(failure),
            },
            () = sleep(HEAD_START), if may_race && untried.len() > 0 => {}
        }
    }
}

async fn open(origin: &Origin, address: SocketAddr) -> std::io::Result<Socket> {
    let stream = TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    // Linux refuses a time outside this range.
    let seconds = origin.options.tcp_keep_alive.unwrap_or(30).clamp(1, 32_767);
    let time = Duration::from_secs(seconds.into());
    let probes = TcpKeepalive::new().with_time(time).with_interval(time);
    SockRef::from(&stream).set_tcp_keepalive(&probes)?;
    Ok(Socket(stream))
}

async fn secure(
    stream: Socket,
    origin: &Origin,
    mut config: ClientConfig,
    server_name: &str,
    protocol: Protocol,
) -> Result<TlsStream<Socket>, Failure> {
    config.alpn_protocols = match protocol {
        Protocol::Http1 => vec![b"http/1.1".into()],
        Protocol::Http2 => vec![b"h2".into()],
        Protocol::Either => vec![b"h2".into(), b"http/1.1".into()],
    };
    let name = ServerName::try_from(server_name.trim_matches(['[', ']']).to_owned());
    let name = name.map_err(|error| Failure::Tls(describe(error)))?;
    let connecting = TlsConnector::from(Arc::new(config)).connect(name, stream);
    match timeout(time_limit(origin.options.tls_timeout, 10), connecting).await {
        Ok(connected) => connected.map_err(|error| Failure::Tls(tls::explain(&error).into())),
        Err(_) => Err(Failure::Tls("timeout in the handshake".into())),
    }
}

/// A connection's errors reach whoever has a request on it, so its task ignores them.
async fn start(
    stream: Stream,
    is_http2: bool,
    permit: OwnedSemaphorePermit,
) -> hyper::Result<Sender> {
    let cue = Cue::default();
    let stream = TokioIo::new(Lenient::new(stream, cue.clone()));
    if is_http2 {
        let (sender, connection) = http2::Builder::new(TokioExecutor::new())
            .initial_stream_window_size(STREAM_WINDOW)
            // Room for every stream, so that a slow visitor stalls no other.
            .initial_connection_window_size(STREAM_WINDOW * MOST_STREAMS as u32)
            .max_header_list_size(MOST_HEADER_BYTES)
            .handshake(stream)
            .await?;
        tokio::spawn(async move {
            let _ = connection.await;
            drop(permit);
        });
        return Ok(Sender::Http2(sender));
    }
    // Names are spelt as Go spells them, and heads are read as leniently.
    let (sender, connection) = http1::Builder::new()
        .title_case_headers(true)
        .allow_obsolete_multiline_headers_in_responses(true)
        .allow_spaces_after_header_name_in_responses(true)
        .ignore_invalid_headers_in_responses(true)
        .max_headers(MOST_HEADERS)
        .max_buf_size(MOST_HEADER_BYTES as usize)
        .handshake(stream)
        .await?;
    tokio::spawn(async move {
        let _ = connection.with_upgrades().await;
        drop(permit);
    });
    Ok(Sender::Http1(Http1 {
        sender,
        cue,
        retires: retirement(),
    }))
}
