//! Backends that play a case's script, and report each request as it arrived.

use std::{
    io, mem,
    net::{Ipv4Addr, SocketAddr},
    sync::{Arc, mpsc},
    thread,
};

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

use super::grpc::{self, Step};

/// On every response, so that a `Date` from elsewhere stands out.
pub const DATE: &str = "Thu, 01 Jan 2026 00:00:00 GMT";

/// For whichever backend the visit reaches.
#[derive(Clone, Default)]
pub struct Script {
    pub http1: Vec<Act>,
    pub http2: Vec<Step>,
}

/// What the HTTP/1.1 backend does once it has a request's head.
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
    script: Script,
    requests: Vec<mpsc::Receiver<Message>>,
}

impl Stage {
    fn enter(&mut self) -> (Script, mpsc::Sender<Message>) {
        let (report, request) = mpsc::channel();
        self.requests.push(request);
        (self.script.clone(), report)
    }
}

impl Backends {
    pub fn start() -> Self {
        let stage = Arc::default();
        let (http1, first) = listen(&stage, |socket, stage| {
            thread::spawn(move || serve_http1(socket, &stage));
        });
        let (http2, second) = listen(&stage, |socket, stage| {
            tokio::spawn(serve_http2(socket, stage));
        });
        Self {
            http1,
            http2,
            stage,
            _accepting: [first, second],
        }
    }

    /// Returns the requests that arrived during `visit`, and its response.
    pub fn play(
        &self,
        script: &Script,
        visit: impl FnOnce() -> Message,
    ) -> (Vec<Message>, Message) {
        self.stage.lock().script = script.clone();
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
        let (script, report) = stage.lock().enter();
        for act in script.http1 {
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

async fn serve_http2(socket: TcpStream, stage: Arc<Mutex<Stage>>) -> Result<(), h2::Error> {
    let mut connection = h2::server::handshake(socket).await?;
    while let Some((call, respond)) = connection.accept().await.transpose()? {
        let (script, report) = stage.lock().enter();
        thread::spawn(move || report.send(grpc::play(script.http2, call, respond)));
    }
    Ok(())
}
