//! An HTTP/2 client that sends any head.
//!
//! `h2` runs the connection, but takes no target with a `"` or a Latin-1 byte, which visitors do send.
//! So it is given a blank head for each request, and the real one takes that one's place on the way out.

use std::io;

use bytes::Bytes;
use h2::{
    RecvStream, SendStream,
    client::{ResponseFuture, SendRequest},
};
use http::Request;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    sync::mpsc,
};

use super::{Call, Fields, Message, Piece, RUNTIME, encode};
use crate::patience;

// RFC 9113, sections 3.4, 4 and 6.
const PREFACE_BYTES: usize = 24;
const FRAME_BYTES: usize = 16 * 1024;
const HEADERS: u8 = 1;
const CONTINUATION: u8 = 9;
const END_STREAM: u8 = 1;
const END_HEADERS: u8 = 4;

pub(crate) struct Client {
    requests: SendRequest<Bytes>,
    heads: mpsc::UnboundedSender<Vec<u8>>,
}

impl Client {
    pub fn over(socket: impl AsyncRead + AsyncWrite + Send + 'static) -> io::Result<Self> {
        let (from_peer, to_peer) = tokio::io::split(socket);
        let (from_h2, to_us) = tokio::io::duplex(FRAME_BYTES);
        let (heads, queued) = mpsc::unbounded_channel();
        RUNTIME.spawn(swap_heads(from_h2, queued, to_peer));
        let handshake = h2::client::handshake(tokio::io::join(from_peer, to_us));
        let (requests, connection) = wait(handshake)?;
        RUNTIME.spawn(connection);
        Ok(Self { requests, heads })
    }

    pub fn open(&mut self, head: &Head, has_body: bool) -> io::Result<Stream> {
        self.heads.send(head.block()).map_err(io::Error::other)?;
        // The method tells `h2` whether the response can have a body.
        let blank = Request::builder().method(head.method).uri("https://blank/");
        let blank = blank.body(()).map_err(io::Error::other)?;
        let opened = self.requests.send_request(blank, !has_body);
        let (response, upload) = opened.map_err(io::Error::other)?;
        Ok(Stream {
            upload,
            response,
            download: None,
        })
    }
}

pub(crate) struct Head<'a> {
    pub method: &'a str,
    pub host: &'a str,
    pub target: &'a str,
    pub headers: &'a Fields,
}

impl Head<'_> {
    /// Each field as a literal that is not indexed (RFC 7541, section 6.2.2).
    fn block(&self) -> Vec<u8> {
        let pseudo = [
            (":method", self.method),
            (":scheme", "https"),
            (":authority", self.host),
            (":path", self.target),
        ];
        let headers = self.headers.0.iter();
        let headers = headers.map(|(name, value)| (name.as_str(), value.as_str()));
        let mut block = Vec::new();
        for (name, value) in pseudo.into_iter().chain(headers) {
            block.push(0);
            push_string(&mut block, &encode(&name.to_ascii_lowercase()));
            push_string(&mut block, &encode(value));
        }
        block
    }
}

/// RFC 7541, sections 5.1 and 5.2.
fn push_string(block: &mut Vec<u8>, string: &[u8]) {
    block.push(string.len().min(0x7f) as u8);
    if let Some(mut rest) = string.len().checked_sub(0x7f) {
        while rest > 0x7f {
            block.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        block.push(rest as u8);
    }
    block.extend(string);
}

async fn swap_heads(
    mut from_h2: impl AsyncRead + Unpin,
    mut heads: mpsc::UnboundedReceiver<Vec<u8>>,
    mut to_peer: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    let mut preface = [0; PREFACE_BYTES];
    from_h2.read_exact(&mut preface).await?;
    to_peer.write_all(&preface).await?;
    loop {
        let [high, middle, low, kind] = from_h2.read_u32().await?.to_be_bytes();
        let (flags, stream) = (from_h2.read_u8().await?, from_h2.read_u32().await?);
        let mut payload = vec![0; u32::from_be_bytes([0, high, middle, low]) as usize];
        from_h2.read_exact(&mut payload).await?;
        let frames = if kind == HEADERS {
            let block = heads.try_recv().map_err(io::Error::other)?;
            head_frames(&block, flags & END_STREAM, stream)
        } else {
            frame(kind, flags, stream, &payload)
        };
        to_peer.write_all(&frames).await?;
        to_peer.flush().await?;
    }
}

fn head_frames(block: &[u8], flags: u8, stream: u32) -> Vec<u8> {
    let mut frames = Vec::new();
    let mut parts = block.chunks(FRAME_BYTES).peekable();
    let (mut kind, mut flags) = (HEADERS, flags);
    while let Some(part) = parts.next() {
        if parts.peek().is_none() {
            flags |= END_HEADERS;
        }
        frames.extend(frame(kind, flags, stream, part));
        (kind, flags) = (CONTINUATION, 0);
    }
    frames
}

fn frame(kind: u8, flags: u8, stream: u32, payload: &[u8]) -> Vec<u8> {
    let length = (payload.len() as u32).to_be_bytes();
    [&length[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat()
}

pub(crate) struct Stream {
    upload: SendStream<Bytes>,
    response: ResponseFuture,
    download: Option<RecvStream>,
}

impl Stream {
    /// The status and the whole body, for a caller that has many streams at once.
    pub async fn whole(self) -> Result<Message, h2::Error> {
        let (head, mut body) = self.response.await?.into_parts();
        let mut response = Message::new(head.status.as_u16(), Fields::default());
        while let Some(data) = body.data().await.transpose()? {
            body.flow_control().release_capacity(data.len())?;
            response.body.extend(data);
        }
        Ok(response)
    }

    fn push(&mut self, data: &[u8], is_last: bool) -> io::Result<()> {
        // A server that has answered may reset the upload. Any other failure shows in the response.
        let _ = self.upload.send_data(data.to_vec().into(), is_last);
        Ok(())
    }
}

impl Call for Stream {
    fn send(&mut self, data: &[u8]) -> io::Result<()> {
        self.push(data, false)
    }

    fn finish(&mut self) -> io::Result<()> {
        self.push(b"", true)
    }

    fn head(&mut self) -> io::Result<Message> {
        let (head, body) = wait(&mut self.response)?.into_parts();
        self.download = Some(body);
        Ok(Message::new(head.status.as_u16(), (&head.headers).into()))
    }

    fn piece(&mut self) -> io::Result<Piece> {
        let body = self.download.as_mut().expect("the head comes first");
        wait(async {
            let Some(data) = body.data().await.transpose()? else {
                let trailers = body.trailers().await?.unwrap_or_default();
                return Ok(Piece::End((&trailers).into()));
            };
            body.flow_control().release_capacity(data.len())?;
            Ok(Piece::Data(data.into()))
        })
    }
}

/// Runs out of time with the same error as a blocking socket.
fn wait<T>(step: impl Future<Output = Result<T, h2::Error>>) -> io::Result<T> {
    let result = RUNTIME.block_on(async { tokio::time::timeout(patience(), step).await });
    result
        .or(Err(io::ErrorKind::WouldBlock))?
        .map_err(io::Error::other)
}
