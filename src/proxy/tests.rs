//! The TLS listener, which the program opens only as a sidecar, and a table that the tests share.

use std::{
    net::{SocketAddr, TcpListener},
    sync::Arc,
};

use arc_swap::ArcSwap;
use http::Version;
use testbed::visit;
use tokio_util::sync::CancellationToken;

use super::{
    access::Verifier,
    body,
    handler::{Handler, Shared},
    observe::Observer,
    server::{self, Listeners},
    upstream::Settings,
};
use crate::routing::{
    Action, Backend, Entry, Host, Hostname, Match, Matcher, Origin, PathMatch, Port, RouteKind,
    Rule, RuleId, Scheme, Table, Timeouts, Unmatched,
};

pub const ROUTE: &str = "shop/site";
const HOSTNAME: &str = "shop.example.com";
const SERVICE: &str = "web.shop.svc.cluster.local";

/// One route to one backend.
pub fn table() -> Table {
    let origin = Origin {
        service: "shop/web".into(),
        host: SERVICE.into(),
        port: Port::Number(80),
        scheme: Scheme::Http,
        needs_http2: false,
        options: Arc::default(),
        verification: None,
        is_headless: false,
        stream: None,
        client_certificate: None,
        dial: Default::default(),
    };
    let rule = Rule {
        id: RuleId {
            kind: RouteKind::Http,
            route: ROUTE.into(),
            index: 0,
        },
        matches: vec![Match {
            index: 0,
            path: PathMatch::Exact("/".into()),
            conditions: None,
            place: None,
        }],
        guard: None,
        filters: Vec::new(),
        action: Action::Forward(vec![Backend {
            name: "shop/web".into(),
            weight: 1,
            filters: Vec::new(),
            origin: Some(origin.into()),
        }]),
        timeouts: Timeouts::default(),
        retry: None,
    };
    Table {
        hosts: vec![Host {
            hostname: Hostname::parse(HOSTNAME).unwrap(),
            entries: vec![Entry {
                rule: 0,
                matched: 0,
                https_only: false,
            }],
            unmatched: Unmatched::NotFound,
        }],
        rules: vec![Arc::new(rule)],
        ..Table::default()
    }
}

fn shared(table: Arc<Table>, backend: SocketAddr) -> Arc<Shared> {
    Arc::new(Shared {
        matcher: ArcSwap::from_pointee(Matcher::new(table)),
        dialling: Settings {
            connect_to: [((SERVICE.to_owned(), 80), backend)].into(),
            allows_loopback: false,
        },
        access: Verifier::new(None),
        limiter: Default::default(),
        logins: Default::default(),
        observer: Observer::new(false),
    })
}

#[test]
fn the_tls_port_serves_http2_and_http1() {
    let web = visit::Backend::start("web");
    let shared = shared(table().into(), web.address());
    let [plain, tls] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let address = tls.local_addr().unwrap();
    let listeners = Listeners {
        plain,
        tls: Some(tls),
    };
    let stop = CancellationToken::new();

    let visits = async {
        let client = || {
            reqwest::Client::builder()
                .no_proxy()
                .resolve(HOSTNAME, address)
                .tls_danger_accept_invalid_certs(true)
        };
        let url = format!("https://{HOSTNAME}:{}/", address.port());
        for (client, version) in [
            (client(), Version::HTTP_2),
            (client().http1_only(), Version::HTTP_11),
        ] {
            let response = client.build().unwrap().get(&url).send().await.unwrap();
            assert_eq!(response.version(), version);
            assert_eq!(response.text().await.unwrap(), "web");
        }
        stop.cancel();
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    let serving = server::serve(listeners, shared, stop.clone());
    let (served, ()) = runtime.block_on(futures::future::join(serving, visits));
    served.unwrap();
}

#[tokio::test]
async fn a_waiting_request_holds_its_rule_and_not_its_table() {
    let silent = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let table = Arc::new(table());
    let shared = shared(table.clone(), silent.local_addr().unwrap());
    let handler = Handler::new(shared.clone());
    let mut request = http::Request::get("/")
        .header("host", HOSTNAME)
        .body(body::empty())
        .unwrap();
    let replace_table = async {
        let _connection = silent.accept().await.unwrap();
        shared.matcher.store(Arc::new(Matcher::new(Arc::default())));
        Arc::strong_count(&table)
    };
    tokio::select! {
        _ = handler.handle(&mut request) => panic!("the backend has not answered"),
        holders = replace_table => assert_eq!(holders, 1),
    }
}
