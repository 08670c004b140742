//! A request's body, as it comes from cloudflared.

use std::{
    future::poll_fn,
    pin::Pin,
    task::{Context, Poll, ready},
    time::Duration,
};

use bytes::Bytes;
use http::Request;
use http_body_util::BodyExt;
use hyper::body::{Body as _, Frame, Incoming, SizeHint};
use tokio::{runtime::Handle, time::timeout};

use super::{
    body::{self, Body, BoxError},
    grpc,
    link::Cues,
};

/// As long as Go's client waits to learn whether a request has a body.
const FIRST_FRAME_TIME: Duration = Duration::from_millis(200);
const LINGER_TIME: Duration = Duration::from_secs(10);

pub fn over_http1(request: Request<Incoming>, cues: &Cues) -> Request<Body> {
    request.map(|incoming| {
        if incoming.is_end_stream() {
            return body::empty();
        }
        cues.upload_began();
        Upload::new(incoming, Some(cues.clone())).boxed_unsync()
    })
}

/// cloudflared ends a request that has no body with an empty DATA frame, so its head does not tell.
/// The wait for that frame is short, because a client may want the response's head before it sends
/// anything. A gRPC call always has a body, and does not wait.
pub async fn over_http2(request: Request<Incoming>) -> Request<Body> {
    let (head, incoming) = request.into_parts();
    let mut upload = Upload::new(incoming, None);
    let may_be_empty = !upload.is_end_stream() && upload.size_hint().lower() == 0;
    if may_be_empty && !grpc::is_call(&head.headers) {
        let first = timeout(FIRST_FRAME_TIME, upload.first_frame()).await;
        upload.peeked = first.ok().flatten();
    }
    let body = if upload.is_end_stream() {
        body::empty()
    } else {
        upload.boxed_unsync()
    };
    Request::from_parts(head, body)
}

type Read = Result<Frame<Bytes>, hyper::Error>;

/// If it is dropped before its end, the rest is read and thrown away. Otherwise the connection or the
/// stream would be reset while cloudflared still writes, and the visitor would lose the answer.
struct Upload {
    peeked: Option<Read>,
    /// `None` once it has ended or failed.
    rest: Option<Rest>,
}

struct Rest {
    incoming: Incoming,
    cues: Option<Cues>,
}

impl Upload {
    fn new(incoming: Incoming, cues: Option<Cues>) -> Self {
        Self {
            peeked: None,
            rest: (!incoming.is_end_stream()).then_some(Rest { incoming, cues }),
        }
    }

    /// The first that says anything.
    async fn first_frame(&mut self) -> Option<Read> {
        loop {
            match poll_fn(|context| self.poll_rest(context)).await {
                Some(Ok(frame)) if frame.data_ref().is_some_and(Bytes::is_empty) => {}
                read => return read,
            }
        }
    }

    fn poll_rest(&mut self, context: &mut Context<'_>) -> Poll<Option<Read>> {
        let Some(rest) = &mut self.rest else {
            return Poll::Ready(None);
        };
        let read = ready!(Pin::new(&mut rest.incoming).poll_frame(context));
        let has_more = match &read {
            Some(Ok(frame)) => frame.is_data() && !rest.incoming.is_end_stream(),
            Some(Err(_)) | None => false,
        };
        if !has_more && let Some(rest) = self.rest.take() {
            rest.end();
        }
        Poll::Ready(read)
    }
}

impl Rest {
    fn end(self) {
        if let Some(cues) = self.cues {
            cues.upload_ended();
        }
    }

    async fn discard(mut self) {
        while let Some(Ok(_)) = self.incoming.frame().await {}
        self.end();
    }
}

impl hyper::body::Body for Upload {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let read = match self.peeked.take() {
            Some(read) => Poll::Ready(Some(read)),
            None => self.poll_rest(context),
        };
        read.map_err(BoxError::from)
    }

    fn is_end_stream(&self) -> bool {
        self.peeked.is_none() && self.rest.is_none()
    }

    fn size_hint(&self) -> SizeHint {
        match (&self.peeked, &self.rest) {
            (Some(_), _) => SizeHint::default(),
            (None, Some(rest)) => rest.incoming.size_hint(),
            (None, None) => SizeHint::with_exact(0),
        }
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        if let Some(rest) = self.rest.take()
            && let Ok(runtime) = Handle::try_current()
        {
            runtime.spawn(timeout(LINGER_TIME, rest.discard()));
        }
    }
}
