//! Accepts connections on one thread, and lets their requests end before it stops.

use std::{convert::Infallible, error::Error, future, io, sync::Arc, time::Duration};

use anyhow::Context;
use futures::{FutureExt, future::BoxFuture};
use hyper::{Request, Response, Version, body::Incoming, service::service_fn};
use hyper_util::{
    rt::{TokioExecutor, TokioIo, TokioTimer},
    server::{
        conn::auto::Builder,
        graceful::{GracefulShutdown, Watcher},
    },
};
use tokio::{
    net::TcpListener,
    time::{sleep, timeout},
};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use super::{
    body::{Body, BoxError},
    handler::{Handler, Shared},
    link::{Cues, Link},
    socket::{Socket, Stream},
    throttle, upload,
};

/// Twice what Cloudflare's edge admits.
const HEADER_BYTES: u32 = 256 * 1024;
const HEADER_LINES: usize = 1000;
/// It also runs while a connection is idle, and cloudflared loses a request that meets a close. So
/// it is well above the 90 seconds for which cloudflared keeps a connection.
const HEADER_TIME: Duration = Duration::from_secs(300);
const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
const STREAMS: u32 = 250;
const STREAM_WINDOW: u32 = 256 * 1024;
const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(100);

/// Boxed, so that an idle connection holds no room for a request.
type Answer = BoxFuture<'static, Result<Response<Body>, Infallible>>;

pub struct Listeners {
    /// HTTP/1.1 and h2c.
    pub plain: std::net::TcpListener,
    /// HTTP/1.1 and HTTP/2, for the rules of an earlier release until they are rewritten.
    pub tls: Option<std::net::TcpListener>,
}

impl Listeners {
    pub fn try_clone(&self) -> io::Result<Self> {
        let plain = self.plain.try_clone()?;
        let tls = self.tls.as_ref().map(|it| it.try_clone()).transpose()?;
        Ok(Self { plain, tls })
    }
}

struct Server {
    protocols: Builder<TokioExecutor>,
    handler: Arc<Handler>,
}

/// Returns once `stop` is cancelled and the requests in flight have ended. It does not wait for open
/// WebSockets, which have no end of their own.
pub async fn serve(
    listeners: Listeners,
    shared: Arc<Shared>,
    stop: CancellationToken,
) -> anyhow::Result<()> {
    let plain = register(listeners.plain)?;
    let tls = match listeners.tls {
        Some(listener) => Some((register(listener)?, self_signed()?)),
        None => None,
    };
    let server = Arc::new(Server {
        protocols: protocols(),
        handler: Arc::new(Handler::new(shared)),
    });
    let connections = GracefulShutdown::new();
    let accept_plain = async {
        loop {
            let stream = Stream::Left(accept(&plain).await);
            tokio::spawn(server.clone().converse(stream, connections.watcher()));
        }
    };
    let accept_tls = async {
        let Some((listener, acceptor)) = &tls else {
            return future::pending().await;
        };
        loop {
            let handshake = acceptor.accept(accept(listener).await);
            let (server, watcher) = (server.clone(), connections.watcher());
            tokio::spawn(async move {
                if let Ok(Ok(stream)) = timeout(HANDSHAKE_TIME, handshake).await {
                    let stream = Stream::Right(Box::new(stream.into()));
                    server.converse(stream, watcher).await;
                }
            });
        }
    };
    tokio::select! {
        () = accept_plain => {}
        () = accept_tls => {}
        () = stop.cancelled() => {}
    }
    drop((plain, tls));
    connections.shutdown().await;
    Ok(())
}

impl Server {
    async fn converse(self: Arc<Self>, stream: Stream, watcher: Watcher) {
        let (handler, cues) = (self.handler.clone(), Cues::default());
        let link = TokioIo::new(Link::new(stream, cues.clone()));
        let service = service_fn(move |request: Request<Incoming>| match request.version() {
            Version::HTTP_2 => answer_http2(handler.clone(), request),
            _ => answer_http1(handler.clone(), request, cues.clone()),
        });
        let connection = self.protocols.serve_connection_with_upgrades(link, service);
        if let Err(error) = watcher.watch(connection).await {
            report(&error);
        }
    }
}

fn answer_http1(handler: Arc<Handler>, request: Request<Incoming>, cues: Cues) -> Answer {
    cues.request_began();
    let mut request = upload::over_http1(request, &cues);
    async move { Ok(cues.respond(handler.handle(&mut request).await)) }.boxed()
}

fn answer_http2(handler: Arc<Handler>, request: Request<Incoming>) -> Answer {
    async move {
        let mut request = upload::over_http2(request).await;
        Ok(handler.handle(&mut request).await)
    }
    .boxed()
}

/// What hyper refuses never reaches the handler, so this is its only trace.
fn report(error: &BoxError) {
    let is_refusal = error.downcast_ref().is_some_and(|error: &hyper::Error| {
        let http2 = error.source().and_then(|source| source.downcast_ref());
        error.is_parse() || http2.is_some_and(h2::Error::is_library)
    });
    if is_refusal && throttle::may_warn_of("a malformed request") {
        let cause = error.source().map(tracing::field::display);
        tracing::warn!(%error, cause, "refused a malformed request, and closed its connection");
    } else {
        tracing::debug!(%error, "a client's connection failed");
    }
}

fn protocols() -> Builder<TokioExecutor> {
    let mut builder = Builder::new(TokioExecutor::new());
    builder
        .http1()
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIME)
        .max_headers(HEADER_LINES)
        .max_buf_size(HEADER_BYTES as usize);
    // The connection's window has room for every stream's, so a stalled upload holds up no other.
    builder
        .http2()
        .max_header_list_size(HEADER_BYTES)
        .max_concurrent_streams(STREAMS)
        .initial_stream_window_size(STREAM_WINDOW)
        .initial_connection_window_size(STREAMS * STREAM_WINDOW);
    // These limits end the connection. It is cloudflared's, and carries other visitors' calls too.
    builder
        .http2()
        .max_pending_accept_reset_streams(usize::MAX)
        .max_local_error_reset_streams(None);
    builder
}

fn register(listener: std::net::TcpListener) -> io::Result<TcpListener> {
    listener.set_nonblocking(true)?;
    TcpListener::from_std(listener)
}

async fn accept(listener: &TcpListener) -> Socket {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                // It fails only for a connection that has ended, which the first read reports.
                let _ = stream.set_nodelay(true);
                return Socket(stream);
            }
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                sleep(PAUSE_AFTER_FAILED_ACCEPT).await;
            }
        }
    }
}

/// cloudflared does not check the certificate: it needs TLS only to speak HTTP/2.
fn self_signed() -> anyhow::Result<TlsAcceptor> {
    let made = rcgen::generate_simple_self_signed(["localhost".to_owned()])
        .context("cannot make the proxy's certificate")?;
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let mut config = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(vec![made.cert.der().clone()], made.signing_key.into())?;
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(Arc::new(config).into())
}
