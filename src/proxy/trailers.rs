//! Writes a response's trailers over HTTP/1.1.
//!
//! hyper writes only those that the head announced, and only to a client that sent `TE: trailers`.
//! cloudflared takes them without either. So hyper is left to end the body with none, and they are
//! put in on the way to the socket.

use std::io::{self, IoSlice, Write};

use bytes::Bytes;
use http::{
    HeaderMap, Response,
    header::{CONTENT_LENGTH, TRAILER},
};
use http_body_util::{BodyExt, BodyStream, StreamBody};
use hyper::body::Body as _;

use super::{body::Body, grpc, hops, throttle};

const LAST_CHUNK: &[u8] = b"0\r\n\r\n";
const END_OF_LINE: &[u8] = b"\r\n";
/// cloudflared breaks off a response whose trailers, with the empty line, overrun its read buffer.
const MOST_BYTES: usize = 4096;

/// An HTTP/2 backend can send both a length and trailers, and HTTP/1.1 has room for only one of them.
pub fn make_room(mut response: Response<Body>) -> Response<Body> {
    let headers = response.headers();
    let are_expected = headers.contains_key(TRAILER) || grpc::is_call(headers);
    if !are_expected || response.body().is_end_stream() {
        return response;
    }
    response.headers_mut().remove(CONTENT_LENGTH);
    // A stream does not know its length, which hyper would state again.
    response.map(|body| StreamBody::new(BodyStream::new(body)).boxed_unsync())
}

/// Whether hyper will send the body in chunks. No other has room for trailers.
pub fn fit(response: &Response<Body>) -> bool {
    response.body().size_hint().exact().is_none()
        && !response.headers().contains_key(CONTENT_LENGTH)
}

/// Gathers what hyper writes between a body's end and the next flush, which ends in the last chunk.
pub struct Ending {
    trailers: HeaderMap,
    written: Vec<u8>,
}

impl Ending {
    pub fn new(trailers: HeaderMap) -> Self {
        Self {
            trailers,
            written: Vec::new(),
        }
    }

    pub fn write(&mut self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        self.written.write_vectored(slices)
    }

    pub fn finish(self) -> Bytes {
        let mut bytes = self.written;
        if bytes.ends_with(LAST_CHUNK) {
            bytes.truncate(bytes.len() - END_OF_LINE.len());
            bytes.extend(lines(&self.trailers).concat());
            bytes.extend(END_OF_LINE);
        }
        bytes.into()
    }
}

/// As many as cloudflared takes. The longest go first, so a gRPC call keeps its status.
fn lines(trailers: &HeaderMap) -> Vec<Vec<u8>> {
    let mut lines: Vec<Vec<u8>> = trailers
        .iter()
        .filter(|(name, _)| !hops::is_framing(name))
        .map(|(name, value)| [name.as_ref(), &b": "[..], value.as_bytes(), END_OF_LINE].concat())
        .collect();
    let mut size = lines.iter().map(Vec::len).sum::<usize>() + END_OF_LINE.len();
    if size > MOST_BYTES && throttle::may_warn_of("long trailers") {
        tracing::warn!(
            size,
            limit = MOST_BYTES,
            "dropped the longest of a response's trailers"
        );
    }
    while size > MOST_BYTES
        && let Some(longest) = (0..lines.len()).max_by_key(|index| lines[*index].len())
    {
        size -= lines.remove(longest).len();
    }
    lines
}
