//! Limits each wait for a backend in which no byte passes. An exchange that keeps moving may take any time.

use std::{
    mem,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
    time::Duration,
};

use bytes::Bytes;
use http::Response;
use http_body_util::BodyExt;
use hyper::body::{Body as _, Frame, SizeHint};
use tokio::{
    sync::Notify,
    time::{Sleep, sleep},
};

use super::body::{Body, BoxError};

pub struct Silence {
    limit: Duration,
    upload_moved: Arc<Notify>,
}

impl Silence {
    pub fn over(limit: Duration, upload: &mut Body) -> Self {
        let upload_moved = Arc::new(Notify::new());
        if !upload.is_end_stream() {
            let signal = upload_moved.clone();
            *upload = Watched::wrap(mem::take(upload), None, Some(signal));
        }
        Self {
            limit,
            upload_moved,
        }
    }

    /// `None` if the response's head is late. A body that falls silent fails.
    pub async fn watch(
        self,
        mut exchange: Pin<&mut impl Future<Output = Response<Body>>>,
    ) -> Option<Response<Body>> {
        loop {
            tokio::select! {
                response = &mut exchange => return Some(response.map(|body| Watched::wrap(body, Some(self.limit), None))),
                () = self.upload_moved.notified() => {}
                () = sleep(self.limit) => return None,
            }
        }
    }
}

/// A body that signals its progress, or fails without any.
struct Watched {
    body: Body,
    limit: Option<Duration>,
    signal: Option<Arc<Notify>>,
    /// It runs only while the body is waited for, so a slow visitor does not count.
    timer: Option<Pin<Box<Sleep>>>,
}

impl Watched {
    fn wrap(body: Body, limit: Option<Duration>, signal: Option<Arc<Notify>>) -> Body {
        Self {
            body,
            limit,
            signal,
            timer: None,
        }
        .boxed_unsync()
    }
}

impl hyper::body::Body for Watched {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let polled = Pin::new(&mut self.body).poll_frame(context);
        if polled.is_ready() {
            self.timer = None;
            if let Some(signal) = &self.signal {
                signal.notify_one();
            }
        } else if let Some(limit) = self.limit {
            let timer = self.timer.get_or_insert_with(|| Box::pin(sleep(limit)));
            ready!(timer.as_mut().poll(context));
            return Poll::Ready(Some(Err("the backend fell silent".into())));
        }
        polled
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use futures::{StreamExt, stream};
    use http_body_util::StreamBody;

    use super::*;

    /// It has a byte after each pause.
    fn dripping(seconds: &'static [u64]) -> Body {
        let drops = stream::iter(seconds).then(async |pause| {
            sleep(Duration::from_secs(*pause)).await;
            Ok(Frame::data(Bytes::from("x")))
        });
        StreamBody::new(drops).boxed_unsync()
    }

    #[tokio::test(start_paused = true)]
    async fn only_a_pause_that_is_too_long_ends_an_exchange() {
        for (upload, download, expected) in [
            (&[9, 9, 9][..], &[9, 9, 9][..], Some(true)),
            (&[9, 11], &[], None),
            (&[], &[9, 11], Some(false)),
        ] {
            let mut upload = dripping(upload);
            let silence = Silence::over(Duration::from_secs(10), &mut upload);
            let exchange = pin!(async {
                upload.collect().await.unwrap();
                Response::new(dripping(download))
            });
            let is_whole = match silence.watch(exchange).await {
                Some(response) => Some(response.collect().await.is_ok()),
                None => None,
            };
            assert_eq!(is_whole, expected);
        }
    }
}
