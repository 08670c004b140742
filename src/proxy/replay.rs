//! Keeps the start of a request's body while it streams, so that a retry can send it again.

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, Waker, ready},
};

use bytes::Bytes;
use http::HeaderMap;
use http_body_util::BodyExt;
use hyper::body::{Body as _, Frame, SizeHint};
use parking_lot::Mutex;

use super::body::{Body, BoxError};

/// Once more than this has been sent, the request is not tried again.
const LIMIT: usize = 64 * 1024;

pub struct Replay(Arc<Mutex<Recording>>);

struct Recording {
    source: Body,
    length: Option<u64>,
    /// All that was read. Absent once that is too much, or the source has failed.
    data: Option<Vec<u8>>,
    /// Whether another try can follow.
    is_wanted: bool,
    trailers: Option<HeaderMap>,
    has_ended: bool,
    /// Only the reader of this try may go on.
    current_try: u32,
    waiting: Option<Waker>,
}

struct Reader {
    recording: Arc<Mutex<Recording>>,
    own_try: u32,
    sent: usize,
    has_sent_trailers: bool,
}

impl Replay {
    /// With the body for the first try.
    pub fn record(source: Body) -> (Self, Body) {
        let replay = Self(Arc::new(Mutex::new(Recording {
            length: source.size_hint().exact(),
            has_ended: source.is_end_stream(),
            source,
            data: Some(Vec::new()),
            is_wanted: true,
            trailers: None,
            current_try: 0,
            waiting: None,
        })));
        let first = replay.reader(0);
        (replay, first)
    }

    /// The body from its start, if that is still kept. The last try's body then fails.
    pub fn again(&self) -> Option<Body> {
        let mut recording = self.0.lock();
        recording.data.as_ref()?;
        recording.current_try += 1;
        if let Some(last_reader) = recording.waiting.take() {
            last_reader.wake();
        }
        Some(self.reader(recording.current_try))
    }

    fn reader(&self, own_try: u32) -> Body {
        let reader = Reader {
            recording: self.0.clone(),
            own_try,
            sent: 0,
            has_sent_trailers: false,
        };
        reader.boxed_unsync()
    }
}

/// A stream can go on for hours after the head of its response, and need not keep its start.
impl Drop for Replay {
    fn drop(&mut self) {
        self.0.lock().is_wanted = false;
    }
}

impl Recording {
    fn data_after(&self, sent: usize) -> &[u8] {
        let rest = self.data.as_ref().and_then(|data| data.get(sent..));
        rest.unwrap_or_default()
    }

    fn keep(&mut self, piece: &[u8]) {
        match &mut self.data {
            Some(data) if self.is_wanted && data.len() + piece.len() <= LIMIT => {
                data.extend_from_slice(piece);
            }
            _ => self.data = None,
        }
    }
}

impl hyper::body::Body for Reader {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let reader = self.get_mut();
        let mut recording = reader.recording.lock();
        if recording.current_try != reader.own_try {
            return Poll::Ready(Some(Err("a later try has taken the body".into())));
        }
        let kept = Bytes::copy_from_slice(recording.data_after(reader.sent));
        if !kept.is_empty() {
            reader.sent += kept.len();
            return Poll::Ready(Some(Ok(Frame::data(kept))));
        }
        if !recording.has_ended {
            recording.waiting = Some(context.waker().clone());
            match ready!(Pin::new(&mut recording.source).poll_frame(context)) {
                Some(Ok(frame)) => match frame.into_data() {
                    Ok(piece) => {
                        recording.keep(&piece);
                        reader.sent += piece.len();
                        return Poll::Ready(Some(Ok(Frame::data(piece))));
                    }
                    Err(frame) => recording.trailers = frame.into_trailers().ok(),
                },
                Some(Err(error)) => {
                    recording.data = None;
                    return Poll::Ready(Some(Err(error)));
                }
                None => {}
            }
            recording.has_ended = true;
        }
        if reader.has_sent_trailers {
            return Poll::Ready(None);
        }
        reader.has_sent_trailers = true;
        Poll::Ready(recording.trailers.clone().map(Frame::trailers).map(Ok))
    }

    fn is_end_stream(&self) -> bool {
        let recording = self.recording.lock();
        recording.current_try == self.own_try
            && recording.has_ended
            && recording.data_after(self.sent).is_empty()
            && (recording.trailers.is_none() || self.has_sent_trailers)
    }

    fn size_hint(&self) -> SizeHint {
        let length = self.recording.lock().length;
        let left = length.map(|length| length.saturating_sub(self.sent as u64));
        left.map(SizeHint::with_exact).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use futures::stream;
    use http_body_util::StreamBody;

    use super::*;
    use crate::proxy::body;

    #[tokio::test]
    async fn a_retry_gets_what_was_sent_and_then_the_rest() {
        let trailers = HeaderMap::from_iter([(http::header::ETAG, 1.into())]);
        let frames = [
            Frame::data(Bytes::from("one ")),
            Frame::data(Bytes::from("two")),
            Frame::trailers(trailers.clone()),
        ];
        let source = StreamBody::new(stream::iter(frames.map(Ok))).boxed_unsync();
        let (replay, mut first) = Replay::record(source);
        first.frame().await.unwrap().unwrap();
        for _ in 0..2 {
            let whole = replay.again().unwrap().collect().await.unwrap();
            assert_eq!(whole.trailers(), Some(&trailers));
            assert_eq!(whole.to_bytes(), "one two");
        }
        assert!(first.collect().await.is_err());
    }

    #[tokio::test]
    async fn a_long_body_is_sent_whole_but_only_once() {
        let (replay, _unread) = Replay::record(body::full(vec![0; LIMIT + 1]));
        let sent = replay.again().unwrap().collect().await.unwrap();
        assert_eq!(sent.to_bytes().len(), LIMIT + 1);
        assert!(replay.again().is_none());
    }

    #[test]
    fn no_body_stays_no_body() {
        let (replay, first) = Replay::record(body::empty());
        assert!(first.is_end_stream());
        assert!(replay.again().unwrap().is_end_stream());
    }
}
