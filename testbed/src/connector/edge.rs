//! A mock of Cloudflare's edge, with a real cloudflared connected to it.
//!
//! cloudflared dials, and then the roles turn: the edge is the HTTP/2 client. Registration, each
//! config and each visit are requests of the edge's, told apart by one header.

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::Path,
    process::Command,
    thread,
    time::{Duration, Instant},
};

use base64::{
    Engine,
    engine::general_purpose::{STANDARD, STANDARD_NO_PAD},
};
use futures::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::{net::TcpListener, time::timeout};

use super::{Connector, Turn, Visit, namespace, registration, reset};
use crate::{
    Daemon, patience,
    process::Scratch,
    wire::{
        Fields, Message, RUNTIME, decode,
        http2::{Client, Head, Stream},
        tls::{Identity, Terminator},
    },
};

const SERVER_NAME: &str = "h2.cftunnel.com";
const KIND: &str = "cf-cloudflared-proxy-connection-upgrade";
const ORIGIN_HEADERS: &str = "cf-cloudflared-response-headers";

pub struct Edge {
    client: Client,
    version: u32,
    cloudflared: Daemon,
    /// cloudflared serves for as long as this is open.
    _control: Stream,
    _scratch: Scratch,
}

impl Edge {
    /// Starts the cloudflared at `binary`, and registers it. Panics outside [`namespace::enter`].
    pub fn start(binary: &Path) -> Self {
        namespace::assert_only_loopback();
        let (identity, scratch) = (Identity::new(SERVER_NAME), Scratch::new());
        let listener = RUNTIME.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)));
        let listener = listener.expect("cannot listen on loopback");
        let address = listener.local_addr().expect("the socket is bound");
        let cloudflared = Daemon::spawn(&mut command(binary, address, &identity, &scratch));

        let accept = async {
            let (socket, _) = timeout(patience(), listener.accept()).await??;
            socket.set_nodelay(true)?;
            identity.acceptor(&[]).accept(socket).await
        };
        let registered = RUNTIME.block_on(accept).and_then(|socket| {
            let mut client = Client::over(socket)?;
            let mut control = client.open(&head(&own_request("control-stream")), true)?;
            registration::accept(&mut control)?;
            Ok((client, control))
        });
        let (client, control) = registered.unwrap_or_else(|error| {
            let log = cloudflared.post_mortem();
            panic!("cloudflared did not register: {error}\n{log}")
        });
        Self {
            client,
            version: 0,
            cloudflared,
            _control: control,
            _scratch: scratch,
        }
    }

    pub fn cloudflared(&self) -> &Daemon {
        &self.cloudflared
    }

    /// Makes visits that have no body, `streams` at a time, and gives the time that each took.
    /// `check` sees the status and body of each response.
    pub fn load<'a>(
        &mut self,
        visits: impl Iterator<Item = &'a Visit>,
        streams: usize,
        check: impl Fn(&Visit, Message),
    ) -> Vec<Duration> {
        let check = &check;
        let timed = stream::iter(visits).map(|visit| {
            let (began, stream) = (Instant::now(), self.client.open(&head(visit), false));
            async move {
                let response = timeout(patience(), stream.expect("cloudflared has gone").whole());
                let response = response.await.expect("gave up waiting for a response");
                let took = began.elapsed();
                check(visit, response.expect("the stream broke"));
                took
            }
        });
        RUNTIME.block_on(timed.buffer_unordered(streams).collect())
    }

    fn request(&mut self, request: &Visit) -> Message {
        let stream = self.client.open(&head(request), request.has_body());
        let response = request.play(&mut stream.expect("cloudflared has gone"));
        response.unwrap_or_else(reset)
    }
}

impl Connector for Edge {
    fn configure(&mut self, rules: &[Value]) {
        self.version += 1;
        let update = json!({"version": self.version, "config": {"ingress": rules}});
        let mut request = own_request("update-configuration");
        request.turns = vec![Turn::Send(update.to_string().into()), Turn::Finish];
        let reply: Value = serde_json::from_slice(&self.request(&request).body).expect("not JSON");
        assert_eq!(
            reply["lastAppliedVersion"], self.version,
            "cloudflared refused its rules"
        );
    }

    fn address_of(&self, origin: &Terminator) -> SocketAddr {
        origin.address
    }

    fn visit(&mut self, visit: &Visit) -> Message {
        let mut request = visit.clone();
        if visit.is_websocket() {
            request.headers.add(KIND, "websocket");
        }
        let mut response = self.request(&request);
        response.headers = unpack(response.headers.get(ORIGIN_HEADERS).unwrap_or_default());
        response
    }
}

impl Drop for Edge {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("{}", self.cloudflared.post_mortem());
        }
    }
}

fn command(binary: &Path, edge: SocketAddr, identity: &Identity, scratch: &Scratch) -> Command {
    let token = json!({
        "a": "account",
        "t": "11111111-1111-4111-8111-111111111111",
        "s": STANDARD.encode("secret"),
    });
    let mut command = Command::new(binary);
    command
        .env_clear()
        .env("TUNNEL_TOKEN", STANDARD.encode(token.to_string()))
        .args(["tunnel", "--no-autoupdate", "--no-prechecks"])
        .args(["--protocol=http2", "--ha-connections=1"])
        .args(["--metrics=127.0.0.1:0", &format!("--edge={edge}")])
        .arg("--cacert")
        .arg(scratch.write("edge.pem", &identity.pem))
        // Or it would read the config of a tunnel that this machine has.
        .arg("--config")
        .arg(scratch.write("config.yaml", "{}"))
        .args(["run", "--icmpv4-src=127.0.0.1", "--icmpv6-src=::1"]);
    command
}

fn own_request(kind: &str) -> Visit {
    let mut request = Visit::new("POST", SERVER_NAME, "/");
    request.headers.add(KIND, kind);
    request
}

fn head(request: &Visit) -> Head<'_> {
    Head {
        method: request.method,
        host: request.host,
        target: &request.target,
        headers: &request.headers,
    }
}

/// From `name:value;name:value`, with each part in base64.
fn unpack(packed: &str) -> Fields {
    let text = |part| decode(&STANDARD_NO_PAD.decode(part).expect("not base64"));
    let pairs = packed.split(';').filter_map(|pair| pair.split_once(':'));
    Fields(
        pairs
            .map(|(name, value)| (text(name), text(value)))
            .collect(),
    )
}
