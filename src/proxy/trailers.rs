//! Writes a response's trailers over HTTP/1.1.
//!
//! hyper writes only those that the head announced, and only to a client that sent `TE: trailers`.
//! cloudflared takes them without either. So hyper is left to end the body with none, and they are
//! put in on the way to the socket.

use std::io::{self, IoSlice, Write};

use bytes::Bytes;
use http::{HeaderMap, Response, header::CONTENT_LENGTH};
use hyper::body::Body as _;

use super::{body::Body, hops};

const LAST_CHUNK: &[u8] = b"0\r\n\r\n";
const END_OF_LINE: &[u8] = b"\r\n";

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
            for (name, value) in &self.trailers {
                if !hops::is_framing(name) {
                    let line = [
                        name.as_str().as_bytes(),
                        b": ",
                        value.as_bytes(),
                        END_OF_LINE,
                    ];
                    bytes.extend(line.concat());
                }
            }
            bytes.extend(END_OF_LINE);
        }
        bytes.into()
    }
}
