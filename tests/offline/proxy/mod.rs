//! `proxy -f`, with real requests.

mod certificate;
mod failures;
mod http1;
mod http2;
mod ingress;
mod launch;
mod logins;
mod policies;
mod process;
mod rig;
mod safe;
mod scripted;
mod sticky;
mod wire;

use std::{
    io::{BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    thread,
};

use serde_json::json;
use testbed::{
    until,
    visit::{Backend, Visitor},
};

use self::launch::start;
use crate::{program::Sandbox, shop};

const CANARY: &str = "---
apiVersion: v1
kind: Service
metadata: {name: canary}
spec:
  ports: [{port: 80}]
";

fn sandbox() -> Sandbox {
    let backend = |name, weight| json!({"name": name, "port": 80, "weight": weight});
    let under = |prefix| json!([{"path": {"value": prefix}}]);
    let redirect = json!({"hostname": "new.example.com", "scheme": "https", "statusCode": 301});
    let rules = json!([
        {"matches": [{"headers": [{"name": "X-Canary", "value": "yes"}]}], "backendRefs": [backend("canary", 1)]},
        {"matches": under("/split"), "backendRefs": [backend("web", 3), backend("canary", 1)]},
        {"matches": under("/old"), "filters": [{"type": "RequestRedirect", "requestRedirect": redirect}]},
    ]);
    let route = shop::route("more", json!({"spec": {"rules": rules}}));
    Sandbox::new().with("shop.yaml", shop::yaml() + CANARY + &route)
}

#[test]
fn it_serves_what_cloudflared_cannot() {
    let (sandbox, web, canary) = (sandbox(), Backend::start("web"), Backend::start("canary"));
    let backends = [("web", web.address()), ("canary", canary.address())];
    let proxy = start(&sandbox, &backends, "--threads 2");
    let visitor = Visitor::of(&proxy);

    assert_eq!(visitor.get("shop.example.com/", &[]).body, "web");
    for (value, served_by) in [("yes", "canary"), ("no", "web")] {
        let reply = visitor.get("shop.example.com/", &[("x-canary", value)]);
        assert_eq!(reply.body, served_by);
    }
    assert_eq!(visitor.get("other.example.com/", &[]).status, 404);

    let moved = visitor.get("shop.example.com/old?a=1", &[]);
    assert_eq!(moved.status, 301);
    assert_eq!(moved.headers["location"], "https://new.example.com/old?a=1");

    let answers = [(); 400].map(|()| visitor.get("shop.example.com/split", &[]).body);
    let share = |name| answers.iter().filter(|body| *body == name).count();
    assert_eq!(share("web") + share("canary"), 400);
    // Six standard deviations, if the choice is random.
    assert!((48..=152).contains(&share("canary")), "{}", share("canary"));

    let log = proxy.log();
    assert_eq!(log.matches("listening").count(), 1, "no port opens unasked");
    assert!(!log.contains("/split"), "the access log is off");
}

#[test]
fn requests_are_counted_and_logged_without_their_secrets() {
    let (sandbox, web) = (sandbox(), Backend::start("web"));
    let flags = "--access-log --metrics-addr 127.0.0.1:0";
    let proxy = start(&sandbox, &[("web", web.address())], flags);
    proxy.wait_ready();
    let credentials = [("cookie", "hush"), ("authorization", "hush")];
    Visitor::of(&proxy).get("shop.example.com/cart?key=hush", &credentials);

    let labels = [
        ("route", "default/web"),
        ("backend", "default/web"),
        ("code", "200"),
    ];
    assert_eq!(
        proxy.metric("tunnelgate_proxy_requests_total", &labels),
        Some(1.0)
    );
    assert!(proxy.logs(r#""path":"/cart""#).contains(r#""status":200"#));
    assert!(!proxy.log().contains("hush"));
}

#[test]
fn sigterm_lets_a_request_finish() {
    let (sandbox, backend) = (sandbox(), TcpListener::bind("127.0.0.1:0").unwrap());
    backend.set_nonblocking(true).unwrap();
    let proxy = start(&sandbox, &[("web", backend.local_addr().unwrap())], "");
    let visitor = Visitor::of(&proxy);
    let address = visitor.proxy;
    let visit = thread::spawn(move || visitor.get("shop.example.com/", &[]));
    let (mut held, _) = until("the request reaches the backend", || backend.accept().ok());
    held.set_nonblocking(false).unwrap();
    let mut head = BufReader::new(&held).lines();
    head.find(|line| line.as_ref().unwrap().is_empty());

    proxy.signal("TERM");
    until("the port is closed", || TcpStream::connect(address).err());
    held.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 4\r\n\r\nlate")
        .unwrap();
    assert_eq!(visit.join().unwrap().body, "late");
    assert_eq!(proxy.wait().code(), Some(0));
}

#[test]
fn what_cannot_be_served_is_an_error_with_its_cure() {
    let sandbox = sandbox().with("bare.yaml", shop::APPLICATION);
    for (args, cure) in [
        ("", "--filename"),
        ("-f bare.yaml", "no Gateway"),
        ("-f shop.yaml --gateway a/b", "--gateway: default/edge"),
        ("-f shop.yaml --connect-to web=127.0.0.1:1", "use a form"),
        ("-f shop.yaml --threads 0", "--threads"),
        ("--table-secret a/b", "--table-file"),
    ] {
        sandbox.run(&format!("proxy {args}")).assert_error(cure);
    }
}
