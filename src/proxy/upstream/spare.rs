//! A copy of a request, for when a pooled connection turns out to be closed.
//!
//! Nearly every request has one, and almost none needs it. So the headers are one run of bytes: a clone
//! of their map would count a reference for each name and each value.

use http::{Method, Request, Uri};
use hyper::body::Body as _;

use crate::proxy::body::{self, Body};

/// No header's name or value can hold it.
const END: u8 = b'\n';
const USUAL_LENGTH: usize = 1024;

pub struct Spare {
    method: Method,
    uri: Uri,
    /// Names and values in turn.
    headers: Vec<u8>,
}

impl Spare {
    /// `None` unless it does no harm for a backend to get the request twice.
    pub fn of(request: &Request<Body>) -> Option<Self> {
        if !request.method().is_idempotent() || !request.body().is_end_stream() {
            return None;
        }
        let mut headers = Vec::with_capacity(USUAL_LENGTH);
        for (name, value) in request.headers() {
            headers.extend_from_slice(name.as_ref());
            headers.push(END);
            headers.extend_from_slice(value.as_bytes());
            headers.push(END);
        }
        Some(Self {
            method: request.method().clone(),
            uri: request.uri().clone(),
            headers,
        })
    }

    pub fn restore(self) -> Option<Request<Body>> {
        let mut request = Request::builder().method(self.method).uri(self.uri);
        let mut parts = self.headers.split(|byte| *byte == END);
        while let (Some(name), Some(value)) = (parts.next(), parts.next()) {
            request = request.header(name, value);
        }
        request.body(body::empty()).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_header_comes_back_as_it_was() {
        let request = Request::delete("/a?b")
            .header("x", "")
            .header("y", &b"a: \t\xff"[..])
            .header("x", "2")
            .header("z", "")
            .body(body::empty())
            .unwrap();
        let restored = Spare::of(&request).unwrap().restore().unwrap();
        assert_eq!(restored.method(), Method::DELETE);
        assert_eq!(restored.uri(), "/a?b");
        assert_eq!(restored.headers(), request.headers());
    }
}
