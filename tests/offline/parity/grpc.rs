//! An HTTP/2 backend that plays a case's script, frame by frame.

use std::{future::poll_fn, io};

use bytes::Bytes;
use h2::{RecvStream, SendStream, server::SendResponse};
use http::{HeaderMap, Request, Response};
use testbed::wire::{Fields, Message, Piece, RUNTIME};

use super::backend::DATE;

/// What the backend does once it has a call's head.
#[derive(Clone)]
pub enum Step {
    ReadBody,
    /// Reads until the body ends with this text.
    Await(&'static str),
    /// A 200 with these headers.
    Begin(HeaderMap),
    /// The same, as the whole response.
    Refuse(HeaderMap),
    Send(&'static str),
    End(HeaderMap),
    AwaitCancel,
}

pub fn fields(lines: &[(&str, &str)]) -> HeaderMap {
    let parse = |line: &(&str, &str)| (line.0.parse().unwrap(), line.1.parse().unwrap());
    lines.iter().map(parse).collect()
}

/// Returns the request, as far as it was read.
pub fn play(
    steps: Vec<Step>,
    call: Request<RecvStream>,
    mut respond: SendResponse<Bytes>,
) -> Message {
    let (head, mut upload) = call.into_parts();
    let (host, path) = (head.uri.authority().unwrap(), head.uri.path());
    let start = format!("{} {host}{path} HTTP/2", head.method);
    let mut request = Message::new(start, (&head.headers).into());
    let mut download: Option<SendStream<Bytes>> = None;
    for step in steps {
        match (step, &mut download) {
            (Step::ReadBody, _) => request.read(None, || piece(&mut upload)),
            (Step::Await(mark), _) => request.read(Some(mark), || piece(&mut upload)),
            (Step::Begin(headers), _) => {
                download = Some(respond.send_response(response(headers), false).unwrap());
            }
            (Step::Refuse(headers), _) => {
                respond.send_response(response(headers), true).unwrap();
            }
            (Step::Send(text), Some(download)) => download.send_data(text.into(), false).unwrap(),
            (Step::End(trailers), Some(download)) => download.send_trailers(trailers).unwrap(),
            (Step::AwaitCancel, Some(download)) => {
                // The end of the connection cancels a call too.
                let _ = RUNTIME.block_on(poll_fn(|context| download.poll_reset(context)));
            }
            (_, None) => panic!("the script has not begun its response"),
        }
    }
    request
}

fn piece(upload: &mut RecvStream) -> io::Result<Piece> {
    let data = RUNTIME.block_on(upload.data()).transpose();
    Ok(match data.map_err(io::Error::other)? {
        Some(data) => Piece::Data(data.into()),
        None => Piece::End(Fields::default()),
    })
}

fn response(headers: HeaderMap) -> Response<()> {
    let mut response = Response::new(());
    *response.headers_mut() = fields(&[("date", DATE), ("content-type", "application/grpc")]);
    response.headers_mut().extend(headers);
    response
}
