//! One HTTP/2 connection that carries many visitors, frame by frame.

use super::rig::{END_OF_HEAD, Rig, Wire};

const DATA: u8 = 0;
const HEADERS: u8 = 1;
const RESET: u8 = 3;
const SETTINGS: u8 = 4;
const PING: u8 = 6;
const GOAWAY: u8 = 7;
const END_STREAM: u8 = 1;
const END_HEADERS: u8 = 4;
const CANCEL: [u8; 4] = [0, 0, 0, 8];
const SHOP: &str = "shop.example.com";
const NO_CONTENT: &str = "HTTP/1.1 204 No Content\r\n\r\n";

fn frame(kind: u8, flags: u8, stream: u32, payload: &[u8]) -> Vec<u8> {
    let length = u32::try_from(payload.len()).unwrap().to_be_bytes();
    [&length[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat()
}

/// It leaves the stream open, as cloudflared does.
fn head(stream: u32, method: &str, host: &str, path: &[u8]) -> Vec<u8> {
    let fields = [
        (":method", method.as_bytes()),
        (":scheme", b"http"),
        (":authority", host.as_bytes()),
        (":path", path),
    ];
    let string = |bytes: &[u8]| [&[u8::try_from(bytes.len()).unwrap()], bytes].concat();
    let literals =
        fields.map(|(name, value)| [vec![0], string(name.as_bytes()), string(value)].concat());
    frame(HEADERS, END_HEADERS, stream, &literals.concat())
}

fn connect(rig: &Rig) -> Wire {
    let mut visitor = rig.connect();
    visitor.send("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
    visitor.send(&frame(SETTINGS, 0, 0, &[]));
    visitor
}

/// Reads up to a frame of this kind on this stream, and returns the kinds before it.
#[track_caller]
fn read_until(visitor: &mut Wire, kind: u8, stream: u32) -> Vec<u8> {
    let mut passed = Vec::new();
    loop {
        let start = visitor.read(9);
        let payload = visitor.read(usize::from(u16::from_be_bytes([start[1], start[2]])));
        if start[3] == kind && start[5..] == stream.to_be_bytes() {
            return passed;
        }
        assert_ne!(start[3], GOAWAY, "{}", payload.escape_ascii());
        passed.push(start[3]);
    }
}

/// Returns once the proxy has read all that was sent.
#[track_caller]
fn ping(visitor: &mut Wire) -> Vec<u8> {
    visitor.send(&frame(PING, 0, 0, &[0; 8]));
    read_until(visitor, PING, 0)
}

#[test]
fn a_request_that_ends_with_an_empty_frame_has_no_body() {
    let rig = Rig::new("http");
    for method in ["GET", "DELETE", "POST"] {
        let mut visitor = connect(&rig);
        visitor.send(&[head(1, method, SHOP, b"/"), frame(DATA, END_STREAM, 1, &[])].concat());
        let head = rig.accept().read_through(END_OF_HEAD).to_lowercase();
        assert!(!head.contains("transfer-encoding"), "{head}");
    }
}

#[test]
fn a_body_passes_whole_whether_it_comes_at_once_or_after_the_response() {
    let rig = Rig::new("http");
    let (first, last) = (frame(DATA, 0, 1, b"a"), frame(DATA, END_STREAM, 1, b"b"));
    let chunks = "1\r\na\r\n1\r\nb\r\n0\r\n\r\n";

    let mut visitor = connect(&rig);
    visitor.send(&[&head(1, "GET", SHOP, b"/")[..], &first, &last].concat());
    let mut backend = rig.accept();
    backend.read_through(END_OF_HEAD);
    assert_eq!(backend.read_through(END_OF_HEAD), chunks);

    let mut visitor = connect(&rig);
    visitor.send(&head(1, "POST", SHOP, b"/"));
    let mut backend = rig.accept();
    backend.read_through(END_OF_HEAD);
    backend.send("HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n");
    read_until(&mut visitor, HEADERS, 1);
    visitor.send(&[first, last].concat());
    assert_eq!(backend.read_through(END_OF_HEAD), chunks);
}

#[test]
fn an_unread_upload_is_not_reset_under_its_answer() {
    let rig = Rig::new("http");
    let mut visitor = connect(&rig);
    let part = frame(DATA, 0, 1, &[0; 1000]);
    visitor.send(&[head(1, "POST", "other.example.com", b"/"), part.clone()].concat());
    read_until(&mut visitor, DATA, 1);
    visitor.send(&part);
    assert!(!ping(&mut visitor).contains(&RESET));
}

#[test]
fn cancelled_and_malformed_calls_spare_the_others() {
    let rig = Rig::new("http");
    let mut visitor = connect(&rig);
    visitor.send(&[head(1, "GET", SHOP, b"/"), frame(DATA, END_STREAM, 1, &[])].concat());
    let mut backend = rig.accept();
    backend.read_through(END_OF_HEAD);

    let mut streams = (3..).step_by(2);
    for _ in 0..20 {
        let mut calls = Vec::new();
        for stream in streams.by_ref().take(100) {
            calls.extend(head(stream, "GET", "other.example.com", b"/"));
            calls.extend(frame(RESET, 0, stream, &CANCEL));
        }
        for stream in streams.by_ref().take(100) {
            calls.extend(head(stream, "GET", SHOP, b"no slash"));
        }
        visitor.send(&calls);
        ping(&mut visitor);
    }
    backend.send(NO_CONTENT);
    read_until(&mut visitor, HEADERS, 1);
}

/// The h2 crate reads the path, and has no option for either.
#[test]
fn an_odd_query_ends_its_stream_and_latin1_ends_the_connection_with_a_warning() {
    let rig = Rig::new("http");
    let mut visitor = connect(&rig);
    visitor.send(&head(1, "GET", SHOP, b"/?\""));
    read_until(&mut visitor, RESET, 1);
    visitor.send(&head(3, "GET", SHOP, b"/?\xe9"));
    read_until(&mut visitor, GOAWAY, 0);
    rig.proxy.logs("refused a malformed request");
}
