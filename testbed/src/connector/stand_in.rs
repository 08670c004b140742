//! Treats a visit as cloudflared does under `--protocol http2`, as far as the tests can tell.
//!
//! It has no pool and no TLS: it dials afresh for each visit, at the plain port behind a terminator.

use std::net::{SocketAddr, TcpStream};

use serde_json::Value;

use super::{Connector, Visit, reset};
use crate::{
    cloudflared::first_match,
    objects::text,
    wire::{Call, Fields, Message, RUNTIME, http1, http2, tls::Terminator},
};

/// Go looks whether these have a body before it says that they are chunked.
const SELDOM_WITH_BODY: [&str; 6] = ["GET", "HEAD", "DELETE", "OPTIONS", "PROPFIND", "SEARCH"];
/// Over HTTP/1.1, Go wants all trailers in this at once.
const READ_BUFFER: usize = 4096;

#[derive(Default)]
pub struct StandIn {
    rules: Vec<Value>,
}

impl Connector for StandIn {
    fn configure(&mut self, rules: &[Value]) {
        self.rules = rules.to_vec();
    }

    fn address_of(&self, origin: &Terminator) -> SocketAddr {
        origin.plain
    }

    fn visit(&mut self, visit: &Visit) -> Message {
        let url = format!("{}{}", visit.host, visit.target);
        let rule = first_match(&self.rules, &url).expect("the last rule takes everything");
        if let Some(status) = text(&rule["service"]).strip_prefix("http_status:") {
            return Message::new(status, Fields::default());
        }
        forward(rule, visit).map_or_else(|| Message::new(502, Fields::default()), for_edge)
    }
}

fn forward(rule: &Value, visit: &Visit) -> Option<Message> {
    let (scheme, address) = text(&rule["service"]).split_once("://").expect("not a URL");
    let address: SocketAddr = address.parse().expect("not an address");
    let socket = TcpStream::connect(address).ok()?;
    let settings = &rule["originRequest"];
    let visit = for_origin(visit.clone());
    let mut headers = visit.headers.clone();
    let host = match text(&settings["httpHostHeader"]) {
        "" => visit.host,
        other => {
            headers.set("x-forwarded-host", visit.host);
            other
        }
    };
    if scheme == "https" && settings["http2Origin"] == true && !visit.is_websocket() {
        over_http2(socket, &visit, host, &headers)
    } else {
        headers.0.insert(0, ("host".to_owned(), host.to_owned()));
        let may_chunk = settings["disableChunkedEncoding"] != true;
        over_http1(socket, &visit, headers, may_chunk)
    }
}

fn for_origin(mut visit: Visit) -> Visit {
    let headers = &mut visit.headers;
    headers.remove("expect");
    let cookies = headers.remove("cookie");
    if !cookies.is_empty() {
        headers.add("cookie", &cookies.join("; "));
    }
    // To Go, a length of zero beside a body object is no length.
    if headers.get("content-length") == Some("0") {
        headers.remove("content-length");
    }
    visit
}

fn over_http1(
    socket: TcpStream,
    visit: &Visit,
    mut headers: Fields,
    may_chunk: bool,
) -> Option<Message> {
    if visit.is_websocket() {
        headers.set("connection", "Upgrade");
        headers.set("upgrade", "websocket");
        headers.set("sec-websocket-version", "13");
    } else {
        headers.set("connection", "keep-alive");
        let may_have_body = visit.has_body() || !SELDOM_WITH_BODY.contains(&visit.method);
        if may_chunk && may_have_body && headers.get("content-length").is_none() {
            headers.add("transfer-encoding", "chunked");
        }
    }
    title_case(&mut headers);
    let call = http1::Exchange::open(socket, visit.method, &visit.target, &headers);
    let mut response = play(visit, call.ok()?)?;
    // Go keeps one length, and none beside chunks.
    let headers = &mut response.headers;
    let length = headers.remove("content-length").pop();
    if let (Some(length), None) = (length, headers.remove("transfer-encoding").pop()) {
        headers.add("content-length", &length);
    }
    let trailers = response.trailers.0.iter();
    let lines = trailers.map(|(name, value)| format!("{name}: {value}\r\n").len());
    if lines.sum::<usize>() + "\r\n".len() > READ_BUFFER {
        response.trailers = Fields::default();
        response.is_cut_off = true;
    }
    Some(response)
}

fn over_http2(socket: TcpStream, visit: &Visit, host: &str, headers: &Fields) -> Option<Message> {
    socket.set_nodelay(true).ok()?;
    socket.set_nonblocking(true).ok()?;
    let socket = RUNTIME.block_on(async { tokio::net::TcpStream::from_std(socket) });
    let mut client = http2::Client::over(socket.ok()?).ok()?;
    let mut headers = headers.clone();
    for cookies in headers.remove("cookie") {
        cookies
            .split("; ")
            .for_each(|cookie| headers.add("cookie", cookie));
    }
    let head = http2::Head {
        method: visit.method,
        host,
        target: &visit.target,
        headers: &headers,
    };
    let response = play(visit, client.open(&head, true).ok()?)?;
    // Over HTTP/2, Go holds even a 304 to its length.
    let length = response.headers.get("content-length").unwrap_or("0");
    let lacks_body = visit.method != "HEAD" && length != "0" && response.body.is_empty();
    Some(if lacks_body { reset() } else { response })
}

/// cloudflared gives Go a body object with every request, so even one with no body has an end to send.
fn play(visit: &Visit, mut call: impl Call) -> Option<Message> {
    if !visit.has_body() {
        call.finish().ok()?;
    }
    visit.play(&mut call)
}

/// Go keeps `Trailer` and `Connection: close` to itself, and HTTP/2 has no 101.
fn for_edge(mut response: Message) -> Message {
    let headers = &mut response.headers;
    headers.remove("trailer");
    if headers.get("connection") == Some("close") {
        headers.remove("connection");
    }
    title_case(headers);
    for (name, _) in &mut response.trailers.0 {
        name.make_ascii_lowercase();
    }
    if response.start == "101" {
        response.start = "200".to_owned();
    }
    response
}

/// Go leaves a name with a space as it is.
fn title_case(headers: &mut Fields) {
    for (name, _) in headers.0.iter_mut().filter(|(name, _)| !name.contains(' ')) {
        let words = name.split_inclusive('-').map(|word| {
            let (first, rest) = word.split_at(1);
            first.to_ascii_uppercase() + &rest.to_ascii_lowercase()
        });
        *name = words.collect();
    }
}
