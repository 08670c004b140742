//! The part of `way` that counts cloudflared's connections to the proxy. If its rule lets it keep them all, only the
//! first burst opens any.

use std::{
    iter,
    net::{Ipv4Addr, SocketAddr},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use axum::Router;
use http::{HeaderMap, header::HOST};
use testbed::{
    connector::{Connector, Edge},
    wire::RUNTIME,
};
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpSocket, TcpStream},
    sync::Barrier,
};

use crate::{
    figures::heading,
    rig::Rig,
    way::{check, sites, visit},
};

const BURSTS: usize = 10;
const REQUESTS: usize = 500;

pub fn run(rig: &Rig, mut edge: Edge) {
    let (sites, visit) = (sites("Always", 1), visit(0));
    let proxy = rig.proxy(&sites, holding_backend());
    let opened = Arc::new(AtomicUsize::new(0));
    edge.configure(&rig.rules(&sites, counting_relay(proxy.address, opened.clone())));
    for _ in 0..BURSTS {
        edge.load(iter::repeat_n(&visit, REQUESTS), REQUESTS, check);
    }
    heading(&["Bursts", "Requests in each", "Connections to the proxy"]);
    println!(
        "| {BURSTS} | {REQUESTS} | {} |",
        opened.load(Ordering::Relaxed)
    );
}

/// Answers only when a whole burst has arrived.
fn holding_backend() -> SocketAddr {
    let (listener, address) = listen();
    let burst = Arc::new(Barrier::new(REQUESTS));
    let hold = async move |headers: HeaderMap| {
        burst.wait().await;
        headers[HOST].as_bytes().to_vec()
    };
    RUNTIME.spawn(axum::serve(listener, Router::new().fallback(hold)).into_future());
    address
}

/// Passes each connection on to `proxy`, its end included.
fn counting_relay(proxy: SocketAddr, opened: Arc<AtomicUsize>) -> SocketAddr {
    let (listener, address) = listen();
    RUNTIME.spawn(async move {
        loop {
            let (mut near, _) = listener.accept().await.expect("cannot accept");
            opened.fetch_add(1, Ordering::Relaxed);
            tokio::spawn(async move {
                copy_bidirectional(&mut near, &mut TcpStream::connect(proxy).await?).await
            });
        }
    });
    address
}

/// With a backlog that holds a burst.
fn listen() -> (TcpListener, SocketAddr) {
    let _runtime = RUNTIME.enter();
    let listening = TcpSocket::new_v4().and_then(|socket| {
        socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
        let address = socket.local_addr()?;
        Ok((socket.listen(REQUESTS as u32)?, address))
    });
    listening.expect("cannot listen on loopback")
}
