//! Passes a WebSocket's handshake on, and then its bytes.

use http::{
    HeaderMap, HeaderValue, Method, Request, Response,
    header::{CONNECTION, UPGRADE},
};
use hyper::{body::Body as _, upgrade::OnUpgrade};
use hyper_util::rt::TokioIo;
use tokio::io::copy_bidirectional_with_sizes;

use super::{
    body::{Body, BoxError},
    hops,
};

/// For each direction of each open WebSocket.
const BUFFER: usize = 4096;

/// A visitor's wish for a WebSocket. No other upgrade is passed on: it could carry requests that no
/// guard has seen.
pub struct Handshake(OnUpgrade);

impl Handshake {
    pub fn take(request: &mut Request<Body>) -> Option<Self> {
        let visitor = request.extensions_mut().remove::<OnUpgrade>()?;
        let is_asked = request.method() == Method::GET
            && request.body().is_end_stream()
            && hops::lists(request.headers(), CONNECTION, "upgrade")
            && hops::lists(request.headers(), UPGRADE, "websocket");
        is_asked.then_some(Self(visitor))
    }

    /// Joins the two connections, once the visitor has the backend's 101.
    pub fn complete(self, response: &mut Response<Body>) {
        announce(response.headers_mut());
        let backend = hyper::upgrade::on(response);
        tokio::spawn(async move {
            if let Err(error) = pipe(self.0, backend).await {
                tracing::debug!(%error, "a WebSocket broke");
            }
        });
    }
}

pub fn announce(headers: &mut HeaderMap) {
    headers.insert(CONNECTION, HeaderValue::from_static("Upgrade"));
    headers.insert(UPGRADE, HeaderValue::from_static("websocket"));
}

async fn pipe(visitor: OnUpgrade, backend: OnUpgrade) -> Result<(), BoxError> {
    let mut visitor = TokioIo::new(visitor.await?);
    let mut backend = TokioIo::new(backend.await?);
    copy_bidirectional_with_sizes(&mut visitor, &mut backend, BUFFER, BUFFER).await?;
    Ok(())
}
