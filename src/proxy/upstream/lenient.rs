//! A connection that forgives a backend what Go's client forgives, and hyper would not.

use std::{
    io::{self, ErrorKind, IoSlice},
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::{Context, Poll, ready},
};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::status_line::Place;
use crate::proxy::socket::Stream;

/// Tells a connection where an HTTP/1.1 response begins, which its bytes alone do not show.
#[derive(Clone, Default)]
pub struct Cue(Arc<AtomicBool>);

impl Cue {
    pub fn expect_response(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

pub struct Lenient {
    stream: Stream,
    cue: Cue,
    place: Place,
    is_read_to_end: bool,
}

impl Lenient {
    pub fn new(stream: Stream, cue: Cue) -> Self {
        Self {
            stream,
            cue,
            place: Place::Past,
            is_read_to_end: false,
        }
    }

    /// A backend may answer and close while we still upload. hyper gives up at the first write that
    /// fails, so writes seem to succeed until all that the backend said has been read.
    fn forgive<T>(
        &self,
        written: Poll<io::Result<T>>,
        success: impl FnOnce() -> T,
    ) -> Poll<io::Result<T>> {
        written.map(|written| match written {
            Err(error) if is_hang_up(&error) && !self.is_read_to_end => Ok(success()),
            other => other,
        })
    }
}

fn is_hang_up(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::BrokenPipe | ErrorKind::ConnectionReset
    )
}

impl AsyncRead for Lenient {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let start = buffer.filled().len();
        // An empty read would mean the end, so one that held only spaces is followed by another.
        while buffer.filled().len() == start && buffer.remaining() > 0 {
            let read = ready!(Pin::new(&mut self.stream).poll_read(context, buffer));
            if read.is_err() || buffer.filled().len() == start {
                self.is_read_to_end = true;
                return Poll::Ready(match read {
                    // Many servers close without TLS's `close_notify`.
                    Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(()),
                    other => other,
                });
            }
            if self.cue.0.swap(false, Ordering::Relaxed) {
                self.place = Place::Version;
            }
            let kept = self.place.tidy(&mut buffer.filled_mut()[start..]);
            buffer.set_filled(start + kept);
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Lenient {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write(context, bytes);
        self.forgive(written, || bytes.len())
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write_vectored(context, slices);
        self.forgive(written, || slices.iter().map(|slice| slice.len()).sum())
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let flushed = Pin::new(&mut self.stream).poll_flush(context);
        self.forgive(flushed, || ())
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
