//! DNS, and the addresses that may be dialled.

use std::{
    collections::BTreeMap,
    net::{Ipv4Addr, SocketAddr},
    time::Duration,
};

use hickory_resolver::{
    TokioResolver,
    config::{NameServerConfig, ResolverConfig},
    net::runtime::TokioRuntimeProvider,
    proto::{
        op::{Message, ResponseCode},
        rr::{Name, RData, Record, RecordType, rdata::SRV},
    },
};
use tokio::{
    net::{TcpSocket, UdpSocket},
    task::JoinHandle,
};

use super::servers::{HOST, echo_server, get, origin, upstream_to};
use crate::{
    proxy::upstream::{Failure, Settings, Upstream, addresses::Resolver},
    routing::{Origin, Port},
};

/// Every name is on loopback, and the port `web` has these pods.
async fn answer_questions(socket: UdpSocket, pods: Vec<SocketAddr>) {
    let mut buffer = [0; 1500];
    loop {
        let (length, client) = socket.recv_from(&mut buffer).await.unwrap();
        let mut message = Message::from_vec(&buffer[..length])
            .unwrap()
            .into_response();
        let query = message.queries[0].clone();
        let answers = match query.query_type {
            RecordType::A => vec![RData::A(Ipv4Addr::LOCALHOST.into())],
            RecordType::SRV if query.name.to_ascii() == format!("_web._tcp.{HOST}.") => {
                let target = Name::from_ascii(format!("pod.{HOST}.")).unwrap();
                let record = |pod: &SocketAddr| SRV::new(0, 1, pod.port(), target.clone());
                pods.iter().map(record).map(RData::SRV).collect()
            }
            _ => Vec::new(),
        };
        for data in answers {
            message.add_answer(Record::from_rdata(query.name.clone(), 0, data));
        }
        socket
            .send_to(&message.to_vec().unwrap(), client)
            .await
            .unwrap();
    }
}

/// Knows what is no name of the cluster's, and fails on the rest.
async fn fail_on_services(socket: UdpSocket) {
    let mut buffer = [0; 512];
    loop {
        let (length, client) = socket.recv_from(&mut buffer).await.unwrap();
        let mut message = Message::from_vec(&buffer[..length])
            .unwrap()
            .into_response();
        let is_service = message.queries[0].name.to_ascii() == format!("{HOST}.");
        message.metadata.response_code = if is_service {
            ResponseCode::ServFail
        } else {
            ResponseCode::NXDomain
        };
        socket
            .send_to(&message.to_vec().unwrap(), client)
            .await
            .unwrap();
    }
}

async fn resolver(allows_loopback: bool) -> (Resolver, UdpSocket) {
    let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
    let mut server = NameServerConfig::udp(Ipv4Addr::LOCALHOST.into());
    server.connections[0].port = socket.local_addr().unwrap().port();
    let search = vec![Name::from_ascii("cluster.local.").unwrap()];
    let config = ResolverConfig::from_parts(None, search, vec![server]);
    let dns = TokioResolver::builder_with_config(config, TokioRuntimeProvider::default());
    let settings = Settings {
        allows_loopback,
        ..Settings::default()
    };
    (Resolver::with_dns(settings, dns.build().unwrap()), socket)
}

async fn with_dns(pods: &[SocketAddr], allows_loopback: bool) -> (Upstream, JoinHandle<()>) {
    let (resolver, socket) = resolver(allows_loopback).await;
    (
        Upstream::with_resolver(resolver),
        tokio::spawn(answer_questions(socket, pods.to_vec())),
    )
}

fn headless(port_name: &str) -> Origin {
    Origin {
        port: Port::Named(port_name.into()),
        is_headless: true,
        ..origin()
    }
}

/// Holds a port on which nothing listens.
fn dead_port() -> TcpSocket {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
    socket
}

#[tokio::test]
async fn loopback_is_refused_in_every_spelling() {
    let port = Port::Number(echo_server().await.port());
    let at = |host: &str| Origin {
        host: host.into(),
        port: port.clone(),
        ..origin()
    };
    let (strict, _) = with_dns(&[], false).await;
    for host in [
        HOST,
        "localhost",
        "127.0.0.1",
        "0.0.0.0",
        "[::1]",
        "::ffff:127.0.0.1",
    ] {
        assert_eq!(
            get(&strict, &at(host)).await,
            Err(Failure::NoEndpoint),
            "{host}"
        );
    }
    let (lenient, _) = with_dns(&[], true).await;
    get(&lenient, &at(HOST)).await.unwrap();
}

#[tokio::test]
async fn pods_get_equal_shares() {
    let (upstream, _) = with_dns(&[echo_server().await, echo_server().await], true).await;
    let mut shares = BTreeMap::new();
    for _ in 0..20 {
        let seen = get(&upstream, &headless("web")).await.unwrap();
        *shares.entry(seen["link"].clone()).or_insert(0) += 1;
    }
    assert_eq!(Vec::from_iter(shares.into_values()), [10, 10]);
    assert_eq!(
        get(&upstream, &headless("other")).await,
        Err(Failure::NoEndpoint)
    );
}

#[tokio::test]
async fn a_dead_pod_is_passed_over() {
    let socket = dead_port();
    let dead = socket.local_addr().unwrap();
    let refused = get(&upstream_to(dead), &origin()).await;
    assert!(matches!(refused, Err(Failure::Connect(_))), "{refused:?}");
    let (upstream, _) = with_dns(&[dead, echo_server().await], true).await;
    for _ in 0..4 {
        get(&upstream, &headless("web")).await.unwrap();
    }
}

#[tokio::test]
async fn the_last_answer_serves_while_dns_is_away() {
    let (upstream, dns) = with_dns(&[echo_server().await], true).await;
    get(&upstream, &headless("web")).await.unwrap();
    dns.abort();
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(3)).await;
    tokio::time::resume();
    get(&upstream, &headless("web")).await.unwrap();
}

#[tokio::test]
async fn a_failure_of_dns_is_not_taken_for_an_empty_answer() {
    let (resolver, socket) = resolver(true).await;
    tokio::spawn(fail_on_services(socket));
    assert!(resolver.look_up(&origin()).await.is_err());
}
