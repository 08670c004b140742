//! What cloudflared sends and takes over HTTP/1.1, and hyper alone would not.

use std::{io::Read, thread};

use super::rig::{END_OF_HEAD, Rig, Wire};

const NO_CONTENT: &str = "HTTP/1.1 204 No Content\r\n\r\n";
const CHUNKED: &str = "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n";
/// It would be escaped if it were taken for a request.
const LOOKALIKE: &str = "GET /?\"<> HTTP/1.1\r\n";
/// More than the sockets hold.
const LARGE: usize = 32 << 20;

fn ask_oddly(visitor: &mut Wire) {
    visitor.send(b"GET /?ids=[\"<caf\xe9>\"] HTTP/1.1\r\nhost: shop.example.com\r\n\r\n");
}

#[track_caller]
fn answer_odd_query(backend: &mut Wire, visitor: &mut Wire) {
    let head = backend.read_through(END_OF_HEAD);
    let line = "GET /?ids=[%22%3Ccaf%E9%3E%22] HTTP/1.1\r\n";
    assert!(head.starts_with(line), "{head}");
    backend.send(NO_CONTENT);
    assert_eq!(visitor.status(), 204);
}

#[test]
fn an_odd_query_passes_on_every_request_and_no_body_changes() {
    let rig = Rig::new("http");
    let mut visitor = rig.connect();
    ask_oddly(&mut visitor);
    let mut backend = rig.accept();
    answer_odd_query(&mut backend, &mut visitor);

    let length = LOOKALIKE.len();
    let chunks = format!("{length:X}\r\n{LOOKALIKE}\r\n0\r\n\r\n");
    for (framing, body) in [
        (format!("content-length: {length}"), LOOKALIKE),
        ("transfer-encoding: chunked".to_owned(), &chunks),
    ] {
        visitor.send(&format!(
            "POST /?\" HTTP/1.1\r\nhost: shop.example.com\r\n{framing}\r\n\r\n"
        ));
        backend.read_through(END_OF_HEAD);
        // The response begins first, as in a duplex call.
        backend.send(CHUNKED);
        assert_eq!(visitor.status(), 200);
        visitor.send(body);
        assert_eq!(backend.read(body.len()), body.as_bytes());
        backend.send("0\r\n\r\n");
        visitor.read_through(END_OF_HEAD);

        ask_oddly(&mut visitor);
        answer_odd_query(&mut backend, &mut visitor);
    }
}

#[test]
fn a_websockets_bytes_are_never_taken_for_a_request() {
    let rig = Rig::new("http");
    let upgrade = "connection: upgrade\r\nupgrade: websocket\r\n";
    let mut visitor = rig.visit("GET", upgrade);
    let mut backend = rig.accept();
    backend.read_through(END_OF_HEAD);
    backend.send(&format!(
        "HTTP/1.1 101 Switching Protocols\r\n{upgrade}\r\n"
    ));
    assert_eq!(visitor.status(), 101);
    visitor.send(LOOKALIKE);
    assert_eq!(backend.read_through("\n"), LOOKALIKE);
}

#[test]
fn a_query_may_outgrow_the_buffer_that_it_was_read_into() {
    let rig = Rig::new("http");
    let (mut visitor, query) = (rig.connect(), "<".repeat(20_000));
    visitor.send(&format!(
        "GET /?{query} HTTP/1.1\r\nhost: shop.example.com\r\n\r\n"
    ));
    let wanted = format!("GET /?{} HTTP/1.1\r\n", "%3C".repeat(query.len()));
    assert_eq!(rig.accept().read_through("\n"), wanted);
}

#[test]
fn malformed_requests_are_warned_of_once() {
    let rig = Rig::new("http");
    for _ in 0..20 {
        let mut visitor = rig.visit("GET", "no colon\r\n");
        assert_eq!(visitor.status(), 400);
    }
    rig.proxy.logs("refused a malformed request");
    let log = rig.proxy.log();
    assert_eq!(log.matches("malformed request").count(), 1, "{log}");
}

#[test]
fn our_answer_outlives_an_unread_upload_and_so_does_the_connection() {
    let rig = Rig::new("http");
    let mut visitor = rig.connect();
    visitor.send(&format!(
        "POST / HTTP/1.1\r\nhost: other.example.com\r\ncontent-length: {LARGE}\r\n\r\n"
    ));
    visitor.send(&vec![0; LARGE]);
    assert_eq!(visitor.status(), 404);
    visitor.read_through("Not Found\n");

    visitor.send("GET / HTTP/1.1\r\nhost: other.example.com\r\n\r\n");
    assert_eq!(visitor.status(), 404);
}

#[test]
fn a_backends_answer_outlives_an_unread_upload() {
    let rig = Rig::new("http");
    let mut visitor = rig.visit("POST", &format!("content-length: {LARGE}\r\n"));
    let mut backend = rig.accept();
    backend.read_through(END_OF_HEAD);
    backend.send("HTTP/1.1 413 Too Large\r\nconnection: close\r\ncontent-length: 0\r\n\r\n");
    drop(backend);
    assert_eq!(visitor.status(), 413);
    visitor.send(&vec![0; LARGE]);
}

#[test]
fn an_unread_upload_is_not_awaited_for_ever() {
    let rig = Rig::new("http");
    let mut visitor = rig.connect();
    visitor.send("POST / HTTP/1.1\r\nhost: other.example.com\r\ncontent-length: 9\r\n\r\n");
    assert_eq!(visitor.status(), 404);
    visitor.0.read_to_end(&mut Vec::new()).unwrap();
}

#[test]
fn trailers_pass_unasked_whether_or_not_they_were_announced() {
    let rig = Rig::new("http");
    let mut visitor = rig.visit("GET", "");
    let mut backend = rig.accept();
    for (announced, ending) in [
        ("", "0\r\nx-sum: 1\r\nx-sum: 2\r\n\r\n"),
        ("", "0\r\n\r\n"),
        ("trailer: x-sum\r\n", "0\r\nx-sum: 3\r\n\r\n"),
    ] {
        backend.read_through(END_OF_HEAD);
        let reply = format!(
            "HTTP/1.1 200 OK\r\n{announced}transfer-encoding: chunked\r\n\r\n2\r\nok\r\n{ending}"
        );
        backend.send(&reply);
        assert_eq!(visitor.status(), 200);
        assert_eq!(
            visitor.read_through(END_OF_HEAD),
            format!("2\r\nok\r\n{ending}")
        );
        visitor.send("GET / HTTP/1.1\r\nhost: shop.example.com\r\nte: trailers\r\n\r\n");
    }
}

#[test]
fn trailers_follow_a_body_that_fills_the_socket() {
    let rig = Rig::new("http");
    let mut visitor = rig.visit("GET", "connection: close\r\n");
    let mut backend = rig.accept();
    backend.read_through(END_OF_HEAD);
    let (body, ending) = ("~".repeat(LARGE), "~\r\n0\r\nx-sum: 1\r\n\r\n");
    let reply = format!("{CHUNKED}{:X}\r\n{body}{ending}", LARGE + 1);
    let mut read = String::new();
    thread::scope(|scope| {
        scope.spawn(|| backend.send(&reply));
        visitor.0.read_to_string(&mut read).unwrap();
    });
    assert!(read.ends_with(ending));
    let chunks = read.lines().filter(|line| line.starts_with('~'));
    assert_eq!(chunks.map(str::len).sum::<usize>(), LARGE + 1);
}
