//! Pooling, resending and framing.

use std::{collections::HashSet, net::SocketAddr, sync::Arc, time::Duration};

use bytes::Bytes;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::servers::{
    END_OF_HEAD, echo, echo_server, get, listen, origin, read_through, request, upstream_to,
};
use crate::{
    proxy::{
        body::{Body, empty, full},
        upstream::{Failure, failure::LONGEST_BODY, pool::HTTP2_CONNECTIONS},
    },
    routing::{Origin, OriginOptions},
};

const OK: &[u8] = b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n";

/// Its first connection answers one request and hangs up on the second.
async fn rude_server() -> SocketAddr {
    let (listener, address) = listen().await;
    tokio::spawn(async move {
        let (mut first, _) = listener.accept().await.unwrap();
        read_through(&mut first, END_OF_HEAD).await;
        first.write_all(OK).await.unwrap();
        read_through(&mut first, END_OF_HEAD).await;
        drop(first);
        echo(listener.accept().await.unwrap().0, "second".into()).await;
    });
    address
}

async fn links_of_twenty_requests(origin: &Origin) -> usize {
    let upstream = upstream_to(echo_server().await);
    let mut links = HashSet::new();
    for _ in 0..20 {
        links.insert(get(&upstream, origin).await.unwrap()["link"].clone());
    }
    links.len()
}

fn http2() -> Origin {
    Origin {
        needs_http2: true,
        ..origin()
    }
}

#[tokio::test]
async fn connections_are_reused_as_the_origin_says() {
    let options = Arc::new(OriginOptions {
        idle_connections: Some(-1),
        ..Default::default()
    });
    assert_eq!(links_of_twenty_requests(&origin()).await, 1);
    assert_eq!(
        links_of_twenty_requests(&Origin {
            options,
            ..origin()
        })
        .await,
        20
    );
    assert_eq!(links_of_twenty_requests(&http2()).await, HTTP2_CONNECTIONS);
}

#[tokio::test]
async fn each_version_gets_its_own_form() {
    let upstream = upstream_to(echo_server().await);
    assert_eq!(
        get(&upstream, &origin()).await.unwrap()["line"],
        "/a?b HTTP/1.1"
    );
    let seen = get(&upstream, &http2()).await.unwrap();
    assert_eq!(seen["line"], "http://app.example.com:8443/a?b HTTP/2.0");
}

#[tokio::test]
async fn a_retired_connection_finishes_its_call_and_takes_no_other() {
    let upstream = upstream_to(echo_server().await);
    let origin = Origin {
        is_headless: true,
        ..http2()
    };
    let large = vec![7; 2 << 20];
    let open = upstream
        .send(&origin, &mut request("POST", full(large.clone())))
        .await
        .unwrap();
    assert_eq!(
        get(&upstream, &origin).await.unwrap()["link"],
        open.headers()["link"]
    );
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(41)).await;
    tokio::time::resume();
    assert_ne!(
        get(&upstream, &origin).await.unwrap()["link"],
        open.headers()["link"]
    );
    assert!(open.into_body().collect().await.unwrap().to_bytes() == large);
}

#[tokio::test]
async fn only_a_harmless_request_is_sent_twice() {
    for (method, body, expected) in [
        ("GET", empty(), Ok(200)),
        ("POST", empty(), Err(502)),
        ("PUT", full("order"), Err(502)),
    ] {
        let upstream = upstream_to(rude_server().await);
        get(&upstream, &origin()).await.unwrap();
        let sent = upstream.send(&origin(), &mut request(method, body)).await;
        assert_eq!(
            sent.map(|response| response.status().as_u16())
                .map_err(|failure| failure.status().as_u16()),
            expected,
            "{method}"
        );
    }
}

#[tokio::test]
async fn a_connection_that_closed_while_idle_loses_no_request() {
    let (listener, address) = listen().await;
    let (upstream, origin) = (upstream_to(address), origin());
    let answer_and_close = async {
        let (mut stream, _) = listener.accept().await.unwrap();
        read_through(&mut stream, END_OF_HEAD).await;
        stream.write_all(OK).await.unwrap();
        stream
    };
    let (first, mut stream) = tokio::join!(get(&upstream, &origin), answer_and_close);
    first.unwrap();
    stream.shutdown().await.unwrap();
    stream.read_to_end(&mut Vec::new()).await.unwrap();
    tokio::spawn(async move { echo(listener.accept().await.unwrap().0, "second".into()).await });
    let response = upstream
        .send(&origin, &mut request("POST", full("order")))
        .await;
    assert_eq!(response.unwrap().headers()["link"], "second");
}

#[tokio::test]
async fn a_body_arrives_whole_whatever_its_headers_say() {
    let upstream = upstream_to(echo_server().await);
    for origin in [origin(), http2()] {
        for body in [full("order"), streamed()] {
            let mut request = request("GET", body);
            request.headers_mut().insert("content-length", 2.into());
            let response = upstream.send(&origin, &mut request).await.unwrap();
            assert_eq!(
                response.into_body().collect().await.unwrap().to_bytes(),
                "order"
            );
        }
    }
}

#[tokio::test]
async fn a_websocket_goes_over_http1() {
    let (listener, address) = listen().await;
    tokio::spawn(async move {
        let (mut stream, _) = listener.accept().await.unwrap();
        read_through(&mut stream, END_OF_HEAD).await;
        let answer = b"HTTP/1.1 101 Go\r\nconnection: upgrade\r\nupgrade: websocket\r\n\r\nhello";
        stream.write_all(answer).await.unwrap();
    });
    let mut request = request("GET", empty());
    request
        .headers_mut()
        .insert("connection", "upgrade".parse().unwrap());
    request
        .headers_mut()
        .insert("upgrade", "websocket".parse().unwrap());
    let response = upstream_to(address)
        .send(&http2(), &mut request)
        .await
        .unwrap();
    let mut socket = TokioIo::new(hyper::upgrade::on(response).await.unwrap());
    let mut said = String::new();
    socket.read_to_string(&mut said).await.unwrap();
    assert_eq!(said, "hello");
}

fn streamed() -> Body {
    let frames = ["or", "der"].map(|piece| Ok(Frame::data(Bytes::from(piece))));
    StreamBody::new(futures::stream::iter(frames)).boxed_unsync()
}

#[tokio::test]
async fn an_origin_that_takes_no_chunks_gets_the_stated_length() {
    let upstream = upstream_to(echo_server().await);
    for (no_chunked_encoding, chunked) in [(None, "true"), (Some(true), "false")] {
        let options = Arc::new(OriginOptions {
            no_chunked_encoding,
            ..Default::default()
        });
        let mut request = request("POST", streamed());
        request.headers_mut().insert("content-length", 5.into());
        let response = upstream
            .send(
                &Origin {
                    options,
                    ..origin()
                },
                &mut request,
            )
            .await
            .unwrap();
        assert_eq!(response.headers()["chunked"], chunked);
        assert_eq!(
            response.into_body().collect().await.unwrap().to_bytes(),
            "order"
        );
    }
}

#[tokio::test]
async fn an_origin_that_takes_no_chunks_gets_a_measured_length_up_to_a_limit() {
    let upstream = upstream_to(echo_server().await);
    let options = Arc::new(OriginOptions {
        no_chunked_encoding: Some(true),
        ..Default::default()
    });
    let origin = Origin {
        options,
        ..origin()
    };
    let send = async |body| upstream.send(&origin, &mut request("POST", body)).await;
    let response = send(streamed()).await.unwrap();
    assert_eq!(response.headers()["chunked"], "false");
    assert_eq!(
        response.into_body().collect().await.unwrap().to_bytes(),
        "order"
    );

    let frames = [LONGEST_BODY, 1].map(|length| Ok(Frame::data(vec![0; length].into())));
    let too_long = StreamBody::new(futures::stream::iter(frames)).boxed_unsync();
    assert_eq!(send(too_long).await.unwrap_err(), Failure::BodyTooLong);
}

#[tokio::test]
async fn a_head_is_written_as_go_writes_it() {
    let (listener, address) = listen().await;
    let mut request = request("POST", empty());
    request.headers_mut().insert("x-api-key", 1.into());
    tokio::spawn(async move { upstream_to(address).send(&origin(), &mut request).await });
    let head = read_through(&mut listener.accept().await.unwrap().0, END_OF_HEAD).await;
    for line in [
        "Host: app.example.com:8443",
        "X-Api-Key: 1",
        "Content-Length: 0",
    ] {
        assert!(head.lines().any(|sent| sent == line), "{head}");
    }
}

#[tokio::test]
async fn a_busy_http1_connection_is_renewed() {
    let upstream = upstream_to(echo_server().await);
    let mut links = HashSet::new();
    for _ in 0..6 {
        links.insert(get(&upstream, &origin()).await.unwrap()["link"].clone());
        tokio::time::pause();
        tokio::time::advance(Duration::from_secs(10)).await;
        tokio::time::resume();
    }
    assert_eq!(links.len(), 2);
}

/// An HTTP/2 frame whose payload is 32-bit words.
fn frame(kind: u8, stream: u32, words: &[u32]) -> Vec<u8> {
    let mut frame = vec![0, 0, 4 * words.len() as u8, kind, 0];
    frame.extend(
        [stream]
            .iter()
            .chain(words)
            .flat_map(|word| word.to_be_bytes()),
    );
    frame
}

#[tokio::test]
async fn a_post_is_sent_again_only_if_http2_says_that_it_was_not_processed() {
    let go_away = |last_stream| frame(7, 0, &[last_stream, 0]);
    let reset = |reason: h2::Reason| frame(3, 1, &[reason.into()]);
    for (said, is_sent_again) in [
        (go_away(0), true),
        (go_away(1), false),
        (reset(h2::Reason::REFUSED_STREAM), true),
        (reset(h2::Reason::INTERNAL_ERROR), false),
    ] {
        let (listener, address) = listen().await;
        let settings = frame(4, 0, &[]);
        let reply = [settings, said.clone()].concat();
        tokio::spawn(async move {
            let (mut first, _) = listener.accept().await.unwrap();
            read_through(&mut first, "der").await;
            first.write_all(&reply).await.unwrap();
            first.shutdown().await.unwrap();
            echo(listener.accept().await.unwrap().0, "second".into()).await;
        });
        let sent = upstream_to(address)
            .send(&http2(), &mut request("POST", streamed()))
            .await;
        assert_eq!(sent.is_ok(), is_sent_again, "{said:?} {sent:?}");
        match sent {
            Ok(response) => assert_eq!(
                response.into_body().collect().await.unwrap().to_bytes(),
                "order"
            ),
            Err(failure) => assert!(failure.may_have_arrived()),
        }
    }
}
