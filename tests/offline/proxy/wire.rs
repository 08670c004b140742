//! Exchanges whose order matters, so that the test plays both the visitor and the backend.

use std::{
    io::{Read, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    time::Duration,
};

use serde_json::json;
use testbed::{Daemon, objects::object, until, visit::Visitor};

use super::launch::start;
use crate::{program::Sandbox, shop};

/// Only so that a failing test ends.
const PATIENCE: Duration = Duration::from_secs(30);
const END_OF_HEAD: &str = "\r\n\r\n";

struct Rig {
    proxy: Daemon,
    address: SocketAddr,
    backend: TcpListener,
    _sandbox: Sandbox,
}

impl Rig {
    /// The shop, with this `appProtocol` on its Service.
    fn new(protocol: &str) -> Self {
        let ports = json!([{"port": 80, "appProtocol": protocol}]);
        let service = object("Service", "web", json!({"spec": {"ports": ports}}));
        let sandbox = Sandbox::new().with("shop.yaml", format!("{}---\n{service}\n", shop::yaml()));
        let backend = TcpListener::bind("127.0.0.1:0").unwrap();
        backend.set_nonblocking(true).unwrap();
        let proxy = start(
            &sandbox,
            &[("web", backend.local_addr().unwrap())],
            "--threads 2",
        );
        Self {
            address: Visitor::of(&proxy).proxy,
            proxy,
            backend,
            _sandbox: sandbox,
        }
    }

    /// Sends a request's head. Each of `headers` ends its own line.
    fn visit(&self, method: &str, headers: &str) -> Wire {
        let mut visitor = Wire::new(TcpStream::connect(self.address).unwrap());
        visitor.send(&format!(
            "{method} / HTTP/1.1\r\nhost: shop.example.com\r\n{headers}\r\n"
        ));
        visitor
    }

    fn accept(&self) -> Wire {
        Wire::new(until("the proxy dials the backend", || self.backend.accept().ok()).0)
    }
}

struct Wire(TcpStream);

impl Wire {
    fn new(stream: TcpStream) -> Self {
        stream.set_nonblocking(false).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Self(stream)
    }

    fn send(&mut self, text: &str) {
        self.0.write_all(text.as_bytes()).unwrap();
    }

    #[track_caller]
    fn read_through(&mut self, end: &str) -> String {
        let mut read = Vec::new();
        while !read.ends_with(end.as_bytes()) {
            let mut byte = [0];
            self.0.read_exact(&mut byte).expect(end);
            read.extend(byte);
        }
        String::from_utf8_lossy(&read).into_owned()
    }

    /// Reads a response's head.
    #[track_caller]
    fn status(&mut self) -> u16 {
        let head = self.read_through(END_OF_HEAD);
        head.split(' ').nth(1).unwrap().parse().unwrap()
    }
}

#[test]
fn a_broken_upload_is_blamed_on_the_side_that_broke_it() {
    for protocol in ["http", "kubernetes.io/h2c"] {
        let rig = Rig::new(protocol);
        let begin = || {
            let mut visitor = rig.visit("POST", "transfer-encoding: chunked\r\n");
            visitor.send("5\r\nfirst\r\n");
            let mut backend = rig.accept();
            backend.read_through("first");
            (visitor, backend)
        };

        let (mut visitor, backend) = begin();
        drop(backend);
        assert_eq!(visitor.status(), 502, "{protocol}");

        let (mut visitor, _backend) = begin();
        visitor.send("no size\r\n");
        assert_eq!(visitor.status(), 400, "{protocol}");
    }
}

#[test]
fn a_visitor_who_expects_100_is_asked_for_a_body_only_if_it_has_a_backend() {
    let rig = Rig::new("http");
    let expecting = "expect: 100-continue\r\ncontent-length: 5\r\n";
    let mut visitor = rig.visit("PUT", expecting);
    let mut backend = rig.accept();
    assert_eq!(visitor.status(), 100);
    backend.read_through(END_OF_HEAD);
    backend.send("HTTP/1.1 100 Continue\r\n\r\n");
    visitor.send("order");
    assert_eq!(backend.read_through("order"), "order");
    backend.send("HTTP/1.1 201 Created\r\nconnection: close\r\ncontent-length: 0\r\n\r\n");
    assert_eq!(visitor.status(), 201);

    visitor.send(&format!(
        "PUT / HTTP/1.1\r\nhost: other.example.com\r\n{expecting}\r\n"
    ));
    assert_eq!(visitor.status(), 404);
}

#[test]
fn many_open_websockets_each_pass_their_own_bytes() {
    let rig = Rig::new("http");
    let upgrade = "connection: upgrade\r\nupgrade: websocket\r\n";
    let mut visitors = Vec::new();
    let mut backends = Vec::new();
    // In batches that fit the backend's backlog.
    for _ in 0..4 {
        visitors.extend(
            (visitors.len()..)
                .take(50)
                .map(|number| rig.visit("GET", &format!("{upgrade}x-number: {number}\r\n"))),
        );
        for _ in 0..50 {
            let mut backend = rig.accept();
            backend.read_through("X-Number: ");
            let rest = backend.read_through(END_OF_HEAD);
            let number: usize = rest.lines().next().unwrap().parse().unwrap();
            backend.send(&format!(
                "HTTP/1.1 101 Switching Protocols\r\n{upgrade}\r\n"
            ));
            backends.push((number, backend));
        }
    }
    for visitor in &mut visitors {
        assert_eq!(visitor.status(), 101);
    }
    for (number, backend) in &mut backends {
        let visitor = &mut visitors[*number];
        let (ping, pong) = (format!("ping {number}\n"), format!("pong {number}\n"));
        visitor.send(&ping);
        assert_eq!(backend.read_through("\n"), ping);
        backend.send(&pong);
        assert_eq!(visitor.read_through("\n"), pong);
    }
}

#[test]
fn a_backend_that_fails_every_handshake_is_warned_of_once() {
    let rig = Rig::new("https");
    for _ in 0..20 {
        let mut visitor = rig.visit("GET", "");
        drop(rig.accept());
        assert_eq!(visitor.status(), 502);
    }
    let log = rig.proxy.log();
    assert_eq!(log.matches("TLS failed").count(), 1, "{log}");
}
