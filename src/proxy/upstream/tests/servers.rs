//! Servers and requests that the tests share.

use std::{convert::Infallible, net::SocketAddr, sync::Arc};

use http::{HeaderMap, Request, Response};
use http_body_util::BodyExt;
use hyper::{body::Incoming, service::service_fn};
use hyper_util::{
    rt::{TokioExecutor, TokioIo},
    server::conn::auto,
};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite},
    net::{TcpListener, TcpStream},
};

use crate::{
    proxy::{
        body::{Body, empty, full},
        upstream::{Failure, Settings, Upstream},
    },
    routing::{Origin, Port, Scheme},
};

pub const HOST: &str = "web.shop.svc.cluster.local";
pub const END_OF_HEAD: &str = "\r\n\r\n";

pub fn origin() -> Origin {
    Origin {
        service: "shop/web".into(),
        host: HOST.into(),
        port: Port::Number(80),
        scheme: Scheme::Http,
        needs_http2: false,
        options: Arc::default(),
        verification: None,
        is_headless: false,
        stream: None,
        client_certificate: None,
        dial: Default::default(),
    }
}

pub fn upstream_to(address: SocketAddr) -> Upstream {
    let connect_to = [((HOST.to_owned(), 80), address)].into();
    Upstream::new(Settings {
        connect_to,
        allows_loopback: false,
    })
}

pub fn request(method: &str, body: Body) -> Request<Body> {
    let head = Request::builder().method(method).uri("/a?b");
    head.header("host", "app.example.com:8443")
        .body(body)
        .unwrap()
}

/// The headers of the answer to a GET, once its body has ended.
pub async fn get(upstream: &Upstream, origin: &Origin) -> Result<HeaderMap, Failure> {
    let response = upstream.send(origin, &mut request("GET", empty())).await?;
    let (head, body) = response.into_parts();
    body.collect().await.unwrap();
    // Lets the connection go back to its pool.
    tokio::task::yield_now().await;
    Ok(head.headers)
}

pub async fn listen() -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

pub async fn read_through(stream: &mut TcpStream, end: &str) -> String {
    let mut read = Vec::new();
    while !read.ends_with(end.as_bytes()) {
        read.push(stream.read_u8().await.unwrap());
    }
    String::from_utf8_lossy(&read).into_owned()
}

/// Answers with each request's body, and with headers that say what it saw and on which `link`.
pub async fn echo(stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static, link: String) {
    let service = service_fn(|request: Request<Incoming>| {
        let head = Response::builder()
            .header("link", &link)
            .header(
                "chunked",
                request
                    .headers()
                    .contains_key("transfer-encoding")
                    .to_string(),
            )
            .header("line", format!("{} {:?}", request.uri(), request.version()));
        async {
            let body = request.into_body().collect().await.unwrap().to_bytes();
            Ok::<_, Infallible>(head.body(full(body)).unwrap())
        }
    });
    let server = auto::Builder::new(TokioExecutor::new());
    let _ = server.serve_connection(TokioIo::new(stream), service).await;
}

/// Its links are named `PORT/COUNT`.
pub async fn echo_server() -> SocketAddr {
    let (listener, address) = listen().await;
    tokio::spawn(async move {
        for count in 0..u32::MAX {
            let (stream, _) = listener.accept().await.unwrap();
            stream.set_nodelay(true).unwrap();
            tokio::spawn(echo(stream, format!("{}/{count}", address.port())));
        }
    });
    address
}
