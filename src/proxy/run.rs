//! The proxy's process. The main thread has the signals, the probes and the table. Each of the
//! others serves requests, on a runtime of its own.

use std::{
    ffi::c_long, future, net::SocketAddr, num::NonZeroUsize, sync::Arc, thread, time::Duration,
};

use anyhow::Context;
use arc_swap::ArcSwap;
use futures::{StreamExt, stream::FuturesUnordered};
use tokio::{
    net::TcpSocket,
    sync::{Notify, oneshot},
};
use tokio_util::sync::CancellationToken;

use super::{
    access::Verifier,
    admin,
    filters::{Limiter, Logins},
    handler::Shared,
    liveness::Liveness,
    observe::Observer,
    server::{self, Listeners},
    source::Source,
    upstream,
};
use crate::{
    process::signals::Signals,
    routing::{Matcher, Table},
};

/// A container with no CPU limit sees all of its node's cores, and each thread has its own pools.
const MOST_DEFAULT_THREADS: usize = 8;
const BACKLOG: u32 = 4096;
const USUAL_REQUEST_TIME: Duration = Duration::from_secs(5);
/// Freed memory goes back soon, but not before a download has used its buffer again.
const PURGE_DELAY_MS: c_long = 2;

pub struct Config {
    pub tables: Tables,
    pub plain: SocketAddr,
    pub tls: Option<SocketAddr>,
    /// The probes and metrics are served once for each item, on the first address that binds.
    pub admin: Vec<Vec<SocketAddr>>,
    pub threads: Option<NonZeroUsize>,
    pub dialling: upstream::Settings,
    pub access_certs_url: Option<String>,
    pub logs_access: bool,
}

pub enum Tables {
    Fixed(Arc<Table>),
    Followed(Source),
}

/// Serves until a signal, and then until the requests in flight have ended or a second one comes.
pub async fn run(config: Config) -> anyhow::Result<()> {
    let mut signals = Signals::new()?;
    raise_file_limit();
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, PURGE_DELAY_MS);
    let shared = Arc::new(Shared {
        matcher: ArcSwap::from_pointee(Matcher::new(Arc::default())),
        dialling: config.dialling,
        access: Verifier::new(config.access_certs_url),
        limiter: Limiter::default(),
        logins: Logins::default(),
        observer: Observer::new(config.logs_access),
    });
    let listeners = Listeners {
        plain: listen("plain", config.plain)?,
        tls: config.tls.map(|it| listen("tls", it)).transpose()?,
    };
    let liveness = Arc::new(Liveness::default());
    for addresses in &config.admin {
        admin::serve(addresses, shared.clone(), liveness.clone()).await?;
    }
    let threads = config.threads.map_or_else(default_threads, usize::from);

    let (has_table, stop) = (Notify::new(), CancellationToken::new());
    let serving = async {
        // An empty table would answer 404, which the edge may cache.
        match stop.run_until_cancelled(has_table.notified()).await {
            Some(()) => serve_on_threads(threads, listeners, &shared, &liveness, &stop).await,
            None => Ok(()),
        }
    };
    let signalled_twice = async {
        signals.next().await;
        tracing::info!("finishing the requests in flight");
        stop.cancel();
        signals.next().await;
    };
    tokio::select! {
        ended = serving => ended,
        ended = keep_table(config.tables, &shared, &has_table) => ended,
        () = signalled_twice => Ok(()),
    }
}

/// A container may start with a soft limit of 1,024, and each request in flight can take two files.
fn raise_file_limit() {
    if let Err(error) = rlimit::increase_nofile_limit(u64::MAX) {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
}

/// Ends only with an error.
async fn keep_table(tables: Tables, shared: &Shared, has_table: &Notify) -> anyhow::Result<()> {
    let install = |table: Arc<Table>| {
        let matcher = Arc::new(Matcher::new(table.clone()));
        // First, so that a new route's series is there for its first request.
        shared.observer.table_taken(&table);
        shared.matcher.store(matcher);
        has_table.notify_one();
        tokio::spawn(return_memory());
    };
    match tables {
        Tables::Followed(source) => source.follow(&shared.observer, install).await,
        Tables::Fixed(table) => {
            install(table);
            future::pending().await
        }
    }
}

/// Reading a table leaves garbage of several times its size. The old table goes later, with its last request.
async fn return_memory() {
    mimalloc::collect(true);
    tokio::time::sleep(USUAL_REQUEST_TIME).await;
    mimalloc::collect(true);
}

async fn serve_on_threads(
    threads: usize,
    listeners: Listeners,
    shared: &Arc<Shared>,
    liveness: &Arc<Liveness>,
    stop: &CancellationToken,
) -> anyhow::Result<()> {
    let mut endings = FuturesUnordered::new();
    for _ in 0..threads {
        let own = listeners.try_clone()?;
        let (shared, liveness, stop) = (shared.clone(), liveness.clone(), stop.clone());
        let (ended, ending) = oneshot::channel();
        thread::Builder::new()
            .name("proxy".to_owned())
            .spawn(move || ended.send(serve_here(own, shared, &liveness, stop)).ok())?;
        endings.push(ending);
    }
    // The ports must close when the threads stop accepting.
    drop(listeners);
    while let Some(ending) = endings.next().await {
        ending.context("a thread of the proxy has panicked")??;
    }
    Ok(())
}

fn serve_here(
    listeners: Listeners,
    shared: Arc<Shared>,
    liveness: &Liveness,
    stop: CancellationToken,
) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    liveness.watch(runtime.handle().clone());
    let result = runtime.block_on(server::serve(listeners, shared, stop));
    runtime.shutdown_background();
    result
}

fn default_threads() -> usize {
    thread::available_parallelism().map_or(1, |cores| cores.get().min(MOST_DEFAULT_THREADS))
}

fn listen(endpoint: &str, address: SocketAddr) -> anyhow::Result<std::net::TcpListener> {
    let bind = || {
        let socket = match address {
            SocketAddr::V4(_) => TcpSocket::new_v4()?,
            SocketAddr::V6(_) => TcpSocket::new_v6()?,
        };
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)?.into_std()
    };
    let listener = bind().with_context(|| format!("cannot listen on {address}"))?;
    tracing::info!(endpoint, address = %listener.local_addr()?, "listening");
    Ok(listener)
}
