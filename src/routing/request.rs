//! What a match can see of a request.

use http::HeaderMap;

use super::origin::Scheme;

#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// As the visitor came.
    pub scheme: Scheme,
    /// In lower case, without a port.
    pub host: &'a str,
    /// As `Host` gives it.
    pub port: Option<u16>,
    /// Percent-decoded.
    pub path: &'a str,
    /// As sent, without the `?`.
    pub query: &'a str,
    pub method: &'a str,
    pub headers: &'a HeaderMap,
}
