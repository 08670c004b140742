//! What is tried again when a backend fails, and what the log says of it.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};

use serde_json::{Value, json};
use socket2::{Domain, Socket, Type};
use testbed::{
    objects::{With, rule, text},
    until,
};

use super::scripted::{Scripted, Site, login, mirror};

/// Its port refuses connections, and nothing else can take it meanwhile.
fn closed_port() -> (Socket, SocketAddr) {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    socket
        .bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, 0)).into())
        .unwrap();
    let address = socket.local_addr().unwrap().as_socket().unwrap();
    (socket, address)
}

#[test]
fn a_request_that_was_sent_is_repeated_only_if_it_is_idempotent_or_its_code_is_listed() {
    let (rude, busy) = (Scripted::start(None), Scripted::start(Some("502 Busy")));
    let retry = json!({"retry": {"attempts": 2, "codes": [502]}});
    let rules = json!([
        rule("rude", "/rude").with(retry.clone()),
        rule("busy", "/busy").with(retry)
    ]);
    let site = Site::start(rules, &[("rude", rude.address), ("busy", busy.address)]);
    for (method, path, backend, tries) in [
        ("POST", "/rude", &rude, 1),
        ("PUT", "/rude", &rude, 3),
        ("POST", "/busy", &busy, 3),
    ] {
        let before = backend.heard().len();
        assert_eq!(site.ask(method, path), 502);
        assert_eq!(backend.heard().len() - before, tries, "{method} {path}");
    }
}

#[test]
fn a_post_that_was_never_sent_is_tried_again() {
    let (socket, address) = closed_port();
    let retry = json!({"retry": {"attempts": 1000, "backoff": "20ms"}});
    let site = Site::start(json!([rule("late", "/").with(retry)]), &[("late", address)]);
    std::thread::scope(|scope| {
        let visit = scope.spawn(|| site.ask("POST", "/"));
        site.proxy.logs("Connection refused");
        socket.listen(1).unwrap();
        let late = Scripted::on(socket.into(), Some("201 Created"));
        assert_eq!((visit.join().unwrap(), late.heard().len()), (201, 1));
    });
}

#[test]
fn a_post_that_timed_out_is_not_repeated() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let settings = json!({"retry": {"attempts": 2}, "timeouts": {"backendRequest": "500ms"}});
    let rules = json!([rule("silent", "/").with(settings)]);
    let site = Site::start(rules, &[("silent", silent.local_addr().unwrap())]);
    assert_eq!(site.ask("POST", "/"), 504);
    silent.set_nonblocking(true).unwrap();
    assert_eq!(silent.incoming().map_while(Result::ok).count(), 1);
    site.proxy.logs("default/silent: timeout");
}

#[test]
fn each_backend_that_is_down_is_warned_of_once_with_its_route_and_cause() {
    let ((_socket, down), web) = (closed_port(), Scripted::start(Some("200 OK")));
    let rules = json!([
        rule("api", "/api"),
        rule("web", "/guarded").with(json!({"filters": [login("login")]})),
        rule("web", "/copied").with(json!({"filters": [mirror("copy")]})),
    ]);
    let site = Site::start(
        rules,
        &[
            ("web", web.address),
            ("api", down),
            ("login", down),
            ("copy", down),
        ],
    );
    for _ in 0..3 {
        let statuses = ["/api", "/guarded", "/copied"].map(|path| site.ask("GET", path));
        assert_eq!(statuses, [503, 503, 200]);
    }
    let is_refused = |record: &Value| text(&record["cause"]).contains("Connection refused");
    for backend in ["default/api", "default/login", "default/copy"] {
        let warnings = until("the backend is warned of", || {
            let mut records = site.proxy.records();
            records.retain(|record| record["level"] == "WARN" && record["backend"] == backend);
            (!records.is_empty()).then_some(records)
        });
        assert_eq!(warnings.len(), 1, "{warnings:?}");
        assert!(warnings[0]["route"] == "default/site" && is_refused(&warnings[0]));
    }
    let visit = site.proxy.logs(r#""path":"/guarded""#);
    assert!(
        visit.contains(r#""cause":"default/login: cannot connect"#),
        "{visit}"
    );
}
