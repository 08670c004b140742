//! A copy of a request, for when its connection turns out to be closed or turns it away.
//!
//! Nearly every request has one, and almost none needs it. So the headers are one run of bytes: a clone
//! of their map would count a reference for each name and each value.

use std::mem;

use http::{Method, Request, Uri, Version};
use hyper::body::Body as _;

use crate::proxy::{
    body::{self, Body},
    replay::Replay,
};

/// No header's name or value can hold it.
const END: u8 = b'\n';
const USUAL_LENGTH: usize = 1024;

pub struct RetryCopy {
    method: Method,
    uri: Uri,
    version: Version,
    /// Names and values in turn.
    headers: Vec<u8>,
    body: Option<Replay>,
}

impl RetryCopy {
    pub fn of(request: &mut Request<Body>) -> Self {
        let body = (!request.body().is_end_stream()).then(|| {
            let (replay, first) = Replay::record(mem::take(request.body_mut()));
            *request.body_mut() = first;
            replay
        });
        let mut headers = Vec::with_capacity(USUAL_LENGTH);
        for (name, value) in request.headers() {
            headers.extend_from_slice(name.as_ref());
            headers.push(END);
            headers.extend_from_slice(value.as_bytes());
            headers.push(END);
        }
        Self {
            method: request.method().clone(),
            uri: request.uri().clone(),
            version: request.version(),
            headers,
            body,
        }
    }

    /// `None` if more of the body was sent than is kept.
    pub fn restore(self) -> Option<Request<Body>> {
        let body = match self.body {
            Some(replay) => replay.again()?,
            None => body::empty(),
        };
        let mut request = Request::builder()
            .method(self.method)
            .uri(self.uri)
            .version(self.version);
        let mut parts = self.headers.split(|byte| *byte == END);
        while let (Some(name), Some(value)) = (parts.next(), parts.next()) {
            request = request.header(name, value);
        }
        request.body(body).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_header_comes_back_as_it_was() {
        let mut request = Request::delete("/a?b")
            .header("x", "")
            .header("y", &b"a: \t\xff"[..])
            .header("x", "2")
            .header("z", "")
            .body(body::empty())
            .unwrap();
        let restored = RetryCopy::of(&mut request).restore().unwrap();
        assert_eq!(restored.method(), Method::DELETE);
        assert_eq!(restored.uri(), "/a?b");
        assert_eq!(restored.headers(), request.headers());
    }
}
