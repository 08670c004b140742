//! The shop under a test's own rules, with backends that say one thing and note what they hear.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    sync::Arc,
    thread,
};

use parking_lot::Mutex;
use serde_json::{Value, json};
use testbed::{Daemon, objects::service, visit::Visitor};

use super::launch::start;
use crate::{program::Sandbox, shop};

pub struct Scripted {
    pub address: SocketAddr,
    heard: Arc<Mutex<Vec<String>>>,
}

impl Scripted {
    /// `reply` is a status and any headers. With none, it hangs up once it has the request.
    pub fn start(reply: Option<&'static str>) -> Self {
        Self::on(TcpListener::bind("127.0.0.1:0").unwrap(), reply)
    }

    pub fn on(listener: TcpListener, reply: Option<&'static str>) -> Self {
        let (address, heard) = (
            listener.local_addr().unwrap(),
            Arc::<Mutex<Vec<_>>>::default(),
        );
        let notes = heard.clone();
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
                notes.lock().push(head.join("\n"));
                if let Some(reply) = reply {
                    let end = "connection: close\r\ncontent-length: 0\r\n\r\n";
                    let _ = write!(stream, "HTTP/1.1 {reply}\r\n{end}");
                }
            }
        });
        Self { address, heard }
    }

    /// The head of each request.
    pub fn heard(&self) -> Vec<String> {
        self.heard.lock().clone()
    }
}

pub struct Site {
    pub proxy: Daemon,
    _sandbox: Sandbox,
}

impl Site {
    pub fn start(rules: Value, backends: &[(&str, SocketAddr)]) -> Self {
        Self::start_with(rules, backends, "")
    }

    /// `more` has further documents.
    pub fn start_with(rules: Value, backends: &[(&str, SocketAddr)], more: &str) -> Self {
        let route = shop::route("site", json!({"spec": {"rules": rules}}));
        let services = backends
            .iter()
            .map(|(name, _)| format!("---\n{}\n", service(name)));
        let yaml = format!(
            "{}{route}{}{more}",
            shop::GATEWAY,
            String::from_iter(services)
        );
        let sandbox = Sandbox::new().with("shop.yaml", yaml);
        Self {
            proxy: start(&sandbox, backends, "--access-log"),
            _sandbox: sandbox,
        }
    }

    /// The status of a request with no body.
    pub fn ask(&self, method: &str, path: &str) -> u16 {
        self.ask_with(method, path, "")
    }

    /// Each of `fields` ends in CRLF.
    pub fn ask_with(&self, method: &str, path: &str, fields: &str) -> u16 {
        let mut stream = TcpStream::connect(Visitor::of(&self.proxy).proxy).unwrap();
        let head = format!(
            "{method} {path} HTTP/1.1\r\nhost: shop.example.com\r\nconnection: close\r\n{fields}\r\n"
        );
        stream.write_all(head.as_bytes()).unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        reply.split(' ').nth(1).unwrap().parse().unwrap()
    }
}

pub fn mirror(service: &str) -> Value {
    json!({"type": "RequestMirror", "requestMirror": {"backendRef": {"name": service, "port": 80}}})
}

pub fn login(service: &str) -> Value {
    let auth = json!({
        "protocol": "HTTP",
        "backendRef": {"name": service, "port": 80},
        "http": {"allowedHeaders": ["X-Forwarded-Host", "X-Original-URL"]},
    });
    json!({"type": "ExternalAuth", "externalAuth": auth})
}
