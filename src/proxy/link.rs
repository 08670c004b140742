//! A connection from cloudflared, as hyper reads and writes it. Over HTTP/1.1 it does two things for
//! which hyper has no option: it escapes a `query`, and it adds `trailers`.
//!
//! It parses no message. hyper does, and the requests and responses tell the link where they end.

use std::{
    io::{self, IoSlice},
    mem,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
};

use bytes::{Buf, Bytes};
use http::{Response, StatusCode};
use http_body_util::BodyExt;
use hyper::body::Frame;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::{
    body::Body,
    query::Line,
    socket::Stream,
    trailers::{self, Ending},
};

pub struct Link {
    stream: Stream,
    cues: Cues,
    /// Escaped, and not yet given to hyper.
    unread: Bytes,
    /// The end of a response with its trailers, and not yet given to the stream.
    unwritten: Bytes,
}

/// How HTTP/1.1 exchanges tell their link where they are. HTTP/2 gives no cue, so the link is idle
/// from the first line of its preface on.
#[derive(Clone, Default)]
pub struct Cues(Arc<Mutex<Progress>>);

#[derive(Default)]
struct Progress {
    /// Of the request that comes next.
    line: Line,
    /// The request bodies that have not ended. A response can come first, and what is read after it
    /// is then no request.
    uploads: usize,
    ending: Option<Ending>,
}

impl Cues {
    pub fn request_began(&self) {
        self.0.lock().line = Line::Ended;
    }

    pub fn upload_began(&self) {
        self.0.lock().uploads += 1;
    }

    pub fn upload_ended(&self) {
        self.0.lock().uploads -= 1;
    }

    /// cloudflared sends the next request only once it has this response.
    pub fn respond(self, response: Response<Body>) -> Response<Body> {
        if response.status() != StatusCode::SWITCHING_PROTOCOLS {
            self.0.lock().line = Line::BeforeQuery;
        }
        if !trailers::fit(&response) {
            return response;
        }
        let take_trailers = move |mut frame: Frame<Bytes>| {
            if let Some(trailers) = frame.trailers_mut() {
                self.0.lock().ending = Some(Ending::new(mem::take(trailers)));
            }
            frame
        };
        response.map(|body| body.map_frame(take_trailers).boxed_unsync())
    }

    fn escape(&self, piece: &[u8]) -> Option<Vec<u8>> {
        let mut progress = self.0.lock();
        if progress.uploads > 0 {
            return None;
        }
        progress.line.escape(piece)
    }
}

impl Link {
    pub fn new(stream: Stream, cues: Cues) -> Self {
        Self {
            stream,
            cues,
            unread: Bytes::new(),
            unwritten: Bytes::new(),
        }
    }

    fn poll_unwritten(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        while !self.unwritten.is_empty() {
            match ready!(Pin::new(&mut self.stream).poll_write(context, &self.unwritten))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                length => self.unwritten = self.unwritten.slice(length..),
            }
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncRead for Link {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.unread.is_empty() {
            let start = buffer.filled().len();
            ready!(Pin::new(&mut self.stream).poll_read(context, buffer))?;
            let Some(escaped) = self.cues.escape(&buffer.filled()[start..]) else {
                return Poll::Ready(Ok(()));
            };
            buffer.set_filled(start);
            self.unread = escaped.into();
        }
        let length = self.unread.len().min(buffer.remaining());
        buffer.put_slice(&self.unread.copy_to_bytes(length));
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Link {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        ready!(self.poll_unwritten(context))?;
        if let Some(ending) = &mut self.cues.0.lock().ending {
            return Poll::Ready(ending.write(slices));
        }
        Pin::new(&mut self.stream).poll_write_vectored(context, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.poll_unwritten(context))?;
        let ending = self.cues.0.lock().ending.take();
        if let Some(ending) = ending {
            self.unwritten = ending.finish();
            ready!(self.poll_unwritten(context))?;
        }
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.as_mut().poll_flush(context))?;
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
