//! HTTP as it is spelt on a socket, for tests in which a library would tidy away what they look for.
//!
//! The text of a head is Latin-1: each character stands for one byte.

pub mod http1;
pub(crate) mod http2;
pub mod tls;

use std::{io, sync::LazyLock};

use tokio::runtime::{Builder, Runtime};

/// Runs the connections behind the blocking calls.
pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let runtime = Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build();
    runtime.expect("cannot start tokio")
});

/// Headers or trailers, in their order and with their names as spelt.
#[derive(Clone, Debug, Default)]
pub struct Fields(pub Vec<(String, String)>);

impl Fields {
    pub fn get(&self, name: &str) -> Option<&str> {
        let mut fields = self.0.iter();
        let (_, value) = fields.find(|(other, _)| other.eq_ignore_ascii_case(name))?;
        Some(value)
    }

    pub fn add(&mut self, name: &str, value: &str) {
        self.0.push((name.to_owned(), value.to_owned()));
    }

    /// Returns the values that it had.
    pub fn remove(&mut self, name: &str) -> Vec<String> {
        let removed = self
            .0
            .extract_if(.., |(other, _)| other.eq_ignore_ascii_case(name));
        removed.map(|(_, value)| value).collect()
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.remove(name);
        self.add(name, value);
    }
}

impl From<&http::HeaderMap> for Fields {
    fn from(headers: &http::HeaderMap) -> Self {
        let fields = headers
            .iter()
            .map(|(name, value)| (name.to_string(), decode(value.as_bytes())));
        Self(fields.collect())
    }
}

/// A request or a response, as far as it came.
#[derive(Debug, Default)]
pub struct Message {
    /// A request's first line, or a response's status code.
    pub start: String,
    pub headers: Fields,
    pub body: Vec<u8>,
    pub trailers: Fields,
    pub is_cut_off: bool,
}

impl Message {
    pub fn new(start: impl ToString, headers: Fields) -> Self {
        Self {
            start: start.to_string(),
            headers,
            ..Self::default()
        }
    }

    /// Reads the body until it ends with `mark`, or else to its end.
    pub fn read(&mut self, mark: Option<&str>, mut next: impl FnMut() -> io::Result<Piece>) {
        while !mark.is_some_and(|mark| self.body.ends_with(mark.as_bytes())) {
            match unless_broken(next()) {
                Some(Piece::Data(data)) => self.body.extend(data),
                Some(Piece::End(trailers)) => return self.trailers = trailers,
                None => return self.is_cut_off = true,
            }
        }
    }
}

/// What comes next in a body.
pub enum Piece {
    Data(Vec<u8>),
    End(Fields),
}

/// The client's side of a request whose head has been sent.
pub(crate) trait Call {
    fn send(&mut self, data: &[u8]) -> io::Result<()>;
    fn finish(&mut self) -> io::Result<()>;
    /// The final response, with no body yet.
    fn head(&mut self) -> io::Result<Message>;
    fn piece(&mut self) -> io::Result<Piece>;
}

/// A peer that breaks off is a result. One that stays silent fails the test.
pub(crate) fn unless_broken<T>(result: io::Result<T>) -> Option<T> {
    let is_silent = result
        .as_ref()
        .is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock);
    assert!(!is_silent, "gave up waiting for the peer");
    result.ok()
}

pub fn encode(text: &str) -> Vec<u8> {
    let byte = |character| u8::try_from(character).expect("not Latin-1");
    text.chars().map(byte).collect()
}

pub fn decode(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}
