//! Exchanges whose order matters.

use super::rig::{END_OF_HEAD, Rig};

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
