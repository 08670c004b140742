//! Replies that are untidy, or early.

use std::{future, io::Write};

use bytes::Bytes;
use futures::{StreamExt, stream};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use tokio::{io::AsyncWriteExt, sync::oneshot};

use super::servers::{END_OF_HEAD, get, listen, origin, read_through, request, upstream_to};

#[tokio::test]
async fn a_sloppy_head_is_read_as_go_reads_it() {
    const STARTS: [&str; 5] = [
        "HTTP/1.1 200 OK\r\nX-A: a\r\n b",
        "HTTP/1.1 200 OK\r\nX-A : a b",
        "HTTP/1.1   200  OK\r\nX-A: a b",
        "HTTP/1.1 200\r\nNo Name: c\r\nX-A: a b",
        "HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1  200 OK\r\nX-A: a b",
    ];
    let (listener, address) = listen().await;
    tokio::spawn(async move {
        let (mut stream, _) = listener.accept().await.unwrap();
        for start in STARTS {
            read_through(&mut stream, END_OF_HEAD).await;
            let reply = format!("{start}\r\nContent-Length: 0\r\n\r\n");
            stream.write_all(reply.as_bytes()).await.unwrap();
        }
    });
    let upstream = upstream_to(address);
    for start in STARTS {
        assert_eq!(get(&upstream, &origin()).await.expect(start)["x-a"], "a b");
    }
}

#[tokio::test]
async fn an_answer_outlives_the_upload_that_it_cuts_short() {
    let (listener, address) = listen().await;
    let (hand_over, handed) = oneshot::channel();
    tokio::spawn(async move {
        let (mut stream, _) = listener.accept().await.unwrap();
        read_through(&mut stream, "fir").await;
        hand_over.send(stream.into_std().unwrap()).unwrap();
    });
    // The backend hangs up as the body is polled, so the next write fails before any read.
    let answer_and_close = async {
        let answer = b"HTTP/1.1 413 Too Large\r\nContent-Length: 4\r\n\r\nless";
        handed.await.unwrap().write_all(answer).unwrap();
        "second"
    };
    let pieces = stream::once(future::ready("first"))
        .chain(stream::once(answer_and_close))
        .chain(stream::repeat("more"));
    let frames = pieces.map(|piece| Ok(Frame::data(Bytes::from(piece))));
    let mut upload = request("POST", StreamBody::new(frames).boxed_unsync());
    let response = upstream_to(address)
        .send(&origin(), &mut upload)
        .await
        .unwrap();
    assert_eq!(response.status(), 413);
    assert_eq!(
        response.into_body().collect().await.unwrap().to_bytes(),
        "less"
    );
}
