//! RequestMirror. A copy never holds up the original: one that cannot keep up is dropped.

use std::{
    mem,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
    time::Duration,
};

use bytes::Bytes;
use futures::stream;
use http::Request;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Body as _, Frame, SizeHint};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use crate::{
    proxy::{
        body::{self, Body, BoxError},
        forward,
        original_url::OriginalUrl,
        upstream::Upstream,
    },
    routing::{Origin, filter::Mirror},
};

const IN_FLIGHT: usize = 256;
/// The bytes of all bodies that wait for their mirrors.
const BACKLOG: usize = 8 * 1024 * 1024;
/// What a frame counts for at least, since a tiny one takes more memory than its length.
const SMALLEST_FRAME: usize = 1024;
const PATIENCE: Duration = Duration::from_secs(30);

/// One thread's copies, which share the limits.
pub struct Mirrors {
    upstream: Upstream,
    places: Arc<Semaphore>,
    backlog: Arc<Semaphore>,
}

impl Mirrors {
    pub fn new(upstream: Upstream) -> Self {
        Self {
            upstream,
            places: Arc::new(Semaphore::new(IN_FLIGHT)),
            backlog: Arc::new(Semaphore::new(BACKLOG)),
        }
    }

    /// The body is copied as the original's is read.
    pub fn send(&self, draft: Draft<'_>, route: &Arc<str>, original: &mut Body) {
        let Ok(place) = self.places.clone().try_acquire_owned() else {
            return;
        };
        let mut copy = draft.head.map(|()| tee(original, &self.backlog));
        let (upstream, route, origin) =
            (self.upstream.clone(), route.clone(), draft.origin.clone());
        tokio::spawn(async move {
            let answer = forward::send(&upstream, &route, &origin, &mut copy, Some(PATIENCE)).await;
            let mut answer = answer.into_body();
            // Read to its end, so that the connection can be used again.
            while let Some(Ok(_)) = answer.frame().await {}
            drop(place);
        });
    }
}

/// A request's head as a mirror's filter saw it, not yet sent.
pub struct Draft<'a> {
    origin: &'a Origin,
    pub head: Request<()>,
}

impl<'a> Draft<'a> {
    /// `None` unless the request is in the mirror's share.
    pub fn draw(mirror: &'a Mirror, visit: &OriginalUrl, request: &Request<Body>) -> Option<Self> {
        let is_drawn = fastrand::u32(..mirror.denominator.max(1)) < mirror.numerator;
        let origin = mirror.origin.as_ref().filter(|_| is_drawn)?;
        let mut head = Request::new(());
        *head.method_mut() = request.method().clone();
        *head.uri_mut() = request.uri().clone();
        *head.headers_mut() = request.headers().clone();
        forward::address(head.headers_mut(), origin, visit);
        Some(Self { origin, head })
    }
}

enum Piece {
    /// With its share of the backlog.
    Frame(Frame<Bytes>, OwnedSemaphorePermit),
    End,
}

/// A body that gets what is read from the original. It fails unless it gets all of it.
fn tee(original: &mut Body, backlog: &Arc<Semaphore>) -> Body {
    if original.is_end_stream() {
        return body::empty();
    }
    let (sender, mut receiver) = mpsc::unbounded_channel();
    let tee = Tee {
        source: mem::take(original),
        copy: Some(sender),
        backlog: backlog.clone(),
    };
    *original = tee.boxed_unsync();
    let frames = stream::poll_fn(move |context| {
        receiver.poll_recv(context).map(|piece| match piece {
            Some(Piece::Frame(frame, _share)) => Some(Ok(frame)),
            Some(Piece::End) => None,
            None => Some(Err("the copy of the body was cut short".into())),
        })
    });
    StreamBody::new(futures::StreamExt::fuse(frames)).boxed_unsync()
}

struct Tee {
    source: Body,
    /// Absent once the copy is complete or given up.
    copy: Option<mpsc::UnboundedSender<Piece>>,
    backlog: Arc<Semaphore>,
}

impl Tee {
    /// `None` if the mirror is gone or too far behind.
    fn pass_on(&self, frame: &Frame<Bytes>) -> Option<()> {
        let copy = self.copy.as_ref()?;
        let (frame, length) = match frame.data_ref() {
            Some(data) => (Frame::data(data.clone()), data.len()),
            None => (Frame::trailers(frame.trailers_ref()?.clone()), 0),
        };
        let cost = u32::try_from(length.max(SMALLEST_FRAME)).ok()?;
        let share = self.backlog.clone().try_acquire_many_owned(cost).ok()?;
        copy.send(Piece::Frame(frame, share)).ok()
    }
}

impl hyper::body::Body for Tee {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let next = ready!(Pin::new(&mut self.source).poll_frame(context));
        let (is_intact, is_last) = match &next {
            Some(Ok(frame)) => (
                self.pass_on(frame).is_some(),
                frame.is_trailers() || self.source.is_end_stream(),
            ),
            Some(Err(_)) => (false, true),
            None => (true, true),
        };
        if !is_intact {
            self.copy = None;
        }
        if is_last && let Some(copy) = self.copy.take() {
            let _ = copy.send(Piece::End);
        }
        Poll::Ready(next)
    }

    fn is_end_stream(&self) -> bool {
        self.source.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.source.size_hint()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn teed(backlog: usize) -> (Body, Body) {
        let frames = ["one ", "two"].map(|text| Ok(Frame::data(Bytes::from(text))));
        let mut original = StreamBody::new(stream::iter(frames)).boxed_unsync();
        let copy = tee(&mut original, &Arc::new(Semaphore::new(backlog)));
        (original, copy)
    }

    #[tokio::test]
    async fn both_get_the_whole_body() {
        let (original, copy) = teed(BACKLOG);
        assert_eq!(original.collect().await.unwrap().to_bytes(), "one two");
        assert_eq!(copy.collect().await.unwrap().to_bytes(), "one two");
    }

    #[tokio::test]
    async fn a_copy_that_falls_behind_fails_alone() {
        let (original, copy) = teed(SMALLEST_FRAME);
        assert_eq!(original.collect().await.unwrap().to_bytes(), "one two");
        assert!(copy.collect().await.is_err());
    }

    #[tokio::test]
    async fn half_a_body_is_not_passed_off_as_a_whole_one() {
        let (mut original, copy) = teed(BACKLOG);
        original.frame().await.unwrap().unwrap();
        drop(original);
        assert!(copy.collect().await.is_err());
    }
}
