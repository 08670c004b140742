//! A proxy between two sockets, so that a test plays both the visitor and the backend.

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
pub const PATIENCE: Duration = Duration::from_secs(30);
pub const END_OF_HEAD: &str = "\r\n\r\n";

pub struct Rig {
    pub proxy: Daemon,
    address: SocketAddr,
    backend: TcpListener,
    _sandbox: Sandbox,
}

impl Rig {
    /// The shop, with this `appProtocol` on its Service.
    pub fn new(protocol: &str) -> Self {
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

    pub fn connect(&self) -> Wire {
        Wire::new(TcpStream::connect(self.address).unwrap())
    }

    /// Sends a request's head. Each of `headers` ends its own line.
    pub fn visit(&self, method: &str, headers: &str) -> Wire {
        let mut visitor = self.connect();
        visitor.send(&format!(
            "{method} / HTTP/1.1\r\nhost: shop.example.com\r\n{headers}\r\n"
        ));
        visitor
    }

    pub fn accept(&self) -> Wire {
        Wire::new(until("the proxy dials the backend", || self.backend.accept().ok()).0)
    }
}

pub struct Wire(pub TcpStream);

impl Wire {
    pub fn new(stream: TcpStream) -> Self {
        stream.set_nonblocking(false).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_write_timeout(Some(PATIENCE)).unwrap();
        Self(stream)
    }

    pub fn send(&mut self, bytes: &(impl AsRef<[u8]> + ?Sized)) {
        self.0.write_all(bytes.as_ref()).unwrap();
    }

    #[track_caller]
    pub fn read_through(&mut self, end: &str) -> String {
        let mut read = Vec::new();
        while !read.ends_with(end.as_bytes()) {
            let mut byte = [0];
            self.0.read_exact(&mut byte).expect(end);
            read.extend(byte);
        }
        String::from_utf8_lossy(&read).into_owned()
    }

    #[track_caller]
    pub fn read(&mut self, length: usize) -> Vec<u8> {
        let mut read = vec![0; length];
        self.0.read_exact(&mut read).unwrap();
        read
    }

    /// Reads a response's head.
    #[track_caller]
    pub fn status(&mut self) -> u16 {
        let head = self.read_through(END_OF_HEAD);
        head.split(' ').nth(1).unwrap().parse().unwrap()
    }
}
