//! What filters use beside the request.

use arc_swap::ArcSwap;
use futures::future::BoxFuture;
use http::{Request, Response};

use super::{basic_auth::Logins, limits::Limiter, mirror::Mirrors};
use crate::{
    proxy::{body::Body, original_url::OriginalUrl, routed::Routed, upstream::Upstream},
    routing::Matcher,
};

/// Serves a request that the proxy has made itself.
pub type ServeInside<'a> =
    dyn Fn(Routed, OriginalUrl, Request<Body>) -> BoxFuture<'a, Response<Body>> + Sync + 'a;

#[derive(Clone, Copy)]
pub struct Tools<'a> {
    pub upstream: &'a Upstream,
    pub mirrors: &'a Mirrors,
    pub limiter: &'a Limiter,
    pub logins: &'a Logins,
    pub matcher: &'a ArcSwap<Matcher>,
    /// Absent for such a request, so that they go only one level deep.
    pub inside: Option<&'a ServeInside<'a>>,
}
