//! Backends that report each request as it arrived. The one for HTTP/1.1 plays a case's script, and the
//! one for HTTP/2 is a gRPC server.

use std::{
    convert::Infallible,
    io, mem,
    net::{Ipv4Addr, SocketAddr},
    sync::{Arc, mpsc},
    thread,
};

use bytes::Bytes;
use futures::stream;
use http::{HeaderMap, Request, Response};
use http_body_util::{BodyExt, Empty, StreamBody, combinators::BoxBody};
use hyper::{
    body::{Frame, Incoming},
    server::conn::http2,
    service::service_fn,
};
use hyper_util::rt::{TokioExecutor, TokioIo};
use parking_lot::Mutex;
use testbed::{
    patience,
    wire::{
        Message, RUNTIME,
        http1::{Connection, Framing},
    },
};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::task::AbortOnDropHandle;

/// On every response, so that a `Date` from elsewhere stands out.
pub const DATE: &str = "Thu, 01 Jan 2026 00:00:00 GMT";

/// What the backend does once it has a request's head.
#[derive(Clone)]
pub enum Act {
    ReadBody,
    /// Reads until the body ends with this text, also where the head announced no body.
    Await(&'static str),
    Write(Vec<u8>),
    /// Discards what comes until the client closes, and then closes too.
    Drain,
    Close,
}

pub struct Backends {
    pub http1: SocketAddr,
    pub http2: SocketAddr,
    stage: Arc<Mutex<Stage>>,
    _accepting: [AbortOnDropHandle<()>; 2],
}

/// The visit that is under way.
#[derive(Default)]
struct Stage {
    acts: Vec<Act>,
    requests: Vec<mpsc::Receiver<Message>>,
}

impl Stage {
    fn enter(&mut self) -> (Vec<Act>, mpsc::Sender<Message>) {
        let (report, request) = mpsc::channel();
        self.requests.push(request);
        (self.acts.clone(), report)
    }
}

impl Backends {
    pub fn start() -> Self {
        let stage = Arc::default();
        let (http1, first) = listen(&stage, |socket, stage| {
            thread::spawn(move || serve_http1(socket, &stage));
        });
        let (http2, second) = listen(&stage, |socket, stage| {
            let service = service_fn(move |request| serve_grpc(request, stage.clone()));
            let server = http2::Builder::new(TokioExecutor::new());
            tokio::spawn(server.serve_connection(TokioIo::new(socket), service));
        });
        Self {
            http1,
            http2,
            stage,
            _accepting: [first, second],
        }
    }

    /// Returns the requests that arrived during `visit`, and its response.
    pub fn play(&self, acts: &[Act], visit: impl FnOnce() -> Message) -> (Vec<Message>, Message) {
        self.stage.lock().acts = acts.to_vec();
        let response = visit();
        let requests = mem::take(&mut self.stage.lock().requests);
        let requests = requests.iter().map(|it| it.recv_timeout(patience()));
        let requests: Result<_, _> = requests.collect();
        (requests.expect("the backend did not finish"), response)
    }
}

fn listen(
    stage: &Arc<Mutex<Stage>>,
    serve: fn(TcpStream, Arc<Mutex<Stage>>),
) -> (SocketAddr, AbortOnDropHandle<()>) {
    let listener = RUNTIME.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)));
    let (listener, stage) = (listener.unwrap(), stage.clone());
    let address = listener.local_addr().unwrap();
    let accepting = RUNTIME.spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            socket.set_nodelay(true).unwrap();
            serve(socket, stage.clone());
        }
    });
    (address, AbortOnDropHandle::new(accepting))
}

fn serve_http1(socket: TcpStream, stage: &Mutex<Stage>) -> io::Result<()> {
    let socket = socket.into_std()?;
    socket.set_nonblocking(false)?;
    let mut connection = Connection::new(socket)?;
    let mut stays_open = true;
    while stays_open {
        let mut request = connection.head()?;
        let mut framing = Framing::of(&request.headers);
        let (acts, report) = stage.lock().enter();
        for act in acts {
            match act {
                Act::ReadBody if framing == Framing::Unframed => {}
                Act::ReadBody => request.read(None, || connection.piece(&mut framing)),
                Act::Await(mark) => request.read(Some(mark), || connection.piece(&mut framing)),
                // A client may close on a response that it dislikes, and its visitor's result shows that.
                Act::Write(bytes) => stays_open &= connection.write(&bytes).is_ok(),
                Act::Drain => {
                    Message::default().read(None, || connection.piece(&mut Framing::Unframed));
                    stays_open = false;
                }
                Act::Close => stays_open = false,
            }
        }
        report.send(request).map_err(io::Error::other)?;
    }
    Ok(())
}

/// Echoes a call. A call with no message fails at once, with its status among the headers.
async fn serve_grpc(
    request: Request<Incoming>,
    stage: Arc<Mutex<Stage>>,
) -> anyhow::Result<Response<BoxBody<Bytes, Infallible>>> {
    let (_, report) = stage.lock().enter();
    let (head, body) = request.into_parts();
    let body = body.collect().await?.to_bytes();
    let start = format!("{} {} HTTP/2", head.method, head.uri);
    report.send(Message {
        body: body.to_vec(),
        ..Message::new(start, (&head.headers).into())
    })?;

    let response = Response::builder()
        .header("date", DATE)
        .header("content-type", "application/grpc");
    if body.is_empty() {
        let response = response.header("grpc-status", "3");
        return Ok(response.body(Empty::new().boxed())?);
    }
    let trailers = HeaderMap::from_iter([("grpc-status".parse()?, 0.into())]);
    let frames = [Frame::data(body), Frame::trailers(trailers)].map(Ok);
    Ok(response.body(StreamBody::new(stream::iter(frames)).boxed())?)
}
