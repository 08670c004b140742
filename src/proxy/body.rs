//! The one body type that requests and responses travel in.

use std::{
    mem,
    sync::{Arc, OnceLock},
};

use bytes::Bytes;
use http_body_util::{BodyExt, Empty, Full, LengthLimitError, combinators::UnsyncBoxBody};
use hyper::body::{Body as _, Incoming};

pub type BoxError = Box<dyn std::error::Error + Send + Sync>;
pub type Body = UnsyncBoxBody<Bytes, BoxError>;

pub fn incoming(body: Incoming) -> Body {
    body.map_err(BoxError::from).boxed_unsync()
}

pub fn empty() -> Body {
    Empty::new().map_err(BoxError::from).boxed_unsync()
}

pub fn full(content: impl Into<Bytes>) -> Body {
    Full::new(content.into())
        .map_err(BoxError::from)
        .boxed_unsync()
}

/// Tells whether a body failed, wherever it was read. hyper's HTTP/2 client does not pass that on.
pub struct Watch(Arc<OnceLock<Fault>>);

#[derive(Clone, Copy)]
pub enum Fault {
    Broken,
    OverLimit,
}

impl Watch {
    /// `None` if there is nothing left to read.
    pub fn over(body: &mut Body) -> Option<Self> {
        if body.is_end_stream() {
            return None;
        }
        let fault = Arc::new(OnceLock::new());
        let watch = Self(fault.clone());
        let note = move |error: BoxError| {
            fault.get_or_init(|| match error.is::<LengthLimitError>() {
                true => Fault::OverLimit,
                false => Fault::Broken,
            });
            error
        };
        *body = mem::take(body).map_err(note).boxed_unsync();
        Some(watch)
    }

    pub fn fault(&self) -> Option<Fault> {
        self.0.get().copied()
    }
}
